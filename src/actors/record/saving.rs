//! Taking calls to the disk, and to those who follow them.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Context;

use super::{BATCH, Recorder};
use crate::actors::blocking;
use crate::config::calls::CallSettings;
use crate::domain::calls::CallId;
use crate::store::record::{Folder, Shelf, Writer, encoding};
use crate::util::time::{self, DAY, Millis};

/// How long a call waits for others to share its write. A daemon that is killed loses no more than this.
const DELAY: Duration = Duration::from_millis(250);

pub(super) struct Disk {
    writer: Writer,
    /// What is being written. They change places with those that wait, so a flood allocates nothing.
    batches: [Vec<u8>; 2],
    /// How many calls could not be written, and why, until the recorder has been told.
    failure: Option<(u64, String)>,
}

impl Disk {
    pub fn new(folder: Folder) -> Self {
        Self { writer: Writer::new(folder), batches: Default::default(), failure: None }
    }

    fn write(&mut self, next_id: CallId, limits: &CallSettings) {
        for (shelf, batch) in Shelf::ALL.into_iter().zip(&mut self.batches) {
            let mut unwritten = &batch[..];
            if let Err(error) = self.writer.append(shelf, &mut unwritten, next_id, limits) {
                let mut lost = self.failure.take().map_or(0, |(earlier, _)| earlier);
                // Reading memory does not fail.
                let _ = encoding::read(unwritten, |_| lost += 1);
                self.failure = Some((lost, format!("the disk refused them ({error})")));
            }
            batch.clear();
            batch.shrink_to(2 * BATCH);
        }
    }
}

impl Recorder {
    /// Sleeps until there is a call, a change of the limits, or a segment that has grown too old.
    pub(super) async fn keep_saving(self: Rc<Self>) {
        let mut config = self.config.clone();
        let mut expiry = self.prune().await;
        loop {
            let until_expiry = Duration::from_millis(expiry.unwrap_or(0).saturating_sub(time::now()));
            tokio::select! {
                () = self.became_due.notified() => {
                    let _ = tokio::time::timeout(DELAY, self.became_full.notified()).await;
                    self.save().await;
                    // No limit is shorter.
                    expiry.get_or_insert_with(|| time::now() + DAY);
                }
                () = tokio::time::sleep(until_expiry), if expiry.is_some() => expiry = self.prune().await,
                Ok(()) = config.changed() => expiry = self.prune().await,
            }
        }
    }

    /// Once this returns, every call that had ended is on the disk, or is counted as lost.
    pub(super) async fn save(&self) {
        let mut disk = self.disk.clone().lock_owned().await;
        self.is_due.set(false);
        std::mem::swap(&mut disk.batches, &mut self.waiting.borrow_mut());
        let next_id = self.next_id.get();
        let unannounced = self.announced.replace(next_id);
        if self.followers.receiver_count() > 0 {
            let news = [&self.running_from(unannounced)[..], &disk.batches[0], &disk.batches[1]].concat();
            // They may all have left by now.
            let _ = self.followers.send(news.into());
        }
        if disk.batches.iter().any(|batch| !batch.is_empty()) {
            let limits = self.policy().settings.clone();
            let written = blocking(move || {
                disk.write(next_id, &limits);
                Ok(disk)
            });
            let Ok(returned) = written.await else { return };
            disk = returned;
        }
        if let Some((calls, why)) = disk.failure.take() {
            self.lose(calls, why);
        }
    }

    /// Deletes the calls of these sessions.
    pub async fn forget(&self, sessions: Vec<String>) -> anyhow::Result<()> {
        self.save().await;
        let mut disk = self.disk.clone().lock_owned().await;
        blocking(move || disk.writer.forget(&sessions).context("the session is deleted, but not all of its calls"))
            .await
    }

    /// Says when there will be more to delete.
    async fn prune(&self) -> Option<Millis> {
        if !self.folder.0.exists() {
            return None;
        }
        let mut disk = self.disk.clone().lock_owned().await;
        let (next_id, _) = self.take_id();
        let limits = self.policy().settings.clone();
        let pruned = blocking(move || Ok(disk.writer.prune(next_id, &limits)?)).await;
        pruned.inspect_err(|error| tracing::warn!("cannot delete old calls from the record: {error:#}")).ok()?
    }
}
