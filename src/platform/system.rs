//! Single system calls that the rest of the program needs, under plain names.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{CWD, RenameFlags};
use tokio::io::unix::AsyncFd;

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

/// A file with this content that is on no disk, to be read from its start.
pub fn file_in_memory(content: &[u8]) -> io::Result<File> {
    let file = File::from(rustix::fs::memfd_create("mainstay", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.write_all_at(content, 0)?;
    Ok(file)
}

/// The room that is left for this user on the disk that holds a path.
pub fn free_bytes(path: &Path) -> io::Result<Option<u64>> {
    let disk = rustix::fs::statvfs(path)?;
    let blocks = if user_id() == 0 { disk.f_bfree } else { disk.f_bavail };
    // Some file systems have no size.
    Ok((disk.f_blocks > 0).then(|| blocks.saturating_mul(disk.f_frsize)))
}

/// How many bytes in a pipe nobody has read. Either end can tell, even when the other is closed.
pub fn unread_bytes(pipe: impl AsFd) -> u64 {
    rustix::io::ioctl_fionread(pipe).unwrap_or(0)
}

/// Puts a descriptor under the runtime's watch.
pub(super) fn watch(descriptor: OwnedFd) -> io::Result<AsyncFd<OwnedFd>> {
    // SAFETY: an `OwnedFd` stays open, and the same, for as long as the `AsyncFd` owns it.
    Ok(unsafe { AsyncFd::register(descriptor) }?)
}

/// False once stdout is a pipe or socket whose other end has closed.
pub fn stdout_has_reader() -> bool {
    let stdout = io::stdout();
    let mut errors_only = [PollFd::new(&stdout, PollFlags::empty())];
    rustix::event::poll(&mut errors_only, Some(&Timespec::default())) == Ok(0)
}

/// Where `mainstay` is installed. After an upgrade in place, that is where the new one is.
pub fn own_path() -> io::Result<String> {
    let own = std::env::current_exe()?.to_string_lossy().trim_end_matches(" (deleted)").into();
    Ok(super::link::main_of(own).to_string_lossy().into_owned())
}

/// Whether a process runs the file that was where this program is now. `None` if there is no such process.
pub fn runs_replaced_file(pid: u64) -> Option<bool> {
    let program = std::fs::read_link(format!("/proc/{pid}/exe")).ok()?;
    Some(
        program
            .to_string_lossy()
            .strip_suffix(" (deleted)")
            .is_some_and(|path| std::env::current_exe().is_ok_and(|own| own == Path::new(path))),
    )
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
        close_inherited_on_exec();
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

/// Keeps descriptors that our own parent leaked to us from reaching the next program.
pub(super) fn close_inherited_on_exec() {
    // SAFETY: this only sets a flag on descriptors. Kernels before 5.11 refuse it, at no harm.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
}
