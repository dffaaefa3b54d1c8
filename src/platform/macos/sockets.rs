//! Unix sockets at paths that fit their address.

use std::io::{self, ErrorKind};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use nix::errno::Errno;
use nix::sys::socket::getsockopt;
use nix::sys::socket::sockopt::LocalPeerPid;
use rustix::fs::{AtFlags, CWD, Mode};
use rustix::io::FdFlags;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};

/// Listens, without blocking, on a new socket of mode 0600.
pub fn listen(path: &Path) -> io::Result<UnixListener> {
    let socket = rustix::net::socket(AddressFamily::UNIX, SocketType::STREAM, None)?;
    rustix::io::fcntl_setfd(&socket, FdFlags::CLOEXEC)?;
    rustix::io::ioctl_fionbio(&socket, true)?;
    rustix::net::bind(&socket, &SocketAddrUnix::new(path)?)?;
    // Nobody can connect until it listens.
    rustix::fs::chmodat(CWD, path, Mode::RUSR | Mode::WUSR, AtFlags::SYMLINK_NOFOLLOW)?;
    // The most that the system allows.
    rustix::net::listen(&socket, -1)?;
    Ok(socket.into())
}

/// The user and the pid at the other end.
pub fn listener_of(stream: &UnixStream) -> io::Result<(u32, u32)> {
    let ask = || Ok((nix::unistd::getpeereid(stream)?.0.as_raw(), getsockopt(stream, LocalPeerPid)?.cast_unsigned()));
    ask().map_err(|error| match error {
        // It has closed since it was reached, and the kernel no longer says who it was.
        Errno::ENOTCONN | Errno::EINVAL => ErrorKind::ConnectionRefused.into(),
        error => error.into(),
    })
}
