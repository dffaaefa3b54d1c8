//! Projects and their workspaces.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CHOSEN_ID, Empty};
use crate::domain::projects::setup::Step;
use crate::domain::projects::{self as domain, LONGEST_NAME, git};
use crate::util::time::Millis;

/// What projects and workspaces have in common.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Folder {
    pub id: String,
    pub name: String,
    pub path: PathBuf,
    pub order_key: String,
    pub presence: Presence,
    /// Rises with each change.
    pub version: u64,
    pub created_at: Millis,
    pub updated_at: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub archived_at: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git: Option<Git>,
}

impl From<&domain::Group> for Folder {
    fn from(group: &domain::Group) -> Self {
        Self {
            id: group.id.clone(),
            name: group.name.clone(),
            path: group.path.clone(),
            order_key: group.order_key.clone(),
            presence: match group.presence {
                domain::Presence::Present => Presence::Present,
                domain::Presence::Missing => Presence::Missing,
            },
            version: group.version,
            created_at: group.created_at,
            updated_at: group.updated_at,
            archived_at: group.archived_at,
            git: group.git.as_ref().map(Git::from),
        }
    }
}

/// Whether the folder exists.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Presence {
    Present,
    Missing,
}

/// What is checked out.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Git {
    pub ahead: u64,
    pub behind: u64,
    pub detached: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream: Option<String>,
}

impl From<&git::Position> for Git {
    fn from(position: &git::Position) -> Self {
        Self {
            ahead: position.ahead,
            behind: position.behind,
            detached: position.detached,
            branch: position.branch.clone(),
            upstream: position.upstream.clone(),
        }
    }
}

/// A repository or folder.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    #[serde(flatten)]
    pub folder: Folder,
    #[schemars(extend("enum" = ["regular", "home"]))]
    pub kind: String,
    #[schemars(extend("enum" = ["folder", "user"]))]
    pub name_source: String,
    /// The name of the folder that holds its worktrees.
    pub storage_key: String,
    #[schemars(extend("enum" = ["supported", "unsupported"]))]
    pub worktree_support: String,
    pub initialization_status: Initialization,
    pub initialization_attempt: u32,
    pub settings: Empty,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Initialization {
    Ready,
}

impl From<&domain::Project> for Project {
    fn from(project: &domain::Project) -> Self {
        Self {
            folder: Folder::from(&project.group),
            kind: project.kind.clone(),
            name_source: project.name_source.clone(),
            storage_key: project.storage_key.clone(),
            worktree_support: project.worktree_support.clone(),
            initialization_status: Initialization::Ready,
            initialization_attempt: 0,
            settings: Empty {},
        }
    }
}

/// A worktree of a project.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workspace {
    #[serde(flatten)]
    pub folder: Folder,
    pub project_id: String,
    pub status: WorkspaceStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_ref: Option<String>,
    /// Why it failed, or why its folder was kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub kind: WorkspaceKind,
    /// The branch that it came from, and is merged into.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_branch: Option<String>,
    /// What set-up is doing, or was doing when it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup_step: Option<Step>,
    /// What set-up went without.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warnings: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkspaceStatus {
    Initializing,
    Ready,
    Failed,
    Archiving,
    Archived,
}

impl fmt::Display for WorkspaceStatus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum WorkspaceKind {
    GitWorktree,
}

impl From<&domain::Workspace> for Workspace {
    fn from(workspace: &domain::Workspace) -> Self {
        Self {
            folder: Folder::from(&workspace.group),
            project_id: workspace.project_id.clone(),
            status: match workspace.status {
                domain::Stage::Initializing => WorkspaceStatus::Initializing,
                domain::Stage::Ready => WorkspaceStatus::Ready,
                domain::Stage::Failed => WorkspaceStatus::Failed,
                domain::Stage::Archiving => WorkspaceStatus::Archiving,
                domain::Stage::Archived => WorkspaceStatus::Archived,
            },
            base_ref: workspace.base_ref.clone(),
            error: workspace.error.clone(),
            kind: WorkspaceKind::GitWorktree,
            target_branch: workspace.origin.as_ref().and_then(|origin| origin.target.clone()),
            setup_step: workspace.step.clone(),
            warnings: Some(workspace.warnings.clone()).filter(|warnings| !warnings.is_empty()),
        }
    }
}

/// All projects and workspaces, archived ones too.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ProjectList {
    pub projects: Vec<Project>,
    pub workspaces: Vec<Workspace>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ProjectAnswer {
    pub project: Project,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceAnswer {
    pub workspace: Workspace,
}

/// The project has another version.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ProjectConflict {
    pub error: String,
    pub project: Project,
}

/// The workspace has another version.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceConflict {
    pub error: String,
    pub workspace: Workspace,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProjectChanged {
    pub project: Project,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mutation_id: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceChanged {
    pub workspace: Workspace,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mutation_id: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewProject {
    pub path: PathBuf,
    /// An id that the client chooses, so that it can repeat the request.
    #[schemars(pattern(CHOSEN_ID))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewWorkspace {
    /// An id that the client chooses, so that it can repeat the request.
    #[schemars(pattern(CHOSEN_ID))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[schemars(length(min = 1, max = LONGEST_NAME))]
    pub name: String,
    /// The commit or branch to begin at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_ref: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Rename {
    #[schemars(length(min = 1, max = LONGEST_NAME))]
    pub name: String,
}

/// Always no snapshots.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GitSnapshots {
    pub snapshots: Vec<Empty>,
}
