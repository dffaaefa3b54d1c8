//! Projects and their worktrees. These shapes are in the database.

pub mod files;
pub mod git;
mod rebuilt;
pub mod setup;
mod tail;

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::util::refusal::{Refusable, require};
use crate::util::time::{self, Millis};
use crate::util::{ids, text};

pub const LONGEST_NAME: usize = 100;

/// What projects and workspaces have in common.
#[derive(Clone, PartialEq)]
pub struct Group {
    pub id: String,
    pub name: String,
    pub path: PathBuf,
    pub order_key: String,
    pub presence: Presence,
    pub version: u64,
    pub created_at: Millis,
    pub updated_at: Millis,
    pub archived_at: Option<Millis>,
    pub git: Option<git::Position>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    Present,
    Missing,
}

#[derive(Clone, PartialEq)]
pub struct Project {
    pub group: Group,
    /// `regular` or `home`.
    pub kind: String,
    /// `folder` or `user`.
    pub name_source: String,
    /// The name of the folder that holds its worktrees.
    pub storage_key: String,
    /// `supported` or `unsupported`.
    pub worktree_support: String,
    /// The fingerprint of the `[workspace]` table that the user has approved in the project's own file.
    pub trusted_setup: Option<String>,
}

#[derive(Clone, PartialEq)]
pub struct Workspace {
    pub group: Group,
    pub project_id: String,
    pub status: Stage,
    pub base_ref: Option<String>,
    /// Why it failed, or why its folder was kept.
    pub error: Option<String>,
    /// Stored before Git is asked for anything, so that a crash leaves no branch that nobody knows of.
    pub origin: Option<git::checkout::Origin>,
    /// How far set-up has come, or where it failed. `None` once it has passed.
    pub step: Option<setup::Step>,
    /// What set-up went without, though the workspace can be used.
    pub warnings: Vec<String>,
    /// A merge that may have changed its target's files, and has been neither finished nor undone.
    pub merging: Option<git::merge::Intent>,
    /// Its last squash into the branch that it came from. Git has no record of what that took in.
    pub squashed: Option<git::merge::Squash>,
    /// Its folder is to go, whatever that holds.
    pub is_discarded: bool,
}

impl Workspace {
    /// Whether its folder, if it has one, is only what an unfinished checkout has left.
    pub fn is_partial(&self) -> bool {
        self.step == Some(setup::Step::Checkout)
    }

    /// Archived, but with its folder still in place.
    pub fn is_kept(&self) -> bool {
        self.status == Stage::Archived && self.error.is_some()
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Initializing,
    Ready,
    Failed,
    Archiving,
    Archived,
}

impl Presence {
    pub fn of(path: &Path) -> Self {
        if path.is_dir() { Self::Present } else { Self::Missing }
    }
}

impl Group {
    pub fn new(id: String, name: String, path: PathBuf, presence: Presence) -> Self {
        let now = time::now();
        Self {
            id,
            name,
            path,
            order_key: ids::order_key(),
            presence,
            version: 1,
            created_at: now,
            updated_at: now,
            archived_at: None,
            git: None,
        }
    }

    pub fn touch(&mut self) {
        self.version += 1;
        self.updated_at = time::now();
    }
}

pub fn check_name(name: &str) -> Refusable<String> {
    let name = name.trim();
    require!(
        (1..=LONGEST_NAME).contains(&name.chars().count()),
        Invalid,
        "A name must have 1 to {LONGEST_NAME} characters."
    );
    require!(
        !name.contains(|c| text::is_control(c) || text::is_invisible(c)),
        Invalid,
        "A name must have no control or format characters."
    );
    Ok(name.to_owned())
}

/// Names for a folder and a branch, best first. None can be read as an option or a path.
pub fn slugs(name: &str) -> impl Iterator<Item = String> + use<> {
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug: String = words.join("-").to_lowercase().chars().take(48).collect();
    let slug = match slug.trim_end_matches('-') {
        "" => "work".to_owned(),
        trimmed => trimmed.to_owned(),
    };
    (1..).map(move |count| if count == 1 { slug.clone() } else { format!("{slug}-{count}") })
}

/// The top of the repository or worktree that a folder is in, or else the folder.
pub fn root_of(folder: &Path) -> &Path {
    folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder)
}

/// Whether a folder is the top of a checkout, or is a bare repository.
pub fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists() || folder.join("HEAD").is_file() && folder.join("objects").is_dir()
}
