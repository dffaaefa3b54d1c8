//! Projects, agent kinds and workflows on disk. A field with a default is one that earlier versions did not always write.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::sessions::StoredCost;
use crate::config::mode::Mode;
use crate::domain::browsers::Browser;
use crate::domain::happy::{self, Mirror, Progress};
use crate::domain::projects::{Group, Presence, Project, Stage, Workspace, git, setup};
use crate::domain::rules::{Adopted, Rule};
use crate::domain::sessions::tree::Parent;
use crate::domain::spend::budget::{Budget, Cost};
use crate::domain::spend::provider::Provider;
use crate::domain::spend::windows::Windows;
use crate::domain::workflows::{Call, Counts, Script, Status, Workflow};
use crate::protocol::acp::options::{Model, Offer};
use crate::util::time::Millis;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Browser", rename_all = "camelCase")]
pub struct StoredBrowser {
    id: String,
    credential: String,
    issuer: String,
    name: String,
    signed_in_at: Millis,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Group", rename_all = "camelCase")]
struct StoredGroup {
    id: String,
    name: String,
    path: PathBuf,
    order_key: String,
    presence: Presence,
    version: u64,
    created_at: Millis,
    updated_at: Millis,
    archived_at: Option<Millis>,
    git: Option<git::Position>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Project", rename_all = "camelCase")]
pub struct StoredProject {
    #[serde(flatten, with = "StoredGroup")]
    group: Group,
    kind: String,
    name_source: String,
    storage_key: String,
    worktree_support: String,
    trusted_setup: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Workspace", rename_all = "camelCase")]
pub struct StoredWorkspace {
    #[serde(flatten, with = "StoredGroup")]
    group: Group,
    project_id: String,
    status: Stage,
    base_ref: Option<String>,
    error: Option<String>,
    origin: Option<git::checkout::Origin>,
    step: Option<setup::Step>,
    #[serde(default)]
    warnings: Vec<String>,
    merging: Option<git::merge::Intent>,
    squashed: Option<git::merge::Squash>,
    #[serde(default)]
    is_discarded: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Provider")]
pub struct StoredProvider {
    #[serde(default)]
    logged_in: bool,
    plan: Option<String>,
    account_id: Option<String>,
    version: Option<String>,
    checked_at: Option<Millis>,
    captured_at: Option<Millis>,
    error: Option<String>,
    #[serde(default)]
    windows: Windows,
    #[serde(default)]
    switched_at: Option<Millis>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Mirror", rename_all = "camelCase")]
pub struct StoredMirror {
    remote: String,
    created_at: Millis,
    stage: happy::Stage,
    read: u64,
    images: Vec<String>,
    sent: Progress,
    time: Millis,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Offer")]
pub struct StoredOffer {
    default_model: Option<String>,
    models: Vec<Model>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Workflow", rename_all = "camelCase")]
pub struct StoredWorkflow {
    id: String,
    name: String,
    file: PathBuf,
    cwd: PathBuf,
    status: Status,
    created_at: Millis,
    ended_at: Option<Millis>,
    phase: Option<String>,
    agents: Counts,
    #[serde(default)]
    total_tokens: u64,
    #[serde(default, with = "StoredCost", skip_serializing_if = "Cost::is_nothing")]
    cost: Cost,
    budget: Option<Budget>,
    error: Option<String>,
    resumed_from: Option<String>,
    parent_session_id: Option<String>,
    #[serde(default, rename = "said")]
    lines_given: u64,
    #[serde(default)]
    is_stopping: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Script")]
pub struct StoredScript {
    source: String,
    args: Value,
    seed: String,
    epoch: Millis,
    #[serde(with = "StoredParent")]
    parent: Parent,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Parent")]
struct StoredParent {
    key: String,
    root: String,
    session: Option<String>,
    workflow: Option<String>,
    depth: u8,
    mode: Mode,
    cwd: PathBuf,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Call", rename_all = "camelCase")]
pub struct StoredCall {
    key: String,
    label: String,
    phase: Option<String>,
    status: Status,
    session_id: Option<String>,
    workspace_id: Option<String>,
    worktree: Option<String>,
    error: Option<String>,
    #[serde(default)]
    reused: bool,
    order: Option<usize>,
    ended_at: Option<Millis>,
    #[serde(default)]
    value: Value,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Adopted", rename_all = "camelCase")]
pub struct StoredRule {
    rule: Rule,
    created_at: Millis,
}
