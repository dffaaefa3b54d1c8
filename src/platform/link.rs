//! Finding `mainstay` and `mainstay-link` from each other. They are installed side by side.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub const NAME: &str = "mainstay-link";

/// The one beside this `mainstay`, if there is one and it has the same owner.
pub fn beside(main: &Path) -> Option<PathBuf> {
    let link = main.with_file_name(NAME);
    (link.metadata().ok()?.uid() == main.metadata().ok()?.uid()).then_some(link)
}

/// The `mainstay` that a program is, or that it stands in for.
pub fn main_of(program: PathBuf) -> PathBuf {
    if program.ends_with(NAME) { program.with_file_name("mainstay") } else { program }
}
