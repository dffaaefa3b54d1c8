//! Who is at the other end of a TCP connection on loopback.

use std::collections::HashSet;
use std::net::SocketAddrV4;

use super::keeping::Keeping;
pub use super::os::peer::Socket;
use super::tree::{self, Family};

/// A tree is looked through again while new processes keep appearing in it, up to this often.
const MOST_PASSES: usize = 4;

/// The two ends of a connection that this process has accepted.
#[derive(Clone, Copy)]
pub struct Ends {
    pub ours: SocketAddrV4,
    pub theirs: SocketAddrV4,
}

pub enum Holder {
    /// A process below this keeper.
    Below(u32),
    Outside,
    /// A process below a keeper hides its descriptors, and nobody else can be seen to have the socket.
    Hidden,
}

impl Ends {
    /// The socket at the other end. `None` once no process holds it, or if the system does not show it.
    pub fn socket(self) -> Option<Socket> {
        Socket::at_far_end(self)
    }
}

impl Socket {
    /// Only the trees of these keepers are searched, unless a process in one cannot be looked into.
    pub fn holder(self, keepers: &[u32]) -> Holder {
        let mut seen = HashSet::new();
        let mut has_hidden = false;
        for _ in 0..MOST_PASSES {
            let family = Family::now();
            let known = seen.len();
            for &keeper in keepers {
                for pid in family.descendants(keeper).into_iter().filter(|pid| seen.insert(*pid)) {
                    match self.is_held_by(pid) {
                        Some(true) => return Holder::Below(keeper),
                        Some(false) => {}
                        None => has_hidden = true,
                    }
                }
            }
            if seen.len() == known {
                break;
            }
        }
        if Keeping::here().is_tracking() {
            // A process that has lost its parent is not found from above.
            let holders = tree::all().filter(|pid| self.is_held_by(*pid) == Some(true));
            if let Some(keeper) = holders.filter_map(tree::ancestors).flatten().find(|pid| keepers.contains(pid)) {
                return Holder::Below(keeper);
            }
        }
        let is_outside = |pid| self.is_held_by(pid).unwrap_or_else(|| self.could_be_forwarded_by(pid));
        if !has_hidden || tree::all().filter(|pid| !seen.contains(pid)).any(is_outside) {
            Holder::Outside
        } else {
            Holder::Hidden
        }
    }
}
