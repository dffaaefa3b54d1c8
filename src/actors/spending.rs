//! The daemon's handle on the ledger. Writers take turns on the blocking pool, and each reader has a connection of its
//! own, so that neither keeps the other waiting.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tokio::sync::{Mutex, Semaphore, watch};

use super::blocking;
use super::store::Store;
use crate::config::{Config, Places};
use crate::domain::spend::ledger::Entry;
use crate::domain::spend::projects::ProjectFinder;
use crate::domain::spend::sum::Sum;
use crate::store::documents::Collection;
use crate::store::ledger::Ledger;

/// Further ones wait their turn.
const READERS_AT_ONCE: usize = 4;

#[derive(Clone)]
pub struct Spending {
    places: Arc<Places>,
    config: watch::Receiver<Arc<Config>>,
    store: Store,
    /// Opened when it is first needed, so a daemon without agents never makes the file.
    writer: Arc<Mutex<Option<Ledger>>>,
    readers: Arc<Semaphore>,
}

impl Spending {
    pub fn new(places: Arc<Places>, config: watch::Receiver<Arc<Config>>, store: Store) -> Self {
        Self { places, config, store, writer: Arc::default(), readers: Arc::new(Semaphore::new(READERS_AT_ONCE)) }
    }

    /// Runs in one [`Ledger::change`]. Reports show what it adds after the next [`Spending::settle`].
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Ledger) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut writer = self.writer.clone().lock_owned().await;
        let path = self.places.ledger();
        blocking(move || {
            // It is not put back after a failure, so the next writer begins afresh.
            let ledger = writer.take().map_or_else(|| Ledger::open(&path), Ok)?;
            let value = ledger.change(|| work(&ledger))?;
            *writer = Some(ledger);
            Ok(value)
        })
        .await
    }

    /// Adds an entry that is in no transcript.
    pub async fn record(&self, kind: String, entry: Entry) -> Result<()> {
        let written = self.write(move |ledger| {
            let mut recorder = ledger.recorder(&kind, "");
            recorder.record(entry)?;
            recorder.finish()
        });
        written.await?;
        // Now, while its folder is still there to say which project it is in.
        self.settle().await
    }

    /// By the agent's own id for the session.
    pub async fn session_sum(&self, kind: String, session: String) -> Result<Sum> {
        self.read(move |ledger| ledger.map_or(Ok(Sum::default()), |ledger| ledger.session_sum(&kind, &session))).await
    }

    /// Brings the sums up to date with what has been written, and with the prices.
    pub async fn settle(&self) -> Result<()> {
        if !self.places.ledger().exists() {
            return Ok(());
        }
        let config = self.config.borrow().clone();
        let own_prices = config.settings.prices.clone();
        if self.write(move |ledger| ledger.is_settled(&own_prices)).await? {
            return Ok(());
        }
        let read = self.store.run(|database| {
            Ok((database.documents(Collection::Projects)?, database.documents(Collection::Workspaces)?))
        });
        let (projects, workspaces) = read.await?;
        let finder = ProjectFinder::new(self.places.home.clone(), projects, workspaces);
        let project_of = move |folder: &str| finder.project_of(Path::new(folder)).to_string_lossy().into_owned();
        self.write(move |ledger| ledger.settle(&config.settings.prices, project_of)).await
    }

    /// `query` gets `None` if nothing has ever been written.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(Option<&Ledger>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let place = self.readers.clone().acquire_owned().await?;
        let path: PathBuf = self.places.ledger();
        blocking(move || {
            let _place = place;
            query(Ledger::peek(&path)?.as_ref())
        })
        .await
    }
}
