//! What the generations of one server instance share.

use std::sync::{Arc, OnceLock};

use actix::Recipient;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::AskedForRoots;
use crate::actors::Services;
use crate::actors::calls::Target;
use crate::actors::mcp_server::own_client::OwnClient;
use crate::config::servers::Transport;
use crate::domain::servers::plan::Plan;
use crate::domain::servers::surroundings::Surroundings;
use crate::platform::Environment;
use crate::protocol::mcp::catalog::Catalog;
use crate::protocol::mcp::jsonrpc::Object;
use crate::protocol::mcp::protocol::Era;
use crate::protocol::mcp::roots::ClientRoots;

pub type Roots = watch::Receiver<ClientRoots>;

pub struct Instance {
    pub(super) services: Services,
    pub(super) owner: Recipient<AskedForRoots>,
    pub plan: Plan,
    pub target: Arc<Target>,
    pub(super) edition: u64,
    /// Only a server that belongs to one client has that client's.
    pub(super) roots: Option<Roots>,
    pub(super) client: Option<Arc<OwnClient>>,
    /// Which greeting to try first.
    pub(super) era: Mutex<Option<Era>>,
    /// The digest of the catalog in the store.
    pub(super) stored: Mutex<String>,
    /// That of its client, from when its catalog was first read or written.
    pub(super) likeness: OnceLock<Option<String>>,
}

impl Instance {
    pub fn new(
        services: Services,
        owner: Recipient<AskedForRoots>,
        plan: Plan,
        target: Arc<Target>,
        edition: u64,
        only_client: Option<(Roots, Arc<OwnClient>)>,
    ) -> Self {
        let (roots, client) = only_client.unzip();
        Self {
            services,
            owner,
            plan,
            target,
            edition,
            roots,
            client,
            era: Mutex::default(),
            stored: Mutex::default(),
            likeness: OnceLock::new(),
        }
    }

    pub(super) fn is_remote(&self) -> bool {
        matches!(self.plan.entry.transport, Transport::Http(_))
    }

    /// `shared` is what a server of several clients would have. One client's variables come on top.
    pub(super) fn surroundings(&self, mut shared: Environment) -> anyhow::Result<Surroundings> {
        let home = &self.services.places.home;
        let base = self.plan.base(home);
        let settings = self.plan.settings_to_start_with();
        let Some(client) = &self.client else { return Surroundings::new(shared, &settings, &base, home) };
        client.add_variables(&mut shared);
        // Some agents fill in an entry from more variables than they pass to a process.
        match client.exact_environment().filter(|_| !self.is_remote()) {
            Some(exact) => Surroundings::with_fallback(exact.clone(), shared, &settings, &base, home),
            None => Surroundings::new(shared, &settings, &base, home),
        }
    }

    /// Whether it may have something to tell its one client at any time, as Claude's channels do. It then runs for as
    /// long as that client is there.
    pub(super) fn speaks_unasked(&self, about: &Catalog) -> bool {
        self.client.is_some()
            && about.capabilities.get::<Object>("experimental").is_some_and(|offers| !offers.is_empty())
    }
}
