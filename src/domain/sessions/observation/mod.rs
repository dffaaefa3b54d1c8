//! What hooks report of a session that runs in a terminal.

mod envelopes;
mod review;

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::launch::Tag;
use super::pane::Pane;
use super::{Origin, Row};
use crate::domain::bundles::envelope::{Ask, Detail, Manner, kept};
use crate::domain::bundles::lifecycle::{Activity, Signal, State};
use crate::domain::spend::windows::Reading;
use crate::platform::identity::Identity;
use crate::protocol::acp::options::DEFAULT;
use crate::util::ids;
use crate::util::time::{MINUTE, Millis};
pub use review::{HOOK_IN_FLIGHT, Signs, TranscriptSigns};

/// How long the list still shows a session whose process vanished, and a subagent that is done.
pub const STILL_LISTED: Millis = 10 * MINUTE;

/// What an agent knows a session by.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: String,
    pub id: String,
}

impl Key {
    /// The session's id, which is in the form that clients accept, whatever the agent's own is like.
    pub fn session_id(&self) -> String {
        format!("o{}", &ids::digest(format!("{}/{}", self.kind, self.id))[..23])
    }

    /// Another session of the same kind.
    pub fn with_id(&self, id: &str) -> Self {
        Self { kind: self.kind.clone(), id: id.to_owned() }
    }
}

/// The part of a session that only an observed one has.
#[derive(Clone, Default, PartialEq)]
pub struct Observation {
    /// The agent's own id for the session whose subagent this is.
    pub parent: Option<String>,
    pub state: State,
    /// Only `context` has been reported, which makes no session.
    pub unborn: bool,
    pub ended: bool,
    /// It ended by its process vanishing, and not by saying so.
    pub gone: bool,
    pub stale: bool,
    /// It is a subagent whose session ended while it was at work. Its state stays as it was last reported.
    pub orphaned: bool,
    pub updated_at: Millis,
    /// When the status last changed.
    pub since: Millis,
    pub events: u64,
    pub process: Option<Identity>,
    pub launch: Option<Tag>,
    pub pane: Option<Pane>,
    pub cwd: Option<String>,
    /// Where it began, and so where it is resumed. An agent's `cwd` can follow its shell.
    pub first_cwd: Option<String>,
    pub branch: Option<String>,
    pub transcript: Option<String>,
    pub task: Option<String>,
    pub ask: Option<Ask>,
    pub question: Option<String>,
    /// The subagent whose question it is.
    pub asked_by: Option<String>,
    /// The tool that the question is about.
    pub asked_about: Option<String>,
    /// What that tool is to act on.
    pub asked_call: Option<String>,
    pub asked_manner: Option<Manner>,
    pub error: Option<String>,
    pub last_message: Option<String>,
    /// The number of the event that brought the last message.
    pub last_message_event: u64,
    pub context_pct: Option<u64>,
    pub context_window: Option<u64>,
    /// The latest turn's tokens.
    pub usage: Map<String, Value>,
    pub cost_usd: Option<f64>,
    /// The least total that is believed. A session that is resumed may count from nothing again.
    pub cost_floor: Option<f64>,
    /// The part of the cost that the agent's own total has lost, as Claude's does when it is killed.
    pub cost_carried: Option<f64>,
    pub context: Map<String, Value>,
    /// They outlast the session's end, which may be applied together with the last of them.
    pub windows: Vec<Reading>,
}

/// All of a session that hooks can change: its observation, and a few fields of its row.
///
/// It is a working copy, and is never stored. [`super::Session::observe`] makes it the session's state.
#[derive(Clone, Default, PartialEq)]
pub struct Observed {
    pub key: Key,
    pub started_at: Millis,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub context_tokens: Option<u64>,
    pub observation: Observation,
}

impl Observation {
    /// A session that has not ended and is nobody's subagent, which is what has a child under the registry.
    pub fn is_live(&self) -> bool {
        !self.ended && !self.unborn && self.parent.is_none()
    }

    pub fn is_waiting(&self) -> bool {
        !self.ended && self.state.activity == Activity::Waiting
    }

    /// Whether it waits in the middle of a turn.
    pub fn is_held_up(&self) -> bool {
        self.is_waiting() && self.asked_manner != Some(Manner::AfterTurn)
    }

    /// Whether it has a run.
    pub fn is_busy(&self) -> bool {
        self.is_waiting() || !self.has_exited() && self.state.is_running()
    }

    /// Whether its agent is no longer there.
    pub fn has_exited(&self) -> bool {
        self.ended || self.orphaned
    }

    /// The launch that runs it on a terminal of the daemon's.
    pub fn detached_launch(&self) -> Option<&Tag> {
        self.launch.as_ref().filter(|launch| launch.detached)
    }

    /// Whether the rest of the session is certainly as this observation would have it.
    pub fn fits(&self, row: &Row) -> bool {
        let has_question = self.is_waiting() || row.open_requests().next().is_some();
        row.is_placed() && row.status.has_run() == self.is_busy() && !has_question
    }

    pub fn has_lost_process(&self) -> bool {
        !self.ended && self.process.is_some_and(|process| !process.is_alive())
    }

    fn signal(&mut self, signal: Signal, at: Millis) {
        let is_left_unanswered = self.asked_manner.take() == Some(Manner::AfterTurn) && signal == Signal::Ended;
        let before =
            if is_left_unanswered { self.state.after(Signal::TurnEnded { errored: false }) } else { self.state };
        let state = before.after(signal);
        if state.status() != self.state.status() {
            self.since = at;
        }
        if self.ended {
            self.windows.clear();
        }
        self.state = state;
        self.updated_at = at;
        self.ended = signal == Signal::Ended;
        self.unborn = false;
        self.gone = false;
        self.stale = false;
        self.orphaned = false;
        self.ask = None;
        self.question = None;
        if state.activity != Activity::Failed {
            self.error = None;
        }
        if self.ended {
            self.context.clear();
            self.cost_floor = None;
        }
    }

    fn take_signal(&mut self, signal: Signal, detail: Detail, at: Millis) {
        let keep = |text: Option<String>| text.as_deref().map(kept);
        // A subagent in the background goes on waiting after its session's turn.
        let subagent_waits = self.ask.is_some() && self.asked_by.is_some();
        if !(subagent_waits && signal == (Signal::TurnEnded { errored: false })) {
            self.signal(signal, at);
            self.ask = detail.ask;
            self.question = keep(detail.question);
            self.asked_by = keep(detail.by);
            self.asked_about = keep(detail.tool).filter(|_| detail.ask.is_some());
            self.asked_call = keep(detail.call).filter(|_| detail.ask.is_some());
            self.asked_manner = detail.manner;
        }
        if let Some(prompt) = keep(detail.prompt) {
            self.task = Some(prompt);
        }
        if let Some(message) = keep(detail.last_message) {
            self.last_message = Some(message);
            self.last_message_event = self.events;
        }
        if let Some(error) = keep(detail.error) {
            self.error = Some(error);
        }
    }

    /// The session is over although it has not said so.
    pub fn lose(&mut self, now: Millis) {
        if self.state.is_running() || self.is_held_up() {
            self.error = Some("Its process is gone.".into());
        }
        let was_unborn = self.unborn;
        self.signal(Signal::Ended, now);
        self.gone = true;
        self.unborn = was_unborn;
    }

    pub fn fail(&mut self, why: &str) {
        self.state.activity = Activity::Failed;
        self.error = Some(kept(why));
    }
}

impl Observed {
    pub fn of(row: &Row, observation: Observation) -> Self {
        Self {
            key: Key { kind: row.provider_id.clone(), id: row.agent_session_id.clone().unwrap_or_default() },
            started_at: row.created_at,
            model: Some(row.model_id.clone()).filter(|model| model != DEFAULT),
            effort: row.effort.clone(),
            context_tokens: row.tokens.map(|tokens| tokens.last_context_tokens),
            observation,
        }
    }

    pub fn origin(&self) -> Origin {
        if self.observation.launch.is_some() { Origin::Launched } else { Origin::Observed }
    }

    /// Whether a list that leaves out the past has it. `live` has the keys of the live sessions.
    pub fn is_current(&self, recently: Millis, live: &HashSet<Key>) -> bool {
        let observation = &self.observation;
        match self.parent_key() {
            None => !observation.ended || observation.gone,
            Some(parent) => {
                let is_at_work = observation.state.is_running() && live.contains(&parent);
                !observation.ended && (observation.updated_at > recently || is_at_work)
            }
        }
    }

    pub fn parent_key(&self) -> Option<Key> {
        self.observation.parent.as_deref().map(|parent| self.key.with_id(parent))
    }

    /// How full the context is: as reported, or else from the two counts.
    fn fill_context(&mut self, percent: Option<u64>, tokens: Option<u64>, window: Option<u64>) {
        let observation = &mut self.observation;
        self.context_tokens = tokens.or(self.context_tokens);
        observation.context_window = window.or(observation.context_window);
        let computed = || tokens?.saturating_mul(100).checked_div(observation.context_window?);
        if let Some(percent) = percent.or_else(computed) {
            observation.context_pct = Some(percent.min(100));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_that_released_versions_gave_a_session_stays() {
        assert_eq!(Key { kind: "claude".into(), id: "s1".into() }.session_id(), "o262b15a86f2ebd79576d1d9");
    }
}
