//! Everything that is particular to the operating system, and all `unsafe` code.
//!
//! The files here are shared. What differs between systems is in `linux/` and `macos/`, which have the same modules with
//! the same items, and are known here as `os`.
//!
//! The daemon starts processes only through [`Spawner`], which takes any other child for an orphan.

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
mod os;

/// What macOS reads and writes as plain data is tested on Linux too.
#[cfg(all(test, target_os = "linux"))]
#[path = "macos/formats/mod.rs"]
#[allow(dead_code)]
mod macos_formats;

pub mod activity;
pub mod beacon;
mod capture;
mod control;
mod conventions;
mod decisions;
pub mod folder;
pub mod identity;
pub mod keeper;
mod keeping;
pub mod leftovers;
pub mod link;
pub mod log;
pub mod login_shell;
#[cfg(test)]
mod model;
pub mod peer;
mod process;
mod reaper;
pub mod sandbox;
pub mod service;
mod signals;
pub mod socket;
mod spawner;
mod streaming;
pub mod system;
pub mod terminal;
mod tracking;
pub mod tree;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

pub use capture::{DRAIN_PATIENCE, read_start};
pub use control::{Caps, Command, Termination};
pub use os::programs::own_executable;
pub use os::{CONVENTIONS, SWITCHES, notifications};
pub use process::Process;
pub use spawner::{Spawner, small_keeper};
pub use tracking::VARIABLE as TREE_VARIABLE;

pub type Environment = BTreeMap<OsString, OsString>;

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
