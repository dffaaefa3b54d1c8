//! One run of a probe. The registry keeps the time between runs.

use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use anyhow::{Result, anyhow};

use super::account;
use super::scan::Scan;
use crate::actors::Services;
use crate::actors::registry::Link;
use crate::agents::kinds::Kind;
use crate::agents::probes::{Probe, Prober};
use crate::domain::spend::provider::Provider;
use crate::domain::supervision::Ending;
use crate::util::time;

const SCAN_INTERVAL: Duration = Duration::from_secs(15 * 60);
const LOGIN_INTERVAL: Duration = Duration::from_secs(10 * 60);
const WINDOWS_INTERVAL: Duration = Duration::from_secs(5 * 60);
/// So that the provider has certainly turned the window over.
const AFTER_RESET: Duration = Duration::from_secs(2);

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
            Probe::Spend => {
                let scan = Scan { link: self.link.clone(), services: self.services.clone(), kind: self.kind.clone() };
                scan.run(&prober).await.map(|()| SCAN_INTERVAL)
            }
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
}
