//! `mainstay.toml`: the settings that Rig does not have, and would refuse in its own files.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use super::reader::{Field, File, Problem, Table};

#[derive(Clone, Default, PartialEq)]
pub struct Settings {
    /// Run plugins on a kernel that cannot confine them.
    pub allow_unsandboxed_plugins: bool,
    /// A program and its arguments, run when an agent starts to wait for the user. Empty for none.
    pub notify_command: Vec<String>,
    /// Whether each plugin, by folder, may use the network.
    network: BTreeMap<String, bool>,
    servers: BTreeMap<String, ServerSettings>,
}

/// Who shares one process of a server.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Shared,
    Project,
    Session,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct ServerSettings {
    pub scope: Option<Scope>,
    pub lazy: bool,
    pub idle_timeout: Option<Duration>,
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        Self::of(&File::read(path)?)
    }

    pub(super) fn of(file: &File) -> Result<Self, Problem> {
        let root = file.root();
        root.only(&["allow_unsandboxed_plugins", "notify_command", "plugins", "servers"])?;
        Ok(Self {
            allow_unsandboxed_plugins: root.get("allow_unsandboxed_plugins", Field::boolean)?.unwrap_or(false),
            notify_command: root.get("notify_command", Field::command)?.unwrap_or_default(),
            network: root.each("plugins", |_, plugin| {
                plugin.only(&["allow_network"])?;
                Ok(plugin.get("allow_network", Field::boolean)?.unwrap_or(false))
            })?,
            servers: root.each("servers", |_, server| ServerSettings::of(&server))?,
        })
    }

    pub fn allows_network(&self, folder: &str) -> bool {
        self.network.get(folder) == Some(&true)
    }

    pub fn server(&self, name: &str) -> ServerSettings {
        self.servers.get(name).copied().unwrap_or_default()
    }
}

impl ServerSettings {
    fn of(table: &Table) -> Result<Self, Problem> {
        table.only(&["scope", "lazy", "idle_timeout_sec"])?;
        let scopes = [("shared", Scope::Shared), ("project", Scope::Project), ("session", Scope::Session)];
        Ok(Self {
            scope: table.get("scope", |field| field.choice(&scopes))?,
            lazy: table.get("lazy", Field::boolean)?.unwrap_or(false),
            idle_timeout: table.get("idle_timeout_sec", Field::seconds)?,
        })
    }
}
