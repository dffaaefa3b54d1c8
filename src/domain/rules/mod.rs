//! Rules: what the user has decided once, so that they are not asked about every call.
//!
//! A [`Rule`] comes from the answer to a review, and a [`Setting`] from `mainstay.toml`. One that allows only ever takes
//! the place of a review, so it lifts no mode.

mod settings;
mod subject;

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::util::time::Millis;
use crate::util::{ids, text, worktree};
pub use settings::{Holder, Setting};
pub use subject::{Source, Subject};

const ID_LENGTH: usize = 12;
const FOR_SESSION: &str = "Allow for this session";
const FOR_PROJECT: &str = "Allow for this project";
/// Each [`Rule::label`].
pub const LABELS: [&str; 2] = [FOR_SESSION, FOR_PROJECT];

/// It allows its subject within its scope.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rule {
    pub subject: Subject,
    pub scope: Scope,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "RuleScope")]
pub enum Scope {
    /// Its id. A subagent is another session.
    Session(String),
    /// Its folder, as [`project_of`] gives it.
    Project(String),
}

/// A rule that is in force.
pub struct Adopted {
    pub rule: Rule,
    pub created_at: Millis,
}

impl Rule {
    /// Each rule that would allow this subject here. They are what is looked up, and what a review offers.
    pub fn candidates(subject: &Subject, session: Option<&str>, project: Option<String>) -> Vec<Self> {
        // The next session may be another application's, whose tool has the same name.
        let project = project.filter(|_| !matches!(subject, Subject::Application { .. }));
        let scopes = session.map(|id| Scope::Session(id.to_owned())).into_iter().chain(project.map(Scope::Project));
        scopes.map(|scope| Self { subject: subject.clone(), scope }).collect()
    }

    /// Equal rules have one id, so a call finds its rule without a search.
    pub fn id(&self) -> String {
        short_id(self)
    }

    /// The answer to a review that makes it.
    pub fn label(&self) -> &'static str {
        match self.scope {
            Scope::Session(_) => FOR_SESSION,
            Scope::Project(_) => FOR_PROJECT,
        }
    }

    /// All that the user agrees to with that answer.
    pub fn promise(&self) -> String {
        let subject = match self.subject {
            // The review has just shown it, and it may be long.
            Subject::Command { .. } => "exactly this command".into(),
            _ => self.subject.to_string(),
        };
        text::reveal(&format!("Run it, and from now on allow {subject} {}.", self.place()))
    }

    /// How a verdict or the record of a call names it.
    pub fn cite(&self) -> String {
        text::reveal(&format!("{}: allow {} {}", self.id(), self.subject, self.place()))
    }

    fn place(&self) -> String {
        match &self.scope {
            Scope::Session(_) => "in this session".into(),
            Scope::Project(folder) => format!("in {folder}"),
        }
    }
}

fn short_id(content: &impl Serialize) -> String {
    ids::digest(crate::protocol::mcp::jsonrpc::raw(content).get())[..ID_LENGTH].to_owned()
}

/// The top of a folder's repository, which its worktrees share, or else the folder. This looks at the file system.
pub fn project_of(folder: &Path) -> Option<String> {
    let folder = folder.canonicalize().ok()?;
    let top = worktree::top(&folder).unwrap_or(&folder);
    worktree::original(top).as_deref().unwrap_or(top).to_str().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_stored_and_so_never_changes() {
        let rule = Rule { subject: Subject::Edits, scope: Scope::Project("/shop".into()) };
        assert_eq!(rule.id(), ids::digest(r#"{"subject":{"type":"edits"},"scope":{"project":"/shop"}}"#)[..12]);
    }

    #[test]
    fn an_applications_tool_is_allowed_for_one_session_at_most() {
        let labels = |subject, session| {
            Rule::candidates(&subject, session, Some("/shop".into())).iter().map(Rule::label).collect::<Vec<_>>()
        };
        assert_eq!(labels(Subject::Edits, Some("s")), ["Allow for this session", "Allow for this project"]);
        assert_eq!(labels(Subject::Edits, None), ["Allow for this project"]);
        assert_eq!(labels(Subject::Application { tool: "t".into() }, Some("s")), ["Allow for this session"]);
    }
}
