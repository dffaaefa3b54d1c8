//! What was said and done in a session. Its parts are stored as clients were first sent them.

use std::collections::{BTreeMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::permission::Verdict;
use super::questions::{InputOutcome, PastQuestion};
use crate::util::encoded::Encoded;
use crate::util::ids;
use crate::util::time::Millis;

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub id: String,
    #[serde(flatten)]
    pub role: Role,
    pub blocks: Vec<Block>,
    /// These two are set on the empty message that stands in for a turn that was removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_only: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub internal: Option<bool>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "role", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Role {
    User,
    Agent,
    System {
        /// `excluded`: the agent never sees a notice.
        context: String,
    },
    Error {
        /// `continued`: the run went on.
        outcome: String,
    },
    Compaction {
        provider_id: String,
        replaced_message_ids: Vec<String>,
        statistics: Statistics,
    },
}

/// The size of the context on each side of a compaction.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Statistics {
    pub before: ContextSize,
    pub after: ContextSize,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContextSize {
    pub exact: bool,
    pub tokens: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Block {
    Text {
        text: String,
    },
    Image {
        media_type: String,
        /// Base64.
        data: String,
    },
    Thinking {
        thinking: String,
    },
    ToolCall {
        id: String,
        name: String,
        #[serde(default)]
        arguments: Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        presentation: Option<Presentation>,
    },
    ToolResult {
        tool_call_id: String,
        tool_name: String,
        display: String,
        /// Always empty. Rig's clients expect the key.
        rendered: Vec<Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        is_error: Option<bool>,
        #[serde(skip_serializing_if = "Option::is_none")]
        presentation: Option<Presentation>,
    },
    /// A request for the user's input that is over. A review is told of by its verdict instead.
    Question {
        request_id: String,
        status: InputOutcome,
        questions: Vec<PastQuestion>,
    },
}

/// How a client may show a call or its result.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Presentation {
    ExecCommand {
        command: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        output: Option<String>,
    },
    Exploration {
        operations: Vec<Exploration>,
    },
    FileDiff {
        files: Vec<FileDiff>,
    },
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Exploration {
    Read { name: String },
    Search { command: String },
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileDiff {
    pub path: String,
    pub kind: FileChange,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileChange {
    Add,
    Update,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hunk {
    pub old_start: usize,
    pub new_start: usize,
    pub lines: Vec<DiffLine>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DiffLine {
    pub kind: LineChange,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LineChange {
    Add,
    Delete,
    Context,
}

impl Message {
    pub fn new(role: Role, blocks: Vec<Block>) -> Self {
        Self::with_id(ids::fresh(), role, blocks)
    }

    pub fn with_id(id: String, role: Role, blocks: Vec<Block>) -> Self {
        Self { id, role, blocks, context_only: None, internal: None }
    }
}

/// The decision on one call.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    pub tool_call_id: String,
    pub action: String,
    #[serde(flatten)]
    pub verdict: Verdict,
}

/// A run, as the transcript has it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Turn")]
pub struct PastTurn {
    pub run_id: String,
    pub started_at: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<RunKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<Group>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    /// Why the agent's answer is not all that it had to say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut_short: Option<String>,
    #[serde(default)]
    pub message_ids: Vec<String>,
}

/// Set for a run that no message began.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunKind {
    Compaction,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Success,
    Error,
    Stopped,
}

/// A stretch of a run that no steer or compaction interrupts.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "TurnGroup")]
pub struct Group {
    pub id: String,
    pub started_at: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<GroupEndReason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GroupEndReason {
    Completed,
    Steering,
    Compaction,
    Abort,
    Error,
}

/// A remark that belongs to no turn.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Notice {
    pub created_at: Millis,
    pub event_id: String,
    pub message: Encoded<Message>,
}

/// Which part of a transcript is wanted.
pub enum Window {
    Newest(u32),
    /// So many turns before the one with this run id.
    Before(String, u32),
    /// From the last turn that began at or before this event, with the tombstones of removed turns.
    Since(String),
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Transcript {
    pub messages: Vec<Encoded<Message>>,
    pub turns: Vec<PastTurn>,
    pub message_created_at: BTreeMap<String, Millis>,
    pub message_event_id: BTreeMap<String, String>,
    pub message_steered_at: BTreeMap<String, Millis>,
    pub notices: Vec<Notice>,
    pub permission_reviews: Vec<Review>,
    /// No older turn is left out.
    pub complete: bool,
    #[serde(skip)]
    starts: Vec<TurnStart>,
}

/// How many messages and reviews come before a turn.
#[derive(Clone, Copy)]
struct TurnStart {
    messages: usize,
    reviews: usize,
}

impl Transcript {
    pub fn new(complete: bool) -> Self {
        Self { complete, ..Self::default() }
    }

    /// The messages and reviews that are added from now on are this turn's.
    pub fn add_turn(&mut self, turn: PastTurn) {
        self.starts.push(TurnStart { messages: self.messages.len(), reviews: self.permission_reviews.len() });
        self.turns.push(turn);
    }

    pub fn add_message(&mut self, id: String, message: Encoded<Message>) {
        self.messages.push(message);
        if let Some(turn) = self.turns.last_mut() {
            turn.message_ids.push(id);
        }
    }

    /// Clients merge a transcript into the one that they have, so a removed turn has to be overwritten.
    pub fn add_tombstone(&mut self, turn: &PastTurn) {
        let id = format!("gone:{}", turn.run_id);
        let empty = Message::with_id(id.clone(), Role::User, Vec::new());
        self.add_turn(PastTurn { run_id: turn.run_id.clone(), started_at: turn.started_at, ..PastTurn::default() });
        self.add_message(id, Encoded::new(&Message { context_only: Some(true), internal: Some(true), ..empty }));
    }

    /// The position of the turn whose first message is this one of the user's.
    pub fn turn_begun_by(&self, message: &str) -> Option<usize> {
        let index = self.turns.iter().position(|turn| turn.message_ids.first().is_some_and(|id| id == message))?;
        let first = self.messages[self.starts[index].messages].decode().ok()?;
        (first.role == Role::User).then_some(index)
    }

    /// Puts tombstones in place of the turns from this position on, and returns the first one's run id.
    pub fn remove_from(&mut self, index: usize) -> Option<String> {
        let start = *self.starts.get(index)?;
        self.messages.truncate(start.messages);
        self.permission_reviews.truncate(start.reviews);
        self.starts.truncate(index);
        let removed = self.turns.split_off(index);
        let gone: HashSet<_> = removed.iter().flat_map(|turn| &turn.message_ids).collect();
        self.message_created_at.retain(|id, _| !gone.contains(id));
        self.message_event_id.retain(|id, _| !gone.contains(id));
        self.message_steered_at.retain(|id, _| !gone.contains(id));
        for turn in &removed {
            self.add_tombstone(turn);
        }
        Some(removed[0].run_id.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn transcript(turns: &[(&str, Role)]) -> Transcript {
        let mut transcript = Transcript::new(true);
        for (name, role) in turns {
            transcript.add_turn(PastTurn { run_id: format!("run-{name}"), ..PastTurn::default() });
            let message = Message::with_id(name.to_string(), role.clone(), Vec::new());
            transcript.add_message(name.to_string(), Encoded::new(&message));
            transcript.message_created_at.insert(name.to_string(), 1);
        }
        transcript
    }

    #[test]
    fn only_a_message_of_the_users_begins_a_turn() {
        let transcript = transcript(&[("a", Role::User), ("b", Role::Agent)]);
        assert_eq!(["a", "b", "c"].map(|id| transcript.turn_begun_by(id)), [Some(0), None, None]);
    }

    #[test]
    fn removed_turns_leave_tombstones_under_their_own_run_ids() {
        let mut transcript = transcript(&[("a", Role::User), ("b", Role::User), ("c", Role::User)]);
        assert_eq!(transcript.remove_from(1).as_deref(), Some("run-b"));
        let ids: Vec<_> = transcript.messages.iter().map(|message| message.decode().unwrap().id).collect();
        assert_eq!(ids, ["a", "gone:run-b", "gone:run-c"]);
        assert_eq!(transcript.turns[2].run_id, "run-c");
        assert_eq!(transcript.message_created_at.keys().collect::<Vec<_>>(), ["a"]);
    }
}
