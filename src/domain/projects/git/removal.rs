//! Whether a worktree holds work that is nowhere else, and removing it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Git, NOT_IN_SUBMODULES, on_disk};
use crate::domain::projects::rebuilt;
use crate::util::files;

impl Git {
    /// Removes the folder, whatever it holds, and Git's record of it. Either may be gone already.
    ///
    /// The folder is first moved aside in one step. So a crash never leaves half a worktree, in which the missing files
    /// would look like work, and calling this again finishes the job.
    pub async fn remove_worktree(&self, project: &Path, path: &Path) -> Result<()> {
        let aside = set_aside(path);
        let delete = |folder: PathBuf| {
            on_disk(move || {
                let deleted = files::optional(fs::remove_dir_all(&folder));
                deleted.map(drop).with_context(|| format!("{} cannot be deleted", folder.display()))
            })
        };
        delete(aside.clone()).await?;
        files::optional(tokio::fs::rename(path, &aside).await).context("it cannot be moved")?;
        // Not `prune`, which would also forget the user's own worktrees on a disk that is not mounted.
        if project.is_dir() && self.checkouts(project).await?.iter().any(|checkout| checkout.path == path) {
            self.run(project, &["worktree", "remove", "--force", "--force", "--", &path.to_string_lossy()]).await?;
        }
        delete(aside).await
    }

    /// Deletes a branch if it is still at the commit where it began.
    pub async fn remove_unused_branch(&self, project: &Path, branch: &str, start: &str) -> Result<()> {
        let is_unused = self.tip(project, branch).await?.as_deref() == Some(start);
        if is_unused && self.checkout_of(project, branch).await?.is_none() {
            self.run(project, &["branch", "--delete", "--force", "--", branch]).await?;
        }
        Ok(())
    }

    /// Fails if the user has told Git to keep the worktree.
    pub async fn require_unlocked(&self, project: &Path, path: &Path) -> Result<()> {
        let checkouts = if project.is_dir() { self.checkouts(project).await? } else { Vec::new() };
        let is_locked = checkouts.iter().any(|checkout| checkout.path == path && checkout.is_locked);
        ensure!(!is_locked, "it is locked, until `git worktree unlock`");
        Ok(())
    }

    /// Fails if the worktree has commits that the project's own checkout lacks.
    pub async fn require_merged(&self, project: &Path, path: &Path) -> Result<()> {
        let unmerged = format!("{}..HEAD", self.commit(project, "HEAD").await?);
        ensure!(self.run(path, &["rev-list", "-1", &unmerged]).await?.is_empty(), "it has commits that are not merged");
        Ok(())
    }

    /// Fails if the worktree holds work that is nowhere else.
    pub async fn require_no_work(&self, project: &Path, path: &Path) -> Result<()> {
        let git = self.quietly();
        let own = git.folders(project, path).await?.own;
        let main = git.main_checkout(project).await?;
        git.require_clean(path, &main).await?;
        let holders = git.run(path, &["for-each-ref", "--count=1", "--contains=HEAD"]).await?;
        ensure!(!holders.is_empty(), "it has commits that are on no branch");
        git.require_no_work_in_submodules(path, &own, &main).await
    }

    /// Fails if a checkout has files that are neither committed, nor rebuilt, nor the same as those in `main`.
    pub(super) async fn require_clean(&self, path: &Path, main: &Path) -> Result<()> {
        // Both are dry runs, and they differ exactly when an ignored folder holds a repository.
        let spared = self.run(path, &["clean", "-ndX"]).await?;
        let forced = self.run(path, &["clean", "-ndffX"]).await?;
        ensure!(spared == forced, "it has another Git checkout inside it");
        // The options overrule settings that would hide a change.
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=normal",
            NOT_IN_SUBMODULES,
            "--ignored=matching",
        ];
        let status = self.run(path, &status).await?;
        let worktree = path.to_owned();
        let main = main.to_owned();
        let first_work = move || {
            Ok(status.split_terminator('\0').find_map(|entry| match entry.split_at_checked(3)? {
                ("!! ", file) if rebuilt::is_expendable(&worktree, file.as_ref()) => None,
                ("!! ", file) if main != worktree && rebuilt::is_copy(&worktree.join(file), &main.join(file)) => None,
                ("!! ", file) => Some(format!("{file}, which Git ignores")),
                (_, file) => Some(file.to_owned()),
            }))
        };
        if let Some(work) = on_disk(first_work).await? {
            bail!("it has uncommitted work, such as {work}");
        }
        if let Some(file) = self.hidden_change(path).await? {
            bail!("it has uncommitted work, such as {file}, which Git was told to take for unchanged");
        }
        Ok(())
    }

    /// A file that was edited under `--skip-worktree` or `--assume-unchanged`. A fresh index has neither mark.
    async fn hidden_change(&self, path: &Path) -> Result<Option<String>> {
        let scratch = tempfile::tempdir()?;
        let fresh = self.on_index(&scratch.path().join("index"));
        fresh.run(path, &["read-tree", "HEAD"]).await?;
        let differing =
            ["-c", "diff.autoRefreshIndex=true", "diff", "--name-only", "-z", "--diff-filter=d", NOT_IN_SUBMODULES];
        for file in fresh.run(path, &differing).await?.split_terminator('\0') {
            // One without a mark differs only by its line endings, since `status` has passed it.
            if !self.run(path, &["--literal-pathspecs", "ls-files", "-v", "--", file]).await?.starts_with('H') {
                return Ok(Some(file.to_owned()));
            }
        }
        Ok(None)
    }
}

/// No workspace's folder begins with a dot.
fn set_aside(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.removed", path.file_name().unwrap_or_default().display()))
}
