//! The MCP servers that coding agents have in their own settings: finding them, and editing those files.

pub mod connections;
pub mod document;
pub mod translate;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::Lenient;
use document::Document;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Cursor,
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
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
    pub value: Value,
    pub standing: Standing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// The user wrote it, or has told the agent to run it.
    Approved,
    /// It came with a project, and nothing shows that the user has looked at it.
    Unseen,
    /// The same, but the user is not in that project, so nobody is asked about it.
    Elsewhere,
    Declined,
}

#[derive(Default)]
pub struct Survey {
    pub entries: Vec<Entry>,
    /// What other projects brought along. Of these only those count that the user has imported.
    pub elsewhere: Vec<Entry>,
    /// Files that cannot be read, and why.
    pub unreadable: BTreeMap<PathBuf, String>,
}

impl Spot {
    pub fn name(&self) -> &str {
        self.keys.last().map_or("", String::as_str)
    }

    /// Whether its file is a project's, which others may share.
    pub fn is_in_project(&self) -> bool {
        self.project.is_some() && self.keys.len() == 2
    }
}

impl Entry {
    /// What follows `mcp serve`, if this entry runs Mainstay.
    pub fn own_arguments(&self) -> Option<Vec<&str>> {
        let (program, own) =
            (Path::new(self.value["command"].text()), crate::process::system::own_path().unwrap_or_default());
        let words: Vec<_> = self.value["args"].items().iter().map(Lenient::text).collect();
        let is_ours = program.ends_with("mainstay") || program == Path::new(&own);
        words.strip_prefix(&["mcp", "serve"]).filter(|_| is_ours).map(<[_]>::to_vec)
    }

    /// The server that it stands in for, if that is what it does.
    pub fn stands_for(&self) -> Option<&str> {
        self.own_arguments()?.into_iter().skip_while(|word| *word != "--server").nth(1)
    }

    pub fn is_endpoint(&self) -> bool {
        self.own_arguments().is_some() && self.stands_for().is_none() && self.spot.project.is_none()
    }
}

impl Agent {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Gemini, Self::Cursor];

    pub fn user_file(self, home: &Path) -> PathBuf {
        let moved = |variable| std::env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from);
        match self {
            Self::Claude => moved("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.into()).join(".claude.json"),
            Self::Codex => moved("CODEX_HOME").unwrap_or_else(|| home.join(".codex")).join("config.toml"),
            Self::Gemini | Self::Cursor => home.join(self.project_file()),
        }
    }

    fn project_file(self) -> &'static str {
        [".mcp.json", ".codex/config.toml", ".gemini/settings.json", ".cursor/mcp.json"][self as usize]
    }

    fn table(self) -> &'static str {
        if self == Self::Codex { "mcp_servers" } else { "mcpServers" }
    }

    /// A place among the entries that count in every project.
    pub fn user_spot(self, home: &Path, name: &str) -> Spot {
        Spot { agent: self, file: self.user_file(home), keys: vec![self.table().into(), name.into()], project: None }
    }

    /// The user's own entries, those of the project in `cwd`, and those of other projects that the user has approved.
    pub fn survey(self, home: &Path, cwd: &Path) -> Survey {
        let (mut survey, user_file) = (Survey::default(), self.user_file(home));
        let settings = survey.read(&user_file);
        let spot = |file: &Path, above: &[&str], project: Option<&Path>| {
            let keys = above.iter().copied().chain([self.table()]).map(str::to_owned).collect();
            Spot { agent: self, file: file.into(), keys, project: project.map(Into::into) }
        };
        survey.add(&settings, spot(&user_file, &[], None), |_| Standing::Approved);
        let known = settings["projects"].as_object().into_iter().flatten().map(|(folder, _)| Path::new(folder));
        for project in
            known.chain([cwd]).filter(|folder| folder.is_absolute() && folder.is_dir()).collect::<BTreeSet<_>>()
        {
            let (key, file) = (project.to_string_lossy(), project.join(self.project_file()));
            let record = &settings["projects"][&*key];
            survey.add(record, spot(&user_file, &["projects", &key], Some(project)), |_| Standing::Approved);
            if file == user_file || !file.exists() {
                continue;
            }
            let local =
                Document::read(&project.join(".claude/settings.local.json")).map(|it| it.value()).unwrap_or_default();
            // A repository can bring that file along, so it counts only in a folder that the user has trusted.
            let choices = [record, if record["hasTrustDialogAccepted"] == true { &local } else { &Value::Null }];
            let lists = |key: &str, name: &str| choices.iter().any(|it| it[key].items().contains(&name.into()));
            let takes_all =
                record["trust_level"] == "trusted" || choices.iter().any(|it| it["enableAllProjectMcpServers"] == true);
            let standing = |name: &str| match () {
                () if lists("disabledMcpjsonServers", name) || is_off(record, name) || is_off(&settings, name) => {
                    Standing::Declined
                }
                () if takes_all || lists("enabledMcpjsonServers", name) => Standing::Approved,
                () if project == cwd => Standing::Unseen,
                () => Standing::Elsewhere,
            };
            let content = survey.read(&file);
            survey.add(&content, spot(&file, &[], Some(project)), standing);
        }
        survey
    }
}

/// Whether Gemini's settings, or Claude's record of a project, switch a server off by name.
fn is_off(holder: &Value, name: &str) -> bool {
    let (has, allowed) = (|list: &Value| list.items().contains(&name.into()), &holder["mcp"]["allowed"]);
    has(&holder["mcp"]["excluded"])
        || has(&holder["disabledMcpServers"])
        || !allowed.items().is_empty() && !has(allowed)
}

impl Survey {
    fn read(&mut self, file: &Path) -> Value {
        let read =
            Document::read(file).map_err(|error| self.unreadable.insert(file.into(), error.root_cause().to_string()));
        read.map(|document| document.value()).unwrap_or_default()
    }

    /// `table` leads to the table of servers, which `holder` holds.
    fn add(&mut self, holder: &Value, table: Spot, standing: impl Fn(&str) -> Standing) {
        for (name, value) in holder[table.name()].as_object().into_iter().flatten() {
            let spot = Spot { keys: [&table.keys[..], std::slice::from_ref(name)].concat(), ..table.clone() };
            let standing = Some(standing(name)).filter(|it| *it == Standing::Elsewhere || !is_off(holder, name));
            let (standing, value) = (standing.unwrap_or(Standing::Declined), value.clone());
            let list = if standing == Standing::Elsewhere { &mut self.elsewhere } else { &mut self.entries };
            list.push(Entry { spot, value, standing });
        }
    }
}
