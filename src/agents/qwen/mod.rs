//! Qwen Code.

mod client;
mod hooks;
mod transcript;
mod usage;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::BuiltIn;
use super::clients::path_in_variable;
use super::feed::Feed;
use super::native::hooks::Layout;
use super::native::usage::{End, Sink};
use super::native::{Adapter, Seen, folder_in};
use crate::platform::{CONVENTIONS, Environment};

pub const KIND: BuiltIn = BuiltIn {
    name: NAME,
    title: "Qwen Code",
    is_reserved: true,
    adapter: Some(&Qwen),
    feed: Some(Feed { translate: hooks::translate, read_status: None, process: Some("qwen") }),
    client: Some(&Qwen),
};

const NAME: &str = "qwen";
/// The user's own folder, in the home directory, and the variable that moves it.
const FOLDER: &str = ".qwen";
const FOLDER_VARIABLE: &str = "QWEN_HOME";
/// In that folder.
const SETTINGS: &str = "settings.json";

struct Qwen;

impl Adapter for Qwen {
    fn kind(&self) -> &'static str {
        NAME
    }

    fn manifest(&self) -> &'static str {
        include_str!("../../../agents/qwen/agent.toml")
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        folder_in("QWEN_RUNTIME_DIR", home, environment).unwrap_or_else(|| self.settings_folder(home, environment))
    }

    fn settings_folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        folder_in(FOLDER_VARIABLE, home, environment).unwrap_or_else(|| home.join(FOLDER))
    }

    fn hooks(&self) -> Layout {
        hooks::LAYOUT
    }

    fn read_usage(&self, transcript: &Path, cursor: Value, sink: Sink) -> Result<End> {
        usage::read(transcript, cursor, sink)
    }

    fn read_state(&self, line: &str, seen: &mut Seen) {
        transcript::read_state(line, seen);
    }

    /// It drops what is typed while it starts. Its words are translated, but the prompt is always between two rules.
    fn shows_prompt(&self, screen: &str) -> bool {
        screen.lines().filter(|line| line.starts_with("────")).count() >= 2
    }
}

/// Where an organisation sets Qwen up.
fn system_settings() -> PathBuf {
    path_in_variable("QWEN_CODE_SYSTEM_SETTINGS_PATH").unwrap_or_else(|| CONVENTIONS.qwen_settings.into())
}
