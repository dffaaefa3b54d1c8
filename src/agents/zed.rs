//! Zed, which Mainstay knows only as an MCP client.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::BuiltIn;
use super::clients::timeouts::{self, Timeouts};
use super::clients::{McpClient, config_folder, keys};

pub const KIND: BuiltIn = BuiltIn::mcp_client("zed", "Zed", &Zed);

struct Zed;

impl McpClient for Zed {
    fn user_file(&self, home: &Path) -> PathBuf {
        config_folder(home).join("zed/settings.json")
    }

    fn project_files(&self) -> &'static [&'static str] {
        &[".zed/settings.json"]
    }

    fn table(&self) -> &'static str {
        "context_servers"
    }

    fn check_entry(&self, entry: &Value) -> Result<()> {
        ensure!(!entry["command"].is_null() || !entry["url"].is_null(), "an extension of Zed's supplies its command");
        ensure!(entry["remote"] != true, "it has remote, so Zed runs it on the machine that has the project");
        Ok(())
    }

    /// Older versions wrote `command: {path, args, env}`. None knows a `cwd`.
    fn in_common_form(&self, entry: Value) -> Value {
        let mut entry = keys::flatten(entry, "command");
        keys::rename(&mut entry, "path", "command");
        keys::take(&mut entry, "cwd");
        entry
    }

    fn timeouts(&self, entry: &Value) -> Timeouts {
        timeouts::USUAL.at_least(Timeouts::both(timeouts::seconds(&entry["timeout"])))
    }

    fn keys_beside_command(&self) -> &'static [&'static str] {
        &["enabled", "timeout"]
    }
}
