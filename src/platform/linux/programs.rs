//! The files of Mainstay's own programs, which an upgrade may replace or remove while they run.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What the kernel adds to the path of a file that is no longer there.
const DELETED: &str = " (deleted)";

/// Where this program was started from, with links resolved.
pub fn own_file() -> io::Result<PathBuf> {
    Ok(std::env::current_exe()?.to_string_lossy().trim_end_matches(DELETED).into())
}

/// This program, even after its file has been replaced or removed. Keepers use the path too, so it has no `self`.
pub fn own_executable() -> String {
    format!("/proc/{}/exe", std::process::id())
}

/// A path by which this process can run an open file.
pub fn path_to_run(file: &File) -> Option<String> {
    Some(format!("/proc/self/fd/{}", file.as_raw_fd()))
}

/// `/proc` leads to a file for as long as it is open, so nothing has to be copied.
pub fn pin(_folder: &Path, small_keeper: Option<Arc<File>>) -> Option<Arc<File>> {
    small_keeper
}

/// Whether a process runs the file that was where this program is now. `None` if there is no such process.
pub fn runs_replaced_file(pid: u64) -> Option<bool> {
    let program = fs::read_link(format!("/proc/{pid}/exe")).ok()?;
    let is_own = |path: &str| std::env::current_exe().is_ok_and(|own| own == Path::new(path));
    Some(program.to_string_lossy().strip_suffix(DELETED).is_some_and(is_own))
}
