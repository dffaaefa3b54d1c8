//! Cursor, which Mainstay knows only as an MCP client.

use std::path::{Path, PathBuf};

use serde_json::Value;

use anyhow::Result;

use super::BuiltIn;
use super::clients::{McpClient, PROJECT_VARIABLE, keys, notation};

pub const KIND: BuiltIn = BuiltIn::mcp_client("cursor", "Cursor", &Cursor);

/// In the home directory, and in a project.
const SERVERS: &str = ".cursor/mcp.json";
/// Cursor sets this by itself, to the folders of its window with commas between them.
const FOLDERS_VARIABLE: &str = "WORKSPACE_FOLDER_PATHS";

struct Cursor;

impl McpClient for Cursor {
    fn user_file(&self, home: &Path) -> PathBuf {
        home.join(SERVERS)
    }

    fn project_files(&self) -> &'static [&'static str] {
        &[SERVERS]
    }

    /// It has a pinned OAuth client under `auth`.
    fn in_common_form(&self, mut entry: Value) -> Value {
        if entry["auth"].is_object() {
            keys::rename(&mut entry, "auth", "oauth");
        }
        entry
    }

    fn callback(&self) -> &'static str {
        "http://localhost:8787/callback"
    }

    fn keys_beside_command(&self) -> &'static [&'static str] {
        &["timeout", "disabled"]
    }

    /// Cursor starts servers in the home directory, whatever is open.
    fn bridge_variable(&self) -> Option<(&'static str, &'static str)> {
        Some((PROJECT_VARIABLE, "${workspaceFolder}"))
    }

    fn announced_project(&self) -> Option<String> {
        std::env::var(FOLDERS_VARIABLE).ok()?.split(',').next().map(str::to_owned)
    }

    fn has_references(&self, text: &str) -> bool {
        notation::has_any(text, &notation::EDITOR)
    }

    fn check_references(&self, text: &str) -> Result<()> {
        notation::refuse(text, &["${workspaceFolderBasename}"])
    }

    fn rewrite_references(&self, text: &str, _is_script: bool) -> String {
        notation::keep_literal(text, &notation::EDITOR)
    }
}
