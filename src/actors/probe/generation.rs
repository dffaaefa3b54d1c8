//! One run of a probe. The registry keeps the time between runs.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use actix::prelude::*;
use anyhow::{Result, anyhow, bail};
use futures_util::StreamExt;

use super::account;
use crate::actors::registry::Link;
use crate::actors::{Services, blocking};
use crate::agents::kinds::Kind;
use crate::agents::native;
use crate::agents::probes::{self, Probe, Prober};
use crate::agents::transcripts::{self, Unread};
use crate::domain::spend::ledger::{Addition, Stamp, Transcript};
use crate::domain::spend::provider::Provider;
use crate::domain::supervision::Ending;
use crate::util::time;

const SCAN_INTERVAL: Duration = Duration::from_secs(15 * 60);
const LOGIN_INTERVAL: Duration = Duration::from_secs(10 * 60);
const WINDOWS_INTERVAL: Duration = Duration::from_secs(5 * 60);
/// So that the provider has certainly turned the window over.
const AFTER_RESET: Duration = Duration::from_secs(2);
const FILES_AT_ONCE: usize = 8;
/// A scan gives up after this many timeouts, since someone may be waiting for it.
const MOST_HANGS: usize = 8;

/// How soon a probe runs again after a failure.
pub fn retry(probe: Probe) -> Duration {
    if probe == Probe::Spend { SCAN_INTERVAL } else { Duration::from_secs(10) }
}

#[derive(Clone)]
pub struct ProbeGeneration {
    pub link: Link,
    pub services: Services,
    pub kind: Arc<Kind>,
    pub probe: Probe,
}

impl Actor for ProbeGeneration {
    type Context = Context<Self>;

    /// A request to stop is not acted on at once: a probe's program has three seconds at most, and no further one is started.
    fn started(&mut self, ctx: &mut Context<Self>) {
        self.link.ready();
        let run = self.clone();
        ctx.spawn(async move { run.run_once().await }.into_actor(self).map(|outcome, run, ctx| {
            match outcome {
                Ok(ending) => run.link.conclude(ending, "finished"),
                Err(error) => {
                    run.link.remark(&format!("{error:#}"));
                    run.link.conclude(Ending::Failure, format!("{error:#}"));
                }
            }
            ctx.stop();
        }));
    }
}

impl ProbeGeneration {
    /// A built-in account probe has no timer, even after a failure: it runs when someone asks.
    async fn run_once(&self) -> Result<Ending> {
        let Some(read) = self.kind.account_reader().filter(|_| self.probe == Probe::Account) else {
            return self.run().await.map(Ending::Rest);
        };
        if let Some(why) = account::read_files(&self.services, self.kind.clone(), read).await? {
            self.link.remark(&why);
        }
        Ok(Ending::Idle)
    }

    /// Returns how long until the next run. An error is a phrase whose subject is the probe.
    async fn run(&self) -> Result<Duration> {
        let environment = self.services.config().environment.clone();
        let name = self.kind.name().to_owned();
        let prober = Prober { kind: &self.kind, spawner: &self.services.spawner, environment: &environment };
        match self.probe {
            Probe::Spend => self.scan(&prober).await.map(|()| SCAN_INTERVAL),
            Probe::Version => {
                let version = Some(prober.version().await.map_err(|why| anyhow!(why))?);
                let stored = self.services.store.run(move |database| {
                    database.update_provider(&name, |provider: &mut Provider| provider.version = version)
                });
                stored.await.map(|()| LOGIN_INTERVAL)
            }
            Probe::Account => {
                let answer = prober.account().await;
                let now = time::now();
                let failure = answer.as_ref().err().cloned();
                let take = move |provider: &mut Provider| {
                    provider.take_account(answer, now);
                    let reset =
                        provider.windows.next_reset(now).map(|at| Duration::from_millis(at - now) + AFTER_RESET);
                    if provider.logged_in {
                        reset.unwrap_or(WINDOWS_INTERVAL).min(WINDOWS_INTERVAL)
                    } else {
                        LOGIN_INTERVAL
                    }
                };
                let rest = account::update(&self.services, name, take).await?;
                failure.map_or(Ok(rest), |why| Err(anyhow!(why)))
            }
        }
    }

    /// A file that fails keeps its entries and its cursor, is tried again next time, and costs no other file its turn.
    async fn scan(&self, prober: &Prober<'_>) -> Result<()> {
        let kind = self.kind.clone();
        let places = self.services.places.clone();
        let name = self.kind.name().to_owned();
        let mut known = self.services.store.run(move |database| database.transcripts(&name)).await?;
        let found = blocking(move || Ok(transcripts::find(&kind, &places.home))).await?;
        let now = time::now();
        let mut jobs: Vec<_> = found
            .into_iter()
            .filter_map(|(path, stamp)| transcripts::unread(path.clone(), stamp, known.remove(&path), now))
            .collect();
        let name = self.kind.name().to_owned();
        let gone = known.into_keys().collect::<Vec<_>>();
        self.services.store.run(move |database| database.forget_transcripts(&name, &gone)).await?;

        let total = jobs.len();
        // In no fixed order, so that files on which the probe hangs cannot keep the same others waiting for ever.
        fastrand::shuffle(&mut jobs);
        let hangs = Cell::new(0);
        let goes_on = |_: &Unread| std::future::ready(!self.link.is_ending() && hangs.get() < MOST_HANGS);
        let reads = futures_util::stream::iter(jobs).take_while(goes_on).map(async |job| {
            let (name, path, replaces, began) =
                (self.kind.name().to_owned(), job.path.clone(), job.replaces, Instant::now());
            let failure = format!("{path}: {:#}", self.read(prober, job).await.err()?);
            self.link.remark(&failure);
            hangs.set(hangs.get() + usize::from(began.elapsed() >= probes::TIMEOUT));
            if replaces {
                let _ = self
                    .services
                    .store
                    .try_write("a transcript's state", move |database| database.distrust_cursor(&name, &path))
                    .await;
            }
            Some(failure)
        });
        let at_once = if self.kind.adapter.is_some() { 2 } else { FILES_AT_ONCE };
        let failures: Vec<_> = reads.buffer_unordered(at_once).filter_map(std::future::ready).collect().await;
        match failures.first() {
            Some(first) => bail!("failed on {} of {total} changed files, first on {first}", failures.len()),
            None => Ok(()),
        }
    }

    async fn read(&self, prober: &Prober<'_>, Unread { path, stamp, mut cursor, mut replaces }: Unread) -> Result<()> {
        loop {
            let reading = match self.kind.adapter {
                None => prober.spend(path.as_ref(), &cursor).await.map_err(|why| anyhow!("it {why}"))?.into(),
                Some(adapter) => {
                    let file = path.clone();
                    blocking(move || Ok(native::read_spend(adapter, file.as_ref(), cursor)?)).await?
                }
            };
            if let Some(bad) = reading.bad_timestamps.first() {
                self.link.remark(&format!(
                    "{path}: entries with a timestamp such as {:?} are left out",
                    crate::util::text::shorten(bad, 60)
                ));
            }
            if reading.bad_lines > 0 {
                self.link.remark(&format!(
                    "{path}: {} lines about usage could not be read, and are left out",
                    reading.bad_lines
                ));
            }
            // Part of a file is stored as if the file had been that long, so that the rest looks like growth.
            let stamp =
                reading.paused_at.map_or(stamp, |size| Stamp { size: size.saturating_sub(1), modified_nanos: 0 });
            cursor = reading.cursor;
            let addition = Addition {
                kind: self.kind.name().to_owned(),
                default_thread: transcripts::default_thread(&self.kind, &path),
                path: path.clone(),
                transcript: Transcript { stamp, cursor: cursor.clone() },
                origin: reading.origin,
                entries: reading.entries,
                replaces: std::mem::take(&mut replaces),
            };
            self.services.store.run(|database| database.add_spend(addition)).await?;
            if reading.paused_at.is_none() || self.link.is_ending() {
                return Ok(());
            }
        }
    }
}
