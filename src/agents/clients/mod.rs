//! The MCP servers that coding agents have in their own settings: finding them, and editing those files.

pub mod connections;
pub mod document;
pub mod dollars;
mod driven;
pub mod keys;
pub mod notation;
mod oauth;
pub mod overrides;
mod survey;
pub mod switches;
pub mod timeouts;
pub mod tracked;
pub mod translate;
pub mod window;
mod yaml;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use clap::builder::PossibleValue;
use indexmap::IndexSet;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::BUILT_IN;
use crate::config::installation;
use crate::config::oauth::Callback;
use crate::platform::CONVENTIONS;
use crate::util::json::Lenient;
pub use survey::{ProjectChoices, Survey};
use switches::Switches;
use timeouts::Timeouts;

/// Variables in the entries that `connect` writes. They tell the bridge whose lists of servers apply, and
/// which folder is open in an agent that starts its servers elsewhere.
pub const AGENT_VARIABLE: &str = "MAINSTAY_AGENT";
pub const PROJECT_VARIABLE: &str = "MAINSTAY_PROJECT";

/// How one kind of agent keeps its MCP servers. The defaults are what most kinds do.
///
/// The *common form* of an entry has `command`, `args` and `env`, or `url` and `headers`. [`translate`] lists its keys.
pub trait McpClient: Sync {
    /// The file with the servers that count in every project. Its extension says whether it is JSON, TOML or YAML.
    fn user_file(&self, home: &Path) -> PathBuf;

    /// Further files of the user's that it reads, whether or not they exist.
    fn more_user_files(&self, _home: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The files that a project can bring along, relative to the project.
    fn project_files(&self) -> &'static [&'static str] {
        &[]
    }

    /// Other kinds' files that it reads too, each with that kind's name. Only that kind imports and connects them.
    fn borrowed_files(&self, _home: &Path, _project: &Path) -> Vec<(&'static str, PathBuf)> {
        Vec::new()
    }

    /// The key of the servers in those files.
    fn table(&self) -> &'static str {
        "mcpServers"
    }

    /// The keys that lead to the servers in a file with this content.
    fn table_in(&self, _content: &Value, _is_a_projects: bool) -> Vec<String> {
        vec![self.table().into()]
    }

    /// Whether entries of one name in several files add up to one server.
    fn merges_entries(&self) -> bool {
        false
    }

    /// Refuses an entry, in the agent's own form, that relies on something which only the agent has.
    fn check_entry(&self, _entry: &Value) -> Result<()> {
        Ok(())
    }

    /// One of the agent's entries in the common form.
    fn in_common_form(&self, entry: Value) -> Value {
        entry
    }

    /// Mainstay's entry, which is given in the common form, as the agent wants it written.
    fn in_own_form(&self, entry: Value) -> Value {
        entry
    }

    /// How long the agent waits, at most, for the server of an entry in the common form.
    fn timeouts(&self, entry: &Value) -> Timeouts {
        timeouts::USUAL.at_least(Timeouts::both(timeouts::from_millis(&entry["timeout"])))
    }

    /// Where a browser returns to from its sign-ins, unless the entry says.
    fn callback(&self) -> &'static str {
        Callback::USUAL
    }

    /// The keys of an entry that say how its server is reached.
    fn transport_keys(&self) -> &'static [&'static str] {
        &keys::TRANSPORT
    }

    /// The other keys that the agent is known to accept beside a command.
    fn keys_beside_command(&self) -> &'static [&'static str] {
        &[]
    }

    /// The variable that its entries for Mainstay need, and its value.
    fn bridge_variable(&self) -> Option<(&'static str, &'static str)> {
        None
    }

    /// Its reference to the open folder, if that is an error in a window with none. Only an entry that had it gets it.
    fn folder_reference(&self) -> Option<&'static str> {
        None
    }

    /// The open folder, if this kind started this process in the home directory and names the folder by itself.
    fn announced_project(&self) -> Option<String> {
        None
    }

    /// The variables that it gives its servers whose values only say which session this is.
    fn session_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether a folder on its servers' `PATH` is one that it makes anew for each session.
    fn is_session_folder(&self, _folder: &Path) -> bool {
        false
    }

    /// Whether the agent would fill anything in.
    fn has_references(&self, _text: &str) -> bool {
        false
    }

    /// Refuses what the agent fills in and Mainstay cannot.
    fn check_references(&self, _text: &str) -> Result<()> {
        Ok(())
    }

    /// The text with the agent's references as Mainstay's `${NAME}`, for an entry that has `expand_variables`.
    fn rewrite_references(&self, text: &str, _is_script: bool) -> String {
        notation::keep_literal(text, &[])
    }

    /// The lists that switch its servers off, in this project or in none.
    fn switches(&self, _home: &Path, _project: Option<&Path>) -> Box<dyn Switches> {
        Box::new(switches::NoLists)
    }

    /// The projects that `settings`, the content of the user's file, names.
    fn known_projects<'a>(&self, _settings: &'a Value) -> Vec<&'a Path> {
        Vec::new()
    }

    /// What the user has told the agent about one project.
    fn project_choices(&self, _settings: &Value, _project: &Path) -> ProjectChoices {
        ProjectChoices::default()
    }

    /// The keys that lead, in the user's file, to entries that win over those of this project's file, and nowhere else.
    fn override_table(&self, _project: &Path) -> Option<Vec<String>> {
        None
    }
}

/// A built-in kind that is an MCP client. It is typed, shown and stored as its name.
#[derive(Clone, Copy)]
pub struct Agent {
    name: &'static str,
    pub client: &'static dyn McpClient,
}

impl Agent {
    pub fn all() -> &'static [Self] {
        static AGENTS: LazyLock<Vec<Agent>> = LazyLock::new(|| {
            let kinds = BUILT_IN.iter();
            kinds.filter_map(|kind| Some(Agent { name: kind.name, client: kind.client? })).collect()
        });
        &AGENTS
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().iter().find(|agent| agent.name == name).copied()
    }

    pub fn user_file(self, home: &Path) -> PathBuf {
        self.client.user_file(home)
    }

    /// That file, and then the further ones.
    pub fn user_files(self, home: &Path) -> IndexSet<PathBuf> {
        [self.user_file(home)].into_iter().chain(self.client.more_user_files(home)).collect()
    }
}

impl PartialEq for Agent {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Serialize for Agent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl<'de> Deserialize<'de> for Agent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::named(&name).ok_or_else(|| serde::de::Error::custom(format!("unknown agent {name:?}")))
    }
}

impl clap::ValueEnum for Agent {
    fn value_variants<'a>() -> &'a [Self] {
        Self::all()
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name))
    }
}

/// The path in one of this process's variables, unless that is empty.
pub fn path_in_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// `$XDG_CONFIG_HOME`, or what it stands for.
pub fn config_folder(home: &Path) -> PathBuf {
    path_in_variable("XDG_CONFIG_HOME").filter(|folder| folder.is_absolute()).unwrap_or_else(|| home.join(".config"))
}

/// Where desktop applications keep their settings.
pub fn application_folder(home: &Path) -> PathBuf {
    CONVENTIONS.applications.map_or_else(|| config_folder(home), |folder| home.join(folder))
}

/// Where an entry is, or is to be.
#[derive(Clone, PartialEq)]
pub struct Spot {
    pub agent: Agent,
    pub file: PathBuf,
    /// The keys that lead to it. The last is its name.
    pub keys: Vec<String>,
    /// The only project in which it counts.
    pub project: Option<PathBuf>,
}

pub struct Entry {
    pub spot: Spot,
    /// In the agent's own form.
    pub value: Value,
    pub standing: Standing,
}

#[derive(Clone, PartialEq)]
pub enum Standing {
    /// The user wrote it, or has told the agent to run it.
    Approved,
    /// It came with a project, and nothing shows that the user has looked at it.
    Unseen,
    /// The same, but the user is not in that project, so nobody is asked about it.
    Elsewhere,
    /// The agent would not run it as it is written, for the reason in this phrase.
    SwitchedOff(String),
}

impl Spot {
    pub fn name(&self) -> &str {
        self.keys.last().map_or("", String::as_str)
    }

    /// Whether its file is a project's, which others may share.
    pub fn is_in_project(&self, home: &Path) -> bool {
        self.project.is_some() && self.file != self.agent.user_file(home)
    }
}

impl Entry {
    pub fn in_common_form(&self) -> Value {
        self.spot.agent.client.in_common_form(self.value.clone())
    }

    /// The program that it runs. A remote server's is empty.
    pub fn program(&self) -> String {
        self.in_common_form()["command"].text().to_owned()
    }

    /// What follows `mcp serve`, if this entry runs Mainstay.
    pub fn own_arguments(&self) -> Option<Vec<String>> {
        let entry = self.in_common_form();
        let words: Vec<_> = entry["args"].items().iter().map(Lenient::text).collect();
        let arguments = words
            .strip_prefix(&["mcp", "serve"])
            .filter(|_| installation::runs_mainstay(entry["command"].text().as_ref()))?;
        Some(arguments.iter().copied().map(str::to_owned).collect())
    }

    /// Whether it lacks the variable that the agent's entries for Mainstay need.
    pub fn lacks_bridge_variable(&self) -> bool {
        let variable = self.spot.agent.client.bridge_variable();
        variable.is_some_and(|(name, _)| self.in_common_form()["env"][name].is_null())
    }

    /// The server that it stands in for, if that is what it does.
    pub fn stands_for(&self) -> Option<String> {
        self.own_arguments()?.into_iter().skip_while(|word| word != "--server").nth(1)
    }

    pub fn offers_all_imported(&self) -> bool {
        self.own_arguments().is_some_and(|words| words.iter().all(|word| word != "--except-imported"))
    }

    pub fn is_endpoint(&self) -> bool {
        self.own_arguments().is_some() && self.stands_for().is_none() && self.spot.project.is_none()
    }
}
