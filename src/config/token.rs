//! The daemon's token, and the other small private files that tell clients how to reach it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};

use super::Places;
use crate::files;

/// Writes the lasting copy, and the one that Rig's clients read.
pub fn save(places: &Places, token: &str) -> Result<()> {
    [places.token(), places.published_token.clone()]
        .iter()
        .try_for_each(|path| write(path, format!("{token}\n").as_bytes()))
}

/// Leaves a file alone that is right already, so that a start needs no free space.
pub fn write(path: &Path, content: &[u8]) -> Result<()> {
    let is_private = path.symlink_metadata().is_ok_and(|found| found.mode() & 0o777 == 0o600);
    if is_private && fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    files::create_folder(path.parent().unwrap_or(path))
        .and_then(|()| files::replace(path, content))
        .with_context(|| format!("cannot write {}", path.display()))
}
