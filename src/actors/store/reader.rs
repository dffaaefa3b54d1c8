//! Connections that only read. Each is opened for one query, so an idle daemon keeps none.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::actors::blocking;
use crate::store::Database;

/// Further ones wait their turn.
const AT_ONCE: usize = 4;

#[derive(Clone)]
pub(super) struct Readers {
    path: Arc<PathBuf>,
    places: Arc<Semaphore>,
}

pub struct Reader {
    database: Database,
    _place: OwnedSemaphorePermit,
}

impl Readers {
    pub fn new(path: PathBuf) -> Self {
        Self { path: Arc::new(path), places: Arc::new(Semaphore::new(AT_ONCE)) }
    }

    pub async fn open(&self) -> Result<Reader> {
        let place = self.places.clone().acquire_owned().await?;
        let path = self.path.clone();
        blocking(move || Ok(Reader { database: Database::peek(&path)?, _place: place })).await
    }
}

impl Reader {
    /// From now on it sees the database as it is at this moment. On the store's thread, that is an exact point between writes.
    pub(super) fn begin(self) -> Result<Self> {
        self.database.begin_reading()?;
        Ok(self)
    }

    pub(super) async fn run<T, Q>(self, query: Q) -> Result<T>
    where
        T: Send + 'static,
        Q: FnOnce(&Database) -> Result<T> + Send + 'static,
    {
        blocking(move || {
            // The whole of it is moved here, so that its place is kept until the query has ended.
            let reader = self;
            query(&reader.database)
        })
        .await
    }
}
