//! Stores changes before they are announced.
//!
//! An owner changes its state, adds the writes here and publishes its events, all without waiting.
//! The hub holds the events back until the writes are committed. Whatever is added meanwhile goes
//! in the next transaction, so a busy daemon pays for few commits.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use uuid::Uuid;

use super::{Reader, Store};
use crate::actors::events::Events;
use crate::store::{Database, Write};
use crate::util::clock;
use crate::util::refusal::{Refusable, Refusal};

/// Writes that are kept for another try while the disk refuses them.
const MOST_UNWRITTEN: usize = 100_000;
/// The first and the longest wait between those tries.
const RETRY: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));

#[derive(Clone)]
pub struct Journal(Arc<Shared>);

struct Shared {
    store: Store,
    events: Events,
    open: Mutex<Option<Batch>>,
    committing: tokio::sync::Mutex<()>,
    retrying: tokio::sync::Mutex<()>,
    /// Only the store's thread touches this.
    unwritten: Mutex<Vec<Write>>,
    /// Why those were refused.
    refusal: watch::Sender<Option<String>>,
}

struct Batch {
    writes: Vec<Write>,
    /// Dropping it lets the events go.
    _hold: oneshot::Sender<()>,
}

impl Journal {
    pub fn new(store: Store, events: Events) -> Self {
        Self(Arc::new(Shared {
            store,
            events,
            open: Mutex::default(),
            committing: tokio::sync::Mutex::default(),
            retrying: tokio::sync::Mutex::default(),
            unwritten: Mutex::default(),
            refusal: watch::Sender::default(),
        }))
    }

    /// The reason, for as long as changes are waiting for the disk.
    pub fn refusal(&self) -> Option<String> {
        self.0.refusal.borrow().clone()
    }

    pub fn refusals(&self) -> watch::Receiver<Option<String>> {
        self.0.refusal.subscribe()
    }

    /// Holds back every event from now on, until the writes that the caller is about to add are committed.
    pub fn begin(&self) {
        self.0.open.lock().get_or_insert_with(|| self.new_batch());
    }

    pub fn write(&self, write: Write) {
        self.0.open.lock().get_or_insert_with(|| self.new_batch()).writes.push(write);
    }

    fn new_batch(&self) -> Batch {
        let journal = self.clone();
        // A task on the actors' thread cannot run in the middle of a handler, so it takes whole changes.
        actix::spawn(async move {
            if journal.commit_in_turn().await.is_err() {
                journal.retry().await;
            }
        });
        Batch { writes: Vec::new(), _hold: self.0.events.hold() }
    }

    async fn commit_in_turn(&self) -> Result<()> {
        let _turn = self.0.committing.lock().await;
        self.commit().await
    }

    /// Without this, what the disk refused would wait for the next change, which may never come.
    async fn retry(&self) {
        let Ok(_only) = self.0.retrying.try_lock() else { return };
        let mut wait = RETRY.0;
        loop {
            clock::sleep(wait).await;
            if self.commit_in_turn().await.is_ok() {
                return;
            }
            wait = RETRY.1.min(wait * 2);
        }
    }

    fn commit(&self) -> impl Future<Output = Result<()>> + use<> {
        let mut batch = self.0.open.lock().take();
        let shared = self.0.clone();
        self.0.store.try_write("changes", move |database| {
            let mut unwritten = shared.unwritten.lock();
            let is_late = !unwritten.is_empty();
            if let Some(batch) = &mut batch {
                unwritten.append(&mut batch.writes);
            }
            let outcome = database.write_together(&unwritten);
            if outcome.is_err() && unwritten.len() > MOST_UNWRITTEN {
                tracing::error!("{} changes will never be stored", unwritten.len() - MOST_UNWRITTEN);
            }
            if is_late && outcome.is_ok() {
                // A deletion among them has missed its own chance to be erased from the write-ahead log.
                let _ = database.try_checkpoint();
            }
            unwritten.truncate(if outcome.is_ok() { 0 } else { MOST_UNWRITTEN });
            unwritten.shrink_to(0);
            let refusal = outcome.as_ref().err().map(|error| error.root_cause().to_string());
            shared.refusal.send_if_modified(|known| std::mem::replace(known, refusal.clone()) != refusal);
            outcome
        })
    }

    /// A short query that sees exactly the changes made before this call. Writes wait for it.
    pub fn read<T, Q>(&self, query: Q) -> impl Future<Output = Result<T>> + use<T, Q>
    where
        T: Send + 'static,
        Q: FnOnce(&Database) -> Result<T> + Send + 'static,
    {
        drop(self.commit());
        self.0.store.run(query)
    }

    /// The same for a query that may be long, which holds up no write. Its answer is exact at [`Events::head`] as that
    /// is now, and does not overtake the event stream.
    pub fn read_on<T, Q>(&self, reader: Reader, query: Q) -> impl Future<Output = Result<T>> + use<T, Q>
    where
        T: Send + 'static,
        Q: FnOnce(&Database) -> Result<T> + Send + 'static,
    {
        let reader = self.read(|_| reader.begin());
        let events = self.0.events.clone();
        async move {
            let answer = reader.await?.run(query).await;
            events.flushed().await;
            answer
        }
    }

    /// Runs a query on a reader. The query is given the cursor at which it sees the database.
    pub async fn snapshot<T, Q>(&self, query: Q) -> Result<T>
    where
        T: Send + 'static,
        Q: FnOnce(&Database, Uuid) -> Result<T> + Send + 'static,
    {
        let reader = self.0.store.reader().await?;
        let cursor = self.0.events.head();
        self.read_on(reader, move |database| query(database, cursor)).await
    }

    /// Waits until every change so far is stored, and the hub has let its events go.
    pub async fn settled(&self) -> Refusable {
        let stored = self.commit().await;
        self.0.events.flushed().await;
        stored.map_err(|error| Refusal::Failed(format!("The change is made, but cannot be stored yet: {error}")))
    }
}
