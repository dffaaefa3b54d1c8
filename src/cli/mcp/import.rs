//! `mcp import`: taking over the servers that agents have in their own settings.

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::io::IsTerminal;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use serde::Serialize;
use toml_edit::{Array, Table, value};

use super::entries;
use crate::agents::clients::timeouts::Timeouts;
use crate::agents::clients::translate::{Definition, is_imported};
use crate::agents::clients::{Agent, Entry, Spot, Standing};
use crate::cli::output::{self, DIM, GOOD, PLAIN, WARN, styled};
use crate::config::oauth::OauthClient;
use crate::config::{Config, Layer, Places, Scope, edit};
use crate::domain::servers::summary::{self, Summary};
use crate::util::files;

const OWN: &str = "it is Mainstay's own entry";

#[derive(clap::Args)]
pub struct Import {
    /// Only from these [default: all]
    agents: Vec<Agent>,
    /// Only show what would be imported
    #[arg(long)]
    dry_run: bool,
    /// Take this directory's own servers without asking
    #[arg(short, long)]
    yes: bool,
}

/// One server, and all the entries that are equal to it.
struct Found {
    name: String,
    definition: Definition,
    is_new: bool,
    /// It is in `happy.toml` from an earlier import, and is to get its settings back.
    lost_settings: bool,
    spots: Vec<Spot>,
}

/// An entry that is not imported, or with no name a whole file.
#[derive(Serialize)]
struct Skipped {
    agent: Agent,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    file: PathBuf,
    reason: String,
}

#[derive(Serialize)]
struct Report<'a> {
    servers: Vec<Server<'a>>,
    skipped: &'a [Skipped],
}

#[derive(Serialize)]
struct Server<'a> {
    name: &'a str,
    status: &'static str,
    from: Vec<Origin<'a>>,
}

#[derive(Serialize)]
struct Origin<'a> {
    agent: Agent,
    name: &'a str,
    file: &'a Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<&'a Path>,
}

impl<'a> From<&'a Found> for Server<'a> {
    fn from(server: &'a Found) -> Self {
        let status = if server.is_new { "imported" } else { "present" };
        Self { name: &server.name, status, from: server.spots.iter().map(Origin::from).collect() }
    }
}

impl<'a> From<&'a Spot> for Origin<'a> {
    fn from(spot: &'a Spot) -> Self {
        Self { agent: spot.agent, name: spot.name(), file: &spot.file, project: spot.project.as_deref() }
    }
}

pub async fn run(places: &Places, Import { agents, dry_run, yes }: Import, json: bool) -> Result<()> {
    let config = Config::load_valid(places)?;
    let cwd = std::env::current_dir()?.canonicalize()?;
    let asks = !dry_run && std::io::stdin().is_terminal();
    let mut found = Vec::new();
    let mut skipped = Vec::new();
    let mut failures = Vec::new();
    for &agent in Agent::all().iter().filter(|agent| agents.is_empty() || agents.contains(agent)) {
        let survey = agent.survey(&places.home, &cwd);
        for (file, reason) in survey.unreadable {
            if agent.user_files(&places.home).contains(&file) {
                failures.push(anyhow!("nothing was imported from {}: {reason}", file.display()));
            }
            skipped.push(Skipped { agent, name: None, file, reason });
        }
        for entry in survey.entries {
            match consider(&entry, &config, yes, asks) {
                Ok(definition) => merge(&mut found, definition, entry.spot, &config),
                Err(why) => {
                    let name = Some(entry.spot.name().to_owned());
                    skipped.push(Skipped { agent, name, file: entry.spot.file, reason: format!("{why:#}") });
                }
            }
        }
    }
    if !dry_run {
        for server in &found {
            write(places, &config, server)?;
            loosen_timeouts(places, &config, server)?;
            pin_client(places, &config, server)?;
        }
        entries::tell_daemon(places).await?;
    }
    if json {
        output::json(&Report { servers: found.iter().map(Server::from).collect(), skipped: &skipped })?;
    } else {
        report(places, &found, &skipped, dry_run)?;
    }
    // One agent's bad file costs only itself, unless that agent was asked for or there was nothing else.
    if agents.is_empty() && !found.is_empty() { Ok(()) } else { crate::cli::all_of(failures) }
}

fn consider(entry: &Entry, config: &Config, yes: bool, asks: bool) -> Result<Definition> {
    anyhow::ensure!(entry.own_arguments().is_none(), OWN);
    let mut definition = Definition::of(entry)?;
    let Some(project) = entry.spot.project.as_ref().filter(|_| !yes && entry.standing == Standing::Unseen) else {
        return Ok(definition);
    };
    // The same command in another project is another program, if it names a file there.
    if definition.configured_as(config).is_some_and(|name| config.settings.server(&name).is_offered_in(Some(project))) {
        // Nobody has approved this entry, so it must change nothing of the server that it equals.
        definition.timeouts = Timeouts::both(0.0);
        definition.oauth = OauthClient::default();
        return Ok(definition);
    }
    anyhow::ensure!(asks, "it came with this project and has not been approved; --yes takes it");
    let lines = summary::describe(&definition.entry, project).join("\n  ");
    output::aside(
        PLAIN,
        format!("{} came with this project, in {}:\n  {lines}", entry.spot.name(), entry.spot.file.display()),
    );
    anyhow::ensure!(output::confirmed("Let it run with all your rights?")?, "you declined it");
    Ok(definition)
}

fn merge(found: &mut Vec<Found>, definition: Definition, spot: Spot, config: &Config) {
    let is_equal = |server: &&mut Found| {
        definition.equals(&server.definition.entry, server.definition.has_references, &server.definition.env_file)
    };
    if let Some(known) = found.iter_mut().find(is_equal) {
        known.definition.absorb(definition);
        known.spots.push(spot);
        return;
    }
    let configured = config.servers();
    let bare = definition.left_without_settings(config).filter(|name| found.iter().all(|server| server.name != *name));
    let lost_settings = bare.is_some();
    let existing = bare.or_else(|| definition.configured_as(config));
    let mut names =
        (1..).map(|count| if count == 1 { spot.name().to_owned() } else { format!("{}-{count}", spot.name()) });
    let free = || names.find(|name| !configured.contains_key(name) && found.iter().all(|server| server.name != *name));
    let is_new = existing.is_none();
    let name = existing.or_else(free).unwrap_or_default();
    found.push(Found { name, definition, is_new, lost_settings, spots: vec![spot] });
}

fn write(
    places: &Places,
    config: &Config,
    Found { name, definition, is_new, lost_settings, spots }: &Found,
) -> Result<()> {
    let before: BTreeSet<_> = config.settings.server(name).projects.iter().filter(|_| !is_new).cloned().collect();
    // One entry that counts everywhere makes it count everywhere, which is what no list means.
    let own = spots.iter().map(|spot| spot.project.as_ref().map(|path| path.canonicalize().unwrap_or(path.clone())));
    let projects =
        own.chain(before.iter().cloned().map(Some)).collect::<Option<BTreeSet<PathBuf>>>().unwrap_or_default();
    let list = value(Array::from_iter(projects.iter().map(|project| project.to_string_lossy().into_owned())));
    if !is_new && !lost_settings {
        let is_wider = !before.is_empty() && projects != before;
        return if is_wider {
            edit::merge_server_settings(&places.settings(), name, Table::from_iter([("projects", list)]))
        } else {
            Ok(())
        };
    }
    let mut settings =
        Table::from_iter([("scope", value("session")), ("lazy", value(true)), ("imported", value(true))]);
    if !projects.is_empty() {
        settings.insert("projects", list);
    }
    if definition.has_references {
        settings.insert("expand_variables", value(true));
    }
    if let Some(file) = &definition.env_file {
        settings.insert("env_file", value(file));
    }
    if *lost_settings {
        return edit::set_server_settings(&places.settings(), name, settings);
    }
    // Any part of an entry may hold a key, which the agent's own file kept private.
    files::optional(std::fs::set_permissions(places.global_config(), Permissions::from_mode(0o600)))?;
    let settle = || edit::set_server_settings(&places.settings(), name, settings);
    edit::add_server(&places.global_config(), name, definition.table(), false, settle)
}

/// A server that was here already must not give up sooner than the agent that has it too.
fn loosen_timeouts(
    places: &Places,
    config: &Config,
    Found { name, definition, lost_settings, .. }: &Found,
) -> Result<()> {
    let Some(entry) = config.servers().remove(name) else { return Ok(()) };
    let before = Timeouts::of_server(&entry);
    let wanted = before.at_least(definition.timeouts);
    if wanted == before {
        return Ok(());
    }
    // Long timeouts would otherwise make the user's own server look like an imported one.
    if !lost_settings && config.settings.server(name).imported.is_none() {
        let mark = Table::from_iter([("imported", is_imported(config, &entry))]);
        edit::merge_server_settings(&places.settings(), name, mark)?;
    }
    let file = if entry.layer == Layer::Runtime { places.runtime_config() } else { places.global_config() };
    edit::merge_server(&file, name, wanted.table())?;
    output::aside(PLAIN, format!("The timeouts of {name} are now as long as its agent's."));
    Ok(())
}

/// A client that the user has set in Mainstay stays.
fn pin_client(places: &Places, config: &Config, Found { name, definition, is_new, .. }: &Found) -> Result<()> {
    let none = OauthClient::default();
    if definition.oauth == none || !is_new && config.settings.server(name).oauth != none {
        return Ok(());
    }
    if definition.oauth.secret.is_some() {
        files::optional(std::fs::set_permissions(places.settings(), Permissions::from_mode(0o600)))?;
    }
    edit::merge_server_settings(&places.settings(), name, definition.oauth.table())
}

fn report(places: &Places, found: &[Found], skipped: &[Skipped], dry_run: bool) -> Result<()> {
    let tilde = |path: &Path| output::tilde(&path.to_string_lossy(), &places.home);
    let mut table = output::Table::new(&["NAME", "", "FROM", "COMMAND OR URL"]);
    for Found { name, definition, is_new, spots, .. } in found {
        let origin = |spot: &Spot| {
            let other_name = Some(spot.name()).filter(|own| own != name).map(|own| format!(" as {own}"));
            let project = spot.project.as_deref().map(|project| format!(" in {}", tilde(project)));
            format!("{}{}{}", spot.agent, other_name.unwrap_or_default(), project.unwrap_or_default())
        };
        table.row([
            (PLAIN, name.clone()),
            if *is_new { (GOOD, "new".into()) } else { (DIM, "already here".into()) },
            (PLAIN, spots.iter().map(origin).collect::<Vec<_>>().join(", ")),
            (DIM, Summary::new(&definition.entry, Scope::Session).target),
        ]);
    }
    output::print(if found.is_empty() { "There are no servers to import.\n".into() } else { table.render(true) })?;
    for Skipped { name, file, reason, .. } in skipped.iter().filter(|skipped| skipped.reason != OWN) {
        let what = name.as_ref().map(|name| format!("{name} in ")).unwrap_or_default();
        output::print(styled(WARN, format!("Skipped {what}{}: {reason}.", tilde(file))) + "\n")?;
    }
    for (name, taken) in
        found.iter().filter(|server| server.is_new).map(|server| (&server.name, server.spots[0].name()))
    {
        if name != taken && found.iter().all(|server| server.name != taken) {
            let advice = format!("If this replaces that one, run `mainstay mcp remove {taken}`.");
            output::say(format!("Another server is called {taken}, so this one is {name}. {advice}"))?;
        }
    }
    if !dry_run && found.iter().any(|server| server.is_new) {
        let servers = tilde(&places.global_config());
        let settings = tilde(&places.settings());
        output::say(format!("\nThey are in {servers}, with their settings in {settings}."))?;
    }
    match found.first() {
        _ if dry_run => output::say("\nNothing has been changed."),
        Some(first) => output::say(format!(
            "\nNext, `mainstay connect {}` has that agent reach them through Mainstay. Each agent session gets its own\n\
             process, on first use; `mainstay mcp share NAME` makes one serve them all.",
            first.spots[0].agent
        )),
        None => Ok(()),
    }
}
