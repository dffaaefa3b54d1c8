//! Working out the command of a local server. This reads files and searches `PATH`, so it is not for the actors' thread.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, ensure};

use super::Instance;
use super::cleanup::{Cleanup, Container};
use crate::actors::registry::Logs;
use crate::config::installation;
use crate::config::servers::Stdio;
use crate::config::{Places, folders};
use crate::domain::servers::container::{self, Invocation};
use crate::domain::servers::surroundings::Surroundings;
use crate::platform::{self, Command, Environment};
use crate::util::files;

pub(super) struct Launch {
    pub command: Command,
    pub cleanup: Cleanup,
    /// Its entry may give it a folder, which roots would replace.
    pub may_be_confined: bool,
}

/// The secrets that it reads are concealed in `logs`, also if it then fails. A container gets `label`.
pub(super) fn prepare(instance: &Instance, entry: &Stdio, label: String, logs: &Logs) -> Result<Launch> {
    let home = &instance.services.places.home;
    let surroundings = instance.surroundings(instance.services.user_environment())?;
    let stdio = surroundings.stdio(entry)?;
    let Surroundings { mut environment, secrets, .. } = surroundings;
    logs.conceal(secrets);
    environment.extend(stdio.env.iter().map(|(name, value)| (OsString::from(name), OsString::from(value))));

    let mut folder = instance.plan.base(home);
    if let Some(cwd) = &stdio.cwd {
        folder.push(files::expand_home(cwd, home));
    }
    ensure!(folder.is_dir(), "its working directory {} does not exist", folder.display());

    let find =
        |command: &str| platform::find_configured(command, home, &environment, &folder).map_err(anyhow::Error::msg);
    let program = find(&stdio.command)?;
    ensure!(
        !is_own_endpoint(&program, &stdio),
        "it is Mainstay's own endpoint, which belongs in an agent's configuration and not in Mainstay's"
    );
    let cleanup_command = match instance.plan.settings.cleanup_command.split_first() {
        Some((cleaner, arguments)) => Some(
            Command::new(find(cleaner)?, cleanup_environment(instance, entry, &environment), &folder)
                .arguments(arguments),
        ),
        None => None,
    };
    let run = Invocation::of(&stdio.command, &stdio.args);
    let arguments = run.as_ref().map_or_else(|| stdio.args.clone(), |run| run.with_label(&label));
    let container = run.map(|run| {
        let mut environment = environment.clone();
        environment.retain(|name, _| name.to_str().is_some_and(container::is_for_engine));
        // Not in the server's folder, which may be a workspace that is gone by then.
        Container { engine: Command::new(&program, environment, home).arguments(run.engine_options), label }
    });
    Ok(Launch {
        may_be_confined: folders::may_be_confined(&stdio, &program, &folder, home),
        cleanup: Cleanup { container, command: cleanup_command },
        command: Command::new(program, environment, folder).arguments(arguments),
    })
}

/// A cleanup is stored, which a client's environment must not be. Of that, it keeps only the way to a container engine.
fn cleanup_environment(instance: &Instance, entry: &Stdio, of_server: &Environment) -> Environment {
    if instance.client.is_none() {
        return of_server.clone();
    }
    let home = &instance.services.places.home;
    let mut environment = instance.services.user_environment();
    // The entry may need variables that only the client has.
    if let Ok(shared) =
        Surroundings::new(environment.clone(), &instance.plan.settings_to_start_with(), &instance.plan.base(home), home)
    {
        let own = shared.stdio(entry).map(|stdio| stdio.env).unwrap_or_default();
        environment = shared.environment;
        environment.extend(own.into_iter().map(|(name, value)| (name.into(), value.into())));
    }
    let for_engine = of_server.iter().filter(|(name, _)| name.to_str().is_some_and(container::is_for_engine));
    environment.extend(for_engine.map(|(name, value)| (name.clone(), value.clone())));
    environment
}

/// Such a server would offer this daemon's tools to this daemon, under longer names, without end.
fn is_own_endpoint(program: &Path, stdio: &Stdio) -> bool {
    let is_elsewhere = Places::VARIABLES.iter().any(|name| stdio.env.contains_key(*name));
    installation::runs_mainstay(program) && !is_elsewhere && stdio.args.starts_with(&["mcp".into(), "serve".into()])
}
