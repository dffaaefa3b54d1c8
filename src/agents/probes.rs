//! Running a bundle's probes, and reading what they answer.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::kinds::Kind;
use crate::domain::spend::provider::Account;
use crate::domain::spend::reply::Reply;
use crate::platform::{self, Command, Environment, Spawner};
use crate::util::json::typed;

pub const TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq)]
pub enum Probe {
    Spend,
    Account,
    Version,
}

impl Probe {
    pub const ALL: [Self; 3] = [Self::Spend, Self::Account, Self::Version];

    pub fn argv(self, kind: &Kind) -> Option<&[String]> {
        let probes = &kind.manifest.probes;
        match self {
            Self::Spend => probes.spend.as_deref(),
            Self::Account => probes.account.as_deref(),
            Self::Version => probes.version.as_deref(),
        }
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Spend => "spend",
            Self::Account => "account",
            Self::Version => "version",
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Executable,
    NotExecutable,
    Missing,
}

pub fn presence(kind: &Kind, argv: &[String], environment: &Environment) -> Presence {
    let program = kind.program(&argv[0]);
    if platform::find_program(&program.to_string_lossy(), environment, &kind.folder).is_ok() {
        return Presence::Executable;
    }
    let mut places = environment
        .get(std::ffi::OsStr::new("PATH"))
        .into_iter()
        .flat_map(std::env::split_paths)
        .map(|folder| folder.join(&program));
    if program.is_absolute() && program.exists() || places.any(|path| path.is_file()) {
        Presence::NotExecutable
    } else {
        Presence::Missing
    }
}

#[derive(Serialize)]
struct SpendRequest<'a> {
    file: &'a str,
    cursor: &'a Value,
}

/// Runs one kind's probes. An error is a phrase whose subject is the probe.
pub struct Prober<'a> {
    pub kind: &'a Kind,
    pub spawner: &'a Spawner,
    pub environment: &'a Environment,
}

impl Prober<'_> {
    pub async fn spend(&self, file: &Path, cursor: &Value) -> Result<Reply, String> {
        let request = SpendRequest { file: &file.to_string_lossy(), cursor };
        let request = serde_json::to_string(&request).map_err(|error| format!("could not be asked: {error}"))?;
        reply(&self.run(Probe::Spend, format!("{request}\n").as_bytes()).await?)
    }

    pub async fn account(&self) -> Result<Account, String> {
        reply(&self.run(Probe::Account, b"").await?)
    }

    pub async fn version(&self) -> Result<String, String> {
        let printed = self.run(Probe::Version, b"").await?;
        let mut lines =
            printed.split(|&byte| byte == b'\n').filter_map(|line| str::from_utf8(line).ok()).map(str::trim);
        lines
            .find(|line| !line.is_empty())
            .map(crate::domain::bundles::envelope::kept)
            .ok_or_else(|| "printed no version".to_owned())
    }

    async fn run(&self, probe: Probe, request: &[u8]) -> Result<Vec<u8>, String> {
        let (program, arguments) = probe.argv(self.kind).and_then(<[_]>::split_first).ok_or("is not declared")?;
        let program = platform::search_program(
            &self.kind.program(program).to_string_lossy(),
            self.environment,
            &self.kind.folder,
        )
        .await;
        let mut environment = self.environment.clone();
        self.kind.add_commands(&mut environment);
        let command =
            Command::new(program.map_err(|why| format!("could not start: {why}"))?, environment, &self.kind.folder);
        self.spawner
            .ask(&format!("probe/{}/{probe}", self.kind.name()), command.arguments(arguments), request, TIMEOUT)
            .await
    }
}

fn reply<T: DeserializeOwned>(printed: &[u8]) -> Result<T, String> {
    let value =
        serde_json::from_slice(printed).map_err(|error| format!("did not answer with one JSON value: {error}"))?;
    typed(&value).map_err(|why| format!("gave an invalid reply: {why}"))
}
