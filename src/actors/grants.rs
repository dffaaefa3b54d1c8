//! Who is a driven agent. A grant is one generation's right to its session's tools, and to nothing else.
//!
//! It is shown as a token, and it is also forced on every caller, on the socket or the port, that descends from the agent.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::domain::sessions::Setup;
use crate::platform::peer::{Ends, Holder};
use crate::platform::{system, tree};
use crate::util::ids;

#[derive(Clone, Default)]
pub struct Grants(Arc<Mutex<HashMap<u32, Grant>>>);

/// Its clones are equal, and see each other's `known_as` and `revoked`.
#[derive(Clone)]
pub struct Grant {
    number: u64,
    pub cwd: Arc<Path>,
    /// Its id and its setup. An agent that is asked one question has no session, and may only read.
    pub session: Option<(String, watch::Receiver<Arc<Setup>>)>,
    /// The kind and the agent's own id for the session, under which its hooks would report.
    pub known_as: Arc<OnceLock<(String, String)>>,
    pub revoked: CancellationToken,
    token_digest: String,
}

/// Revokes the grant when dropped.
pub struct Issued {
    grants: Grants,
    keeper: u32,
    pub grant: Grant,
}

/// Who is at the other end of a connection.
#[derive(Clone, Default)]
pub enum Peer {
    #[default]
    Anyone,
    Driven(Grant),
    /// A process of another user of this machine.
    Stranger,
    /// It ended before its descent could be read, or it hides that.
    Unknown,
}

impl Grants {
    /// Must come before the program under this keeper is started.
    pub fn issue(
        &self,
        keeper: u32,
        token: &str,
        cwd: PathBuf,
        session: Option<(String, watch::Receiver<Arc<Setup>>)>,
    ) -> Issued {
        let grant = Grant {
            number: super::unique(),
            cwd: cwd.into(),
            session,
            known_as: Arc::default(),
            revoked: CancellationToken::new(),
            token_digest: ids::digest(token),
        };
        self.0.lock().insert(keeper, grant.clone());
        Issued { grants: self.clone(), keeper, grant }
    }

    pub fn by_token(&self, token: &str) -> Option<Grant> {
        let digest = ids::digest(token);
        self.0.lock().values().find(|grant| grant.token_digest == digest).cloned()
    }

    pub fn identify(&self, pid: u32) -> Peer {
        if self.0.lock().is_empty() {
            return Peer::Anyone;
        }
        let Some(ancestors) = tree::ancestors(pid) else { return Peer::Unknown };
        let grants = self.0.lock();
        ancestors.iter().find_map(|pid| grants.get(pid)).cloned().map_or(Peer::Anyone, Peer::Driven)
    }

    /// The same for a connection to the port. This searches processes, so it is not for the actors' thread.
    pub fn identify_on_port(&self, ends: Ends) -> Peer {
        let Some(socket) = ends.socket() else { return Peer::Unknown };
        if socket.user != system::user_id() && socket.user != 0 {
            return Peer::Stranger;
        }
        let grants = self.0.lock().clone();
        if grants.is_empty() {
            return Peer::Anyone;
        }
        match socket.holder(&Vec::from_iter(grants.keys().copied())) {
            Holder::Below(keeper) => Peer::Driven(grants[&keeper].clone()),
            // One that sent its request and ended during the search was not found for that reason.
            Holder::Outside if ends.socket() == Some(socket) => Peer::Anyone,
            Holder::Hidden if socket.user != system::user_id() => Peer::Anyone,
            Holder::Outside | Holder::Hidden => Peer::Unknown,
        }
    }

    pub fn drives(&self, kind: &str, id: &str) -> bool {
        self.0.lock().values().any(|grant| grant.known_as.get().is_some_and(|(own, known)| own == kind && known == id))
    }
}

impl Drop for Issued {
    fn drop(&mut self) {
        self.grant.revoked.cancel();
        let mut grants = self.grants.0.lock();
        if grants.get(&self.keeper) == Some(&self.grant) {
            grants.remove(&self.keeper);
        }
    }
}

impl PartialEq for Grant {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for Grant {}

impl Hash for Grant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.number.hash(state);
    }
}
