//! Where things are, and what the user has configured.

pub mod edit;
pub mod env_file;
mod places;
mod reader;
pub mod servers;
mod settings;
pub mod token;
pub mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use places::Places;
pub use servers::{Layer, ServerEntry};
pub use settings::{Reviewer, Scope, ServerSettings, Settings, WorkflowSettings};

use crate::files;
use crate::process::Environment;

pub type Servers = BTreeMap<String, Arc<ServerEntry>>;

/// The configuration in force: the last valid content of each file.
#[derive(Clone, Default, PartialEq)]
pub struct Config {
    pub settings: Settings,
    /// `settings` came from the file, and are not the defaults that stand in for one that is invalid.
    has_read_settings: bool,
    /// Servers that an invalid file may confine or give their keys. They count as disabled.
    held_back: BTreeSet<String>,
    global: Servers,
    runtime: Servers,
    /// The projects in which the user has trusted a server, and the variables that their files name as secrets.
    pub trusted_projects: Vec<PathBuf>,
    project_secrets: BTreeSet<String>,
    /// What children inherit.
    pub environment: Environment,
}

impl Config {
    /// Reads the files afresh, with the problems found.
    pub fn load(places: &Places) -> (Self, Vec<String>) {
        let mut config = Self::default();
        let problems = config.reread(places);
        (config, problems)
    }

    /// For a command that would act on a part of it otherwise.
    pub fn load_valid(places: &Places) -> anyhow::Result<Self> {
        let (config, problems) = Self::load(places);
        anyhow::ensure!(problems.is_empty(), "{}", problems.join("\n"));
        Ok(config)
    }

    /// Takes the content of each valid file, and returns what is wrong with the others.
    pub fn reread(&mut self, places: &Places) -> Vec<String> {
        let servers = |path: &Path, layer| servers::read(path, layer);
        let projects =
            self.trusted_projects.iter().flat_map(|project| servers(&servers::project_file(project), Layer::Project));
        let entries: Vec<_> = projects.flat_map(Servers::into_values).collect();
        self.project_secrets = entries.iter().flat_map(|entry| entry.secret_variables()).map(str::to_owned).collect();
        [
            servers(&places.global_config(), Layer::Global).map(|read| self.global = read),
            servers(&places.runtime_config(), Layer::Runtime).map(|read| self.runtime = read),
            self.reread_settings(&places.settings()),
        ]
        .into_iter()
        .filter_map(Result::err)
        .collect()
    }

    fn reread_settings(&mut self, path: &Path) -> Result<(), String> {
        self.held_back.clear();
        let outcome = Settings::read(path).map(|read| (self.settings, self.has_read_settings) = (read, true));
        if !self.has_read_settings {
            let text = files::read_text(path, reader::FILE_LIMIT).ok();
            let may_be_named = |name: &String| text.as_ref().is_none_or(|text| has_word(text, name));
            self.held_back = self.servers().into_keys().filter(may_be_named).collect();
        }
        outcome
    }

    /// A sentence, if any server is held back.
    pub fn held_back(&self) -> Option<String> {
        let names = Vec::from_iter(self.held_back.iter().map(String::as_str)).join(", ");
        (!names.is_empty()).then(|| format!("Until mainstay.toml is mended, these servers are disabled: {names}."))
    }

    /// The servers of the trusted layers. A runtime entry replaces a global one whole.
    pub fn servers(&self) -> Servers {
        let in_force = |(name, entry): (&String, &Arc<ServerEntry>)| match self.held_back.contains(name) {
            true => (name.clone(), Arc::new(ServerEntry { enabled: false, ..ServerEntry::clone(entry) })),
            false => (name.clone(), entry.clone()),
        };
        self.global.iter().chain(&self.runtime).map(in_force).collect()
    }

    /// Rig's own variables would send a child's copy of Rig to this daemon's files, and systemd's is for the daemon alone.
    pub fn server_environment(&self) -> Environment {
        let mut environment = self.environment.clone();
        environment.retain(|name, _| !name.as_bytes().starts_with(b"RIG_") && name != "NOTIFY_SOCKET");
        environment
    }

    /// The variables of the environment that hold servers' secrets.
    pub fn secret_variables(&self) -> Vec<String> {
        let named = self.global.values().chain(self.runtime.values()).flat_map(|entry| entry.secret_variables());
        let set: BTreeSet<_> = named
            .chain(self.project_secrets.iter().map(String::as_str))
            .filter(|name| self.environment.contains_key(OsStr::new(name)))
            .collect();
        set.into_iter().map(str::to_owned).collect()
    }

    /// A server's environment, less those.
    pub fn plugin_environment(&self) -> Environment {
        let mut environment = self.server_environment();
        self.secret_variables().iter().for_each(|name| drop(environment.remove(OsStr::new(name))));
        environment
    }
}

fn has_word(text: &str, word: &str) -> bool {
    let joins = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    text.match_indices(word).any(|(at, _)| !text[..at].ends_with(joins) && !text[at + word.len()..].starts_with(joins))
}
