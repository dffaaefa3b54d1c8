//! The daemon as a whole.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::supervisor::{Child, ScopedServer};
use crate::config::mode::Mode;
use crate::domain::plugins::runtime;
use crate::util::time::Millis;

/// The running daemon.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Daemon")]
pub struct About {
    pub pid: u32,
    pub version: String,
    pub started_at: Millis,
    /// The address of its port.
    pub endpoint: String,
}

/// The daemon and its children.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub cursor: String,
    pub daemon: About,
    /// The user's home folder, for which `~` stands.
    #[serde(default)]
    pub home: String,
    /// The mode of a new session that names none, unless its project lowers that. Absent while the setting is invalid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_mode: Option<Mode>,
    pub children: Vec<Child>,
    /// The configured servers that have children only while they have clients. `tools_changed` tells of a change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scoped_servers: Vec<ScopedServer>,
    /// What is wrong that belongs to no child's state, in sentences. `problems_changed` tells of a change.
    pub problems: Vec<String>,
}

/// One of the overview's `problems` has come or gone.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ProblemsChanged {
    /// All that there are now.
    pub problems: Vec<String>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

/// The daemon is ready.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    pub status: Readiness,
    pub ready: bool,
    pub healthy: bool,
    pub protocol_version: u32,
    pub identity: Identity,
    pub catalog: super::models::ModelCatalog,
    pub durable_global_event_queue: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Readiness {
    Ready,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    /// Mainstay's version.
    pub version: String,
}

/// The Node that plugins get.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "NodeProgram")]
pub struct Node {
    pub path: PathBuf,
    pub version: String,
}

impl From<runtime::Node> for Node {
    fn from(node: runtime::Node) -> Self {
        Self { path: node.path, version: node.version }
    }
}

/// Every route of the daemon.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RouteList {
    pub routes: Vec<Route>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Route {
    pub method: String,
    pub path: String,
}

/// The configuration has been applied.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reloaded {
    /// Invalid bundles.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
    /// Why the login shell's environment was not read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shell_problem: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ShutdownQuery {
    /// Another daemon is to follow, so bridges wait for it. The caller starts it.
    #[serde(default)]
    pub restart: bool,
}

/// The daemon is about to stop.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Stopping {
    pub pid: u32,
    /// Says that changes were not stored, and why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost: Option<String>,
}
