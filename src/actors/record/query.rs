//! Reading the record, off the actors' thread.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result};

use super::Recorder;
use crate::actors::blocking;
use crate::domain::calls::stats::Tally;
use crate::domain::calls::{CallId, Entry, Filter, Outcome};
use crate::store::record::{Folder, Shelf, encoding};
use crate::util::time::{self, Millis};

impl Recorder {
    /// What `view` makes of the `most` newest calls that the filter admits, newest first.
    pub async fn newest<T: Send + 'static>(
        &self,
        filter: Filter,
        most: usize,
        view: fn(&Entry) -> T,
    ) -> Result<Vec<T>> {
        self.search(filter, 0, most, view).await
    }

    pub async fn find<T: Send + 'static>(&self, id: CallId, view: fn(&Entry) -> T) -> Result<Option<T>> {
        let filter = Filter { before: Some(id.saturating_add(1)), ..Filter::default() };
        Ok(self.search(filter, id, 1, view).await?.pop())
    }

    /// Adds up the calls since a time, as far back as none is missing. Says too whether that cut the period short.
    pub async fn tally(&self, since: Millis) -> Result<(Tally, bool)> {
        let since = since.max(self.oldest_kept());
        let running = self.running_from(0);
        self.read(move |folder| {
            let complete_from = folder.complete_from()?;
            let lowest = complete_from.max(since * 1000);
            let mut tally = Tally::default();
            let mut unended = HashSet::new();
            encoding::read(&running[..], |call| _ = unended.insert(call.id))?;
            for shelf in Shelf::ALL {
                folder.scan(shelf, |call| {
                    if call.id >= lowest {
                        unended.remove(&call.id);
                        tally.add(call);
                    }
                    lowest
                })?;
            }
            encoding::read(&running[..], |call| {
                if call.id >= lowest && unended.contains(&call.id) {
                    tally.add(call);
                }
            })?;
            Ok((tally, complete_from > since * 1000))
        })
        .await
    }

    /// No call below the id `floor` is wanted.
    async fn search<T: Send + 'static>(
        &self,
        mut filter: Filter,
        floor: CallId,
        most: usize,
        view: fn(&Entry) -> T,
    ) -> Result<Vec<T>> {
        filter.since = filter.since.max(self.oldest_kept());
        // First, so that a call which ends meanwhile is seen twice and not missed.
        let running = self.running_from(floor);
        self.read(move |folder| {
            let mut found = BTreeMap::new();
            let mut lowest = floor.max(filter.since.saturating_mul(1000));
            let mut consider = |call: &Entry| {
                if call.id >= lowest && filter.admits(call) {
                    found.insert(call.id, view(call));
                    if found.len() > most {
                        found.pop_first();
                    }
                    if found.len() == most {
                        lowest = found.keys().next().copied().unwrap_or(lowest);
                    }
                }
                lowest
            };
            encoding::read(&running[..], |call| _ = consider(call))?;
            let may_have = |shelf: Shelf| match filter.outcome {
                Some(outcome) => outcome != Outcome::Running && Shelf::of(outcome) == shelf,
                None => !filter.failed || shelf == Shelf::Failed,
            };
            for shelf in Shelf::ALL.into_iter().filter(|shelf| may_have(*shelf)) {
                folder.scan(shelf, &mut consider)?;
            }
            Ok(found.into_values().rev().collect())
        })
        .await
    }

    /// A segment may hold older calls than this, until its newest is as old.
    fn oldest_kept(&self) -> Millis {
        time::now().saturating_sub(self.policy().settings.max_age)
    }

    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Folder) -> std::io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let place = self.readers.clone().acquire_owned().await?;
        self.save().await;
        let folder = self.folder.clone();
        blocking(move || {
            let _place = place;
            query(&folder).with_context(|| format!("cannot read {}", folder.0.display()))
        })
        .await
    }
}
