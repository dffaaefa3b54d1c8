//! Two views of many sessions at one cursor: the catalog and the timeline.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Empty;
use super::daemon::Identity;
use super::models::ModelCatalog;
use super::paging::PageQuery;
use super::projects::{Project, Workspace};
use super::sessions::SessionRow;
use crate::domain::sessions::Row;
use crate::domain::sessions::timeline::Span;
use crate::util::time::Millis;

/// All but archived workspaces and sessions. A subagent is listed only while it has an open question.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CatalogSnapshot {
    pub cursor: String,
    pub protocol_version: u32,
    pub identity: Identity,
    pub catalog: ModelCatalog,
    pub presence: UserPresence,
    pub projects: Vec<Project>,
    pub workspaces: Vec<Workspace>,
    pub sessions: Vec<SessionRow>,
    /// False if `limit` left out older sessions.
    pub sessions_complete: bool,
    /// With it, `GET /sessions` gives those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_page: Option<String>,
    /// Always empty.
    pub terminal_groups: Vec<Empty>,
}

/// Always online.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct UserPresence {
    pub since: Millis,
    pub presence: PresenceOption,
    pub presences: Vec<PresenceOption>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PresenceOption {
    pub id: String,
    pub title: String,
    pub emoji: String,
    pub prompt: String,
    pub answer_wait_ms: Option<Millis>,
}

impl UserPresence {
    pub fn online() -> Self {
        let online = || PresenceOption {
            id: "online".into(),
            title: "Online".into(),
            emoji: String::new(),
            prompt: String::new(),
            answer_wait_ms: None,
        };
        Self { since: 0, presence: online(), presences: vec![online()] }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TimelineRequest {
    pub scope: TimelineScope,
    #[serde(default)]
    pub include_archived: bool,
    /// Leave out spans that ended earlier.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Millis>,
    #[serde(flatten)]
    pub paging: PageQuery,
}

/// Which sessions are meant. A session comes with all below it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum TimelineScope {
    Global,
    Project { project_id: String },
    Workspace { project_id: String, workspace_id: String },
    Session { session_id: String },
}

/// The sessions' spans.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Timeline {
    pub cursor: String,
    pub scope: TimelineScope,
    pub agents: Vec<Lane>,
    /// Set if there are older sessions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_page: Option<String>,
}

/// One session on the timeline.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Lane {
    pub session_id: String,
    /// The same as `sessionId`.
    pub agent_id: String,
    pub r#type: LaneType,
    pub depth: u8,
    pub label: String,
    pub provider_id: String,
    pub model_id: String,
    pub project_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace_id: Option<String>,
    pub created_at: Millis,
    pub spans: Vec<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_session_id: Option<String>,
    /// The same as `parentSessionId`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_agent_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow_id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum LaneType {
    Primary,
    Subagent,
}

impl Lane {
    pub fn new(row: Row, spans: Vec<Span>) -> Self {
        Self {
            agent_id: row.id.clone(),
            session_id: row.id,
            r#type: if row.depth == 0 { LaneType::Primary } else { LaneType::Subagent },
            depth: row.depth,
            label: row.title.unwrap_or_else(|| "Untitled chat".into()),
            provider_id: row.provider_id,
            model_id: row.model_id,
            project_id: row.project_id,
            workspace_id: row.workspace_id,
            created_at: row.created_at,
            spans,
            parent_agent_id: row.parent_session_id.clone(),
            parent_session_id: row.parent_session_id,
            workflow_id: row.workflow_id,
        }
    }
}
