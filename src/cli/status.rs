//! `status`: the table of children, with a server's instances under their server.

use std::collections::BTreeMap;
use std::path::Path;

use anstyle::Style;
use anyhow::{Context, Result};

use super::client::Client;
use super::events;
use super::output::{self, BAD, BOLD, DIM, GOOD, PLAIN, Table, WARN, styled};
use crate::config::Places;
use crate::domain::servers::naming;
use crate::domain::supervision::{ChildId, State};
use crate::util::{text, time};
use crate::wire::daemon::Overview;
use crate::wire::supervisor::{Child, ScopedServer};

/// In bytes, since one long path would push every row's figures off the screen.
const LONGEST_FOLDER: usize = 32;
/// A server has the first of these states that any of its instances has.
const URGENCY: [State; 7] =
    [State::Failed, State::Backoff, State::Starting, State::Stopping, State::Running, State::Idle, State::Stopped];

pub async fn run(places: &Places, watch: bool, json: bool) -> Result<()> {
    let client = Client::find(places)?.context("the daemon is not running. Start it with `mainstay start`")?;
    events::show(places, &client, "/supervisor", watch, json, |overview| render(overview, &places.home)).await
}

pub fn render(Overview { daemon, children, scoped_servers, problems, .. }: &Overview, home: &Path) -> String {
    let now = time::now();
    let about =
        format!("pid {}, up {}, {}", daemon.pid, time::span(now.saturating_sub(daemon.started_at)), daemon.endpoint);
    let heading = format!("{} {}", styled(BOLD, format!("Mainstay {}", daemon.version)), styled(DIM, about));
    let mut table = Table::new(&["ID", "STATE", "GENERATION", "PID", "UPTIME", "RESTARTS", "MEMORY", ""]);
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for child in children {
        groups.entry(child.known_as()).or_default().push(child);
    }
    for server in scoped_servers {
        groups.entry(&server.id).or_default();
    }
    for (&id, members) in &groups {
        match members[..] {
            [only] if only.id == *id => table.row(child_row(id.to_string(), only, note(only))),
            _ => add_server(&mut table, id, scoped_servers.iter().find(|server| server.id == *id), members, home),
        }
    }
    let body = if groups.is_empty() {
        "Nothing to supervise yet. Add a plugin with `mainstay plugins install`, or a server with `mainstay mcp add`.\n"
            .into()
    } else {
        table.render(false)
    };
    let problems: String = problems.iter().map(|problem| format!("\n{}\n", styled(WARN, problem))).collect();
    format!("{heading}\n\n{body}{problems}")
}

type Row = [(Style, String); 8];

fn or_dash(cell: Option<String>) -> (Style, String) {
    cell.map_or((DIM, "-".to_owned()), |cell| (PLAIN, cell))
}

fn child_row(name: String, child: &Child, note: String) -> Row {
    [
        (PLAIN, name),
        (style_of(child), child.state.to_string()),
        (PLAIN, child.generation.to_string()),
        or_dash(child.pid.map(|pid| pid.to_string())),
        or_dash((child.state == State::Running).then(|| output::age(child.since))),
        (PLAIN, child.restarts.to_string()),
        or_dash(child.memory_bytes.map(text::size)),
        (style_of(child), note),
    ]
}

fn note(child: &Child) -> String {
    let retry = child.next_start_at.map(|at| format!(" (next try in {})", time::span(at.saturating_sub(time::now()))));
    cause(child).map(|cause| cause + &retry.unwrap_or_default()).unwrap_or_default()
}

/// A row for the server, with the state of the instance that is worst off, and under it a row for each instance.
fn add_server(table: &mut Table, id: &ChildId, server: Option<&ScopedServer>, instances: &[&Child], home: &Path) {
    let urgency = |child: &Child| (cause(child).is_none(), URGENCY.iter().position(|state| *state == child.state));
    let worst = instances.iter().min_by_key(|child| urgency(child));
    let is_stopped = server.is_some_and(|server| server.stopped);
    let state = worst.map_or(if is_stopped { State::Stopped } else { State::Idle }, |child| child.state);
    let shown_cause = worst.and_then(|child| cause(child));
    let alike = instances.iter().filter(|child| child.state == state && cause(child).is_some()).count();
    let look = worst.map_or(style(state), |child| style_of(child));
    let remark = match worst {
        None if is_stopped => String::new(),
        None => "no client is connected".to_owned(),
        Some(_) if shown_cause.is_none() => String::new(),
        Some(child) if alike < instances.len() => format!("{alike} of {}: {}", instances.len(), note(child)),
        Some(child) => note(child),
    };
    let memory = instances.iter().filter_map(|child| child.memory_bytes).reduce(|sum, bytes| sum + bytes);
    table.row([
        (PLAIN, id.to_string()),
        (look, state.to_string()),
        or_dash(None),
        or_dash(None),
        or_dash(None),
        or_dash(worst.map(|_| instances.iter().map(|child| child.restarts).sum::<u64>().to_string())),
        or_dash(memory.map(text::size)),
        (look, remark),
    ]);
    for (position, child) in instances.iter().enumerate() {
        let branch = if position + 1 == instances.len() { '└' } else { '├' };
        let suffix = child.id.as_str().strip_prefix(id.as_str()).filter(|suffix| !suffix.is_empty());
        let folder = child.folder.as_ref().map(|folder| short_folder(folder, home));
        let name =
            format!("{branch} {} {}", suffix.unwrap_or("shared"), naming::users(&child.agents, folder.as_deref()));
        table.row(child_row(name, child, if cause(child) == shown_cause { String::new() } else { note(child) }));
    }
}

/// Its end says the most.
fn short_folder(folder: &str, home: &Path) -> String {
    let folder = output::tilde(folder, home);
    if folder.len() <= LONGEST_FOLDER { folder } else { format!("…{}", text::tail(&folder, LONGEST_FOLDER - 1)) }
}

/// One line about one child.
pub fn summary(child: &Child) -> String {
    let pid = child.pid.map(|pid| format!(", pid {pid}")).unwrap_or_default();
    let is_news = child.state != State::Starting || child.attention.is_some();
    let cause = cause(child).filter(|_| is_news).map(|cause| format!(": {cause}")).unwrap_or_default();
    let id = styled(BOLD, child.id.as_str());
    let state = styled(style_of(child), child.state.to_string());
    format!("{id} {state} {}", styled(PLAIN, format!("(generation {}{pid}){cause}", child.generation)))
}

/// Why a child needs attention, or is having to be started again.
fn cause(child: &Child) -> Option<String> {
    if let Some(attention) = child.attention.as_ref().filter(|_| !matches!(child.state, State::Failed | State::Backoff))
    {
        return Some(text::shorten(attention, 1000));
    }
    let is_troubled =
        matches!(child.state, State::Failed | State::Backoff) || child.state == State::Starting && child.restarts > 0;
    child.last_exit.as_ref().filter(|_| is_troubled).map(|exit| text::shorten(&exit.cause(), 1000))
}

fn style_of(child: &Child) -> Style {
    if child.attention.is_some() && child.state != State::Failed { WARN } else { style(child.state) }
}

fn style(state: State) -> Style {
    match state {
        State::Running => GOOD,
        State::Starting | State::Backoff | State::Stopping => WARN,
        State::Failed => BAD,
        State::Idle | State::Stopped => DIM,
    }
}
