//! Claude's hooks: where they are written, and what their payloads mean.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::agents::clients::document::Document;
use crate::agents::native::hooks::Layout;
use crate::agents::native::json_hooks::{COMMON_EVENTS, JsonHooks, Placed};
use crate::agents::native::json_syntax::Syntax;
use crate::agents::native::payload::Payload;
use crate::domain::bundles::envelope::{Ask, Manner};

pub const LAYOUT: Layout = Layout {
    file: "settings.json",
    format: &JsonHooks {
        events: &[&COMMON_EVENTS, &["PostToolUseFailure", "StopFailure", "Notification", "Elicitation"]],
        timeout: 3,
        name: None,
        syntax: Syntax::Strict,
        obstacle,
    },
};

fn obstacle(file: &Path, _hooks: &[Placed]) -> Result<Option<String>> {
    let is_off = Document::read(file)?.value()["disableAllHooks"] == true;
    Ok(is_off.then(|| format!("disableAllHooks in {} keeps them from running. Remove it", file.display())))
}

pub fn translate(payload: &str) -> Option<Value> {
    let payload = Payload::parse(payload)?;
    match (payload.event().as_str(), payload.text("tool_name").as_deref()) {
        ("PreToolUse" | "PermissionRequest", Some("AskUserQuestion")) => {
            payload.awaiting(Ask::Question, payload.first_question())
        }
        ("PreToolUse" | "PermissionRequest", Some("ExitPlanMode")) => payload.awaiting(Ask::PlanApproval, None),
        ("Elicitation", _) => payload.awaiting(Ask::Question, payload.text("message")),
        // It comes some seconds into any dialog, also one that has no hook of its own.
        ("Notification", _) => {
            let ask = match payload.text("notification_type")?.as_str() {
                "permission_prompt" | "worker_permission_prompt" => Ask::Permission,
                "elicitation_dialog" | "elicitation_url_dialog" => Ask::Question,
                _ => return None,
            };
            payload.awaiting_as(Manner::Reminder, ask, payload.text("message"))
        }
        _ => payload.common(),
    }
}
