//! A client's roots.

use super::jsonrpc::{Object, Raw};
use super::protocol;

/// What is known of one client's roots. They go only to servers that are that client's alone.
#[derive(Clone, Default)]
pub enum ClientRoots {
    /// The client has not said yet what it is capable of.
    #[default]
    Unknown,
    /// It lacks the capability.
    Absent,
    /// It has the capability, and has yet to answer.
    Awaited,
    /// Its latest answer to `roots/list`.
    Known(Raw),
}

impl ClientRoots {
    pub fn are_offered(&self) -> bool {
        matches!(self, Self::Awaited | Self::Known(_))
    }

    /// Those that a server which asks now is told.
    pub fn uris(&self) -> Vec<String> {
        let roots = Object::parse(&self.answer()).and_then(|answer| answer.get::<Vec<Object>>("roots"));
        roots.into_iter().flatten().filter_map(|root| root.get("uri")).collect()
    }

    /// What a server that asks now is told.
    pub fn answer(&self) -> Raw {
        match self {
            Self::Known(roots) => roots.clone(),
            Self::Unknown | Self::Absent | Self::Awaited => protocol::roots(None),
        }
    }
}
