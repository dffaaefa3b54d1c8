//! Sessions, and the snapshots from which clients go on with the event stream.

use std::num::NonZeroU32;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cost::KnownCost;
use super::models::Model;
use super::{CHOSEN_ID, Empty};
use crate::config::mode::Mode;
use crate::domain::sessions::activity::{Activity, Task};
use crate::domain::sessions::external::{CallStatus, DurableSkill, ExternalCall, Tool};
use crate::domain::sessions::questions::{InboxItem, Question};
use crate::domain::sessions::transcript::{Message, RunKind, Transcript};
use crate::domain::sessions::{self as domain, Goal, Observation, Origin, Row, Status, Tokens, Unread};
use crate::util::time::Millis;

/// What lists show of a session.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionRow {
    pub id: String,
    pub project_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace_id: Option<String>,
    pub cwd: PathBuf,
    /// A subagent has none, so clients do not list it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order_key: Option<String>,
    pub archived: bool,
    pub status: Status,
    /// The agent kind.
    pub provider_id: String,
    pub model_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
    pub permission_mode: Mode,
    pub title_status: TitleStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draft: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draft_updated_at: Option<Millis>,
    pub created_at: Millis,
    pub updated_at: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_message_at: Option<Millis>,
    pub last_event_id: String,
    pub track_unread: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unread: Option<Unread>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_token_count: Option<Tokens>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inbox_items: Vec<InboxItem>,
    pub origin: Origin,
    /// The agent's own id for an observed or launched session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_session_id: Option<String>,
    /// Set if the agent of an observed or launched session is running, but has shown no sign of life for a while.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale: Option<bool>,
    /// Set once the agent of such a session has exited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow_id: Option<String>,
    /// From 1 for a subagent.
    pub depth: u8,
    /// Its own tokens and those of its subagents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree_tokens: Option<u64>,
    /// Only of a driven session.
    #[serde(flatten)]
    pub cost: KnownCost,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TitleStatus {
    Idle,
    Ready,
}

impl SessionRow {
    pub fn new(row: Row, observation: Option<&Observation>) -> Self {
        Self {
            id: row.id,
            project_id: row.project_id,
            workspace_id: row.workspace_id,
            cwd: row.cwd,
            order_key: row.order_key,
            archived: row.archived,
            status: row.status,
            provider_id: row.provider_id,
            model_id: row.model_id,
            effort: row.effort,
            permission_mode: row.permission_mode,
            title_status: if row.title.is_some() { TitleStatus::Ready } else { TitleStatus::Idle },
            title: row.title,
            draft: row.draft,
            draft_updated_at: row.draft_updated_at,
            created_at: row.created_at,
            updated_at: row.updated_at,
            last_message_at: row.last_message_at,
            last_event_id: row.last_event_id,
            track_unread: row.track_unread,
            unread: row.unread,
            session_token_count: row.tokens,
            inbox_items: row.inbox_items,
            origin: row.origin,
            agent_session_id: row.agent_session_id,
            stale: observation.is_some_and(|observation| observation.stale).then_some(true),
            ended: observation.is_some_and(Observation::has_exited).then_some(true),
            parent_session_id: row.parent_session_id,
            workflow_id: row.workflow_id,
            depth: row.depth,
            tree_tokens: row.tree_tokens,
            cost: row.cost.into(),
        }
    }
}

/// A session, as everything but a list shows it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    #[serde(flatten)]
    pub row: SessionRow,
    pub activity: Activity,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active_turn: Option<ActiveTurn>,
    /// Always false.
    pub model_locked: bool,
    pub models: Vec<Model>,
    pub snapshot: NoMessages,
    pub tasks: Vec<Task>,
    pub pending_user_inputs: Vec<InputRequest>,
    pub pending_steering_messages: Vec<PendingSteering>,
    /// The messages that a stop or a failure kept from the agent. They go with the next, unless they are dropped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undelivered_message_ids: Vec<String>,
    /// The newest 256 messages that the agent will never get.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped_message_ids: Vec<String>,
    pub pending_external_tool_calls: Vec<ExternalCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<Goal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_prompt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub append_system_prompt: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub external_tools: Vec<Tool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<DurableSkill>,
}

/// Rig's clients expect this key. The messages are in the transcript.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct NoMessages {
    messages: Vec<Empty>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActiveTurn {
    pub run_id: String,
    pub started_at: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<RunKind>,
}

/// Questions that wait for the user.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InputRequest {
    pub request_id: String,
    pub questions: Vec<Question>,
}

/// A message that came during a run, and has not been handed to the agent.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PendingSteering {
    pub run_id: String,
    pub created_at: Millis,
    pub message: Message,
}

impl Session {
    pub fn new(session: &domain::Session, models: Vec<Model>) -> Self {
        let facts = session.facts();
        let setup = session.setup();
        let requests = session.row().open_requests();
        let steers = setup.steers.iter().map(|input| PendingSteering {
            run_id: session.run_id().unwrap_or_default().to_owned(),
            created_at: input.at,
            message: input.message(),
        });
        Self {
            row: SessionRow::new(session.row().clone(), session.observation()),
            activity: facts.activity.clone(),
            active_turn: facts.turn.as_ref().map(|turn| ActiveTurn {
                run_id: turn.run_id.clone(),
                started_at: turn.started_at,
                kind: turn.kind(),
            }),
            model_locked: false,
            models,
            snapshot: NoMessages::default(),
            tasks: facts.tasks.clone(),
            pending_user_inputs: requests
                .map(|item| InputRequest { request_id: item.request_id.clone(), questions: item.questions.clone() })
                .collect(),
            pending_steering_messages: steers.collect(),
            undelivered_message_ids: facts
                .undelivered
                .iter()
                .filter_map(|kept| kept.message_id())
                .map(Into::into)
                .collect(),
            dropped_message_ids: facts.dropped.clone(),
            pending_external_tool_calls: session.pending_calls().cloned().collect(),
            goal: facts.goal.clone(),
            system_prompt: setup.system_prompt.clone(),
            append_system_prompt: setup.append_system_prompt.clone(),
            external_tools: setup.external_tools.clone(),
            skills: setup.skills.clone(),
        }
    }
}

/// The session.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SessionAnswer {
    pub session: Session,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SessionQuery {
    /// Include archived ones.
    #[serde(default)]
    pub archived: bool,
}

/// The sessions, oldest first. A subagent is listed only while it has an open question.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionList {
    pub cursor: String,
    pub sessions: Vec<SessionRow>,
    /// Set if there are older ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_page: Option<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewSession {
    /// A repeat gives the same session.
    #[schemars(pattern(CHOSEN_ID))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub cwd: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace_id: Option<String>,
    /// The id for the project, if one has to be made.
    #[schemars(pattern(CHOSEN_ID))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission_mode: Option<Mode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub append_system_prompt: Option<String>,
    #[serde(default)]
    pub track_unread: bool,
}

/// The ids of the session and of its subagents, which are gone.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Deleted {
    pub deleted: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StateQuery {
    /// More than 20 counts as 20.
    pub turns: Option<NonZeroU32>,
    /// An event's id, for the turns since then.
    pub after: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LeadQuery {
    /// With `false`, the answer does not wait for the event stream. The client then has to drop events up to `cursor`
    /// even if they come after the answer.
    pub lead: Option<bool>,
}

/// A session and its newest turns, at one cursor.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionSnapshot {
    pub cursor: String,
    /// Always false.
    pub resumed: bool,
    pub last_event_id: String,
    pub activity: Activity,
    pub session: Session,
    /// What is still streaming.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial: Option<RunMessage>,
    /// Set if the transcript is to be added to the one that the client has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub append: Option<bool>,
    pub transcript: Transcript,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunMessage {
    pub run_id: String,
    pub message: Message,
}

impl SessionSnapshot {
    /// The transcript is still to be filled in.
    pub fn new(cursor: String, session: &domain::Session, models: Vec<Model>, is_append: bool) -> Self {
        let run_id = session.run_id().unwrap_or_default().to_owned();
        Self {
            cursor,
            resumed: false,
            last_event_id: session.row().last_event_id.clone(),
            activity: session.facts().activity.clone(),
            session: Session::new(session, models),
            partial: session.partial_message().map(|message| RunMessage { run_id, message }),
            append: is_append.then_some(true),
            transcript: Transcript::default(),
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TranscriptQuery {
    /// A run's id, for the turns before it.
    pub before: Option<String>,
    /// An event's id, for the turns since then.
    pub after: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ExternalCallQuery {
    pub status: Option<CallStatus>,
    /// From 1 to 500, and 100 by default.
    pub limit: Option<u32>,
}

/// The calls, oldest first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ExternalCallList {
    pub calls: Vec<ExternalCall>,
}

/// A subagent as its parent is shown it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Subagent {
    pub agent_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    pub provider: String,
    pub model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
    pub status: Status,
    pub cwd: PathBuf,
    pub depth: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub total_tokens: u64,
}

impl From<&domain::Session> for Subagent {
    fn from(session: &domain::Session) -> Self {
        let row = session.row();
        let last_word = session.facts().last_word.clone().filter(|_| session.run_id().is_none());
        let (result, error) = if row.status == Status::Error { (None, last_word) } else { (last_word, None) };
        Self {
            agent_id: row.id.clone(),
            label: row.title.clone(),
            provider: row.provider_id.clone(),
            model: row.model_id.clone(),
            effort: row.effort.clone(),
            status: row.status,
            cwd: row.cwd.clone(),
            depth: row.depth,
            result,
            error,
            total_tokens: session.tree_tokens(),
        }
    }
}
