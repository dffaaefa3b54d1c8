//! Reaching into an open folder with calls that take only a path.
//!
//! No path leads through a descriptor on macOS, but a thread can have a working directory of its own.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::path::Path;

use rustix::fs::OFlags;
use rustix::io::Errno;

/// Opens a folder with as few rights as every version of macOS can.
pub const HANDLE_ONLY: OFlags = OFlags::RDONLY;
/// What unlinking a folder fails with.
pub const IS_FOLDER: Errno = Errno::PERM;

unsafe extern "C" {
    /// In libSystem since macOS 10.12. With -1, the thread has its process's working directory again.
    safe fn pthread_fchdir_np(folder: libc::c_int) -> libc::c_int;
}

struct Entered;

impl Drop for Entered {
    fn drop(&mut self) {
        pthread_fchdir_np(-1);
    }
}

pub fn within<T>(folder: BorrowedFd, work: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    if pthread_fchdir_np(folder.as_raw_fd()) != 0 {
        return Err(io::Error::last_os_error());
    }
    let _entered = Entered;
    work(Path::new("."))
}
