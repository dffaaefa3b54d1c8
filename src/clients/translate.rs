//! An agent's entry for a server, as an entry of ours that behaves the same.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Agent, Entry, Standing};
use crate::config::servers::{self, ServerEntry};
use crate::config::{Config, edit};
use crate::json::present;

/// The agent keeps its own limits, which reach the server as a cancellation, so ours only have to be no tighter.
const CALL_SECONDS: f64 = 3600.0;
const START_SECONDS: f64 = 30.0;

/// The keys of all four agents.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Theirs {
    #[serde(alias = "transport")]
    r#type: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, Value>,
    cwd: Option<String>,
    #[serde(rename = "envFile")]
    env_file: Option<String>,
    url: Option<String>,
    #[serde(rename = "httpUrl")]
    http_url: Option<String>,
    #[serde(alias = "http_headers")]
    headers: BTreeMap<String, String>,
    env_http_headers: BTreeMap<String, String>,
    bearer_token_env_var: Option<String>,
    scopes: Vec<String>,
    #[serde(rename = "headersHelper")]
    headers_helper: Option<String>,
    enabled: Option<bool>,
    disabled: bool,
    #[serde(alias = "includeTools")]
    enabled_tools: Option<Vec<String>>,
    #[serde(alias = "excludeTools")]
    disabled_tools: Vec<String>,
    startup_timeout_sec: f64,
    tool_timeout_sec: f64,
}

/// The keys that say how a server is reached. `connect` replaces these and no others.
pub const TRANSPORT_KEYS: [&str; 17] = [
    "type",
    "transport",
    "command",
    "args",
    "env",
    "env_vars",
    "envFile",
    "cwd",
    "url",
    "httpUrl",
    "headers",
    "http_headers",
    "env_http_headers",
    "bearer_token_env_var",
    "oauth",
    "oauth_resource",
    "scopes",
];

pub struct Definition {
    /// For `[mcp_servers.<name>]`.
    pub table: toml_edit::Table,
    pub entry: ServerEntry,
    pub has_references: bool,
    pub env_file: Option<String>,
}

impl Definition {
    /// The error says why the entry cannot be taken over.
    pub fn of(Entry { spot, value, standing }: &Entry) -> Result<Self> {
        ensure!(value.is_object(), "it is not a table");
        let it: Theirs = serde_path_to_error::deserialize(value)
            .map_err(|error| anyhow!("its {} has the wrong type", error.path()))?;
        ensure!(*standing != Standing::Declined && it.enabled != Some(false) && !it.disabled, "it is disabled");
        ensure!(it.headers_helper.is_none(), "its headers come from a headersHelper, which Mainstay does not run");
        let is_sse = it.r#type.is_none()
            && spot.agent != Agent::Codex
            && it.url.as_ref().is_some_and(|url| url.trim_end_matches('/').ends_with("/sse"));
        match if is_sse { "sse" } else { it.r#type.as_deref().unwrap_or("stdio") } {
            "stdio" | "http" | "streamable-http" | "streamableHttp" => {}
            other => bail!("its transport is {other}, and Mainstay speaks stdio and streamable HTTP"),
        }
        let text = |text: &String| references(spot.agent, text);
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let env: BTreeMap<_, _> = it.env.iter().map(|(name, value)| (name, text(&plain(value)))).collect();
        let from_variables = it.env_http_headers.iter().map(|(name, variable)| (name, format!("${{{variable}}}")));
        let headers: BTreeMap<_, _> =
            it.headers.iter().map(|(name, value)| (name, text(value))).chain(from_variables).collect();
        let start =
            it.command.as_deref().and_then(servers::slow_start).unwrap_or(START_SECONDS).max(it.startup_timeout_sec);
        let mut keys = present(json!({
            "command": it.command.as_ref().map(text), "args": it.args.iter().map(text).collect::<Vec<_>>(), "env": env,
            "cwd": it.cwd.as_ref().map(text), "url": it.http_url.as_ref().or(it.url.as_ref()).map(text), "http_headers": headers,
            "bearer_token_env_var": it.bearer_token_env_var, "oauth_scopes": it.scopes,
            "enabled_tools": it.enabled_tools, "disabled_tools": it.disabled_tools,
            "startup_timeout_sec": start.ceil() as i64, "tool_timeout_sec": it.tool_timeout_sec.max(CALL_SECONDS).ceil() as i64,
        }));
        let is_said =
            |key: &String, value: &mut Value| key == "enabled_tools" || *value != json!([]) && *value != json!({});
        keys.as_object_mut().into_iter().for_each(|keys| keys.retain(is_said));
        let env_file = it.env_file.as_ref().map(text);
        let has_references = match spot.agent {
            Agent::Codex => !it.env_http_headers.is_empty(),
            _ => json!([keys, env_file]).to_string().contains("${"),
        };
        let table = keys
            .serialize(toml_edit::ser::ValueSerializer::new())?
            .as_inline_table()
            .context("it is not a table")?
            .clone()
            .into_table();
        Ok(Self { entry: edit::trial(spot.name(), table.clone())?, table, has_references, env_file })
    }

    pub fn equals(&self, other: &ServerEntry, has_references: bool, env_file: &Option<String>) -> bool {
        let gist = |entry: &ServerEntry| json!([entry.transport, entry.enabled_tools, entry.disabled_tools]);
        gist(&self.entry) == gist(other) && (has_references || !self.has_references) && *env_file == self.env_file
    }

    /// The configured server that is this one, by preference under the same name.
    pub fn configured_as(&self, config: &Config) -> Option<String> {
        let equal = config.servers().into_iter().filter(|(name, entry)| {
            let settings = config.settings.server(name);
            self.equals(entry, settings.expand_variables, &settings.env_file)
        });
        equal.map(|(name, _)| name).min_by_key(|name| *name != self.entry.name)
    }

    /// That, or else its namesake, if all that differs is an `env_file` to fill in this entry's references.
    pub fn served_by(&self, config: &Config) -> Option<String> {
        self.configured_as(config).or_else(|| {
            let (name, entry) = config.servers().remove_entry(&self.entry.name)?;
            let is_equal = self.equals(&entry, config.settings.server(&name).expand_variables, &None);
            (is_equal && self.has_references).then_some(name)
        })
    }
}

/// Writes an agent's references to variables as `${NAME}`.
fn references(agent: Agent, text: &str) -> String {
    match agent {
        Agent::Codex => text.to_owned(),
        Agent::Claude => text.replace("${CLAUDE_PROJECT_DIR", "${PWD"),
        Agent::Cursor => {
            let names = [
                ("${env:", "${"),
                ("${userHome}", "${HOME}"),
                ("${workspaceFolder}", "${PWD}"),
                ("${pathSeparator}", "/"),
                ("${/}", "/"),
            ];
            names.iter().fold(text.to_owned(), |text, (theirs, ours)| text.replace(theirs, ours))
        }
        Agent::Gemini => {
            let brace = |part: &str| {
                let (name, rest) =
                    part.split_at(part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len()));
                if name.starts_with(|c: char| !c.is_ascii_digit()) {
                    format!("${{{name}}}{rest}")
                } else {
                    format!("${part}")
                }
            };
            let mut parts = text.split('$');
            parts.next().unwrap_or_default().to_owned() + &parts.map(brace).collect::<String>()
        }
    }
}
