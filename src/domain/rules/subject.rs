//! What a rule can be about.

use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::{Layer, ServerEntry};
use crate::domain::projects::files;
use crate::protocol::acp::tool::Report;
use crate::util::ids;

/// A longer command is hardly ever run twice.
const LONGEST_COMMAND: usize = 1000;

/// A rule's id is made of its serialised form, so a change to that ends the rules that are stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
#[schemars(rename = "RuleSubject")]
pub enum Subject {
    /// One of a server's or a plugin's, by their own name for it.
    Tool {
        server: String,
        tool: String,
        source: Source,
    },
    /// One of Mainstay's own tools.
    Builtin {
        tool: String,
    },
    Application {
        tool: String,
    },
    /// For an agent's own shell. A rule for the whole shell would be Full access under another name.
    Command {
        command: String,
    },
    /// With an agent's own tools, inside the session's folder.
    Edits,
}

/// What answers to a server's name. A rule does not pass to something else that takes the name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "RuleSource")]
pub enum Source {
    /// The user's own entry, by a digest of what it runs or calls.
    Configured(String),
    /// An entry of a project's file, by a digest of that and of its folder.
    Project(String),
    /// By its folder.
    Plugin(String),
}

impl Source {
    /// `folder` is the caller's, or for a worktree the same folder in the main checkout.
    pub fn of(entry: &ServerEntry, folder: Option<&Path>) -> Self {
        let transport = entry.transport.canonical();
        match entry.layer {
            Layer::Global | Layer::Runtime => Self::Configured(ids::digest(transport)),
            Layer::Project => {
                let folder = folder.map_or(&[][..], |folder| folder.as_os_str().as_encoded_bytes());
                Self::Project(ids::digest([folder, b"\0", transport.as_bytes()].concat()))
            }
        }
    }
}

impl Subject {
    /// For an agent's request to use a tool of its own. `settings` is `mainstay.toml`. This looks at the file system.
    pub fn of_report(call: &Report, cwd: &Path, settings: &Path) -> Option<Self> {
        if let Some(command) = call.command() {
            let is_plain = command.len() <= LONGEST_COMMAND && call.is_plain_command(cwd);
            return is_plain.then_some(Self::Command { command });
        }
        // An agent that could edit the settings, its own or Mainstay's, could write rules for itself.
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let holds_settings =
            || [Some(settings), settings.parent()].into_iter().flatten().any(|path| real(path).starts_with(real(cwd)));
        let is_hidden = |path: &Path| path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_ordinary = |path| files::resolve(cwd, path, true).is_ok_and(|inside| !is_hidden(&inside));
        let is_edit = call.is_edit() && call.paths().next().is_some() && call.paths().all(is_ordinary);
        (is_edit && !holds_settings()).then_some(Self::Edits)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tool { server, tool, source: Source::Project(_) } => {
                write!(out, "{tool} of the project's server {server}")
            }
            Self::Tool { server, tool, .. } => write!(out, "{tool} of {server}"),
            Self::Builtin { tool } => write!(out, "Mainstay's {tool}"),
            Self::Application { tool } => write!(out, "the application's {tool}"),
            Self::Command { command } => write!(out, "the command {}", serde_json::Value::from(command.as_str())),
            Self::Edits => write!(out, "edits of the folder's files (not hidden ones)"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn of_an_agents_own_tools_only_an_exact_command_or_an_ordinary_edit_can_have_a_rule() {
        let folder = tempfile::tempdir().unwrap();
        let cwd = folder.path().canonicalize().unwrap();
        std::fs::create_dir(cwd.join(".claude")).unwrap();
        std::os::unix::fs::symlink(".claude", cwd.join("link")).unwrap();
        let subject = |call: serde_json::Value, settings: &Path| {
            let mut report = Report::default();
            report.absorb(call.as_object().unwrap().clone());
            Subject::of_report(&report, &cwd, settings)
        };
        let run = |input| json!({"kind": "execute", "rawInput": input});
        let edit = |path: &str| json!({"kind": "edit", "locations": [{"path": cwd.join(path)}]});
        let make = || Some(Subject::Command { command: "make".into() });
        for (call, expected) in [
            (run(json!({"command": "make", "description": "Builds"})), make()),
            (run(json!({"command": ["make"], "cwd": cwd})), make()),
            (run(json!({"command": "make", "cwd": "/"})), None),
            (run(json!({"command": "make", "dir_path": "src"})), None),
            (run(json!({"command": "make", "dangerouslyDisableSandbox": true})), None),
            (run(json!({"command": "x".repeat(LONGEST_COMMAND + 1)})), None),
            (edit("src/main.rs"), Some(Subject::Edits)),
            (edit("../outside"), None),
            (edit(".claude/settings.json"), None),
            (edit("link/settings.json"), None),
            (json!({"kind": "edit"}), None),
            (json!({"kind": "delete", "locations": [{"path": cwd.join("a")}]}), None),
            (json!({"kind": "fetch", "title": "Fetch"}), None),
        ] {
            assert_eq!(subject(call.clone(), Path::new("/elsewhere/mainstay.toml")), expected, "{call}");
        }
        assert_eq!(subject(edit("a"), &cwd.join("config/mainstay.toml")), None);
    }
}
