//! The event envelope, from JSON to what it means. Replay and live ingestion both begin here.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::lifecycle::{Signal, Trigger};
use super::manifest::Manifest;
use crate::domain::spend::windows::Reading;
use crate::util::json::{Keyed, typed};
use crate::util::text::unless_blank;
use crate::util::time::Millis;

/// The most that one envelope may be.
pub const SIZE_LIMIT: usize = 1 << 20;
/// A field of our own, in which an adapter says which subagent an event of the session came from.
pub const BY: &str = "mainstay_by";
/// Where a built-in adapter names the tool that a question is about.
pub const ABOUT: &str = "mainstay_about";
/// Marks a `context` event that an agent sends whether or not it is at work, as from its status line.
pub const PASSIVE: &str = "mainstay_passive";
/// Where it says what a tool's call acts on, such as its command.
pub const CALL: &str = "mainstay_call";
/// Where it gives the [`Manner`] of a wait.
pub const MANNER: &str = "mainstay_manner";
/// A time. The event counts only if a turn that was under way then still is.
pub const DURING: &str = "mainstay_during";
pub const EVENTS: [&str; 11] = [
    "session_start",
    "turn_start",
    "turn_end",
    "tool_use",
    "awaiting_input",
    "compaction_start",
    "compaction_end",
    "subagent_start",
    "subagent_end",
    "session_end",
    "context",
];

const LONGEST_TEXT: usize = 2000;

/// Text from an agent, at the length that is stored.
pub fn kept(text: &str) -> String {
    crate::util::text::shorten(text, LONGEST_TEXT)
}

/// Why an envelope changes nothing.
pub enum Dropped {
    Rejected(String),
    /// Its event is not one of [`EVENTS`].
    Unknown,
}

pub struct Envelope {
    /// The record that it acts on: the session's, or for a subagent's events the subagent's.
    pub subject: String,
    pub parent: Option<String>,
    pub shared: Shared,
    pub event: Event,
}

pub enum Event {
    Signal(Signal, Detail),
    /// The fields of a context record, without those that are null.
    Context(Map<String, Value>),
}

/// The words that come with a signal.
#[derive(Default)]
pub struct Detail {
    pub prompt: Option<String>,
    pub error: Option<String>,
    pub last_message: Option<String>,
    pub ask: Option<Ask>,
    pub question: Option<String>,
    /// The subagent that did this on its session's behalf.
    pub by: Option<String>,
    /// The tool that has been used, or that the question is about.
    pub tool: Option<String>,
    /// What that tool acts on.
    pub call: Option<String>,
    pub manner: Option<Manner>,
}

/// How a wait differs from the usual one, which is news and holds up a turn.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Manner {
    /// Another event may have told of it already, and in more detail.
    Reminder,
    /// The turn is done, and the user may leave the question unanswered.
    AfterTurn,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    Permission,
    PlanApproval,
    Question,
}

#[derive(Deserialize)]
pub struct Shared {
    protocol: u64,
    pub hook_event_name: String,
    session_id: Option<String>,
    agent_id: Option<String>,
    /// See [`DURING`].
    #[serde(rename = "mainstay_during")]
    pub during: Option<Millis>,
    pub cwd: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub transcript_path: Option<String>,
    pub context_pct: Option<u64>,
    pub context_window: Option<u64>,
    pub total_tokens: Option<u64>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cache_read_input_tokens: Option<u64>,
    pub cache_write_input_tokens: Option<u64>,
    pub total_cost_usd: Option<f64>,
    pub rate_limits: Option<Keyed<RateLimits>>,
    /// See [`PASSIVE`].
    #[serde(default, rename = "mainstay_passive")]
    pub is_passive: bool,
}

#[derive(Deserialize)]
pub struct RateLimits {
    #[serde(default)]
    pub windows: Vec<Keyed<Reading>>,
}

pub fn decode(value: &Value, manifest: &Manifest) -> Result<Envelope, Dropped> {
    let invalid = |why| Dropped::Rejected(format!("invalid canonical envelope: {why}"));
    let shared: Shared = typed(value).map_err(invalid)?;
    if shared.protocol != 1 {
        return Err(invalid(format!("protocol must be 1, and is {}", shared.protocol)));
    }
    let event = own_fields(&shared.hook_event_name, value, manifest).map_err(invalid)?.ok_or(Dropped::Unknown)?;

    let is_about_subagent = matches!(event, Event::Signal(Signal::SubagentStarted | Signal::SubagentStopped { .. }, _));
    let rejected = |why: &str| Err(Dropped::Rejected(why.to_owned()));
    let (subject, parent) = match (unless_blank(shared.session_id.clone()), unless_blank(shared.agent_id.clone())) {
        (None, _) => return rejected("lifecycle observation has no agent identity"),
        (Some(session), Some(agent)) if is_about_subagent && agent != session => (agent, Some(session)),
        _ if is_about_subagent => {
            return rejected("a subagent's event needs an agent_id that differs from its session_id");
        }
        (Some(session), Some(agent)) if agent != session => {
            return rejected("agent_id differs from session_id, so this is a subagent's own event");
        }
        (Some(session), _) => (session, None),
    };
    Ok(Envelope { subject, parent, shared, event })
}

#[derive(Deserialize)]
struct TurnStart {
    prompt: Option<String>,
}

#[derive(Deserialize)]
struct Outcome {
    #[serde(default)]
    errored: bool,
}

#[derive(Deserialize)]
struct TurnEnd {
    error_message: Option<String>,
    last_assistant_message: Option<String>,
}

#[derive(Deserialize)]
struct ToolUse {
    tool_name: Option<String>,
    #[serde(default)]
    is_error: bool,
}

#[derive(Deserialize)]
struct Awaiting {
    ask: Ask,
    question: Option<String>,
}

#[derive(Deserialize)]
struct CompactionEnd {
    trigger: Option<Trigger>,
}

/// Only the fields of this one event are looked at. `None` for an event that is not known.
fn own_fields(name: &str, value: &Value, manifest: &Manifest) -> Result<Option<Event>, String> {
    let own = |key: &str| value[key].as_str().map(str::to_owned);
    let mut detail = Detail { by: own(BY), call: own(CALL), ..Detail::default() };
    let signal = match name {
        "session_start" => Signal::Registered,
        "turn_start" => {
            detail.prompt = unless_blank(typed::<TurnStart>(value)?.prompt);
            Signal::TurnStarted
        }
        "turn_end" => {
            let (Outcome { errored }, TurnEnd { error_message, last_assistant_message }) =
                (typed(value)?, typed(value)?);
            (detail.error, detail.last_message) = (error_message.filter(|_| errored), last_assistant_message);
            Signal::TurnEnded { errored }
        }
        "tool_use" => {
            let ToolUse { tool_name, is_error } = typed(value)?;
            detail.tool.clone_from(&tool_name);
            Signal::ToolUsed { edit: !is_error && tool_name.is_some_and(|name| manifest.tools.editing.contains(&name)) }
        }
        "awaiting_input" => {
            let Awaiting { ask, question } = typed(value)?;
            (detail.ask, detail.question) = (Some(ask), unless_blank(question));
            detail.tool = own(ABOUT);
            detail.manner = Manner::deserialize(&value[MANNER]).ok();
            Signal::AwaitingInput
        }
        "compaction_start" => Signal::Compacting,
        "compaction_end" => Signal::CompactionEnded(typed::<CompactionEnd>(value)?.trigger),
        "subagent_start" => Signal::SubagentStarted,
        "subagent_end" => Signal::SubagentStopped { errored: typed::<Outcome>(value)?.errored },
        "session_end" => Signal::Ended,
        "context" => return Ok(Some(Event::Context(checked(value, CONTEXT, "")?))),
        _ => return Ok(None),
    };
    Ok(Some(Event::Signal(signal, detail)))
}

/// The type of a context field. These are kept as JSON and merged key by key, so a table describes
/// them better than structs would.
enum Type {
    Text,
    Flag,
    Number,
    UpTo(u64),
    /// One of these, and never null.
    Choice(&'static [&'static str]),
    Object(Fields),
}

type Fields = &'static [(&'static str, Type)];

const COUNT: Type = Type::UpTo(u64::MAX);
const CONTEXT: Fields = &[
    ("session_name", Type::Text),
    ("session_preview", Type::Text),
    ("model_id", Type::Text),
    ("model_display_name", Type::Text),
    ("output_style", Type::Text),
    ("vim_mode", Type::Text),
    ("agent_version", Type::Text),
    ("thinking_enabled", Type::Flag),
    ("exceeds_200k_tokens", Type::Flag),
    ("cost", Type::Object(COST)),
    ("tokens", Type::Object(TOKENS)),
    ("pr", Type::Object(&[("number", COUNT), ("url", Type::Text), ("review_state", Type::Text)])),
    ("account", Type::Object(ACCOUNT)),
];
const COST: Fields = &[
    ("total_cost_usd", Type::Number),
    ("total_duration_ms", COUNT),
    ("total_api_duration_ms", COUNT),
    ("total_lines_added", COUNT),
    ("total_lines_removed", COUNT),
    ("coverage", Type::Choice(&["session", "current_usage"])),
];
const TOKENS: Fields = &[
    ("context_window_size", COUNT),
    ("current_context_tokens", COUNT),
    ("used_percentage", Type::UpTo(255)),
    ("remaining_percentage", Type::UpTo(255)),
    ("current_usage", Type::Object(USAGE.split_at(4).0)),
    ("session_usage", Type::Object(USAGE)),
];
const USAGE: Fields = &[
    ("input_tokens", COUNT),
    ("output_tokens", COUNT),
    ("cache_creation_input_tokens", COUNT),
    ("cache_read_input_tokens", COUNT),
    ("thinking_tokens", COUNT),
];
const ACCOUNT: Fields = &[
    ("plan", Type::Text),
    ("account_id", Type::Text),
    ("version", Type::Text),
    ("sub_provider", Type::Text),
    ("metered", Type::Flag),
];

/// The known fields of an object that are set, or the first that has the wrong type.
fn checked(object: &Value, fields: Fields, path: &str) -> Result<Map<String, Value>, String> {
    let mut known = Map::new();
    for (name, kind) in fields {
        let Some(value) = object.get(name).filter(|value| !value.is_null() || matches!(kind, Type::Choice(_))) else {
            continue;
        };
        let (fits, expected) = match kind {
            Type::Text => (value.is_string(), "a string".to_owned()),
            Type::Flag => (value.is_boolean(), "a boolean".to_owned()),
            Type::Number => (value.is_number(), "a number".to_owned()),
            Type::UpTo(most) => {
                (value.as_u64().is_some_and(|number| number <= *most), format!("an integer from 0 to {most}"))
            }
            Type::Choice(choices) => (choices.iter().any(|choice| value == choice), choices.join(" or ")),
            Type::Object(_) => (value.is_object(), "an object".to_owned()),
        };
        if !fits {
            return Err(format!("{path}{name}: expected {expected}"));
        }
        let value = match (kind, value.as_str()) {
            (Type::Object(inner), _) => checked(value, inner, &format!("{path}{name}."))?.into(),
            (_, Some(text)) => kept(text).into(),
            _ => value.clone(),
        };
        known.insert((*name).to_owned(), value);
    }
    Ok(known)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::bundles::manifest;

    /// `fields` are members of a JSON object, and replace those of the same name.
    fn decoded(event: &str, fields: &str) -> Result<Envelope, String> {
        let text = format!(r#"{{"protocol": 1, "session_id": "s", {fields} "hook_event_name": "{event}"}}"#);
        decode(&serde_json::from_str(&text).unwrap(), &manifest::tests::valid()).map_err(|dropped| match dropped {
            Dropped::Rejected(why) => why,
            Dropped::Unknown => "unknown".to_owned(),
        })
    }

    #[test]
    fn an_events_own_fields_decide_its_signal() {
        for (event, fields, expected) in [
            ("turn_end", "", Signal::TurnEnded { errored: false }),
            ("turn_end", r#""errored": true,"#, Signal::TurnEnded { errored: true }),
            ("tool_use", r#""tool_name": "edit","#, Signal::ToolUsed { edit: true }),
            ("tool_use", r#""tool_name": "edit", "is_error": true,"#, Signal::ToolUsed { edit: false }),
            ("tool_use", r#""tool_name": "shell","#, Signal::ToolUsed { edit: false }),
            ("compaction_end", r#""trigger": "auto","#, Signal::CompactionEnded(Some(Trigger::Auto))),
            ("session_start", r#""errored": "not its field","#, Signal::Registered),
        ] {
            let Event::Signal(signal, _) = decoded(event, fields).unwrap().event else { panic!("{event}") };
            assert_eq!(signal, expected, "{event} {fields}");
        }
    }

    #[test]
    fn only_a_subagents_start_and_end_are_about_it() {
        for (event, fields, subject, parent) in [
            ("turn_start", "", "s", None),
            ("turn_start", r#""agent_id": "s","#, "s", None),
            ("subagent_start", r#""agent_id": "a","#, "a", Some("s")),
        ] {
            let envelope = decoded(event, fields).unwrap();
            assert_eq!((envelope.subject.as_str(), envelope.parent.as_deref()), (subject, parent));
        }
    }

    #[test]
    fn what_is_dropped_says_why() {
        for (event, fields, reason) in [
            ("newer_event", "", "unknown"),
            ("turn_start", r#""protocol": 2,"#, "protocol must be 1"),
            ("turn_start", r#""session_id": " ","#, "no agent identity"),
            ("turn_start", r#""agent_id": "a","#, "a subagent's own event"),
            ("subagent_end", "", "needs an agent_id"),
            ("awaiting_input", "", "missing field `ask`"),
            ("context", r#""tokens": {"used_percentage": 256},"#, "tokens.used_percentage: expected an integer"),
            ("context", r#""cost": {"coverage": null},"#, "cost.coverage: expected session or current_usage"),
        ] {
            let said = decoded(event, fields).err().unwrap_or_default();
            assert!(said.contains(reason), "{event} {fields}: {said}");
        }
    }

    #[test]
    fn a_context_keeps_the_known_fields_that_are_set() {
        let fields = r#""model_id": "m", "vim_mode": null, "newer": 1, "pr": {"number": 7, "newer": 1},"#;
        let Event::Context(context) = decoded("context", fields).unwrap().event else { panic!() };
        assert_eq!(Value::Object(context), json!({"model_id": "m", "pr": {"number": 7}}));
    }
}
