//! The state of a session, apart from its transcript and from what hooks report.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::activity::{Activity, Task};
use super::external::{DurableSkill, Tool};
use super::input::Input;
use super::questions::{InboxItem, ItemStatus};
use super::transcript::Group;
use crate::config::mode::Mode;
use crate::domain::spend::budget::{Budget, Cost, Meter};
use crate::util::time::Millis;

/// What lists show of a session.
#[derive(Clone, Default)]
pub struct Row {
    pub id: String,
    /// Empty until an observed session has been placed. No catalog or timeline has it until then.
    pub project_id: String,
    pub workspace_id: Option<String>,
    pub cwd: PathBuf,
    /// A subagent has none, so clients do not list it.
    pub order_key: Option<String>,
    pub archived: bool,
    pub status: Status,
    /// The agent kind.
    pub provider_id: String,
    pub model_id: String,
    pub effort: Option<String>,
    pub permission_mode: Mode,
    pub title: Option<String>,
    pub draft: Option<String>,
    pub draft_updated_at: Option<Millis>,
    pub created_at: Millis,
    pub updated_at: Millis,
    pub last_message_at: Option<Millis>,
    pub last_event_id: String,
    pub track_unread: bool,
    pub unread: Option<Unread>,
    pub tokens: Option<Tokens>,
    pub inbox_items: Vec<InboxItem>,
    pub origin: Origin,
    /// The agent's own name for a session that Mainstay does not drive.
    pub agent_session_id: Option<String>,
    pub parent_session_id: Option<String>,
    pub workflow_id: Option<String>,
    /// 0 for a session that is nobody's subagent.
    pub depth: u8,
    /// The tokens of this session and of all below it.
    pub tree_tokens: Option<u64>,
    /// Of a driven session and all below it. An observed one's is in the ledger.
    pub cost: Cost,
    /// Of a driven session, in tokens.
    pub context_window: Option<u64>,
}

impl Row {
    pub fn open_requests(&self) -> impl Iterator<Item = &InboxItem> {
        self.inbox_items.iter().filter(|item| item.status == ItemStatus::Pending)
    }

    pub fn is_driven(&self) -> bool {
        self.origin == Origin::Driven
    }

    pub fn is_placed(&self) -> bool {
        !self.project_id.is_empty()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "SessionStatus")]
pub enum Status {
    #[default]
    Idle,
    Queued,
    Running,
    Completed,
    Aborted,
    Error,
    /// It went with its workspace.
    Archived,
}

impl Status {
    pub fn has_run(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}

/// Only a driven session takes every action.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Driven,
    Observed,
    Launched,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Unread {
    pub reason: Attention,
    pub since: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Attention {
    AttentionNeeded,
    TurnFinished,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "TokenCount")]
pub struct Tokens {
    pub last_context_tokens: u64,
    pub total_tokens: u64,
}

/// What changes often and is not in the row.
#[derive(Clone, Default)]
pub struct Facts {
    pub activity: Activity,
    /// The time of the newest event, which the next must pass.
    pub clock: Millis,
    pub waiting_since: Option<Millis>,
    pub turn: Option<Turn>,
    /// The run's first message, until the agent is about to get it.
    pub unsent: Option<Undelivered>,
    /// How many of the oldest steers the agent is about to get, or has got and not yet confirmed.
    pub steers_under_way: usize,
    pub tasks: Vec<Task>,
    pub goal: Option<Goal>,
    /// The session that the agent can load.
    pub agent_session: Option<String>,
    /// No model was asked for, so the agent chooses, and the row then says which.
    pub follows_default: bool,
    /// A digest of the instructions that the agent has had.
    pub instructions_digest: Option<String>,
    /// The agent's session does not have the conversation so far.
    pub needs_recap: bool,
    /// Messages that a stop or a failure kept from the agent.
    pub undelivered: Vec<Undelivered>,
    /// The ids of the newest messages that are in the transcript, and that the agent will never get.
    pub dropped: Vec<String>,
    /// News of children that waits for the end of the turn, in case the daemon ends first.
    pub news: Vec<String>,
    pub lineage: Option<Lineage>,
    /// How a subagent's last run ended: its answer, or its error.
    pub last_word: Option<String>,
    /// The number of the newest hook event whose message is in the transcript.
    pub recorded_message: u64,
    pub meter: Option<Meter>,
    /// For it and all below it, until a client begins another run.
    pub budget: Option<Budget>,
}

/// What is kept of something that the agent has yet to get.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Undelivered {
    /// One of the transcript's.
    Message { id: String, text: String },
    /// Such as a subagent's answer.
    News(String),
}

impl Undelivered {
    pub fn message_id(&self) -> Option<&str> {
        match self {
            Self::Message { id, .. } => Some(id),
            Self::News(_) => None,
        }
    }

    pub fn text(&self) -> &str {
        let (Self::Message { text, .. } | Self::News(text)) = self;
        text
    }
}

/// A subagent's place in its tree.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Lineage {
    /// Who started it: a session, a workflow or an outside agent's connection.
    pub owner: String,
    /// The same for the whole tree.
    pub root: String,
    /// The most that its permission mode may be.
    pub ceiling: Mode,
}

/// What is large and seldom changes.
#[derive(Clone, Default, PartialEq)]
pub struct Setup {
    pub system_prompt: Option<String>,
    pub append_system_prompt: Option<String>,
    pub external_tools: Vec<Tool>,
    pub skills: Vec<DurableSkill>,
    /// The system prompt with which the agent's session was opened. A load repeats it.
    pub opened_with: String,
    /// Messages that came during the run and have not been handed to the agent.
    pub steers: Vec<Input>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Goal {
    pub objective: String,
    pub status: GoalStatus,
    pub created_at: Millis,
    pub updated_at: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GoalStatus {
    Active,
    Paused,
    Blocked,
    Complete,
}

/// The turn of the run that is under way.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OpenTurn")]
pub struct Turn {
    pub run_id: String,
    pub started_at: Millis,
    pub first_event: String,
    pub is_compaction: bool,
    /// When `run_started` was sent. A subagent that waits for its place has no such time yet.
    pub working_since: Option<Millis>,
    /// The last is open unless it has ended.
    pub groups: Vec<Group>,
}
