//! Unix sockets at paths that fit their address.

use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use nix::sys::socket::getsockopt;
use nix::sys::socket::sockopt::PeerCredentials;
use rustix::fs::Mode;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

const BACKLOG: i32 = 1024;

/// Listens, without blocking, on a new socket of mode 0600.
pub fn listen(path: &Path) -> io::Result<UnixListener> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
    // Linux gives the file the mode that the unbound socket has.
    rustix::fs::fchmod(&socket, Mode::RUSR | Mode::WUSR)?;
    rustix::net::bind(&socket, &SocketAddrUnix::new(path)?)?;
    rustix::net::listen(&socket, BACKLOG)?;
    Ok(socket.into())
}

/// The user and the pid at the other end.
pub fn listener_of(stream: &UnixStream) -> io::Result<(u32, u32)> {
    // Not through rustix, whose type cannot hold the pid 0.
    let listener = getsockopt(stream, PeerCredentials)?;
    Ok((listener.uid(), listener.pid().cast_unsigned()))
}
