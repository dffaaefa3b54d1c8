//! `hooks feed`, `install` and `uninstall`.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::{launch, output};
use crate::agents::acp::DRIVEN_VARIABLE;
use crate::agents::kinds::{self, Kinds};
use crate::agents::launch::TAG_VARIABLE;
use crate::agents::native::hooks::Hooks;
use crate::agents::{BUILT_IN, BuiltIn, feed, spool};
use crate::config::Places;
use crate::daemon;
use crate::domain::sessions::pane::Pane;
use crate::platform::identity;
use crate::util::{files, text, time};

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
    },
    #[command(about = format!("Add Mainstay's hooks to the settings of {}", with_hooks(|kind| kind.title, "and")))]
    Install {
        #[arg(help = format!("{} [default: those that you have used]", with_hooks(|kind| kind.name, "or")))]
        kinds: Vec<String>,
    },
    /// Take Mainstay's hooks out again
    Uninstall {
        #[arg(help = format!("{} [default: all]", with_hooks(|kind| kind.name, "or")))]
        kinds: Vec<String>,
    },
}

/// The kinds that Mainstay has hooks for, as a sentence lists them.
fn with_hooks(word: fn(&BuiltIn) -> &'static str, conjunction: &str) -> String {
    let words: Vec<_> = BUILT_IN.iter().filter(|kind| kind.adapter().is_some()).map(word).collect();
    text::listed(&words, conjunction)
}

impl Command {
    /// Recognises `hooks feed` as shims write it, which saves every tool call the cost of building the whole parser.
    pub fn plain_feed(arguments: &[OsString]) -> Option<Self> {
        let words: Vec<_> = arguments.iter().map(|word| word.to_str()).collect::<Option<_>>()?;
        let (source, event) = match words[..] {
            [_, "hooks", "feed", "--source", source] => (source, None),
            [_, "hooks", "feed", "--source", source, "--event", event] => (source, Some(event.to_owned())),
            _ => return None,
        };
        Some(Self::Feed { source: source.to_owned(), event })
    }
}

pub fn run(places: &Places, command: Command, json: bool) -> Result<()> {
    match command {
        Command::Feed { source, event } => take_event(places, source, event.as_deref()),
        Command::Install { kinds } => edit(places, &kinds, Action::Install, json),
        Command::Uninstall { kinds } => edit(places, &kinds, Action::Uninstall, json),
    }
}

fn take_event(places: &Places, kind: String, event: Option<&str>) -> Result<()> {
    let mut input = Vec::new();
    io::stdin().lock().take(feed::size_limit(&kind) as u64 + 1).read_to_end(&mut input).context("cannot read stdin")?;
    let has_daemon = daemon::is_running(places);
    // An agent that was open during `uninstall` still runs the hooks that it read at its start.
    if !has_daemon && places.uninstalled().exists() {
        return Ok(());
    }
    ensure!(kinds::is_source(places, &kind), kinds::no_bundle(&kind));
    if std::env::var_os(DRIVEN_VARIABLE).is_some_and(|driven| driven == *kind) {
        return Ok(());
    }
    let Some(envelope) = feed::envelope(&kind, &input, event)? else { return Ok(()) };
    let launch = std::env::var(TAG_VARIABLE).ok().and_then(|tag| serde_json::from_str(&tag).ok());
    let entry = spool::Entry {
        at: time::now(),
        kind,
        envelope,
        ancestors: identity::ancestors(event),
        process: None,
        launch,
        pane: Pane::own(),
    };
    let spooled = spool::append(&places.spool(), &entry);
    if !has_daemon {
        launch::revive_in_background(places)?;
    }
    spooled.with_context(|| format!("cannot add the event to the spool in {}", places.spool().display()))
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Install,
    Uninstall,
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
}

fn edit(places: &Places, names: &[String], action: Action, json: bool) -> Result<()> {
    let chosen = choose(places, names)?;
    if action == Action::Install {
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
        "neither {} has been run here. Name one, as in `mainstay hooks install claude`",
        with_hooks(|kind| kind.title, "nor")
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
fn choose(places: &Places, names: &[String]) -> Result<Vec<Hooks>> {
    let kinds = Kinds::load(places, &std::env::vars_os().collect());
    for name in names {
        let kind = kinds.require(name)?;
        let setup = kind.folder.join(&kind.manifest.setup_doc);
        ensure!(kind.adapter.is_some() || !kind.is_built_in, "Mainstay can drive `{name}`, but has no hooks for it");
        ensure!(kind.adapter.is_some(), "a bundle's hooks are set up by hand. {} says how", setup.display());
    }
    let mut chosen = Hooks::of_every_kind(places)?;
    if names.is_empty() {
        chosen.retain(Hooks::is_agent_used);
    } else {
        chosen.retain(|hooks| names.iter().any(|name| name == hooks.kind));
    }
    Ok(chosen)
}

fn apply(hooks: Hooks, action: Action) -> Result<Outcome> {
    let edited = match action {
        Action::Install => hooks.install()?,
        Action::Uninstall => hooks.uninstall()?,
    };
    let next_step = (action == Action::Install).then(|| match hooks.obstacle() {
        Ok(None) => "Sessions that start from now on report to Mainstay.".to_owned(),
        Ok(Some(why)) => format!("{why}."),
        Err(error) => format!("They may not run: {error:#}"),
    });
    Ok(Outcome { kind: hooks.kind, file: hooks.file, changed: edited.changed, backup: edited.backup, next_step })
}

fn show(outcome: &Outcome, action: Action) -> Result<()> {
    let done = match (action, outcome.changed) {
        (Action::Install, true) => "Added the hooks to",
        (Action::Install, false) => "The hooks are already in",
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
    output::say(text)
}
