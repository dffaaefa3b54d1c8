//! Rig's `[defaults] instructions`: what every driven agent is told.

use std::path::Path;

use super::reader::{Field, File, Problem, Unparsed};
use super::servers::project_files_above;
use crate::util::text;

const KEY: &str = "instructions";
/// As for a session's own prompt.
const LONGEST: usize = 262_144;

pub(super) fn of(file: &File) -> Result<Option<String>, Problem> {
    let read = |field: Field| {
        let instructions = field.string()?.replace("\r\n", "\n");
        if text::utf16_len(&instructions) > LONGEST {
            return Err(field.problem(&format!("may have at most {LONGEST} characters")));
        }
        Ok(instructions)
    };
    match file.root().get("defaults", Field::table)? {
        Some(defaults) => defaults.get(KEY, read),
        None => Ok(None),
    }
}

/// Those of the nearest project file that has any, in a folder or above it up to the top of its repository.
pub fn of_project(folder: &Path) -> Result<Option<String>, Problem> {
    for path in project_files_above(folder) {
        match File::read(&path).and_then(|file| of(&file)) {
            Ok(None) => {}
            Err(_) if !Unparsed::read(&path).may_mention(KEY) => {}
            found => return found,
        }
    }
    Ok(None)
}
