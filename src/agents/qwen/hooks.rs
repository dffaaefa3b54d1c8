//! Qwen's hooks: where they are written, and where their payloads differ from the common ones.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::{Qwen, SETTINGS, system_settings};
use crate::agents::clients::document::Document;
use crate::agents::native::event::{Event, Session};
use crate::agents::native::hooks::Layout;
use crate::agents::native::json_hooks::{COMMON_EVENTS, JsonHooks, Placed};
use crate::agents::native::json_syntax::Syntax;
use crate::agents::native::payload::Payload;
use crate::domain::bundles::envelope::{Ask, DURING};
use crate::util::time::parse_time;

pub const LAYOUT: Layout = Layout {
    file: SETTINGS,
    format: &JsonHooks {
        events: &[&COMMON_EVENTS, &["PostToolUseFailure", "StopFailure", "Notification"]],
        timeout: 3,
        name: Some("mainstay"),
        syntax: Syntax::Comments,
        obstacle,
    },
};

fn obstacle(file: &Path, _hooks: &[Placed]) -> Result<Option<String>> {
    for file in [&system_settings(), file] {
        if Document::read(file)?.value()["disableAllHooks"] == true {
            return Ok(Some(format!("disableAllHooks in {} keeps them from running. Remove it", file.display())));
        }
    }
    Ok(None)
}

pub fn translate(payload: &str) -> Option<Value> {
    let payload = Payload::parse(payload)?;
    let tool_name = payload.text("tool_name");
    match (payload.event().as_str(), tool_name.as_deref()) {
        ("UserPromptSubmit", _) => prompt(&payload),
        ("PermissionRequest", Some("ask_user_question")) => payload.awaiting(Ask::Question, payload.first_question()),
        ("PermissionRequest", Some("exit_plan_mode")) => payload.awaiting(Ask::PlanApproval, None),
        // It comes after the permission, so a tool that has this event runs, and its wait is over.
        ("PreToolUse" | "PostToolUse", _) => in_turn(&payload, Event::ToolUse { tool_name, is_error: None }),
        ("PostToolUseFailure", _) => in_turn(&payload, Event::ToolUse { tool_name, is_error: Some(true) }),
        // This follows every turn, and is all that follows a cancelled one. A start is the one event that leads to idle.
        ("Notification", _) if payload.text("notification_type")? == "idle_prompt" => {
            in_turn(&payload, Event::SessionStart)
        }
        ("Stop", _) => turn_end(&payload),
        ("StopFailure", _) => {
            let error_message = payload.text("error_details").or_else(|| payload.text("error"));
            payload.envelope(Event::TurnFailed { errored: true, error_message })
        }
        _ => payload.common(),
    }
}

/// The event also fires, with no text, when tools' results go back to the model.
fn prompt(payload: &Payload) -> Option<Value> {
    // What Qwen tells the model by itself is in tags.
    let prompt = match (payload.text("submitted_prompt"), payload.text("prompt").unwrap_or_default()) {
        (None, sent) if sent.is_empty() => return in_turn(payload, Event::ToolUse { tool_name: None, is_error: None }),
        (None, sent) => Some(sent).filter(|sent| !sent.starts_with('<')),
        (typed, _) => typed,
    };
    payload.envelope(Event::TurnStart { prompt })
}

/// For an event that must not begin a turn, nor end a later one: Qwen does chores between turns, and does not wait
/// for all its hooks.
fn in_turn(payload: &Payload, event: Event) -> Option<Value> {
    let mut envelope = payload.about_call(event)?;
    envelope[DURING] = parse_time(&payload.text("timestamp")?)?.into();
    Some(envelope)
}

/// Only the transcript tells of a change of model.
fn turn_end(payload: &Payload) -> Option<Value> {
    let event = Event::TurnEnd { last_assistant_message: payload.text("last_assistant_message") };
    let session = Session {
        model: payload.transcript(&Qwen).model,
        context_window: payload.count("context_limit"),
        ..payload.session(&event)?
    };
    event.in_session(session)
}
