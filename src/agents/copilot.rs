//! GitHub's Copilot CLI, which Mainstay knows only as an MCP client.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::clients::switches::{NameLists, Switches};
use super::clients::{AGENT_VARIABLE, McpClient, dollars, keys, path_in_variable};
use super::{BuiltIn, claude};
use crate::util::json::Lenient;

pub const KIND: BuiltIn = BuiltIn::mcp_client(NAME, "Copilot CLI", &Copilot);

const NAME: &str = "copilot";
const FOLDER_VARIABLE: &str = "COPILOT_HOME";

struct Copilot;

fn folder(home: &Path) -> PathBuf {
    path_in_variable(FOLDER_VARIABLE).unwrap_or_else(|| home.join(".copilot"))
}

/// The file of Copilot's that other clients read too.
pub fn shared_file(home: &Path) -> (&'static str, PathBuf) {
    (NAME, Copilot.user_file(home))
}

impl McpClient for Copilot {
    fn user_file(&self, home: &Path) -> PathBuf {
        folder(home).join("mcp-config.json")
    }

    fn project_files(&self) -> &'static [&'static str] {
        &[".github/mcp.json"]
    }

    fn borrowed_files(&self, _home: &Path, project: &Path) -> Vec<(&'static str, PathBuf)> {
        vec![claude::shared_file(project)]
    }

    /// A project's file may have the servers at its top.
    fn table_in(&self, content: &Value, is_a_projects: bool) -> Vec<String> {
        if is_a_projects && content.get(self.table()).is_none() { Vec::new() } else { vec![self.table().into()] }
    }

    fn check_entry(&self, entry: &Value) -> Result<()> {
        ensure!(entry["oidc"] != true, "it has oidc, whose tokens only Copilot can get");
        ensure!(
            entry["oauthGrantType"] != "client_credentials",
            "its oauthGrantType takes a secret that only Copilot has"
        );
        Ok(())
    }

    fn in_common_form(&self, mut entry: Value) -> Value {
        if entry["tools"].is_array() && entry["tools"].items().iter().all(|tool| tool != "*") {
            entry["enabled_tools"] = entry["tools"].clone();
        }
        if let Some(id) = keys::take(&mut entry, "oauthClientId") {
            entry["oauth"] = serde_json::json!({"clientId": id, "scopes": entry["oauthScopes"]});
        }
        entry
    }

    /// Copilot passes on no variable but `PATH`, and the bridge has to find its lists.
    fn in_own_form(&self, mut entry: Value) -> Value {
        entry["type"] = "stdio".into();
        entry["tools"] = ["*"].into();
        if let Some(folder) = path_in_variable(FOLDER_VARIABLE) {
            entry["env"][FOLDER_VARIABLE] = folder.to_string_lossy().into();
        }
        entry
    }

    fn keys_beside_command(&self) -> &'static [&'static str] {
        &["tools", "timeout", "deferTools", "disableToolCache", "filterMapping", "slowConnectionThresholdMs"]
    }

    fn bridge_variable(&self) -> Option<(&'static str, &'static str)> {
        Some((AGENT_VARIABLE, NAME))
    }

    fn has_references(&self, text: &str) -> bool {
        dollars::has_references(text)
    }

    fn rewrite_references(&self, text: &str, is_script: bool) -> String {
        dollars::rewrite(text, is_script)
    }

    fn switches(&self, home: &Path, _project: Option<&Path>) -> Box<dyn Switches> {
        let mut lists = NameLists::default();
        lists.add(&folder(home).join("settings.json"), "/disabledMcpServers", None);
        Box::new(lists)
    }
}
