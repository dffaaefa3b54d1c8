//! The command that starts an agent for Mainstay to drive, and how that agent reaches Mainstay's tools.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;

use super::clients::AGENT_VARIABLE;
use super::kinds::Kind;
use crate::config::mode::Mode;
use crate::domain::bundles::manifest::Acp;
use crate::platform::{self, Command, Environment};
use crate::protocol::acp::{SERVER, Terms};

/// Tells `hooks feed` the kind whose events Mainstay has heard over ACP already.
pub const DRIVEN_VARIABLE: &str = "MAINSTAY_DRIVEN";
pub const TOKEN_VARIABLE: &str = "MAINSTAY_SESSION_TOKEN";
pub const SOCKET_VARIABLE: &str = "MAINSTAY_SESSION_SOCKET";
/// In a value of `acp.env`, for an agent that takes the entry better that way than in `mcpServers`.
const ENTRY_PLACEHOLDER: &str = "{mcp_server}";

/// A session's way to Mainstay's tools.
pub struct Access<'a> {
    pub socket: &'a Path,
    pub token: &'a str,
    /// The servers to leave out.
    pub except: BTreeSet<String>,
}

/// The entry for Mainstay's tools, as agents' settings have one.
#[derive(Serialize)]
struct SettingsEntry<'a> {
    command: &'a str,
    args: &'a [String],
    env: BTreeMap<&'a str, &'a str>,
}

/// The same, as an item of ACP's `mcpServers`.
#[derive(Serialize)]
struct AcpEntry<'a> {
    command: &'a str,
    args: Vec<String>,
    name: &'a str,
    env: [Variable<'a>; 3],
}

#[derive(Clone, Copy, Serialize)]
struct Variable<'a> {
    name: &'a str,
    value: &'a str,
}

impl<'a> AcpEntry<'a> {
    fn new(own_path: &'a str, kind: &'a Kind, access: Access<'a>) -> Result<Self> {
        let socket = access.socket.to_str().context("The path of the daemon's socket is not UTF-8.")?;
        let env = [
            Variable { name: TOKEN_VARIABLE, value: access.token },
            Variable { name: SOCKET_VARIABLE, value: socket },
            Variable { name: AGENT_VARIABLE, value: kind.name() },
        ];
        let mut args = vec!["mcp".to_owned(), "serve".to_owned()];
        args.extend(access.except.iter().map(|name| format!("--except={name}")));
        Ok(Self { command: own_path, args, name: SERVER, env })
    }

    /// What takes the place of [`ENTRY_PLACEHOLDER`]: JSON without its outer braces, so that a manifest can add members.
    fn members(&self) -> Result<String> {
        let env = self.env.iter().map(|variable| (variable.name, variable.value)).collect();
        let object = serde_json::to_string(&SettingsEntry { command: self.command, args: &self.args, env })?;
        Ok(object[1..object.len() - 1].to_owned())
    }
}

fn table(kind: &Kind) -> Result<&Acp> {
    let name = kind.name();
    kind.manifest.acp.as_ref().with_context(|| format!("`{name}` cannot be driven: its manifest has no [acp] table."))
}

/// The agent's program, or how to get it.
pub fn program(kind: &Kind, environment: &Environment, cwd: &Path) -> Result<std::path::PathBuf> {
    let acp = table(kind)?;
    let name = &kind.manifest.display_name;
    let found = platform::find_program(&kind.program(&acp.command[0]).to_string_lossy(), environment, cwd);
    found.map_err(|why| match &acp.install {
        Some(install) => anyhow!("{name} needs {}, which is not installed. Run: {install}", acp.command[0]),
        None => anyhow!("Cannot start {name}: {why}. See {}.", kind.folder.join(&kind.manifest.setup_doc).display()),
    })
}

pub fn prepare(
    kind: &Kind,
    mut environment: Environment,
    cwd: &Path,
    mode: Mode,
    access: Option<Access>,
) -> Result<(Command, Terms)> {
    anyhow::ensure!(cwd.is_dir(), "The session's folder {} is gone.", cwd.display());
    let acp = table(kind)?;
    let program = program(kind, &environment, cwd)?;
    let own = kind.mainstay()?;
    let entry = access.map(|access| AcpEntry::new(&own, kind, access)).transpose()?;
    let members = entry.as_ref().map(AcpEntry::members).transpose()?;
    for (name, value) in &acp.env {
        if members.is_some() || !value.contains(ENTRY_PLACEHOLDER) {
            let value = value.replace(ENTRY_PLACEHOLDER, members.as_deref().unwrap_or_default());
            environment.insert(name.into(), value.into());
        }
    }
    kind.add_commands(&mut environment);
    environment.extend([("MAINSTAY_BIN".into(), (&own).into()), (DRIVEN_VARIABLE.into(), kind.name().into())]);

    let is_in_environment = acp.env.values().any(|value| value.contains(ENTRY_PLACEHOLDER));
    let servers = match entry {
        Some(entry) if !is_in_environment => vec![serde_json::to_value(entry)?],
        _ => Vec::new(),
    };
    let (mut meta, lowest_mode) = match kind.adapter.and_then(|adapter| adapter.asking_meta(&kind.folder, cwd)) {
        // In Auto, the user's own rules count as their verdict.
        Some(_) if mode >= Mode::Auto => (None, Mode::Auto),
        meta => (meta, Mode::ReadOnly),
    };
    let work = kind.adapter.and_then(|adapter| adapter.work_extension());
    if let Some(work) = work {
        (work.request)(meta.get_or_insert_default());
    }
    let terms = Terms { servers, modes: acp.modes.clone(), meta, work, lowest_mode };
    Ok((kind.command(program, environment, cwd)?.arguments(&acp.command[1..]), terms))
}
