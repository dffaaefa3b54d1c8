//! Codex's MCP servers, in the user's `config.toml` and in that of a trusted project.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Codex, FOLDER, FOLDER_VARIABLE};
use crate::agents::clients::timeouts::{self, Timeouts};
use crate::agents::clients::{McpClient, ProjectChoices, path_in_variable};

impl McpClient for Codex {
    fn is_session_folder(&self, folder: &Path) -> bool {
        folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"codex-arg0"))
    }

    fn user_file(&self, home: &Path) -> PathBuf {
        path_in_variable(FOLDER_VARIABLE).unwrap_or_else(|| home.join(FOLDER)).join("config.toml")
    }

    fn project_files(&self) -> &'static [&'static str] {
        &[".codex/config.toml"]
    }

    fn table(&self) -> &'static str {
        "mcp_servers"
    }

    fn timeouts(&self, entry: &Value) -> Timeouts {
        let start =
            timeouts::seconds(&entry["startup_timeout_sec"]).max(timeouts::from_millis(&entry["startup_timeout_ms"]));
        Timeouts { start, call: timeouts::seconds(&entry["tool_timeout_sec"]) }
            .at_least(Timeouts { start: 30.0, call: 300.0 })
    }

    fn keys_beside_command(&self) -> &'static [&'static str] {
        &[
            "name",
            "enabled",
            "required",
            "environment_id",
            "startup_readiness",
            "startup_timeout_sec",
            "startup_timeout_ms",
            "tool_timeout_sec",
            "enabled_tools",
            "disabled_tools",
            "omit_tools_from",
            "tools",
            "default_tools_approval_mode",
            "supports_parallel_tool_calls",
            "tool_input_schema_max_bytes",
        ]
    }

    fn known_projects<'a>(&self, settings: &'a Value) -> Vec<&'a Path> {
        settings["projects"].as_object().into_iter().flatten().map(|(folder, _)| Path::new(folder)).collect()
    }

    fn project_choices(&self, settings: &Value, project: &Path) -> ProjectChoices {
        let record = &settings["projects"][&*project.to_string_lossy()];
        ProjectChoices { approves_all: record["trust_level"] == "trusted", ..ProjectChoices::default() }
    }
}
