//! The Git commands behind projects and worktrees. This file has the questions that the others share.

pub mod changes;
pub mod checkout;
mod command;
pub mod merge;
mod raw;
mod removal;
mod submodules;
mod undo;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::util::worktree::{self, GitFolders};
pub use command::Git;

/// A submodule has a configuration of its own, which may name programs. So Git is kept from looking inside one.
const NOT_IN_SUBMODULES: &str = "--ignore-submodules=dirty";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Position {
    pub ahead: u64,
    pub behind: u64,
    pub detached: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream: Option<String>,
}

/// One of a repository's checkouts, as Git has it on record. Its folder may be gone.
#[derive(Default)]
struct Checkout {
    path: PathBuf,
    branch: Option<String>,
    is_locked: bool,
}

impl Git {
    /// A bare repository counts as its own top, and so does a folder whose `.git` leads to one.
    pub async fn top_level(&self, folder: &Path) -> Result<PathBuf> {
        if super::is_repository(folder) && self.is_bare(folder).await? {
            return Ok(folder.to_owned());
        }
        Ok(self.run(folder, &["rev-parse", "--show-toplevel"]).await?.into())
    }

    async fn is_bare(&self, folder: &Path) -> Result<bool> {
        Ok(self.run(folder, &["rev-parse", "--is-bare-repository"]).await? == "true")
    }

    /// `None` outside a repository, and before its first commit.
    pub async fn position(&self, folder: &Path) -> Option<Position> {
        if !super::is_repository(folder) {
            return None;
        }
        let format = "--format=%(HEAD)%00%(refname:lstrip=2)%00%(upstream:short)%00%(upstream:track,nobracket)";
        let branches = self.run(folder, &["for-each-ref", "--points-at=HEAD", format, "refs/heads"]).await.ok()?;
        let Some(current) = branches.lines().find_map(|line| line.strip_prefix("*\0")) else {
            return Some(Position { detached: true, ..Position::default() });
        };
        let [branch, upstream, track] = current.split('\0').collect::<Vec<_>>()[..] else { return None };
        let count = |word| track.split(", ").find_map(|part| part.strip_prefix(word)?.parse().ok()).unwrap_or(0);
        let upstream = Some(upstream.to_owned()).filter(|upstream| !upstream.is_empty());
        Some(Position {
            ahead: count("ahead "),
            behind: count("behind "),
            detached: false,
            branch: Some(branch.into()),
            upstream,
        })
    }

    pub async fn commit(&self, folder: &Path, name: &str) -> Result<String> {
        let commit =
            self.run(folder, &["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).await;
        commit.with_context(|| format!("{name:?} is not a commit of this repository"))
    }

    /// The commit of a local branch, if there is such a branch.
    async fn tip(&self, folder: &Path, branch: &str) -> Result<Option<String>> {
        let name = format!("refs/heads/{branch}");
        if !self.test(folder, &["show-ref", "--verify", "--quiet", &name], b"").await?.0 {
            return Ok(None);
        }
        self.commit(folder, &name).await.map(Some)
    }

    /// The full name of the branch that is checked out, or else the commit.
    pub async fn head(&self, folder: &Path) -> Result<String> {
        match self.find(folder, &["symbolic-ref", "--quiet", "HEAD"]).await? {
            Some(branch) => Ok(branch),
            None => self.commit(folder, "HEAD").await,
        }
    }

    async fn common_folder(&self, project: &Path) -> Result<PathBuf> {
        Ok(project.join(self.run(project, &["rev-parse", "--git-common-dir"]).await?).canonicalize()?)
    }

    /// Where a checkout keeps its own state, such as its index.
    async fn own_folder(&self, checkout: &Path) -> Result<PathBuf> {
        Ok(self.run(checkout, &["rev-parse", "--absolute-git-dir"]).await?.into())
    }

    /// Fails unless the worktree still leads to its project's repository. Git runs programs that a repository's
    /// configuration names, so it is not run in one that a sandboxed command may have put there.
    pub async fn folders(&self, project: &Path, worktree: &Path) -> Result<GitFolders> {
        let common = self.common_folder(project).await?;
        let found = worktree::git_folders(worktree).filter(|found| found.common == common);
        found.context("its .git no longer leads to its project")
    }

    async fn checkouts(&self, project: &Path) -> Result<Vec<Checkout>> {
        let listed = self.run(project, &["worktree", "list", "--porcelain", "-z"]).await?;
        let read = |record: &str| {
            let mut checkout = Checkout::default();
            for line in record.split('\0') {
                match line.split_once(' ').unwrap_or((line, "")) {
                    ("worktree", path) => checkout.path = path.into(),
                    ("branch", name) => checkout.branch = name.strip_prefix("refs/heads/").map(str::to_owned),
                    ("locked", _) => checkout.is_locked = true,
                    _ => {}
                }
            }
            checkout
        };
        Ok(listed.split_terminator("\0\0").map(read).collect())
    }

    /// The folder in which a branch is checked out, if there is one.
    pub async fn checkout_of(&self, project: &Path, branch: &str) -> Result<Option<PathBuf>> {
        let checkouts = self.checkouts(project).await?;
        let found = checkouts.into_iter().find(|checkout| checkout.branch.as_deref() == Some(branch));
        // Git lists the main checkout of a submodule, or of any repository that is kept apart, by its Git folder.
        let common = self.common_folder(project).await?;
        Ok(found.map(|checkout| if checkout.path == common { project.to_owned() } else { checkout.path }))
    }

    /// Where a project has the user's own files. For a bare repository, that is the checkout of its default branch.
    pub async fn main_checkout(&self, project: &Path) -> Result<PathBuf> {
        if !self.is_bare(project).await? {
            return Ok(project.to_owned());
        }
        let head = self.head(project).await?;
        let checkout = self.checkout_of(project, head.trim_start_matches("refs/heads/")).await?;
        Ok(checkout.filter(|folder| folder.is_dir()).unwrap_or_else(|| project.to_owned()))
    }
}

/// File work, off the caller's thread.
async fn on_disk<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}
