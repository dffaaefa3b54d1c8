//! `hooks feed --status-line`, which an agent runs as its status line. It reports the session's status, and then shows
//! the user's line or ours.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anstyle::Style;
use anyhow::{Context, Result};

use super::feed::is_wanted;
use super::output::{BAD, DIM, PLAIN, WARN, styled};
use crate::agents::native::PAYLOAD_LIMIT;
use crate::agents::native::status::Status;
use crate::agents::repeats::Report;
use crate::agents::{feed, spool};
use crate::config::Places;
use crate::daemon;
use crate::domain::spend::sum::dollars;
use crate::domain::spend::windows::{NEARLY_USED, Reading};
use crate::platform::system;
use crate::protocol::mcp::jsonrpc;
use crate::util::text;
use crate::util::time::{self, Millis};

/// The one in which Claude Code would have run the user's command.
const SHELL: &str = "/bin/sh";
/// From this percentage on, a figure stands out and a window shows its reset.
const HIGH: u8 = 75;

pub fn run(kind: &str, users_command: Option<&str>) -> Result<()> {
    let read =
        feed::status_reader(kind).with_context(|| format!("`{}` has no status line", text::shorten(kind, 100)))?;
    let mut input = Vec::new();
    io::stdin().lock().take(PAYLOAD_LIMIT as u64).read_to_end(&mut input).context("cannot read stdin")?;
    let payload = serde_json::from_str(&text::whole_characters(&String::from_utf8_lossy(&input)));
    let status = payload.ok().and_then(|payload| read(&payload));
    if let Some(status) = &status {
        // The line is shown whatever is wrong with Mainstay, and the next run reports again.
        let _ = report(kind, status);
    }
    if let Some(command) = users_command {
        // It takes this process's place, so its output, its exit status and the agent's signals pass as they always did.
        let input = system::file_in_memory(&input).context("cannot pass stdin on")?;
        let error = Command::new(SHELL).arg("-c").arg(command).stdin(input).exec();
        return Err(error).with_context(|| format!("cannot start {SHELL}"));
    }
    let line = draw(&status.context("stdin is not the status of a session")?, time::now());
    Ok(io::stdout().write_all(format!("{line}\n").as_bytes())?)
}

/// It starts no daemon. The hooks of the same session do that.
fn report(kind: &str, status: &Status) -> Result<()> {
    let places = Places::from_environment()?;
    let envelope = jsonrpc::raw(&status.envelope());
    let report = Report::new(&status.session_id, envelope.get());
    if report.is_repeat(&places.last_statuses()) || !is_wanted(&places, kind, daemon::is_running(&places)) {
        return Ok(());
    }
    spool::append_if_roomy(&places.spool(), &spool::Entry::of_hook(kind.to_owned(), envelope, None))?;
    Ok(report.remember(&places.last_statuses())?)
}

/// As in `Sonnet 4.6 · shop · context 12% · $0.42 · 5h 81% (resets in 1h05m) · 7d 40%`. What is not known is left out.
fn draw(status: &Status, now: Millis) -> String {
    let folder = status.cwd.as_deref().and_then(|cwd| Path::new(cwd).file_name()?.to_str());
    let facts = [
        status.model_name.as_ref().or(status.model_id.as_ref()).map(|model| styled(PLAIN, model)),
        folder.map(|folder| styled(PLAIN, folder)),
        status.context_percent.map(|used| styled(urgency(used), format!("context {used}%"))),
        status.cost_usd.map(|usd| styled(PLAIN, dollars(usd))),
    ];
    let limits = status.windows.iter().map(|window| limit(window, now));
    let line = facts.into_iter().chain(limits).flatten().collect::<Vec<_>>().join(&format!(" {DIM}·{DIM:#} "));
    // The agent shows colours although it reads them from a pipe.
    let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    if is_plain { anstream::adapter::strip_str(&line).to_string() } else { line }
}

fn limit(window: &Reading, now: Millis) -> Option<String> {
    let used = window.used_percentage.filter(|_| !window.has_reset(now))?;
    let reset = window.resets_at.filter(|_| used >= HIGH);
    let reset = reset.map(|at| format!(" (resets in {})", time::span(at.0 - now))).unwrap_or_default();
    Some(styled(urgency(used), format!("{} {used}%{reset}", window.label())))
}

fn urgency(used: u8) -> Style {
    match used {
        NEARLY_USED.. => BAD,
        HIGH.. => WARN,
        _ => PLAIN,
    }
}
