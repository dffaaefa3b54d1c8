//! What hooks report of a session that runs in a terminal, and how an envelope or the passing of time changes that.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use serde_json::{Map, Value};

use super::launch::Tag;
use super::pane::Pane;
use super::signs::{Doing, Failure, Stance};
use super::{Origin, Row};
use crate::domain::bundles::envelope::{Ask, Detail, Envelope, Event, Manner, Shared, kept};
use crate::domain::bundles::lifecycle::{Activity, Signal, State};
use crate::domain::bundles::manifest::Manifest;
use crate::domain::spend::windows::Reading;
use crate::platform::identity::Identity;
use crate::protocol::acp::options::DEFAULT;
use crate::util::time::{MINUTE, Millis};
use crate::util::{ids, text};

const COMPACTING_SHOWN: Millis = 90_000;
/// A running agent that has shown no sign of life for this long is marked stale. An agent whose
/// transcript is read shows signs more often than one that has only its hooks.
const STALE_AFTER: Millis = 10 * MINUTE;
const STALE_WITH_TRANSCRIPT: Millis = 2 * MINUTE;
/// A session whose process is not known is taken to be over after a silence this long.
const ABANDONED_AFTER: Millis = 24 * 60 * MINUTE;
/// How long the list still shows a session whose process vanished, and a subagent that is done.
pub const STILL_LISTED: Millis = 10 * MINUTE;
/// An agent that has just gone idle, or begun to wait, may have a hook on its way that says why.
pub const HOOK_IN_FLIGHT: Millis = 1000;
const LONGEST_FIELD: usize = 4096;
/// A cost outside these is an agent's fault, and would spoil each sum that it is in.
const BELIEVED_USD: RangeInclusive<f64> = 0.0..=1e9;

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

/// What no hook reports, as it was just read from the agent's files.
#[derive(Default)]
pub struct Signs {
    pub branch: Option<String>,
    pub transcript: Option<TranscriptSigns>,
    pub stance: Option<Stance>,
}

pub struct TranscriptSigns {
    pub modified_at: Millis,
    pub interrupted_at: Option<Millis>,
    pub failure: Option<Failure>,
    pub model: Option<String>,
    pub context_tokens: Option<u64>,
    pub context_window: Option<u64>,
    pub windows: Vec<Reading>,
}

fn merge(into: &mut Map<String, Value>, from: Map<String, Value>) {
    for (key, value) in from {
        match (into.get_mut(&key), value) {
            (Some(Value::Object(old)), Value::Object(new)) => merge(old, new),
            (_, value) => {
                into.insert(key, value);
            }
        }
    }
}

fn update_text(field: &mut Option<String>, new: Option<&str>) {
    if let Some(new) = new.filter(|new| !new.trim().is_empty()) {
        *field = Some(text::shorten(new, LONGEST_FIELD));
    }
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

    /// A question is not answered by another subagent's work, nor by the result of another call that ran beside it.
    fn waits_despite(&self, used: &Detail) -> bool {
        let differs =
            |asked: &Option<String>, used: &Option<String>| asked.is_some() && used.is_some() && asked != used;
        let is_other_call = differs(&self.asked_about, &used.tool) || differs(&self.asked_call, &used.call);
        self.ask.is_some() && (self.asked_by != used.by || is_other_call)
    }

    /// Whether this only repeats the open question. A reminder of a permission can be about any dialog, and one of a
    /// question is about no tool.
    fn knows_of(&self, wait: &Detail) -> bool {
        let is_same = wait.ask == Some(Ask::Permission) || self.ask == wait.ask && self.asked_about.is_none();
        wait.manner == Some(Manner::Reminder) && self.is_waiting() && self.asked_manner.is_none() && is_same
    }

    /// Whether the turn that an event of this time belongs to is still under way.
    /// An agent that is back at its prompt may have a subagent in the background, whose question stays.
    fn has_turn_from(&self, at: Millis, event: &Event) -> bool {
        let ends_turn = matches!(event, Event::Signal(Signal::Registered, _));
        self.is_busy() && self.since <= at && !(ends_turn && self.is_waiting() && self.asked_by.is_some())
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

    /// Follows the agent where its hooks have not.
    fn take_stance(&mut self, Stance { doing, since }: Stance, now: Millis) {
        let is_news = since >= self.updated_at;
        let at = since.min(now).max(self.updated_at);
        let has_no_hook = at + HOOK_IN_FLIGHT <= now;
        match doing {
            Doing::Nothing if self.is_busy() && is_news && has_no_hook => self.signal(Signal::Registered, at),
            Doing::Work if self.is_waiting() && is_news => self.signal(Signal::ToolUsed { edit: false }, at),
            Doing::Wait(ask, question) if has_no_hook => {
                let is_another = self.is_waiting() && is_news && question.is_some() && question != self.question;
                // Hooks that have come since do not disprove it: other work can go on beside a dialog.
                if self.state.is_running() || is_another {
                    let wait = Detail { ask: Some(ask), question, ..Detail::default() };
                    self.take_signal(Signal::AwaitingInput, wait, at);
                }
            }
            Doing::Nothing | Doing::Work | Doing::Wait(..) => {}
        }
    }

    fn take_failure(&mut self, Failure { at, why }: Failure, now: Millis) {
        if self.is_busy() && at >= self.since {
            self.signal(Signal::TurnEnded { errored: true }, at.min(now).max(self.updated_at));
        }
        // An agent that exits on a failure has reported its end first.
        if self.state.activity == Activity::Failed {
            self.error.get_or_insert(why);
        }
    }

    /// Takes a running total that may fall, and counts on from where the session's cost was.
    fn carry_cost(&mut self, total: f64) {
        let cost = total + self.cost_carried.unwrap_or_default();
        match self.cost_usd.filter(|known| *known > cost) {
            Some(known) => self.cost_carried = Some(known - total),
            None => self.cost_usd = Some(cost),
        }
    }

    /// An agent learns its limits with each response. What it only repeats in between stays as old as it was.
    fn take_windows(&mut self, mut windows: Vec<Reading>, is_same_response: bool) {
        for window in windows.iter_mut().filter(|_| is_same_response) {
            if let Some(known) = self.windows.iter().find(|known| known.says_the_same(window)) {
                window.observed_at = known.observed_at;
            }
        }
        self.windows = windows;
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

    /// When a review could next find something, short of the process ending. The longer an agent
    /// has been silent, the less often it is looked at.
    pub fn next_review(&self, has_transcript: bool, now: Millis) -> Option<Millis> {
        let mut due = Vec::new();
        if self.is_busy() && has_transcript {
            let silence = now.saturating_sub(self.updated_at);
            due.push(now + (silence / 4).max(2000));
        }
        if self.state.is_running() && !self.stale && self.updated_at + STALE_AFTER >= now {
            due.push(self.updated_at + STALE_AFTER);
        }
        if self.state.compacting {
            due.push(self.updated_at + COMPACTING_SHOWN);
        }
        if self.process.is_none() {
            due.push((self.updated_at + ABANDONED_AFTER).max(now + MINUTE));
        }
        due.into_iter().min()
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

    /// Applies an envelope to a session, which need not exist yet. `None` means that the envelope is ignored.
    pub fn after(known: Option<&Self>, envelope: Envelope, manifest: &Manifest, at: Millis) -> Option<Self> {
        let Envelope { subject, parent, shared, event } = envelope;
        let before = known.map(|known| &known.observation);
        let is_out_of_turn =
            shared.during.is_some_and(|at| !before.is_some_and(|before| before.has_turn_from(at, &event)));
        if is_out_of_turn || is_ignored(before, &event, manifest) {
            return None;
        }
        let mut session = known.cloned().unwrap_or_else(|| Self {
            key: Key { kind: manifest.kind.clone(), id: subject },
            started_at: at,
            observation: Observation { unborn: true, since: at, ..Observation::default() },
            ..Self::default()
        });
        session.observation.events += 1;
        if parent.is_some() {
            session.observation.parent = parent;
        }
        session.take_shared(&shared);
        match event {
            Event::Context(fields) => session.take_context(fields, shared, at),
            Event::Signal(signal, detail) => session.observation.take_signal(signal, detail, at),
        }
        Some(session)
    }

    fn take_shared(&mut self, shared: &Shared) {
        update_text(&mut self.model, shared.model.as_deref());
        update_text(&mut self.effort, shared.effort.as_deref());
        self.fill_context(shared.context_pct, shared.total_tokens, shared.context_window);
        let observation = &mut self.observation;
        update_text(&mut observation.cwd, shared.cwd.as_deref());
        update_text(&mut observation.transcript, shared.transcript_path.as_deref());
        if observation.first_cwd.is_none() {
            observation.first_cwd.clone_from(&observation.cwd);
        }
        for (name, count) in [
            ("input", shared.input_tokens),
            ("output", shared.output_tokens),
            ("cacheRead", shared.cache_read_input_tokens),
            ("cacheWrite", shared.cache_write_input_tokens),
        ] {
            if let Some(count) = count {
                observation.usage.insert(name.to_owned(), count.into());
            }
        }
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

    fn take_context(&mut self, mut fields: Map<String, Value>, shared: Shared, at: Millis) {
        let count = |key| fields.get("tokens")?.get(key)?.as_u64();
        let percent =
            count("used_percentage").or(count("remaining_percentage").map(|left| 100u64.saturating_sub(left)));
        self.fill_context(percent, count("current_context_tokens"), count("context_window_size"));
        if let Some(model) = fields.get("model_id").and_then(Value::as_str) {
            self.model = Some(model.to_owned());
        }
        let observation = &mut self.observation;
        let cost = match fields.get("cost") {
            Some(cost) => cost.get("total_cost_usd").and_then(Value::as_f64),
            None => shared.total_cost_usd,
        };
        if cost.is_some_and(|usd| !BELIEVED_USD.contains(&usd)) {
            fields.shift_remove("cost");
        } else if let Some(total) = cost.filter(|_| shared.is_passive) {
            observation.carry_cost(total);
        } else if cost.is_some() && cost < observation.cost_floor {
            fields.shift_remove("cost");
        } else if cost.is_some() {
            observation.cost_usd = cost;
            observation.cost_floor = cost;
        }
        if let Some(limits) = shared.rate_limits {
            let is_same_response = shared.is_passive && fields.get("cost") == observation.context.get("cost");
            observation.take_windows(Reading::all_arrived(limits.0.windows, at), is_same_response);
        }
        merge(&mut observation.context, fields);
        if !shared.is_passive || observation.unborn {
            observation.updated_at = observation.updated_at.max(at);
        }
    }

    /// Takes in what no hook reports: the agent's files, and the time.
    pub fn review(&mut self, signs: Signs, now: Millis) {
        self.observation.branch = signs.branch;
        let mut last_sign = self.observation.updated_at;
        let mut patience = STALE_AFTER;
        if let Some(transcript) = signs.transcript {
            last_sign = last_sign.max(transcript.modified_at);
            patience = STALE_WITH_TRANSCRIPT;
            self.take_transcript(transcript, now);
        }
        let observation = &mut self.observation;
        if observation.ended {
            return;
        }
        if let Some(stance) = signs.stance {
            observation.take_stance(stance, now);
        }
        observation.stale = observation.state.is_running() && now > last_sign + patience;
        observation.state.compacting &= now < observation.updated_at + COMPACTING_SHOWN;
        if observation.process.is_none() && now > last_sign + ABANDONED_AFTER {
            observation.lose(observation.updated_at);
            observation.gone = false;
            observation.error = None;
        }
    }

    fn take_transcript(&mut self, transcript: TranscriptSigns, now: Millis) {
        // The agent's own count is the better one: after a compaction, the transcript still ends with the old size.
        if !self.observation.context.contains_key("tokens") {
            self.fill_context(None, transcript.context_tokens, transcript.context_window);
        }
        self.model = self.model.take().or(transcript.model);
        let observation = &mut self.observation;
        if !transcript.windows.is_empty() {
            observation.windows = transcript.windows;
        }
        if let Some(failure) = transcript.failure {
            observation.take_failure(failure, now);
        }
        if let Some(at) = transcript.interrupted_at.filter(|at| observation.is_busy() && *at >= observation.since) {
            let earliest = observation.updated_at;
            observation.signal(Signal::Registered, at.clamp(earliest, now.max(earliest)));
        }
    }
}

/// Whether an event has no meaning for a session in this state.
fn is_ignored(known: Option<&Observation>, event: &Event, manifest: &Manifest) -> bool {
    match event {
        Event::Signal(Signal::AwaitingInput, detail) => {
            !manifest.capabilities.native_ask_ui || known.is_some_and(|known| known.knows_of(detail))
        }
        Event::Signal(Signal::Compacting | Signal::CompactionEnded(_) | Signal::SubagentStopped { .. }, _) => {
            known.is_none_or(|known| known.unborn)
        }
        Event::Signal(Signal::ToolUsed { .. }, detail) => known.is_some_and(|known| known.waits_despite(detail)),
        Event::Signal(..) => false,
        Event::Context(_) => known.is_some_and(|known| known.ended),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn running_since(at: Millis) -> Observed {
        let mut session = Observed::default();
        session.observation.signal(Signal::TurnStarted, at);
        session
    }

    fn transcript(modified_at: Millis, interrupted_at: Option<Millis>) -> Signs {
        let transcript = TranscriptSigns {
            modified_at,
            interrupted_at,
            failure: None,
            model: None,
            context_tokens: None,
            context_window: None,
            windows: Vec::new(),
        };
        Signs { transcript: Some(transcript), ..Signs::default() }
    }

    #[test]
    fn time_and_the_agents_files_change_a_running_session() {
        let idle_since = |since| Signs { stance: Some(Stance { doing: Doing::Nothing, since }), ..Signs::default() };
        // The session's last event was at one minute. Each case has the minute of the review.
        for (signs, minute, status, stale, ended) in [
            (Signs::default(), 11, "running", false, false),
            (Signs::default(), 12, "running", true, false),
            (transcript(MINUTE, None), 4, "running", true, false),
            (transcript(3 * MINUTE, None), 4, "running", false, false),
            (transcript(MINUTE, Some(2 * MINUTE)), 3, "idle", false, false),
            (transcript(MINUTE, Some(0)), 2, "running", false, false),
            (idle_since(2 * MINUTE), 3, "idle", false, false),
            (idle_since(3 * MINUTE), 3, "running", false, false),
            (Signs::default(), 24 * 60 + 2, "failed", false, true),
        ] {
            let mut session = running_since(MINUTE);
            session.review(signs, minute * MINUTE);
            let seen = &session.observation;
            assert_eq!((seen.state.status(), seen.stale, seen.ended), (status, stale, ended), "minute {minute}");
        }
    }

    #[test]
    fn a_cost_that_no_session_can_have_is_ignored() {
        for (usd, believed) in [(-1.0, None), (1.7e308, None), (0.5, Some(0.5))] {
            let shared = serde_json::json!({"protocol": 1, "hook_event_name": "context", "total_cost_usd": usd});
            let mut session = Observed::default();
            session.take_context(Map::new(), serde_json::from_value(shared).unwrap(), 1);
            assert_eq!(session.observation.cost_usd, believed);
        }
    }

    #[test]
    fn a_subagents_question_outlasts_its_sessions_turn() {
        let mut observation = running_since(1).observation;
        let question = Detail { ask: Some(Ask::Question), by: Some("helper".into()), ..Detail::default() };
        observation.take_signal(Signal::AwaitingInput, question, 2);
        observation.take_signal(Signal::TurnEnded { errored: false }, Detail::default(), 3);
        assert!(observation.is_waiting());
        assert!(observation.waits_despite(&Detail::default()));
        assert!(!observation.waits_despite(&Detail { by: Some("helper".into()), ..Detail::default() }));
    }

    #[test]
    fn the_id_that_released_versions_gave_a_session_stays() {
        assert_eq!(Key { kind: "claude".into(), id: "s1".into() }.session_id(), "o262b15a86f2ebd79576d1d9");
    }
}
