//! Gemini as an MCP client.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Gemini, HOME_VARIABLE, NAME, SETTINGS, switches};
use crate::agents::clients::switches::Switches;
use crate::agents::clients::timeouts::{self, Timeouts};
use crate::agents::clients::{AGENT_VARIABLE, McpClient, dollars, path_in_variable};

/// The folder that Gemini takes for the home directory.
fn own_home(home: &Path) -> PathBuf {
    path_in_variable(HOME_VARIABLE).unwrap_or_else(|| home.into())
}

impl McpClient for Gemini {
    fn user_file(&self, home: &Path) -> PathBuf {
        own_home(home).join(SETTINGS)
    }

    fn project_files(&self) -> &'static [&'static str] {
        &[SETTINGS]
    }

    fn timeouts(&self, entry: &Value) -> Timeouts {
        Timeouts::both(timeouts::from_millis(&entry["timeout"]).max(600.0))
    }

    fn callback(&self) -> &'static str {
        "http://localhost/oauth/callback"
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
        Box::new(switches::Lists::read(&own_home(home), project))
    }
}
