//! The checks on how the user's agents, servers and service are set up.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Status::{Fail, Ok as Well, Warn};
use super::{Report, Status};
use crate::agents::clients::connections::Connections;
use crate::agents::clients::translate::Definition;
use crate::agents::clients::{Agent, Entry, Survey, overrides, tracked};
use crate::agents::native::hooks::Hooks;
use crate::cli::{mcp, service};
use crate::config::servers::{self, Transport, project_file};
use crate::config::{Config, Layer, Places, installation};
use crate::platform::service::MANAGER;
use crate::platform::{self, CONVENTIONS, Environment, system};
use crate::protocol::mcp::login::{self, Login};
use crate::store::Database;
use crate::util::files;
use crate::util::worktree;

fn quoted(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

pub fn check(report: &mut Report, places: &Places, config: &Config) -> Result<()> {
    let environment: Environment = std::env::vars_os().collect();
    let cwd = std::env::current_dir()?.canonicalize()?;
    let find = |program: &str| platform::find_program(program, &environment, &cwd);
    let own = system::own_path()?;
    match find("git") {
        Ok(git) => report.add("git", Well, git.display().to_string()),
        Err(_) => {
            let advice = format!("Install it, as with `{}`", CONVENTIONS.install_git);
            report.add("git", Warn, format!("it is not on PATH, and workspaces need it. {advice}"))
        }
    }
    let own_path = Path::new(&own);
    let leads_here =
        |found: &PathBuf| found == own_path || installation::is_from_npm(own_path) && !installation::is_binary(found);
    match find("mainstay").ok().and_then(|found| found.canonicalize().ok()).filter(leads_here) {
        Some(_) => report.add("PATH", Well, &own),
        None => {
            let folder = quoted(&own_path.with_file_name("").to_string_lossy());
            report.add(
                "PATH",
                Warn,
                format!("`mainstay` is not this program. Add `export PATH={folder}:\"$PATH\"` to your shell's profile"),
            );
        }
    }
    for &agent in Agent::all().iter().filter(|agent| agent.user_files(&places.home).iter().any(|file| file.exists())) {
        entry(report, places, config, agent, &cwd, |program| find(program).is_ok());
    }
    for hooks in Hooks::of_every_kind(places)?.iter().filter(|hooks| hooks.is_agent_used && !hooks.is_replaced) {
        let (status, detail) = state_of_hooks(hooks).unwrap_or_else(|error| (Warn, format!("{error:#}")));
        report.add(format!("{} hooks", hooks.kind), status, detail);
    }
    logins(report, places, config);
    trust(report, places, config, &cwd);
    unit(report, places)
}

fn state_of_hooks(hooks: &Hooks) -> Result<(Status, String)> {
    let mend = format!("Run `mainstay hooks install {}`", hooks.kind);
    Ok(match hooks.are_current()? {
        Some(true) => match hooks.obstacle()? {
            None => (Well, hooks.file.display().to_string()),
            Some(why) => (Warn, why),
        },
        Some(false) => (Warn, format!("they run another copy of Mainstay, or for another home. {mend}")),
        None => (Warn, format!("without them its sessions are not listed. {mend}")),
    })
}

fn logins(report: &mut Report, places: &Places, config: &Config) {
    let awaited = login::awaited(places);
    for (name, _) in config.servers().iter().filter(|(_, entry)| matches!(entry.transport, Transport::Http(_))) {
        if awaited.contains(name) {
            report.add(format!("login {name}"), Warn, format!("it needs a login. {}", login::advice(name)));
        } else if mcp::login::remote(places, name).is_ok_and(|(http, _)| Login::new(places, &http.url, None).exists()) {
            report.add(format!("login {name}"), Well, "signed in");
        }
    }
}

fn unit(report: &mut Report, places: &Places) -> Result<()> {
    match service::installed(places) {
        Some(unit) if !files::read_text(&unit, 1 << 20)?.contains(&service::start_line(places)?) => {
            report.add("service", Warn, "it starts another copy of Mainstay. Run `mainstay service install`")
        }
        Some(unit) if platform::service::is_enabled() => report.add("service", Well, unit.display().to_string()),
        Some(_) => report.add(
            "service",
            Warn,
            format!("{MANAGER} has not enabled it. Run `mainstay service install` to see why"),
        ),
        None => report.add(
            "service",
            Well,
            "not installed, and not needed; `mainstay service install` starts the daemon at login",
        ),
    }
    Ok(())
}

fn entry(
    report: &mut Report,
    places: &Places,
    config: &Config,
    agent: Agent,
    cwd: &Path,
    exists: impl Fn(&str) -> bool,
) {
    let survey = agent.survey(&places.home, cwd);
    let connect = format!("mainstay connect {agent}");
    let (ours, theirs): (Vec<_>, Vec<_>) = survey.entries.iter().partition(|entry| entry.own_arguments().is_some());
    let is_lost = |entry: &&&Entry| entry.stands_for().is_some_and(|server| !config.servers().contains_key(&server));
    let movable = theirs.iter().filter(|entry| can_move_in(entry, &survey, &places.home));
    let direct: Vec<_> = movable.filter_map(|entry| Some((entry.spot.name(), Definition::of(entry).ok()?))).collect();
    let (status, detail) = if let Some((file, why)) = survey.unreadable.first_key_value() {
        (Warn, format!("{}: {why}. Mend it, and run `{connect}`", file.display()))
    } else if let Some(detail) = earlier_edit(places, config, agent, &survey) {
        (Warn, detail)
    } else if let Some(gone) = ours.iter().map(|entry| entry.program()).find(|program| !exists(program)) {
        (Fail, format!("it runs {gone}, which is not there. Run `{connect}`"))
    } else if let Some(lost) = ours.iter().find(is_lost) {
        (
            Fail,
            format!(
                "{} stands for a server that is not configured. Run `mainstay disconnect {agent}`",
                lost.spot.name()
            ),
        )
    } else if ours.iter().any(|entry| entry.lacks_bridge_variable()) {
        (Warn, format!("an entry does not tell Mainstay which servers or which folder {agent} has. Run `{connect}`"))
    } else if ours.iter().any(|entry| entry.is_endpoint() && entry.offers_all_imported()) {
        (Warn, format!("it gets every other agent's servers, whether or not they work. Run `{connect}`"))
    } else if !direct.is_empty() {
        let names = direct.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        let advice = if direct.iter().all(|(_, definition)| definition.served_by(config).is_some()) {
            format!("Run `{connect}`, which says why if it leaves one")
        } else {
            format!("Run `mainstay mcp import && {connect}`")
        };
        (Warn, format!("it runs {names} by itself. {advice}"))
    } else if !ours.iter().any(|entry| entry.is_endpoint()) {
        (Warn, format!("it has no entry for Mainstay. Run `{connect}`"))
    } else {
        (Well, agent.user_file(&places.home).display().to_string())
    };
    report.add(format!("{agent} entry"), status, detail);
}

/// Whether there is anything that `connect` could do about an entry.
fn can_move_in(entry: &Entry, survey: &Survey, home: &Path) -> bool {
    match entry.spot.override_spot(home) {
        Some(_) => !survey.is_overridden(entry, home),
        None => !entry.spot.is_in_project(home) || tracked::by_git(&entry.spot.file).is_none(),
    }
}

/// What an earlier `connect` did and the next would take back.
fn earlier_edit(places: &Places, config: &Config, agent: Agent, survey: &Survey) -> Option<String> {
    let connections = match Connections::open(places, true) {
        Ok(connections) => connections,
        Err(error) => return Some(format!("{error:#}")),
    };
    if let Some(file) = overrides::tracked_edits(&connections, agent, &places.home).first() {
        return Some(format!("Git tracks {}, which names Mainstay. Run `mainstay connect {agent}`", file.display()));
    }
    let stale = *survey.stale_overrides(&connections, config, &places.home).first()?;
    let project = stale.project.as_ref()?.display();
    Some(format!(
        "{} overrides an entry of {project} that has changed. Run `mainstay mcp import && mainstay connect {agent}`",
        stale.name()
    ))
}

fn trust(report: &mut Report, places: &Places, config: &Config, project: &Path) {
    let mut entries = match servers::read(&project_file(project), Layer::Project) {
        Ok(entries) => entries,
        Err(problem) => return report.add("trust", Warn, problem),
    };
    // No trust would start one that is disabled, or has the name of one of the user's own.
    let own = config.servers();
    entries.retain(|name, entry| entry.enabled && !own.contains_key(name));
    if entries.is_empty() {
        return;
    }
    let trusted =
        Database::peek(&places.database()).and_then(|database| database.trusted_servers()).unwrap_or_default();
    let original = worktree::original(project);
    let waiting: Vec<_> = entries
        .values()
        .filter(|entry| !entry.is_trusted(project, original.as_deref(), &trusted))
        .map(|entry| entry.name.as_str())
        .collect();
    let advice = if std::io::stdin().is_terminal() {
        "Run `mainstay mcp trust`"
    } else {
        "`mainstay mcp trust --dry-run` shows what would run. Run `mainstay mcp trust --yes`"
    };
    if waiting.is_empty() {
        report.add("trust", Well, "this project's servers are trusted")
    } else {
        report.add("trust", Warn, format!("this project's {} will not start. {advice}", waiting.join(", ")))
    }
}
