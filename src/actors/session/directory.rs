//! Finding a session's owner, and loading a driven session's actor when it is needed.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::Duration;

use actix::{Addr, WeakAddr};
use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, broadcast, mpsc};

use super::messages::{Act, Describe, LimitMode, TakeSnapshot};
use super::models::Models;
use super::observed::intake::Intake;
use super::outlet::SessionOutlet;
use super::owner::SessionActor;
use super::reviewer::Reviewer;
use super::subagents::AT_ONCE;
use super::{Mutation, SessionHandle, modes};
use crate::actors::Services;
use crate::actors::lifeline::Lifeline;
use crate::actors::mcp_server::trust::Trust;
use crate::actors::probe::owner::Probes;
use crate::actors::projects::Projects;
use crate::domain::sessions::transcript::Window;
use crate::domain::sessions::{Action, Facts, Row, Session, Setup};
use crate::domain::spend::budget::Cost;
use crate::store::Damaged;
use crate::util::refusal::{Refusable, Refusal};
use crate::wire::sessions::{self as wire, SessionSnapshot};

/// Clients subscribe to a session without waiting for its creation to be answered.
const CREATION_PATIENCE: Duration = Duration::from_secs(2);
/// Driven agents that have a process. A real one takes 300 to 400 MB, so memory ends first.
pub(super) const MOST_AGENTS: usize = 512;
/// Stops that the owner of workflows has yet to take.
const STOPS_QUEUED: usize = 1024;

/// What the actors of sessions work with.
pub struct Surroundings {
    pub services: Services,
    pub projects: Projects,
    pub models: Models,
    pub reviewer: Reviewer,
    pub trust: Trust,
    pub intake: Intake,
    pub probes: Addr<Probes>,
    /// Takes the id of a workflow, and what one of its agents has just cost.
    pub workflow_charges: mpsc::UnboundedSender<(String, Cost)>,
    pub outlet: Arc<SessionOutlet>,
    pub lifeline: Lifeline,
}

#[derive(Clone)]
pub struct Sessions(Arc<Shared>);

struct Shared {
    surroundings: Surroundings,
    loaded: Mutex<HashMap<String, WeakAddr<SessionActor>>>,
    /// A read that began before a deletion, or while the disk refuses it, must not bring the session back.
    deleted: Mutex<HashSet<String>>,
    deleting: tokio::sync::Mutex<()>,
    created: Notify,
    stops: broadcast::Sender<String>,
    agents: Arc<Semaphore>,
    /// The places of each tree of subagents, by its root.
    trees: Mutex<HashMap<String, Weak<Semaphore>>>,
}

/// Who makes the changes to a session.
pub enum Owner {
    Actor(SessionHandle),
    /// The session, which has this id, is observed.
    Intake(String),
}

impl Owner {
    pub fn session_id(&self) -> &str {
        match self {
            Self::Actor(session) => &session.id,
            Self::Intake(id) => id,
        }
    }

    /// Refuses an observed session.
    pub fn driven(self) -> Refusable<SessionHandle> {
        match self {
            Self::Actor(session) => Ok(session),
            Self::Intake(_) => Err(Session::only_observed()),
        }
    }
}

impl Sessions {
    /// Ends the runs that died with the last daemon.
    pub async fn launch(surroundings: Surroundings) -> Result<Self> {
        let interrupted = surroundings.services.store.run(|database| database.running_driven_sessions()).await?;
        let sessions = Self(Arc::new(Shared {
            surroundings,
            loaded: Mutex::default(),
            deleted: Mutex::default(),
            deleting: tokio::sync::Mutex::default(),
            created: Notify::new(),
            stops: broadcast::Sender::new(STOPS_QUEUED),
            agents: Arc::new(Semaphore::new(MOST_AGENTS)),
            trees: Mutex::default(),
        }));
        for id in interrupted {
            match sessions.open(&id).await {
                Ok(session) => drop(session.run_ended().await?),
                Err(why) => tracing::warn!("the run of session {id} cannot be ended: {why}"),
            }
        }
        Ok(sessions)
    }

    pub(super) fn surroundings(&self) -> &Surroundings {
        &self.0.surroundings
    }

    pub(super) fn services(&self) -> &Services {
        &self.0.surroundings.services
    }

    /// The ids of sessions that have just been stopped, for whoever runs things on their behalf.
    pub(super) fn charge_workflow(&self, workflow: &str, cost: Cost) {
        // Nobody listens once the daemon is ending.
        let _ = self.surroundings().workflow_charges.send((workflow.to_owned(), cost));
    }

    pub fn follow_stops(&self) -> broadcast::Receiver<String> {
        self.0.stops.subscribe()
    }

    /// The id of each session that has changed or gone. A read of the journal that follows sees the change.
    pub fn follow_changes(&self) -> broadcast::Receiver<String> {
        self.surroundings().outlet.changes.subscribe()
    }

    pub(super) fn announce_stop(&self, id: &str) {
        // Nobody listens before the owner of workflows has started.
        let _ = self.0.stops.send(id.to_owned());
    }

    /// A generation holds one of these for as long as it has a process.
    pub(super) fn agent_places(&self) -> Arc<Semaphore> {
        self.0.agents.clone()
    }

    /// A subagent holds one of these while it works.
    pub(super) fn places_in_tree(&self, root: String) -> Arc<Semaphore> {
        let mut trees = self.0.trees.lock();
        trees.retain(|_, places| places.strong_count() > 0);
        let places = trees.get(&root).and_then(Weak::upgrade).unwrap_or_else(|| Arc::new(Semaphore::new(AT_ONCE)));
        trees.insert(root, Arc::downgrade(&places));
        places
    }

    pub(super) fn add(&self, row: Row, facts: Facts, setup: Setup, echo: Mutation) -> SessionHandle {
        self.0.deleted.lock().remove(&row.id);
        let session = self.start(Session::create(row, facts, setup, echo, self.surroundings().outlet.clone()));
        self.0.created.notify_waiters();
        session
    }

    fn start(&self, session: Session) -> SessionHandle {
        let id = session.row().id.clone();
        let address = SessionActor::start(session, self.clone());
        self.0.loaded.lock().insert(id.clone(), address.downgrade());
        SessionHandle { id: id.into(), sessions: self.clone(), address }
    }

    /// For an actor that ends. Its successor may be there already.
    pub(super) fn forget(&self, id: &str, address: &WeakAddr<SessionActor>) {
        let mut loaded = self.0.loaded.lock();
        if loaded.get(id) == Some(address) {
            loaded.remove(id);
        }
    }

    /// Deletions are made one at a time, since their trees may overlap.
    pub(super) async fn turn_to_delete(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.0.deleting.lock().await
    }

    pub(super) fn note_deleted(&self, id: &str) {
        self.0.deleted.lock().insert(id.to_owned());
    }

    /// For a session whose actor has ended without an answer.
    pub(super) fn why_gone(&self, id: &str) -> Refusal {
        if self.0.deleted.lock().contains(id) {
            return Refusal::unknown("session", id);
        }
        Refusal::Failed("The session was lost to a panic in its actor.".into())
    }

    pub fn if_loaded(&self, id: &str) -> Option<SessionHandle> {
        let weak = self.0.loaded.lock().get(id).cloned()?;
        let address = weak.upgrade().filter(actix::Addr::connected)?;
        Some(SessionHandle { id: id.into(), sessions: self.clone(), address })
    }

    /// The session with this id, or else the observed one that its agent knows by it.
    pub(super) async fn find(&self, id: &str) -> Result<Option<Owner>> {
        if let Some(session) = self.if_loaded(id) {
            return Ok(Some(Owner::Actor(session)));
        }
        let wanted = id.to_owned();
        let read = self.services().journal.read(move |database| {
            let Some((id, is_driven)) = database.identify_session(&wanted)? else { return Ok(None) };
            let stored = if is_driven { database.session(&id)? } else { None };
            let ceiling = stored.as_ref().map(|stored| modes::ceiling_above(database, &stored.row)).transpose()?;
            Ok(Some((id, stored.zip(ceiling))))
        });
        let found = read.await?;
        // Someone else may have loaded or created it meanwhile.
        if let Some(session) = self.if_loaded(id) {
            return Ok(Some(Owner::Actor(session)));
        }
        let found = found.filter(|(id, _)| !self.0.deleted.lock().contains(id));
        Ok(found.map(|(id, driven)| match driven {
            None => Owner::Intake(id),
            Some((stored, ceiling)) => {
                let session = self.start(Session::load(stored, self.surroundings().outlet.clone()));
                // A daemon may have been killed while it was lowering the mode of a tree.
                session.tell(LimitMode(ceiling));
                Owner::Actor(session)
            }
        }))
    }

    pub async fn owner(&self, id: &str) -> Refusable<Owner> {
        self.find(id).await?.ok_or_else(|| Refusal::unknown("session", id))
    }

    /// [`Self::owner`], with a little patience for a session that is being created.
    pub async fn expected_owner(&self, id: &str) -> Refusable<Owner> {
        let deadline = tokio::time::Instant::now() + CREATION_PATIENCE;
        loop {
            let created = self.0.created.notified();
            if let Some(owner) = self.find(id).await? {
                return Ok(owner);
            }
            tokio::time::timeout_at(deadline, created).await.map_err(|_| Refusal::unknown("session", id))?;
        }
    }

    /// `None` if the session has been deleted since its row was read, or is damaged.
    pub(super) async fn open_if_there(&self, id: &str) -> Refusable<Option<SessionHandle>> {
        match self.find(id).await {
            Err(error) if error.is::<Damaged>() => Ok(None),
            found => found?.map(Owner::driven).transpose(),
        }
    }

    /// Refuses an observed session.
    pub async fn open(&self, id: &str) -> Refusable<SessionHandle> {
        self.owner(id).await?.driven()
    }

    /// Returns when the change is stored and announced.
    pub async fn act(&self, owner: &Owner, action: Action, mutation: Mutation) -> Refusable {
        match owner {
            Owner::Actor(session) => {
                session.ask(Act { action, mutation }).await??;
                self.services().journal.settled().await
            }
            Owner::Intake(id) => self.surroundings().intake.act(id.clone(), action, mutation).await,
        }
    }

    pub async fn describe(&self, owner: &Owner) -> Refusable<wire::Session> {
        match owner {
            Owner::Actor(session) => session.ask(Describe).await,
            Owner::Intake(id) => {
                let wanted = id.clone();
                let stored = self.services().journal.read(move |database| database.session(&wanted)).await?;
                let outlet = &self.surroundings().outlet;
                Ok(outlet
                    .describe(&Session::load(stored.ok_or_else(|| Refusal::unknown("session", id))?, outlet.clone())))
            }
        }
    }

    pub async fn snapshot(&self, owner: &Owner, window: Window) -> Refusable<SessionSnapshot> {
        let reader = self.services().store.reader().await?;
        let id = match owner {
            Owner::Actor(session) => return session.ask(TakeSnapshot { reader, window }).await?.await,
            Owner::Intake(id) => id.clone(),
        };
        // Nothing of an observed session is only in memory.
        let cursor = self.services().events.head().to_string();
        let is_append = matches!(window, Window::Since(_));
        let read = self
            .services()
            .journal
            .read_on(reader, move |database| Ok((database.session(&id)?, database.transcript(&id, &window)?)));
        let (stored, transcript) = read.await?;
        let outlet = &self.surroundings().outlet;
        let session =
            Session::load(stored.ok_or_else(|| Refusal::unknown("session", owner.session_id()))?, outlet.clone());
        let snapshot = SessionSnapshot::new(cursor, &session, outlet.models_of(&session), is_append);
        Ok(SessionSnapshot { transcript: transcript.unwrap_or_default(), ..snapshot })
    }
}
