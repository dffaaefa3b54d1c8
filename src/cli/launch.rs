//! Starting the daemon in the background, the same way whoever asks.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::client::Client;
use crate::config::defaults::MODE_VARIABLE;
use crate::config::installation::Installation;
use crate::config::{Places, desktop};
use crate::daemon::{AlreadyRunning, revival};
use crate::platform::leftovers::Mark;
use crate::platform::{CONVENTIONS, Environment, SWITCHES, system};
use crate::util::time;

/// What the command line puts before an error.
pub const ERROR_PREFIX: &str = "error: ";
/// The hidden subcommand that only makes sure of a daemon.
pub const REVIVE_COMMAND: &str = "revive";
/// Covers another daemon's shutdown and a slow login shell.
const START_TIMEOUT: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_millis(25);

/// The port from the flag, or else from the environment.
pub fn port(flag: Option<u16>) -> Result<Option<u16>> {
    let variable = std::env::var("MAINSTAY_PORT").ok().filter(|port| flag.is_none() && !port.trim().is_empty());
    let parse = |port: String| {
        port.trim().parse().with_context(|| format!("MAINSTAY_PORT must be a port number, and is {port:?}"))
    };
    Ok(variable.map(parse).transpose()?.or(flag))
}

/// The home's daemon, which is started if there is none.
pub fn daemon(places: &Places) -> Result<Client> {
    let deadline = Instant::now() + START_TIMEOUT;
    loop {
        if let Some(client) = Client::find(places)? {
            return Ok(client);
        }
        // A restart or a hook that is starting the next daemon knows its port.
        if !revival::is_under_way(places) || Instant::now() >= deadline {
            break;
        }
        std::thread::sleep(RETRY);
    }
    daemon_as_asked(places, None, None)
}

/// Any number of callers may do this at once: the home's lock lets one daemon through.
///
/// `default_mode` is for `start` and `restart`. The mode in any other command's environment is meant for that
/// command alone. Without one, a daemon that replaces another keeps that one's.
pub fn daemon_as_asked(places: &Places, port_flag: Option<u16>, default_mode: Option<String>) -> Result<Client> {
    if let Some(client) = Client::find(places)? {
        return Ok(client);
    }
    let installation = Installation::of(places);
    installation.adopt_if_newer()?;
    if port_flag.is_none() {
        // Whether or not that works, what follows finds the daemon or starts it.
        super::service::start(places);
    }
    let default_mode = default_mode.or_else(|| revival::variables(places)?.remove(MODE_VARIABLE));
    let deadline = Instant::now() + START_TIMEOUT;
    loop {
        if let Some(client) = Client::find(places)? {
            return Ok(client);
        }
        ensure!(Instant::now() < deadline, unanswered(places, START_TIMEOUT));
        match spawn(&installation.program()?, port(port_flag)?, default_mode.as_deref())?
            .trim()
            .trim_start_matches(ERROR_PREFIX)
        {
            "" => {}
            // The other is starting, or stopping; the next round tells which.
            busy if busy == AlreadyRunning.to_string() => std::thread::sleep(RETRY),
            complaint => bail!("the daemon did not start: {complaint}"),
        }
    }
}

/// Becomes the home's copy of this program, if it needs one, so that no upgrade takes the daemon's files away.
pub fn move_to_lasting_program(places: &Places) -> Result<()> {
    let installation = Installation::of(places);
    installation.adopt()?;
    let Some(program) = installation.other_program() else { return Ok(()) };
    let error = Command::new(&program).args(std::env::args_os().skip(1)).exec();
    Err(error).with_context(|| format!("cannot run {}", program.display()))
}

/// Has a daemon that died started again, and does not wait for that.
pub fn revive_in_background(places: &Places) -> Result<()> {
    // The children of a dead daemon are being ended, and so would be a daemon that one of them started.
    if Mark::of_home(&places.keepers_lock()).is_ok_and(Mark::is_on_this_process) {
        return Ok(());
    }
    let Some((claim, variables)) = revival::claim(places).zip(revival::variables(places)) else { return Ok(()) };
    let mut command = Command::new(system::own_path()?);
    command.arg(REVIVE_COMMAND).current_dir("/").env_clear().envs(variables);
    // What `systemctl` needs, if there is a unit.
    for name in ["PATH", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"] {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }
    // It holds the claim as its stdin, so that a burst of hooks starts one daemon.
    command.stdin(claim).stdout(Stdio::null()).stderr(Stdio::null());
    system::detach(&mut command);
    command.status().context("cannot start the daemon")?;
    Ok(())
}

pub fn unanswered(places: &Places, waited: Duration) -> String {
    let lock = places.lock().display().to_string();
    let command = (CONVENTIONS.end_holder_of)(&lock);
    let waited = time::seconds(waited);
    format!("a daemon holds {lock} but has not answered for {waited}. `{command}` ends it")
}

/// What a login would give, with only the caller's shell and places.
pub fn base_environment() -> Environment {
    let kept = Places::VARIABLES.into_iter().chain(["SHELL"]).chain(SWITCHES.iter().copied());
    let kept = kept.filter_map(|name| Some((name, std::env::var_os(name).filter(|value| !value.is_empty())?)));
    let variables = [("PATH", CONVENTIONS.base_path.into())].into_iter().chain(system::login_variables()).chain(kept);
    variables.map(|(name, value)| (name.into(), value)).collect()
}

/// Returns what the daemon wrote to stderr before it was ready or gone. Nothing means ready.
fn spawn(program: &str, port: Option<u16>, default_mode: Option<&str>) -> Result<String> {
    let mut command = Command::new(program);
    command.args(["serve", "--detached"]);
    if let Some(port) = port {
        command.arg(format!("--port={port}"));
    }
    command.current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    command.env_clear().envs(base_environment()).envs(desktop::of(&std::env::vars_os().collect()));
    if let Some(mode) = default_mode {
        command.env(MODE_VARIABLE, mode);
    }
    system::detach(&mut command);

    let mut go_between = command.spawn().context("cannot start the daemon")?;
    let mut stderr = go_between.stderr.take().context("the daemon has no stderr")?;
    go_between.wait()?;
    let (sender, said) = mpsc::channel();
    std::thread::spawn(move || {
        let mut text = String::new();
        sender.send(stderr.read_to_string(&mut text).map(|_| text))
    });
    Ok(said
        .recv_timeout(START_TIMEOUT)
        .map_err(|_| anyhow!("the daemon was not ready within {}", time::seconds(START_TIMEOUT)))??)
}
