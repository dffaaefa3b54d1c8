//! Putting a checkout back after a merge that stopped half way, because a hook refused it or something was killed.
//!
//! `git merge --abort` will not do. It knows nothing of a squash or a fast-forward, nor of files that were written
//! before the index was, and it drops what the user has staged since.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::merge::Intent;
use super::raw::{self, Entry};
use super::{Git, NOT_IN_SUBMODULES, on_disk};
use crate::util::files;

impl Git {
    /// Undoes the merge, unless it was committed. Only a file that is as the merge would have it, or that the merge
    /// had not yet written, is put back. Returns those of its paths that someone has changed in another way.
    pub async fn settle_merge(&self, intent: &Intent) -> Result<Vec<PathBuf>> {
        let Intent { checkout, before, source, .. } = intent;
        if !checkout.is_dir() {
            return Ok(Vec::new());
        }
        let git = self.quietly();
        let under_way = git.find(checkout, &["rev-parse", "--verify", "--quiet", "MERGE_HEAD"]).await?;
        if under_way.as_ref().is_some_and(|other| other != source) {
            return Ok(Vec::new());
        }
        if git.commit(checkout, "HEAD").await? != *before {
            // Git runs the post-merge hook before it tidies up.
            if under_way.is_some() && git.is_ancestor(checkout, source, "HEAD").await? {
                git.run(checkout, &["merge", "--quit"]).await?;
            }
            return Ok(Vec::new());
        }
        let left = git.put_back(intent).await?;
        git.run(checkout, &["merge", "--quit"]).await?;
        files::optional(fs::remove_file(git.own_folder(checkout).await?.join("SQUASH_MSG")))?;
        Ok(left)
    }

    async fn put_back(&self, intent: &Intent) -> Result<Vec<PathBuf>> {
        let Intent { checkout, before, tree, .. } = intent;
        let mut touched = self.touched(intent).await?;
        self.unstage(checkout, before, &touched).await?;

        touched.retain(|entry| entry.old_mode != raw::SUBMODULE_MODE && entry.new_mode != raw::SUBMODULE_MODE);
        let unlike_merged = self.unlike(checkout, tree).await?;
        let unlike_before = self.unlike(checkout, before).await?;
        let folder = checkout.clone();
        let (restored, left) = on_disk(move || {
            let mut restored = Vec::new();
            let mut left = Vec::new();
            for Entry { path, status, .. } in touched {
                let found = folder.join(&path).symlink_metadata().ok().filter(|found| !found.is_dir());
                let is_unwritten = found.as_ref().is_none_or(|found| found.len() == 0);
                let is_merged = status != 'D' && !unlike_merged.contains(&path);
                if !is_unwritten && !is_merged {
                    if status == 'A' || unlike_before.contains(&path) {
                        left.push(path);
                    }
                } else if status != 'A' {
                    raw::push(&mut restored, "", &path);
                } else if found.is_some() {
                    remove_with_empty_folders(&folder, &path)?;
                }
            }
            Ok((restored, left))
        })
        .await?;
        self.write_index(checkout, &["checkout-index", "--force", "--index", "-z", "--stdin"], &restored).await?;
        Ok(left)
    }

    /// Gives the merge's paths the entries that they had in the index, and leaves all others.
    async fn unstage(&self, checkout: &Path, before: &str, touched: &[Entry]) -> Result<()> {
        let staged = self.pipe(checkout, &["diff-index", "--cached", "--name-only", "-z", before, "--"], b"").await?;
        let staged: HashSet<_> = raw::paths(&staged).collect();
        let mut entries = Vec::new();
        for entry in touched.iter().filter(|entry| staged.contains(&*entry.path)) {
            raw::push(&mut entries, &format!("{} {}\t", entry.old_mode, entry.old_object), &entry.path);
        }
        self.write_index(checkout, &["update-index", "-z", "--index-info"], &entries).await
    }

    /// The files of a tree that the checkout has with another content.
    async fn unlike(&self, checkout: &Path, tree: &str) -> Result<HashSet<PathBuf>> {
        let index = self.scratch_index(checkout).await?;
        let git = index.git.with_setting("diff.autoRefreshIndex=true");
        git.run(checkout, &["read-tree", "--reset", "-i", tree]).await?;
        let listed = git.pipe(checkout, &["diff", "--name-only", "-z", "--no-renames", NOT_IN_SUBMODULES], b"").await?;
        Ok(raw::paths(&listed).map(Path::to_owned).collect())
    }
}

fn remove_with_empty_folders(checkout: &Path, file: &Path) -> Result<()> {
    fs::remove_file(checkout.join(file))?;
    for folder in file.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()) {
        if fs::remove_dir(checkout.join(folder)).is_err() {
            break;
        }
    }
    Ok(())
}
