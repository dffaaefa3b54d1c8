//! The envelope as an adapter writes it. `domain::bundles::envelope` reads it, as it does a bundle's.

use serde::Serialize;
use serde_json::Value;

use crate::domain::bundles::envelope::Ask;
use crate::util::json::present;

const PROTOCOL: u8 = 1;

#[derive(Serialize)]
#[serde(tag = "hook_event_name", rename_all = "snake_case")]
pub enum Event {
    SessionStart,
    TurnStart {
        prompt: Option<String>,
    },
    TurnEnd {
        last_assistant_message: Option<String>,
    },
    #[serde(rename = "turn_end")]
    TurnFailed {
        /// Always true.
        errored: bool,
        error_message: Option<String>,
    },
    ToolUse {
        tool_name: Option<String>,
        is_error: Option<bool>,
    },
    AwaitingInput {
        ask: Ask,
        question: Option<String>,
        #[serde(rename = "mainstay_about")]
        tool: Option<String>,
    },
    SubagentStart {
        agent_id: String,
    },
    SubagentEnd {
        agent_id: String,
    },
    CompactionStart,
    CompactionEnd {
        trigger: Option<String>,
    },
    SessionEnd,
}

/// What any event can say about its session.
#[derive(Default, Serialize)]
pub struct Session {
    pub session_id: String,
    pub transcript_path: Option<String>,
    /// The subagent that acts on the session's behalf.
    #[serde(rename = "mainstay_by")]
    pub by: Option<String>,
    pub cwd: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub context_window: Option<u64>,
}

#[derive(Serialize)]
struct Envelope {
    protocol: u8,
    #[serde(flatten)]
    event: Event,
    #[serde(flatten)]
    session: Session,
}

impl Event {
    /// The envelope of this event in a session, without the fields that are not known.
    pub fn in_session(self, session: Session) -> Option<Value> {
        serde_json::to_value(Envelope { protocol: PROTOCOL, event: self, session }).ok().map(present)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::bundles::envelope::{ABOUT, BY};

    #[test]
    fn an_envelope_has_the_names_that_its_reader_knows() {
        let session = Session { session_id: "s1".into(), by: Some("a1".into()), ..Session::default() };
        let event = Event::AwaitingInput { ask: Ask::PlanApproval, question: None, tool: Some("Plan".into()) };
        let expected = json!({
            "protocol": 1, "hook_event_name": "awaiting_input", "session_id": "s1", "ask": "plan_approval",
            BY: "a1", ABOUT: "Plan",
        });
        assert_eq!(event.in_session(session), Some(expected));
    }
}
