//! Qwen Code as an MCP client.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{FOLDER, FOLDER_VARIABLE, NAME, Qwen, SETTINGS, system_settings};
use crate::agents::claude;
use crate::agents::clients::switches::{NameLists, Switches};
use crate::agents::clients::timeouts::{self, Timeouts};
use crate::agents::clients::{AGENT_VARIABLE, McpClient, dollars, path_in_variable};

const PROJECT_SETTINGS: &str = ".qwen/settings.json";

impl McpClient for Qwen {
    fn session_variables(&self) -> &'static [&'static str] {
        &["QWEN_CODE_LAUNCHER_PID", "QWEN_CODE_PROJECT_DIR", "QWEN_CODE_SESSION_ID"]
    }

    fn user_file(&self, home: &Path) -> PathBuf {
        path_in_variable(FOLDER_VARIABLE).unwrap_or_else(|| home.join(FOLDER)).join(SETTINGS)
    }

    fn project_files(&self) -> &'static [&'static str] {
        &[PROJECT_SETTINGS]
    }

    fn borrowed_files(&self, _home: &Path, project: &Path) -> Vec<(&'static str, PathBuf)> {
        vec![claude::shared_file(project)]
    }

    fn timeouts(&self, entry: &Value) -> Timeouts {
        Timeouts::both(timeouts::from_millis(&entry["timeout"]).max(600.0))
    }

    fn callback(&self) -> &'static str {
        "http://localhost:7777/oauth/callback"
    }

    fn keys_beside_command(&self) -> &'static [&'static str] {
        &["timeout", "trust", "description", "includeTools", "excludeTools"]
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

    fn switches(&self, home: &Path, project: Option<&Path>) -> Box<dyn Switches> {
        let system = system_settings();
        let mut lists = NameLists::default();
        for file in
            [system, self.user_file(home)].into_iter().chain(project.map(|folder| folder.join(PROJECT_SETTINGS)))
        {
            lists.add(&file, "/mcp/excluded", Some("/mcp/allowed"));
        }
        Box::new(lists)
    }
}
