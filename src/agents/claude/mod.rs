//! Claude Code.

mod account;
mod allow_rules;
mod client;
mod hooks;
mod process_status;
mod status;
mod switches;
mod transcript;
mod url_patterns;
mod usage;
mod work;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::BuiltIn;
use super::feed::Feed;
use super::native::hooks::Layout;
use super::native::usage::{End, Sink, read_lines};
use super::native::{Adapter, Seen, folder_in};
use crate::domain::sessions::signs::Stance;
use crate::platform::{CONVENTIONS, Environment};
use crate::protocol::acp::work::WorkExtension;
use crate::util::files;

pub const KIND: BuiltIn = BuiltIn {
    name: NAME,
    title: "Claude Code",
    is_reserved: true,
    adapter: Some(&Claude),
    feed: Some(Feed { translate: hooks::translate, read_status: Some(status::read), process: Some("claude") }),
    client: Some(&Claude),
};

const NAME: &str = "claude";
/// The user's own folder, in the home directory, and the variable that moves it.
const FOLDER: &str = ".claude";
const FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
/// Where an organisation sets Claude up.
const MANAGED_FOLDER: &str = CONVENTIONS.claude_managed;
/// In a project's `.claude`.
const PROJECT_SETTINGS: [&str; 2] = ["settings.json", "settings.local.json"];
/// A project's servers.
const PROJECT_SERVERS: &str = ".mcp.json";

struct Claude;

impl Adapter for Claude {
    fn kind(&self) -> &'static str {
        NAME
    }

    fn manifest(&self) -> &'static str {
        include_str!("../../../agents/claude/agent.toml")
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        folder_in(FOLDER_VARIABLE, home, environment).unwrap_or_else(|| home.join(FOLDER))
    }

    fn hooks(&self) -> Layout {
        hooks::LAYOUT
    }

    fn read_usage(&self, transcript: &Path, cursor: Value, sink: Sink) -> Result<End> {
        read_lines::<usage::Reader>(transcript, cursor, sink)
    }

    fn read_state(&self, line: &str, seen: &mut Seen) {
        transcript::read_state(line, seen);
    }

    fn status_file(&self, folder: &Path, pid: u32) -> Option<PathBuf> {
        Some(process_status::file(folder, pid))
    }

    fn read_stance(&self, status_file: &Path, session: &str) -> Option<Stance> {
        process_status::read(status_file, session)
    }

    fn work_extension(&self) -> Option<WorkExtension> {
        Some(work::EXTENSION)
    }

    fn account_reader(&self) -> Option<super::native::account::Reader> {
        Some(account::read)
    }

    fn asking_meta(&self, folder: &Path, cwd: &Path) -> Option<Value> {
        allow_rules::asking_meta(folder, cwd)
    }
}

/// The file of Claude's that other clients read too.
pub fn shared_file(project: &Path) -> (&'static str, PathBuf) {
    (NAME, project.join(PROJECT_SERVERS))
}

/// The files in which an organisation sets Claude up. `own` is the user's folder of Claude's.
fn managed_settings(managed: &Path, own: &Path) -> Vec<PathBuf> {
    let mut found = vec![managed.join("managed-settings.json"), own.join("remote-settings.json")];
    // No such folder is the usual case.
    let drop_ins = files::entries(&managed.join("managed-settings.d")).unwrap_or_default();
    found.extend(drop_ins.iter().map(|entry| entry.path()).filter(|file| file.extension() == Some("json".as_ref())));
    found
}
