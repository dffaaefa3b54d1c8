//! The command line. Apart from `serve`, a command talks to the daemon over its socket.

mod agents;
mod browsers;
mod calls;
mod children;
mod client;
mod completions;
mod connect;
mod demo;
mod doctor;
mod events;
mod feed;
mod happy;
mod help;
mod hooks;
mod launch;
mod lifecycle;
mod link;
mod manual;
mod mcp;
mod output;
mod page;
mod pick;
mod plugins;
mod projects;
mod providers;
mod rules;
mod service;
mod sessions;
mod signals;
mod skills;
mod spend;
mod status;
mod status_line;
mod tools;
mod uninstall;
mod workflows;
mod workspaces;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::agents::kinds::ASKING_COMMAND;
use crate::config::Places;
use crate::daemon;
use crate::domain::plugins::runtime::{STRIP_COMMAND, STRIP_ONE_COMMAND};
use crate::util::text;

/// Keeps the plugins and MCP servers of coding agents alive.
#[derive(Parser)]
#[command(name = "mainstay", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Args, Clone, Copy)]
struct Port {
    /// The loopback port; 0 picks one [default: MAINSTAY_PORT, else 4517]
    #[arg(long)]
    port: Option<u16>,
}

// Clap can put off building a struct of arguments, but not an enum of commands that is nested directly.
#[derive(Args)]
struct Group<T: Subcommand> {
    #[command(subcommand)]
    command: T,
}

// Only the command that was typed has its arguments built.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run the daemon and example plugins in a throwaway home
    Demo,
    /// Run the daemon in the foreground
    Serve {
        #[command(flatten)]
        port: Port,
        #[arg(long, hide = true)]
        detached: bool,
        #[arg(long, hide = true)]
        service: bool,
    },
    /// Start the daemon in the background, or start a server or a child
    Start {
        /// A server's name, or a child such as plugin/notes
        #[arg(conflicts_with = "port")]
        id: Option<String>,
        #[command(flatten)]
        port: Port,
    },
    /// Stop a server or a child; it stays stopped until it is started again
    Stop { id: String },
    /// Restart a server or a child, or with no id the daemon itself
    Restart { id: Option<String> },
    /// Stop every child, and then the daemon
    Shutdown,
    /// Read the configuration again, and restart only what changed
    Reload,
    /// Show every child, and why any has failed
    Status {
        /// Show it again after each change
        #[arg(short, long)]
        watch: bool,
    },
    /// Show a server's or a child's output, with that of the generation before
    Logs {
        id: String,
        /// Keep showing new output
        #[arg(short, long)]
        follow: bool,
    },
    /// Show events as they happen
    Events,
    /// Show it all in a browser
    Open {
        /// Only print the link, which works once
        #[arg(long)]
        print: bool,
    },
    /// Reach your agents from the Happy app on your phone
    Happy(Group<happy::Command>),
    /// Have an agent do something, and show its answer as it comes
    Exec(sessions::Exec),
    /// Create, message and watch the sessions that Mainstay drives
    Sessions(Group<sessions::Command>),
    /// List and withdraw the rules that spare calls their review
    Rules(Group<rules::Command>),
    /// Run scripts that hand work to many agents, and survive crashes
    Workflows(Group<workflows::Command>),
    /// List and register projects
    Projects(Group<projects::Projects>),
    /// Make, compare, merge and archive Git worktrees
    Workspaces(Group<workspaces::Command>),
    /// List the browsers that are signed in, and sign them out
    Browsers(Group<browsers::Command>),
    /// Look after the token that clients show
    Token(Group<lifecycle::Token>),
    /// Write, install, list and remove plugins
    Plugins(Group<plugins::Command>),
    /// List and call the tools of plugins and MCP servers
    Tools(Group<tools::Command>),
    /// Show who called which tool, how long it took and what came back
    Calls(Box<calls::Calls>),
    /// Serve MCP to an agent, and manage the configured servers
    Mcp(Group<mcp::Command>),
    /// Show the skills that agents can read
    Skills(Group<skills::Command>),
    /// See, start and reach coding agents, and write bundles for new kinds
    Agents(Group<agents::Command>),
    /// Let agents' hooks report to Mainstay
    Hooks(Group<hooks::Command>),
    /// Show what agents have spent, by day, kind, model and project
    Spend(spend::Spend),
    /// Show how much of each provider's rate limits is left
    Providers {
        /// Ask the providers now
        #[arg(long)]
        refresh: bool,
    },
    /// Show what can be known about each kind of agent
    Coverage,
    /// Add Mainstay to an agent, in place of the servers that have been imported from it
    Connect(connect::Connect),
    /// Put an agent's settings back as they were
    Disconnect(connect::Target),
    /// Run the daemon as a service of systemd or launchd
    Service(Group<service::Service>),
    /// Undo every change to your agents, and stop the daemon
    Uninstall(uninstall::Uninstall),
    /// Print a script that completes commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Check this machine and the configuration
    Doctor,
    #[command(name = launch::REVIVE_COMMAND, hide = true)]
    Revive,
    #[command(name = completions::NAMES_COMMAND, hide = true)]
    CompleteNames { words: Vec<String> },
    #[command(name = manual::MANUAL_COMMAND, hide = true)]
    WriteManual { folder: PathBuf, date: String },
    #[command(name = ASKING_COMMAND, hide = true)]
    StartAsking { kind: String, program: OsString, arguments: Vec<OsString> },
    #[command(name = STRIP_COMMAND, hide = true)]
    StripTypes { plugin: PathBuf, sdk: PathBuf, modules: PathBuf },
    #[command(name = STRIP_ONE_COMMAND, hide = true)]
    StripOne { file: PathBuf },
}

/// A failure that the command's output has already explained.
#[derive(Debug, thiserror::Error)]
#[error("reported")]
struct Reported;

pub fn run() -> ExitCode {
    conclude(match feed::Feed::plain(&std::env::args_os().collect::<Vec<_>>()) {
        Some(feed) => feed.run(),
        None => execute(Cli::try_parse().unwrap_or_else(explain)),
    })
}

pub fn run_link() -> ExitCode {
    conclude(link::run())
}

fn conclude(outcome: Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if !error.is::<Reported>() {
        // With no stderr to write to, the exit code is all that can be said.
        let _ = writeln!(io::stderr(), "{}{}", launch::ERROR_PREFIX, text::printable(&format!("{error:#}")));
    }
    ExitCode::FAILURE
}

/// Shows the help or the mistake, and exits. Examples are added only now, which spares every other start.
fn explain(plain: clap::Error) -> Cli {
    help::with_examples(Cli::command()).try_get_matches().err().unwrap_or(plain).exit()
}

impl Command {
    /// Whether it is worth a word that the daemon is out of date.
    fn asks_daemon(&self) -> bool {
        use Command::*;
        let is_local = matches!(
            self,
            Demo | Serve { .. }
                | Hooks(_)
                | Completions { .. }
                | CompleteNames { .. }
                | WriteManual { .. }
                | Doctor
                | Revive
                | StartAsking { .. }
                | StripTypes { .. }
                | StripOne { .. }
        );
        let is_machinery = matches!(
            self,
            Mcp(Group { command: mcp::Command::Serve(_) }) | Plugins(Group { command: plugins::Command::Run { .. } })
        );
        !(is_local || is_machinery || matches!(self, Shutdown | Restart { id: None } | Uninstall(_)))
    }
}

/// One failure that says all that these do.
fn all_of(errors: Vec<anyhow::Error>) -> Result<()> {
    anyhow::ensure!(
        errors.is_empty(),
        "{}",
        errors.iter().map(|error| format!("{error:#}")).collect::<Vec<_>>().join("\n")
    );
    Ok(())
}

fn execute(Cli { command, json }: Cli) -> Result<()> {
    let places = Places::from_environment;
    if command.asks_daemon()
        && let Ok(places) = places()
        && let Some(notice) = lifecycle::outdated(&places)
    {
        output::aside(output::WARN, notice);
    }
    match command {
        Command::Serve { port, detached, service } => {
            let places = places()?;
            launch::move_to_lasting_program(&places)?;
            daemon::run(places, daemon::Options { port: launch::port(port.port)?, detached, is_service: service })
        }
        Command::Revive => launch::daemon_as_asked(&places()?, None, None).map(drop),
        Command::StartAsking { kind, program, arguments } => {
            wait_for(agents::asking::start(&kind, &program, &arguments))
        }
        Command::StripTypes { plugin, sdk, modules } => crate::domain::plugins::strip::prepare(&plugin, &sdk, &modules),
        Command::StripOne { file } => crate::domain::plugins::strip::pipe(&file),
        Command::Open { print } => wait_for(page::run(&places()?, print, json)),
        Command::Browsers(Group { command }) => wait_for(browsers::run(&places()?, command, json)),
        Command::Happy(Group { command }) => wait_for(happy::run(&places()?, command, json)),
        Command::Exec(exec) => wait_for(sessions::exec(&places()?, exec, json)),
        Command::Sessions(Group { command }) => wait_for(sessions::run(&places()?, command, json)),
        Command::Rules(Group { command }) => wait_for(rules::run(&places()?, command, json)),
        Command::Projects(Group { command }) => wait_for(projects::projects(&places()?, command, json)),
        Command::Workspaces(Group { command }) => wait_for(workspaces::run(&places()?, command, json)),
        Command::Token(Group { command: lifecycle::Token::Rotate }) => {
            wait_for(lifecycle::rotate_token(&places()?, json))
        }
        Command::Workflows(Group { command }) => wait_for(workflows::run(&places()?, command, json)),
        Command::Connect(options) => wait_for(connect::connect(&places()?, options, json)),
        Command::Disconnect(target) => connect::disconnect(&places()?, target, json),
        Command::Service(Group { command }) => service::run(&places()?, command, json),
        Command::Uninstall(options) => wait_for(uninstall::run(&places()?, options, json)),
        Command::Completions { shell } => output::print(completions::script(Cli::command(), shell)?),
        Command::CompleteNames { words } => wait_for(completions::names(&places()?, Cli::command(), &words)),
        Command::WriteManual { folder, date } => manual::write(Cli::command(), &folder, &date),
        Command::Demo => wait_for(demo::run()),
        Command::Start { id: None, port } => wait_for(lifecycle::start(&places()?, port.port, json)),
        Command::Start { id: Some(id), .. } => wait_for(children::command(&places()?, &id, "start", json)),
        Command::Stop { id } => wait_for(children::command(&places()?, &id, "stop", json)),
        Command::Restart { id: None } => wait_for(lifecycle::restart(&places()?, json)),
        Command::Restart { id: Some(id) } => wait_for(children::command(&places()?, &id, "restart", json)),
        Command::Shutdown => wait_for(lifecycle::shutdown(&places()?, json)),
        Command::Reload => wait_for(lifecycle::reload(&places()?, json)),
        Command::Status { watch } => wait_for(status::run(&places()?, watch, json)),
        Command::Logs { id, follow } => wait_for(children::logs(&places()?, &id, follow, json)),
        Command::Events => wait_for(events::run(&places()?, json)),
        Command::Plugins(Group { command }) => plugins::run(&places()?, command, json),
        Command::Tools(Group { command }) => wait_for(tools::run(&places()?, command, json)),
        Command::Calls(options) => wait_for(calls::run(&places()?, *options, json)),
        Command::Mcp(Group { command }) => mcp::run(places()?, command, json),
        Command::Skills(Group { command }) => wait_for(skills::run(&places()?, command, json)),
        Command::Agents(Group { command }) => agents::run(&places()?, command, json),
        Command::Hooks(Group { command }) => hooks::run(command, json),
        Command::Spend(spend) => wait_for(spend::run(&places()?, spend, json)),
        Command::Providers { refresh } => wait_for(providers::run(&places()?, refresh, json)),
        Command::Coverage => agents::bundles::coverage(&places()?, json),
        Command::Doctor => wait_for(doctor::run(&places()?, json)),
    }
}

fn wait_for(command: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(command)
}
