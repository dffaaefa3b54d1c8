//! Single system calls that the rest of the program needs, under plain names.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{CWD, RenameFlags};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::os;
pub use super::os::programs::runs_replaced_file;
pub use super::os::system::{FINISHED_WRITES, file_in_memory, release_free_memory, share_heaps, unread_bytes};

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub fn host_name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()
}

/// What `login` would set, from the user database.
pub fn login_variables() -> Vec<(&'static str, OsString)> {
    let Ok(Some(user)) = nix::unistd::User::from_uid(user_id().into()) else { return Vec::new() };
    vec![
        ("HOME", user.dir.into()),
        ("SHELL", user.shell.into()),
        ("USER", user.name.clone().into()),
        ("LOGNAME", user.name.into()),
    ]
}

/// Swaps two paths in one step, so that neither is ever missing.
pub fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    Ok(rustix::fs::renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?)
}

/// The room that is left for this user on the disk that holds a path.
pub fn free_bytes(path: &Path) -> io::Result<Option<u64>> {
    let disk = rustix::fs::statvfs(path)?;
    let blocks = if user_id() == 0 { disk.f_bfree } else { disk.f_bavail };
    // Some file systems have no size.
    Ok((disk.f_blocks > 0).then(|| blocks.saturating_mul(disk.f_frsize)))
}

/// Puts a descriptor under the runtime's watch.
pub(super) fn watch(descriptor: OwnedFd, interest: Interest) -> io::Result<AsyncFd<OwnedFd>> {
    // SAFETY: an `OwnedFd` stays open, and the same, for as long as the `AsyncFd` owns it.
    Ok(unsafe { AsyncFd::register_with_interest(descriptor, interest) }?)
}

/// False for a pipe or socket whose other end has closed.
pub fn has_reader(stream: impl AsFd) -> bool {
    let mut polled = [PollFd::new(&stream, PollFlags::OUT)];
    // macOS reports a closed end only to whoever asks about writing.
    let is_polled = rustix::event::poll(&mut polled, Some(&Timespec::default())).is_ok();
    !(is_polled && polled[0].revents().intersects(PollFlags::ERR | PollFlags::HUP))
}

/// Where `mainstay` is installed. After an upgrade in place, that is where the new one is.
pub fn own_path() -> io::Result<String> {
    Ok(super::link::main_of(os::programs::own_file()?).to_string_lossy().into_owned())
}

/// Makes the command run in a session of its own and as nobody's child, holding none of the
/// caller's descriptors. The process that `spawn` returns is a go-between that exits at once.
pub fn detach(command: &mut std::process::Command) {
    let before_exec = || {
        // SAFETY: the forked copy has one thread, and both sides make only system calls from here on.
        match unsafe { libc::fork() } {
            -1 => return Err(io::Error::last_os_error()),
            0 => {}
            // SAFETY: `_exit` runs no handlers that belong to the original process.
            _ => unsafe { libc::_exit(0) },
        }
        os::system::close_inherited_on_exec();
        rustix::process::setsid()?;
        Ok(())
    };
    // SAFETY: the closure neither allocates nor takes a lock.
    unsafe { command.pre_exec(before_exec) };
}

/// Points stderr at `/dev/null`, which ends the stream for whoever was reading it.
pub fn release_stderr() -> io::Result<()> {
    Ok(rustix::stdio::dup2_stderr(File::options().write(true).open("/dev/null")?)?)
}
