//! Goose, which Mainstay knows only as an MCP client.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::BuiltIn;
use super::clients::timeouts::{self, Timeouts};
use super::clients::{McpClient, config_folder, keys};
use crate::protocol::acp::SERVER;

pub const KIND: BuiltIn = BuiltIn::mcp_client("goose", "Goose", &Goose);

/// Goose's names for keys, each with the common one.
const NAMES: [(&str, &str); 3] = [("cmd", "command"), ("envs", "env"), ("uri", "url")];
const USUAL_TIMEOUT: f64 = 300.0;

struct Goose;

impl McpClient for Goose {
    fn user_file(&self, home: &Path) -> PathBuf {
        config_folder(home).join("goose/config.yaml")
    }

    fn table(&self) -> &'static str {
        "extensions"
    }

    fn check_entry(&self, entry: &Value) -> Result<()> {
        ensure!(!entry["cmd"].is_null() || !entry["uri"].is_null(), "it is a part of Goose, and not a server");
        let has_reference = ["uri", "headers", "cwd"].iter().any(|key| entry[key].to_string().contains('$'));
        ensure!(!has_reference, "Goose fills in its uri, headers or cwd, from secrets that only Goose has");
        // Read as a number, `1.10` would reach the server as `1.1`.
        for (name, value) in entry["envs"].as_object().into_iter().flatten() {
            ensure!(value.is_string(), "its variable {name} is not text. Put the value in quotes");
        }
        Ok(())
    }

    fn in_common_form(&self, mut entry: Value) -> Value {
        for (own, common) in NAMES {
            keys::rename(&mut entry, own, common);
        }
        if entry["type"] == "streamable_http" {
            entry["type"] = "http".into();
        }
        // An empty list allows every tool.
        if entry["available_tools"].as_array().is_some_and(|tools| !tools.is_empty()) {
            keys::rename(&mut entry, "available_tools", "enabled_tools");
        }
        entry
    }

    /// An entry that is there already keeps its own name, description and switch.
    fn in_own_form(&self, mut entry: Value) -> Value {
        for (own, common) in NAMES {
            keys::rename(&mut entry, common, own);
        }
        entry["type"] = "stdio".into();
        entry["name"] = SERVER.into();
        entry["description"] = "The tools that Mainstay supervises".into();
        entry["enabled"] = true.into();
        entry
    }

    fn timeouts(&self, entry: &Value) -> Timeouts {
        Timeouts::both(timeouts::seconds(&entry["timeout"]).max(USUAL_TIMEOUT))
    }

    fn transport_keys(&self) -> &'static [&'static str] {
        &["type", "cmd", "args", "envs", "cwd", "uri", "headers"]
    }

    /// With `env_keys`, Goose goes on giving its secrets to the bridge, and so to the server.
    fn keys_beside_command(&self) -> &'static [&'static str] {
        &["name", "display_name", "description", "enabled", "timeout", "bundled", "available_tools", "env_keys"]
    }
}
