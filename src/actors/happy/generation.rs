//! One start of sync. It stays up while the network comes and goes, and fails only when the relay refuses the pairing.

use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use actix::prelude::*;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::board::Board;
use super::machine;
use crate::actors::projects::Projects;
use crate::actors::registry::Link;
use crate::actors::session::Sessions;
use crate::actors::session::models::Models;
use crate::actors::{Services, blocking};
use crate::domain::happy::metadata::{Host, Provider};
use crate::domain::happy::pairing::Pairing;
use crate::domain::supervision::Ending;
use crate::platform::system;
use crate::protocol::happy::Trouble;
use crate::protocol::happy::relay::Relay;
use crate::protocol::happy::socket::Call;
use crate::store::Database;
use crate::util::time;

/// For the relay to be told that the sessions are no longer there.
const FAREWELL: Duration = Duration::from_secs(1);
/// The first and the longest wait before another try.
const RETRY: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(30));
/// For each connection. The relay tells the phone of a call that gets no answer.
pub const CALLS_QUEUED: usize = 16;

/// What sync works with.
#[derive(Clone)]
pub struct Surroundings {
    pub services: Services,
    pub sessions: Sessions,
    pub projects: Projects,
    pub models: Models,
    pub board: Board,
}

/// What the tasks of one generation share.
pub struct Shared {
    pub surroundings: Surroundings,
    pub link: Link,
    pub pairing: Arc<Pairing>,
    pub relay: Relay,
    pub host: Host,
    /// Cancelled when the tasks are to take their leave.
    pub closing: CancellationToken,
}

pub struct Generation {
    link: Link,
    surroundings: Surroundings,
    pairing: Arc<Pairing>,
    closing: CancellationToken,
}

impl Generation {
    pub fn new(link: Link, surroundings: Surroundings, pairing: Arc<Pairing>) -> Self {
        Self { link, surroundings, pairing, closing: CancellationToken::new() }
    }

    fn prepare(&self) -> impl Future<Output = anyhow::Result<Shared>> + use<> {
        let link = self.link.clone();
        let surroundings = self.surroundings.clone();
        let pairing = self.pairing.clone();
        let closing = self.closing.clone();
        blocking(move || {
            let services = &surroundings.services;
            let relay = Relay::new(&pairing.relay, &pairing.account.token, &services.config().environment)?;
            let host = Host {
                name: system::host_name(),
                home: services.places.home.clone(),
                state: services.places.state.clone(),
                machine_id: pairing.machine_id.clone(),
                started_at: time::now(),
            };
            Ok(Shared { surroundings, link, pairing, relay, host, closing })
        })
    }
}

impl Actor for Generation {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.link.on_stop(ctx, |generation, ctx| {
            generation.closing.cancel();
            ctx.run_later(FAREWELL, |_, ctx| ctx.stop());
        });
        self.link.ready();
        let store = &self.surroundings.services.store;
        drop(store.try_write("the end of the phone's oldest acts", Database::forget_oldest_done));
        let prepared = self.prepare();
        let work = async move { stay_connected(&Rc::new(prepared.await?)).await };
        ctx.spawn(work.into_actor(self).map(|outcome, generation, ctx| {
            if let Err(trouble) = outcome {
                let reason = match &trouble {
                    Trouble::Refused => "was refused by the relay, and needs `mainstay happy pair`".to_owned(),
                    other => format!("could not start: {other}"),
                };
                generation.link.conclude(Ending::Failure, reason);
                generation.surroundings.board.set_machine(Some(Err(trouble)));
            }
            ctx.stop();
        }));
    }
}

impl Drop for Generation {
    /// Why it has failed stays on the board, but a connection does not outlast it.
    fn drop(&mut self) {
        let board = &self.surroundings.board;
        if board.read().machine == Some(Ok(())) {
            board.set_machine(None);
        }
    }
}

/// While the machine is not connected, no session is either. So only one connection is tried while the relay is away.
async fn stay_connected(shared: &Rc<Shared>) -> Result<(), Trouble> {
    let report = |trouble: Trouble| {
        let line = format!("Offline, because {trouble}.");
        if shared.surroundings.board.set_machine(Some(Err(trouble))) {
            shared.link.remark(&line);
        }
    };
    shared.persist(async || machine::serve(shared).await, report).await
}

impl Shared {
    /// Tries again and again, with longer and longer waits. It fails only if the relay refuses the pairing.
    pub async fn persist(
        &self,
        attempt: impl AsyncFn() -> Result<(), Trouble>,
        report: impl Fn(Trouble),
    ) -> Result<(), Trouble> {
        let mut wait = RETRY.0;
        loop {
            let began = Instant::now();
            match attempt().await {
                outcome @ (Ok(()) | Err(Trouble::Refused)) => return outcome,
                Err(trouble) => {
                    if trouble == Trouble::TooLarge {
                        self.surroundings.board.count_skipped();
                    }
                    report(trouble);
                }
            }
            if began.elapsed() >= self.surroundings.services.config().settings.supervision.stable_after {
                wait = RETRY.0;
            }
            let pause = tokio::time::sleep(wait.mul_f64(1.0 - fastrand::f64() / 2.0));
            if self.closing.run_until_cancelled(pause).await.is_none() {
                return Ok(());
            }
            wait = RETRY.1.min(wait * 2);
        }
    }

    pub fn queue_call(&self, calls: &mpsc::Sender<Call>, call: Call) {
        if calls.try_send(call).is_err() {
            self.surroundings.board.count_skipped();
        }
    }

    pub fn provider(&self, kind: &str) -> Provider {
        let kinds = self.surroundings.services.kinds.current();
        let name = kinds.get(kind).map_or(kind, |kind| &kind.manifest.display_name).to_owned();
        Provider { id: kind.to_owned(), name, offer: self.surroundings.models.offer(kind) }
    }

    /// Whether the phone's act with this fingerprint has been carried out.
    pub async fn is_done(&self, fingerprint: &str) -> anyhow::Result<bool> {
        let fingerprint = fingerprint.to_owned();
        self.surroundings.services.store.run(move |database| database.is_done(&fingerprint)).await
    }

    pub async fn note_done(&self, fingerprint: String) -> anyhow::Result<()> {
        self.surroundings.services.store.run(move |database| database.note_done(&fingerprint)).await
    }
}
