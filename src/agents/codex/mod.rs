//! Codex.

mod account;
mod client;
mod hooks;
mod limits;
mod transcript;
mod trust;
mod turn;
mod usage;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::BuiltIn;
use super::feed::Feed;
use super::launch::Setting;
use super::native::hooks::Layout;
use super::native::json_hooks::{COMMON_EVENTS, JsonHooks};
use super::native::json_syntax::Syntax;
use super::native::usage::{End, Sink, read_lines};
use super::native::{Adapter, Seen, folder_in};
use crate::platform::Environment;

pub const KIND: BuiltIn = BuiltIn {
    name: NAME,
    title: "Codex",
    is_reserved: true,
    adapter: Some(&Codex),
    feed: Some(Feed { translate: hooks::translate, read_status: None, process: Some("codex") }),
    client: Some(&Codex),
};

const NAME: &str = "codex";
/// The user's own folder, in the home directory, and the variable that moves it.
const FOLDER: &str = ".codex";
const FOLDER_VARIABLE: &str = "CODEX_HOME";
const HOOKS: Layout = Layout {
    file: "hooks.json",
    format: &JsonHooks {
        events: &[&COMMON_EVENTS, &["Interrupt"]],
        timeout: 3,
        name: None,
        syntax: Syntax::Strict,
        obstacle: trust::obstacle,
    },
};

struct Codex;

impl Adapter for Codex {
    fn kind(&self) -> &'static str {
        NAME
    }

    fn manifest(&self) -> &'static str {
        include_str!("../../../agents/codex/agent.toml")
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        folder_in(FOLDER_VARIABLE, home, environment).unwrap_or_else(|| home.join(FOLDER))
    }

    fn hooks(&self) -> Layout {
        HOOKS
    }

    fn read_usage(&self, transcript: &Path, cursor: Value, sink: Sink) -> Result<End> {
        read_lines::<usage::Reader>(transcript, cursor, sink)
    }

    fn read_state(&self, line: &str, seen: &mut Seen) {
        transcript::read_state(line, seen);
        turn::read(line, seen);
    }

    fn silent_shell_tool(&self) -> Option<&'static str> {
        Some("Bash")
    }

    fn account_reader(&self) -> Option<super::native::account::Reader> {
        Some(account::read)
    }

    fn setting(&self, setting: Setting, value: &str) -> Option<[String; 2]> {
        let key = match setting {
            Setting::Effort => "model_reasoning_effort",
            Setting::SystemPromptFile => "model_instructions_file",
            Setting::Model => return None,
        };
        Some(["-c".to_owned(), format!("{key}={}", toml_edit::Value::from(value))])
    }
}
