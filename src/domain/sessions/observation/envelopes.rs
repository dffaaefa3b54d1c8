//! How an envelope changes an observed session.

use std::ops::RangeInclusive;

use serde_json::{Map, Value};

use super::{Key, Observation, Observed};
use crate::domain::bundles::envelope::{Ask, Detail, Envelope, Event, Manner, Shared};
use crate::domain::bundles::lifecycle::Signal;
use crate::domain::bundles::manifest::Manifest;
use crate::domain::spend::windows::Reading;
use crate::util::text;
use crate::util::time::Millis;

const LONGEST_FIELD: usize = 4096;
/// A cost outside these is an agent's fault, and would spoil each sum that it is in.
const BELIEVED_USD: RangeInclusive<f64> = 0.0..=1e9;

impl Observed {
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
}

impl Observation {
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

#[cfg(test)]
mod tests {
    use super::*;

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
        let mut observation = Observation::default();
        observation.signal(Signal::TurnStarted, 1);
        let question = Detail { ask: Some(Ask::Question), by: Some("helper".into()), ..Detail::default() };
        observation.take_signal(Signal::AwaitingInput, question, 2);
        observation.take_signal(Signal::TurnEnded { errored: false }, Detail::default(), 3);
        assert!(observation.is_waiting());
        assert!(observation.waits_despite(&Detail::default()));
        assert!(!observation.waits_despite(&Detail { by: Some("helper".into()), ..Detail::default() }));
    }
}
