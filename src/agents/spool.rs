//! Where hooks leave their events, whether or not a daemon is there to take them.
//!
//! Writers append to `current`. The daemon seals it by renaming it, reads it from the offset that it
//! has stored, and deletes it. A writer holds a shared lock while it writes, so the daemon can tell
//! when a sealed segment is complete; a writer never waits for a lock, so a frozen daemon stops nobody.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::feed::Feed;
use super::launch::TAG_VARIABLE;
use crate::domain::sessions::launch::Tag;
use crate::domain::sessions::pane::Pane;
use crate::platform::identity::{self, Ancestor, Identity};
use crate::util::time::Millis;
use crate::util::{files, text};

/// Some 100,000 events: weeks of work with no daemon.
const SIZE_LIMIT: u64 = 64 << 20;
const CURRENT: &str = "current";
const SEALED: &str = ".sealed";
/// A writer opens again when the daemon has sealed the file in between. That cannot happen often in a row.
const OPEN_TRIES: usize = 100;
const WRITER_PATIENCE: Duration = Duration::from_millis(200);
const BATCH_ENTRIES: usize = 2000;
const BATCH_BYTES: u64 = 4 << 20;

/// One line of the spool. A newer version must be able to read these.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Entry<E> {
    pub at: Millis,
    pub kind: String,
    pub envelope: E,
    /// Nearest first.
    #[serde(default)]
    pub ancestors: Vec<Ancestor>,
    /// The agent's process, where the writer knows it for certain.
    #[serde(default)]
    pub process: Option<Identity>,
    #[serde(default)]
    pub launch: Option<Tag>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pane: Option<Pane>,
}

impl<E> Entry<E> {
    /// For the hook that this process is. `event` is what the hook says that it is.
    pub fn of_hook(kind: String, envelope: E, event: Option<&str>) -> Self {
        let launch = std::env::var(TAG_VARIABLE).ok().and_then(|tag| serde_json::from_str(&tag).ok());
        let ancestors = identity::ancestors(event, Feed::of(&kind).and_then(|feed| feed.process));
        Self { at: crate::util::time::now(), kind, envelope, ancestors, process: None, launch, pane: Pane::own() }
    }
}

/// The entry that lists a launch until the agent's own hooks have named its session.
pub fn launched(tag: &Tag, cwd: &Path, session: Option<&str>, process: Option<Identity>) -> Entry<serde_json::Value> {
    let envelope = serde_json::json!({
        "protocol": 1, "hook_event_name": "session_start", "session_id": session.unwrap_or(&tag.id),
        "cwd": cwd.to_string_lossy(), "model": tag.profile.model, "effort": tag.profile.effort,
    });
    Entry {
        at: crate::util::time::now(),
        kind: tag.kind.clone(),
        envelope,
        ancestors: Vec::new(),
        process,
        launch: Some(tag.clone()),
        pane: Pane::own().filter(|_| !tag.detached),
    }
}

pub fn current(folder: &Path) -> PathBuf {
    folder.join(CURRENT)
}

pub fn append(folder: &Path, entry: &Entry<impl Serialize>) -> io::Result<()> {
    append_within(SIZE_LIMIT, folder, entry)
}

/// For an entry that a later one makes up for. It leaves half of the spool to those that nothing would.
pub fn append_if_roomy(folder: &Path, entry: &Entry<impl Serialize>) -> io::Result<()> {
    append_within(SIZE_LIMIT / 2, folder, entry)
}

fn append_within(limit: u64, folder: &Path, entry: &Entry<impl Serialize>) -> io::Result<()> {
    let mut line = serde_json::to_vec(entry)?;
    for byte in &mut line {
        if matches!(byte, b'\n' | b'\r') {
            *byte = b' ';
        }
    }
    // A newline on each side, so that a write cut short by a full disk spoils only itself.
    let line = [b"\n", &line[..], b"\n"].concat();
    let path = current(folder);
    for _ in 0..OPEN_TRIES {
        let Some(mut file) = files::optional(File::options().append(true).create(true).mode(0o600).open(&path))? else {
            files::create_folder(folder)?;
            continue;
        };
        let opened = match file.try_lock_shared() {
            Ok(()) => file.metadata()?,
            Err(TryLockError::WouldBlock) => continue,
            Err(TryLockError::Error(error)) => return Err(error),
        };
        if !path.metadata().is_ok_and(|named| named.ino() == opened.ino()) {
            continue;
        }
        if opened.len() + line.len() as u64 > limit {
            return Err(io::Error::other(format!("it has reached {}; `mainstay start` empties it", text::size(limit))));
        }
        return file.write_all(&line);
    }
    Err(io::Error::other("it keeps being replaced"))
}

/// The sealed segments, oldest first.
pub fn sealed(folder: &Path) -> io::Result<Vec<String>> {
    let entries = files::optional(files::entries(folder))?.unwrap_or_default();
    Ok(entries
        .iter()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| name.ends_with(SEALED))
        .collect())
}

/// Seals what has been written, if anything has, under a name that sorts after `last` and was never used before.
pub fn seal(folder: &Path, last: Option<&String>) -> io::Result<Option<String>> {
    let number = last.and_then(|name| name.split('-').next()?.parse::<u64>().ok()).map_or(0, |number| number + 1);
    let name = format!("{number:012}-{}{SEALED}", uuid::Uuid::now_v7().simple());
    Ok(files::optional(fs::rename(current(folder), folder.join(&name)))?.map(|()| name))
}

pub struct Batch {
    pub entries: Vec<Entry<serde_json::Value>>,
    /// The offset after them.
    pub end: u64,
    pub is_last: bool,
    /// No writer has the segment open, so nothing will follow the last batch.
    pub is_complete: bool,
}

pub fn read(segment: &Path, offset: u64) -> io::Result<Batch> {
    let mut file = File::open(segment)?;
    let deadline = Instant::now() + WRITER_PATIENCE;
    let mut is_complete = file.try_lock().is_ok();
    while !is_complete && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
        is_complete = file.try_lock().is_ok();
    }
    file.seek(SeekFrom::Start(offset))?;
    let mut reader = BufReader::new(file);
    let mut line = Vec::new();
    let mut batch = Batch { entries: Vec::new(), end: offset, is_last: false, is_complete };
    while !batch.is_last && batch.entries.len() < BATCH_ENTRIES && batch.end - offset < BATCH_BYTES {
        line.clear();
        reader.read_until(b'\n', &mut line)?;
        batch.is_last = !line.ends_with(b"\n");
        if !batch.is_last {
            batch.end += line.len() as u64;
            // Blank lines, and those that a full disk cut short, are passed over.
            if let Ok(entry) = serde_json::from_str(&text::whole_characters(&String::from_utf8_lossy(&line))) {
                batch.entries.push(entry);
            }
        }
    }
    Ok(batch)
}
