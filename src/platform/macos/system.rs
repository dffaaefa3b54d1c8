//! Single system calls.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd, RawFd};
use std::os::unix::fs::FileExt;

use notify::EventKindMask;
use rustix::fs::{Mode, OFlags};
use rustix::pty;

use super::processes;

/// The most that a process may ask for, whatever its hard limit. This is `OPEN_MAX`: see setrlimit(2).
pub const MOST_OPEN_FILES: Option<u64> = Some(10_240);

/// The events of a file watch that tell of finished writes. FSEvents has none for closing.
pub const FINISHED_WRITES: EventKindMask = EventKindMask::MODIFY_DATA;

/// So many inherited descriptors are looked at, the lowest first.
const MOST_INHERITED: usize = 1024;

/// A file with this content that is in no folder, to be read from its start.
pub fn file_in_memory(content: &[u8]) -> io::Result<File> {
    let file = tempfile::tempfile()?;
    file.write_all_at(content, 0)?;
    Ok(file)
}

/// How many bytes in a pipe nobody has read. The writer is told 0 once the other end is closed, and by `FIONREAD` always.
pub fn unread_bytes(pipe: impl AsFd) -> u64 {
    rustix::fs::fstat(pipe).map_or(0, |pipe| pipe.st_size.cast_unsigned())
}

/// Keeps descriptors that our own parent leaked to us from reaching the next program.
pub fn close_inherited_on_exec() {
    for_each_inherited(|descriptor| {
        // SAFETY: this only sets a flag on a descriptor.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    });
}

/// macOS makes a pipe or a socket in one step and marks it close-on-exec in another. A keeper that was started in between
/// would hold it open for as long as it lives.
pub fn begin_keeper() -> io::Result<()> {
    for_each_inherited(|descriptor| {
        // SAFETY: the keeper has opened nothing yet, so nothing in this process owns the descriptor.
        unsafe { libc::close(descriptor) };
    });
    Ok(())
}

/// Those that would outlive an `exec`, other than the standard streams. It does not allocate, so it may follow a fork.
fn for_each_inherited(mut take: impl FnMut(RawFd)) {
    let mut room = [processes::NO_DESCRIPTOR; MOST_INHERITED];
    for descriptor in processes::list_descriptors(std::process::id(), &mut room) {
        // SAFETY: this only reads a descriptor's flags.
        if descriptor.proc_fd > 2 && unsafe { libc::fcntl(descriptor.proc_fd, libc::F_GETFD) } & libc::FD_CLOEXEC == 0 {
            take(descriptor.proc_fd);
        }
    }
}

/// macOS counts all of a process's address space against this limit, and refuses any useful value. So there is no cap.
pub fn cap_data(_bytes: u64) -> io::Result<()> {
    Ok(())
}

/// Our side of a new pseudo-terminal, and the program's.
pub fn open_terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    // All that `posix_openpt` does, and with close-on-exec.
    let ours = rustix::fs::open("/dev/ptmx", flags, Mode::empty())?;
    pty::grantpt(&ours)?;
    pty::unlockpt(&ours)?;
    let theirs = rustix::fs::open(pty::ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
    Ok((ours, theirs))
}

/// The allocator's heaps go by core and not by thread, so there is nothing to do.
pub fn share_heaps() {}

/// The allocator gives back free pages by itself.
pub fn release_free_memory() {}
