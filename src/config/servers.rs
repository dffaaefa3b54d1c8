//! `[mcp_servers.<name>]`, as Rig's configuration files have it.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Serialize;

use super::Servers;
use super::reader::{Field, File, Problem, Table};
use crate::util::{text, worktree};

/// The top-level tables that Rig accepts. All but `mcp_servers` are its own business.
const TABLES: [&str; 10] = [
    "defaults",
    "docker",
    "features",
    "mcp_servers",
    "network",
    "presence",
    "providers",
    "settings",
    "theme",
    "workspace",
];
const COMMON_KEYS: [&str; 5] =
    ["enabled", "startup_timeout_sec", "tool_timeout_sec", "enabled_tools", "disabled_tools"];
const STDIO_KEYS: [&str; 4] = ["command", "args", "env", "cwd"];
const HTTP_KEYS: [&str; 7] = [
    "url",
    "transport",
    "http_headers",
    "bearer_token_env_var",
    "oauth_client_id_env_var",
    "oauth_client_secret_env_var",
    "oauth_scopes",
];
const LONGEST_NAME: usize = 128;
const MOST_SERVERS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, serde::Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ServerLayer")]
pub enum Layer {
    Global,
    Runtime,
    Project,
}

/// Its serialised form is what a fingerprint is made of, so a change to that withdraws all trust.
#[derive(Clone, PartialEq, Serialize)]
pub struct ServerEntry {
    pub name: String,
    pub layer: Layer,
    pub transport: Transport,
    pub enabled: bool,
    /// For the handshake, and for each page of the first listing.
    pub startup_timeout: Duration,
    /// For every later request.
    pub tool_timeout: Duration,
    pub enabled_tools: Option<Vec<String>>,
    pub disabled_tools: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize)]
pub enum Transport {
    Stdio(Stdio),
    Http(Http),
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Stdio {
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<String>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Http {
    pub url: String,
    pub headers: BTreeMap<String, String>,
    pub bearer_token_variable: Option<String>,
    pub client_id_variable: Option<String>,
    pub client_secret_variable: Option<String>,
    pub scopes: Vec<String>,
}

pub fn read(path: &Path, layer: Layer) -> Result<Servers, Problem> {
    of(&File::read(path)?, layer)
}

pub(super) fn of(file: &File, layer: Layer) -> Result<Servers, Problem> {
    let root = file.root();
    root.only(&TABLES)?;
    let servers = root.each("mcp_servers", |name, table| ServerEntry::of(name, layer, &table).map(Arc::new))?;
    match root.field("mcp_servers") {
        Some(field) if servers.len() > MOST_SERVERS => {
            Err(field.problem(&format!("has more than {MOST_SERVERS} servers")))
        }
        _ => Ok(servers),
    }
}

impl ServerEntry {
    fn of(name: &str, layer: Layer, table: &Table) -> Result<Self, Problem> {
        if name.trim().is_empty() || name.len() > LONGEST_NAME || name.contains(text::is_control) {
            return Err(table.problem(&format!("needs a name of 1 to {LONGEST_NAME} printable characters")));
        }
        table.only(&[&STDIO_KEYS[..], &HTTP_KEYS, &COMMON_KEYS].concat())?;
        let refuse = |keys: &[&str], needed: &str| match keys.iter().find_map(|key| table.field(key)) {
            Some(field) => Err(field.problem(&format!("belongs only in an entry with `{needed}`"))),
            None => Ok(()),
        };
        let transport = match (table.field("command"), table.field("url")) {
            (Some(command), None) => {
                refuse(&HTTP_KEYS, "url").and_then(|()| Stdio::of(command, table)).map(Transport::Stdio)?
            }
            (None, Some(url)) => {
                refuse(&STDIO_KEYS, "command").and_then(|()| Http::of(url, table)).map(Transport::Http)?
            }
            _ => return Err(table.problem("needs exactly one of `command` and `url`")),
        };
        Ok(Self {
            name: name.to_owned(),
            layer,
            transport,
            enabled: table.get("enabled", Field::boolean)?.unwrap_or(true),
            startup_timeout: table.get("startup_timeout_sec", Field::seconds)?.unwrap_or(Duration::from_secs(10)),
            tool_timeout: table.get("tool_timeout_sec", Field::seconds)?.unwrap_or(Duration::from_secs(60)),
            enabled_tools: table.get("enabled_tools", Field::strings)?,
            disabled_tools: table.get("disabled_tools", Field::strings)?.unwrap_or_default(),
        })
    }

    /// Whether the filters let a tool through, by the server's own name for it.
    pub fn allows_tool(&self, tool: &str) -> bool {
        let has = |list: &[String]| list.iter().any(|name| name == tool);
        self.enabled_tools.as_deref().is_none_or(has) && !has(&self.disabled_tools)
    }

    /// Stands for exactly this entry in exactly this project.
    pub fn fingerprint(&self, project: &Path) -> String {
        let entry = serde_json::to_vec(self).unwrap_or_default();
        crate::util::ids::digest([project.as_os_str().as_encoded_bytes(), b"\0", &entry].concat())
    }

    /// Whether the user has approved exactly this entry, in this project or in the `original` of a worktree.
    pub fn is_trusted(&self, project: &Path, original: Option<&Path>, fingerprints: &HashSet<String>) -> bool {
        [project].into_iter().chain(original).any(|folder| fingerprints.contains(&self.fingerprint(folder)))
    }

    /// The names of the variables in which this server's credentials are.
    pub fn secret_variables(&self) -> Vec<&str> {
        match &self.transport {
            Transport::Stdio(stdio) => {
                stdio.env.keys().map(String::as_str).filter(|name| names_a_secret(name)).collect()
            }
            Transport::Http(http) => {
                [&http.bearer_token_variable, &http.client_id_variable, &http.client_secret_variable]
                    .into_iter()
                    .filter_map(Option::as_deref)
                    .collect()
            }
        }
    }
}

impl Transport {
    /// Equal for equal transports, however their files are laid out.
    pub fn canonical(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

/// The seconds that a command needs to start, if it is one that may download its server first.
pub fn slow_start(command: &str) -> Option<f64> {
    let is_slow = ["npx", "uvx", "docker", "podman", "bunx", "pnpx", "pipx", "uv"]
        .iter()
        .any(|name| Path::new(command).ends_with(name));
    is_slow.then_some(120.0)
}

/// A project's own file: `rig.toml`, or failing that `happy.toml`.
pub fn project_files(project: &Path) -> [PathBuf; 2] {
    ["rig.toml", "happy.toml"].map(|name| project.join(name))
}

/// A worktree that has neither uses that of its main checkout, where it may never have been committed.
pub fn project_file(project: &Path) -> PathBuf {
    let found_in = |folder: &Path| project_files(folder).into_iter().find(|file| file.exists());
    let [usual, _] = project_files(project);
    found_in(project).or_else(|| found_in(&worktree::original(project)?)).unwrap_or(usual)
}

/// The project file of a folder, and of each one above it up to the top of its repository. They need not exist.
pub fn project_files_above(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let top = folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder);
    folder.ancestors().take_while(move |above| above.starts_with(top)).map(project_file)
}

/// Whether a variable, flag or parameter of this name is likely to hold a credential.
pub fn names_a_secret(name: &str) -> bool {
    // GIT_AUTHOR_NAME holds none.
    let name = name.to_ascii_lowercase().replace("author_", "_");
    ["token", "secret", "key", "pass", "credential", "auth", "cookie", "bearer"].iter().any(|word| name.contains(word))
        || name.split(['_', '-']).any(|word| matches!(word, "pat" | "dsn" | "pwd"))
}

/// The values of those variables. A path, such as that in `SSH_AUTH_SOCK`, is no secret and is needed in a stack trace.
pub fn secrets_in(variables: &[(OsString, OsString)]) -> impl Iterator<Item = String> {
    let named = variables.iter().filter(|(name, _)| name.to_str().is_some_and(names_a_secret));
    named.filter_map(|(_, value)| value.to_str()).filter(|value| !value.starts_with('/')).map(str::to_owned)
}

impl Stdio {
    fn of(command: Field, table: &Table) -> Result<Self, Problem> {
        let variable = |name: &str, _: &str| {
            if name.is_empty() || name.contains(['=', '\0']) { Err("is not a valid variable name") } else { Ok(()) }
        };
        Ok(Self {
            command: command.text()?,
            args: table.get("args", Field::strings)?.unwrap_or_default(),
            env: table.get("env", |field| field.string_map(variable))?.unwrap_or_default(),
            cwd: table.get("cwd", Field::text)?,
        })
    }
}

impl Http {
    fn of(url: Field, table: &Table) -> Result<Self, Problem> {
        table.get("transport", |field| field.choice(&[("http", ())]))?;
        let header = |name: &str, value: &str| {
            HeaderName::try_from(name).map_err(|_| "is not a valid header name")?;
            HeaderValue::try_from(value).map(drop).map_err(|_| "is not a valid header value")
        };
        // One with a reference to a variable is checked once that has been filled in.
        let with_references = Some(url.string()?).filter(|url| url.contains("${"));
        let parsed = url::Url::parse(&url.string()?).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        Ok(Self {
            url: with_references
                .or(parsed.map(Into::into))
                .ok_or_else(|| url.problem("must be an http:// or https:// URL"))?,
            headers: table.get("http_headers", |field| field.string_map(header))?.unwrap_or_default(),
            bearer_token_variable: table.get("bearer_token_env_var", Field::text)?,
            client_id_variable: table.get("oauth_client_id_env_var", Field::text)?,
            client_secret_variable: table.get("oauth_client_secret_env_var", Field::text)?,
            scopes: table.get("oauth_scopes", Field::strings)?.unwrap_or_default(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Servers, Problem> {
        of(&File::parse(Path::new("happy.toml"), text.to_owned())?, Layer::Global)
    }

    #[test]
    fn a_complaint_names_file_line_and_key_but_no_value() {
        for (entry, complaint) in [
            ("comand = 'x'", ":2: mcp_servers.a.comand is an unknown key; did you mean \"command\"?"),
            ("args = []", ":1: mcp_servers.a needs exactly one of `command` and `url`"),
            ("command = 'x'\ntransport = 'http'", ":3: mcp_servers.a.transport belongs only in an entry with `url`"),
            ("command = 'x'\nargs = 'hunter2'", ":3: mcp_servers.a.args must be an array of strings"),
            ("command = 'x'\n\nenv = { A = 1 }", ":4: mcp_servers.a.env.A must be a string"),
            ("command = 'x'\ntool_timeout_sec = nan", ":3: mcp_servers.a.tool_timeout_sec must be a positive"),
            ("url = 'ftp://hunter2'", ":2: mcp_servers.a.url must be an http"),
            ("command = hunter2", ":2: command: invalid TOML"),
            ("command = 'x'\n[mcpServers.b]", ":3: mcpServers is an unknown key; did you mean \"mcp_servers\"?"),
        ] {
            let problem = parse(&format!("[mcp_servers.a]\n{entry}")).err().unwrap_or_default();
            assert!(problem.starts_with(&format!("happy.toml{complaint}")), "{problem}");
            assert!(!problem.contains("hunter2"), "{problem}");
        }
    }

    #[test]
    fn disabling_a_tool_beats_enabling_it() {
        let allowed = |filters: &str| {
            let servers = parse(&format!("[mcp_servers.a]\ncommand = 'x'\n{filters}")).unwrap();
            ["one", "two"].map(|tool| servers["a"].allows_tool(tool))
        };
        assert_eq!(allowed(""), [true, true]);
        assert_eq!(allowed("enabled_tools = []"), [false, false]);
        assert_eq!(allowed("enabled_tools = ['one', 'two']\ndisabled_tools = ['two']"), [true, false]);
    }
}
