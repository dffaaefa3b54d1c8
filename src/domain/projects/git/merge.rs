//! Merging a worktree into a branch. All that can go wrong is looked for first, with nothing changed. Git then merges in
//! the branch's own checkout, as the user would have, and `undo` deals with a merge that stops half way.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::raw::{self, Entry};
use super::{Git, NOT_IN_SUBMODULES, on_disk};
use crate::util::text;

/// What Git keeps while it waits for the user to finish something, and the word for that.
const UNDER_WAY: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];
const MOST_NAMED: usize = 20;

/// A merge that is about to begin, with all that undoing it takes. This is stored.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "MergeIntent")]
pub struct Intent {
    pub checkout: PathBuf,
    /// The checkout is made for this merge, since the branch had none.
    pub is_scratch: bool,
    /// The target's commit.
    pub before: String,
    /// The commit that is merged.
    pub source: String,
    /// What the target's files will be.
    pub tree: String,
}

/// The target's commit `result` has all of the workspace's commit `source`. This is stored.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Squash {
    pub source: String,
    pub result: String,
}

pub enum Forecast {
    /// The target has it all.
    Nothing,
    Tree(String),
    Conflicts(Vec<PathBuf>),
}

/// Some paths, for a sentence.
pub fn named(paths: &[PathBuf]) -> String {
    let mut names: Vec<_> = paths.iter().take(MOST_NAMED).map(|path| text::one_line(&path.to_string_lossy())).collect();
    if paths.len() > MOST_NAMED {
        names.push(format!("{} more", paths.len() - MOST_NAMED));
    }
    text::listed(&names, "and")
}

impl Git {
    pub async fn target_commit(&self, project: &Path, branch: &str) -> Result<String> {
        let tip = self.tip(project, branch).await.ok().flatten();
        tip.with_context(|| format!("there is no branch {branch:?}. Name another with --into"))
    }

    /// Fails if Git is in the middle of something in a checkout.
    pub async fn require_at_rest(&self, checkout: &Path) -> Result<()> {
        let own = self.own_folder(checkout).await?;
        if let Some((_, what)) = UNDER_WAY.iter().find(|(file, _)| own.join(file).exists()) {
            bail!("a {what} is under way in {}. Finish it or abort it first", checkout.display());
        }
        let unmerged = self.pipe(checkout, &["ls-files", "--unmerged"], b"").await?;
        ensure!(unmerged.is_empty(), "{} has conflicts that are not resolved", checkout.display());
        Ok(())
    }

    /// Each path that differs from the last commit, and whether the difference is staged.
    async fn status(&self, checkout: &Path, untracked: &str) -> Result<Vec<(PathBuf, bool)>> {
        let status = ["status", "--porcelain", "-z", "--no-renames", untracked, NOT_IN_SUBMODULES];
        let listed = self.quietly().pipe(checkout, &status, b"").await?;
        // One that ends in a slash is another repository.
        let entries = raw::fields(&listed).filter(|entry| !entry.ends_with(b"/"));
        let read = |entry: &[u8]| Some((raw::path(entry.get(3..)?).to_owned(), !b" ?".contains(&entry[0])));
        Ok(entries.filter_map(read).collect())
    }

    pub async fn uncommitted(&self, worktree: &Path) -> Result<Vec<PathBuf>> {
        Ok(self.status(worktree, "--untracked-files=all").await?.into_iter().map(|(path, _)| path).collect())
    }

    /// `git add` would run Git inside submodules.
    async fn stage(&self, worktree: &Path, paths: &[PathBuf]) -> Result<()> {
        let mut list = Vec::new();
        for path in paths {
            raw::push(&mut list, "", path);
        }
        self.write_index(worktree, &["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &list).await
    }

    /// The commit that [`Self::commit_paths`] would make, on no branch.
    pub async fn draft_commit(&self, worktree: &Path, paths: &[PathBuf]) -> Result<String> {
        let index = self.scratch_index(worktree).await?;
        index.git.stage(worktree, paths).await?;
        let tree = index.git.run(worktree, &["write-tree"]).await?;
        self.loose_commit(worktree, &tree, &["HEAD"]).await
    }

    /// A commit that is only reckoned with, and never comes onto a branch.
    pub async fn loose_commit(&self, folder: &Path, tree: &str, parents: &[&str]) -> Result<String> {
        let mut make = vec!["commit-tree", "--no-gpg-sign", "-m", "Draft", tree];
        make.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        self.run(folder, &make).await
    }

    /// Whether a branch still has a squash, which the user may have taken back. Its commits may be pruned by now.
    pub async fn has_squash(&self, folder: &Path, branch: &str, squash: &Squash) -> bool {
        let is_in_branch = self.is_ancestor(folder, &squash.result, &format!("refs/heads/{branch}")).await;
        is_in_branch.unwrap_or(false) && self.commit(folder, &squash.source).await.is_ok()
    }

    pub async fn commit_paths(&self, worktree: &Path, paths: &[PathBuf], message: &str) -> Result<()> {
        self.stage(worktree, paths).await?;
        // A change that was staged and then taken back leaves nothing.
        if !self.test(worktree, &["diff-index", "--cached", "--quiet", "HEAD", "--"], b"").await?.0 {
            self.commit_staged(worktree, message).await?;
        }
        Ok(())
    }

    async fn commit_staged(&self, checkout: &Path, message: &str) -> Result<()> {
        self.write_index(checkout, &["commit", "--quiet", "--file=-"], message.as_bytes()).await
    }

    /// What merging two commits would give. It touches no checkout.
    pub async fn forecast(&self, folder: &Path, target: &str, source: &str, is_squash: bool) -> Result<Forecast> {
        if self.is_ancestor(folder, source, target).await? {
            return Ok(Forecast::Nothing);
        }
        let merge = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", target, source];
        let (is_clean, listed) = self.test(folder, &merge, b"").await?;
        let mut fields = raw::fields(&listed);
        let tree = String::from_utf8_lossy(fields.next().context("git merge-tree gave no tree")?).into_owned();
        if !is_clean {
            return Ok(Forecast::Conflicts(fields.map(|path| raw::path(path).to_owned()).collect()));
        }
        let is_empty = is_squash && tree == self.run(folder, &["rev-parse", &format!("{target}^{{tree}}")]).await?;
        Ok(if is_empty { Forecast::Nothing } else { Forecast::Tree(tree) })
    }

    pub(super) async fn is_ancestor(&self, folder: &Path, older: &str, newer: &str) -> Result<bool> {
        Ok(self.test(folder, &["merge-base", "--is-ancestor", older, newer], b"").await?.0)
    }

    /// The paths that a merge changes in its target.
    pub(super) async fn touched(&self, Intent { checkout, before, tree, .. }: &Intent) -> Result<Vec<Entry>> {
        let listed = self.pipe(checkout, &["diff-tree", "-r", "-z", "--no-renames", before, tree], b"").await?;
        Ok(raw::entries(&mut raw::fields(&listed).peekable()))
    }

    /// Fails if the merge would overwrite or commit anything of the user's in the target's checkout.
    pub async fn require_room(&self, intent: &Intent, is_squash: bool) -> Result<()> {
        let checkout = &intent.checkout;
        self.require_at_rest(checkout).await?;
        let touched = self.touched(intent).await?;
        let files = touched.iter().filter(|entry| entry.new_mode != raw::SUBMODULE_MODE);
        let paths: HashSet<_> = files.map(|entry| &entry.path).collect();
        let makes_commit = is_squash || !self.is_ancestor(checkout, &intent.before, &intent.source).await?;
        let mut in_the_way = Vec::new();
        let mut staged = Vec::new();
        for (path, is_staged) in self.status(checkout, "--untracked-files=no").await? {
            if paths.contains(&path) {
                in_the_way.push(path);
            } else if is_staged && makes_commit {
                staged.push(path);
            }
        }
        let folder = checkout.clone();
        in_the_way.extend(on_disk(move || Ok(untracked_in_the_way(&folder, &touched))).await?);
        in_the_way.sort();
        in_the_way.dedup();
        let checkout = checkout.display();
        ensure!(
            in_the_way.is_empty(),
            "it would overwrite uncommitted work in {checkout}: {}. Commit that or move it away first",
            named(&in_the_way)
        );
        ensure!(
            staged.is_empty(),
            "{checkout} has staged changes, in {}. Commit or unstage them first",
            named(&staged)
        );
        Ok(())
    }

    /// The message for a squash: that of its only commit, or else a title above their subjects.
    pub async fn squash_message(&self, worktree: &Path, since: &str, title: &str) -> Result<String> {
        let range = format!("{since}..HEAD");
        let log = ["log", "--no-show-signature", "--no-merges", "--reverse", "-z", "--format=%B", &range, "--"];
        let log = self.run(worktree, &log).await?;
        let messages: Vec<_> = log.split_terminator('\0').collect();
        if let [only] = messages[..] {
            return Ok(only.to_owned());
        }
        let subjects = messages.iter().filter_map(|message| message.lines().next());
        Ok(format!("{title}\n\n{}", subjects.map(|subject| format!("* {subject}\n")).collect::<String>()))
    }

    /// Returns the target's new commit.
    pub async fn merge(&self, intent: &Intent, message: &str, is_squash: bool) -> Result<String> {
        let Intent { checkout, before, source, .. } = intent;
        ensure!(self.commit(checkout, "HEAD").await? == *before, "the branch has just moved. Try again");
        let merge = ["merge", "--quiet", "--no-autostash", "--no-overwrite-ignore", "--no-edit"];
        if is_squash {
            self.run(checkout, &[&merge[..], &["--squash", "--ff", source]].concat()).await?;
            self.commit_staged(checkout, message).await?;
        } else {
            self.run(checkout, &[&merge[..], &["--no-squash", "--commit", "-m", message, source]].concat()).await?;
        }
        self.commit(checkout, "HEAD").await
    }
}

/// What Git does not track, and stands where the merge adds a file. Git itself would overwrite an ignored one.
fn untracked_in_the_way(checkout: &Path, touched: &[Entry]) -> Vec<PathBuf> {
    let deleted: HashSet<_> = touched.iter().filter(|entry| entry.status == 'D').map(|entry| &*entry.path).collect();
    let mut found = Vec::new();
    for added in touched.iter().filter(|entry| entry.status == 'A') {
        let is_file = |path: &&Path| checkout.join(path).symlink_metadata().is_ok_and(|found| !found.is_dir());
        // From the top, so that no symlink is followed.
        match added.path.ancestors().filter(is_file).last() {
            Some(file) => found.push(file.to_owned()),
            None if added.new_mode == raw::SUBMODULE_MODE => {}
            None => files_below(checkout, &added.path, &mut found),
        }
    }
    found.retain(|path| !deleted.contains(&**path));
    found
}

fn files_below(checkout: &Path, folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in std::fs::read_dir(checkout.join(folder)).into_iter().flatten().flatten() {
        let path = folder.join(entry.file_name());
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files_below(checkout, &path, found)
        } else {
            found.push(path)
        }
    }
}
