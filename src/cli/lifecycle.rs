//! `start`, `shutdown` and `reload`: commands about the daemon itself.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hyper::Method;
use serde_json::{Value, json};

use super::client::Client;
use super::{launch, output};
use crate::config::Places;
use crate::http::Overview;
use crate::process::tree;
use crate::time;

const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(15);
const EXIT_CHECK: Duration = Duration::from_millis(5);

pub async fn start(places: &Places, port: Option<u16>, json: bool) -> Result<()> {
    super::agents::bundles::load(places).require_all_valid()?;
    let was_running = Client::find(places)?.is_some();
    let Overview { daemon, problems, .. } = launch::daemon_on(places, port)?.get("/supervisor").await?;
    if json {
        return output::json(&json!({"daemon": daemon, "started": !was_running, "problems": problems}));
    }
    let state = if was_running { "already running" } else { "running" };
    output::say(format!("Mainstay is {state} at {} (pid {}).", daemon.endpoint, daemon.pid))?;
    problems.iter().try_for_each(output::say)
}

pub async fn shutdown(places: &Places, json: bool) -> Result<()> {
    let client = Client::find(places)?;
    match &client {
        Some(client) => shut_down(client).await?,
        // A daemon that crashed left its pointer, from which a bridge would bring it back.
        None => drop(
            std::fs::File::open(places.lock())
                .map(|lock| lock.try_lock().map(|()| std::fs::remove_file(places.socket_pointer()))),
        ),
    }
    if json {
        return output::json(&json!({"wasRunning": client.is_some()}));
    }
    output::say(if client.is_some() { "Mainstay has stopped." } else { "Mainstay is not running." })
}

/// Returns when the daemon's process is gone.
pub async fn shut_down(client: &Client) -> Result<()> {
    let answer: Value = client.send(Method::POST, "/shutdown", None).await?;
    let pid = answer["pid"].as_u64().and_then(|pid| pid.try_into().ok()).context("the daemon did not give its pid")?;
    let deadline = tokio::time::Instant::now() + SHUTDOWN_TIMEOUT;
    while !tree::has_exited(pid) {
        ensure!(
            tokio::time::Instant::now() < deadline,
            "the daemon (pid {pid}) is still there after {}",
            time::seconds(SHUTDOWN_TIMEOUT)
        );
        tokio::time::sleep(EXIT_CHECK).await;
    }
    Ok(())
}

pub async fn reload(places: &Places, json: bool) -> Result<()> {
    let answer: Value = launch::daemon(places)?.send(Method::POST, "/reload", None).await?;
    if json {
        return output::json(&answer);
    }
    output::say("The configuration has been read again.")?;
    answer["problems"].as_array().into_iter().flatten().filter_map(Value::as_str).try_for_each(output::say)
}

#[derive(clap::Subcommand)]
pub enum Token {
    /// Replace the token; browsers and applications have to sign in again
    Rotate,
}

pub async fn rotate_token(places: &Places, json: bool) -> Result<()> {
    let answer = launch::daemon(places)?.post("/token/rotate", json!({})).await?;
    output::report(json, &answer, format!("The new token is in {}.", places.published_token.display()))
}
