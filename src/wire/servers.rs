//! The configured MCP servers as a project sees them, and trust in a project's own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::{Layer, Scope};
use crate::domain::servers::summary::Summary;

/// The servers that the project sees.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServerList {
    pub servers: Vec<Server>,
    /// The names of the servers that only other projects get. With no `cwd`, those are among `servers`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub elsewhere: BTreeSet<String>,
    /// Whatever the `cwd`, each folder in which a client is connected and a server waits for trust.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub awaiting_trust: Vec<String>,
    pub problems: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Server {
    pub name: String,
    pub layer: Layer,
    pub scope: Scope,
    pub status: ServerStatus,
    pub tool_count: usize,
    /// The command line or URL, with secrets masked.
    pub target: String,
    /// Each value is masked.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// Each value is masked.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_support: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_support: Option<bool>,
    /// The project has an entry of this name, whose place this one takes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub project_shadowed: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
    /// For a project's own entry: what to send in order to trust it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// For a project's own entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trusted: Option<bool>,
    /// For a project's own entry: exactly what it would do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<String>,
}

/// An `idle` server needs no process now. A `blocked` server is untrusted or shadowed.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServerStatus {
    Connected,
    Starting,
    Idle,
    Stopped,
    Failed,
    Disabled,
    Blocked,
}

impl From<Summary> for Server {
    /// A server that has not been started.
    fn from(summary: Summary) -> Self {
        let owned =
            |masked: BTreeMap<String, &str>| masked.into_iter().map(|(name, mask)| (name, mask.to_owned())).collect();
        Self {
            name: summary.name,
            layer: summary.layer,
            scope: summary.scope,
            status: ServerStatus::Idle,
            tool_count: 0,
            target: summary.target,
            env: owned(summary.env),
            headers: owned(summary.headers),
            error_message: None,
            prompt_support: None,
            resource_support: None,
            project_shadowed: false,
            withheld: Vec::new(),
            fingerprint: None,
            trusted: None,
            runs: Vec::new(),
        }
    }
}

impl Server {
    pub fn block(&mut self, why: &str) {
        self.status = ServerStatus::Blocked;
        self.error_message = Some(why.to_owned());
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TrustQuery {
    /// The project's absolute path.
    // Its absence is the handler's to explain.
    #[schemars(with = "String")]
    pub cwd: Option<PathBuf>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Trust {
    /// By name, the listed `fingerprint`, or null to withdraw trust.
    pub servers: BTreeMap<String, Option<String>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    /// The environment of the client that it is tried for. Only a server of one client gets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env: Option<BTreeMap<String, String>>,
}
