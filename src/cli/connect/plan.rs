//! What `connect` is going to do to one agent's entries, and the trials that decide it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::StreamExt;
use serde_json::Value;

use crate::agents::clients::connections::{Action, Change, Wanted};
use crate::agents::clients::translate::Definition;
use crate::agents::clients::{Agent, Entry, Spot, Standing, Survey, switches, tracked};
use crate::cli::client::{Client, absolute, encode};
use crate::cli::launch;
use crate::config::installation::Installation;
use crate::config::{Config, Places};
use crate::util::time;
use crate::wire::Empty;
use crate::wire::servers::Trial;

/// Servers that are tried at once. Many download themselves first.
const AT_ONCE: usize = 6;
/// Some agents give a server ten minutes to start, which nobody waits for in a terminal.
const LONGEST_TRIAL: Duration = Duration::from_secs(150);

pub struct Plan<'a> {
    places: &'a Places,
    config: &'a Config,
    cwd: &'a Path,
    /// The user's own files may be changed though Git tracks them.
    edits_tracked: bool,
    /// The entries that are to run Mainstay.
    pub wanted: Vec<Wanted>,
    /// What is done if its server works under Mainstay.
    candidates: Vec<Candidate>,
    /// What stays as it is, and why.
    pub kept: Vec<Change>,
    /// The servers that the agent has under names of its own, so that the endpoint must not list them again.
    pub except: BTreeSet<String>,
    /// The other agents' servers that the endpoint is to list.
    pub with: BTreeSet<String>,
}

struct Candidate {
    server: String,
    /// The agent's entry for the server, and the one that is to stand in for it. Another agent's server has neither.
    entries: Option<(Spot, Wanted)>,
}

impl<'a> Plan<'a> {
    pub fn new(places: &'a Places, config: &'a Config, cwd: &'a Path, edits_tracked: bool) -> Self {
        Self {
            places,
            config,
            cwd,
            edits_tracked,
            wanted: Vec::new(),
            candidates: Vec::new(),
            kept: Vec::new(),
            except: BTreeSet::new(),
            with: BTreeSet::new(),
        }
    }

    pub fn consider_all(&mut self, survey: &Survey) {
        let config = self.config;
        self.except.extend(survey.borrowed.iter().flat_map(|entry| servers_behind(entry, config)));
        let imported_elsewhere = survey.elsewhere.iter().filter(|entry| is_imported_for_its_project(entry, config));
        for entry in survey.entries.iter().chain(imported_elsewhere).filter(|entry| !entry.is_endpoint()) {
            self.except.extend(servers_behind(entry, config));
            if survey.is_overridden(entry, &self.places.home) {
                continue;
            }
            if let Err(why) = self.consider(entry) {
                self.kept.push(Change::at(&entry.spot, Action::Kept, Some(format!("{why:#}"))));
            }
        }
    }

    /// The error says why the entry stays.
    fn consider(&mut self, entry: &Entry) -> Result<()> {
        let spot = &entry.spot;
        if let Some(arguments) = entry.own_arguments() {
            if self.why_not_edited(spot).is_none() {
                self.wanted.push(Wanted { spot: spot.clone(), arguments, overrides: None });
            }
            return Ok(());
        }
        let definition = Definition::of(entry)?;
        let (place, overrides) = self.place_for(entry)?;
        let if_not_served = if self.config.servers().contains_key(spot.name()) {
            "Mainstay's server of that name differs. Make them equal, or `mainstay mcp import` takes this one too"
        } else {
            "it has not been imported; `mainstay mcp import` does that"
        };
        let server = definition.served_by(self.config).context(if_not_served)?;
        let stand_in = Wanted { spot: place, arguments: vec!["--server".into(), server.clone()], overrides };
        if let Some(why) = self.refusal(&stand_in)? {
            return Err(anyhow!("{} would not run Mainstay in its place: {why}", spot.agent));
        }
        self.candidates.push(Candidate { server, entries: Some((spot.clone(), stand_in)) });
        Ok(())
    }

    fn why_not_edited(&self, spot: &Spot) -> Option<String> {
        if self.edits_tracked && !spot.is_in_project(&self.places.home) { None } else { tracked::by_git(&spot.file) }
    }

    /// Where Mainstay's entry goes, and the entry that it overrides from there, if it does not replace it.
    fn place_for(&self, entry: &Entry) -> Result<(Spot, Option<Value>)> {
        let spot = &entry.spot;
        let Some(why) = self.why_not_edited(spot) else { return Ok((spot.clone(), None)) };
        ensure!(spot.is_in_project(&self.places.home), "{why}. --edit-tracked changes it all the same");
        let agent = spot.agent;
        let place = spot
            .override_spot(&self.places.home)
            .with_context(|| format!("{why}, and {agent} has no setting of your own that would override it there"))?;
        // The agent runs the user's own entries without asking.
        ensure!(
            entry.standing == Standing::Approved || is_imported_for_its_project(entry, self.config),
            "{why}, and you have approved the entry neither in {agent} nor with `mainstay mcp import`"
        );
        Ok((place, Some(entry.value.clone())))
    }

    /// Why the agent's lists would keep it from running this entry of Mainstay's, if they would.
    pub fn refusal(&self, Wanted { spot, arguments, .. }: &Wanted) -> Result<Option<String>> {
        let program = Installation::of(self.places).lasting_program()?;
        let command = [program, "mcp".into(), "serve".into()].into_iter().chain(arguments.iter().cloned());
        let switches = spot.agent.client.switches(&self.places.home, Some(spot.project.as_deref().unwrap_or(self.cwd)));
        Ok(switches.blocks(spot.name(), &switches::Target::Command(command.collect())))
    }

    /// Has the `endpoint` offer these servers too, unless the agent has them already or has switched them off.
    pub fn consider_others(&mut self, endpoint: &Spot, asked_for: &BTreeSet<String>) {
        let switches = endpoint.agent.client.switches(&self.places.home, Some(self.cwd));
        for (server, entry) in self.config.servers() {
            if !asked_for.contains(&server)
                || self.except.contains(&server)
                || self.has_in_a_project(endpoint.agent, &server)
            {
                continue;
            }
            let disabled = (!entry.enabled).then(|| "it is disabled".to_owned());
            match disabled.or_else(|| switches.blocks(&server, &switches::Target::of_server(&entry.transport))) {
                Some(why) => self.withhold(endpoint, server, why),
                None => self.candidates.push(Candidate { server, entries: None }),
            }
        }
    }

    /// Whether the agent finds this server by itself in one of the projects in which the server is offered.
    fn has_in_a_project(&self, agent: Agent, server: &String) -> bool {
        self.config.settings.server(server).projects.iter().any(|project| {
            let survey = agent.survey(&self.places.home, project);
            let mut entries = survey.entries.iter().chain(&survey.borrowed);
            entries.any(|entry| servers_behind(entry, self.config).contains(server))
        })
    }

    fn withhold(&mut self, endpoint: &Spot, server: String, why: String) {
        self.kept.push(Change { name: server.clone(), ..Change::at(endpoint, Action::Withheld, Some(why)) });
        // The exception wins, and the wish stays for the next `connect` to try.
        self.with.insert(server.clone());
        self.except.insert(server);
    }

    /// Decides on each candidate. A dry run tries none, and takes it that all work.
    pub async fn try_candidates(&mut self, endpoint: &Spot, dry_run: bool) -> Result<()> {
        let candidates = std::mem::take(&mut self.candidates);
        let client = if dry_run || candidates.is_empty() { None } else { Some(launch::daemon(self.places)?) };
        let check = async |candidate: &Candidate| match &client {
            Some(client) => self.try_server(client, candidate).await,
            None => Ok(()),
        };
        let outcomes: Vec<_> = futures_util::stream::iter(&candidates).map(check).buffered(AT_ONCE).collect().await;
        for (Candidate { server, entries }, outcome) in candidates.into_iter().zip(outcomes) {
            match (outcome.map_err(|why| format!("it does not work under Mainstay: {why:#}")), entries) {
                (Ok(()), Some((_, stand_in))) => self.wanted.push(stand_in),
                (Ok(()), None) => {
                    self.with.insert(server);
                }
                (Err(why), Some((spot, _))) => self.kept.push(Change::at(&spot, Action::Kept, Some(why))),
                (Err(why), None) => self.withhold(endpoint, server, why),
            }
        }
        Ok(())
    }

    /// Starts a server once. From the home directory, one that depends on its directory is tried in an empty folder.
    async fn try_server(&self, client: &Client, Candidate { server, entries }: &Candidate) -> Result<()> {
        let projects = &self.config.settings.server(server).projects;
        let project = match entries {
            Some((spot, _)) => spot.project.as_ref(),
            None => projects.iter().find(|project| project.is_dir()),
        };
        let project = project.map_or(self.cwd, |project| project.as_path());
        let is_home = self.places.home.canonicalize().is_ok_and(|home| home == project);
        let needs_folder = is_home && projects.is_empty() && self.config.directory_bound.contains(server);
        let empty = needs_folder.then(tempfile::tempdir).transpose()?;
        let project = encode(&absolute(empty.as_ref().map_or(project, |folder| folder.path()))?);
        let route = format!("/mcp-servers/{}/check?cwd={project}", encode(server));
        let as_text = |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
        let trial = Trial { env: Some(std::env::vars_os().filter_map(as_text).collect()) };
        let answer = tokio::time::timeout(LONGEST_TRIAL, client.submit::<Empty>(&route, &trial)).await;
        answer.map_err(|_| anyhow!("it did not start within {}", time::seconds(LONGEST_TRIAL)))??;
        Ok(())
    }
}

/// The servers that would be this entry over again. What the agent has switched off counts too, so that it does not
/// come back under another agent's name for it.
fn servers_behind(entry: &Entry, config: &Config) -> Vec<String> {
    if entry.own_arguments().is_some() {
        return Vec::from_iter(entry.stands_for());
    }
    let served_by = Definition::whatever_its_standing(entry).ok().and_then(|definition| definition.served_by(config));
    let is_served = served_by.is_some() && !matches!(entry.standing, Standing::SwitchedOff(_));
    let namesake = Some(entry.spot.name().to_owned()).filter(|name| !is_served && config.servers().contains_key(name));
    served_by.into_iter().chain(namesake).collect()
}

/// Whether the user has said yes to this very entry. An equal one that came from another place is no reason to edit a project.
fn is_imported_for_its_project(entry: &Entry, config: &Config) -> bool {
    let server = Definition::of(entry).ok().and_then(|definition| definition.configured_as(config));
    let project = entry.spot.project.as_ref().and_then(|project| project.canonicalize().ok());
    server.zip(project).is_some_and(|(server, project)| config.settings.server(&server).projects.contains(&project))
}
