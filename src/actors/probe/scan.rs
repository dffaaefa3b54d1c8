//! One scan of a kind's transcripts. A file that fails keeps its entries and its cursor, is tried again next time, and
//! costs no other file its turn.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use futures_util::StreamExt;
use serde_json::Value;

use crate::actors::registry::Link;
use crate::actors::{Services, blocking};
use crate::agents::kinds::Kind;
use crate::agents::native::Adapter;
use crate::agents::probes::{self, Prober};
use crate::agents::transcripts::{self, Changes, Unread};
use crate::domain::spend::reply::Reading;
use crate::store::ledger::{Ledger, Progress};
use crate::util::{text, time};

const PROBES_AT_ONCE: usize = 8;
/// A scan gives up after this many timeouts, since someone may be waiting for it.
const MOST_HANGS: usize = 8;
/// A long scan commits after this, and then each time that it has run twice as long. Each commit rewrites the index of
/// responses, so commits at even steps would cost more than the entries do.
const FIRST_COMMIT: Duration = Duration::from_secs(5);
/// The entries between two looks at the clock.
const ENTRIES_A_LOOK: usize = 4096;

#[derive(Clone)]
pub struct Scan {
    pub link: Link,
    pub services: Services,
    pub kind: Arc<Kind>,
}

impl Scan {
    /// An error is a phrase whose subject is the probe.
    pub async fn run(&self, prober: &Prober<'_>) -> Result<()> {
        let spending = &self.services.spending;
        let kind = self.kind.clone();
        let known = spending.read(move |ledger| ledger.map(|ledger| ledger.stamps(kind.name())).transpose()).await?;
        let (kind, places) = (self.kind.clone(), self.services.places.clone());
        let find = move || Ok(transcripts::changes(&kind, &places.home, known.unwrap_or_default(), time::now()));
        let Changes { unread, gone } = blocking(find).await?;
        if !gone.is_empty() {
            let kind = self.kind.clone();
            spending.write(move |ledger| gone.iter().try_for_each(|path| ledger.note_gone(kind.name(), path))).await?;
        }
        let total = unread.len();
        let failures = match self.kind.adapter {
            _ if unread.is_empty() => Vec::new(),
            Some(adapter) => {
                let (link, kind) = (self.link.clone(), self.kind.clone());
                let read = move |ledger: &Ledger| {
                    BuiltInScan { ledger, link, kind, adapter, commits: Commits::new() }.run(unread)
                };
                spending.write(read).await?
            }
            None => self.probe_all(prober, unread).await,
        };
        spending.settle().await?;
        for failure in &failures {
            self.link.remark(failure);
        }
        match failures.first() {
            Some(first) => bail!("failed on {} of {total} changed files, first on {first}", failures.len()),
            None => Ok(()),
        }
    }

    /// Returns the failures.
    async fn probe_all(&self, prober: &Prober<'_>, mut files: Vec<Unread>) -> Vec<String> {
        // In no fixed order, so that files on which the probe hangs cannot keep the same others waiting for ever.
        fastrand::shuffle(&mut files);
        let hangs = Cell::new(0);
        let goes_on = |_: &Unread| std::future::ready(!self.link.is_ending() && hangs.get() < MOST_HANGS);
        let probes = futures_util::stream::iter(files).take_while(goes_on).map(async |file| {
            let (path, has_only_grown, began) = (file.path.clone(), file.has_only_grown, Instant::now());
            let failure = format!("{path}: {:#}", self.probe(prober, file).await.err()?);
            hangs.set(hangs.get() + usize::from(began.elapsed() >= probes::TIMEOUT));
            if !has_only_grown {
                let kind = self.kind.clone();
                // If this fails too, the file still differs from its stamp.
                let _ = self.services.spending.write(move |ledger| ledger.distrust_cursor(kind.name(), &path)).await;
            }
            Some(failure)
        });
        probes.buffer_unordered(PROBES_AT_ONCE).filter_map(std::future::ready).collect().await
    }

    /// The entries and the cursor change in one transaction, so nothing is lost or counted twice.
    async fn probe(&self, prober: &Prober<'_>, Unread { path, stamp, has_only_grown }: Unread) -> Result<()> {
        let spending = &self.services.spending;
        let mut cursor = Value::Null;
        if has_only_grown {
            let (kind, path) = (self.kind.clone(), path.clone());
            cursor = spending.write(move |ledger| Ok(ledger.transcript(kind.name(), &path)?.cursor)).await?;
        }
        // With no cursor a probe starts from the top, so what it gives is not an addition.
        let replaces = cursor.is_null();
        let Reading { entries, cursor, origin, bad_timestamps } =
            prober.spend(path.as_ref(), &cursor).await.map_err(|why| anyhow!("it {why}"))?.into();
        let problem = bad_timestamps.first().map(|bad| {
            format!("has entries with a timestamp such as {:?}, which is not RFC 3339", text::shorten(bad, 60))
        });
        let kind = self.kind.clone();
        let store = move |ledger: &Ledger| {
            let mut transcript = ledger.transcript(kind.name(), &path)?;
            if replaces {
                ledger.remove_entries(&transcript)?;
            }
            // A probe tells only of what it has just read.
            let problem = problem.or(transcript.problem.take().filter(|_| !replaces));
            let default_session = transcripts::default_session(&kind, &path);
            let mut recorder = ledger.recorder(kind.name(), &default_session).owned_by(&transcript);
            let now = time::now();
            entries.into_iter().try_for_each(|entry| recorder.record(entry.read_at(now)))?;
            recorder.finish()?;
            ledger.save_progress(&transcript, &Progress { stamp, cursor, problem })?;
            ledger.close_entries(&transcript, origin.as_deref())
        };
        spending.write(store).await
    }
}

/// A built-in kind's files are read straight into the ledger. Their entries have ids, so a commit can come at any point.
struct BuiltInScan<'a> {
    ledger: &'a Ledger,
    link: Link,
    kind: Arc<Kind>,
    adapter: &'static dyn Adapter,
    commits: Commits,
}

/// When a scan keeps what it has read so far.
struct Commits {
    began: Instant,
    due_after: Duration,
    entries: usize,
}

impl Commits {
    fn new() -> Self {
        Self { began: Instant::now(), due_after: FIRST_COMMIT, entries: 0 }
    }

    /// Asked once for each entry.
    fn is_one_due(&mut self) -> bool {
        self.entries += 1;
        let is_due = self.entries.is_multiple_of(ENTRIES_A_LOOK) && self.began.elapsed() >= self.due_after;
        if is_due {
            self.due_after = 2 * self.began.elapsed();
        }
        is_due
    }
}

impl BuiltInScan<'_> {
    /// Returns the failures of single files.
    fn run(mut self, files: Vec<Unread>) -> Result<Vec<String>> {
        let mut failures = Vec::new();
        for file in files {
            if self.link.is_ending() {
                break;
            }
            failures.extend(self.read(&file)?.map(|why| format!("{}: {why}", file.path)));
        }
        Ok(failures)
    }

    /// Returns why the file could not be read, if it could not. An error is the ledger's.
    fn read(&mut self, Unread { path, stamp, has_only_grown }: &Unread) -> Result<Option<String>> {
        let mut transcript = self.ledger.transcript(self.kind.name(), path)?;
        let cursor = if *has_only_grown { transcript.cursor.take() } else { Value::Null };
        let default_session = transcripts::default_session(&self.kind, path);
        let mut recorder = self.ledger.recorder(self.kind.name(), &default_session);
        let mut recorded = Ok(());
        let now = time::now();
        let read = self.adapter.read_usage(path.as_ref(), cursor, &mut |entry| {
            recorded = recorder.record(entry.read_at(now));
            if recorded.is_ok() && self.commits.is_one_due() {
                recorded = recorder.commit();
            }
            ensure!(recorded.is_ok() && !self.link.is_ending(), "the scan was cut short");
            Ok(())
        });
        recorded?;
        recorder.finish()?;
        match read {
            Ok(end) => {
                self.ledger.save_progress(
                    &transcript,
                    &Progress { stamp: *stamp, cursor: end.cursor, problem: end.problem },
                )?;
                Ok(None)
            }
            Err(_) if self.link.is_ending() => Ok(None),
            Err(error) => Ok(Some(format!("{error:#}"))),
        }
    }
}
