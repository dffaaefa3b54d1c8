//! Unix sockets at paths of any length.
//!
//! A socket address holds 108 bytes, so a socket is reached through a handle on its folder.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use super::system;

const BACKLOG: i32 = 1024;
const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);

/// An open folder. What is done through it happens there, whatever its path comes to mean.
pub struct Folder(OwnedFd);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::open(path, FOLDER | OFlags::PATH, Mode::empty())?))
    }

    /// The subfolder of this name with mode 0700. A symlink or file in its place is removed.
    pub fn private_subfolder(&self, name: &str) -> io::Result<Self> {
        let open = || rustix::fs::openat(&self.0, name, FOLDER | OFlags::NOFOLLOW, Mode::empty());
        let folder = open().or_else(|_| {
            let _ = rustix::fs::unlinkat(&self.0, name, AtFlags::empty());
            rustix::fs::mkdirat(&self.0, name, Mode::RWXU)?;
            open()
        })?;
        rustix::fs::fchmod(&folder, Mode::RWXU)?;
        Ok(Self(folder))
    }

    /// Removes whatever has this name, following no symlink.
    pub fn remove(&self, name: impl AsRef<OsStr>) -> io::Result<()> {
        match rustix::fs::unlinkat(&self.0, name.as_ref(), AtFlags::empty()) {
            Ok(()) | Err(Errno::NOENT) => Ok(()),
            Err(Errno::ISDIR) => fs::remove_dir_all(self.short_path(name.as_ref())),
            Err(error) => Err(error.into()),
        }
    }

    /// Listens, without blocking, on a new socket of mode 0600.
    pub fn listen(&self, name: impl AsRef<OsStr>) -> io::Result<UnixListener> {
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let socket = rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
        // Linux gives the file the mode that the unbound socket has.
        rustix::fs::fchmod(&socket, Mode::RUSR | Mode::WUSR)?;
        rustix::net::bind(&socket, &SocketAddrUnix::new(self.short_path(name.as_ref()))?)?;
        rustix::net::listen(&socket, BACKLOG)?;
        Ok(socket.into())
    }

    fn short_path(&self, name: &OsStr) -> PathBuf {
        Path::new("/proc/self/fd").join(self.0.as_raw_fd().to_string()).join(name)
    }
}

fn split(path: &Path) -> io::Result<(Folder, &OsStr)> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidFilename)?;
    Ok((Folder::open(folder)?, name))
}

pub fn listen(path: &Path) -> io::Result<UnixListener> {
    let (folder, name) = split(path)?;
    folder.listen(name)
}

/// Connects to a socket that a process of this same user listens on.
pub fn connect(path: &Path) -> io::Result<UnixStream> {
    let (folder, name) = split(path)?;
    let stream = UnixStream::connect(folder.short_path(name))?;
    if rustix::net::sockopt::socket_peercred(&stream)?.uid.as_raw() != system::user_id() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "another user is listening on it"));
    }
    Ok(stream)
}
