//! The `hooks` commands.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::feed::Feed;
use super::output;
use crate::agents::kinds::Kinds;
use crate::agents::native::hooks::Hooks;
use crate::agents::native::status_line::{FLAG, Slot, StatusLine};
use crate::agents::{BUILT_IN, BuiltIn};
use crate::config::Places;
use crate::config::installation::Installation;
use crate::util::{files, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take one event from an agent's hook on stdin; prints nothing, and needs no daemon
    Feed(Feed),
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

pub fn run(command: Command, json: bool) -> Result<()> {
    let places = Places::from_environment;
    match command {
        Command::Feed(feed) => feed.run(),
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
