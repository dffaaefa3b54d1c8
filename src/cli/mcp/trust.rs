//! `mcp trust`. The fingerprint is made from the same reading of the file that the user is shown.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use serde::Serialize;
use serde::de::IgnoredAny;

use crate::cli::client::{absolute, encode};
use crate::cli::output::confirmed;
use crate::cli::{launch, output};
use crate::config::servers::{self, project_file};
use crate::config::{Config, Layer, Places};
use crate::domain::servers::summary::{describe, word};
use crate::store::Database;
use crate::util::worktree;
use crate::wire::servers as wire;

#[derive(clap::Args)]
pub struct Trust {
    /// Only these servers [default: all of the project's]
    names: Vec<String>,
    /// Do not ask. Needed without a terminal
    #[arg(short, long)]
    yes: bool,
    /// Only show what would run
    #[arg(long, conflicts_with = "revoke")]
    dry_run: bool,
    /// Withdraw trust instead
    #[arg(long)]
    revoke: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    file: &'a Path,
    servers: Vec<Server<'a>>,
}

#[derive(Serialize)]
struct Server<'a> {
    name: &'a str,
    runs: Vec<String>,
    fingerprint: Option<&'a str>,
    trusted: bool,
}

pub async fn run(places: &Places, trust: Trust, json: bool) -> Result<()> {
    let project = std::env::current_dir()?.canonicalize()?;
    if trust.revoke {
        return revoke(places, &project, trust.names, json).await;
    }
    let file = project_file(&project);
    let mut entries = servers::read(&file, Layer::Project).map_err(|problem| anyhow!(problem))?;
    if let Some(unknown) = trust.names.iter().find(|name| !entries.contains_key(*name)) {
        bail!("{} has no server {unknown:?}", file.display());
    }
    ensure!(
        !entries.is_empty(),
        "this directory has no rig.toml or happy.toml with servers. Only a project's own servers need trust"
    );
    entries.retain(|name, _| trust.names.is_empty() || trust.names.contains(name));

    let configured = Config::load(places).0.servers();
    if !json {
        output::say(format!("From {}:", file.display()))?;
        for entry in entries.values() {
            let shadowed = if configured.contains_key(&entry.name) {
                " (not used while your own server has this name)"
            } else {
                ""
            };
            output::say(format!("\n{}{shadowed}\n  {}", word(&entry.name), describe(entry, &project).join("\n  ")))?;
        }
        output::say("\nA trusted server runs with all your rights and the daemon's environment.")?;
    }
    let fingerprints: BTreeMap<_, _> =
        entries.iter().map(|(name, entry)| (name.clone(), Some(entry.fingerprint(&project)))).collect();
    if !trust.dry_run {
        let can_ask = !json && io::stdin().is_terminal();
        ensure!(trust.yes || can_ask && confirmed("Trust them?")?, "nothing was trusted; --yes trusts without asking");
        decide(places, &project, &fingerprints).await?;
    }

    if json {
        let is_trusted = !trust.dry_run;
        let shown = entries.iter().map(|(name, entry)| Server {
            name,
            runs: describe(entry, &project),
            fingerprint: fingerprints[name].as_deref(),
            trusted: is_trusted,
        });
        return output::json(&Report { file: &file, servers: shown.collect() });
    }
    let names = entries.keys().map(|name| word(name)).collect::<Vec<_>>().join(", ");
    output::say(if trust.dry_run {
        "Nothing has been changed.".to_owned()
    } else {
        format!("Trusted until the entry changes: {names}.")
    })
}

/// An approval outlasts its entry, which a change of branch can bring back. So the file alone does not say what to revoke.
async fn revoke(places: &Places, project: &Path, named: Vec<String>, json: bool) -> Result<()> {
    let file = project_file(project);
    let entries = servers::read(&file, Layer::Project).unwrap_or_default();
    let mut names: BTreeSet<_> = entries.keys().cloned().collect();
    // A worktree has the trust of its main checkout too, and would keep that.
    let original = worktree::original(project).filter(|original| original.is_dir());
    let mut folders: Vec<_> = [project.to_owned()].into_iter().chain(original.clone()).collect();
    let mut approvals = Vec::new();
    if places.database().exists() {
        let database = Database::peek(&places.database())?;
        let is_worktree_of_it = |folder: &PathBuf| worktree::original(folder).is_some_and(|main| main == project);
        folders.extend(database.trusted_projects()?.into_iter().filter(is_worktree_of_it));
        for folder in folders {
            let approved = database.trusted_names(&folder.to_string_lossy())?;
            names.extend(approved.clone());
            approvals.push((folder, approved));
        }
    }
    if let Some(unknown) = named.iter().find(|name| !names.contains(*name)) {
        bail!("{} has no server {unknown:?}", file.display());
    }
    ensure!(!names.is_empty(), "no server of this directory is trusted");
    names.retain(|name| named.is_empty() || named.contains(name));
    for (folder, approved) in approvals {
        let withdrawn = approved.into_iter().filter(|name| names.contains(name));
        decide(places, &folder, &withdrawn.map(|name| (name, None)).collect()).await?;
    }

    let shown = names.iter().map(|name| {
        let runs = entries.get(name).map(|entry| describe(entry, project)).unwrap_or_default();
        Server { name, runs, fingerprint: None, trusted: false }
    });
    let listed = names.iter().map(|name| word(name)).collect::<Vec<_>>().join(", ");
    let report = Report { file: &file, servers: shown.collect() };
    let extent = original.map(|original| format!(", here or in {}", original.display())).unwrap_or_default();
    output::report(json, &report, format!("No longer trusted{extent}: {listed}."))
}

/// Tells the daemon the fingerprint to trust for each name, or `None` to trust none.
async fn decide(places: &Places, project: &Path, fingerprints: &BTreeMap<String, Option<String>>) -> Result<()> {
    let route = format!("/mcp-servers/trust?cwd={}", encode(&absolute(project)?));
    let body = wire::Trust { servers: fingerprints.clone() };
    launch::daemon(places)?.submit::<IgnoredAny>(&route, &body).await?;
    Ok(())
}
