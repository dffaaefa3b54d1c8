//! `[happy]` in `mainstay.toml`: what a paired phone sees, and what it may do.

use std::path::Path;

use super::mode::Mode;
use super::reader::{Field, Problem};
use crate::util::files;

/// Rig's switch, which outranks the user's files.
pub const DISABLING_VARIABLE: &str = "RIG_DISABLE_HAPPY_SYNC";

#[derive(Clone, PartialEq)]
pub struct HappySettings {
    /// The highest mode that the phone may choose.
    pub max_mode: Mode,
    /// The phone may start a session outside the known projects.
    pub start_anywhere: bool,
    /// Nothing in or below these folders is mirrored. Each is absolute, or below `~`.
    pub exclude: Vec<String>,
    pub push: bool,
}

impl Default for HappySettings {
    fn default() -> Self {
        Self { max_mode: Mode::Auto, start_anywhere: false, exclude: Vec::new(), push: true }
    }
}

impl HappySettings {
    pub(super) fn of(field: Field) -> Result<Self, Problem> {
        let table = field.table()?;
        table.only(&["max_mode", "start_anywhere", "exclude", "push"])?;
        let usual = Self::default();
        Ok(Self {
            max_mode: table.get("max_mode", super::defaults::mode)?.unwrap_or(usual.max_mode),
            start_anywhere: table.get("start_anywhere", Field::boolean)?.unwrap_or(usual.start_anywhere),
            exclude: table.get("exclude", Field::paths)?.unwrap_or_default(),
            push: table.get("push", Field::boolean)?.unwrap_or(usual.push),
        })
    }

    /// Whether a real path is left out. This follows links.
    pub fn excludes(&self, path: &Path, home: &Path) -> bool {
        self.exclude
            .iter()
            .map(|folder| files::expand_home(folder, home))
            .any(|folder| path.starts_with(&folder) || folder.canonicalize().is_ok_and(|real| path.starts_with(real)))
    }
}
