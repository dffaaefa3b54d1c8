//! Gemini's hooks: where they are written, and what their payloads mean.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::{Gemini, system_settings};
use crate::agents::clients::document::Document;
use crate::agents::native::event::{Event, Session};
use crate::agents::native::hooks::Layout;
use crate::agents::native::json_hooks::{JsonHooks, Placed};
use crate::agents::native::json_syntax::Syntax;
use crate::agents::native::payload::{Payload, text};
use crate::domain::bundles::envelope::{Ask, CALL};
use crate::util::json::Lenient;

const HOOK_NAME: &str = "mainstay";
pub const SHELL: &str = "run_shell_command";
/// The answer of a turn in which the model said nothing.
const NO_ANSWER: &str = "[no response text]";

/// `PreCompress` is left out. It fires before every request, whether or not anything is compacted, and has no end.
pub const LAYOUT: Layout = Layout {
    file: "settings.json",
    format: &JsonHooks {
        events: &[&[
            "SessionStart",
            "BeforeAgent",
            "BeforeTool",
            "Notification",
            "AfterTool",
            "AfterAgent",
            "SessionEnd",
        ]],
        timeout: 3000,
        name: Some(HOOK_NAME),
        syntax: Syntax::Comments,
        obstacle,
    },
};

fn obstacle(file: &Path, _hooks: &[Placed]) -> Result<Option<String>> {
    for file in [&system_settings(), file] {
        let switches = &Document::read(file)?.value()["hooksConfig"];
        if switches["enabled"] == false {
            return Ok(Some(format!("hooksConfig.enabled in {} keeps them from running. Remove it", file.display())));
        }
        if switches["disabled"].items().iter().any(|name| name == HOOK_NAME) {
            return Ok(Some(format!("hooksConfig.disabled in {} has \"{HOOK_NAME}\". Take that out", file.display())));
        }
    }
    Ok(None)
}

pub fn translate(payload: &str) -> Option<Value> {
    let payload = Payload::parse(payload)?;
    let tool_name = payload.text("tool_name");
    let event = match payload.event().as_str() {
        "SessionStart" => Event::SessionStart,
        "BeforeAgent" => Event::TurnStart { prompt: payload.text("prompt") },
        "BeforeTool" if tool_name.as_deref() == Some("ask_user") => {
            return payload.awaiting(Ask::Question, payload.first_question());
        }
        // Without the tool's name: it is a sign of life, and the tool may yet be refused.
        "BeforeTool" => Event::ToolUse { tool_name: None, is_error: None },
        "Notification" if payload.text("notification_type")? == "ToolPermission" => return confirmation(&payload),
        "AfterTool" => {
            let error: Option<Value> = payload.object("tool_response").get("error");
            Event::ToolUse { tool_name, is_error: Some(error.is_some_and(|error| !error.is_null())) }
        }
        "AfterAgent" => return turn_end(&payload),
        "SessionEnd" => Event::SessionEnd,
        _ => return None,
    };
    payload.envelope(event)
}

/// The payload tells the sort of tool, and not its name.
fn confirmation(payload: &Payload) -> Option<Value> {
    let details = payload.object("details");
    let detail = |key| text(&details, key);
    let (ask, words, tool) = match detail("type").unwrap_or_default().as_str() {
        // The event before it has the question.
        "ask_user" => return None,
        "exit_plan_mode" => (Ask::PlanApproval, [None, None], None),
        "exec" => (Ask::Permission, [Some(SHELL.into()), detail("command")], Some(SHELL.into())),
        "edit" => (Ask::Permission, [Some("Edit".into()), detail("filePath")], None),
        "mcp" => (Ask::Permission, [detail("serverName"), detail("toolName")], None),
        _ => (Ask::Permission, [detail("title"), detail("prompt")], None),
    };
    let question = words.into_iter().flatten().collect::<Vec<_>>().join(": ");
    let mut envelope = payload.envelope(Event::AwaitingInput { ask, question: Some(question), tool })?;
    if let Some(command) = detail("command") {
        envelope[CALL] = command.into();
    }
    Some(envelope)
}

/// Only the transcript tells a failed turn from another, and which model answered.
fn turn_end(payload: &Payload) -> Option<Value> {
    let seen = payload.transcript(&Gemini);
    let event = match seen.failed_turn {
        Some(failure) => Event::TurnFailed { errored: true, error_message: Some(failure.why) },
        None => Event::TurnEnd {
            last_assistant_message: payload.text("prompt_response").filter(|answer| answer != NO_ANSWER),
        },
    };
    let session = Session { model: seen.model, ..payload.session(&event)? };
    event.in_session(session)
}
