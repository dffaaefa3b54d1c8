//! VS Code, which Mainstay knows only as an MCP client.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::clients::timeouts::{self, Timeouts};
use super::clients::{McpClient, application_folder, notation, path_in_variable};
use super::{BuiltIn, claude, copilot};
use crate::util::files;

pub const KIND: BuiltIn = BuiltIn::mcp_client("vscode", "VS Code", &VsCode);

/// How the references begin that ask the user, or depend on the state of the window.
#[rustfmt::skip]
const ONLY_IN_THE_EDITOR: &[&str] = &[
    "${input:", "${command:", "${config:", "${workspaceFolder:", "${workspaceFolderBasename}", "${workspaceRoot",
    "${cwd}", "${execPath}", "${extensionInstallFolder:", "${file}", "${fileDirname", "${fileBasename",
    "${fileWorkspaceFolder", "${relativeFile", "${selectedText}",
];

struct VsCode;

/// The folder of the default profile.
pub fn user_folder(home: &Path) -> PathBuf {
    match path_in_variable("VSCODE_PORTABLE") {
        Some(folder) => folder.join("user-data/User"),
        None => application_folder(home).join("Code/User"),
    }
}

impl McpClient for VsCode {
    fn user_file(&self, home: &Path) -> PathBuf {
        user_folder(home).join("mcp.json")
    }

    fn more_user_files(&self, home: &Path) -> Vec<PathBuf> {
        // No such folder is the usual case.
        let profiles = files::entries(&user_folder(home).join("profiles")).unwrap_or_default();
        profiles.iter().map(|profile| profile.path().join("mcp.json")).filter(|file| file.is_file()).collect()
    }

    fn project_files(&self) -> &'static [&'static str] {
        &[".vscode/mcp.json"]
    }

    fn borrowed_files(&self, home: &Path, project: &Path) -> Vec<(&'static str, PathBuf)> {
        vec![claude::shared_file(project), copilot::shared_file(home)]
    }

    fn table(&self) -> &'static str {
        "servers"
    }

    fn check_entry(&self, entry: &Value) -> Result<()> {
        ensure!(entry["sandboxEnabled"] != true, "it has sandboxEnabled, and Mainstay would run it with no sandbox");
        ensure!(entry["dev"].is_null(), "it has dev, with which VS Code restarts or debugs its process");
        Ok(())
    }

    fn in_own_form(&self, mut entry: Value) -> Value {
        entry["type"] = "stdio".into();
        entry
    }

    /// It waits until its user gives up.
    fn timeouts(&self, _entry: &Value) -> Timeouts {
        Timeouts::both(timeouts::ENDLESS_SECONDS)
    }

    fn callback(&self) -> &'static str {
        "http://127.0.0.1:33418/"
    }

    fn keys_beside_command(&self) -> &'static [&'static str] {
        &["gallery", "version"]
    }

    fn folder_reference(&self) -> Option<&'static str> {
        Some("${workspaceFolder}")
    }

    fn check_references(&self, text: &str) -> Result<()> {
        notation::refuse(text, ONLY_IN_THE_EDITOR)
    }

    fn has_references(&self, text: &str) -> bool {
        notation::has_any(text, &notation::EDITOR)
    }

    fn rewrite_references(&self, text: &str, _is_script: bool) -> String {
        notation::keep_literal(text, &notation::EDITOR)
    }
}
