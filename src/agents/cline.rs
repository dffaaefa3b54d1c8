//! Cline, which Mainstay knows only as an MCP client.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::clients::timeouts::{self, Timeouts};
use super::clients::{McpClient, keys, notation, path_in_variable};
use super::{BuiltIn, vscode};

pub const KIND: BuiltIn = BuiltIn::mcp_client("cline", "Cline", &Cline);

/// In its folder of data.
const SERVERS: &str = "settings/cline_mcp_settings.json";

struct Cline;

impl McpClient for Cline {
    /// Older versions keep their data in VS Code's folder.
    fn user_file(&self, home: &Path) -> PathBuf {
        let data = path_in_variable("CLINE_DATA_DIR").or_else(|| Some(path_in_variable("CLINE_DIR")?.join("data")));
        if let Some(moved) = path_in_variable("CLINE_MCP_SETTINGS_PATH").or_else(|| Some(data?.join(SERVERS))) {
            return moved;
        }
        let usual = home.join(".cline/data").join(SERVERS);
        let older = vscode::user_folder(home).join("globalStorage/saoudrizwan.claude-dev").join(SERVERS);
        if !usual.exists() && older.exists() { older } else { usual }
    }

    fn check_entry(&self, entry: &Value) -> Result<()> {
        ensure!(entry["remoteConfigured"] != true, "it has remoteConfigured, so your organisation keeps the entry");
        Ok(())
    }

    /// Its command line nests the connection. Its `oauth` is the state of its own sign-in.
    fn in_common_form(&self, entry: Value) -> Value {
        let mut entry = keys::flatten(entry, "transport");
        keys::take(&mut entry, "oauth");
        entry
    }

    fn timeouts(&self, entry: &Value) -> Timeouts {
        timeouts::USUAL.at_least(Timeouts::both(timeouts::seconds(&entry["timeout"])))
    }

    fn keys_beside_command(&self) -> &'static [&'static str] {
        &["autoApprove", "disabled", "timeout", "metadata"]
    }

    fn has_references(&self, text: &str) -> bool {
        notation::has_any(text, &[notation::ENV])
    }

    fn rewrite_references(&self, text: &str, _is_script: bool) -> String {
        notation::keep_literal(text, &[notation::ENV])
    }
}
