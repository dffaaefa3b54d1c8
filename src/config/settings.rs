//! `mainstay.toml`: the settings that Rig does not have, and would refuse in its own files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::calls::CallSettings;
use super::happy::HappySettings;
use super::notifications::NotificationSettings;
use super::oauth::{self, OauthClient};
use super::prices::Tariff;
use super::reader::{Field, File, Problem, Table};
use super::rules::RuleSettings;

#[derive(Clone, Default, PartialEq)]
pub struct Settings {
    /// Run plugins on a kernel that cannot confine them.
    pub allow_unsandboxed_plugins: bool,
    /// A program and its arguments, run for each notice that `notifications` gives it. Empty for none.
    pub notify_command: Vec<String>,
    pub notifications: NotificationSettings,
    /// The Node for plugins and workflows, in place of the one on `PATH`.
    pub node: Option<String>,
    /// By the model's name. They take the place of list prices.
    pub prices: BTreeMap<String, Tariff>,
    pub calls: CallSettings,
    pub happy: HappySettings,
    pub sessions: SessionSettings,
    pub review: ReviewSettings,
    pub rules: RuleSettings,
    pub workflows: WorkflowSettings,
    pub supervision: SupervisionSettings,
    pub streams: StreamSettings,
    /// By folder.
    plugins: BTreeMap<String, PluginSettings>,
    servers: BTreeMap<String, ServerSettings>,
}

/// Who shares one process of a server.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, serde::Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ServerScope")]
pub enum Scope {
    Shared,
    Project,
    Session,
}

#[derive(Clone, Default, PartialEq)]
pub struct ServerSettings {
    pub scope: Option<Scope>,
    pub lazy: bool,
    pub idle_timeout: Option<Duration>,
    pub memory_limit_mb: Option<u64>,
    /// The only folders in which it is offered. With none, it is offered everywhere.
    pub projects: Vec<PathBuf>,
    pub expand_variables: bool,
    pub env_file: Option<String>,
    /// A program and its arguments. Empty for none.
    pub cleanup_command: Vec<String>,
    /// Whether it is some agents' server, which `connect` hands to the others only when asked.
    pub imported: Option<bool>,
    pub oauth: OauthClient,
}

impl ServerSettings {
    /// Whether `projects` lets a client in this project have the server.
    pub fn is_offered_in(&self, project: Option<&Path>) -> bool {
        let is_listed = |project: &Path| self.projects.iter().any(|folder| project.starts_with(folder));
        self.projects.is_empty() || project.is_some_and(is_listed)
    }
}

impl Settings {
    pub(super) fn of(file: &File) -> Result<Self, Problem> {
        let root = file.root();
        root.only(&[
            "allow_unsandboxed_plugins",
            "calls",
            "happy",
            "node",
            "notifications",
            "notify_command",
            "plugins",
            "prices",
            "review",
            "rules",
            "servers",
            "sessions",
            "streams",
            "supervision",
            "workflows",
        ])?;
        Ok(Self {
            allow_unsandboxed_plugins: root.get("allow_unsandboxed_plugins", Field::boolean)?.unwrap_or(false),
            notify_command: root.get("notify_command", Field::command)?.unwrap_or_default(),
            notifications: root.get("notifications", NotificationSettings::of)?.unwrap_or_default(),
            calls: root.get("calls", CallSettings::of)?.unwrap_or_default(),
            happy: root.get("happy", HappySettings::of)?.unwrap_or_default(),
            node: root.get("node", Field::text)?,
            prices: root.each("prices", |_, model| Tariff::of(&model))?,
            sessions: root.get("sessions", |field| SessionSettings::of(&field.table()?))?.unwrap_or_default(),
            review: root.get("review", |field| ReviewSettings::of(&field.table()?))?.unwrap_or_default(),
            rules: root.get("rules", |field| RuleSettings::of(&field.table()?))?.unwrap_or_default(),
            workflows: root.get("workflows", |field| WorkflowSettings::of(&field.table()?))?.unwrap_or_default(),
            supervision: root.get("supervision", |field| SupervisionSettings::of(&field.table()?))?.unwrap_or_default(),
            streams: root.get("streams", |field| StreamSettings::of(&field.table()?))?.unwrap_or_default(),
            plugins: root.each("plugins", |_, plugin| PluginSettings::of(&plugin))?,
            servers: root.each("servers", |_, server| ServerSettings::of(&server))?,
        })
    }

    pub fn plugin(&self, folder: &str) -> PluginSettings {
        self.plugins.get(folder).cloned().unwrap_or_default()
    }

    pub fn env_files(&self) -> impl Iterator<Item = &str> {
        self.servers.values().filter_map(|server| server.env_file.as_deref())
    }

    pub fn server(&self, name: &str) -> &ServerSettings {
        static USUAL: LazyLock<ServerSettings> = LazyLock::new(ServerSettings::default);
        self.servers.get(name).unwrap_or(&USUAL)
    }
}

fn memory_limit(field: Field) -> Result<u64, Problem> {
    field.whole(1..=1 << 20)
}

/// What the user has granted to one plugin beyond what its sandbox allows, and its limit.
#[derive(Clone, Default, PartialEq)]
pub struct PluginSettings {
    pub allow_network: bool,
    /// Hidden paths that it may read: absolute, or below `~`.
    pub allow_read: Vec<String>,
    /// Secret variables that it gets.
    pub allow_env: Vec<String>,
    /// Its `workspaces.exec` has all the user's rights.
    pub allow_unsandboxed_exec: bool,
    pub memory_limit_mb: Option<u64>,
}

impl PluginSettings {
    fn of(table: &Table) -> Result<Self, Problem> {
        table.only(&["allow_network", "allow_read", "allow_env", "allow_unsandboxed_exec", "memory_limit_mb"])?;
        Ok(Self {
            allow_network: table.get("allow_network", Field::boolean)?.unwrap_or(false),
            allow_read: table.get("allow_read", Field::paths)?.unwrap_or_default(),
            allow_env: table.get("allow_env", Field::strings)?.unwrap_or_default(),
            allow_unsandboxed_exec: table.get("allow_unsandboxed_exec", Field::boolean)?.unwrap_or(false),
            memory_limit_mb: table.get("memory_limit_mb", memory_limit)?,
        })
    }

    pub fn grants_anything(&self) -> bool {
        *self != Self { memory_limit_mb: self.memory_limit_mb, ..Self::default() }
    }
}

#[derive(Clone, PartialEq)]
pub struct SessionSettings {
    /// The kind of a session that names none.
    pub provider: Option<String>,
    /// How long an agent with nothing to do keeps its process.
    pub idle_timeout: Duration,
    /// How long `exec` and a subagent wait for the agent's background tasks before they ask it for its answer.
    pub background_timeout: Duration,
    /// For the handshake, and for each request that sets a session up.
    pub start_timeout: Duration,
}

impl Default for SessionSettings {
    fn default() -> Self {
        Self {
            provider: None,
            idle_timeout: Duration::from_secs(300),
            background_timeout: Duration::from_secs(300),
            start_timeout: Duration::from_secs(60),
        }
    }
}

impl SessionSettings {
    fn of(table: &Table) -> Result<Self, Problem> {
        table.only(&["provider", "idle_timeout_sec", "background_timeout_sec", "start_timeout_sec"])?;
        Ok(Self {
            provider: table.get("provider", Field::text)?,
            idle_timeout: table.get("idle_timeout_sec", Field::seconds)?.unwrap_or(Self::default().idle_timeout),
            background_timeout: table
                .get("background_timeout_sec", Field::seconds)?
                .unwrap_or(Self::default().background_timeout),
            start_timeout: table.get("start_timeout_sec", Field::seconds)?.unwrap_or(Self::default().start_timeout),
        })
    }
}

#[derive(Clone, PartialEq)]
pub struct ReviewSettings {
    /// With none, the person is asked.
    pub reviewer: Option<Reviewer>,
    pub timeout: Duration,
}

#[derive(Clone, PartialEq)]
pub enum Reviewer {
    /// A program and its arguments.
    Command(Vec<String>),
    Agent {
        kind: String,
        model: String,
        effort: Option<String>,
    },
}

impl Default for ReviewSettings {
    fn default() -> Self {
        Self { reviewer: None, timeout: Duration::from_secs(120) }
    }
}

impl ReviewSettings {
    fn of(table: &Table) -> Result<Self, Problem> {
        table.only(&["command", "agent", "model", "effort", "timeout_sec"])?;
        let model = table.get("model", Field::text)?;
        let effort = table.get("effort", Field::text)?;
        let reviewer = match (table.get("command", Field::command)?, table.get("agent", Field::text)?) {
            (Some(_), Some(_)) => return Err(table.problem("must have command or agent, and not both")),
            (_, Some(kind)) => Some(Reviewer::Agent { kind, model: model.unwrap_or_else(|| "default".into()), effort }),
            _ if model.is_some() || effort.is_some() => {
                return Err(table.problem("has a model or effort, but no agent"));
            }
            (Some(words), _) if words.is_empty() => return Err(table.problem("has an empty command")),
            (command, _) => command.map(Reviewer::Command),
        };
        Ok(Self { reviewer, timeout: table.get("timeout_sec", Field::seconds)?.unwrap_or(Self::default().timeout) })
    }
}

/// Caps on a workflow's own script. Its agents are not counted.
#[derive(Clone, Copy, PartialEq)]
pub struct WorkflowSettings {
    pub script_timeout: Duration,
    pub memory_mb: u64,
}

impl Default for WorkflowSettings {
    fn default() -> Self {
        Self { script_timeout: Duration::from_secs(60), memory_mb: 256 }
    }
}

impl WorkflowSettings {
    fn of(table: &Table) -> Result<Self, Problem> {
        table.only(&["script_timeout_sec", "memory_mb"])?;
        Ok(Self {
            script_timeout: table.get("script_timeout_sec", Field::seconds)?.unwrap_or(Self::default().script_timeout),
            memory_mb: table.get("memory_mb", |field| field.whole(16..=65_536))?.unwrap_or(Self::default().memory_mb),
        })
    }
}

impl ServerSettings {
    fn of(table: &Table) -> Result<Self, Problem> {
        let own = [
            "scope",
            "lazy",
            "idle_timeout_sec",
            "memory_limit_mb",
            "projects",
            "expand_variables",
            "env_file",
            "cleanup_command",
            "imported",
        ];
        table.only(&[&own[..], &oauth::KEYS].concat())?;
        let folders = |field: Field| {
            let relative = field.problem("must be absolute paths");
            field
                .strings()?
                .into_iter()
                .map(|path| path.starts_with('/').then(|| std::fs::canonicalize(&path).unwrap_or(path.into())))
                .collect::<Option<_>>()
                .ok_or(relative)
        };
        let scopes = [("shared", Scope::Shared), ("project", Scope::Project), ("session", Scope::Session)];
        Ok(Self {
            scope: table.get("scope", |field| field.choice(&scopes))?,
            lazy: table.get("lazy", Field::boolean)?.unwrap_or(false),
            idle_timeout: table.get("idle_timeout_sec", Field::seconds)?,
            memory_limit_mb: table.get("memory_limit_mb", memory_limit)?,
            projects: table.get("projects", folders)?.unwrap_or_default(),
            expand_variables: table.get("expand_variables", Field::boolean)?.unwrap_or(false),
            env_file: table.get("env_file", Field::text)?,
            oauth: OauthClient::of(table)?,
            imported: table.get("imported", Field::boolean)?,
            cleanup_command: table.get("cleanup_command", Field::command)?.unwrap_or_default(),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct SupervisionSettings {
    /// Running for this long shows that a child's earlier failures are over.
    pub stable_after: Duration,
    /// Callers can have a failed server tried again, but not more often than this.
    pub demand_interval: Duration,
    /// How long a child may be silent before it can be taken for hung, or be starting before it needs attention.
    pub hang_timeout: Duration,
    /// How long a lazy server that was started only to be listed has to change its lists, or to be called.
    pub listed_server: Duration,
    pub plugin_start_timeout: Duration,
    /// For a call to a plugin's tool, and for an action of its applications.
    pub plugin_call_timeout: Duration,
}

impl Default for SupervisionSettings {
    fn default() -> Self {
        Self {
            stable_after: Duration::from_secs(10),
            demand_interval: Duration::from_secs(5),
            hang_timeout: Duration::from_secs(20),
            listed_server: Duration::from_secs(30),
            plugin_start_timeout: Duration::from_secs(10),
            plugin_call_timeout: Duration::from_secs(30),
        }
    }
}

impl SupervisionSettings {
    fn of(table: &Table) -> Result<Self, Problem> {
        table.only(&[
            "stable_after_sec",
            "demand_interval_sec",
            "hang_timeout_sec",
            "listed_server_sec",
            "plugin_start_timeout_sec",
            "plugin_call_timeout_sec",
        ])?;
        let usual = Self::default();
        let seconds = |key, usual| table.get(key, Field::seconds).map(|given| given.unwrap_or(usual));
        Ok(Self {
            stable_after: seconds("stable_after_sec", usual.stable_after)?,
            demand_interval: seconds("demand_interval_sec", usual.demand_interval)?,
            hang_timeout: seconds("hang_timeout_sec", usual.hang_timeout)?,
            listed_server: seconds("listed_server_sec", usual.listed_server)?,
            plugin_start_timeout: seconds("plugin_start_timeout_sec", usual.plugin_start_timeout)?,
            plugin_call_timeout: seconds("plugin_call_timeout_sec", usual.plugin_call_timeout)?,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct StreamSettings {
    /// How often a stream of events, logs or MCP messages shows that it is still open.
    pub keep_alive: Duration,
}

/// Clients are promised a sign of life this often, so the setting can only shorten it.
const LONGEST_KEEP_ALIVE: Duration = Duration::from_secs(15);
const SHORTEST_KEEP_ALIVE: Duration = Duration::from_millis(100);

impl Default for StreamSettings {
    fn default() -> Self {
        Self { keep_alive: LONGEST_KEEP_ALIVE }
    }
}

impl StreamSettings {
    fn of(table: &Table) -> Result<Self, Problem> {
        table.only(&["keep_alive_sec"])?;
        let interval = |field: Field| {
            let out_of_range = field.problem("must be from 0.1 to 15 seconds");
            let interval = field.seconds()?;
            if (SHORTEST_KEEP_ALIVE..=LONGEST_KEEP_ALIVE).contains(&interval) {
                Ok(interval)
            } else {
                Err(out_of_range)
            }
        };
        Ok(Self { keep_alive: table.get("keep_alive_sec", interval)?.unwrap_or(LONGEST_KEEP_ALIVE) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timings(toml: &str) -> Result<[f64; 5], Problem> {
        let Settings { supervision, streams, .. } =
            Settings::of(&File::parse(Path::new("mainstay.toml"), toml.into())?)?;
        let SupervisionSettings { stable_after, demand_interval, plugin_start_timeout, plugin_call_timeout, .. } =
            supervision;
        let timings = [stable_after, demand_interval, plugin_start_timeout, plugin_call_timeout, streams.keep_alive];
        Ok(timings.map(|timing| timing.as_secs_f64()))
    }

    #[test]
    fn timings_have_their_documented_defaults_and_each_key_sets_its_own() {
        for (toml, seconds) in [
            ("", [10.0, 5.0, 10.0, 30.0, 15.0]),
            ("[supervision]\n[streams]", [10.0, 5.0, 10.0, 30.0, 15.0]),
            ("supervision.stable_after_sec = 1", [1.0, 5.0, 10.0, 30.0, 15.0]),
            ("supervision.demand_interval_sec = 1", [10.0, 1.0, 10.0, 30.0, 15.0]),
            ("supervision.plugin_start_timeout_sec = 1", [10.0, 5.0, 1.0, 30.0, 15.0]),
            ("supervision.plugin_call_timeout_sec = 1", [10.0, 5.0, 10.0, 1.0, 15.0]),
            ("streams.keep_alive_sec = 0.1", [10.0, 5.0, 10.0, 30.0, 0.1]),
        ] {
            assert_eq!(timings(toml), Ok(seconds), "{toml}");
        }
    }

    #[test]
    fn a_timing_out_of_range_is_refused_by_name() {
        for (toml, complaint) in [
            ("streams.keep_alive_sec = 16", "streams.keep_alive_sec must be from 0.1 to 15"),
            ("streams.keep_alive_sec = 0.01", "streams.keep_alive_sec must be from 0.1 to 15"),
            ("supervision.stable_after_sec = 0", "supervision.stable_after_sec must be a positive"),
        ] {
            assert!(timings(toml).unwrap_err().contains(complaint), "{toml}");
        }
    }
}
