//! Where things are, and what the user has configured.

pub mod calls;
pub mod defaults;
pub mod desktop;
pub mod edit;
pub mod env_file;
pub mod folders;
pub mod happy;
pub mod installation;
pub mod instructions;
mod last_valid;
pub mod mode;
pub mod notifications;
pub mod oauth;
mod places;
pub mod prices;
mod reader;
pub mod references;
pub mod rules;
pub mod secrets;
pub mod servers;
mod settings;
pub mod token;
pub mod watch;
pub mod workspace;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::platform::{Environment, TREE_VARIABLE};
use defaults::Defaults;
use mode::Mode;
pub use places::Places;
pub use reader::Unparsed;
use reader::{File, Problem};
pub use servers::{Layer, ServerEntry};
pub use settings::{PluginSettings, Reviewer, Scope, ServerSettings, Settings, WorkflowSettings};

pub type Servers = BTreeMap<String, Arc<ServerEntry>>;

/// The configuration in force: the last valid content of each file.
#[derive(Clone, Default, PartialEq)]
pub struct Config {
    pub settings: Settings,
    /// Where the content in force of each file came from. One that has never been valid has no entry.
    sources: BTreeMap<PathBuf, Source>,
    /// Servers that a `mainstay.toml` which has never been valid may confine or give their keys. They count as disabled.
    held_back: BTreeSet<String>,
    unparsed_settings: Option<Unparsed>,
    global: RigFile,
    runtime: RigFile,
    /// The projects in which the user has trusted a server, and the variables that their files name as secrets.
    pub trusted_projects: Vec<PathBuf>,
    project_secrets: BTreeSet<String>,
    /// The servers whose entries depend on the directory that they run in.
    pub directory_bound: BTreeSet<String>,
    /// What children inherit.
    pub environment: Environment,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    File,
    /// The file was invalid at the first reading.
    LastValidCopy,
}

/// What Mainstay takes from `happy.toml` or `runtime.toml`.
#[derive(Clone, Default, PartialEq)]
struct RigFile {
    servers: Servers,
    defaults: Defaults,
    instructions: Option<String>,
    workspace: workspace::Setup,
}

/// Who reads the files. Only the daemon keeps copies of them.
#[derive(Clone, Copy, PartialEq)]
pub enum ReadBy {
    Daemon,
    Command,
}

/// One pass over the files.
struct Reading<'a> {
    places: &'a Places,
    by: ReadBy,
    sources: &'a mut BTreeMap<PathBuf, Source>,
    problems: Vec<Problem>,
}

impl Reading<'_> {
    /// Replaces `content` if the file is valid. Says whether `content` is now that of some valid version of it.
    fn update<T>(&mut self, path: PathBuf, content: &mut T, parse: impl Fn(&File) -> Result<T, Problem>) -> bool {
        match File::read(&path).and_then(|file| Ok((parse(&file)?, file))) {
            Ok((read, file)) => {
                if self.by == ReadBy::Daemon {
                    last_valid::keep(self.places, &path, &file);
                }
                *content = read;
                self.sources.insert(path, Source::File);
                return true;
            }
            Err(problem) => self.problems.push(problem),
        }
        if self.sources.contains_key(&path) {
            return true;
        }
        let copy = last_valid::copy_of(self.places, &path);
        match File::read(&copy).and_then(|file| parse(&file)) {
            Ok(recalled) if copy.exists() => {
                *content = recalled;
                self.sources.insert(path, Source::LastValidCopy);
                true
            }
            _ => false,
        }
    }

    fn update_rig_file(&mut self, path: PathBuf, content: &mut RigFile, layer: Layer) {
        let parse = |file: &File| {
            Ok(RigFile {
                servers: servers::of(file, layer)?,
                defaults: Defaults::of(file)?,
                instructions: instructions::of(file)?,
                workspace: workspace::Setup::of(file)?,
            })
        };
        if !self.update(path.clone(), content, parse) {
            content.defaults = Defaults::strictest(&path);
        }
    }
}

/// Rig's own variables would send a child's copy of Rig to this daemon's files, and systemd's is for the daemon alone.
/// The label of a tree would have a process outside it taken for a member.
pub fn is_inherited(variable: &OsStr) -> bool {
    !variable.as_bytes().starts_with(b"RIG_") && variable != "NOTIFY_SOCKET" && variable != TREE_VARIABLE
}

impl Config {
    /// Reads the files afresh, with the problems found.
    pub fn load(places: &Places) -> (Self, Vec<String>) {
        let mut config = Self::default();
        let problems = config.reread(places, ReadBy::Command);
        (config, problems)
    }

    /// For a command that would act on a part of it otherwise.
    pub fn load_valid(places: &Places) -> anyhow::Result<Self> {
        let (config, problems) = Self::load(places);
        anyhow::ensure!(problems.is_empty(), "{}", problems.join("\n"));
        Ok(config)
    }

    /// Takes the content of each valid file, and returns what is wrong with the others.
    pub fn reread(&mut self, places: &Places, by: ReadBy) -> Vec<String> {
        let servers = |path: &Path, layer| servers::read(path, layer);
        let projects =
            self.trusted_projects.iter().flat_map(|project| servers(&servers::project_file(project), Layer::Project));
        let entries: Vec<_> = projects.flat_map(Servers::into_values).collect();
        self.project_secrets = entries.iter().flat_map(|entry| entry.secret_variables()).map(str::to_owned).collect();

        let mut reading = Reading { places, by, sources: &mut self.sources, problems: Vec::new() };
        reading.update_rig_file(places.global_config(), &mut self.global, Layer::Global);
        reading.update_rig_file(places.runtime_config(), &mut self.runtime, Layer::Runtime);
        let has_settings = reading.update(places.settings(), &mut self.settings, Settings::of);
        let problems = reading.problems;

        self.held_back.clear();
        self.unparsed_settings = (!has_settings).then(|| Unparsed::read(&places.settings()));
        if let Some(unparsed) = &self.unparsed_settings {
            self.held_back = self.servers().into_keys().filter(|name| unparsed.may_mention(name)).collect();
        }
        self.directory_bound = folders::directory_bound(self, &places.home);
        problems
    }

    /// Whether nothing is known of what this file says, because it has never been valid.
    pub fn has_never_read(&self, path: &Path) -> bool {
        !self.sources.contains_key(path)
    }

    /// Whether a `mainstay.toml` which has never been valid may deny tools of this server, or of this plugin's folder.
    pub fn may_deny_unread(&self, name: &str) -> bool {
        self.unparsed_settings.as_ref().is_some_and(|file| file.may_mention("rules") && file.may_mention(name))
    }

    /// Sentences on what is in force in place of the files that are invalid.
    pub fn stand_ins(&self, places: &Places) -> Vec<String> {
        let mut sentences = Vec::new();
        for (path, _) in self.sources.iter().filter(|(_, source)| **source == Source::LastValidCopy) {
            sentences.push(format!("Until {} is mended, its last valid content is in force.", path.display()));
        }
        for (path, file) in [(places.global_config(), &self.global), (places.runtime_config(), &self.runtime)] {
            if self.has_never_read(&path) && file.defaults.mode.is_some() {
                sentences.push(format!("Until {} is mended, its default mode counts as read_only.", path.display()));
            }
        }
        if !self.held_back.is_empty() {
            let names = Vec::from_iter(self.held_back.iter().map(String::as_str)).join(", ");
            sentences.push(format!("Until mainstay.toml is mended, these servers are disabled: {names}."));
        }
        sentences
    }

    /// The mode that the user has chosen for new sessions, if any.
    pub fn default_mode(&self) -> Result<Option<Mode>, String> {
        let variable = self.environment.get(OsStr::new(defaults::MODE_VARIABLE));
        let chosen = defaults::mode_in_variable(variable.map(AsRef::as_ref))?;
        Ok(chosen.or(self.runtime.defaults.mode).or(self.global.defaults.mode))
    }

    pub fn instructions(&self) -> Option<&str> {
        self.runtime.instructions.as_deref().or(self.global.instructions.as_deref())
    }

    pub fn has_workflows(&self) -> bool {
        self.runtime.defaults.workflows.or(self.global.defaults.workflows).unwrap_or(true)
    }

    /// The user's own set-up for new workspaces.
    pub fn workspace_setup(&self) -> workspace::Setup {
        self.runtime.workspace.clone().or(self.global.workspace.clone())
    }

    /// Why Happy sync has to be off, if it has.
    pub fn veto_on_happy(&self, places: &Places) -> Option<String> {
        let variable = self.environment.get(OsStr::new(happy::DISABLING_VARIABLE)).and_then(|value| value.to_str());
        if matches!(variable.unwrap_or_default().trim().to_lowercase().as_str(), "1" | "true" | "yes") {
            Some(format!("{} turns sync off.", happy::DISABLING_VARIABLE))
        } else if self.runtime.defaults.happy.or(self.global.defaults.happy) == Some(false) {
            Some("`happy_integration` under [settings] in happy.toml or runtime.toml turns sync off.".into())
        } else if self.has_never_read(&places.settings()) {
            Some("Sync is off until mainstay.toml is mended, since that may leave projects out.".into())
        } else {
            None
        }
    }

    /// The servers of the trusted layers. A runtime entry replaces a global one whole.
    pub fn servers(&self) -> Servers {
        let mut servers = Servers::default();
        for (name, entry) in self.global.servers.iter().chain(&self.runtime.servers) {
            let in_force = if self.held_back.contains(name) {
                Arc::new(ServerEntry { enabled: false, ..ServerEntry::clone(entry) })
            } else {
                entry.clone()
            };
            servers.insert(name.clone(), in_force);
        }
        servers
    }

    pub fn server_environment(&self) -> Environment {
        let mut environment = self.environment.clone();
        environment.retain(|name, _| is_inherited(name));
        environment
    }

    /// The variables of the environment that hold servers' secrets, and whose names and values do not show it.
    pub fn secret_variables(&self) -> BTreeSet<String> {
        let entries = self.global.servers.values().chain(self.runtime.servers.values());
        let named = entries.flat_map(|entry| entry.secret_variables());
        let is_unmarked = |name: &&str| {
            let variable = self.environment.get_key_value(OsStr::new(name));
            variable.is_some_and(|(name, value)| !secrets::looks_secret(name, value))
        };
        named.chain(self.project_secrets.iter().map(String::as_str)).filter(is_unmarked).map(str::to_owned).collect()
    }

    /// A server's environment, less all secrets and the ways to the desktop, but for those that are `granted`.
    pub fn plugin_environment(&self, granted: &[String]) -> Environment {
        let of_servers = self.secret_variables();
        let mut environment = self.server_environment();
        environment.retain(|name, value| {
            let is_secret = desktop::is_variable(name)
                || secrets::looks_secret(name, value)
                || of_servers.iter().any(|secret| name == secret.as_str());
            !is_secret || granted.iter().any(|granted| name == granted.as_str())
        });
        environment
    }
}
