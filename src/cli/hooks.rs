//! `hooks feed`, `install` and `uninstall`.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::{launch, output};
use crate::agents::acp::DRIVEN_VARIABLE;
use crate::agents::kinds::{self, Kinds};
use crate::agents::native::hooks::Hooks;
use crate::agents::native::status_line::{FLAG, Slot, StatusLine};
use crate::agents::{BUILT_IN, BuiltIn, feed, spool};
use crate::config::Places;
use crate::config::installation::Installation;
use crate::daemon;
use crate::util::{files, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take one event from an agent's hook on stdin; prints nothing, and needs no daemon
    Feed {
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
    },
    #[command(about = format!("Add Mainstay's hooks to the settings of {}", with_hooks(|kind| kind.title, "and")))]
    Install {
        #[arg(help = format!("{} [default: those that you have used]", with_hooks(|kind| kind.name, "or")))]
        kinds: Vec<String>,
        /// Give Claude Code a status line if it has none; that reports its limits and live cost, and hides its key hints
        #[arg(long)]
        status_line: bool,
        /// Leave Claude Code's status line as it is without Mainstay
        #[arg(long, conflicts_with = "status_line")]
        no_status_line: bool,
    },
    /// Take Mainstay's hooks out again
    Uninstall {
        #[arg(help = format!("{} [default: all]", with_hooks(|kind| kind.name, "or")))]
        kinds: Vec<String>,
    },
}

/// The kinds that Mainstay has hooks for, as a sentence lists them.
fn with_hooks(word: fn(&BuiltIn) -> &'static str, conjunction: &str) -> String {
    let words: Vec<_> = BUILT_IN.iter().filter(|kind| kind.adapter.is_some()).map(word).collect();
    text::listed(&words, conjunction)
}

impl Command {
    /// Recognises `hooks feed` as shims write it, which saves every tool call the cost of building the whole parser.
    pub fn plain_feed(arguments: &[OsString]) -> Option<Self> {
        let words: Vec<_> = arguments.iter().map(|word| word.to_str()).collect::<Option<_>>()?;
        let [_, "hooks", "feed", "--source", source, ref rest @ ..] = words[..] else { return None };
        let (event, status_line, command) = match *rest {
            [] => (None, false, None),
            ["--event", event] => (Some(event.to_owned()), false, None),
            [FLAG] => (None, true, None),
            [FLAG, "--", command] => (None, true, Some(command.to_owned())),
            _ => return None,
        };
        Some(Self::Feed { source: source.to_owned(), event, status_line, command })
    }
}

pub fn run(command: Command, json: bool) -> Result<()> {
    let places = Places::from_environment;
    match command {
        Command::Feed { source, status_line: true, command, .. } => {
            super::status_line::run(&source, command.as_deref())
        }
        Command::Feed { source, event, .. } => take_event(&places()?, source, event.as_deref()),
        Command::Install { kinds, status_line, no_status_line } => {
            let line = match (status_line, no_status_line) {
                (true, _) => Line::Always,
                (_, true) => Line::Never,
                _ => Line::IfPresent,
            };
            edit(&places()?, &kinds, Action::Install(line), json)
        }
        Command::Uninstall { kinds } => edit(&places()?, &kinds, Action::Uninstall, json),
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

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Install(Line),
    Uninstall,
}

/// When an agent's status line is to report.
#[derive(Clone, Copy, PartialEq)]
enum Line {
    Always,
    /// If the user has one. To add one would change what the agent shows.
    IfPresent,
    Never,
}

#[derive(Serialize)]
struct Report {
    hooks: Vec<Outcome>,
}

/// What became of one agent's file.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    kind: &'static str,
    file: PathBuf,
    changed: bool,
    backup: Option<PathBuf>,
    next_step: Option<String>,
    /// After an install, for a kind that has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    status_line: Option<Slot>,
}

fn edit(places: &Places, names: &[String], action: Action, json: bool) -> Result<()> {
    let chosen = choose(places, names, action)?;
    ensure!(
        action != Action::Install(Line::Always) || chosen.iter().any(|hooks| StatusLine::beside(hooks).is_some()),
        "only Claude Code has a status line. Run `mainstay hooks install claude {FLAG}`"
    );
    if action != Action::Uninstall {
        Installation::of(places).adopt()?;
        let mark = places.uninstalled();
        files::optional(std::fs::remove_file(&mark)).with_context(|| format!("cannot remove {}", mark.display()))?;
    }
    let mut outcomes = Vec::new();
    let mut errors = Vec::new();
    for hooks in chosen {
        match apply(hooks, action) {
            Ok(outcome) => outcomes.push(outcome),
            // One agent's broken file costs the others nothing.
            Err(error) => errors.push(error),
        }
    }
    if !json {
        for outcome in &outcomes {
            show(outcome, action)?;
        }
    }
    super::all_of(errors)?;
    ensure!(
        action == Action::Uninstall || !outcomes.is_empty(),
        "none of {} has been run here. Name one, as in `mainstay hooks install claude`",
        with_hooks(|kind| kind.title, "and")
    );
    if json {
        output::json(&Report { hooks: outcomes })
    } else if outcomes.is_empty() {
        output::say("There is nothing to remove.")
    } else {
        Ok(())
    }
}

/// The hooks of the kinds that are named, or with no name those of the agents that the user has run.
fn choose(places: &Places, names: &[String], action: Action) -> Result<Vec<Hooks>> {
    let kinds = Kinds::load(places, &std::env::vars_os().collect());
    let mut chosen = Hooks::of_every_kind(places)?;
    // Those that were installed before a bundle replaced their kind can still be taken out.
    chosen.retain(|hooks| !hooks.is_replaced || action == Action::Uninstall);
    if let Some(name) = names.iter().find(|name| chosen.iter().all(|hooks| hooks.kind != *name)) {
        let bundle = kinds.require(name)?;
        let setup = bundle.folder.join(&bundle.manifest.setup_doc);
        bail!("a bundle's hooks are set up by hand. {} says how", setup.display());
    }
    if names.is_empty() {
        chosen.retain(|hooks| hooks.is_agent_used);
    } else {
        chosen.retain(|hooks| names.iter().any(|name| name == hooks.kind));
    }
    Ok(chosen)
}

fn apply(hooks: Hooks, action: Action) -> Result<Outcome> {
    let mut edited = match action {
        Action::Install(_) => hooks.install()?,
        Action::Uninstall => hooks.uninstall()?,
    };
    let mut status_line = None;
    if let (Action::Install(wanted), Some(line)) = (action, StatusLine::beside(&hooks)) {
        let also = if wanted == Line::Never { line.uninstall()? } else { line.install(wanted == Line::Always)? };
        edited.changed |= also.changed;
        status_line = Some(line.slot()?);
    }
    let next_step = (action != Action::Uninstall).then(|| match hooks.obstacle() {
        Ok(None) => "Sessions that start from now on report to Mainstay.".to_owned(),
        Ok(Some(why)) => format!("{why}."),
        Err(error) => format!("They may not run: {error:#}"),
    });
    Ok(Outcome {
        kind: hooks.kind,
        file: hooks.file,
        changed: edited.changed,
        backup: edited.backup,
        next_step,
        status_line,
    })
}

fn show(outcome: &Outcome, action: Action) -> Result<()> {
    let done = match (action, outcome.changed) {
        (Action::Install(Line::Never), true) => "Updated the hooks in",
        (Action::Install(_), true) => "Added the hooks to",
        (Action::Install(_), false) => "The hooks are already in",
        (Action::Uninstall, true) => "Removed the hooks from",
        (Action::Uninstall, false) => "There are no hooks of Mainstay's in",
    };
    let mut text = format!("{done} {}.", outcome.file.display());
    if let Some(backup) = &outcome.backup {
        text += &format!(" Your original is {}.", backup.display());
    }
    if let Some(next_step) = &outcome.next_step {
        text += &format!("\n{next_step}");
    }
    if let Some(slot) = outcome.status_line {
        text += &format!("\n{}", about_status_line(slot, outcome.kind));
    }
    output::say(text)
}

fn about_status_line(slot: Slot, kind: &str) -> String {
    match slot {
        Slot::Empty => format!(
            "Its limits and live cost need a status line, which hides its key hints. To add one, run \
             `mainstay hooks install {kind} {FLAG}`."
        ),
        Slot::Wrapped => "Your status line looks the same, and also reports the limits and the live cost.".into(),
        Slot::Own => "Mainstay's status line shows and reports the context, the cost and the limits.".into(),
        Slot::Nested => "Your status line runs Mainstay's in a way of its own, and has been left as it is.".into(),
        Slot::User => "Your status line does not report, so the limits and the live cost stay unknown.".into(),
        Slot::Foreign => "Its statusLine is not a command, so the limits and the live cost stay unknown.".into(),
    }
}
