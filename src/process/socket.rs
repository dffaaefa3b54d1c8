//! Unix sockets at paths of any length.
//!
//! A socket address holds 108 bytes, so a socket is reached through a handle on its folder.

use std::ffi::OsStr;
use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use rustix::fs::Mode;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use super::folder::Folder;
use super::system;

const BACKLOG: i32 = 1024;

impl Folder {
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
