//! Claude Desktop, which Mainstay knows only as an MCP client.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::BuiltIn;
use super::clients::{McpClient, application_folder, keys};

pub const KIND: BuiltIn = BuiltIn::mcp_client("claude-desktop", "Claude Desktop", &ClaudeDesktop);

struct ClaudeDesktop;

impl McpClient for ClaudeDesktop {
    fn user_file(&self, home: &Path) -> PathBuf {
        application_folder(home).join("Claude/claude_desktop_config.json")
    }

    fn check_entry(&self, entry: &Value) -> Result<()> {
        ensure!(!entry["command"].is_null(), "it has no command, so Claude Desktop does not run it");
        Ok(())
    }

    /// It ignores a `cwd`.
    fn in_common_form(&self, mut entry: Value) -> Value {
        keys::take(&mut entry, "cwd");
        entry
    }
}
