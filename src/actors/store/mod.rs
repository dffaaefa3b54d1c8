//! The actor that owns the database. It has a thread of its own, so a slow disk delays no other actor.
//!
//! Its connection makes every write, and the short reads that a write depends on. Lists take a [`Reader`].

pub mod journal;
mod reader;

use std::path::PathBuf;
use std::time::Duration;

use actix::prelude::*;
use anyhow::{Context as _, Result, bail};
use parking_lot::Mutex;

use super::lifeline::Vital;
use crate::store::Database;
pub use reader::Reader;
use reader::Readers;

/// For how long, and how often, the write-ahead log is tried while a reader keeps it from being emptied.
const ERASE_TRIES: u32 = 300;
const ERASE_RETRY: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Store {
    actor: Recipient<Query>,
    readers: Readers,
}

impl Store {
    pub fn start(database: Database, path: PathBuf, vital: Vital) -> Self {
        let only = Mutex::new(Some(StoreActor { database, _vital: vital }));
        let actor = SyncArbiter::start(1, move || {
            only.lock().take().expect("the store never stops itself, so it is made once")
        });
        Self::served_by(actor.recipient(), path)
    }

    /// `actor` runs each query, in order, on the database at `path`.
    pub(super) fn served_by(actor: Recipient<Query>, path: PathBuf) -> Self {
        Self { actor, readers: Readers::new(path) }
    }

    /// Queries run in the order in which this was called, whether or not the result is awaited.
    pub fn run<T, Q>(&self, query: Q) -> impl Future<Output = Result<T>> + use<T, Q>
    where
        T: Send + 'static,
        Q: FnOnce(&Database) -> Result<T> + Send + 'static,
    {
        let (answer, answered) = tokio::sync::oneshot::channel();
        self.actor.do_send(Query(Box::new(move |database| drop(answer.send(query(database))))));
        async { answered.await? }
    }

    /// For what the daemon can go on without, as it must on a full disk. A failure is logged.
    pub fn try_write<Q>(&self, what: &'static str, query: Q) -> impl Future<Output = Result<()>> + use<Q>
    where
        Q: FnOnce(&Database) -> Result<()> + Send + 'static,
    {
        self.run(move |database| query(database).inspect_err(|error| tracing::warn!("cannot store {what}: {error:#}")))
    }

    /// A connection for one list or snapshot.
    pub async fn reader(&self) -> Result<Reader> {
        self.readers.open().await
    }

    /// Takes what has been deleted out of the write-ahead log too, where it would stay until it was overwritten.
    pub async fn erase_deleted(&self) -> Result<()> {
        let compacted = self.run(Database::erase_free_space_if_owed).await;
        compacted.context("It is deleted, but the database has to be rewritten to erase older copies of its text")?;
        for _ in 0..ERASE_TRIES {
            if self.run(Database::try_checkpoint).await? {
                return Ok(());
            }
            tokio::time::sleep(ERASE_RETRY).await;
        }
        bail!("It is deleted, but a long read keeps its text in the database's log until that is overwritten.")
    }
}

struct StoreActor {
    database: Database,
    _vital: Vital,
}

impl Actor for StoreActor {
    type Context = SyncContext<Self>;
}

#[derive(Message)]
#[rtype(result = "()")]
pub(super) struct Query(pub Box<dyn FnOnce(&Database) + Send>);

impl Handler<Query> for StoreActor {
    type Result = ();

    fn handle(&mut self, Query(query): Query, _: &mut Self::Context) {
        query(&self.database);
    }
}
