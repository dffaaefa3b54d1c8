//! Rig's switches: `[defaults] permission_mode`, `[features] workflows` and `[settings] happy_integration`.

use std::ffi::OsStr;
use std::path::Path;

use clap::ValueEnum;

use super::mode::Mode;
use super::reader::{self, Field, File, Problem};
use super::servers::project_files_above;

/// Outranks the user's files.
pub const MODE_VARIABLE: &str = "RIG_PERMISSION_MODE";
const MODE_KEY: &str = "permission_mode";
const WORKFLOWS_KEY: &str = "workflows";
const HAPPY_KEY: &str = "happy_integration";
const MODES: &str = "read_only, workspace_write, auto or full_access";

/// What one file says.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Defaults {
    pub mode: Option<Mode>,
    pub workflows: Option<bool>,
    /// It counts only in the user's own files.
    pub happy: Option<bool>,
}

pub(super) fn mode(field: Field) -> Result<Mode, Problem> {
    Mode::from_str(&field.string()?, false).map_err(|_| field.problem(&format!("must be {MODES}")))
}

impl Defaults {
    pub(super) fn of(file: &File) -> Result<Self, Problem> {
        let root = file.root();
        let mut defaults = Self::default();
        if let Some(table) = root.get("defaults", Field::table)? {
            defaults.mode = table.get(MODE_KEY, mode)?;
        }
        if let Some(table) = root.get("features", Field::table)? {
            defaults.workflows = table.get(WORKFLOWS_KEY, Field::boolean)?;
        }
        if let Some(table) = root.get("settings", Field::table)? {
            defaults.happy = table.get(HAPPY_KEY, Field::boolean)?;
        }
        Ok(defaults)
    }

    /// The least that an invalid file could have meant.
    pub(super) fn strictest(path: &Path) -> Self {
        let unparsed = reader::Unparsed::read(path);
        Self {
            mode: unparsed.may_mention(MODE_KEY).then_some(Mode::ReadOnly),
            workflows: unparsed.may_mention(WORKFLOWS_KEY).then_some(false),
            happy: unparsed.may_mention(HAPPY_KEY).then_some(false),
        }
    }

    /// What the project files in a folder, and above it up to the top of its repository, allow between them.
    pub fn of_project(folder: &Path) -> Result<Self, Problem> {
        let mut together = Self::default();
        for path in project_files_above(folder) {
            match File::read(&path).and_then(|file| Self::of(&file)) {
                Ok(own) => together = together.stricter(own),
                // Whatever is wrong with it, it says nothing of ours.
                Err(_) if Self::strictest(&path) == Self::default() => {}
                Err(problem) => return Err(problem),
            }
        }
        Ok(together)
    }

    pub fn stricter(self, other: Self) -> Self {
        Self {
            mode: self.mode.into_iter().chain(other.mode).min(),
            workflows: self.workflows.into_iter().chain(other.workflows).min(),
            happy: self.happy.into_iter().chain(other.happy).min(),
        }
    }
}

/// The mode that a value of [`MODE_VARIABLE`] names.
pub fn mode_in_variable(value: Option<&OsStr>) -> Result<Option<Mode>, Problem> {
    let value = value.unwrap_or_default().to_string_lossy();
    if value.trim().is_empty() {
        return Ok(None);
    }
    Mode::from_str(value.trim(), false).map(Some).map_err(|_| format!("{MODE_VARIABLE} must be {MODES}"))
}
