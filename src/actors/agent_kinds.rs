//! The agent kinds as they were last read, and reading them again.

use std::sync::Arc;

use actix::prelude::*;
use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::blocking;
use crate::agents::kinds::Kinds;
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
        let places = self.places.clone();
        let config = self.config.borrow().clone();
        let kinds = blocking(move || Ok(Arc::new(Kinds::load(&places, &config.environment)))).await?;
        let before = self.current.send_replace(kinds.clone());
        let followers = self.followers.lock().clone();
        for follower in followers {
            follower.send(KindsChanged { before: before.clone() }).await?;
        }
        Ok(kinds)
    }
}
