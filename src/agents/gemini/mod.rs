//! Gemini CLI.

mod client;
mod hooks;
mod switches;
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
    title: "Gemini",
    is_reserved: false,
    adapter: Some(&Gemini),
    feed: Some(Feed { translate: hooks::translate, read_status: None, process: None }),
    client: Some(&Gemini),
};

const NAME: &str = "gemini";
/// Replaces the home directory, and not the folder in it.
const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";
const FOLDER: &str = ".gemini";
/// In the home directory, and in a project.
const SETTINGS: &str = ".gemini/settings.json";

struct Gemini;

impl Adapter for Gemini {
    fn kind(&self) -> &'static str {
        NAME
    }

    fn manifest(&self) -> &'static str {
        include_str!("../../../agents/gemini/agent.toml")
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        folder_in(HOME_VARIABLE, home, environment).as_deref().unwrap_or(home).join(FOLDER)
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

    fn silent_shell_tool(&self) -> Option<&'static str> {
        Some(hooks::SHELL)
    }

    fn resumes_behind_prompt(&self) -> bool {
        true
    }

    fn shows_prompt(&self, screen: &str) -> bool {
        screen.contains("Type your message") || screen.contains("? for shortcuts")
    }
}

/// Where an organisation sets Gemini up.
fn system_settings() -> PathBuf {
    path_in_variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or_else(|| CONVENTIONS.gemini_settings.into())
}
