//! The rules in `mainstay.toml`, and which of them decides a call.

use serde::Serialize;

use super::{Source, Subject};
use crate::config::rules::{Patterns, RuleSettings, matches};
use crate::domain::sessions::permission::Decision;

/// Whose tools a table of `[rules]` is about.
#[derive(Clone, Copy, Serialize)]
pub enum Holder<'a> {
    Server(&'a str),
    /// By its folder.
    Plugin(&'a str),
}

/// One name in an `allow` or a `deny`.
#[derive(Serialize)]
pub struct Setting<'a> {
    pub decision: Decision,
    pub holder: Holder<'a>,
    pub pattern: &'a str,
}

impl<'a> Setting<'a> {
    pub fn all(settings: &'a RuleSettings) -> impl Iterator<Item = Self> {
        let servers = settings.servers.iter().map(|(name, patterns)| (Holder::Server(name), patterns));
        let plugins = settings.plugins.iter().map(|(folder, patterns)| (Holder::Plugin(folder), patterns));
        servers.chain(plugins).flat_map(|(holder, patterns)| Self::among(holder, patterns))
    }

    /// Denials come first, which is how they win.
    fn among(holder: Holder<'a>, Patterns { allow, deny }: &'a Patterns) -> impl Iterator<Item = Self> {
        [(Decision::Deny, deny), (Decision::Allow, allow)].into_iter().flat_map(move |(decision, patterns)| {
            patterns.iter().map(move |pattern| Self { decision, holder, pattern })
        })
    }

    fn deciding(settings: &'a RuleSettings, holder: Holder<'a>, tool: &str) -> Option<Self> {
        let patterns = match holder {
            Holder::Server(name) => settings.servers.get(name),
            Holder::Plugin(folder) => settings.plugins.get(folder),
        };
        Self::among(holder, patterns?).find(|setting| matches(setting.pattern, tool))
    }

    /// It holds for any server of that name.
    pub fn denying(settings: &'a RuleSettings, holder: Holder<'a>, tool: &str) -> Option<Self> {
        Self::deciding(settings, holder, tool).filter(|setting| setting.decision == Decision::Deny)
    }

    /// Never for a project's own server, which can call itself anything.
    pub fn allowing(settings: &'a RuleSettings, subject: &'a Subject) -> Option<Self> {
        let (holder, tool) = match subject {
            Subject::Tool { server, tool, source: Source::Configured(_) } => (Holder::Server(server), tool),
            Subject::Tool { tool, source: Source::Plugin(folder), .. } => (Holder::Plugin(folder), tool),
            _ => return None,
        };
        Self::deciding(settings, holder, tool).filter(|setting| setting.decision == Decision::Allow)
    }

    pub fn id(&self) -> String {
        super::short_id(self)
    }

    pub fn subject(&self) -> String {
        match self.holder {
            Holder::Server(name) => format!("{} of {name}", self.pattern),
            Holder::Plugin(folder) => format!("{} of the plugin {folder}", self.pattern),
        }
    }

    /// How a verdict or the record of a call names it.
    pub fn cite(&self) -> String {
        let verb = if self.decision == Decision::Allow { "allow" } else { "deny" };
        format!("{}: {verb} {} in mainstay.toml", self.id(), self.subject())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denial_wins_and_only_the_users_own_server_is_allowed() {
        let patterns = Patterns { allow: vec!["*".into()], deny: vec!["delete_*".into()] };
        let settings = RuleSettings { servers: [("hub".into(), patterns)].into(), ..RuleSettings::default() };
        let is_allowed = |server: &str, tool: &str, source| {
            Setting::allowing(&settings, &Subject::Tool { server: server.into(), tool: tool.into(), source }).is_some()
        };
        assert!(is_allowed("hub", "list", Source::Configured(String::new())));
        assert!(!is_allowed("hub", "delete_all", Source::Configured(String::new())));
        assert!(!is_allowed("other", "list", Source::Configured(String::new())));
        assert!(!is_allowed("hub", "list", Source::Project(String::new())));
        assert!(!is_allowed("hub", "list", Source::Plugin("hub".into())));

        assert!(Setting::denying(&settings, Holder::Server("hub"), "delete_all").is_some());
        assert!(Setting::denying(&settings, Holder::Server("hub"), "list").is_none());
        assert!(Setting::denying(&settings, Holder::Plugin("hub"), "delete_all").is_none());
    }
}
