//! The `agents` commands.

pub mod asking;
mod attach;
pub mod bundles;
mod check;
pub mod list;
mod run;
mod tmux;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use serde::Serialize;

use super::client::encode;
use super::{launch, output, wait_for};
use crate::config::Places;
use crate::wire::Empty;
use crate::wire::agents::TerminalMessage;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show who is working and who is waiting for you
    List {
        /// Include sessions that have ended
        #[arg(short, long)]
        all: bool,
        /// Show it again after each change
        #[arg(short, long)]
        watch: bool,
    },
    /// Start an agent; `mainstay agents KIND [PROMPT]` does the same
    Run(run::Run),
    /// Start an agent again in an earlier session, with that session's settings
    Resume {
        /// A session's id or a launch's, or the start of one
        id: String,
        /// Run it under the daemon, on a terminal of its own
        #[arg(short, long)]
        detach: bool,
    },
    /// Go to an agent's tmux pane, or join a detached agent's terminal, which Ctrl-] leaves running
    Attach { id: String },
    /// Type a message to a detached agent
    Send {
        id: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Have a detached agent compact its context
    Compact {
        id: String,
        #[arg(hide = true)]
        instruction: Option<String>,
    },
    /// End a detached agent
    Stop { id: String },
    /// Create a bundle for a new kind of agent
    Register {
        #[arg(required_unless_present = "check", conflicts_with = "check")]
        kind: Option<String>,
        /// Check every bundle, and create nothing
        #[arg(long)]
        check: bool,
    },
    /// Check one bundle's manifest, and run its probes
    Check {
        kind: String,
        /// Send this transcript to the spend probe
        #[arg(long, value_name = "FILE")]
        spend_file: Option<PathBuf>,
        /// Show what each envelope in this file would do
        #[arg(long, value_name = "FILE")]
        replay: Option<PathBuf>,
    },
    #[command(external_subcommand)]
    Kind(Vec<OsString>),
}

#[derive(Parser)]
#[command(name = "mainstay agents", no_binary_name = true)]
struct Shorthand {
    #[command(flatten)]
    run: run::Run,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(places: &Places, command: Command, json: bool) -> Result<()> {
    match command {
        Command::List { all, watch } => wait_for(list::run(places, all, watch, json)),
        Command::Run(run) => wait_for(run::start(places, run, json)),
        Command::Kind(words) => {
            let shorthand = Shorthand::parse_from(words);
            wait_for(run::start(places, shorthand.run, json || shorthand.json))
        }
        Command::Resume { id, detach } => wait_for(run::resume(places, &id, detach, json)),
        Command::Attach { id } => wait_for(attach::run(places, &id)),
        Command::Send { id, text } => wait_for(tell(places, &id, "send", TerminalMessage { text }, "Sent.", json)),
        Command::Compact { id, instruction } => {
            ensure!(instruction.is_none(), "the agent's compact command is typed as it is, and takes no instruction");
            wait_for(tell(places, &id, "compact", Empty {}, "Asked it to compact.", json))
        }
        Command::Stop { id } => wait_for(tell(places, &id, "stop", Empty {}, "Stopped.", json)),
        Command::Register { kind: Some(kind), .. } => bundles::register(places, &kind, json),
        Command::Register { kind: None, .. } => bundles::check_all(places, json),
        Command::Check { kind, spend_file, replay } => {
            wait_for(check::run(places, &kind, spend_file.as_deref(), replay.as_deref(), json))
        }
    }
}

async fn tell(places: &Places, id: &str, verb: &str, body: impl Serialize, done: &str, json: bool) -> Result<()> {
    let answer: Empty = launch::daemon(places)?.submit(&format!("/agents/{}/{verb}", encode(id)), &body).await?;
    output::report(json, &answer, done)
}
