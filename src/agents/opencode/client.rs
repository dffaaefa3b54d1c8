//! opencode as an MCP client.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::Opencode;
use crate::agents::clients::timeouts::{self, Timeouts};
use crate::agents::clients::{McpClient, config_folder, keys, notation, path_in_variable};
use crate::util::json::Lenient;

/// In a folder of settings. It reads both.
const SETTINGS: [&str; 2] = ["opencode.json", "opencode.jsonc"];
const REFERENCE: &str = "{env:";

impl McpClient for Opencode {
    fn session_variables(&self) -> &'static [&'static str] {
        &["OPENCODE_PID"]
    }

    fn user_file(&self, home: &Path) -> PathBuf {
        let [plain, commented] = SETTINGS.map(|name| config_folder(home).join("opencode").join(name));
        if commented.exists() { commented } else { plain }
    }

    fn more_user_files(&self, home: &Path) -> Vec<PathBuf> {
        let usual = config_folder(home).join("opencode");
        let mut files = vec![usual.join("config.json")];
        for folder in [usual].into_iter().chain(path_in_variable("OPENCODE_CONFIG_DIR")) {
            files.extend(SETTINGS.map(|name| folder.join(name)));
        }
        files.extend(path_in_variable("OPENCODE_CONFIG").and_then(|file| std::path::absolute(file).ok()));
        files
    }

    fn project_files(&self) -> &'static [&'static str] {
        &["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"]
    }

    /// Version 2 has the servers one level down. In version 1, `servers` can only be a server's name.
    fn table_in(&self, content: &Value, _is_a_projects: bool) -> Vec<String> {
        let below = content["mcp"]["servers"].as_object().is_some_and(|table| table.values().all(Value::is_object));
        if below { vec!["mcp".into(), "servers".into()] } else { vec!["mcp".into()] }
    }

    fn merges_entries(&self) -> bool {
        true
    }

    fn in_common_form(&self, mut entry: Value) -> Value {
        if let Some((program, arguments)) = entry["command"].clone().items().split_first() {
            entry["command"] = program.clone();
            entry["args"] = arguments.into();
        }
        // It ignores an `env`.
        keys::take(&mut entry, "env");
        keys::rename(&mut entry, "environment", "env");
        entry
    }

    fn in_own_form(&self, mut entry: Value) -> Value {
        let arguments = keys::take(&mut entry, "args").unwrap_or_default();
        entry["command"] = [&entry["command"]].into_iter().chain(arguments.items()).cloned().collect();
        entry["type"] = "local".into();
        keys::rename(&mut entry, "env", "environment");
        entry
    }

    /// Version 2 has a table, with one limit for the start and others for requests.
    fn timeouts(&self, entry: &Value) -> Timeouts {
        let given = match entry["timeout"].as_object() {
            Some(limits) => Timeouts {
                start: timeouts::from_millis(&entry["timeout"]["startup"]),
                call: limits.values().map(timeouts::from_millis).fold(0.0, f64::max),
            },
            None => Timeouts::both(timeouts::from_millis(&entry["timeout"])),
        };
        timeouts::USUAL.at_least(given)
    }

    fn callback(&self) -> &'static str {
        "http://127.0.0.1:19876/mcp/oauth/callback"
    }

    fn keys_beside_command(&self) -> &'static [&'static str] {
        &["enabled", "disabled", "timeout"]
    }

    fn has_references(&self, text: &str) -> bool {
        text.contains(REFERENCE)
    }

    fn check_references(&self, text: &str) -> Result<()> {
        notation::refuse(text, &["{file:"])
    }

    fn rewrite_references(&self, text: &str, _is_script: bool) -> String {
        let pieces: Vec<_> = text.split(REFERENCE).map(|piece| notation::keep_literal(piece, &[])).collect();
        pieces.join("${")
    }
}
