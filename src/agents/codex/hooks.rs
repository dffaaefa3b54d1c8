//! What the payloads of Codex's hooks mean.

use serde_json::Value;

use super::Codex;
use crate::agents::native::event::Event;
use crate::agents::native::payload::{Payload, text};
use crate::domain::bundles::envelope::{Ask, Manner};

pub fn translate(payload: &str) -> Option<Value> {
    let payload = Payload::parse(payload)?;
    match (payload.event().as_str(), payload.text("tool_name").as_deref()) {
        // An interrupted turn neither succeeded nor failed, and a start is the one event that leads to idle.
        ("Interrupt", _) => payload.envelope(Event::SessionStart),
        // These tools are dialogs, and no permission is asked for them.
        ("PreToolUse", Some("request_user_input")) => payload.awaiting(Ask::Question, payload.first_question()),
        ("PreToolUse", Some("request_permissions")) => {
            payload.awaiting(Ask::Permission, text(&payload.object("tool_input"), "reason"))
        }
        ("Stop", _) if has_proposed_plan(&payload) => payload.awaiting_as(Manner::AfterTurn, Ask::PlanApproval, None),
        _ => payload.common(),
    }
}

/// Codex then asks whether to implement it. The payload does not tell such a turn from any other.
fn has_proposed_plan(payload: &Payload) -> bool {
    payload.transcript(&Codex).has_plan
}
