//! Reaching into an open folder with calls that take only a path.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::path::Path;

use rustix::fs::OFlags;
use rustix::io::Errno;

/// Opens a folder without asking to read it.
pub const HANDLE_ONLY: OFlags = OFlags::PATH;
/// What unlinking a folder fails with.
pub const IS_FOLDER: Errno = Errno::ISDIR;

pub fn within<T>(folder: BorrowedFd, work: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    work(format!("/proc/self/fd/{}/", folder.as_raw_fd()).as_ref())
}
