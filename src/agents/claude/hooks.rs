//! Claude's hooks: where they are written, and what their payloads mean.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::agents::clients::document::Document;
use crate::agents::native::hooks::Layout;
use crate::agents::native::json_hooks::{COMMON_EVENTS, JsonHooks, Placed};
use crate::agents::native::json_syntax::Syntax;
use crate::agents::native::payload::Payload;
use crate::domain::bundles::envelope::Ask;

pub const LAYOUT: Layout = Layout {
    file: "settings.json",
    format: &JsonHooks {
        events: &[&COMMON_EVENTS, &["PostToolUseFailure", "StopFailure", "Notification"]],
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
        // Its other notifications repeat what another hook has said, with less detail.
        ("Notification", _) if payload.text("notification_type").as_deref() == Some("elicitation_dialog") => {
            payload.awaiting(Ask::Question, payload.text("message"))
        }
        _ => payload.common(),
    }
}
