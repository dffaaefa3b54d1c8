//! A workspace's set-up, its changes, and merging them.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cost::KnownCost;
use super::projects::Workspace;
use crate::domain::projects::git::changes::{self as domain, Content};

const MOST_FILES: usize = 20_000;

/// The `[workspace]` table of a project's own file.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProjectSetup {
    pub file: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commands: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy_files: Option<Vec<String>>,
    /// Left out if the file has neither list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    pub trusted: bool,
}

/// Which version of a project's set-up is trusted.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetupTrust {
    /// That of the set-up which the user has seen. Without it, trust is withdrawn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceArchival {
    /// Remove the folder even if it holds uncommitted work, and the branch if it has no commits of its own.
    #[serde(default)]
    pub discard: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct SummaryQuery {
    /// Include those that are archived and have no folder left.
    #[serde(default)]
    pub archived: bool,
    /// Only the workspace with this id.
    pub id: Option<String>,
}

/// The workspaces, oldest first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceSummaries {
    pub workspaces: Vec<WorkspaceSummary>,
}

/// A workspace, with what has been done in it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceSummary {
    #[serde(flatten)]
    pub workspace: Workspace,
    /// How many it has had, subagents included.
    pub sessions: usize,
    /// How many of them have a run.
    pub working: usize,
    /// The newest driven session that may change its files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_session_id: Option<String>,
    #[serde(flatten)]
    pub cost: KnownCost,
    /// Left out if Git cannot say, as when the folder is gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<ChangeTotals>,
}

/// What a workspace has changed since its base.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ChangeTotals {
    pub commits: u64,
    pub files: usize,
    /// Lines. A file that is binary or too large has none.
    pub added: u64,
    pub removed: u64,
}

impl From<&domain::Changes> for ChangeTotals {
    fn from(changes: &domain::Changes) -> Self {
        let (added, removed) = changes.lines();
        Self { commits: changes.commits, files: changes.files.len(), added, removed }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct DiffQuery {
    /// Only this file or folder.
    pub path: Option<String>,
    /// The former path of that file, so that it is seen as renamed.
    pub from: Option<String>,
    /// With `false`, the patch is empty.
    pub patch: Option<bool>,
}

/// All that a workspace has changed since its base, committed or not.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceDiff {
    /// The commit that it is compared with.
    pub base: String,
    pub totals: ChangeTotals,
    /// The first 20,000, by path.
    pub files: Vec<ChangedFile>,
    /// In Git's format. It has no lines of a file that is `omitted`.
    pub patch: String,
    /// The patch ends before the changes do.
    pub patch_is_cut: bool,
}

impl From<domain::Changes> for WorkspaceDiff {
    fn from(changes: domain::Changes) -> Self {
        Self {
            totals: ChangeTotals::from(&changes),
            base: changes.base,
            files: changes.files.into_iter().take(MOST_FILES).map(ChangedFile::from).collect(),
            patch: changes.patch.text,
            patch_is_cut: changes.patch.is_cut,
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ChangedFile {
    pub path: String,
    pub status: FileStatus,
    /// The former path of a file that was renamed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Lines. Null if the file is `omitted`.
    pub added: Option<u64>,
    pub removed: Option<u64>,
    /// Why its lines are neither counted nor shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted: Option<Omission>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Omission {
    Binary,
    TooLarge,
}

impl From<domain::ChangedFile> for ChangedFile {
    fn from(file: domain::ChangedFile) -> Self {
        let (added, removed, omitted) = match file.content {
            Content::Lines { added, removed } => (Some(added), Some(removed), None),
            Content::Binary => (None, None, Some(Omission::Binary)),
            Content::TooLarge => (None, None, Some(Omission::TooLarge)),
        };
        let status = match file.status {
            'A' => FileStatus::Added,
            'D' => FileStatus::Deleted,
            'R' => FileStatus::Renamed,
            _ => FileStatus::Modified,
        };
        let shown = |path: PathBuf| path.to_string_lossy().into_owned();
        Self { path: shown(file.path), status, from: file.from.map(shown), added, removed, omitted }
    }
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MergeRequest {
    /// A local branch. By default, the one that the workspace came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub into: Option<String>,
    /// Make one commit of it all.
    #[serde(default)]
    pub squash: bool,
    /// First commit what is uncommitted.
    #[serde(default)]
    pub commit: bool,
    /// For that commit, and for a squash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// The branch has the workspace's work.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Merged {
    pub into: String,
    /// Where that branch is now.
    pub commit: String,
    /// False if it had all of the work already.
    pub changed: bool,
}

/// The workspace has uncommitted work, or conflicts with the branch. Nothing was merged.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct MergeRefusal {
    pub error: String,
    pub reason: MergeObstacle,
    /// The first 1,000.
    pub files: Vec<String>,
    /// For a conflict: a message that asks the workspace's agent to resolve it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum MergeObstacle {
    Uncommitted,
    Conflict,
}
