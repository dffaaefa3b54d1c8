//! Logs as streams of text: one child's, or those of all the instances that a server has and gets.

use std::collections::HashSet;
use std::time::Duration;

use actix::Addr;
use actix_web::web::Bytes;
use futures_util::stream::{self, LocalBoxStream, SelectAll};
use futures_util::{Stream, StreamExt};
use tokio::sync::watch;

use crate::actors::registry::{self, History, Record, Records, Registry};
use crate::domain::servers::naming;
use crate::domain::supervision::ChildId;
use crate::platform::log;

/// Breaks a long silence, which Node's `fetch` takes for a failure. No text has this byte.
const FILLER: &[u8] = b"\xFF";

pub fn with_filler(text: LocalBoxStream<'static, String>, silence: Duration) -> impl Stream<Item = Bytes> {
    stream::unfold(text, move |mut text| async move {
        let bytes = match tokio::time::timeout(silence, text.next()).await {
            Ok(next) => next?.into(),
            Err(_) => Bytes::from_static(FILLER),
        };
        Some((bytes, text))
    })
}

/// What is in the log, and then what is added. A line stands for whatever the log has dropped before it was read.
pub fn child(record: &Record) -> LocalBoxStream<'static, String> {
    let mut history = record.history.clone();
    history.mark_changed();
    // An instance may be gone by the time that its log is read, and `status` then no longer has the cause.
    let tells_failures = record.status.borrow().is_instance();
    let texts = stream::unfold((history, Cursor::default()), move |(mut history, mut cursor)| async move {
        loop {
            history.changed().await.ok()?;
            let text = cursor.news(&history.borrow_and_update(), tells_failures);
            if !text.is_empty() {
                return Some((text, (history, cursor)));
            }
        }
    });
    texts.boxed_local()
}

/// The logs of a group's members, present and to come, with a heading wherever the writer changes.
pub fn group(registry: Addr<Registry>, id: ChildId) -> LocalBoxStream<'static, String> {
    let (_, joined) = watch::channel(());
    let merger =
        Merger { registry, id, joined, known: HashSet::new(), logs: SelectAll::new(), writer: None, in_line: false };
    stream::unfold(merger, |mut merger| async { Some((merger.next().await?, merger)) }).boxed_local()
}

struct Merger {
    registry: Addr<Registry>,
    id: ChildId,
    /// Closed at first, which has the members looked up.
    joined: watch::Receiver<()>,
    /// The serials of the records that are followed, or have been read to their end.
    known: HashSet<u64>,
    logs: SelectAll<LocalBoxStream<'static, (Record, String)>>,
    /// The serial of the one that wrote last.
    writer: Option<u64>,
    in_line: bool,
}

impl Merger {
    async fn next(&mut self) -> Option<String> {
        loop {
            tokio::select! {
                _ = self.joined.changed() => self.look_for_members().await?,
                Some((record, text)) = self.logs.next() => return Some(self.attribute(&record, &text)),
            }
        }
    }

    async fn look_for_members(&mut self) -> Option<()> {
        let (records, joined) = self.registry.send(Records(self.id.clone())).await.ok()?;
        self.joined = joined;
        let known = std::mem::replace(&mut self.known, records.iter().map(|record| record.serial).collect());
        for record in records.into_iter().filter(|record| !known.contains(&record.serial)) {
            self.logs.push(child(&record).map(move |text| (record.clone(), text)).boxed_local());
        }
        Some(())
    }

    fn attribute(&mut self, record: &Record, text: &str) -> String {
        let status = record.status.borrow();
        let needs_heading = match self.writer.replace(record.serial) {
            Some(writer) => writer != record.serial,
            None => status.is_instance(),
        };
        let was_in_line = std::mem::replace(&mut self.in_line, !text.ends_with('\n'));
        if !needs_heading {
            return text.to_owned();
        }
        let users = naming::users(&status.agents, status.folder.as_deref());
        let heading = naming::heading(&status.id, &users, if record.removed_at.is_some() { "closed" } else { "" });
        format!("{}{heading}\n{text}", if was_in_line { "\n" } else { "" })
    }
}

#[derive(Default)]
struct Cursor {
    generation: u64,
    position: u64,
    in_line: bool,
    /// The last generation whose failure has been told.
    failed: u64,
}

impl Cursor {
    fn news(&mut self, history: &History, tells_failures: bool) -> String {
        let mut text = String::new();
        let failure = history.last_failure.as_ref().filter(|_| tells_failures);
        for run in history.previous.iter().chain([&history.current]) {
            if let Some((generation, exit)) = failure.filter(|(generation, _)| *generation < run.generation) {
                text += &self.tell_failure(*generation, &exit.reason);
            }
            text += &self.advance(run);
        }
        if let Some((generation, exit)) = failure {
            text += &self.tell_failure(*generation, &exit.reason);
        }
        text
    }

    fn tell_failure(&mut self, generation: u64, reason: &str) -> String {
        if std::mem::replace(&mut self.failed, generation) == generation {
            return String::new();
        }
        let line_end = if std::mem::take(&mut self.in_line) { "\n" } else { "" };
        format!("{line_end}[mainstay] Generation {generation} {reason}\n")
    }

    fn advance(&mut self, run: &registry::GenerationLog) -> String {
        let mut text = String::new();
        if run.generation > self.generation {
            text = format!("{}{}\n", if self.in_line { "\n" } else { "" }, log::heading(run.generation));
            self.generation = run.generation;
            self.position = 0;
        }
        if run.generation == self.generation {
            let missed = run.log.dropped_since(self.position);
            if missed > 0 {
                let is_in_line = text.is_empty() && self.in_line;
                text += &format!("{}{}\n", if is_in_line { "\n" } else { "" }, log::cut(missed));
            }
            text += run.log.since(self.position);
            self.position = run.log.end();
        }
        if !text.is_empty() {
            self.in_line = !text.ends_with('\n');
        }
        text
    }
}
