//! All that a worktree has changed, committed or not. Looking at it writes nothing to the repository.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::raw::{self, Entry};
use super::{Git, NOT_IN_SUBMODULES, on_disk};
use crate::util::files;

/// The lines of a larger file are neither counted nor shown. Git would hold both versions, and take seconds.
pub const LARGEST_FILE: u64 = 2 << 20;
/// The options overrule settings that would change the format, or run another program.
const DIFF: [&str; 10] = [
    "diff",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-relative",
    "--submodule=short",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "-l1000",
    NOT_IN_SUBMODULES,
];
const FILE_HEADING: &[u8] = b"\ndiff --git ";

pub struct Changes {
    /// The commit that the worktree is compared with.
    pub base: String,
    /// How many commits it has made since.
    pub commits: u64,
    /// By path.
    pub files: Vec<ChangedFile>,
    pub patch: Patch,
}

pub struct ChangedFile {
    pub path: PathBuf,
    /// Its former path, if it was renamed.
    pub from: Option<PathBuf>,
    /// Git's letter, such as `A` or `D`.
    pub status: char,
    pub content: Content,
}

#[derive(Clone, Copy)]
pub enum Content {
    Lines { added: u64, removed: u64 },
    Binary,
    TooLarge,
}

#[derive(Default)]
pub struct Patch {
    pub text: String,
    /// It ends before the changes do.
    pub is_cut: bool,
}

/// Which part of the changes is wanted.
#[derive(Default)]
pub struct Selection {
    /// Files or folders. With none, all.
    pub paths: Vec<String>,
    /// With 0, no patch is made.
    pub patch_bytes: usize,
}

/// A copy of a checkout's index, which can be changed freely.
pub(super) struct ScratchIndex {
    pub git: Git,
    _folder: TempDir,
}

impl Git {
    /// The newest commit of the worktree that is known elsewhere too: in the branch `target`, or as one of `commits`.
    /// So what the worktree has taken from its target since it began does not count as its own.
    pub async fn base(&self, worktree: &Path, target: Option<&str>, mut commits: Vec<String>) -> Result<String> {
        if let Some(target) = target {
            commits.extend(self.tip(worktree, target).await?);
        }
        let mut ask = vec!["merge-base", "HEAD"];
        ask.extend(commits.iter().map(String::as_str));
        self.find(worktree, &ask).await?.context("it has no commit in common with its base")
    }

    pub async fn changes(&self, worktree: &Path, base: String, selection: &Selection) -> Result<Changes> {
        let commits = self.run(worktree, &["rev-list", "--count", &format!("{base}..HEAD")]).await?.parse()?;
        let mut paths: Vec<_> = selection.paths.iter().map(|path| format!(":(literal){path}")).collect();
        let index = self.scratch_index(worktree).await?;
        let git = index.git.with_setting("diff.autoRefreshIndex=true").with_setting("core.quotePath=false");
        git.list_untracked(worktree, &base, &paths).await?;

        let listed =
            git.pipe(worktree, &diff(&["--raw", "-z", "--no-abbrev", "--no-renames"], &base, &paths), b"").await?;
        let all = raw::entries(&mut raw::fields(&listed).peekable());
        if all.is_empty() {
            return Ok(Changes { base, commits, files: Vec::new(), patch: Patch::default() });
        }
        let too_large = git.too_large(worktree, all).await?;
        paths.extend(too_large.iter().map(|entry| format!(":(exclude,literal){}", entry.path.display())));

        let counted = git.pipe(worktree, &diff(&["--raw", "--numstat", "-z", "-M"], &base, &paths), b"").await?;
        let mut files = read_counts(&counted);
        files.extend(too_large.into_iter().map(|entry| ChangedFile::new(entry, Content::TooLarge)));
        files.sort_by(|left, right| left.path.as_os_str().cmp(right.path.as_os_str()));
        let patch = git.patch(worktree, &diff(&["-M", "--unified=3"], &base, &paths), selection.patch_bytes).await?;
        Ok(Changes { base, commits, files, patch })
    }

    pub(super) async fn scratch_index(&self, checkout: &Path) -> Result<ScratchIndex> {
        let original = self.own_folder(checkout).await?.join("index");
        let folder = tempfile::tempdir()?;
        let copy = folder.path().join("index");
        let git = self.on_index(&copy);
        on_disk(move || {
            let Some(mut original) = files::optional(File::open(original))? else { return Ok(()) };
            let mut copy = File::create(copy)?;
            std::io::copy(&mut original, &mut copy)?;
            // By this time Git knows the files that may have changed in the very moment of its writing.
            Ok(copy.set_modified(original.metadata()?.modified()?)?)
        })
        .await?;
        Ok(ScratchIndex { git, _folder: folder })
    }

    /// Enters the untracked files in the index, unread. Such an entry has no size or time, so Git never trusts its
    /// object and reads the file. `git add -N` would do as much, but it also runs Git inside submodules.
    async fn list_untracked(&self, worktree: &Path, any_object: &str, paths: &[String]) -> Result<()> {
        let mut list = vec!["ls-files", "-z", "--others", "--exclude-standard", "--"];
        list.extend(paths.iter().map(String::as_str));
        let untracked = self.pipe(worktree, &list, b"").await?;
        let before = format!("100644 {any_object}\t");
        let mut entries = Vec::new();
        // One that ends in a slash is another repository.
        for file in raw::fields(&untracked).filter(|file| !file.ends_with(b"/")) {
            raw::push(&mut entries, &before, raw::path(file));
        }
        if !entries.is_empty() {
            self.pipe(worktree, &["update-index", "-z", "--index-info"], &entries).await?;
        }
        Ok(())
    }

    /// Those that are too large now, or were at the base.
    async fn too_large(&self, worktree: &Path, entries: Vec<Entry>) -> Result<Vec<Entry>> {
        let objects: String = entries.iter().map(|entry| format!("{}\n", entry.old_object)).collect();
        let sizes = self.pipe(worktree, &["cat-file", "--batch-check=%(objectsize)"], objects.as_bytes()).await?;
        let worktree = worktree.to_owned();
        on_disk(move || {
            let mut too_large = Vec::new();
            for (entry, old_size) in entries.into_iter().zip(String::from_utf8_lossy(&sizes).lines()) {
                // The object of a new file is reported as missing.
                let old_size = old_size.parse().unwrap_or(0);
                let found = fs::symlink_metadata(worktree.join(&entry.path)).ok().filter(fs::Metadata::is_file);
                if found.map_or(0, |found| found.len()).max(old_size) > LARGEST_FILE {
                    too_large.push(entry);
                }
            }
            Ok(too_large)
        })
        .await
    }

    /// One that is too long ends with its last whole file, or else with its last whole line.
    async fn patch(&self, worktree: &Path, arguments: &[&str], limit: usize) -> Result<Patch> {
        if limit == 0 {
            return Ok(Patch::default());
        }
        let printed = self.attempt(worktree, arguments, b"", limit).await?;
        let is_cut = printed.end.is_none();
        let mut bytes = if is_cut { printed.stdout } else { printed.success()? };
        if is_cut {
            let end = memchr::memmem::rfind(&bytes, FILE_HEADING).or_else(|| memchr::memrchr(b'\n', &bytes));
            bytes.truncate(end.map_or(0, |end| end + 1));
        }
        Ok(Patch { text: String::from_utf8_lossy(&bytes).into_owned(), is_cut })
    }
}

impl ChangedFile {
    fn new(Entry { path, from, status, .. }: Entry, content: Content) -> Self {
        Self { path, from, status, content }
    }
}

impl Changes {
    /// How many lines were added and removed, in the files whose lines are counted.
    pub fn lines(&self) -> (u64, u64) {
        self.files.iter().fold((0, 0), |sums, file| match file.content {
            Content::Lines { added, removed } => (sums.0 + added, sums.1 + removed),
            Content::Binary | Content::TooLarge => sums,
        })
    }
}

fn diff<'a>(options: &[&'a str], base: &'a str, paths: &'a [String]) -> Vec<&'a str> {
    let mut arguments = [&DIFF[..], options, &[base, "--"]].concat();
    arguments.extend(paths.iter().map(String::as_str));
    arguments
}

/// Reads the output of `--raw --numstat -z`, which has the same files twice.
fn read_counts(listed: &[u8]) -> Vec<ChangedFile> {
    let mut fields = raw::fields(listed).peekable();
    let entries = raw::entries(&mut fields);
    let mut counts = HashMap::new();
    while let Some(field) = fields.next() {
        let [added, removed, path] = field.splitn(3, |&byte| byte == b'\t').collect::<Vec<_>>()[..] else { break };
        let number = |digits| str::from_utf8(digits).ok()?.parse().ok();
        let lines = number(added).zip(number(removed));
        // A renamed file has its two paths in fields of their own.
        let path = if path.is_empty() { fields.nth(1).unwrap_or_default() } else { path };
        counts.insert(
            raw::path(path),
            lines.map_or(Content::Binary, |(added, removed)| Content::Lines { added, removed }),
        );
    }
    let counted = |entry: Entry| counts.get(&*entry.path).copied().map(|content| ChangedFile::new(entry, content));
    entries.into_iter().filter_map(counted).collect()
}
