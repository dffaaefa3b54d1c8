//! `connect` and `disconnect`: putting Mainstay between an agent and its servers, and taking it out again.

mod plan;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use serde::Serialize;

use super::output;
use crate::agents::clients::connections::{Action, Change, Connections, Wanted};
use crate::agents::clients::translate::is_imported;
use crate::agents::clients::{Agent, Entry, Spot, Survey, overrides, tracked};
use crate::config::{Config, Places};
use crate::protocol::acp::SERVER;
use plan::Plan;

#[derive(clap::Args)]
pub struct Target {
    agent: Agent,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Connect {
    #[command(flatten)]
    target: Target,
    /// Also give it this server of another agent's, if the server works
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    with: Vec<String>,
    /// Also give it all the other agents' servers that work
    #[arg(long)]
    with_all: bool,
    /// Change your own settings even if Git tracks them, as among dotfiles
    #[arg(long)]
    edit_tracked: bool,
}

pub async fn connect(places: &Places, options: Connect, json: bool) -> Result<()> {
    let Connect { target: Target { agent, dry_run }, with, with_all, edit_tracked } = options;
    let config = Config::load_valid(places)?;
    let servers = config.servers();
    if let Some(unknown) = with.iter().find(|name| !servers.contains_key(*name)) {
        bail!("there is no server {unknown:?}. `mainstay mcp list` shows them");
    }
    let cwd = std::env::current_dir()?.canonicalize()?;
    let survey = agent.survey(&places.home, &cwd);
    let user_file = agent.user_file(&places.home);
    if let Some(why) = survey.unreadable.get(&user_file) {
        bail!("{} has been left as it is: {why}", user_file.display());
    }
    let keys = [survey.user_table.clone(), vec![SERVER.into()]].concat();
    let endpoint = Endpoint::find(&survey.entries, Spot { agent, file: user_file, keys, project: None })?;
    if !edit_tracked && let Some(why) = tracked::by_git(&endpoint.spot.file) {
        bail!(
            "{} has been left as it is: {why}, and Mainstay's entries name a path on this machine. \
             --edit-tracked changes it all the same, and `mainstay disconnect {agent}` undoes an earlier change",
            endpoint.spot.file.display()
        );
    }
    let mut connections = Connections::open(places, dry_run)?;
    let (mut changes, mut errors) = put_right(&mut connections, agent, &survey, &config, &places.home);
    let survey = agent.survey(&places.home, &cwd);
    for (file, why) in &survey.unreadable {
        output::aside(output::WARN, format!("Skipped {}: {why}.", file.display()));
    }

    let mut plan = Plan::new(places, &config, &cwd, edit_tracked);
    plan.except.extend(connections.entries(agent).iter().filter_map(Entry::stands_for));
    plan.consider_all(&survey);
    let mut asked_for: BTreeSet<_> = with.iter().chain(&endpoint.with).cloned().collect();
    if with_all {
        let imported = servers.values().filter(|entry| entry.enabled && is_imported(&config, entry));
        asked_for.extend(imported.map(|entry| entry.name.clone()));
    }
    plan.consider_others(&endpoint.spot, &asked_for);
    plan.try_candidates(&endpoint.spot, dry_run).await?;

    let own = endpoint.as_planned(&plan);
    if let Some(why) = plan.refusal(&own)? {
        let warning = format!("{agent} will not run the entry {} until you allow it: {why}.", own.spot.name());
        output::aside(output::WARN, warning);
    }
    let mut by_file = IndexMap::<_, Vec<_>>::new();
    for wanted in [&own].into_iter().chain(&plan.wanted) {
        by_file.entry(&wanted.spot.file).or_default().push(wanted.clone());
    }
    let mut has_changed_project = false;
    for group in by_file.values() {
        let done = connections.connect(group)?;
        has_changed_project |= !done.is_empty() && group[0].spot.is_in_project(&places.home);
        changes.extend(done);
    }

    let last_word = last_word(places, agent, !changes.is_empty(), has_changed_project);
    for change in plan.kept.iter().filter(|change| change.action == Action::Withheld && with.contains(&change.name)) {
        errors.push(anyhow!("{agent} does not get {}: {}", change.name, change.reason.as_deref().unwrap_or_default()));
    }
    changes.extend(plan.kept);
    report(places, agent, &changes, dry_run, &last_word, json)?;
    super::all_of(errors)
}

/// Takes back what an earlier `connect` did and this one would not do.
fn put_right(
    connections: &mut Connections,
    agent: Agent,
    survey: &Survey,
    config: &Config,
    home: &Path,
) -> (Vec<Change>, Vec<anyhow::Error>) {
    let tracked = overrides::tracked_edits(connections, agent, home);
    let stale = survey.stale_overrides(connections, config, home);
    let is_tracked = |file: &Path| tracked.iter().any(|other| other == file);
    let mut chosen = connections.entries(agent);
    // One that does not run Mainstay just now keeps its record, since `git stash pop` can bring it back.
    chosen.retain(|entry| entry.own_arguments().is_some());
    chosen.retain(|Entry { spot, .. }| {
        is_tracked(&spot.file) || stale.iter().any(|other| other.file == spot.file && other.keys == spot.keys)
    });
    let (mut changes, errors) = connections
        .undo(agent, |file, keys| chosen.iter().any(|Entry { spot, .. }| spot.file == file && spot.keys == keys));
    for change in &mut changes {
        let why =
            if is_tracked(&change.file) { "Git tracks that file" } else { "the entry that it overrode has changed" };
        change.reason = Some(why.into());
    }
    (changes, errors)
}

fn last_word(places: &Places, agent: Agent, has_changed: bool, has_changed_project: bool) -> String {
    if !has_changed {
        return format!("{agent} is connected already.");
    }
    let warning = if has_changed_project {
        " A project's file now names a path on this machine, so do not commit it."
    } else {
        ""
    };
    format!(
        "Restart {agent} to use this. `mainstay disconnect {agent}` undoes it, and backups are in {}.{warning}",
        places.backups().display()
    )
}

/// The entry through which the agent gets everything else. One that the user has made keeps its name and options.
struct Endpoint {
    spot: Spot,
    /// Its options, but for those that choose servers.
    options: Vec<String>,
    /// The other agents' servers that the user has asked for before.
    with: Vec<String>,
}

impl Endpoint {
    fn find(entries: &[Entry], usual: Spot) -> Result<Self> {
        let own = entries.iter().find(|entry| entry.is_endpoint());
        let is_free = own.is_some() || entries.iter().all(|entry| entry.spot != usual);
        ensure!(is_free, "{} has another server named {SERVER}. Rename that first", usual.file.display());
        let spot = own.map_or(usual, |entry| entry.spot.clone());
        let mut endpoint = Self { spot, options: Vec::new(), with: Vec::new() };
        let mut words = own.and_then(Entry::own_arguments).unwrap_or_default().into_iter();
        while let Some(word) = words.next() {
            match word.as_str() {
                "--except-imported" => {}
                "--except" => {
                    words.next();
                }
                "--with" => endpoint.with.extend(words.next()),
                _ => endpoint.options.push(word),
            }
        }
        Ok(endpoint)
    }

    fn as_planned(&self, plan: &Plan) -> Wanted {
        let mut arguments = self.options.clone();
        arguments.push("--except-imported".into());
        for (option, servers) in [("--with", &plan.with), ("--except", &plan.except)] {
            arguments.extend(servers.iter().flat_map(|name| [option.to_owned(), name.clone()]));
        }
        Wanted { spot: self.spot.clone(), arguments, overrides: None }
    }
}

pub fn disconnect(places: &Places, Target { agent, dry_run }: Target, json: bool) -> Result<()> {
    let (changes, errors) = Connections::open(places, dry_run)?.disconnect(agent);
    let last_word = match (changes.is_empty(), errors.is_empty()) {
        (true, true) => format!("`mainstay connect` has changed nothing of {agent}'s."),
        (true, false) => "Nothing has been changed.".into(),
        _ => format!("Restart {agent} to use this."),
    };
    report(places, agent, &changes, dry_run, &last_word, json)?;
    super::all_of(errors)
}

/// A sentence for each entry that still stands for a server which has been removed.
///
/// They are left as they are. Only the user knows whether the agent is to run that server itself again, or not at all.
pub fn entries_left_by(places: &Places, server: &str) -> Result<Vec<String>> {
    let connections = Connections::open(places, true)?;
    let mut entries: Vec<_> = Agent::all().iter().flat_map(|agent| connections.entries(*agent)).collect();
    entries.retain(|entry| entry.stands_for().as_deref() == Some(server));
    let advise = |Entry { spot, .. }: &Entry| {
        format!(
            "The entry {} in {} now leads nowhere. Delete it there, or run `mainstay disconnect {}` to have it back as it was.",
            spot.name(),
            output::tilde(&spot.file.to_string_lossy(), &places.home),
            spot.agent
        )
    };
    Ok(entries.iter().map(advise).collect())
}

pub fn sentence(places: &Places, Change { file, name, action, reason }: &Change, dry_run: bool) -> String {
    let (done, to_do) = match action {
        Action::Added => ("Added", "Would add"),
        Action::Replaced => ("Replaced", "Would replace"),
        Action::Restored => ("Restored", "Would restore"),
        Action::Removed => ("Removed", "Would remove"),
        Action::Kept => ("Kept", "Would keep"),
        Action::Withheld => ("Left out", "Would leave out"),
    };
    let verb = if dry_run { to_do } else { done };
    let file = output::tilde(&file.to_string_lossy(), &places.home);
    match reason {
        Some(why) => format!("{verb} {name} in {file}: {}.", why.trim_end_matches('.')),
        None => format!("{verb} {name} in {file}."),
    }
}

#[derive(Serialize)]
struct Report<'a> {
    agent: Agent,
    changes: &'a [Change],
}

fn report(places: &Places, agent: Agent, changes: &[Change], dry_run: bool, last_word: &str, json: bool) -> Result<()> {
    let last_word = if dry_run { "Nothing has been changed, and no server has been tried." } else { last_word };
    let lines: Vec<_> =
        changes.iter().map(|change| sentence(places, change, dry_run)).chain([last_word.to_owned()]).collect();
    output::report(json, &Report { agent, changes }, lines.join("\n"))
}
