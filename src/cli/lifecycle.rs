//! Commands about the daemon itself.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use hyper::Method;
use serde_json::json;

use super::client::Client;
use super::{launch, output, service};
use crate::config::Places;
use crate::config::defaults::{MODE_VARIABLE, mode_in_variable};
use crate::config::installation::Installation;
use crate::daemon::{self, Published, revival};
use crate::platform::{system, tree};
use crate::util::{files, time};
use crate::wire::Empty;
use crate::wire::daemon::{Overview, Reloaded, Stopping};

const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(15);
const EXIT_CHECK: Duration = Duration::from_millis(5);

/// The daemon has stopped, at this cost.
#[derive(Debug, thiserror::Error)]
#[error("Mainstay has stopped, but {0}")]
pub struct ChangesLost(String);

pub async fn start(places: &Places, port: Option<u16>, json: bool) -> Result<()> {
    super::agents::bundles::load(places).require_all_valid()?;
    let was_running = Client::find(places)?.is_some();
    if !was_running {
        Installation::of(places).adopt()?;
    }
    announce(places, launch::port(port)?, was_running, json).await
}

async fn announce(places: &Places, port: Option<u16>, was_running: bool, json: bool) -> Result<()> {
    let mode = mode_in_variable(std::env::var_os(MODE_VARIABLE).as_deref()).map_err(anyhow::Error::msg)?;
    let client = launch::daemon_as_asked(places, port, mode.map(|mode| mode.to_string()))?;
    let Overview { daemon, default_mode, problems, .. } = client.get("/supervisor").await?;
    if let Some((asked, in_force)) = mode.zip(default_mode) {
        ensure!(
            asked == in_force,
            "the daemon is running with {in_force} as its default mode, and not {asked}. Export {MODE_VARIABLE} in your \
             shell's profile, or set permission_mode under [defaults] in happy.toml, and run `mainstay reload`"
        );
    }
    if let Some(port) = port.filter(|port| *port != 0) {
        ensure!(
            daemon.endpoint.ends_with(&format!(":{port}")),
            "the daemon is already running at {}, and not on port {port}. Run `mainstay shutdown` first",
            daemon.endpoint
        );
    }
    if json {
        return output::json(&json!({"daemon": daemon, "started": !was_running, "problems": problems}));
    }
    let state = if was_running { "already running" } else { "running" };
    output::say(format!("Mainstay is {state} at {} (pid {}).", daemon.endpoint, daemon.pid))?;
    problems.iter().try_for_each(output::say)
}

pub async fn shutdown(places: &Places, json: bool) -> Result<()> {
    let was_running = stop_for_good(places).await?;
    output::report(
        json,
        &json!({"wasRunning": was_running}),
        if was_running { "Mainstay has stopped." } else { "Mainstay is not running." },
    )
}

/// Says whether the daemon was running.
pub async fn stop_for_good(places: &Places) -> Result<bool> {
    let deadline = tokio::time::Instant::now() + SHUTDOWN_TIMEOUT;
    loop {
        if let Some(client) = Client::find(places)? {
            return shut_down(&client, false).await.map(|()| true);
        }
        if !revival::is_under_way(places) && !daemon::is_running(places) {
            // From what a daemon that crashed has left, a bridge or a hook would bring it back.
            for file in places.signs_of_life() {
                files::optional(std::fs::remove_file(&file))
                    .with_context(|| format!("cannot remove {}", file.display()))?;
            }
            return Ok(false);
        }
        // A daemon is starting or stopping, and the next round tells which.
        ensure!(tokio::time::Instant::now() < deadline, launch::unanswered(places, SHUTDOWN_TIMEOUT));
        tokio::time::sleep(EXIT_CHECK).await;
    }
}

/// The new daemon keeps the port, unless that is for the unit to say.
pub async fn restart(places: &Places, json: bool) -> Result<()> {
    Installation::of(places).adopt()?;
    // A hook must not start the next daemon first.
    let _claim = revival::claim(places);
    let mut port = None;
    if let Some(client) = Client::find(places)? {
        let Overview { daemon, .. } = client.get("/supervisor").await?;
        port = daemon
            .endpoint
            .rsplit(':')
            .next()
            .and_then(|port| port.parse().ok())
            .filter(|_| service::installed(places).is_none());
        shut_down(&client, true).await?;
    }
    announce(places, port, false, json).await
}

/// A sentence, if the daemon that runs is an earlier version or build than this program.
pub fn outdated(places: &Places) -> Option<String> {
    let Published { pid, version } = Published::read(places)?;
    let is_replaced = system::runs_replaced_file(pid.into())? || Installation::of(places).is_behind();
    let is_older = semver::Version::parse(&version).ok()? < crate::VERSION.parse().ok()?;
    let what = if is_older {
        format!("version {version}, and this is {}", crate::VERSION)
    } else {
        "a build that has been replaced".into()
    };
    (is_older || is_replaced)
        .then(|| format!("The daemon is running {what}. `mainstay restart` moves it to the newer one."))
}

/// Returns when the daemon's process is gone. Bridges wait for the next only if one is `to_follow`.
pub async fn shut_down(client: &Client, to_follow: bool) -> Result<()> {
    let Stopping { pid, lost } = client.ask(Method::POST, &format!("/shutdown?restart={to_follow}")).await?;
    let deadline = tokio::time::Instant::now() + SHUTDOWN_TIMEOUT;
    while !tree::has_exited(pid) {
        ensure!(
            tokio::time::Instant::now() < deadline,
            "the daemon (pid {pid}) is still there after {}",
            time::seconds(SHUTDOWN_TIMEOUT)
        );
        tokio::time::sleep(EXIT_CHECK).await;
    }
    match lost {
        Some(loss) => Err(ChangesLost(loss).into()),
        None => Ok(()),
    }
}

pub async fn reload(places: &Places, json: bool) -> Result<()> {
    let answer: Reloaded = launch::daemon(places)?.ask(Method::POST, "/reload").await?;
    if let Some(problem) = &answer.shell_problem {
        bail!("the files have been read again, but {problem}");
    }
    if json {
        return output::json(&answer);
    }
    output::say("The configuration has been read again.")?;
    answer.problems.iter().try_for_each(output::say)
}

#[derive(clap::Subcommand)]
pub enum Token {
    /// Replace the token; browsers and applications have to sign in again
    Rotate,
}

pub async fn rotate_token(places: &Places, json: bool) -> Result<()> {
    let answer: Empty = launch::daemon(places)?.ask(Method::POST, "/token/rotate").await?;
    output::report(json, &answer, format!("The new token is in {}.", places.published_token.display()))
}
