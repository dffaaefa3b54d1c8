//! Applying a batch of spooled events to the sessions that they are about.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde_json::Value;

use super::kinds::{Kind, Kinds};
use super::spool::Entry;
use crate::domain::bundles::envelope::{self, Dropped, Envelope};
use crate::domain::bundles::lifecycle::Activity;
use crate::domain::sessions::Observed;
use crate::domain::sessions::launch::Tag;
use crate::domain::sessions::observation::Key;
use crate::domain::sessions::pane::Pane;
use crate::platform::identity::{self, Identity};
use crate::util::time::Millis;

/// A wait that began this recently is worth a notice even if the batch shows it over.
const RECENT: Millis = 10_000;
const LONGEST_ID: usize = 1024;

/// An entry that has been decoded.
pub struct Event<'a> {
    kind: &'a Kind,
    at: Millis,
    envelope: Envelope,
    process: Option<Identity>,
    launch: Option<Tag>,
    pane: Option<Pane>,
    /// It came from an agent's hook, and not from a launch or over HTTP.
    is_from_hook: bool,
}

impl<'a> Event<'a> {
    /// The error says why the entry is dropped.
    pub fn decode(entry: Entry<Value>, kinds: &'a Kinds) -> Result<Self, String> {
        let Entry { at, kind, envelope, ancestors, process, launch, pane } = entry;
        let kind = kinds.require(&kind).map_err(|error| error.to_string())?;
        let envelope = envelope::decode(&envelope, &kind.manifest).map_err(|dropped| match dropped {
            Dropped::Rejected(why) => why,
            Dropped::Unknown => "its event is not known".to_owned(),
        })?;
        if envelope.subject.len() > LONGEST_ID {
            return Err(format!("its session's id is longer than {LONGEST_ID} bytes"));
        }
        let process = process.or_else(|| identity::find(&ancestors, &kind.manifest.process_names));
        let launch = launch.filter(|launch| launch.kind == kind.name());
        Ok(Self { kind, at, envelope, process, launch, pane, is_from_hook: !ancestors.is_empty() })
    }

    /// Its kind and name, if the kind's manifest does not declare it.
    pub fn undeclared(&self) -> Option<(String, String)> {
        let name = &self.envelope.shared.hook_event_name;
        (!self.kind.manifest.emits(name)).then(|| (self.kind.name().to_owned(), name.clone()))
    }

    /// The sessions that it can change.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        let parent = self.envelope.parent.as_deref().map(|parent| self.key().with_id(parent));
        [self.key()].into_iter().chain(parent)
    }

    fn key(&self) -> Key {
        Key { kind: self.kind.name().to_owned(), id: self.envelope.subject.clone() }
    }

    pub fn launch(&self) -> Option<&str> {
        self.launch.as_ref().map(|launch| launch.id.as_str())
    }
}

pub struct Fold {
    sessions: HashMap<Key, Observed>,
    touched: IndexSet<Key>,
    steps: Vec<Observed>,
    /// Sessions as they were when they began to wait.
    waits: Vec<Observed>,
}

/// What a batch of events has done.
#[derive(Default)]
pub struct Folded {
    /// Sessions as they are now.
    pub changed: Vec<Observed>,
    /// The states that they passed through on the way, in order, as far as a transcript would show them.
    pub steps: Vec<Observed>,
    /// Sessions that are to go.
    pub removed: Vec<Key>,
    /// The waits that the user should be told of. Old ones that are over, as after a time with no daemon, are not among them.
    pub began_waiting: Vec<Observed>,
}

impl Fold {
    /// `known` must have the stored sessions of each event's keys, and those of each event's launch.
    pub fn new(known: Vec<Observed>) -> Self {
        let sessions = known.into_iter().map(|session| (session.key.clone(), session)).collect();
        Self { sessions, touched: IndexSet::new(), steps: Vec::new(), waits: Vec::new() }
    }

    /// Says whether the event counts. One that has no meaning in its session's state is ignored.
    pub fn apply(&mut self, event: Event) -> bool {
        let key = event.key();
        let Event { kind, at, envelope, mut process, launch, mut pane, is_from_hook } = event;
        let known = self.sessions.get(&key);
        let Some(mut session) = Observed::after(known, envelope, &kind.manifest, at) else { return false };
        let before = known.map(|known| &known.observation);
        let now = &session.observation;
        let begins_to_wait = now.state.activity == Activity::Waiting
            && before.is_none_or(|before| {
                before.state.activity != Activity::Waiting || before.ask != now.ask || before.question != now.question
            });
        let is_step = begins_to_wait
            || before.is_none_or(|before| {
                before.state.status() != now.state.status()
                    || before.task != now.task
                    || before.last_message_event != now.last_message_event
            });
        let had_ended = before.is_some_and(|before| before.ended);
        // A session that comes back after its end does so in another process.
        let old_process =
            before.filter(|_| !had_ended && (is_from_hook || launch.is_none())).and_then(|before| before.process);

        match launch.filter(|_| now.parent.is_none() && !now.unborn) {
            Some(launch) if !belongs_to(&session, &launch) && !self.is_nested(&launch, process) => {
                if let Some(stand_in) = self.take_stand_in(&key.with_id(&launch.id)) {
                    process = process.or(stand_in.observation.process);
                    session.observation.cwd = session.observation.cwd.or(stand_in.observation.cwd);
                    pane = pane.or(stand_in.observation.pane.filter(|_| !launch.detached));
                    session.model = session.model.or(stand_in.model);
                    session.effort = session.effort.or(stand_in.effort);
                }
                session.observation.launch = Some(launch);
            }
            None if is_from_hook && had_ended => {
                if let Some(launch) = &mut session.observation.launch {
                    launch.detached = false;
                }
            }
            _ => {}
        }
        let has_moved = had_ended || process.is_some() && process != session.observation.process;
        if has_moved || pane.is_some() {
            session.observation.pane = pane;
        }
        session.observation.process = process.or(old_process);
        if begins_to_wait {
            self.waits.push(session.clone());
        }
        if is_step {
            self.steps.push(session.clone());
        }
        self.release_parent_of(&session);
        self.sessions.insert(key.clone(), session);
        self.touched.insert(key);
        true
    }

    /// The session that stood for a launch gives way to the one that the launch's agent has named.
    fn take_stand_in(&mut self, key: &Key) -> Option<Observed> {
        let stand_in = self.sessions.remove(key)?;
        self.touched.insert(key.clone());
        Some(stand_in)
    }

    /// A subagent that is done will not be the one to end its session's wait.
    fn release_parent_of(&mut self, subagent: &Observed) {
        if !subagent.observation.state.is_running()
            && let Some(parent) = subagent.parent_key().and_then(|key| self.sessions.get_mut(&key))
            && parent.observation.asked_by.as_ref() == Some(&subagent.key.id)
        {
            parent.observation.asked_by = None;
            self.touched.insert(parent.key.clone());
        }
    }

    /// An agent that a launched agent starts inherits the launch's tag, and is not that launch.
    fn is_nested(&self, launch: &Tag, process: Option<Identity>) -> bool {
        let mut named =
            self.sessions.values().filter(|session| session.key.id != launch.id && belongs_to(session, launch));
        named.any(|Observed { observation, .. }| {
            !observation.ended
                && observation.process.zip(process).is_some_and(|(own, other)| own != other && own.is_alive())
        })
    }

    /// This looks at processes, so it is not for the actors' thread.
    pub fn finish(mut self, now: Millis) -> Folded {
        let is_worth_a_notice = |wait: &Observed| {
            let began = &wait.observation;
            let latest = self.sessions.get(&wait.key).map(|session| &session.observation);
            let still_waits =
                latest.is_some_and(|latest| latest.state.activity == Activity::Waiting && latest.since == began.since);
            began.updated_at + RECENT > now || still_waits && began.process.is_none_or(Identity::is_alive)
        };
        self.waits.retain(is_worth_a_notice);
        self.steps.retain(|step| self.sessions.contains_key(&step.key));
        let mut folded = Folded { steps: self.steps, began_waiting: self.waits, ..Folded::default() };
        for key in self.touched {
            match self.sessions.remove(&key) {
                Some(session) => folded.changed.push(session),
                None => folded.removed.push(key),
            }
        }
        folded
    }
}

fn belongs_to(session: &Observed, launch: &Tag) -> bool {
    session.observation.launch.as_ref().is_some_and(|own| own.id == launch.id)
}
