//! Which process is at the other end of a connection.

use crate::actors::blocking;
use crate::actors::grants::{Grants, Peer};
use crate::platform::peer::{Ends, Holder};
use crate::platform::tree;

/// What the kernel says of a new connection.
#[derive(Clone, Copy)]
pub enum Origin {
    Process(u32),
    Port(Ends),
}

impl Origin {
    /// Known on the socket.
    pub fn pid(self) -> Option<u32> {
        if let Self::Process(pid) = self { Some(pid) } else { None }
    }

    pub async fn peer(self, grants: Option<&Grants>) -> Peer {
        let Some(grants) = grants.cloned() else { return Peer::Anyone };
        match self {
            Self::Process(pid) => grants.identify(pid),
            Self::Port(ends) => blocking(move || Ok(grants.identify_on_port(ends))).await.unwrap_or(Peer::Unknown),
        }
    }

    /// Whether it is seen to descend from one of these processes.
    pub async fn is_below(self, pids: Vec<u32>) -> anyhow::Result<bool> {
        blocking(move || {
            Ok(match self {
                Self::Process(pid) => {
                    tree::ancestors(pid).is_some_and(|above| above.iter().any(|pid| pids.contains(pid)))
                }
                Self::Port(ends) => {
                    ends.socket().is_some_and(|socket| matches!(socket.holder(&pids), Holder::Below(_)))
                }
            })
        })
        .await
    }
}
