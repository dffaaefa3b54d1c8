//! The agent kinds as they were last read, and reading them again.

use std::convert::Infallible;
use std::sync::Arc;

use actix::prelude::*;
use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::blocking;
use crate::agents::kinds::Kinds;
use crate::config::watch::{Saves, Watcher};
use crate::config::{Config, Places};

/// The bundles have been read again.
#[derive(Message)]
#[rtype(result = "()")]
pub struct KindsChanged {
    pub before: Arc<Kinds>,
}

#[derive(Clone)]
pub struct AgentKinds {
    places: Arc<Places>,
    config: watch::Receiver<Arc<Config>>,
    current: watch::Sender<Arc<Kinds>>,
    followers: Arc<Mutex<Vec<Recipient<KindsChanged>>>>,
}

impl AgentKinds {
    pub async fn load(places: Arc<Places>, config: watch::Receiver<Arc<Config>>) -> Result<Self> {
        let kinds = Self { places, config, current: watch::Sender::default(), followers: Arc::default() };
        kinds.reload().await?;
        Ok(kinds)
    }

    pub fn current(&self) -> Arc<Kinds> {
        self.current.borrow().clone()
    }

    pub fn changes(&self) -> watch::Receiver<Arc<Kinds>> {
        self.current.subscribe()
    }

    pub fn follow(&self, follower: Recipient<KindsChanged>) {
        self.followers.lock().push(follower);
    }

    /// Reads the bundles again, and returns once every follower has acted on them.
    pub async fn reload(&self) -> Result<Arc<Kinds>> {
        self.announce(self.read().await?).await
    }

    /// Like `reload`, for when nobody has asked for one. A manifest that is being edited must not cost a running
    /// agent its events.
    pub async fn look_again(&self) -> Result<Arc<Kinds>> {
        let mut kinds = self.read().await?;
        kinds.keep_last_valid(&self.current());
        self.announce(kinds).await
    }

    async fn read(&self) -> Result<Kinds> {
        let places = self.places.clone();
        let config = self.config.borrow().clone();
        blocking(move || Ok(Kinds::load(&places, &config.environment))).await
    }

    async fn announce(&self, kinds: Kinds) -> Result<Arc<Kinds>> {
        let kinds = Arc::new(kinds);
        let before = self.current.send_replace(kinds.clone());
        let followers = self.followers.lock().clone();
        for follower in followers {
            follower.send(KindsChanged { before: before.clone() }).await?;
        }
        Ok(kinds)
    }

    /// Reads the bundles again whenever the manifest of one is saved. It ends only if they cannot be watched.
    pub async fn follow_manifests(self) {
        let Err(error) = self.watch_manifests().await;
        tracing::warn!("bundles are not watched ({error:#}); a change shows at the next reload");
    }

    async fn watch_manifests(&self) -> Result<Infallible> {
        let mut changes = self.changes();
        // A watcher costs a thread, and most users have no bundle.
        changes.wait_for(|kinds| !kinds.manifests().is_empty()).await?;
        let saves = Saves::default();
        let mut watcher = Watcher::new(saves.clone())?;
        loop {
            let manifests = changes.borrow_and_update().manifests();
            watcher = blocking(move || {
                watcher.watch(manifests)?;
                Ok(watcher)
            })
            .await?;
            tokio::select! {
                changed = changes.changed() => changed?,
                () = saves.touched() => {
                    saves.settled().await;
                    self.look_again().await?;
                }
            }
        }
    }
}
