//! What a bridge knows of the agent that started it: the project, the environment, and the servers that the agent
//! has switched off.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::bridge::ROUTE_VARIABLE;
use crate::agents::clients::switches::Target;
use crate::agents::clients::translate::is_imported;
use crate::agents::clients::{AGENT_VARIABLE, Agent, PROJECT_VARIABLE};
use crate::cli::output;
use crate::config::servers::{self, project_file};
use crate::config::{Config, Layer, Places};
use crate::platform::Environment;
use crate::util::files;

/// The working directory, unless the agent names its workspace. Some agents start servers in the home directory
/// whatever is open, so there the home is no project.
pub fn project(places: &Places) -> Result<Option<PathBuf>> {
    let cwd = std::env::current_dir().context("the working directory is gone")?;
    let is_in_home = places.home.canonicalize().is_ok_and(|home| home == cwd);
    let announced = || Agent::all().iter().find_map(|agent| agent.client.announced_project()).filter(|_| is_in_home);
    let Some(named) = std::env::var(PROJECT_VARIABLE).ok().or_else(announced) else { return Ok(Some(cwd)) };
    // A window with no folder leaves the reference empty, or as it was written.
    let folder = files::expand_home(&named, &places.home);
    if folder.is_absolute() && folder.is_dir() {
        return Ok(Some(folder));
    }
    Ok((!is_in_home).then_some(cwd))
}

/// What the agent would have given a server, which is all but the variables that were set for the bridge.
pub fn environment() -> Environment {
    let own = [AGENT_VARIABLE, PROJECT_VARIABLE, ROUTE_VARIABLE];
    std::env::vars_os().filter(|(name, _)| own.iter().all(|own| name != own)).collect()
}

/// The servers that came from agents. An invalid file is for the daemon to report.
pub fn imported(places: &Places) -> impl Iterator<Item = String> + use<> {
    let (config, _) = Config::load(places);
    config.servers().into_iter().filter(move |(_, entry)| is_imported(&config, entry)).map(|(name, _)| name)
}

/// The servers to leave out. It is an error if the bridge is to stand in for one of them.
///
/// Behind Mainstay the agent no longer sees the names, commands and addresses that its lists are about.
pub fn switched_off(places: &Places, project: Option<&Path>, stands_for: Option<&str>) -> Result<Vec<String>> {
    let agent = std::env::var(AGENT_VARIABLE).ok().and_then(|name| Agent::named(&name));
    let Some(agent) = agent else { return Ok(Vec::new()) };
    let switches = agent.client.switches(&places.home, project);
    // An invalid file is for the daemon to report.
    let mut configured =
        project.and_then(|project| servers::read(&project_file(project), Layer::Project).ok()).unwrap_or_default();
    configured.extend(Config::load(places).0.servers());
    if let Some(name) = stands_for {
        if let Some(why) =
            configured.get(name).and_then(|entry| switches.denies_target(&Target::of_server(&entry.transport)))
        {
            bail!("{name} is not started for {agent}: {why}");
        }
        return Ok(Vec::new());
    }
    let mut left_out = Vec::new();
    for (name, entry) in configured {
        if let Some(why) = switches.blocks(&name, &Target::of_server(&entry.transport)) {
            output::aside(output::PLAIN, format!("{name} is not offered to {agent}: {why}"));
            left_out.push(name);
        }
    }
    Ok(left_out)
}
