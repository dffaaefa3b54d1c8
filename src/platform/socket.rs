//! Unix sockets at paths of any length.
//!
//! A socket address holds 108 bytes on Linux and 104 on macOS, so a socket is reached through a handle on its folder.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use super::folder::Folder;
use super::os::sockets;
use super::{system, tree};

impl Folder {
    /// Listens, without blocking, on a new socket of mode 0600.
    pub fn listen(&self, name: impl AsRef<OsStr>) -> io::Result<UnixListener> {
        self.within(|here| sockets::listen(&here.join(name.as_ref())))
    }
}

fn split(path: &Path) -> io::Result<(Folder, &OsStr)> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::InvalidFilename)?;
    Ok((Folder::open(folder)?, name))
}

pub fn listen(path: &Path) -> io::Result<UnixListener> {
    let (folder, name) = split(path)?;
    folder.listen(name)
}

/// Connects to a socket that a process of this same user listens on.
pub fn connect(path: &Path) -> io::Result<UnixStream> {
    reach(path).map(|(stream, _)| stream)
}

/// Whether such a process listens. One that has just been killed does not, although its socket still connects.
pub fn is_served(path: &Path) -> io::Result<bool> {
    match reach(path) {
        Ok((_, listener)) => Ok(!tree::is_seen_dying(listener)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => Ok(false),
        Err(error) => Err(error),
    }
}

/// With the listener's pid, which is 0 from inside another pid namespace.
fn reach(path: &Path) -> io::Result<(UnixStream, u32)> {
    let (folder, name) = split(path)?;
    let stream = folder.within(|here| UnixStream::connect(here.join(name)))?;
    let (user, pid) = sockets::listener_of(&stream)?;
    if user != system::user_id() {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "another user is listening on it"));
    }
    Ok((stream, pid))
}
