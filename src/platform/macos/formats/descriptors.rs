//! What `proc_pidfdinfo` says of a socket or a pipe. The `libc` crate lacks these structures of `sys/proc_info.h`.

use std::net::{Ipv4Addr, SocketAddrV4};

/// What to ask for, and the size of the answer.
#[derive(Clone, Copy)]
pub struct Flavor {
    pub number: i32,
    pub size: usize,
}

/// `PROC_PIDFDSOCKETINFO`, which gives a `socket_fdinfo`.
pub const SOCKET: Flavor = Flavor { number: 3, size: 792 };
/// `PROC_PIDFDPIPEINFO`, which gives a `pipe_fdinfo`.
pub const PIPE: Flavor = Flavor { number: 6, size: 184 };

/// Both begin with a `proc_fileinfo` of 24 bytes and a `vinfo_stat` of 136.
const PIPE_HANDLE_AT: usize = 160;
const KIND_AT: usize = 256;
const TCP: i32 = 2;
/// Each port is an `int` that holds the port's two bytes in network order.
const REMOTE_PORT_AT: usize = 264;
const LOCAL_PORT_AT: usize = 268;
/// An IPv6 socket has an IPv4 address in the same place, at the end of its own.
const REMOTE_ADDRESS_AT: usize = 308;
const LOCAL_ADDRESS_AT: usize = 324;

fn field<const SIZE: usize>(answer: &[u8], at: usize) -> Option<[u8; SIZE]> {
    answer.get(at..)?.first_chunk().copied()
}

/// The local and the remote end of a TCP socket.
pub fn tcp_ends(answer: &[u8]) -> Option<(SocketAddrV4, SocketAddrV4)> {
    let end = |address, port| {
        let port = u16::from_be(u32::from_ne_bytes(field(answer, port)?) as u16);
        Some(SocketAddrV4::new(Ipv4Addr::from(field::<4>(answer, address)?), port))
    };
    if i32::from_ne_bytes(field(answer, KIND_AT)?) != TCP {
        return None;
    }
    end(LOCAL_ADDRESS_AT, LOCAL_PORT_AT).zip(end(REMOTE_ADDRESS_AT, REMOTE_PORT_AT))
}

/// The same for all who hold one end of one pipe.
pub fn pipe_handle(answer: &[u8]) -> Option<u64> {
    field(answer, PIPE_HANDLE_AT).map(u64::from_ne_bytes).filter(|handle| *handle != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_tcp_socket_has_ends() {
        let mut answer = vec![0; SOCKET.size];
        answer[264..272].copy_from_slice(&[0x11, 0xA5, 0, 0, 0xC3, 0x50, 0, 0]);
        answer[308..312].copy_from_slice(&[127, 0, 0, 1]);
        answer[324..328].copy_from_slice(&[127, 0, 0, 2]);
        assert_eq!(tcp_ends(&answer), None);

        answer[256] = 2;
        assert_eq!(tcp_ends(&answer), Some(("127.0.0.2:50000".parse().unwrap(), "127.0.0.1:4517".parse().unwrap())));
        assert_eq!(tcp_ends(&answer[..300]), None);
    }
}
