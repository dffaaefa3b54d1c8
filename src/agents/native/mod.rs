//! The machinery of built-in kinds that have hooks and transcripts. A kind's [`Adapter`] does in Rust what a bundle's
//! shim and spend probe do.

pub mod account;
pub mod command;
pub mod dialog;
pub(super) mod event;
pub mod hooks;
pub(super) mod json_hooks;
pub(super) mod json_syntax;
pub(super) mod payload;
pub mod status;
pub mod status_line;
pub mod usage;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::launch::Setting;
use crate::domain::sessions::signs::{Failure, Stance};
use crate::domain::spend::windows;
use crate::platform::Environment;
use crate::protocol::acp::work::WorkExtension;
use crate::util::files::BOM;
use crate::util::time::{self, Millis};

/// A native payload carries a tool's whole output.
pub const PAYLOAD_LIMIT: usize = 32 << 20;
pub(super) const TAIL: u64 = 256 << 10;

pub trait Adapter: Sync {
    fn kind(&self) -> &'static str;
    fn manifest(&self) -> &'static str;
    /// The agent's own folder, in which its transcripts are.
    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf;
    fn hooks(&self) -> hooks::Layout;
    /// Reads what a transcript says was used, from where the last reading ended.
    fn read_usage(&self, transcript: &Path, cursor: Value, sink: usage::Sink) -> Result<usage::End>;
    /// Notes what one line of a transcript says about the session now. Later lines come later.
    fn read_state(&self, line: &str, seen: &mut Seen);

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

    /// Needed if its manifest sets [`ASK_VARIABLE`](super::kinds::ASK_VARIABLE).
    fn asking(&self) -> Option<Asking> {
        None
    }

    /// How it tells over ACP of its background tasks, and of the turns that it takes by itself.
    fn work_extension(&self) -> Option<WorkExtension> {
        None
    }

    /// Whether it draws its prompt before it has loaded a session that it resumes, and drops what is typed until its
    /// first hook.
    fn resumes_behind_prompt(&self) -> bool {
        false
    }

    /// Whether an agent that has begun to draw is ready for a message.
    fn shows_prompt(&self, _screen: &str) -> bool {
        true
    }

    /// What finds the account, the version and the limits in the agent's files, if they are there.
    fn account_reader(&self) -> Option<account::Reader> {
        None
    }

    /// The arguments for a setting that is not a flag and a value.
    fn setting(&self, _: Setting, _value: &str) -> Option<[String; 2]> {
        None
    }

    fn settings_folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        self.folder(home, environment)
    }
}

/// How to make an agent ask before it uses some tools, where that depends on the user's settings.
pub struct Asking {
    /// The arguments with which it prints the settings in force, as JSON.
    pub show_settings: &'static [&'static str],
    /// Given those and the tools, it changes the environment in which the agent starts.
    pub amend: fn(&Value, &[&str], &mut Environment) -> Result<()>,
}

/// The folder that a variable names, if it is set.
pub(super) fn folder_in(variable: &str, home: &Path, environment: &Environment) -> Option<PathBuf> {
    let path = environment.get(std::ffi::OsStr::new(variable)).filter(|path| !path.is_empty())?;
    Some(home.join(Path::new(path).strip_prefix("~").unwrap_or(path.as_ref())))
}

/// What the end of a transcript says.
#[derive(Debug, Default, PartialEq)]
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

/// Reads a transcript from its start, or from behind its byte order mark.
pub(super) fn read_from_start(transcript: &Path) -> io::Result<BufReader<File>> {
    let mut reader = BufReader::new(open(transcript)?);
    if reader.fill_buf()?.starts_with(BOM.as_bytes()) {
        reader.consume(BOM.len());
    }
    Ok(reader)
}

/// The last bytes of a transcript, which may begin within a line.
pub(super) fn tail(transcript: &Path, bytes: u64) -> Option<String> {
    let mut file = open(transcript).ok()?;
    let length = file.metadata().ok()?.len();
    file.seek(SeekFrom::Start(length.saturating_sub(bytes))).ok()?;
    let mut tail = Vec::with_capacity(length.min(bytes) as usize);
    file.take(bytes).read_to_end(&mut tail).ok()?;
    if tail.starts_with(BOM.as_bytes()) {
        tail.drain(..BOM.len());
    }
    Some(String::from_utf8(tail).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

/// It is generic so that a hook, which knows its kind, links no more of the adapter than this needs.
pub fn inspect(adapter: &(impl Adapter + ?Sized), transcript: &Path) -> Option<Seen> {
    let modified = transcript.metadata().ok()?.modified().ok()?;
    let mut seen =
        Seen { modified_at: time::millis(modified.duration_since(std::time::UNIX_EPOCH).ok()?), ..Seen::default() };
    for line in tail(transcript, TAIL)?.lines() {
        adapter.read_state(line, &mut seen);
    }
    Some(seen)
}
