//! What an agent says during a run, as messages and events.

use serde_json::Value;

use super::Session;
use crate::domain::sessions::Tokens;
use crate::domain::sessions::activity::{Task, TaskStatus};
use crate::domain::sessions::change::EntryBody;
use crate::domain::sessions::event::{CompactionStatus, Event};
use crate::domain::sessions::transcript::{Block, Message, Role};
use crate::protocol::acp::messages::{PlanEntry, Update};
use crate::util::time::Millis;
use crate::util::{ids, text};

/// A longer text goes on in a new message, since its end is one event.
const LONGEST_BLOCK: usize = 256 << 10;
const LONGEST_ANSWER: usize = 1 << 20;
const MOST_TASKS: usize = 256;

/// The block that is being streamed.
pub(super) struct Partial {
    id: String,
    pub is_thought: bool,
    /// The agent's own id for the message, where it gives one.
    source: Value,
    text: String,
}

impl Partial {
    fn message(&self) -> Message {
        let text = self.text.clone();
        let block = if self.is_thought { Block::Thinking { thinking: text } } else { Block::Text { text } };
        Message::with_id(self.id.clone(), Role::Agent, vec![block])
    }

    fn continues_with(&self, is_thought: bool, source: &Value) -> bool {
        self.is_thought == is_thought && self.source == *source && self.text.len() < LONGEST_BLOCK
    }
}

impl Session {
    pub fn take_update(&mut self, update: Update) {
        let is_manual_compaction =
            self.facts.turn.as_ref().is_some_and(|turn| turn.is_compaction) && self.is_compacting();
        match update {
            Update::Usage { used, size, .. } => {
                self.row.context_window = size.or(self.row.context_window);
                self.count_tokens(used, 0);
            }
            Update::Notice { title, description } => {
                self.notice([title.unwrap_or_default(), description.unwrap_or_default()].join("\n").trim());
            }
            // What a compaction that the user asked for prints is not part of the conversation.
            _ if self.run.is_none() || is_manual_compaction => {}
            Update::SessionInfo { title: Some(title) } if self.facts.lineage.is_none() => self.set_title(&title),
            Update::Compaction { status } => match status.as_deref() {
                Some("in_progress") => self.begin_compaction(false),
                Some("failed") => self.go_on_after_compaction(CompactionStatus::Failed),
                Some("cancelled") => self.go_on_after_compaction(CompactionStatus::Cancelled),
                _ => self.go_on_after_compaction(CompactionStatus::Completed),
            },
            Update::Plan { entries } => self.set_tasks(entries.unwrap_or_default()),
            Update::AgentMessageChunk(chunk) => {
                self.go_on_after_compaction(CompactionStatus::Completed);
                self.stream(false, chunk.text(), &chunk.message_id);
            }
            Update::AgentThoughtChunk(chunk) => {
                self.go_on_after_compaction(CompactionStatus::Completed);
                self.stream(true, chunk.text(), &chunk.message_id);
            }
            Update::ToolCall(call) => {
                self.go_on_after_compaction(CompactionStatus::Completed);
                self.report_call(call, true);
            }
            Update::ToolCallProgress(call) => {
                self.go_on_after_compaction(CompactionStatus::Completed);
                self.report_call(call, false);
            }
            Update::SessionInfo { .. } | Update::Options(_) | Update::Commands { .. } | Update::Unknown => {}
        }
    }

    fn go_on_after_compaction(&mut self, status: CompactionStatus) {
        if self.is_compacting() {
            self.end_compaction(status);
            self.open_group();
        }
    }

    /// Pieces of text are only announced. The whole block is stored when it is finished.
    pub(super) fn stream(&mut self, is_thought: bool, delta: &str, source: &Value) {
        let Some(run) = self.run.as_ref().filter(|_| !delta.is_empty()) else { return };
        let message_id = match run.partial.as_ref().filter(|partial| partial.continues_with(is_thought, source)) {
            Some(partial) => partial.id.clone(),
            None => self.begin_block(is_thought, source),
        };
        let event = Event::TextAdded { message_id, is_thought, delta: delta.to_owned() };
        self.row.last_event_id = self.outlet.stream(self, self.now(), event);
        let Some(run) = &mut self.run else { return };
        if let Some(partial) = &mut run.partial {
            partial.text += delta;
        }
        if is_thought {
            return;
        }
        if std::mem::take(&mut run.is_answer_old) {
            run.answer.clear();
        }
        if run.answer.len() < LONGEST_ANSWER {
            run.answer += delta;
        }
    }

    /// Returns the id of the block's message.
    fn begin_block(&mut self, is_thought: bool, source: &Value) -> String {
        self.finish_block();
        let id = ids::fresh();
        self.begin_iteration(&id);
        if let Some(run) = &mut self.run {
            run.partial = Some(Partial { id: id.clone(), is_thought, source: source.clone(), text: String::new() });
        }
        self.announce_activity();
        id
    }

    /// Makes a whole message of the block that is being streamed.
    pub fn finish_block(&mut self) {
        if let Some(partial) = self.run.as_mut().and_then(|run| run.partial.take()) {
            self.send_message(partial.message());
        }
    }

    /// Any later text of this run is a turn of its own, and takes the place of the answer so far.
    pub fn close_answer(&mut self) {
        self.finish_block();
        if let Some(run) = &mut self.run {
            run.is_answer_old = true;
        }
    }

    pub fn partial_message(&self) -> Option<Message> {
        Some(self.run.as_ref()?.partial.as_ref()?.message())
    }

    pub(super) fn send_message(&mut self, message: Message) -> Millis {
        let at = self.emit(Event::MessageFinished(message.clone()));
        self.record(self.entry(EntryBody::Message(message)));
        at
    }

    /// The agent has ended its turn, for this reason if it had not finished. The run survives that.
    pub fn set_cut_short(&mut self, why: Option<&str>) {
        if let Some(run) = &mut self.run {
            run.cut_short = why.map(str::to_owned);
        }
        if let Some(why) = why {
            self.finish_block();
            let role = Role::Error { outcome: "continued".into() };
            self.send_message(Message::new(role, vec![Block::Text { text: why.to_owned() }]));
        }
    }

    pub fn notice(&mut self, notice: &str) {
        self.finish_block();
        let role = Role::System { context: "excluded".into() };
        let message = Message::new(role, vec![Block::Text { text: text::shorten(notice, 4000) }]);
        self.emit(Event::Notice(message.clone()));
        self.record(self.entry(EntryBody::Notice(message)));
    }

    pub(super) fn set_title(&mut self, title: &str) {
        let title = text::shorten(&text::one_line(title), 200);
        // An agent may make a title of the first thing in a prompt, which can be ours.
        let is_ours =
            ["<instructions>", "<earlier-conversation>", "<undelivered>"].iter().any(|tag| title.starts_with(tag));
        if !title.is_empty() && !is_ours && self.row.title.as_ref() != Some(&title) {
            self.row.title = Some(title.clone());
            self.emit(Event::TitleChanged(title));
        }
    }

    pub(super) fn set_tasks(&mut self, entries: Vec<PlanEntry>) {
        let task = |(index, entry): (usize, PlanEntry)| Task {
            id: (index + 1).to_string(),
            subject: text::shorten(&entry.content.unwrap_or_default(), 1000),
            description: String::new(),
            status: match entry.status.as_deref() {
                Some("in_progress") => TaskStatus::InProgress,
                Some("completed") => TaskStatus::Completed,
                _ => TaskStatus::Pending,
            },
            blocks: Vec::new(),
            blocked_by: Vec::new(),
        };
        self.facts.tasks = entries.into_iter().take(MOST_TASKS).enumerate().map(task).collect();
        self.emit(Event::TasksChanged(self.facts.tasks.clone()));
    }

    pub(super) fn tokens(&self) -> Tokens {
        self.row.tokens.unwrap_or_default()
    }

    /// `context` is how full the context is now, and `spent` is added to the total.
    pub fn count_tokens(&mut self, context: Option<u64>, spent: u64) {
        let before = self.tokens();
        let tokens = Tokens {
            last_context_tokens: context.unwrap_or(before.last_context_tokens),
            total_tokens: before.total_tokens.saturating_add(spent),
        };
        if tokens != before {
            self.row.tokens = Some(tokens);
            self.row.tree_tokens = self.row.tree_tokens.map(|total| total.saturating_add(spent));
            self.emit(Event::TokensChanged(tokens));
        }
    }

    /// The tokens of this session and of all below it.
    pub fn tree_tokens(&self) -> u64 {
        self.row.tree_tokens.unwrap_or(self.tokens().total_tokens)
    }

    pub fn count_subagent_tokens(&mut self, spent: u64) {
        self.row.tree_tokens = Some(self.tree_tokens().saturating_add(spent));
        self.restate();
    }
}
