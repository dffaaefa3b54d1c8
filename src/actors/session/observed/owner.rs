//! The owner of the children of observed sessions. It keeps one under the registry for each live session and each
//! detached launch.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use actix::prelude::*;
use anyhow::{Result, ensure};
use futures_util::future::OptionFuture;
use serde_json::Value;
use tokio::sync::watch;

use super::detached::Detached;
use super::generation::ObservedGeneration;
use super::intake::Intake;
use super::notices;
use super::status_files::StatusFiles;
use super::writer::Writer;
use crate::actors::Services;
use crate::actors::agent_kinds::KindsChanged;
use crate::actors::lifeline::{Lifeline, Vital};
use crate::actors::probe::account;
use crate::actors::probe::owner::{ExpectSpend, Probes, check_account};
use crate::actors::projects::Projects;
use crate::actors::registry::{Changed, Child, Control, Spec, Verb};
use crate::actors::session::outlet::SessionOutlet;
use crate::domain::sessions::observation::Key;
use crate::domain::sessions::{Observed, RunEnd};
use crate::domain::spend::windows::Reading;
use crate::domain::supervision::{ChildId, Policy, Restart, State, Status};
use crate::util::time;
use crate::wire::agents::{Agent, AgentChanged};
use crate::wire::events::AGENT_CHANGED;

/// Sessions beyond this many are stored and listed, and are looked after only when someone asks for the list.
const MOST_WATCHED: usize = 1024;
const MOST_DETACHED: usize = 256;
const POLICY: Policy = Policy { restart: Restart::Transient, lazy: false, revive_on_demand: false };

pub struct ObservedSessions {
    services: Services,
    intake: Intake,
    probes: Addr<Probes>,
    /// By the name of the child: a session's id, or a launch's.
    watched: HashMap<String, Watched>,
    status_files: StatusFiles,
    /// What each live session last said of its provider's limits.
    windows: HashMap<Key, Vec<Reading>>,
    /// The version that a session of each built-in kind last reported.
    versions: HashMap<String, String>,
    lifeline: Lifeline,
    _vital: Vital,
}

struct Watched {
    kind: String,
    child: Child,
    session: watch::Sender<Option<Observed>>,
    detached: Option<Arc<Detached>>,
}

impl Watched {
    fn has_stopped(&self) -> bool {
        self.child.status().state == State::Stopped
    }

    /// Why its agent ended, if that was a failure. The log goes with the child, so the agent's last words are kept too.
    fn failure(&self, status: &Status) -> Option<String> {
        let exit = status.last_exit.as_ref().filter(|exit| exit.failed)?;
        let last_words = self.child.logs().read().current.log.last_words();
        if last_words.is_empty() {
            return Some(format!("It {}", exit.reason));
        }
        Some(format!("It {}. Its last output: {last_words}", exit.reason))
    }
}

impl Actor for ObservedSessions {
    type Context = Context<Self>;
}

impl ObservedSessions {
    /// Takes up the sessions and launches of the last daemon, and what was spooled since.
    pub async fn launch(
        services: Services,
        projects: Projects,
        outlet: Arc<SessionOutlet>,
        probes: Addr<Probes>,
        lifeline: Lifeline,
    ) -> Result<(Addr<Self>, Intake)> {
        let (launches, sessions) =
            services.store.run(|database| Ok((database.launches()?, database.observed_unended()?))).await?;
        let mut ctx = Context::<Self>::new();
        let writer = Writer { services: services.clone(), projects, outlet, owner: ctx.address(), is_behind: false };
        let intake = Intake::new(services.clone(), writer);
        services.kinds.follow(ctx.address().recipient());
        let mut owner = Self {
            services,
            intake: intake.clone(),
            probes,
            watched: HashMap::new(),
            status_files: StatusFiles::watch(intake.clone()),
            windows: HashMap::new(),
            versions: HashMap::new(),
            _vital: lifeline.vital("agent catalog"),
            lifeline,
        };
        for plan in launches {
            // The environment of whoever launched it was not stored, since it holds keys.
            let detached = Detached::new(plan, owner.services.config().environment.clone(), None);
            owner.supervise_detached(detached, &mut ctx);
        }
        for session in sessions {
            owner.track(session, &mut ctx);
        }
        let address = ctx.run(owner);
        if let Err(error) = intake.mend().await {
            tracing::warn!("cannot mend the observed sessions that the last daemon left: {error:#}");
        }
        actix::spawn(intake.clone().follow_spool());
        Ok((address, intake))
    }

    fn supervise_detached(&mut self, detached: Arc<Detached>, ctx: &mut Context<Self>) -> &Watched {
        let tag = detached.plan.tag.clone();
        self.supervise(tag.id, tag.kind, Some(detached), ctx)
    }

    fn supervise(
        &mut self,
        name: String,
        kind: String,
        detached: Option<Arc<Detached>>,
        ctx: &mut Context<Self>,
    ) -> &Watched {
        let child = self.services.supervisor.new_child(ChildId::new("session", &name));
        let watched =
            Watched { kind, child: child.clone(), session: watch::Sender::default(), detached: detached.clone() };
        let intake = self.intake.clone();
        let session = watched.session.subscribe();
        let start = Box::new(move |link| {
            ObservedGeneration::new(link, intake.clone(), session.clone(), detached.clone()).start();
        });
        self.services.supervisor.supervise(Spec {
            child,
            policy: POLICY,
            start,
            observer: Some(ctx.address().recipient()),
        });
        self.watched.entry(name).insert_entry(watched).into_mut()
    }

    fn retire(&mut self, name: &str) {
        if let Some(watched) = self.watched.remove(name) {
            drop(self.services.supervisor.remove(watched.child.id()));
        }
    }

    /// The name of the child that a session has, or would have. Two kinds can use one id.
    fn child_name(&self, Key { kind, id }: &Key) -> String {
        let qualified = format!("{id}@{kind}");
        let is_taken = self.watched.get(id).is_some_and(|watched| watched.kind != *kind);
        if is_taken || self.watched.contains_key(&qualified) { qualified } else { id.clone() }
    }

    fn track(&mut self, session: Observed, ctx: &mut Context<Self>) {
        self.status_files.track(&session, &self.services.kinds.current());
        let name = self.child_name(&session.key);
        let is_live = session.observation.is_live();
        let process = session.observation.process.filter(|_| is_live);
        self.services.agent_processes.set(&session.key, process.map(|process| process.pid));
        let launch = session.observation.detached_launch().filter(|_| session.observation.parent.is_none());
        if let Some(terminal) = launch.and_then(|launch| self.watched.get(&launch.id)) {
            let is_news = is_live || terminal.session.borrow().as_ref().is_none_or(|known| known.key == session.key);
            if is_news {
                terminal.session.send_replace(Some(session));
            }
            // It may have had a child of its own, before it was resumed here.
            if terminal.child.id().name() != name {
                self.retire(&name);
            }
        } else if !is_live {
            self.retire(&name);
        } else if let Some(watched) = self.watched.get(&name) {
            watched.session.send_replace(Some(session));
        } else if self.watched.len() < MOST_WATCHED {
            self.supervise(name, session.key.kind.clone(), None, ctx).session.send_replace(Some(session));
        }
    }

    /// Says whether the session has reported other limits than before.
    fn note_windows(&mut self, Observed { key, observation, .. }: &Observed) -> bool {
        let before = if observation.ended || observation.windows.is_empty() {
            self.windows.remove(key)
        } else {
            self.windows.insert(key.clone(), observation.windows.clone())
        };
        !observation.windows.is_empty() && before.as_ref() != Some(&observation.windows)
    }

    /// A bundle has a probe for this.
    fn note_version(&mut self, Observed { key, observation, .. }: &Observed) {
        let Some(version) = observation.context.get("agent_version").and_then(Value::as_str) else { return };
        let is_built_in = self.services.kinds.current().get(&key.kind).is_some_and(|kind| kind.is_built_in());
        if is_built_in && self.versions.insert(key.kind.clone(), version.to_owned()).as_deref() != Some(version) {
            let version = Some(version.to_owned());
            actix::spawn(account::update(&self.services, key.kind.clone(), |provider| provider.version = version));
        }
    }

    /// Has the provider's stored windows meet those of the kind's live sessions, and the last ones of those that `ended`.
    fn merge_windows(&self, kind: String, ended: Vec<Reading>) {
        let live =
            self.windows.iter().filter(|(key, _)| key.kind == kind).map(|(_, windows)| windows.clone()).collect();
        let supervisor = self.services.supervisor.clone();
        let needs_probe =
            account::update(&self.services, kind.clone(), |provider| provider.take_sessions(ended, live, time::now()));
        actix::spawn(async move {
            if let Ok(true) = needs_probe.await {
                check_account(&supervisor, &kind);
            }
        });
    }
}

/// What the intake has just stored.
#[derive(Message)]
#[rtype(result = "()")]
pub(super) struct Written {
    pub changed: Vec<Observed>,
    pub removed: Vec<Key>,
    pub began_waiting: Vec<Observed>,
    /// The last of each session that has ended one.
    pub ended_runs: HashMap<Key, RunEnd>,
}

impl Handler<Written> for ObservedSessions {
    type Result = ();

    fn handle(&mut self, written: Written, ctx: &mut Context<Self>) {
        notices::tell_of(&written, &self.services);
        let Written { changed, removed, .. } = written;
        let kinds = self.services.kinds.current();
        for key in removed {
            self.status_files.forget(&key);
            let name = self.child_name(&key);
            if self.watched.get(&name).is_some_and(|watched| watched.detached.is_none()) {
                self.retire(&name);
            }
            self.windows.remove(&key);
            self.services.agent_processes.set(&key, None);
            self.services.events.publish(AGENT_CHANGED, |_| AgentChanged::Removed(key.into()));
        }
        let mut kinds_with_new_limits = BTreeMap::<String, Vec<Reading>>::new();
        for session in changed {
            self.note_version(&session);
            if self.note_windows(&session) {
                let ended = kinds_with_new_limits.entry(session.key.kind.clone()).or_default();
                if session.observation.ended {
                    ended.extend(session.observation.windows.iter().cloned());
                }
            }
            // A bundle's hooks give its cost, and its probe is a program.
            if kinds.get(&session.key.kind).is_some_and(|kind| kind.is_built_in()) {
                self.probes.do_send(ExpectSpend(session.key.kind.clone()));
            }
            if !session.observation.unborn {
                self.services
                    .events
                    .publish(AGENT_CHANGED, |_| AgentChanged::Agent(Box::new(Agent::observed(&session, &kinds))));
            }
            self.track(session, ctx);
        }
        for (kind, ended) in kinds_with_new_limits {
            self.merge_windows(kind, ended);
        }
    }
}

impl Handler<Changed> for ObservedSessions {
    type Result = ();

    /// A session that has stopped has nothing to start again for, unless it is the daemon that is stopping.
    fn handle(&mut self, Changed(status): Changed, ctx: &mut Context<Self>) {
        let watched = self.watched.get(status.id.name()).filter(|watched| watched.has_stopped());
        let Some(watched) = watched.filter(|_| !self.lifeline.is_ending()) else { return };
        let ended = watched.detached.as_ref().map(|detached| {
            detached.screen.close();
            self.intake.clone().end_launch(detached.plan.tag.id.clone(), watched.failure(&status))
        });
        // Stored first: a launch that is no longer shown must not come back with the next daemon.
        ctx.spawn(OptionFuture::from(ended).into_actor(self).map(move |_, owner, _| {
            owner.services.supervisor.release(&status.id);
            if owner.watched.get(status.id.name()).is_some_and(Watched::has_stopped) {
                owner.retire(status.id.name());
            }
        }));
    }
}

impl Handler<KindsChanged> for ObservedSessions {
    type Result = ();

    /// A launch that failed for a fault in its manifest is tried again once that is mended.
    fn handle(&mut self, KindsChanged { before }: KindsChanged, _: &mut Context<Self>) {
        let now = self.services.kinds.current();
        for Watched { kind, child, .. } in self.watched.values() {
            let is_mended = before.fault(kind).is_some() && now.get(kind).is_some();
            if is_mended && matches!(child.status().state, State::Failed | State::Backoff) {
                self.services.supervisor.registry.do_send(Control(child.id().clone(), Verb::Start));
            }
        }
    }
}

/// Runs an agent on a terminal of its own.
#[derive(Message)]
#[rtype(result = "Result<Child>")]
pub struct Detach(pub Arc<Detached>);

impl Handler<Detach> for ObservedSessions {
    type Result = Result<Child>;

    fn handle(&mut self, Detach(detached): Detach, ctx: &mut Context<Self>) -> Result<Child> {
        let running = self.watched.values().filter(|watched| watched.detached.is_some()).count();
        ensure!(running < MOST_DETACHED, "{MOST_DETACHED} detached agents are running already");
        let plan = detached.plan.clone();
        self.services.journal.write(Box::new(move |database| database.save_launch(&plan)));
        Ok(self.supervise_detached(detached, ctx).child.clone())
    }
}

/// The detached launch with this id, if it is still there.
#[derive(Message)]
#[rtype(result = "Option<(Child, Arc<Detached>)>")]
pub struct FindDetached(pub String);

impl Handler<FindDetached> for ObservedSessions {
    type Result = Option<(Child, Arc<Detached>)>;

    fn handle(&mut self, FindDetached(launch): FindDetached, _: &mut Context<Self>) -> Self::Result {
        let watched = self.watched.get(&launch).filter(|watched| !watched.has_stopped())?;
        Some((watched.child.clone(), watched.detached.clone()?))
    }
}
