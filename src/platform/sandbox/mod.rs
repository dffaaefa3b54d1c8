//! What the plugin sandbox is asked to do. Linux does it with Landlock, seccomp and mounts, and macOS with Seatbelt.

mod trial;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use super::os::sandbox::Support;

/// What a confined program may do. It can read all that its user can, except what is `hidden`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Confinement {
    /// The folders that it may change.
    pub writable: Vec<PathBuf>,
    /// Files in those that it may not. On Linux that takes mounts.
    pub sealed: Vec<PathBuf>,
    pub facade: Option<Facade>,
    pub hidden: Vec<PathBuf>,
    /// Readable although inside something hidden.
    pub visible: Vec<PathBuf>,
    pub network: bool,
    pub support: Support,
}

/// A folder in which the program can make lock files and still change no entry.
///
/// On Linux it sees a folder in memory, with each real entry mounted in it. Without mounts it sees the real folder, and
/// can make nothing there. On macOS it sees the real folder, and can make only the `lock`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Facade {
    pub folder: PathBuf,
    /// Names that it cannot use, since a file of that name would be taken for stored and be lost.
    pub taken: Vec<PathBuf>,
    /// A lock file that nobody renames to an entry, so that it is safe in the real folder.
    pub lock: PathBuf,
}

/// One promise of the sandbox, and whether this machine can keep it.
pub struct Guarantee {
    pub name: &'static str,
    pub holds: bool,
    pub detail: String,
}

/// The real path, as far as it exists.
pub(super) fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match path.parent().zip(path.file_name()) {
        Some((parent, name)) => resolve(parent).join(name),
        None => path.to_owned(),
    })
}
