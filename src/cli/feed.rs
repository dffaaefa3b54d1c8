//! `hooks feed`, which an agent waits for on every tool call.

use std::ffi::OsString;
use std::io::{self, Read};

use anyhow::{Context, Result, ensure};

use super::{launch, status_line};
use crate::agents::acp::DRIVEN_VARIABLE;
use crate::agents::native::status_line::FLAG;
use crate::agents::{feed, kinds, spool};
use crate::config::Places;
use crate::daemon;

#[derive(clap::Args)]
pub struct Feed {
    /// The kind of agent
    #[arg(long, value_name = "KIND")]
    source: String,
    /// Drop the event unless it has this name
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
    /// Take the input of the agent's status line, and print a line
    #[arg(long, conflicts_with = "event")]
    status_line: bool,
    /// With --status-line, the shell command that prints the line [default: Mainstay prints its own]
    #[arg(last = true, requires = "status_line")]
    command: Option<String>,
}

impl Feed {
    /// Recognises the command as shims write it, which saves every tool call the cost of building the whole parser.
    pub fn plain(arguments: &[OsString]) -> Option<Self> {
        let words: Vec<_> = arguments.iter().map(|word| word.to_str()).collect::<Option<_>>()?;
        let [_, "hooks", "feed", "--source", source, ref rest @ ..] = words[..] else { return None };
        let (event, status_line, command) = match *rest {
            [] => (None, false, None),
            ["--event", event] => (Some(event.to_owned()), false, None),
            [FLAG] => (None, true, None),
            [FLAG, "--", command] => (None, true, Some(command.to_owned())),
            _ => return None,
        };
        Some(Self { source: source.to_owned(), event, status_line, command })
    }

    pub fn run(self) -> Result<()> {
        if self.status_line {
            status_line::run(&self.source, self.command.as_deref())
        } else {
            take_event(&Places::from_environment()?, self.source, self.event.as_deref())
        }
    }
}

/// Whether what this process has been told by its agent is to be spooled.
pub fn is_wanted(places: &Places, kind: &str, has_daemon: bool) -> bool {
    // An agent that was open during `uninstall` still runs the hooks that it read at its start.
    let is_uninstalled = !has_daemon && places.uninstalled().exists();
    !is_uninstalled && std::env::var_os(DRIVEN_VARIABLE).is_none_or(|driven| driven != *kind)
}

fn take_event(places: &Places, kind: String, event: Option<&str>) -> Result<()> {
    let mut input = Vec::new();
    io::stdin().lock().take(feed::size_limit(&kind) as u64 + 1).read_to_end(&mut input).context("cannot read stdin")?;
    let has_daemon = daemon::is_running(places);
    if !is_wanted(places, &kind, has_daemon) {
        return Ok(());
    }
    ensure!(kinds::is_source(places, &kind), kinds::no_bundle(&kind));
    let Some(envelope) = feed::envelope(&kind, &input, event)? else { return Ok(()) };
    let spooled = spool::append(&places.spool(), &spool::Entry::of_hook(kind, envelope, event));
    if !has_daemon {
        launch::revive_in_background(places)?;
    }
    spooled.with_context(|| format!("cannot add the event to the spool in {}", places.spool().display()))
}
