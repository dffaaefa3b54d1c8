//! The machinery of built-in kinds that have hooks and transcripts. A kind's [`Adapter`] does in Rust what a bundle's
//! shim and spend probe do.

pub mod account;
pub mod command;
pub mod dialog;
pub(super) mod event;
pub mod hooks;
pub(super) mod json_hooks;
pub(super) mod payload;
pub mod status;
pub mod status_line;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::launch::Setting;
use crate::domain::sessions::signs::{Failure, Stance};
use crate::domain::spend::{report, windows};
use crate::platform::Environment;
use crate::util::time::{self, Millis};

/// A native payload carries a tool's whole output.
pub const PAYLOAD_LIMIT: usize = 32 << 20;
/// A longer line is an attachment, and is passed over without being held.
const LINE_LIMIT: u64 = 16 << 20;
const ENTRIES_AT_ONCE: usize = 5000;
pub(super) const TAIL: u64 = 256 << 10;

pub trait Adapter: Sync {
    fn kind(&self) -> &'static str;
    fn manifest(&self) -> &'static str;
    /// The variable that moves the agent's own folder, and the folder's name in the home directory.
    fn home(&self) -> (&'static str, &'static str);
    fn hooks(&self) -> hooks::Layout;
    /// The envelope for a hook's payload, if it means anything to us.
    fn translate(&self, payload: &str) -> Option<Value>;
    /// Adds what one line of a transcript says was spent.
    fn read_usage(&self, line: &str, cursor: &mut Cursor, reading: &mut report::Reading);
    /// Notes what one line of a transcript says about the session now. Later lines come later.
    fn read_state(&self, line: &str, seen: &mut Seen);

    /// Reads a transcript from a cursor. A kind whose transcripts are not lines of text does this in its own way.
    fn read_transcript(&self, transcript: &Path, cursor: Value) -> io::Result<report::Reading> {
        read_lines(transcript, cursor, &|line, cursor, reading| self.read_usage(line, cursor, reading))
    }

    /// The file in which a process of the agent's says what it is doing, if it keeps one.
    fn status_file(&self, _folder: &Path, _pid: u32) -> Option<PathBuf> {
        None
    }

    fn read_stance(&self, _status_file: &Path, _session: &str) -> Option<Stance> {
        None
    }

    /// The name of its shell tool, if nothing but a command's process shows that the user has allowed that command.
    fn silent_shell_tool(&self) -> Option<&'static str> {
        None
    }

    /// If the agent's own settings let it act without asking: the `_meta` of an ACP session in which it asks after all.
    fn asking_meta(&self, _folder: &Path, _cwd: &Path) -> Option<Value> {
        None
    }

    /// What finds the account, the version and the limits in the agent's files, if they are there.
    fn account_reader(&self) -> Option<account::Reader> {
        None
    }

    /// What decodes the input of the agent's status line, if it has one.
    fn status_reader(&self) -> Option<status::Reader> {
        None
    }

    /// The arguments for a setting that is not a flag and a value.
    fn setting(&self, _: Setting, _value: &str) -> Option<[String; 2]> {
        None
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        let (variable, name) = self.home();
        environment
            .get(std::ffi::OsStr::new(variable))
            .filter(|path| !path.is_empty())
            .map_or_else(|| home.join(name), |path| home.join(path))
    }
}

/// Where reading a transcript has got to. This is stored.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cursor {
    offset: u64,
    /// The last response before the offset, and its time.
    pub(super) last: Option<(String, Millis)>,
}

/// What the end of a transcript says.
#[derive(Default)]
pub struct Seen {
    pub modified_at: Millis,
    pub interrupted_at: Option<Millis>,
    pub model: Option<String>,
    pub failed_turn: Option<Failure>,
    /// The latest turn has proposed a plan.
    pub has_plan: bool,
    pub context_tokens: Option<u64>,
    pub context_window: Option<u64>,
    pub windows: Vec<windows::Reading>,
}

pub(super) fn open(path: &Path) -> io::Result<File> {
    if path.metadata()?.is_file() { File::open(path) } else { Err(io::Error::other("it is not an ordinary file")) }
}

/// The last bytes of a transcript, which may begin within a line.
pub(super) fn tail(transcript: &Path, bytes: u64) -> Option<String> {
    let mut file = open(transcript).ok()?;
    let length = file.metadata().ok()?.len();
    file.seek(SeekFrom::Start(length.saturating_sub(bytes))).ok()?;
    let mut tail = Vec::with_capacity(length.min(bytes) as usize);
    file.take(bytes).read_to_end(&mut tail).ok()?;
    Some(String::from_utf8(tail).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

pub fn inspect(adapter: &dyn Adapter, transcript: &Path) -> Option<Seen> {
    let modified = transcript.metadata().ok()?.modified().ok()?;
    let mut seen =
        Seen { modified_at: time::millis(modified.duration_since(std::time::UNIX_EPOCH).ok()?), ..Seen::default() };
    for line in tail(transcript, TAIL)?.lines() {
        adapter.read_state(line, &mut seen);
    }
    Some(seen)
}

/// Reads a transcript from a cursor, until it ends or enough entries are in hand.
pub fn read_spend(adapter: &dyn Adapter, transcript: &Path, cursor: Value) -> io::Result<report::Reading> {
    adapter.read_transcript(transcript, cursor)
}

fn read_lines(
    transcript: &Path,
    cursor: Value,
    read_usage: &dyn Fn(&str, &mut Cursor, &mut report::Reading),
) -> io::Result<report::Reading> {
    let mut cursor: Cursor = serde_json::from_value(cursor).unwrap_or_default();
    let mut reading = report::Reading::default();
    let mut line = Vec::new();
    let mut file = BufReader::with_capacity(TAIL as usize, open(transcript)?);
    file.seek(SeekFrom::Start(cursor.offset))?;
    while reading.paused_at.is_none() {
        line.clear();
        let mut length = file.by_ref().take(LINE_LIMIT).read_until(b'\n', &mut line)? as u64;
        if length == LINE_LIMIT && !line.ends_with(b"\n") {
            length += file.skip_until(b'\n')? as u64;
        } else {
            let text = str::from_utf8(&line).map_or_else(|_| String::from_utf8_lossy(&line), Into::into);
            read_usage(text.trim_start_matches('\u{feff}'), &mut cursor, &mut reading);
            // A line with no end may still be growing. It is read again next time, and its id keeps it from counting twice.
            if !line.ends_with(b"\n") {
                break;
            }
        }
        cursor.offset += length;
        reading.paused_at = (reading.entries.len() >= ENTRIES_AT_ONCE).then_some(cursor.offset);
    }
    reading.cursor = serde_json::to_value(cursor)?;
    Ok(reading)
}

/// Most lines are prompts and tools' output, and looking for a word is far cheaper than parsing them.
pub(super) fn mentions(line: &str, word: &str) -> bool {
    memchr::memmem::find(line.as_bytes(), word.as_bytes()).is_some()
}
