//! Making a worktree, in steps, so that what a repository needs can be put in place between them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Git, on_disk, raw};
use crate::domain::projects;
use crate::util::files;

/// How the names of Git's own things in its folder begin, apart from those in capitals, such as `HEAD`.
const GITS_OWN: [&str; 23] = [
    "branches",
    "common",
    "config",
    "description",
    "fsmonitor",
    "gc.",
    "gitdir",
    "hooks",
    "index",
    "info",
    "locked",
    "logs",
    "modules",
    "objects",
    "packed-refs",
    "rebase-",
    "ref",
    "remotes",
    "rr-cache",
    "sequencer",
    "shallow",
    "sharedindex.",
    "worktrees",
];

/// Where a workspace began. This is stored.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "WorkspaceOrigin")]
pub struct Origin {
    /// The branch that was made for it.
    pub branch: String,
    pub commit: String,
    /// The branch that it came from. There is none if it began at a tag or a bare commit.
    pub target: Option<String>,
}

impl Git {
    /// Chooses a free branch for a workspace of this name, and finds what `base` stands for. It changes nothing.
    pub async fn choose_origin(&self, project: &Path, name: &str, base: Option<&str>) -> Result<Origin> {
        let commit = self.commit(project, base.unwrap_or("HEAD")).await?;
        let mut names = projects::slugs(name).peekable();
        let like = format!("refs/heads/{}*", names.peek().context("the branch has no name")?);
        let list = ["for-each-ref", "--format=%(refname:lstrip=2)", &like, &format!("{like}/**")];
        let branches = self.run(project, &list).await?;
        // A branch `a/b` takes the name `a` too.
        let taken: HashSet<_> = branches.lines().filter_map(|branch| branch.split('/').next()).collect();
        let branch = names.find(|name| !taken.contains(name.as_str())).context("every name for the branch is taken")?;
        Ok(Origin { branch, commit, target: self.branch_behind(project, base).await? })
    }

    /// The local branch that a base names. For `origin/main`, that is `main`.
    pub async fn branch_behind(&self, project: &Path, base: Option<&str>) -> Result<Option<String>> {
        let ask =
            ["rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", base.unwrap_or("HEAD")];
        let name = self.find(project, &ask).await?.unwrap_or_default();
        let of_remote = || Some(name.strip_prefix("refs/remotes/")?.split_once('/')?.1);
        let Some(branch) = name.strip_prefix("refs/heads/").or_else(of_remote) else { return Ok(None) };
        Ok(self.tip(project, branch).await?.map(|_| branch.to_owned()))
    }

    pub async fn has_branch(&self, project: &Path, branch: &str) -> Result<bool> {
        Ok(self.tip(project, branch).await?.is_some())
    }

    /// Puts an empty worktree on record. With a `start`, its branch is made there.
    pub async fn add_worktree(&self, project: &Path, path: &Path, branch: &str, start: Option<&str>) -> Result<()> {
        let path = path.to_string_lossy();
        let rest = match start {
            Some(commit) => vec!["-b", branch, "--", &path, commit],
            None => vec!["--", &path, branch],
        };
        self.run(project, &[&["worktree", "add", "--quiet", "--no-checkout"], &rest[..]].concat()).await.map(drop)
    }

    /// Writes the files of an empty worktree.
    pub async fn fill_worktree(&self, project: &Path, path: &Path) -> Result<()> {
        self.share_filters_files(project, path).await?;
        self.write_index(path, &["reset", "--hard", "--quiet", "--no-recurse-submodules"], b"").await
    }

    /// A filter such as git-crypt looks for its key in the checkout's own Git folder, and a worktree's has none. So all
    /// that other programs have put in the main Git folder is linked from there.
    async fn share_filters_files(&self, project: &Path, path: &Path) -> Result<()> {
        if self.find(project, &["config", "--local", "--includes", "--get-regexp", r"^filter\."]).await?.is_none() {
            return Ok(());
        }
        let folders = self.folders(project, path).await?;
        on_disk(move || {
            for entry in files::entries(&folders.common)? {
                let link = folders.own.join(entry.file_name());
                if !is_gits_own(&entry.file_name().to_string_lossy()) && link.symlink_metadata().is_err() {
                    std::os::unix::fs::symlink(entry.path(), link)?;
                }
            }
            Ok(())
        })
        .await
    }

    /// As `git worktree add` would have: it is the project's hook that runs, and not one from the worktree's branch.
    pub async fn run_checkout_hook(&self, project: &Path, path: &Path) -> Result<()> {
        let hooks = project.join(self.run(project, &["rev-parse", "--git-path", "hooks"]).await?);
        let commit = self.commit(path, "HEAD").await?;
        let nothing = "0".repeat(commit.len());
        let run = ["hook", "run", "--ignore-missing", "post-checkout", "--", &nothing, &commit, "1"];
        self.with_setting(&format!("core.hooksPath={}", hooks.display())).run(path, &run).await.map(drop)
    }

    /// Whether a worktree is at just the files that the user has in `main`. That is judged by the index there, since
    /// a sandboxed command can move any branch.
    pub async fn mirrors(&self, main: &Path, worktree: &Path) -> Result<bool> {
        let commit = self.commit(worktree, "HEAD").await?;
        Ok(self.quietly().test(main, &["diff-index", "--cached", "--quiet", &commit, "--"], b"").await?.0)
    }

    /// Copies the ignored files that match the patterns from one checkout to another. It replaces none. Returns those
    /// that it has left out for being in one of the `hidden` places, since a copy would not be hidden.
    pub async fn copy_ignored(
        &self,
        from: &Path,
        to: &Path,
        patterns: &[String],
        hidden: Vec<PathBuf>,
    ) -> Result<Vec<PathBuf>> {
        if patterns.is_empty() || self.is_bare(from).await? {
            return Ok(Vec::new());
        }
        let mut list = vec!["--glob-pathspecs", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"];
        list.extend(patterns.iter().map(String::as_str));
        let matching = self.pipe(from, &list, b"").await?;
        // One that the worktree's branch does not ignore would be committed with the work.
        let (_, ignored) = self.test(to, &["check-ignore", "-z", "--stdin"], &matching).await?;
        let from = from.to_owned();
        let to = to.to_owned();
        on_disk(move || {
            let hidden: Vec<_> = hidden.iter().filter_map(|place| place.canonicalize().ok()).collect();
            let mut left_out = Vec::new();
            for file in raw::paths(&ignored) {
                let real = from.join(file).canonicalize();
                if real.is_ok_and(|real| hidden.iter().any(|place| real.starts_with(place))) {
                    left_out.push(file.to_owned());
                } else {
                    copy(&from, &to, file).with_context(|| format!("{} cannot be copied", file.display()))?;
                }
            }
            Ok(left_out)
        })
        .await
    }
}

fn is_gits_own(name: &str) -> bool {
    name.starts_with(char::is_uppercase) || name.ends_with(".lock") || GITS_OWN.iter().any(|own| name.starts_with(own))
}

fn copy(from: &Path, to: &Path, file: &Path) -> Result<()> {
    let original = from.join(file);
    if !original.is_file() || to.join(file).symlink_metadata().is_ok() {
        return Ok(());
    }
    // The branch may have a symlink on the way.
    let destination = to.join(projects::files::resolve(to, file, true)?);
    std::fs::create_dir_all(destination.parent().unwrap_or(to))?;
    // Beside the worktree, so that a crash leaves neither half a file nor a stray secret in it.
    let whole = tempfile::NamedTempFile::new_in(to.parent().unwrap_or(to))?;
    std::fs::copy(original, &whole)?;
    whole.persist(destination)?;
    Ok(())
}
