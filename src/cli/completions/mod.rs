//! Completion in shells. Clap's script knows the commands and flags. A few lines are added to it, which first ask a
//! hidden command for the names of servers and children. That command never starts a daemon.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Arg, Command};
use clap_complete::Shell;

use super::client::Client;
use super::output;
use crate::config::servers::{self, Transport, project_file};
use crate::config::{Config, Layer, Places, ServerEntry, Servers};
use crate::domain::servers::naming;
use crate::util::text;
use crate::wire::daemon::Overview;

pub const NAMES_COMMAND: &str = "complete-names";
/// The shell is frozen meanwhile. After this, only the configured servers are offered.
const PATIENCE: Duration = Duration::from_secs(1);
const MOST_NAMES: usize = 1000;

pub fn script(mut root: Command, shell: Shell) -> Result<String> {
    let shown = Command::new("mainstay").version(crate::VERSION).args(root.get_arguments());
    // The generator would offer hidden commands, and after `help` would miss those that are not built yet.
    root.build();
    let mut shown =
        shown.subcommands(root.get_subcommands().filter(|inner| !inner.is_hide_set() && inner.get_name() != "help"));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut shown, "mainstay", &mut script);
    let script = String::from_utf8(script)?;
    let (opening, addition) = match shell {
        Shell::Bash => ("_mainstay() {\n", include_str!("names.bash")),
        Shell::Zsh => ("\n_mainstay() {\n", include_str!("names.zsh")),
        Shell::Elvish => ("{|@words|\n", include_str!("names.elv")),
        Shell::PowerShell => ("$cursorPosition)\n", include_str!("names.ps1")),
        Shell::Fish => return Ok(script + include_str!("names.fish")),
        _ => return Ok(script),
    };
    ensure!(script.contains(opening), "the script for {shell} has no place for names, which is a bug in Mainstay");
    Ok(script.replacen(opening, &format!("{opening}{addition}\n"), 1))
}

/// Prints the names that the last word could become, one a line. `words` are those after `mainstay`. The last has a
/// full stop added, because some shells drop an empty argument.
pub async fn names(places: &Places, root: Command, words: &[String]) -> Result<()> {
    let Some((typed, before)) = words.split_last() else { return Ok(()) };
    let typed = typed.strip_suffix('.').unwrap_or(typed);
    let Some(argument) = argument_after(root, before).filter(|_| !typed.starts_with('-')) else { return Ok(()) };
    // An invalid file is for other commands to report.
    let configured = || Config::load(places).0.servers();
    let here = || project_servers().into_iter().chain(configured()).collect();
    let names = match argument.as_str() {
        "logs id" | "start id" | "stop id" | "restart id" => {
            children(places, names_of(configured(), |entry| entry.enabled), typed).await
        }
        "mcp share name" | "mcp unshare name" | "mcp remove name" => names_of(configured(), |_| true),
        "mcp enable name" => names_of(configured(), |entry| !entry.enabled),
        "mcp disable name" => names_of(configured(), |entry| entry.enabled),
        "mcp login name" | "mcp logout name" => names_of(here(), |entry| matches!(entry.transport, Transport::Http(_))),
        "mcp trust names" => names_of(project_servers(), |_| true),
        "tools list server" | "calls server" | "mcp serve server" | "mcp serve except" | "mcp serve with" => {
            names_of(here(), |entry| entry.enabled)
        }
        _ => return Ok(()),
    };
    let fits = |name: &&String| name.starts_with(typed) && !name.starts_with('-') && !name.contains(text::is_control);
    output::print(names.iter().filter(fits).take(MOST_NAMES).map(|name| format!("{name}\n")).collect::<String>())
}

/// The argument that the next word would be, as the path of its command and then its id: `mcp share name`.
fn argument_after(mut root: Command, words: &[String]) -> Option<String> {
    root.build();
    let mut command = &root;
    let mut path = Vec::new();
    let mut positionals = 0;
    let mut awaits_value: Option<&Arg> = None;
    for word in words {
        if awaits_value.take().is_some() {
            continue;
        }
        if word.starts_with('-') {
            let is_named = |flag: &&Arg| flag.get_long().is_some_and(|long| word.strip_prefix("--") == Some(long));
            awaits_value = command.get_arguments().find(is_named).filter(|flag| flag.get_action().takes_values());
        } else if command.has_subcommands() {
            command = command.find_subcommand(word)?;
            path.push(command.get_name());
        } else {
            positionals += 1;
        }
    }
    let repeated =
        || command.get_positionals().last().filter(|last| matches!(last.get_action(), clap::ArgAction::Append));
    let argument = awaits_value.or_else(|| command.get_positionals().nth(positionals)).or_else(repeated)?;
    Some(format!("{} {}", path.join(" "), argument.get_id()))
}

fn names_of(servers: Servers, counts: impl Fn(&ServerEntry) -> bool) -> BTreeSet<String> {
    servers.into_iter().filter(|(_, entry)| counts(entry)).map(|(name, _)| name).collect()
}

fn project_servers() -> Servers {
    let read = |folder: std::path::PathBuf| servers::read(&project_file(&folder), Layer::Project).ok();
    std::env::current_dir().ok().and_then(read).unwrap_or_default()
}

/// The servers and the children. A server's id and its instances would crowd the list, so they come only once the
/// user has begun to type one.
async fn children(places: &Places, mut servers: BTreeSet<String>, typed: &str) -> BTreeSet<String> {
    let ask = async { Client::find(places).ok()??.get::<Overview>("/supervisor").await.ok() };
    let overview = tokio::time::timeout(PATIENCE, ask).await.ok().flatten();
    let mut names = BTreeSet::new();
    for child in overview.into_iter().flat_map(|overview| overview.children) {
        if let Some(group) = &child.group {
            servers.insert(group.name().to_owned());
        }
        if child.group.is_none() || typed.contains('@') {
            names.insert(child.id.to_string());
        }
        if child.kind == "plugin" || typed.contains('@') {
            names.insert(child.name);
        }
    }
    if typed.starts_with("mcp/") {
        names.extend(servers.iter().map(|name| naming::server_id(name).to_string()));
    }
    names.extend(servers);
    names
}
