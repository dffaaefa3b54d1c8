//! Finding Mainstay's programs from each other. They are installed side by side.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub const NAME: &str = "mainstay-link";

/// The one beside this `mainstay`, if there is one and it has the same owner.
pub fn beside(main: &Path) -> Option<PathBuf> {
    open_beside(main, NAME).map(|_| main.with_file_name(NAME))
}

/// A program that is installed with this `mainstay`. One of another owner may have been slipped into a shared folder.
pub(super) fn open_beside(main: &Path, name: &str) -> Option<File> {
    let file = File::open(main.with_file_name(name)).ok()?;
    (file.metadata().ok()?.uid() == main.metadata().ok()?.uid()).then_some(file)
}

/// The `mainstay` that a program is, or that it stands in for.
pub fn main_of(program: PathBuf) -> PathBuf {
    if program.ends_with(NAME) { program.with_file_name("mainstay") } else { program }
}
