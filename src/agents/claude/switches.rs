//! The lists in which a user, a project or an organisation switches Claude's servers off.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::url_patterns::url_matches;
use super::{PROJECT_SETTINGS, managed_settings};
use crate::agents::clients::switches::{self, Switches, Target, filled};
use crate::config;
use crate::protocol::mcp::names;
use crate::util::json::Lenient;
use crate::util::worktree;

const KEYS: [&str; 4] =
    ["deniedMcpServers", "allowedMcpServers", "disabledMcpjsonServers", "allowManagedMcpServersOnly"];

#[derive(Default)]
pub struct Lists {
    /// Why no server at all may run, if that is so.
    all_off: Option<String>,
    /// `deniedMcpServers`, each rule with its file.
    denied: Vec<(Value, PathBuf)>,
    /// `allowedMcpServers` of all files together, if any has the key.
    allowed: Option<Vec<Value>>,
    /// `disabledMcpjsonServers`, normalised as Claude compares them.
    declined: Vec<(String, PathBuf)>,
}

impl Lists {
    /// `managed` is the organisation's folder, and `own` the user's.
    pub fn read(managed: &Path, own: &Path, project: Option<&Path>) -> Self {
        let mut lists = Self::default();
        let exclusive = managed.join("managed-mcp.json");
        if exclusive.exists() {
            lists.all_off = Some(format!("only the servers of {} may run", exclusive.display()));
        }
        let mut only_managed_allow = false;
        for file in managed_settings(managed, own) {
            let settings = lists.settings_in(&file);
            only_managed_allow |= settings["allowManagedMcpServersOnly"] == true;
            lists.add(&settings, &file, true);
        }
        let mut files = vec![own.join("settings.json")];
        if let Some(project) = project {
            files.extend(PROJECT_SETTINGS.map(|name| project.join(".claude").join(name)));
            // Claude takes the local settings of a main checkout into its worktrees.
            files.extend(worktree::original(project).map(|original| original.join(".claude/settings.local.json")));
        }
        for file in files {
            let settings = lists.settings_in(&file);
            lists.add(&settings, &file, !only_managed_allow);
        }
        lists
    }

    /// Claude runs on without a file that it cannot parse, so a mistake matters only in one that has a list.
    fn settings_in(&mut self, file: &Path) -> Value {
        let unparsed = config::Unparsed::read(file);
        if !KEYS.into_iter().any(|key| unparsed.may_mention(key)) {
            return Value::Null;
        }
        switches::read(file).unwrap_or_else(|why| {
            self.all_off = Some(why);
            Value::Null
        })
    }

    fn add(&mut self, settings: &Value, file: &Path, may_allow: bool) {
        for rule in settings["deniedMcpServers"].items() {
            self.denied.push((rule.clone(), file.into()));
        }
        for name in settings["disabledMcpjsonServers"].items() {
            self.declined.push((names::normalize(name.text()), file.into()));
        }
        if may_allow && let Some(rules) = settings["allowedMcpServers"].as_array() {
            self.allowed.get_or_insert_default().extend(rules.iter().cloned());
        }
    }
}

impl Switches for Lists {
    fn blocks(&self, name: &str, target: &Target) -> Option<String> {
        if let Some(why) = self.all_off.clone().or_else(|| self.denies_target(target)) {
            return Some(why);
        }
        if let Some((_, file)) = self.denied.iter().find(|(rule, _)| rule["serverName"] == name) {
            return Some(denied_in(file));
        }
        let allowed = self.allowed.as_ref()?;
        // Once the list names any server of this kind by its target, a name is no longer enough.
        let is_allowed = if allowed.iter().any(|rule| rule.get(key_for(target)).is_some()) {
            allowed.iter().any(|rule| names_target(rule, target, false))
        } else {
            allowed.iter().any(|rule| rule["serverName"] == name)
        };
        (!is_allowed).then(|| "it is disabled, since allowedMcpServers in Claude's settings lacks it".into())
    }

    fn denies_target(&self, target: &Target) -> Option<String> {
        self.denied.iter().find(|(rule, _)| names_target(rule, target, true)).map(|(_, file)| denied_in(file))
    }

    fn declines(&self, name: &str) -> Option<String> {
        let (_, file) = self.declined.iter().find(|(declined, _)| *declined == names::normalize(name))?;
        Some(format!("it is disabled by disabledMcpjsonServers in {}", file.display()))
    }
}

/// The key under which a rule names this kind of server.
fn key_for(target: &Target) -> &'static str {
    match target {
        Target::Command(_) => "serverCommand",
        Target::Url(_) => "serverUrl",
    }
}

fn names_target(rule: &Value, target: &Target, is_denial: bool) -> bool {
    match (target, &rule[key_for(target)]) {
        (Target::Command(words), Value::Array(named)) => named.iter().map(|word| filled(word.text())).eq(words.clone()),
        (Target::Url(url), Value::String(pattern)) => url_matches(&filled(pattern), url, is_denial),
        _ => false,
    }
}

fn denied_in(file: &Path) -> String {
    format!("it is disabled by deniedMcpServers in {}", file.display())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::util::files;

    #[test]
    fn an_organisation_can_keep_the_user_from_allowing_more() {
        let folder = tempfile::tempdir().unwrap();
        let managed = folder.path().join("etc");
        let own = folder.path().join("own");
        let write =
            |file: PathBuf, settings: Value| files::write_private(&file, settings.to_string().as_bytes()).unwrap();
        let running = || {
            let switches = Lists::read(&managed, &own, None);
            let runs = |name: &&str| switches.blocks(name, &Target::Command(Vec::new())).is_none();
            ["theirs", "mine", "other"].into_iter().filter(runs).collect::<Vec<_>>()
        };
        write(managed.join("managed-settings.json"), json!({"allowedMcpServers": [{"serverName": "theirs"}]}));
        write(own.join("settings.json"), json!({"allowedMcpServers": [{"serverName": "mine"}]}));
        assert_eq!(running(), ["theirs", "mine"]);
        write(managed.join("managed-settings.d/10-strict.json"), json!({"allowManagedMcpServersOnly": true}));
        assert_eq!(running(), ["theirs"]);
        write(managed.join("managed-mcp.json"), json!({}));
        assert!(running().is_empty());
    }
}
