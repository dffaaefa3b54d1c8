//! The lists in which a user, a project or an organisation switches Gemini's servers off.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{SETTINGS, system_settings};
use crate::agents::clients::path_in_variable;
use crate::agents::clients::switches::{self, Switches, Target};
use crate::util::json::Lenient;

#[derive(Default)]
pub struct Lists {
    /// Why no server at all may run, if that is so.
    all_off: Option<String>,
    /// Names that are disabled or excluded, normalised, each with its file.
    disabled: Vec<(String, PathBuf)>,
    /// `mcp.allowed`. A server must be on the list of each file that has one.
    allowed: Vec<(Vec<String>, PathBuf)>,
}

impl Lists {
    pub fn read(home: &Path, project: Option<&Path>) -> Self {
        let mut lists = Self::default();
        lists.add_enablement(&home.join(".gemini/mcp-server-enablement.json"));
        let system = system_settings();
        let defaults = path_in_variable("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
            .unwrap_or_else(|| system.with_file_name("system-defaults.json"));
        for file in [system, defaults, home.join(SETTINGS)] {
            lists.add_settings(&file);
        }
        if let Some(project) = project {
            lists.add_settings(&project.join(SETTINGS));
        }
        lists
    }

    fn add_enablement(&mut self, file: &Path) {
        let states = self.content_of(file);
        // Gemini runs no server while this file is empty.
        if states.is_null() && file.exists() {
            self.all_off.get_or_insert(format!("{} may switch it off, but it is empty", file.display()));
        }
        for (name, state) in states.as_object().into_iter().flatten() {
            if state["enabled"] == false {
                self.disabled.push((normalize(name), file.into()));
            }
        }
    }

    fn add_settings(&mut self, file: &Path) {
        let lists = &self.content_of(file)["mcp"];
        for name in lists["excluded"].items() {
            self.disabled.push((normalize(name.text()), file.into()));
        }
        if !lists["allowed"].items().is_empty() {
            self.allowed.push((lists["allowed"].strings(), file.into()));
        }
    }

    fn content_of(&mut self, file: &Path) -> Value {
        switches::read(file).unwrap_or_else(|why| {
            self.all_off = Some(why);
            Value::Null
        })
    }
}

impl Switches for Lists {
    fn blocks(&self, name: &str, _target: &Target) -> Option<String> {
        if self.all_off.is_some() {
            return self.all_off.clone();
        }
        if let Some((_, file)) = self.disabled.iter().find(|(disabled, _)| *disabled == normalize(name)) {
            return Some(format!("it is disabled in {}", file.display()));
        }
        let (_, file) = self.allowed.iter().find(|(names, _)| names.iter().all(|allowed| allowed != name))?;
        Some(format!("it is disabled, since mcp.allowed in {} lacks it", file.display()))
    }
}

fn normalize(name: &str) -> String {
    name.trim().to_lowercase()
}
