//! A private view of the file system in which all but a few folders are mounted read-only.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use rustix::mount::{MountFlags, MountPropagationFlags};
use rustix::thread::UnshareFlags;

use crate::platform::folder::Folder;
use crate::platform::sandbox::Facade;
use crate::util::files;

const FACADE_OPTIONS: &CStr = c"size=1m,mode=700";

pub fn freeze_all_but(writable: &[PathBuf], sealed: &[PathBuf], facade: Option<&Facade>) -> io::Result<()> {
    let cwd = std::env::current_dir()?;
    unshare_mounts()?;
    rustix::mount::mount_change("/", MountPropagationFlags::REC | MountPropagationFlags::PRIVATE)?;
    if let Some(facade) = facade {
        put_up(facade)?;
    }
    for path in writable.iter().chain(sealed) {
        rustix::mount::mount_bind_recursive(path, path)?;
    }
    change_mount(Path::new("/"), libc::AT_RECURSIVE, libc::MOUNT_ATTR_RDONLY, 0)?;
    for folder in writable.iter().chain(facade.map(|facade| &facade.folder)) {
        change_mount(folder, 0, 0, libc::MOUNT_ATTR_RDONLY)?;
    }
    // The working directory was entered through a mount that is now read-only.
    std::env::set_current_dir(cwd)
}

fn put_up(Facade { folder, taken, .. }: &Facade) -> io::Result<()> {
    // Opened first, because afterwards its path leads to the facade.
    let real = Folder::open(folder)?;
    let entries = real.within(files::entries)?;
    rustix::mount::mount("tmpfs", folder, "tmpfs", MountFlags::NODEV | MountFlags::NOSUID, FACADE_OPTIONS)?;
    for name in taken {
        fs::create_dir(folder.join(name))?;
    }
    for entry in entries {
        let shown = folder.join(entry.file_name());
        // Somebody else's lock would stay in view after they had released it.
        if shown.exists() || shown.extension().is_some_and(|extension| extension == "lock") {
            continue;
        }
        let Ok(found) = entry.path().metadata() else { continue };
        if found.is_dir() {
            fs::create_dir(&shown)?
        } else {
            fs::write(&shown, "")?
        }
        rustix::mount::mount_bind_recursive(entry.path(), &shown)?;
    }
    Ok(())
}

pub fn are_available() -> bool {
    let folder = std::env::temp_dir();
    let mut trial = Command::new(crate::platform::own_executable());
    trial.arg("--version").stdout(Stdio::null());
    // SAFETY: only commands with a single thread ask, so the forked copy holds no lock.
    unsafe { trial.pre_exec(move || freeze_all_but(std::slice::from_ref(&folder), &[], None)) };
    trial.status().is_ok_and(|status| status.success())
}

fn unshare_mounts() -> io::Result<()> {
    // SAFETY: neither flag unshares the descriptor table, which is what makes this call unsafe.
    let unshare = |flags| unsafe { rustix::thread::unshare_unsafe(flags) };
    if unshare(UnshareFlags::NEWNS).is_ok() {
        return Ok(());
    }
    // An ordinary user needs a user namespace, in which they stay who they are.
    let user = rustix::process::geteuid().as_raw();
    let group = rustix::process::getegid().as_raw();
    unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

fn change_mount(path: &Path, flags: libc::c_int, set: u64, clear: u64) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let change = libc::mount_attr { attr_set: set, attr_clr: clear, propagation: 0, userns_fd: 0 };
    // SAFETY: both pointers outlive the call, and the size is that of the structure passed.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            &raw const change,
            size_of_val(&change),
        )
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
