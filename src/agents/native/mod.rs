//! The machinery of built-in kinds that have hooks and transcripts. A kind's [`Adapter`] does in Rust what a bundle's
//! shim and spend probe do.

pub mod dialog;
pub(super) mod event;
pub mod hooks;
pub(super) mod json_hooks;
pub(super) mod payload;
pub mod usage;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::launch::Setting;
use crate::domain::spend::windows;
use crate::platform::Environment;
use crate::util::time::{self, Millis};

/// A native payload carries a tool's whole output.
pub const PAYLOAD_LIMIT: usize = 32 << 20;
const TAIL: u64 = 256 << 10;

pub trait Adapter: Sync {
    fn kind(&self) -> &'static str;
    fn manifest(&self) -> &'static str;
    /// The variable that moves the agent's own folder, and the folder's name in the home directory.
    fn home(&self) -> (&'static str, &'static str);
    fn hooks(&self) -> hooks::Layout;
    /// The envelope for a hook's payload, if it means anything to us.
    fn translate(&self, payload: &str) -> Option<Value>;
    /// Reads what a transcript says was used, from where the last reading ended.
    fn read_usage(&self, transcript: &Path, cursor: Value, sink: usage::Sink) -> Result<usage::End>;
    /// Notes what one line of a transcript says about the session now. Later lines come later.
    fn read_state(&self, line: &str, seen: &mut Seen);

    /// Since when the agent's process has had nothing to do, if it says so somewhere.
    fn idle_since(&self, _folder: &Path, _pid: u32, _session: &str) -> Option<Millis> {
        None
    }

    /// If the agent's own settings let it act without asking: the `_meta` of an ACP session in which it asks after all.
    fn asking_meta(&self, _folder: &Path, _cwd: &Path) -> Option<Value> {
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

/// What the end of a transcript says.
#[derive(Default)]
pub struct Seen {
    pub modified_at: Millis,
    pub interrupted_at: Option<Millis>,
    pub model: Option<String>,
    pub context_tokens: Option<u64>,
    pub context_window: Option<u64>,
    pub windows: Vec<windows::Reading>,
}

pub(super) fn open(path: &Path) -> io::Result<File> {
    if path.metadata()?.is_file() { File::open(path) } else { Err(io::Error::other("it is not an ordinary file")) }
}

pub fn inspect(adapter: &dyn Adapter, transcript: &Path) -> Option<Seen> {
    let mut file = open(transcript).ok()?;
    let found = file.metadata().ok()?;
    file.seek(SeekFrom::Start(found.len().saturating_sub(TAIL))).ok()?;
    let mut tail = Vec::new();
    file.take(TAIL).read_to_end(&mut tail).ok()?;
    let mut seen = Seen {
        modified_at: time::millis(found.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?),
        ..Seen::default()
    };
    for line in String::from_utf8_lossy(&tail).lines() {
        adapter.read_state(line, &mut seen);
    }
    Some(seen)
}
