//! A worktree's submodules. Each is a repository of its own, which goes when the worktree does.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Git, on_disk, raw};
use crate::util::files;

/// The settings that a clone begins with, and a few more that name no program, by their section and their last word.
const PLAIN_SETTINGS: [(&str, &[&str]); 7] = [
    (
        "core",
        &[
            "repositoryformatversion",
            "filemode",
            "bare",
            "logallrefupdates",
            "worktree",
            "ignorecase",
            "symlinks",
            "precomposeunicode",
        ],
    ),
    ("extensions", &["objectformat", "refstorage"]),
    ("remote", &["url", "pushurl", "fetch"]),
    ("branch", &["remote", "merge"]),
    ("submodule", &["url", "active"]),
    ("user", &["name", "email"]),
    ("lfs", &["repositoryformatversion"]),
];

impl Git {
    /// Checks out each submodule that the main checkout has, from the copy there. So it needs no network, and no
    /// password. Returns a sentence for each that it could not.
    pub async fn copy_submodules(&self, main: &Path, worktree: &Path) -> Result<Vec<String>> {
        let mut failures = Vec::new();
        let mut pending = vec![PathBuf::new()];
        while let Some(above) = pending.pop() {
            for (name, path) in self.declared_submodules(&worktree.join(&above)).await? {
                let submodule = above.join(&path);
                let original = main.join(&submodule);
                if !original.join(".git").exists() {
                    continue;
                }
                match self.copy_submodule(&worktree.join(&above), &name, &path, &original).await {
                    Ok(()) => pending.push(submodule),
                    Err(why) => failures.push(format!("The submodule {} is not ready: {why:#}", submodule.display())),
                }
            }
        }
        Ok(failures)
    }

    /// The name and path of each in `.gitmodules` that the checkout really has.
    async fn declared_submodules(&self, checkout: &Path) -> Result<Vec<(String, String)>> {
        if !checkout.join(".gitmodules").is_file() {
            return Ok(Vec::new());
        }
        let present = self.submodules(checkout).await?;
        let list = ["config", "--file", ".gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$"];
        let listed = self.find(checkout, &list).await?.unwrap_or_default();
        let read = |setting: &str| {
            let (key, path) = setting.split_once('\n')?;
            let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
            present.contains(&path.into()).then(|| (name.to_owned(), path.to_owned()))
        };
        Ok(listed.split_terminator('\0').filter_map(read).collect())
    }

    async fn copy_submodule(&self, checkout: &Path, name: &str, path: &str, original: &Path) -> Result<()> {
        let local = self
            .with_setting("protocol.file.allow=always")
            .with_setting(&format!("submodule.{name}.active=true"))
            .with_setting(&format!("submodule.{name}.url={}", original.display()));
        let update = ["--literal-pathspecs", "submodule", "--quiet", "update", "--no-fetch", "--checkout", "--", path];
        let updated = local.run(checkout, &update).await;
        // Also after a failure, so that `git submodule update` can fetch what the copy lacked.
        let copy = checkout.join(path);
        if copy.join(".git").exists()
            && let Some(url) = self.find(original, &["config", "remote.origin.url"]).await?
        {
            self.run(&copy, &["config", "--", "remote.origin.url", &url]).await?;
        }
        updated.map(drop)
    }

    /// The paths of a checkout's submodules, whether or not they are checked out.
    async fn submodules(&self, checkout: &Path) -> Result<Vec<PathBuf>> {
        let index = self.pipe(checkout, &["ls-files", "--stage", "-z"], b"").await?;
        let links = raw::fields(&index).filter(|entry| entry.starts_with(raw::SUBMODULE_MODE.as_bytes()));
        Ok(links
            .filter_map(|entry| Some(raw::path(entry.splitn(2, |&byte| byte == b'\t').nth(1)?).to_owned()))
            .collect())
    }

    /// `own` is the worktree's own Git folder.
    pub(super) async fn require_no_work_in_submodules(&self, worktree: &Path, own: &Path, main: &Path) -> Result<()> {
        let mut checked = HashSet::new();
        let mut pending = self.submodules(worktree).await?;
        while let Some(submodule) = pending.pop() {
            let path = worktree.join(&submodule);
            let in_submodule = || format!("of its submodule {}", submodule.display());
            if !path.join(".git").exists() {
                let is_empty = files::optional(files::entries(&path))?.is_none_or(|entries| entries.is_empty());
                ensure!(is_empty, "it has uncommitted work in {}", submodule.display());
                continue;
            }
            self.require_no_work_in_submodule(&path, &main.join(&submodule)).await.with_context(in_submodule)?;
            checked.insert(self.own_folder(&path).await?);
            pending.extend(self.submodules(&path).await?.into_iter().map(|inner| submodule.join(inner)));
        }
        let modules = own.join("modules");
        if let Some(other) = on_disk(move || Ok(other_repository(&modules, &checked))).await? {
            bail!("it has the repository of a submodule that is no longer checked out, in {}", other.display());
        }
        Ok(())
    }

    async fn require_no_work_in_submodule(&self, path: &Path, original: &Path) -> Result<()> {
        // A sandboxed command may have written these, so they are read before Git does anything that could obey them.
        let settings = self.run(path, &["config", "--local", "--list", "--name-only"]).await?;
        if let Some(setting) = settings.lines().find(|setting| !is_plain(setting)) {
            bail!("it has a setting of its own, {setting}");
        }
        self.require_clean(path, original).await?;
        let unpushed = self.pipe(path, &["rev-list", "--all", "--not", "--remotes"], b"").await?;
        if unpushed.is_empty() {
            return Ok(());
        }
        let are_in_original = original.join(".git").exists()
            && !self.pipe(original, &["cat-file", "--batch-check=%(objecttype)"], &unpushed).await.map(has_missing)?;
        ensure!(are_in_original, "it has commits that are nowhere else");
        Ok(())
    }
}

fn has_missing(answers: Vec<u8>) -> bool {
    String::from_utf8_lossy(&answers).lines().any(|answer| answer.ends_with(" missing"))
}

fn is_plain(setting: &str) -> bool {
    let section = setting.split('.').next().unwrap_or_default();
    let word = setting.rsplit('.').next().unwrap_or_default();
    PLAIN_SETTINGS.iter().any(|(plain, words)| section == *plain && words.contains(&word))
}

/// A repository below a `modules` folder that is not among these.
fn other_repository(folder: &Path, known: &HashSet<PathBuf>) -> Option<PathBuf> {
    if known.contains(folder) {
        return other_repository(&folder.join("modules"), known);
    }
    if folder.join("HEAD").is_file() {
        return Some(folder.to_owned());
    }
    let entries = files::entries(folder).ok()?;
    let mut inner = entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    inner.find_map(|entry| other_repository(&entry.path(), known))
}
