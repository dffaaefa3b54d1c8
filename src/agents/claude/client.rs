//! Claude's MCP servers: in `~/.claude.json`, there for one project, and in a project's `.mcp.json`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::switches::Lists;
use super::{Claude, FOLDER, FOLDER_VARIABLE, MANAGED_FOLDER, NAME, PROJECT_SERVERS};
use crate::agents::clients::document::Document;
use crate::agents::clients::switches::Switches;
use crate::agents::clients::timeouts::{self, Timeouts};
use crate::agents::clients::{AGENT_VARIABLE, McpClient, ProjectChoices, path_in_variable};
use crate::util::json::Lenient;
use crate::util::worktree;

impl McpClient for Claude {
    fn session_variables(&self) -> &'static [&'static str] {
        &[
            "CLAUDE_CODE_CHILD_NOTES_DIR",
            "CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS",
            "CLAUDE_CODE_MESSAGING_SOCKET",
            "CLAUDE_CODE_MESSAGING_TOKEN",
            "CLAUDE_CODE_SESSION_ID",
            "CLAUDE_CODE_SSE_PORT",
        ]
    }

    fn user_file(&self, home: &Path) -> PathBuf {
        path_in_variable(FOLDER_VARIABLE).unwrap_or_else(|| home.into()).join(".claude.json")
    }

    fn project_files(&self) -> &'static [&'static str] {
        &[PROJECT_SERVERS]
    }

    /// Claude ignores a `cwd`, and runs the server in the session's directory.
    fn in_common_form(&self, mut entry: Value) -> Value {
        if let Some(cwd) = entry.get_mut("cwd").filter(|cwd| cwd.is_string()) {
            *cwd = Value::Null;
        }
        entry
    }

    fn in_own_form(&self, mut entry: Value) -> Value {
        entry["type"] = "stdio".into();
        entry
    }

    /// Its variables may also be set in its settings.
    fn timeouts(&self, entry: &Value) -> Timeouts {
        let settings = std::env::home_dir().and_then(|home| Document::read(&folder(&home).join("settings.json")).ok());
        let settings = settings.map(|document| document.value()).unwrap_or_default();
        let variable = |name: &str| {
            let exported = std::env::var(name).unwrap_or_default().into();
            timeouts::from_millis(&exported).max(timeouts::from_millis(&settings["env"][name]))
        };
        let call = variable("MCP_TOOL_TIMEOUT").max(timeouts::from_millis(&entry["timeout"]));
        Timeouts { start: variable("MCP_TIMEOUT"), call }
            .at_least(Timeouts { start: 30.0, call: timeouts::ENDLESS_SECONDS })
    }

    fn callback(&self) -> &'static str {
        "http://localhost/callback"
    }

    fn keys_beside_command(&self) -> &'static [&'static str] {
        &["timeout", "alwaysLoad"]
    }

    fn bridge_variable(&self) -> Option<(&'static str, &'static str)> {
        Some((AGENT_VARIABLE, NAME))
    }

    fn has_references(&self, text: &str) -> bool {
        text.contains("${")
    }

    fn rewrite_references(&self, text: &str, _is_script: bool) -> String {
        text.replace("${CLAUDE_PROJECT_DIR", "${PWD")
    }

    fn switches(&self, home: &Path, project: Option<&Path>) -> Box<dyn Switches> {
        Box::new(Lists::read(Path::new(MANAGED_FOLDER), &folder(home), project))
    }

    fn known_projects<'a>(&self, settings: &'a Value) -> Vec<&'a Path> {
        settings["projects"].as_object().into_iter().flatten().map(|(folder, _)| Path::new(folder)).collect()
    }

    fn project_choices(&self, settings: &Value, project: &Path) -> ProjectChoices {
        let record = &settings["projects"][&*project.to_string_lossy()];
        let mut choices = ProjectChoices {
            own_table: Some(local_table(project)),
            disabled: record["disabledMcpServers"].strings(),
            ..ProjectChoices::default()
        };
        add_answers(&mut choices, record);
        // A repository can bring this file along, so it counts only in a folder that the user has trusted.
        if record["hasTrustDialogAccepted"] == true
            && let Ok(local) = Document::read(&project.join(".claude/settings.local.json"))
        {
            add_answers(&mut choices, &local.value());
        }
        choices
    }

    /// In a repository Claude reads only the record of the main checkout's root, wherever it runs.
    fn override_table(&self, project: &Path) -> Option<Vec<String>> {
        let has_own_record = project.join(".git").is_dir() || worktree::top(project).is_none();
        has_own_record.then(|| local_table(project))
    }
}

fn folder(home: &Path) -> PathBuf {
    path_in_variable(FOLDER_VARIABLE).unwrap_or_else(|| home.join(FOLDER))
}

/// The servers that Claude calls local.
fn local_table(project: &Path) -> Vec<String> {
    vec!["projects".into(), project.to_string_lossy().into_owned(), Claude.table().into()]
}

/// What the user answered when Claude asked about the servers of `.mcp.json`.
fn add_answers(choices: &mut ProjectChoices, answers: &Value) {
    choices.declined.extend(answers["disabledMcpjsonServers"].strings());
    choices.approved.extend(answers["enabledMcpjsonServers"].strings());
    choices.approves_all |= answers["enableAllProjectMcpServers"] == true;
}
