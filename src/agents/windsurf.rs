//! Windsurf, which Mainstay knows only as an MCP client.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::BuiltIn;
use super::clients::{McpClient, keys, notation};

pub const KIND: BuiltIn = BuiltIn::mcp_client("windsurf", "Windsurf", &Windsurf);

struct Windsurf;

impl McpClient for Windsurf {
    fn user_file(&self, home: &Path) -> PathBuf {
        home.join(".codeium/windsurf/mcp_config.json")
    }

    fn in_common_form(&self, mut entry: Value) -> Value {
        keys::rename(&mut entry, "serverUrl", "url");
        keys::rename(&mut entry, "disabledTools", "disabled_tools");
        entry
    }

    fn keys_beside_command(&self) -> &'static [&'static str] {
        &["disabled", "disabledTools"]
    }

    fn check_references(&self, text: &str) -> Result<()> {
        notation::refuse(text, &["${file:"])
    }

    fn has_references(&self, text: &str) -> bool {
        notation::has_any(text, &[notation::ENV])
    }

    fn rewrite_references(&self, text: &str, _is_script: bool) -> String {
        notation::keep_literal(text, &[notation::ENV])
    }
}
