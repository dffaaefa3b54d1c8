//! `[workspace]` in Rig's files: what a new worktree needs before work can begin in it.

use std::path::{Component, Path};

use super::reader::{Field, File, Problem};
use crate::util::ids;

const MOST_ITEMS: usize = 100;

/// What one file says. A list that it has, even an empty one, replaces that of a file which ranks lower.
#[derive(Clone, Default, PartialEq)]
pub struct Setup {
    pub commands: Option<Vec<String>>,
    /// Patterns for the ignored files that are copied in.
    pub copy_files: Option<Vec<String>>,
}

impl Setup {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        Self::of(&File::read(path)?)
    }

    pub(super) fn of(file: &File) -> Result<Self, Problem> {
        let Some(table) = file.root().get("workspace", Field::table)? else { return Ok(Self::default()) };
        let is_inside = |pattern: &str| {
            let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
            !pattern.is_empty() && Path::new(pattern).components().all(is_plain)
        };
        Ok(Self {
            commands: table.get("setup_commands", |field| list(field, "commands", |_| true))?,
            copy_files: table.get("copy_files", |field| list(field, "paths inside the project", is_inside))?,
        })
    }

    pub fn or(self, lower: Self) -> Self {
        Self { commands: self.commands.or(lower.commands), copy_files: self.copy_files.or(lower.copy_files) }
    }

    /// What the user's trust is given to. `None` if the file says nothing.
    pub fn fingerprint(&self) -> Option<String> {
        (*self != Self::default()).then(|| ids::digest(serde_json::json!([self.commands, self.copy_files]).to_string()))
    }
}

fn list(field: Field, what: &str, fits: impl Fn(&str) -> bool) -> Result<Vec<String>, Problem> {
    let problem = field.problem(&format!("must be an array of at most {MOST_ITEMS} {what}"));
    let items = field.strings()?;
    if items.len() <= MOST_ITEMS && items.iter().all(|item| fits(item)) { Ok(items) } else { Err(problem) }
}
