//! A handle on a child that outlives its generations. Reading it costs the registry nothing.

use std::sync::Arc;
use std::time::Duration;

use actix::Addr;
use tokio::sync::watch;

use super::{Control, Logs, Record, Registry, Verb};
use crate::actors::unique;
use crate::domain::supervision::{ChildId, State, Status};
use crate::util::clock;

/// Time enough for a child that fails at once to use up its tries, so that whoever asked for the
/// start is told the final state.
const PATIENCE: Duration = Duration::from_secs(6);

#[derive(Clone)]
pub struct Child(Arc<Shared>);

struct Shared {
    id: ChildId,
    serial: u64,
    status: watch::Sender<Status>,
    logs: Logs,
    registry: Addr<Registry>,
}

impl Child {
    /// A child that counts as starting until the registry says otherwise.
    pub fn new(id: ChildId, registry: Addr<Registry>) -> Self {
        Self::described(Status::new(id), registry)
    }

    pub(super) fn described(status: Status, registry: Addr<Registry>) -> Self {
        let id = status.id.clone();
        let status = watch::Sender::new(Status { state: State::Starting, ..status });
        Self(Arc::new(Shared { id, serial: unique(), status, logs: Logs::default(), registry }))
    }

    pub fn record(&self) -> Record {
        Record {
            serial: self.0.serial,
            status: self.0.status.subscribe(),
            history: self.0.logs.follow(),
            removed_at: None,
        }
    }

    pub fn id(&self) -> &ChildId {
        &self.0.id
    }

    /// See [`Record::serial`].
    pub fn serial(&self) -> u64 {
        self.0.serial
    }

    pub fn logs(&self) -> &Logs {
        &self.0.logs
    }

    pub fn status(&self) -> watch::Ref<'_, Status> {
        self.0.status.borrow()
    }

    /// Says whether this is news.
    pub(super) fn update(&self, status: &Status) -> bool {
        self.0.status.send_if_modified(|known| std::mem::replace(known, status.clone()) != *status)
    }

    pub async fn wait_until(&self, condition: impl FnMut(&Status) -> bool) -> Status {
        let mut changes = self.0.status.subscribe();
        changes.wait_for(condition).await.expect("this handle holds the sender").clone()
    }

    /// Starts the child if it is idle, or failed and due for another try.
    pub async fn demand(&self) {
        // Without the registry the daemon is ending, and the caller's wait with it.
        let _ = self.0.registry.send(Control(self.id().clone(), Verb::Demand)).await;
    }

    /// Waits for the outcome of a start. A child that fails slowly is not followed through every try.
    pub async fn settled(&self) -> Status {
        let restarts = self.status().restarts;
        let failed_once = self.wait_until(|status| status.restarts > restarts || status.state == State::Backoff);
        let out_of_patience = async { tokio::join!(failed_once, clock::sleep(PATIENCE)) };
        tokio::select! {
            status = self.wait_until(|status| status.state.is_settled()) => status,
            _ = out_of_patience => self.status().clone(),
        }
    }
}
