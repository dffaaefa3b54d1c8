//! Finding a kind's transcripts, and deciding which of them have to be read.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::kinds::Kind;
use crate::domain::bundles::manifest::ThreadKey;
use crate::domain::spend::ledger::Stamp;
use crate::util::time::{DAY, Millis};

/// A bundle's probe is not run for a file that is older than this when it is first seen.
const TOO_OLD_TO_PROBE: Millis = 367 * DAY;
/// Entries looked at for one pattern.
const MOST_ENTRIES: usize = 1_000_000;
const MATCHING: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: false };

/// Every file that the kind's patterns match.
pub fn find(kind: &Kind, home: &Path) -> BTreeMap<String, Stamp> {
    let mut found = BTreeMap::new();
    for glob in kind.manifest.transcripts.iter().flat_map(|transcripts| &transcripts.globs) {
        let (base, glob) = glob.strip_prefix("~/").map_or((kind.folder.as_path(), glob.as_str()), |rest| (home, rest));
        let fixed =
            glob.find(['*', '?', '[']).map_or(glob.len(), |wild| glob[..wild].rfind('/').map_or(0, |slash| slash + 1));
        let top: PathBuf = base.join(&glob[..fixed]).components().collect();
        let mut keep = |path: &Path, file: fs::Metadata| {
            if file.is_file()
                && let Some(path) = path.to_str()
            {
                found.insert(
                    path.to_owned(),
                    if is_database(kind, path) { database_stamp(path, &file) } else { stamp(&file) },
                );
            }
        };
        if fixed == glob.len() {
            if let Ok(file) = top.metadata() {
                keep(&top, file);
            }
        } else if let Ok(pattern) = Pattern::new(&glob[fixed..]) {
            walk(&top, &pattern, &mut keep);
        }
    }
    found
}

fn stamp(file: &fs::Metadata) -> Stamp {
    Stamp {
        size: file.len(),
        modified_nanos: file.mtime().saturating_mul(1_000_000_000).saturating_add(file.mtime_nsec()),
    }
}

/// A database changes in place, so its size does not tell whether a cursor still holds. Its reader sees to that.
fn is_database(kind: &Kind, path: &str) -> bool {
    kind.is_built_in() && path.ends_with(".db")
}

/// SQLite keeps the latest changes in a log beside the file. An empty one may be our own reader's.
fn database_stamp(path: &str, file: &fs::Metadata) -> Stamp {
    let own = stamp(file);
    let log = fs::metadata(format!("{path}-wal")).ok().filter(|log| log.len() > 0).map(|log| stamp(&log));
    log.map_or(own, |log| Stamp {
        size: own.size + log.size,
        modified_nanos: own.modified_nanos.max(log.modified_nanos),
    })
}

/// Follows no symlink below `top`.
fn walk(top: &Path, pattern: &Pattern, keep: &mut impl FnMut(&Path, fs::Metadata)) {
    let depth = if pattern.as_str().contains("**") { usize::MAX } else { pattern.as_str().matches('/').count() };
    let mut waiting = vec![(top.to_owned(), 0)];
    let mut budget = 0..MOST_ENTRIES;
    while let Some((folder, level)) = waiting.pop() {
        for (entry, _) in fs::read_dir(folder).into_iter().flatten().flatten().zip(&mut budget) {
            let path = entry.path();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if level < depth {
                    waiting.push((path, level + 1));
                }
            } else if path.strip_prefix(top).is_ok_and(|relative| pattern.matches_path_with(relative, MATCHING))
                && let Ok(file) = entry.metadata()
            {
                keep(&path, file);
            }
        }
    }
}

/// One file to read.
pub struct Unread {
    pub path: String,
    pub stamp: Stamp,
    /// Otherwise it is new, or has to be read from its start again.
    pub has_only_grown: bool,
}

pub struct Changes {
    /// Oldest first, so that a session is read before the forks that copy it.
    pub unread: Vec<Unread>,
    pub gone: Vec<String>,
}

/// How a kind's transcripts differ from those that are `known` from the last scan.
pub fn changes(kind: &Kind, home: &Path, mut known: HashMap<String, Stamp>, now: Millis) -> Changes {
    let mut unread = Vec::new();
    for (path, stamp) in find(kind, home) {
        let before = known.remove(&path);
        let is_too_old = stamp.modified_nanos / 1_000_000 < now.saturating_sub(TOO_OLD_TO_PROBE).cast_signed();
        if before.map_or(kind.adapter.is_some() || !is_too_old, |before| before != stamp) {
            let has_only_grown = before.is_some_and(|before| before.size < stamp.size || is_database(kind, &path));
            unread.push(Unread { path, stamp, has_only_grown });
        }
    }
    unread.sort_by_cached_key(|file| {
        (fs::metadata(&file.path).and_then(|found| found.created()).ok(), file.stamp.modified_nanos)
    });
    Changes { unread, gone: known.into_keys().collect() }
}

/// The session of entries that name none.
pub fn default_session(kind: &Kind, file: &str) -> String {
    let file = Path::new(file);
    let key = kind.manifest.transcripts.as_ref().map(|transcripts| transcripts.thread_key);
    let folder = file.parent().filter(|_| key == Some(ThreadKey::SessionDir));
    let folder = folder.map(|folder| folder.parent().filter(|_| folder.ends_with("subagents")).unwrap_or(folder));
    folder.unwrap_or(file).to_string_lossy().into_owned()
}
