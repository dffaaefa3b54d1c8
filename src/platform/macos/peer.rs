//! Finding the socket at the other end of a TCP connection, and the process that holds it.
//!
//! macOS shows a user the descriptors of that user's processes. Anyone else's socket is not found, and so is not trusted.

use super::formats::descriptors;
use super::processes;
use crate::platform::peer::Ends;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Socket {
    pub user: u32,
    holder: u32,
}

impl Socket {
    pub fn at_far_end(ends: Ends) -> Option<Self> {
        let is_far_end = |pid, socket| {
            let found = processes::describe(pid, socket, descriptors::SOCKET);
            found.and_then(|found| descriptors::tcp_ends(&found)) == Some((ends.theirs, ends.ours))
        };
        let holder =
            processes::all().find(|&pid| processes::sockets(pid).into_iter().any(|socket| is_far_end(pid, socket)))?;
        // Root is shown everybody's.
        Some(Self { user: processes::user(holder)?, holder })
    }

    pub fn is_held_by(self, pid: u32) -> Option<bool> {
        Some(pid == self.holder)
    }

    /// Never needed, since the holder is known.
    pub fn could_be_forwarded_by(self, _pid: u32) -> bool {
        false
    }
}
