//! Workflows, their calls and their logs.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::cost::KnownCost;
use crate::config::mode::Mode;
use crate::domain::workflows::{self as domain, Counts, LogLine, Status};
use crate::util::time::Millis;

/// One execution of a workflow's script.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workflow {
    pub id: String,
    pub name: String,
    pub file: PathBuf,
    pub cwd: PathBuf,
    pub status: Status,
    pub created_at: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
    pub agents: Counts,
    pub total_tokens: u64,
    #[serde(flatten)]
    pub cost: KnownCost,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resumed_from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_session_id: Option<String>,
    /// What the script returned. Lists and events leave it out.
    #[serde(default, deserialize_with = "crate::util::json::explicit")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
}

impl From<domain::Workflow> for Workflow {
    fn from(workflow: domain::Workflow) -> Self {
        Self {
            id: workflow.id,
            name: workflow.name,
            file: workflow.file,
            cwd: workflow.cwd,
            status: workflow.status,
            created_at: workflow.created_at,
            ended_at: workflow.ended_at,
            phase: workflow.phase,
            agents: workflow.agents,
            total_tokens: workflow.total_tokens,
            cost: workflow.cost.into(),
            error: workflow.error,
            resumed_from: workflow.resumed_from,
            parent_session_id: workflow.parent_session_id,
            result: None,
        }
    }
}

/// One `agent()`, `diff()` or `merge()` of the script. An agent's answer is in its session.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowCall {
    pub key: String,
    pub label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// The workspace that it made or used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Set if the answer was taken from the workflow that this one resumes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reused: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Millis>,
}

impl From<&domain::Call> for WorkflowCall {
    fn from(call: &domain::Call) -> Self {
        Self {
            key: call.key.clone(),
            label: call.label.clone(),
            phase: call.phase.clone(),
            status: call.status,
            session_id: call.session_id.clone(),
            workspace_id: call.workspace_id.clone(),
            error: call.error.clone(),
            reused: call.reused.then_some(true),
            ended_at: call.ended_at,
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct NewWorkflow {
    /// An absolute path.
    pub file: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Value>,
    /// The id of a workflow that has ended. Its `args` and `permissionMode` are the defaults.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission_mode: Option<Mode>,
    /// The workflow fails, and all of its agents stop, when they have cost this much.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_cost_usd: Option<f64>,
}

/// The workflow.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct WorkflowAnswer {
    pub workflow: Workflow,
}

/// The workflows, newest first. Without `limit`, the newest 200.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowList {
    pub cursor: String,
    pub workflows: Vec<Workflow>,
    /// Set if there are older ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_page: Option<String>,
}

/// The workflow, with its calls and its log.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct WorkflowDetails {
    pub cursor: String,
    pub workflow: Workflow,
    pub calls: Vec<WorkflowCall>,
    pub log: Vec<LogLine>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowCallChanged {
    pub workflow_id: String,
    pub call: WorkflowCall,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowLogged {
    pub workflow_id: String,
    #[serde(flatten)]
    pub line: LogLine,
}
