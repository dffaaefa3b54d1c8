//! How an instance's catalog is offered and stored, and which stored one may answer for it while it does not run.
//!
//! A server may make its lists from its folder, its variables, and its client's capabilities and roots. So the catalog
//! of a server that has one client holds only for a client that would give it the same.

use std::sync::Arc;

use url::Url;

use super::Instance;
use crate::actors::blocking_in_turn;
use crate::actors::directory::Knowledge;
use crate::actors::registry::Link;
use crate::config::secrets;
use crate::protocol::mcp::catalog::{Catalog, Offer, Rules};
use crate::protocol::mcp::jsonrpc::{self, Raw};
use crate::protocol::mcp::protocol::Era;
use crate::protocol::mcp::roots::ClientRoots;
use crate::util::ids;
use crate::wire::Empty;
use crate::wire::events::TOOLS_CHANGED;

/// A catalog in the forms in which it is offered and stored.
pub(super) struct Publication {
    offer: Arc<Offer>,
    json: Raw,
    digest: String,
    /// Where it is to be stored.
    keys: Vec<String>,
}

impl Instance {
    /// Offers the stored catalog, unless the server has been quicker.
    pub async fn recall(self: Arc<Self>) {
        // Which catalog holds depends on what the client says of itself.
        if let Some(mut roots) = self.roots.clone()
            && roots.wait_for(|roots| !matches!(roots, ClientRoots::Unknown)).await.is_err()
        {
            return;
        }
        let (recalled, digest) = self.clone().read_stored().await.unwrap_or((Knowledge::Unknown, String::new()));
        let starts_now = recalled.offer().is_some_and(|offer| self.speaks_unasked(&offer.about));
        self.learn(|knowledge| {
            if matches!(knowledge, Knowledge::Recalling) {
                *self.stored.lock() = digest;
                *knowledge = recalled;
            }
        });
        if starts_now {
            self.target.child.demand().await;
        }
    }

    /// The best that the store has, and its digest if it is under this instance's own key.
    /// A catalog that cannot be read is as good as none, since the server can say again what it has.
    async fn read_stored(self: Arc<Self>) -> Option<(Knowledge, String)> {
        let this = self.clone();
        let client = blocking_in_turn(move || Ok(this.likeness().map(str::to_owned))).await.ok()?;
        let mut keys = self.plan.catalog_keys(client.as_deref()).read;
        let that_hold = keys.len();
        if client.is_some() {
            keys.extend(self.plan.catalog_keys(None).read);
        }
        let first_stored = self.services.store.run(move |database| {
            Ok(keys.iter().enumerate().find_map(|(place, key)| Some((place, database.server_catalog(key).ok()??))))
        });
        let (place, json) = first_stored.await.ok()??;
        let recalled = blocking_in_turn(move || {
            let offer = self.offer(serde_json::from_str(&json)?);
            let knowledge = if place < that_hold { Knowledge::Known(offer) } else { Knowledge::Presumed(offer) };
            Ok((knowledge, if place == 0 { ids::digest(json) } else { String::new() }))
        });
        recalled.await.ok()
    }

    /// Off the actors' thread, since every tool's schema is taken apart. The error is a phrase about the server.
    pub(super) async fn prepare(self: Arc<Self>, catalog: Arc<Catalog>) -> Result<Publication, String> {
        let prepared = blocking_in_turn(move || {
            let json = jsonrpc::raw(&catalog);
            let offer = self.offer(Arc::unwrap_or_clone(catalog));
            Ok(Publication { offer, digest: ids::digest(json.get()), keys: self.keys_to_store(json.get()), json })
        });
        prepared.await.map_err(|error| format!("has lists that cannot be offered: {error}"))
    }

    /// None for a catalog that quotes a secret among the server's variables, since those are kept only in memory.
    fn keys_to_store(&self, json: &str) -> Vec<String> {
        let mut variables = self.services.user_environment();
        let Ok(surroundings) = self.surroundings(variables.clone()) else { return Vec::new() };
        variables.extend(surroundings.environment);
        if secrets::is_quoted_in(json, &variables) {
            return Vec::new();
        }
        let mut keys = self.plan.catalog_keys(None).written;
        if let Some(client) = self.likeness() {
            keys.extend(self.plan.catalog_keys(Some(client)).written);
        }
        keys
    }

    pub(super) fn publish(&self, Publication { offer, json, digest, keys }: Publication, link: &Link) {
        for sentence in &offer.withheld {
            link.remark(sentence);
        }
        self.learn(|knowledge| *knowledge = Knowledge::Known(offer));

        let mut stored = self.stored.lock();
        if *stored != digest {
            *stored = digest;
            self.services.events.publish(TOOLS_CHANGED, |_| Empty {});
            drop(self.services.store.try_write("a server's catalog", move |database| {
                keys.iter().try_for_each(|key| database.set_server_catalog(key, json.get()))
            }));
        }
    }

    /// Not for the actors' thread.
    fn likeness(&self) -> Option<&str> {
        let of_client = || {
            let has_roots = self.roots.as_ref()?.borrow().are_offered();
            self.client.as_ref()?.likeness(&self.plan, has_roots)
        };
        self.likeness.get_or_init(of_client).as_deref()
    }

    /// Of its one client's roots as they are now. A worktree counts as the main checkout, whose catalog it shares.
    pub(super) fn roots_digest(&self) -> Option<String> {
        let in_main_checkout = |uri: &str| {
            let folder = Url::parse(uri).ok()?.to_file_path().ok()?;
            Some(self.plan.in_main_checkout(&folder).into_os_string())
        };
        let uris = self.roots.as_ref()?.borrow().uris();
        let places: Vec<_> = uris.iter().map(|uri| in_main_checkout(uri).unwrap_or_else(|| uri.into())).collect();
        Some(ids::digest(jsonrpc::raw(&places).get()))
    }

    /// Whether the server asked for roots when its catalog was made, and would now get another answer.
    pub fn is_listed_with_other_roots(&self) -> bool {
        let snapshot = self.services.directory.snapshot();
        let provider = snapshot.providers.get(self.target.child.id()).and_then(|providers| providers.first());
        let offer = provider.and_then(|provider| provider.offer());
        offer.is_some_and(|offer| offer.about.roots.is_some() && offer.about.roots != self.roots_digest())
    }

    fn offer(&self, catalog: Catalog) -> Arc<Offer> {
        let entry = &self.plan.entry;
        let needs_mirrors = self.is_remote() && catalog.era == Some(Era::Modern);
        Arc::new(Offer::new(
            &entry.name,
            catalog,
            &Rules { allows_tool: &|tool| entry.allows_tool(tool), needs_mirrors },
        ))
    }

    fn learn(&self, learn: impl FnOnce(&mut Knowledge)) {
        self.services.directory.learn(self.target.child.id(), self.edition, learn);
    }
}
