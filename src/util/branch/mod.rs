//! Which branch a folder is on. This is asked at every event of an agent, so it reads Git's files and runs no Git.

mod reftable;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::files;

const FILE_LIMIT: u64 = 8192;
const HASH_SHOWN: usize = 7;
/// What the file `HEAD` names in a repository that keeps its references in tables.
const IN_TABLES: &str = "refs/heads/.invalid";
/// Where Git notes the branch that it will return to, while a rebase or a bisection has detached the head.
const RETURN_NOTES: [&str; 3] = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];

enum Head {
    /// A reference's whole name.
    On(String),
    /// A commit's hash.
    Detached(String),
}

/// The branch of the repository around a folder, or else the start of the hash of its detached commit.
pub fn of(folder: &Path) -> Option<String> {
    let folder = Some(folder).filter(|folder| folder.is_absolute())?.canonicalize().ok()?;
    let repository = folder.ancestors().find_map(repository_at)?;
    Some(match head(&repository)? {
        Head::On(name) => short_name(&name),
        Head::Detached(hash) => branch_to_return_to(&repository).unwrap_or_else(|| hash[..HASH_SHOWN].to_owned()),
    })
}

/// Git's own folder for the checkout, or the bare repository, that begins exactly here.
fn repository_at(folder: &Path) -> Option<PathBuf> {
    let dot_git = folder.join(".git");
    let has_head = |folder: &Path| folder.join("HEAD").symlink_metadata().is_ok();
    // In a worktree or a submodule, `.git` is a file that says where the real one is.
    if let Ok(pointer) = files::read(&dot_git, FILE_LIMIT) {
        return Some(folder.join(OsStr::from_bytes(pointer.strip_prefix(b"gitdir:")?.trim_ascii())));
    }
    if has_head(&dot_git) {
        return Some(dot_git);
    }
    (has_head(folder) && folder.join("objects").is_dir() && folder.join("refs").is_dir()).then(|| folder.to_owned())
}

fn head(repository: &Path) -> Option<Head> {
    let file = repository.join("HEAD");
    // With `core.preferSymlinkRefs`.
    if let Some(name) = file.read_link().ok().filter(|name| name.starts_with("refs")) {
        return Some(Head::On(name.to_string_lossy().into_owned()));
    }
    let line = line_of(&file)?;
    match line.strip_prefix("ref:").map(str::trim) {
        Some(IN_TABLES) => reftable::head(&repository.join("reftable")),
        Some(name) => Some(Head::On(name.to_owned())),
        None => is_hash(&line).then_some(Head::Detached(line)),
    }
}

fn branch_to_return_to(repository: &Path) -> Option<String> {
    let noted = RETURN_NOTES.iter().find_map(|note| line_of(&repository.join(note)))?;
    // Either may have begun on no branch.
    (noted != "detached HEAD" && !is_hash(&noted)).then(|| short_name(&noted))
}

fn line_of(file: &Path) -> Option<String> {
    let bytes = files::read(file, FILE_LIMIT).ok()?;
    Some(String::from_utf8_lossy(&bytes).lines().next()?.trim().to_owned())
}

/// Of SHA-1 or SHA-256.
fn is_hash(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn short_name(reference: &str) -> String {
    reference.strip_prefix("refs/heads/").or(reference.strip_prefix("refs/")).unwrap_or(reference).to_owned()
}
