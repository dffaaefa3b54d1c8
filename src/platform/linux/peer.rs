//! Finding the socket at the other end of a TCP connection, and the processes that hold it.

use std::fs;
use std::io::ErrorKind;
use std::net::SocketAddrV4;
use std::os::unix::fs::MetadataExt;

use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

use crate::platform::peer::Ends;
use crate::platform::tree::{self, Stat};

/// From sock_diag(7) and `linux/inet_diag.h`.
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const REQUEST_LENGTH: u32 = 72;
/// Offsets in the answer, which is an `nlmsghdr` and an `inet_diag_msg`.
const REMOTE_PORT_AT: usize = 22;
const USER_AT: usize = 80;
const INODE_AT: usize = 84;

/// They make the connections of an SSH forward, and do not let their own user see their descriptors.
const SSH_SERVERS: [&str; 3] = ["sshd", "sshd-session", "dropbear"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Socket {
    pub user: u32,
    inode: u64,
}

impl Ends {
    /// Costs the same however many sockets there are, but a kernel can be built without it.
    fn ask_kernel(self) -> Option<Socket> {
        let mut request = Vec::new();
        request.extend(REQUEST_LENGTH.to_ne_bytes());
        request.extend(SOCK_DIAG_BY_FAMILY.to_ne_bytes());
        request.extend((libc::NLM_F_REQUEST as u16).to_ne_bytes());
        request.extend([0; 8]); // Sequence number and port id
        request.extend([libc::AF_INET as u8, libc::IPPROTO_TCP as u8, 0, 0]);
        request.extend([0xFF; 4]); // In any state
        request.extend(self.theirs.port().to_be_bytes());
        request.extend(self.ours.port().to_be_bytes());
        for end in [self.theirs, self.ours] {
            request.extend(end.ip().octets());
            request.extend([0; 12]);
        }
        request.extend([0; 4]); // On any interface
        request.extend([0xFF; 8]); // With any cookie

        let protocol = Some(netlink::SOCK_DIAG);
        let kernel =
            rustix::net::socket_with(AddressFamily::NETLINK, SocketType::DGRAM, SocketFlags::CLOEXEC, protocol).ok()?;
        rustix::net::send(&kernel, &request, SendFlags::empty()).ok()?;
        let mut buffer = [0; 256];
        let (length, _) = rustix::net::recv(&kernel, &mut buffer, RecvFlags::DONTWAIT).ok()?;
        let answer = &buffer[..length];
        let number = |at: usize| Some(u32::from_ne_bytes(*answer.get(at..)?.first_chunk()?));
        // Where there is no such connection, the kernel answers with whoever listens on that port.
        let is_connection = answer.get(4..6)? == SOCK_DIAG_BY_FAMILY.to_ne_bytes()
            && answer.get(REMOTE_PORT_AT..REMOTE_PORT_AT + 2)? == self.ours.port().to_be_bytes();
        is_connection.then_some(Socket { user: number(USER_AT)?, inode: number(INODE_AT)?.into() })
    }

    /// The columns are those of proc_net(5). An IPv6 socket shows an IPv4 address as the end of its own.
    fn find_in_table(self) -> Option<Socket> {
        let written = |end: SocketAddrV4| format!("{:08X}:{:04X}", u32::from_ne_bytes(end.ip().octets()), end.port());
        let theirs = written(self.theirs);
        let ours = written(self.ours);
        let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|path| fs::read_to_string(path).unwrap_or_default());
        tables.iter().flat_map(|table| table.lines()).find_map(|line| {
            let columns: Vec<_> = line.split_ascii_whitespace().collect();
            let is_this_connection = columns.get(1)?.ends_with(&theirs) && columns.get(2)?.ends_with(&ours);
            is_this_connection
                .then_some(Socket { user: columns.get(7)?.parse().ok()?, inode: columns.get(9)?.parse().ok()? })
        })
    }
}

impl Socket {
    /// Once no process holds it, the kernel shows it with no inode and as root's, whoever made it.
    pub fn at_far_end(ends: Ends) -> Option<Self> {
        ends.ask_kernel().or_else(|| ends.find_in_table()).filter(|socket| socket.inode != 0)
    }

    /// `None` if the process does not let us see.
    pub fn is_held_by(self, pid: u32) -> Option<bool> {
        let name = format!("socket:[{}]", self.inode);
        let look = || {
            for descriptor in fs::read_dir(format!("/proc/{pid}/fd"))? {
                match fs::read_link(descriptor?.path()) {
                    Ok(target) if target.as_os_str() == name.as_str() => return Ok(true),
                    Err(error) if error.kind() == ErrorKind::PermissionDenied => return Err(error),
                    _ => {}
                }
            }
            Ok(false)
        };
        look().ok().or_else(|| tree::has_exited(pid).then_some(false))
    }

    pub fn could_be_forwarded_by(self, pid: u32) -> bool {
        let is_users = fs::metadata(format!("/proc/{pid}")).is_ok_and(|process| process.uid() == self.user);
        is_users && Stat::of(pid).is_some_and(|stat| SSH_SERVERS.contains(&stat.name.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use std::net::{SocketAddr, TcpListener, TcpStream};

    use super::*;
    use crate::platform::system;

    #[test]
    fn a_connection_is_its_makers_until_it_is_closed() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (accepted, theirs) = listener.accept().unwrap();
        let (Ok(SocketAddr::V4(ours)), SocketAddr::V4(theirs)) = (accepted.local_addr(), theirs) else { panic!() };
        let ends = Ends { ours, theirs };

        let socket = ends.socket().unwrap();
        assert_eq!(socket.user, system::user_id());
        assert_eq!(ends.find_in_table(), Some(socket));
        assert_eq!(socket.is_held_by(std::process::id()), Some(true));

        drop(client);
        assert_eq!(ends.socket(), None);
    }
}
