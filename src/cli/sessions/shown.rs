//! What is printed of a run that is followed: the answer on stdout, and calls and notices on stderr.

use anstyle::Style;
use anyhow::Result;
use serde_json::{Map, Value};

use super::show;
use crate::cli::output::{self, DIM, WARN};
use crate::domain::sessions::transcript::{Block, Message, Presentation, Role};
use crate::util::text;
use crate::wire::events::{self as types, Envelope};
use crate::wire::session_events::{AgentEvent, RunEvent};

#[derive(Default)]
pub struct Shown {
    is_quiet: bool,
    text: String,
    /// The message to which the last text belongs.
    message_id: Option<String>,
    /// The answer's last line has no end yet.
    is_in_line: bool,
    /// Those that have no result yet.
    calls: Vec<Call>,
    /// The call that the last line on stderr names.
    last_named: Option<String>,
}

struct Call {
    id: String,
    line: String,
    is_command: bool,
    is_named: bool,
}

impl Shown {
    /// With `is_quiet`, the answer is only collected.
    pub fn new(is_quiet: bool) -> Self {
        Self { is_quiet, ..Self::default() }
    }

    pub fn text(&self) -> &str {
        self.text.trim_end()
    }

    fn add(&mut self, delta: &str) -> Result<()> {
        self.text += delta;
        self.is_in_line = !self.text.ends_with('\n');
        if self.is_quiet { Ok(()) } else { output::print(text::printable(delta)) }
    }

    pub fn end_line(&mut self) -> Result<()> {
        if self.is_in_line { self.add("\n") } else { Ok(()) }
    }

    fn aside(&mut self, style: Style, line: &str) -> Result<()> {
        self.end_line()?;
        self.last_named = None;
        output::aside(style, line);
        Ok(())
    }

    pub fn show(&mut self, event: &Envelope<Value>) -> Result<()> {
        if let Some(RunEvent { event: AgentEvent::TextDelta(delta), .. }) = event.data_of(types::AGENT_EVENT) {
            if self.message_id.as_ref() != Some(&delta.message_id) {
                self.message_id = Some(delta.message_id);
                self.end_line()?;
            }
            self.add(&delta.delta)?;
        } else if let Some(finished) = event.data_of(types::AGENT_MESSAGE) {
            self.show_message(&finished.message)?;
        } else if let Some(notice) = event.data_of(types::SYSTEM_NOTICE) {
            self.show_message(&notice.message)?;
        } else if let Some(changed) = event.data_of(types::SESSION_ACTIVITY_CHANGED) {
            for call in changed.activity.tool_calls.iter().chain(&changed.activity.reviewing_tool_calls) {
                self.name_call(&call.tool_call_id)?;
            }
        }
        Ok(())
    }

    fn show_message(&mut self, message: &Message) -> Result<()> {
        let is_warning = matches!(message.role, Role::Error { .. } | Role::System { .. });
        for block in &message.blocks {
            match block {
                Block::Text { text } if is_warning => self.aside(WARN, text)?,
                Block::ToolCall { id, name, arguments, presentation } => {
                    self.note_call(id, name, arguments, presentation.as_ref())?;
                }
                Block::ToolResult { tool_call_id, display, is_error, .. } => {
                    self.show_outcome(tool_call_id, display, *is_error == Some(true))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// An agent may report a call before the model has written its arguments. It is named once it has them, or goes on.
    fn note_call(
        &mut self,
        id: &str,
        name: &str,
        arguments: &Value,
        presentation: Option<&Presentation>,
    ) -> Result<()> {
        let earlier = self.calls.extract_if(.., |call| call.id == id).next();
        self.calls.push(Call {
            id: id.to_owned(),
            line: show::call(name, arguments, presentation),
            is_command: matches!(presentation, Some(Presentation::ExecCommand { .. })),
            is_named: earlier.is_some_and(|call| call.is_named),
        });
        if arguments.as_object().is_some_and(Map::is_empty) { Ok(()) } else { self.name_call(id) }
    }

    fn name_call(&mut self, id: &str) -> Result<()> {
        let Some(call) = self.calls.iter_mut().find(|call| call.id == id && !call.is_named) else { return Ok(()) };
        call.is_named = true;
        let line = format!("→ {}", call.line);
        self.aside(DIM, &line)?;
        self.last_named = Some(id.to_owned());
        Ok(())
    }

    /// Of every command, and of any other call that has failed.
    fn show_outcome(&mut self, id: &str, display: &str, has_failed: bool) -> Result<()> {
        self.name_call(id)?;
        let call = self.calls.extract_if(.., |call| call.id == id).next();
        if !has_failed && !call.as_ref().is_some_and(|call| call.is_command) {
            return Ok(());
        }
        let (style, mut outcome) = if has_failed { (WARN, "failed".to_owned()) } else { (DIM, "done".to_owned()) };
        // Calls may run side by side.
        if let Some(call) = call.filter(|call| self.last_named.as_ref() != Some(&call.id)) {
            outcome += &format!(" ({})", text::shorten(&call.line, 60));
        }
        if !display.trim().is_empty() {
            outcome += &format!(": {display}");
        }
        self.aside(style, &show::result(&outcome))
    }

    /// For the end of the run.
    pub fn finish(&mut self) -> Result<()> {
        let open: Vec<_> = self.calls.iter().map(|call| call.id.clone()).collect();
        for id in open {
            self.name_call(&id)?;
        }
        self.end_line()
    }
}
