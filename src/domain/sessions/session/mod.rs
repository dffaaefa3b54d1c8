//! One session's state, and the one place that changes it. Each change is stored and announced
//! through an [`Outlet`], in the order that clients rely on.

mod actions;
mod activity;
mod asking;
mod calls;
mod compaction;
mod cost;
mod delivery;
mod ending;
mod observed;
mod run;
mod stream;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::oneshot;

use super::activity::{Activity, ActivityKind};
use super::change::{Change, Entry, EntryBody, MUTATIONS_KEPT, State};
use super::event::Event;
use super::external::{ExternalCall, Resolution};
use super::questions::Answers;
use super::timeline::Span;
use super::trace::{Step, Trace};
use super::{Attention, Facts, Observation, Row, Setup, Status, Unread};
use crate::util::time::{self, Millis};
pub use actions::Action;
pub use ending::{RunEnd, RunOutcome};
pub use run::Receipt;
use run::Run;

/// Where a session's changes go.
pub trait Outlet {
    /// Returns the event's id. It reaches clients only after the changes that go with it are stored.
    fn announce(&self, session: &Session, at: Millis, event: Event, mutation: Option<String>) -> String;
    /// The same for an event that nothing stored depends on.
    fn stream(&self, session: &Session, at: Millis, event: Event) -> String;
    fn store(&self, session: &str, change: Change);
    /// The trace is made only if someone wants it.
    fn trace(&self, trace: &dyn Fn() -> Trace);
}

/// All that is stored of a session but its transcript and its timeline.
#[derive(Default)]
pub struct Stored {
    pub row: Row,
    pub facts: Facts,
    pub observation: Option<Observation>,
    pub setup: Setup,
    pub pending_calls: Vec<ExternalCall>,
    /// Each key with its answer, oldest first.
    pub mutations: Vec<(String, Value)>,
}

pub struct Session {
    row: Row,
    facts: Facts,
    observation: Option<Observation>,
    setup: Arc<Setup>,
    run: Option<Run>,
    /// Runs that have ended since the owner last looked.
    ended: Vec<RunEnd>,
    /// Those who wait for an answer, by the id of their request.
    askers: HashMap<String, oneshot::Sender<Answers>>,
    pending_calls: Vec<PendingCall>,
    /// The newest mutations that were applied, with their answers.
    mutations: VecDeque<(String, Value)>,
    /// The mutation id for the next event to carry.
    echo: Option<String>,
    /// Stands in for the time while things that happened earlier are recorded.
    backdated_to: Option<Millis>,
    /// Counts changes to the transcript.
    revision: u64,
    is_unsaved: bool,
    /// It is about to be deleted, and begins no run meanwhile.
    is_closed: bool,
    is_deleted: bool,
    outlet: Arc<dyn Outlet>,
}

struct PendingCall {
    call: ExternalCall,
    /// `None` for a call that has outlived its daemon.
    caller: Option<oneshot::Sender<Resolution>>,
}

impl Session {
    /// A driven run that was stored as open died with its daemon, and is ended here.
    pub fn load(stored: Stored, outlet: Arc<dyn Outlet>) -> Self {
        let Stored { row, facts, observation, setup, pending_calls, mutations } = stored;
        let mut session = Self {
            run: facts.turn.as_ref().map(Run::resumed),
            row,
            facts,
            observation,
            setup: Arc::new(setup),
            ended: Vec::new(),
            askers: HashMap::new(),
            pending_calls: pending_calls.into_iter().map(|call| PendingCall { call, caller: None }).collect(),
            mutations: mutations.into(),
            echo: None,
            backdated_to: None,
            revision: 0,
            is_unsaved: false,
            is_closed: false,
            is_deleted: false,
            outlet,
        };
        if session.row.is_driven() {
            session.end(RunOutcome::Interrupted);
        }
        session
    }

    /// Makes a driven session.
    pub fn create(row: Row, facts: Facts, setup: Setup, echo: Option<String>, outlet: Arc<dyn Outlet>) -> Self {
        let mut session = Self::load(Stored { row, facts, ..Stored::default() }, outlet);
        session.echo = echo;
        session.set_setup(setup);
        session.announce_creation();
        session
    }

    fn announce_creation(&mut self) {
        let created_at = self.row.created_at;
        self.row.updated_at = created_at;
        self.facts.activity = Activity::new(ActivityKind::Idle, created_at);
        self.backdated_to = Some(created_at);
        let at = self.emit(Event::Created);
        self.backdated_to = None;
        self.begin_waiting(at);
    }

    pub fn row(&self) -> &Row {
        &self.row
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    pub fn observation(&self) -> Option<&Observation> {
        self.observation.as_ref()
    }

    pub fn setup(&self) -> &Arc<Setup> {
        &self.setup
    }

    pub fn pending_calls(&self) -> impl Iterator<Item = &ExternalCall> {
        self.pending_calls.iter().map(|pending| &pending.call)
    }

    /// Rises with each change to the transcript.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub fn set_closed(&mut self, is_closed: bool) {
        self.is_closed = is_closed;
    }

    pub fn is_deleted(&self) -> bool {
        self.is_deleted
    }

    /// The runs that have ended since this was last called.
    pub fn take_ended_runs(&mut self) -> Vec<RunEnd> {
        std::mem::take(&mut self.ended)
    }

    fn set_setup(&mut self, setup: Setup) {
        if setup != *self.setup {
            self.setup = Arc::new(setup);
            self.store(Change::Setup(self.setup.clone()));
        }
    }

    /// For a change that no event tells of.
    fn facts_mut(&mut self) -> &mut Facts {
        self.is_unsaved = true;
        &mut self.facts
    }

    /// Must follow each change before anything is awaited, so that both are in one transaction.
    pub fn save(&mut self) {
        if std::mem::take(&mut self.is_unsaved) {
            let state =
                State { row: self.row.clone(), facts: self.facts.clone(), observation: self.observation.clone() };
            self.store(Change::State(Box::new(state)));
        }
    }

    fn store(&self, change: Change) {
        if !self.is_deleted {
            self.outlet.store(&self.row.id, change);
        }
    }

    fn now(&self) -> Millis {
        self.backdated_to.unwrap_or_else(time::now)
    }

    /// The time that the next event will have. No two have the same, since clients sort history by it.
    fn next_time(&self) -> Millis {
        self.now().max(self.facts.clock + 1)
    }

    /// Returns the event's time.
    fn emit(&mut self, event: Event) -> Millis {
        let at = self.next_time();
        let echo = self.echo.take();
        self.row.last_event_id = self.outlet.announce(self, at, event, echo);
        self.facts_mut().clock = at;
        at
    }

    /// Sends clients the whole session again.
    fn restate(&mut self) {
        self.row.updated_at = self.row.updated_at.max(self.facts.clock);
        self.emit(Event::Updated);
    }

    fn set_status(&mut self, status: Status) {
        self.row.status = status;
        self.emit(Event::StatusChanged(status));
    }

    /// Unread has no event: clients apply the same rule to the event that was just sent.
    fn mark_unread(&mut self, reason: Attention) {
        let is_urgent = self.row.unread.as_ref().is_some_and(|unread| unread.reason == Attention::AttentionNeeded);
        if self.row.track_unread && (reason == Attention::AttentionNeeded || !is_urgent) {
            self.row.unread = Some(Unread { reason, since: self.facts.clock });
        }
    }

    /// An entry of the transcript for what the last event carried.
    fn entry(&self, body: EntryBody) -> Entry {
        let run = match body {
            EntryBody::Notice(_) => "",
            EntryBody::Message(_) | EntryBody::Review(_) => self.run_id().unwrap_or_default(),
        };
        let event = self.row.last_event_id.clone();
        Entry { run: run.to_owned(), body, at: self.facts.clock, event, steered_at: None }
    }

    fn record(&mut self, entry: Entry) {
        self.revision += 1;
        self.store(Change::Entry(Box::new(entry)));
    }

    fn begin_waiting(&mut self, at: Millis) {
        self.facts.waiting_since = Some(at);
        self.store(Change::Span(Span::waiting(at)));
    }

    /// `step` is given the model and the agent kind.
    pub fn trace(&self, step: impl Fn(String, String) -> Step) {
        self.outlet.trace(&|| Trace {
            step: step(self.row.model_id.clone(), self.row.provider_id.clone()),
            session_id: self.row.id.clone(),
            timestamp: self.facts.clock,
        });
    }

    /// Has the next event carry this mutation id.
    pub fn set_echo(&mut self, echo: Option<String>) {
        self.echo = echo;
    }

    /// Keeps an action's answer for a repeat of its key.
    pub fn remember(&mut self, key: String, answer: Value) {
        if self.mutations.len() >= MUTATIONS_KEPT {
            self.mutations.pop_front();
        }
        self.mutations.push_back((key.clone(), answer.clone()));
        self.store(Change::Remember { key, answer });
    }

    fn forget(&mut self, key: &str) {
        self.mutations.retain(|(known, _)| known != key);
        self.store(Change::Forget { key: key.to_owned() });
    }

    pub fn answer_to(&self, key: &str) -> Option<&Value> {
        self.mutations.iter().find(|(known, _)| known == key).map(|(_, answer)| answer)
    }

    /// Removes all that is stored of the session. Nothing that it does afterwards is stored.
    pub fn delete(&mut self) {
        if self.row.is_placed() {
            // Rig's clients know of no deletion, and drop a session that is archived.
            self.archive(true);
            self.emit(Event::Deleted);
        }
        self.store(Change::Delete);
        self.is_deleted = true;
    }
}
