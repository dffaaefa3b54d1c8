//! `status`: the table of children.

use std::io::IsTerminal;
use std::time::Duration;

use anstyle::Style;
use anyhow::{Context, Result};
use serde_json::Value;
use tokio::time::timeout;

use super::client::Client;
use super::events::{self, Follower};
use super::output::{self, BAD, BOLD, DIM, GOOD, PLAIN, Table, WARN, styled};
use crate::config::Places;
use crate::http::Overview;
use crate::supervision::{State, Status};
use crate::{text, time};

/// On a terminal, uptimes and countdowns move without any event.
const TICK: Duration = Duration::from_secs(1);
/// Events come in bursts, and one drawing serves a burst.
const BURST: Duration = Duration::from_millis(50);
const HOME_AND_CLEAR: &str = "\x1b[H\x1b[J";

pub async fn run(places: &Places, watch: bool, json: bool) -> Result<()> {
    let client = Client::find(places)?.context("the daemon is not running. Start it with `mainstay start`")?;
    let show = async |prefix: &str| {
        let overview: Value = client.get("/supervisor").await?;
        if json {
            output::json(&overview)
        } else {
            output::print(format!("{prefix}{}", render(&serde_json::from_value(overview)?)))
        }
    };
    if !watch {
        return show("").await;
    }
    let in_place = !json && std::io::stdout().is_terminal();
    let mut follower = Follower::open(&client).await?;
    let mut prefix = if in_place { HOME_AND_CLEAR } else { "" };
    loop {
        match show(prefix).await {
            Err(_) if Client::find(places)?.is_none() => break,
            shown => shown?,
        }
        prefix = if in_place { HOME_AND_CLEAR } else { "\n" };
        if let Ok(None) = timeout(if in_place { TICK } else { Duration::MAX }, follower.next()).await {
            break;
        }
        let _ = timeout(BURST, async { while follower.next().await.is_some() {} }).await;
    }
    events::stream_ended(places)
}

pub fn render(Overview { daemon, children, problems, .. }: &Overview) -> String {
    let now = time::now();
    let about =
        format!("pid {}, up {}, {}", daemon.pid, time::span(now.saturating_sub(daemon.started_at)), daemon.endpoint);
    let heading = format!("{} {}", styled(BOLD, format!("Mainstay {}", daemon.version)), styled(DIM, about));
    let mut table = Table::new(&["ID", "STATE", "GENERATION", "PID", "UPTIME", "RESTARTS", "MEMORY", ""]);
    for child in children {
        let or_dash = |cell: Option<String>| cell.map_or((DIM, "-".to_owned()), |cell| (PLAIN, cell));
        let retry = child.next_start_at.map(|at| format!(" (next try in {})", time::span(at.saturating_sub(now))));
        table.row([
            (PLAIN, child.id.to_string()),
            (style(child.state), child.state.to_string()),
            (PLAIN, child.generation.to_string()),
            or_dash(child.pid.map(|pid| pid.to_string())),
            or_dash((child.state == State::Running).then(|| time::span(now.saturating_sub(child.since)))),
            (PLAIN, child.restarts.to_string()),
            or_dash(child.memory_bytes.map(text::size)),
            (style(child.state), cause(child).map(|cause| cause + &retry.unwrap_or_default()).unwrap_or_default()),
        ]);
    }
    let body = match children.is_empty() {
        true => "Nothing to supervise yet. Add a plugin with `mainstay plugins install`, or a server with `mainstay mcp add`.\n".into(),
        false => table.render(false),
    };
    let problems: String = problems.iter().map(|problem| format!("\n{}\n", styled(WARN, problem))).collect();
    format!("{heading}\n\n{body}{problems}")
}

/// One line about one child.
pub fn summary(child: &Status) -> String {
    let pid = child.pid.map(|pid| format!(", pid {pid}")).unwrap_or_default();
    let cause =
        cause(child).filter(|_| child.state != State::Starting).map(|cause| format!(": {cause}")).unwrap_or_default();
    let (id, state) = (styled(BOLD, child.id.as_str()), styled(style(child.state), child.state.to_string()));
    format!("{id} {state} {}", styled(PLAIN, format!("(generation {}{pid}){cause}", child.generation)))
}

/// Why a child is having to be started again.
fn cause(child: &Status) -> Option<String> {
    let is_troubled =
        matches!(child.state, State::Failed | State::Backoff) || child.state == State::Starting && child.restarts > 0;
    child.last_exit.as_ref().filter(|_| is_troubled).map(|exit| text::shorten(&exit.cause(), 1000))
}

fn style(state: State) -> Style {
    match state {
        State::Running => GOOD,
        State::Starting | State::Backoff | State::Stopping => WARN,
        State::Failed => BAD,
        State::Idle | State::Stopped => DIM,
    }
}
