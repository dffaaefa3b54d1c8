//! The rules that spare calls their review, or deny them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Servers;
use crate::domain::rules::{Adopted, Holder, Scope, Setting, Source, Subject};
use crate::domain::sessions::permission::Decision;
use crate::util::text;
use crate::util::time::Millis;

/// The rules in force.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RuleList {
    /// Those of `mainstay.toml`, and then the others, the newest first.
    pub rules: Vec<Rule>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    pub id: String,
    pub decision: Decision,
    /// What it is about, in words.
    pub subject: String,
    pub scope: RuleScope,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// The project's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// The plugin's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
    /// In a rule of `mainstay.toml`, `*` stands for any text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Millis>,
    /// It allows nothing, because the configured server that it was made for has changed or gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lapsed: bool,
}

/// A rule for `everywhere` is one of `mainstay.toml`, and is withdrawn there.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RuleScope {
    Session,
    Project,
    Everywhere,
}

impl From<Setting<'_>> for Rule {
    fn from(setting: Setting) -> Self {
        let (server, plugin) = match setting.holder {
            Holder::Server(name) => (Some(name.to_owned()), None),
            Holder::Plugin(folder) => (None, Some(folder.to_owned())),
        };
        Self {
            id: setting.id(),
            decision: setting.decision,
            subject: text::reveal(&setting.subject()),
            scope: RuleScope::Everywhere,
            session_id: None,
            project: None,
            server,
            plugin,
            tool: Some(setting.pattern.to_owned()),
            created_at: None,
            lapsed: false,
        }
    }
}

impl Rule {
    pub fn new(Adopted { rule, created_at }: Adopted, configured: &Servers) -> Self {
        let id = rule.id();
        let subject = text::reveal(&rule.subject.to_string());
        let lapsed = matches!(&rule.subject, Subject::Tool { server, source: source @ Source::Configured(_), .. }
            if configured.get(server).is_none_or(|entry| Source::of(entry, None) != *source));
        let (scope, session_id, project) = match rule.scope {
            Scope::Session(id) => (RuleScope::Session, Some(id), None),
            Scope::Project(folder) => (RuleScope::Project, None, Some(folder)),
        };
        let (server, plugin, tool) = match rule.subject {
            Subject::Tool { server, tool, source: Source::Plugin(folder) } => (Some(server), Some(folder), Some(tool)),
            Subject::Tool { server, tool, .. } => (Some(server), None, Some(tool)),
            Subject::Builtin { tool } | Subject::Application { tool } => (None, None, Some(tool)),
            Subject::Command { .. } | Subject::Edits => (None, None, None),
        };
        let created_at = Some(created_at);
        Self {
            id,
            decision: Decision::Allow,
            subject,
            scope,
            session_id,
            project,
            server,
            plugin,
            tool,
            created_at,
            lapsed,
        }
    }
}
