//! Single system calls.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;

use notify::EventKindMask;
use rustix::process::{Resource, Rlimit};
use rustix::pty::{self, OpenptFlags};

/// The most that a process may ask for, whatever its hard limit.
pub const MOST_OPEN_FILES: Option<u64> = None;

/// The events of a file watch that tell of finished writes.
pub const FINISHED_WRITES: EventKindMask = EventKindMask::ACCESS_CLOSE;

/// A file with this content that is on no disk, to be read from its start.
pub fn file_in_memory(content: &[u8]) -> io::Result<File> {
    let file = File::from(rustix::fs::memfd_create("mainstay", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.write_all_at(content, 0)?;
    Ok(file)
}

/// How many bytes in a pipe nobody has read. The writer can tell, even when the other end is closed.
pub fn unread_bytes(pipe: impl AsFd) -> u64 {
    rustix::io::ioctl_fionread(pipe).unwrap_or(0)
}

/// Keeps descriptors that our own parent leaked to us from reaching the next program.
pub fn close_inherited_on_exec() {
    // SAFETY: this only sets a flag on descriptors. Kernels before 5.11 refuse it, at no harm.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
}

pub fn begin_keeper() -> io::Result<()> {
    Ok(rustix::thread::set_name(c"keeper")?)
}

pub fn cap_data(bytes: u64) -> io::Result<()> {
    Ok(rustix::process::setrlimit(Resource::Data, Rlimit { current: Some(bytes), maximum: Some(bytes) })?)
}

/// Our side of a new pseudo-terminal, and the program's.
pub fn open_terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let ours = pty::openpt(flags)?;
    pty::unlockpt(&ours)?;
    let theirs = pty::ioctl_tiocgptpeer(&ours, flags)?;
    Ok((ours, theirs))
}

/// glibc gives each thread a heap of its own, up to eight a core, and what is freed in one is of no use to another.
/// A daemon whose threads come and go would slowly fill each of them to the size of its largest job.
pub fn share_heaps() {
    // SAFETY: this only sets a parameter.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 2)
    };
}

/// By itself, glibc gives back only what is free at the end of a heap.
pub fn release_free_memory() {
    // SAFETY: this takes the allocator's locks, and touches nothing that is in use.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0)
    };
}
