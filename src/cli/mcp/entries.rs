//! The commands that change a server's entry or its settings. They edit the files themselves, so they need no daemon.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use hyper::Method;
use serde::Serialize;
use toml_edit::{Array, InlineTable, Table};

use super::login;
use crate::cli::client::Client;
use crate::cli::{connect, output};
use crate::config::{Config, Layer, Places, Scope, ServerEntry, edit, folders, servers};
use crate::domain::servers::plan;
use crate::domain::supervision::ChildId;
use crate::store::Database;
use crate::util::text;
use crate::wire::daemon::Reloaded;

#[derive(clap::Args)]
#[command(
    override_usage = "mainstay mcp add [OPTIONS] <NAME> -- <COMMAND>...\n       mainstay mcp add [OPTIONS] <NAME> --url <URL>"
)]
#[command(group = clap::ArgGroup::new("transport").required(true).args(["command", "url"]))]
pub struct Add {
    name: String,
    /// The command and its arguments, best given after --
    #[arg(trailing_var_arg = true)]
    command: Vec<String>,
    /// Set a variable for the command
    #[arg(short, long, value_name = "KEY=VALUE", conflicts_with = "url")]
    env: Vec<String>,
    /// Run the command in this directory
    #[arg(long, value_name = "DIR", conflicts_with = "url")]
    cwd: Option<String>,
    /// Reach the server over streamable HTTP
    #[arg(long)]
    url: Option<String>,
    /// Send a header with each request
    #[arg(short = 'H', long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Send the token in this variable of the daemon's environment
    #[arg(long, value_name = "VARIABLE")]
    bearer_token_env_var: Option<String>,
    /// Sign in with the OAuth client id in this variable
    #[arg(long, value_name = "VARIABLE", requires = "oauth_client_secret_env_var")]
    oauth_client_id_env_var: Option<String>,
    /// The variable with that client's secret
    #[arg(long, value_name = "VARIABLE", requires = "oauth_client_id_env_var")]
    oauth_client_secret_env_var: Option<String>,
    /// Ask for an OAuth scope
    #[arg(long, value_name = "SCOPE")]
    oauth_scope: Vec<String>,
    /// Who shares one process [default: shared, or project if it has a relative path]
    #[arg(long, value_parser = ["shared", "project", "session"])]
    scope: Option<String>,
    /// Start it on first use
    #[arg(long)]
    lazy: bool,
    /// Stop it when it has not been used for this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    idle_timeout: Option<f64>,
    /// How long it may take to start [default: 10, or 120 for npx, uvx and docker]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    startup_timeout: Option<f64>,
    /// How long a call may take [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    tool_timeout: Option<f64>,
    /// Replace a server of the same name, and all its settings in mainstay.toml
    #[arg(long)]
    force: bool,
}

/// What each command prints as JSON.
#[derive(Serialize)]
#[serde(untagged)]
enum Report<'a> {
    Added {
        name: &'a str,
        file: &'a Path,
    },
    Shared {
        name: &'a str,
        scope: &'a str,
    },
    Switched {
        name: &'a str,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        tools: &'a [String],
        enabled: bool,
        file: &'a Path,
    },
    Removed {
        name: &'a str,
        files: &'a [String],
    },
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|seconds: &f64| seconds.is_finite() && *seconds > 0.0)
        .ok_or("it must be a positive number")
}

fn number(seconds: f64) -> toml_edit::Value {
    if seconds.fract() == 0.0 { (seconds as i64).into() } else { seconds.into() }
}

fn array(items: &[String]) -> Option<toml_edit::Value> {
    (!items.is_empty()).then(|| Array::from_iter(items).into())
}

/// The value is left out of the complaint, since it may be a secret.
fn pairs(items: &[String], separator: char, form: &str) -> Result<Option<toml_edit::Value>> {
    let split = |item: &String| {
        let (key, value) = item.split_once(separator).with_context(|| format!("each {form}"))?;
        Ok((key.trim().to_owned(), if separator == ':' { value.trim() } else { value }.to_owned()))
    };
    Ok(Some(items.iter().map(split).collect::<Result<InlineTable>>()?)
        .filter(|table| !table.is_empty())
        .map(Into::into))
}

fn table(keys: impl IntoIterator<Item = (&'static str, Option<toml_edit::Value>)>) -> Table {
    keys.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

/// A path as the user means it here, since the daemon resolves it from elsewhere.
fn from_here(path: &str) -> Result<String> {
    if path.starts_with('~') {
        Ok(path.to_owned())
    } else {
        Ok(std::path::absolute(path)?.to_string_lossy().into_owned())
    }
}

impl Add {
    fn entry(&self) -> Result<Table> {
        let mut command = self.command.first().cloned();
        let mut url = self.url.clone();
        if self.command.len() == 1
            && command.as_ref().is_some_and(|word| word.starts_with("http://") || word.starts_with("https://"))
        {
            url = command.take();
        }
        let slow = command.as_deref().and_then(servers::slow_start);
        let command = command
            .map(|command| if command.contains('/') && self.cwd.is_none() { from_here(&command) } else { Ok(command) });
        let text = |value: &Option<String>| value.as_deref().map(Into::into);
        Ok(table([
            ("command", text(&command.transpose()?)),
            ("args", array(self.command.get(1..).unwrap_or_default())),
            ("env", pairs(&self.env, '=', "--env must be KEY=VALUE")?),
            ("cwd", text(&self.cwd.as_deref().map(from_here).transpose()?)),
            ("url", text(&url)),
            ("http_headers", pairs(&self.header, ':', "--header must be 'Name: value'")?),
            ("bearer_token_env_var", text(&self.bearer_token_env_var)),
            ("oauth_client_id_env_var", text(&self.oauth_client_id_env_var)),
            ("oauth_client_secret_env_var", text(&self.oauth_client_secret_env_var)),
            ("oauth_scopes", array(&self.oauth_scope)),
            ("startup_timeout_sec", self.startup_timeout.or(slow).map(number)),
            ("tool_timeout_sec", self.tool_timeout.map(number)),
        ]))
    }

    fn settings(&self) -> Table {
        table([
            ("scope", self.scope.as_deref().map(Into::into)),
            ("lazy", self.lazy.then(|| true.into())),
            ("idle_timeout_sec", self.idle_timeout.map(number)),
        ])
    }
}

pub async fn add(places: &Places, add: Add, json: bool) -> Result<()> {
    let name = &add.name;
    let file = places.global_config();
    let entry = add.entry()?;
    let settings = add.settings();
    let runtime = servers::read(&places.runtime_config(), Layer::Runtime).unwrap_or_default();
    ensure!(
        !runtime.contains_key(name),
        "{} has a server {name:?}, which would take this one's place. Run `mainstay mcp remove` first",
        places.runtime_config().display()
    );
    // Its settings go in between the check and the write, so that a running daemon never starts it without them.
    edit::add_server(&file, name, entry, add.force, || {
        if settings.is_empty() && !add.force {
            Ok(())
        } else {
            edit::set_server_settings(&places.settings(), name, settings)
        }
    })?;
    tell_daemon(places).await?;
    if json {
        output::json(&Report::Added { name, file: &file })
    } else {
        let is_bound = Config::load(places).0.directory_bound.contains(name);
        let remark = if is_bound { " It has a relative path, so it runs in each agent's project." } else { "" };
        output::say(format!("Added {name} to {}.{remark}", file.display()))
    }
}

fn find(config: &Config, name: &str) -> Result<Arc<ServerEntry>> {
    let servers = config.servers();
    let missing = || {
        let hint = text::suggestion(name, servers.keys().map(String::as_str));
        let hint = if hint.is_empty() { ". `mainstay mcp list` shows them".into() } else { hint };
        format!("there is no server {name:?} in the global or runtime configuration{hint}")
    };
    servers.get(name).cloned().with_context(missing)
}

/// With `tools`, it is those that are switched, and not the server.
pub async fn set_enabled(places: &Places, name: &str, tools: &[String], enabled: bool, json: bool) -> Result<()> {
    let entry = find(&Config::load_valid(places)?, name)?;
    let file = if entry.layer == Layer::Runtime { places.runtime_config() } else { places.global_config() };
    if !tools.is_empty() {
        edit::merge_server(&file, name, tool_filters(&entry, tools, enabled))?
    } else if enabled {
        edit::enable_server(&file, name)?
    } else {
        edit::disable_server(&file, name)?
    }
    tell_daemon(places).await?;
    let done = match (tools, enabled) {
        ([], true) => format!("{name} is enabled."),
        ([], false) => format!("{name} is disabled. No agent is offered it."),
        (_, true) => format!("No longer hidden of {name}: {}.", text::listed(tools, "and")),
        (_, false) => format!("Hidden of {name}: {}. `mcp enable --tool` undoes that.", text::listed(tools, "and")),
    };
    output::report(json, &Report::Switched { name, tools, enabled, file: &file }, done)
}

/// An entry's filters, once they let these tools through or hold them back.
fn tool_filters(entry: &ServerEntry, tools: &[String], enabled: bool) -> Table {
    let others = |list: &[String]| Array::from_iter(list.iter().filter(|tool| !tools.contains(tool)));
    let with_these = |list: &[String]| {
        let mut list = others(list);
        list.extend(tools);
        list
    };
    let disabled = if enabled { others(&entry.disabled_tools) } else { with_these(&entry.disabled_tools) };
    let only = entry.enabled_tools.as_deref().filter(|_| enabled).map(with_these);
    table([("disabled_tools", Some(disabled.into())), ("enabled_tools", only.map(Into::into))])
}

pub async fn unshare(places: &Places, name: &str, json: bool) -> Result<()> {
    find(&Config::load_valid(places)?, name)?;
    let scope = "session";
    edit::merge_server_settings(&places.settings(), name, table([("scope", Some(scope.into()))]))?;
    tell_daemon(places).await?;
    output::report(json, &Report::Shared { name, scope }, format!("Each agent now gets its own process of {name}."))
}

pub async fn share(places: &Places, name: &str, per_project: bool, json: bool) -> Result<()> {
    let config = Config::load_valid(places)?;
    let entry = find(&config, name)?;
    let settings = config.settings.server(name);
    let here = std::env::current_dir()?;
    let projects: Vec<_> = settings.projects.iter().chain([&here]).map(PathBuf::as_path).collect();
    let runs_in_projects = plan::scope(&config, &entry) != Scope::Shared;
    let is_bound = config.directory_bound.contains(name)
        || runs_in_projects && folders::depends_on_projects(&entry.transport, settings, &projects);
    let scope = if per_project || is_bound || !settings.projects.is_empty() { "project" } else { "shared" };
    edit::merge_server_settings(&places.settings(), name, table([("scope", Some(scope.into()))]))?;
    tell_daemon(places).await?;
    let extent = match scope {
        "shared" => "every agent, and runs in your home directory",
        _ if is_bound && !per_project => "all the agents in a project, since its entry depends on its directory",
        _ => "all the agents in a project",
    };
    let done = if entry.enabled {
        format!("One process of {name} now serves {extent}.")
    } else {
        format!("{name} is disabled. Once you enable it, one process serves {extent}.")
    };
    output::report(json, &Report::Shared { name, scope }, done)
}

pub async fn remove(places: &Places, name: &str, json: bool) -> Result<()> {
    // Found first, since a login is kept under the server's address.
    let login = login::of_only_this_server(places, name);
    let mut files = Vec::new();
    for file in [places.global_config(), places.runtime_config()] {
        if file.exists() && edit::remove_server(&file, name)? {
            files.push(file.display().to_string());
        }
    }
    ensure!(
        !files.is_empty(),
        "there is no server {name:?} in the global or runtime configuration. A project's own are in its rig.toml"
    );
    let applied = async {
        edit::set_server_settings(&places.settings(), name, Table::new())?;
        if Client::find(places)?.is_none() {
            // Or the next server of that name would not start.
            Database::release_without_daemon(&places.database(), ChildId::new("mcp", name).as_str())?;
        }
        tell_daemon(places).await
    };
    let applied = applied.await;
    let signed_out = match login {
        Some(login) => login::sign_out(name, &login).await.map(drop),
        None => Ok(()),
    };
    let removed = format!("Removed {name} from {}", files.join(" and "));
    crate::cli::all_of([applied, signed_out].into_iter().filter_map(Result::err).collect())
        .with_context(|| format!("{removed}, but not all is done"))?;
    let mut lines = vec![format!("{removed}.")];
    // The server is gone whether or not the record of `connect` can be read.
    lines.extend(connect::entries_left_by(places, name).unwrap_or_default());
    output::report(json, &Report::Removed { name, files: &files }, lines.join("\n"))
}

/// The daemon would notice by itself, but not before the user's next command.
pub async fn tell_daemon(places: &Places) -> Result<()> {
    let Some(client) = Client::find(places)? else { return Ok(()) };
    let reloaded = client.ask::<Reloaded>(Method::POST, "/reload").await;
    reloaded.map(drop).context("the change is saved, but the daemon may not have taken it up")
}
