//! The hook payload that several agents have in common, as an envelope.

use serde_json::Value;

use super::event::{Event, Session};
use super::{Adapter, Seen, inspect};
use crate::domain::bundles::envelope::{Ask, CALL, MANNER, Manner, kept};
use crate::protocol::mcp::jsonrpc::Object;
use crate::util::text::whole_characters;

/// Its values are left unparsed, since one may be a tool's whole output.
pub struct Payload(Object);

impl Payload {
    pub fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok().map(Self)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        text(&self.0, key)
    }

    pub fn count(&self, key: &str) -> Option<u64> {
        self.0.get(key)
    }

    /// Empty if there is no such object.
    pub fn object(&self, key: &str) -> Object {
        self.0.get(key).unwrap_or_default()
    }

    pub fn event(&self) -> String {
        self.text("hook_event_name").unwrap_or_default()
    }

    pub fn envelope(&self, event: Event) -> Option<Value> {
        let session = self.session(&event)?;
        event.in_session(session)
    }

    /// Only a subagent's start and end are its own events: while it works or waits for permission, so does its session.
    pub fn session(&self, event: &Event) -> Option<Session> {
        let mut session = Session {
            session_id: self.text("session_id")?,
            transcript_path: self.text("transcript_path"),
            by: self.text("agent_id"),
            ..Session::default()
        };
        // A subagent may run elsewhere, and on another model.
        if !self.0.has("agent_id") || matches!(event, Event::SubagentStart { .. } | Event::SubagentEnd { .. }) {
            session.cwd = self.text("cwd");
            session.model = self.text("model");
            session.effort = text(&self.object("effort"), "level");
            session.context_window = self.object("context_window").get("context_window_size");
        }
        Some(session)
    }

    /// What the end of the session's transcript says.
    pub fn transcript(&self, adapter: &impl Adapter) -> Seen {
        self.text("transcript_path").and_then(|path| inspect(adapter, path.as_ref())).unwrap_or_default()
    }

    /// Of a tool that puts questions to the user.
    pub fn first_question(&self) -> Option<String> {
        let questions: Vec<Object> = self.object("tool_input").get("questions")?;
        text(questions.first()?, "question")
    }

    pub fn awaiting(&self, ask: Ask, question: Option<String>) -> Option<Value> {
        self.about_call(Event::AwaitingInput { ask, question, tool: self.text("tool_name") })
    }

    pub fn awaiting_as(&self, manner: Manner, ask: Ask, question: Option<String>) -> Option<Value> {
        let mut envelope = self.awaiting(ask, question)?;
        envelope[MANNER] = serde_json::to_value(manner).ok()?;
        Some(envelope)
    }

    /// A request for permission has no id of its call, so a call is known by what it acts on.
    pub fn about_call(&self, event: Event) -> Option<Value> {
        let mut envelope = self.envelope(event)?;
        if let Some(subject) = self.subject() {
            envelope[CALL] = subject.into();
        }
        Some(envelope)
    }

    /// The events that mean the same for all those agents.
    pub fn common(&self) -> Option<Value> {
        let event = match self.event().as_str() {
            // After a compaction the turn goes on, so that is no fresh start.
            "SessionStart" if self.text("source").as_deref() == Some("compact") => return None,
            "SessionStart" => Event::SessionStart,
            "UserPromptSubmit" => Event::TurnStart {
                prompt: self.text("prompt").filter(|prompt| !prompt.starts_with("<task-notification>")),
            },
            // Without the tool's name: it is a sign of life, and the tool may yet be refused.
            "PreToolUse" => Event::ToolUse { tool_name: None, is_error: None },
            "PermissionRequest" => return self.awaiting(Ask::Permission, Some(self.permission_question())),
            name @ ("PostToolUse" | "PostToolUseFailure") => {
                let is_error = (name == "PostToolUseFailure").then_some(true);
                return self.about_call(Event::ToolUse { tool_name: self.text("tool_name"), is_error });
            }
            "Stop" => Event::TurnEnd { last_assistant_message: self.text("last_assistant_message") },
            "StopFailure" => Event::TurnFailed { errored: true, error_message: self.text("error") },
            "SubagentStart" => Event::SubagentStart { agent_id: self.text("agent_id")? },
            "SubagentStop" => Event::SubagentEnd { agent_id: self.text("agent_id")? },
            "PreCompact" => Event::CompactionStart,
            "PostCompact" => {
                let trigger = self.text("trigger").filter(|trigger| matches!(trigger.as_str(), "auto" | "manual"));
                Event::CompactionEnd { trigger }
            }
            "SessionEnd" => Event::SessionEnd,
            _ => return None,
        };
        self.envelope(event)
    }

    /// The tool and what it is to act on, as in `Bash: make`.
    fn permission_question(&self) -> String {
        let subject = self.subject().or_else(|| text(&self.object("tool_input"), "description"));
        [self.text("tool_name"), subject].into_iter().flatten().collect::<Vec<_>>().join(": ")
    }

    fn subject(&self) -> Option<String> {
        let input = self.object("tool_input");
        ["command", "file_path", "url"].iter().find_map(|key| text(&input, key))
    }
}

/// A string of an object, at the length that is stored.
pub fn text(object: &Object, key: &str) -> Option<String> {
    let text: String = serde_json::from_str(&whole_characters(object.raw(key)?.get())).ok()?;
    Some(kept(&text))
}
