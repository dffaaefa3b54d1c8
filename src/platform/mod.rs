//! Everything that is particular to the operating system, and all `unsafe` code.
//!
//! The daemon starts processes only through [`Spawner`], which takes any other child for an orphan.

pub mod activity;
pub mod beacon;
mod capture;
mod control;
mod decisions;
pub mod folder;
pub mod identity;
pub mod keeper;
pub mod leftovers;
pub mod link;
pub mod log;
pub mod login_shell;
pub mod notifications;
pub mod peer;
mod process;
mod reaper;
pub mod sandbox;
pub mod socket;
mod spawner;
mod streaming;
pub mod system;
pub mod terminal;
pub mod tree;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

pub use capture::{DRAIN_PATIENCE, read_start};
pub use control::{Caps, Command, Termination};
pub use process::Process;
pub use spawner::{Spawner, small_keeper};

pub type Environment = BTreeMap<OsString, OsString>;

/// This program, even after its file has been replaced or removed. Keepers use the path too, so it has no `self`.
pub fn own_executable() -> String {
    format!("/proc/{}/exe", std::process::id())
}

/// [`find_program`] on the blocking pool, since a folder of `PATH` may be on a slow disk.
pub async fn search_program(command: &str, environment: &Environment, folder: &Path) -> Result<PathBuf, String> {
    let command = command.to_owned();
    let environment = environment.clone();
    let folder = folder.to_owned();
    let search = tokio::task::spawn_blocking(move || find_program(&command, &environment, &folder));
    search.await.map_err(|error| error.to_string())?
}

/// Finds a command as a shell in `folder` with this environment would.
pub fn find_program(command: &str, environment: &Environment, folder: &Path) -> Result<PathBuf, String> {
    let path = environment.get(OsStr::new("PATH"));
    which::which_in(command, path, folder).map_err(|_| {
        let path = path.map_or("not set".into(), |path| path.to_string_lossy());
        format!(
            "the command {command:?} was not found or is not executable (directory {}, PATH {path})",
            folder.display()
        )
    })
}

/// The same for a command that the user has configured, which may begin with `~/`.
pub fn find_configured(
    command: &str,
    home: &Path,
    environment: &Environment,
    folder: &Path,
) -> Result<PathBuf, String> {
    find_program(&crate::util::files::expand_home(command, home).to_string_lossy(), environment, folder)
}
