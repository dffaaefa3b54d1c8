//! The one way in which observed sessions change: by hook events, by reviews and by clients' actions, one turn at a time.
//!
//! A batch of events and the spool's offset must be stored in one transaction. That is why these sessions do not each
//! have an actor that owns their state.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use tokio::sync::Mutex;

use super::writer::Writer;
use crate::actors::session::Mutation;
use crate::actors::{Services, blocking};
use crate::agents::fold::{self, Fold, Folded};
use crate::agents::kinds::Kinds;
use crate::agents::{signs, spool};
use crate::config::watch::{Saves, Watcher};
use crate::domain::sessions::{Action, Observed};
use crate::store::Database;
use crate::util::refusal::{Refusable, require};
use crate::util::time::{self, Millis};
use crate::util::{files, text};

/// Under a flood of events, each transaction takes in this much of it.
const BATCH_INTERVAL: Duration = Duration::from_millis(20);
/// After a failure such as a full disk, and all the time if the spool cannot be watched.
const RETRY: Duration = Duration::from_secs(5);
/// How long an ended session is kept, with its prompts.
const ENDED_KEPT: Millis = 365 * time::DAY;
/// How long a session stays in the catalog after its last event.
const SILENT_LISTED: Millis = 7 * time::DAY;
/// How many offsets of deleted segments are left before they are cleared together.
const PRUNE_EVERY: u32 = 256;
/// How many sessions the start puts right in one transaction.
const MENDED_TOGETHER: usize = 500;

#[derive(Clone)]
pub struct Intake {
    services: Arc<Services>,
    turn: Arc<Mutex<Turn>>,
}

/// What only the holder of the turn may use.
struct Turn {
    services: Arc<Services>,
    writer: Writer,
    segments_done: u32,
    /// Kinds and events that have been warned about.
    undeclared: HashSet<(String, String)>,
    expired_at: Millis,
}

impl Intake {
    pub(super) fn new(services: Services, writer: Writer) -> Self {
        let services = Arc::new(services);
        let turn =
            Turn { services: services.clone(), writer, segments_done: 0, undeclared: HashSet::new(), expired_at: 0 };
        Self { services, turn: Arc::new(Mutex::new(turn)) }
    }

    pub(super) fn services(&self) -> &Services {
        &self.services
    }

    /// Runs in a task of its own, so that a caller that goes away cannot part a write from its announcement.
    async fn in_turn<T: 'static>(&self, work: impl AsyncFnOnce(&mut Turn) -> Result<T> + 'static) -> Result<T> {
        let turn = self.turn.clone();
        let done = actix::spawn(async move {
            let mut turn = turn.lock().await;
            turn.writer.catch_up().await?;
            work(&mut turn).await
        });
        done.await?
    }

    /// Makes each session's runs, questions and project fit its observation.
    pub(super) async fn mend(&self) -> Result<()> {
        self.in_turn(async |turn| {
            let unsettled = turn.services.store.run(|database| database.observed_unsettled()).await?;
            for sessions in unsettled.chunks(MENDED_TOGETHER) {
                turn.writer.write(Folded { changed: sessions.to_vec(), ..Folded::default() }, None).await?;
            }
            Ok(())
        })
        .await
    }

    /// Catches up with what happened while no daemon ran, and then applies events as they arrive.
    pub(super) async fn follow_spool(self) {
        let saves = Saves::default();
        let folder = self.services.places.spool();
        let mut watcher = Watcher::new(saves.clone()).ok();
        if let Err(error) = self.review(|database| database.observed_unended()).await {
            tracing::warn!("cannot bring observed sessions up to date yet: {error:#}");
        }
        loop {
            // A folder that cannot be made cannot be watched either, and is tried again.
            let _ = files::create_folder(&folder);
            let is_watched = watcher.as_mut().is_some_and(|watcher| watcher.watch([spool::current(&folder)]).is_ok());
            let drained =
                self.drain().await.inspect_err(|error| tracing::warn!("cannot apply hook events yet: {error:#}"));
            if is_watched && drained.is_ok() {
                tokio::time::sleep(BATCH_INTERVAL).await;
                saves.touched().await;
            } else {
                tokio::time::sleep(RETRY).await;
            }
        }
    }

    /// Applies every event that has been spooled so far.
    pub async fn drain(&self) -> Result<()> {
        self.in_turn(Turn::apply_spool).await
    }

    /// Applies one event behind all that are spooled. Returns the reason if it was dropped.
    pub async fn submit(&self, entry: spool::Entry<Value>) -> Result<Option<String>> {
        self.in_turn(async |turn| {
            turn.apply_spool().await?;
            let (folded, dropped) = turn.fold(vec![entry]).await?;
            turn.writer.write(folded, None).await?;
            Ok(dropped)
        })
        .await
    }

    /// Brings some sessions up to date with the spool and with what no hook reports, and returns them.
    pub async fn review<Q>(&self, which: Q) -> Result<Vec<Observed>>
    where
        Q: Fn(&Database) -> Result<Vec<Observed>> + Clone + Send + 'static,
    {
        self.in_turn(async |turn| turn.review(which).await).await
    }

    /// The same for the session with this id, which comes first, and its subagents.
    pub async fn review_tree(&self, id: String) -> Result<Vec<Observed>> {
        self.review(move |database| database.observed_tree(&id)).await
    }

    /// Ends the sessions of a detached launch that is over. With no `failure` to show, they leave the list at once.
    pub async fn end_launch(self, launch: String, failure: Option<String>) -> Result<()> {
        self.in_turn(async move |turn| {
            turn.apply_spool().await?;
            let journal = &turn.services.journal;
            let id = launch.clone();
            journal.write(Box::new(move |database| database.delete_launch(&id)));
            journal.settled().await?;
            let mut changed = journal.read(move |database| database.observed_of_launch(&launch)).await?;
            changed.retain(|session| !session.observation.ended || session.observation.gone);
            for Observed { observation, .. } in &mut changed {
                observation.lose(time::now());
                observation.gone = failure.is_some();
                if let Some(why) = &failure {
                    observation.fail(why);
                }
            }
            turn.writer.write(Folded { changed, ..Folded::default() }, None).await
        })
        .await
    }

    pub(in crate::actors::session) async fn act(&self, id: String, action: Action, mutation: Mutation) -> Refusable {
        Ok(self.in_turn(async |turn| turn.writer.act(id, action, mutation).await).await?)
    }

    /// Returns the ids of the session and of its subagents.
    pub(in crate::actors::session) async fn delete(&self, id: String) -> Refusable<Vec<String>> {
        let deleted = self.in_turn(async move |turn| {
            let top = id.clone();
            let tree = turn.review(move |database| database.observed_tree(&top)).await?;
            for Observed { key, observation, .. } in &tree {
                let has_agent = observation.process.is_some() || observation.detached_launch().is_some();
                // Its next event would only bring it back.
                require!(
                    !(has_agent && (observation.is_live() || observation.is_busy())),
                    Impossible,
                    "The agent of session {} is still running. End it first.",
                    text::shorten(&key.id, 100)
                );
            }
            let removed: Vec<_> = tree.into_iter().map(|session| session.key).collect();
            let mut ids: Vec<_> = removed.iter().map(|key| key.session_id()).collect();
            if ids.first() != Some(&id) {
                turn.writer.delete_damaged(&id);
                ids.insert(0, id);
            }
            turn.writer.write(Folded { removed, ..Folded::default() }, None).await?;
            Ok(ids)
        });
        Ok(deleted.await?)
    }
}

impl Turn {
    /// At most once a day, and only when something else has woken the daemon.
    fn expire_old_sessions(&mut self) {
        let now = time::now();
        if now.saturating_sub(self.expired_at) >= time::DAY {
            self.expired_at = now;
            let ended_before = now.saturating_sub(ENDED_KEPT);
            let silent_since = now.saturating_sub(SILENT_LISTED);
            let store = self.services.store.clone();
            let expire = move |database: &Database| database.expire_observed(ended_before);
            let mut has_more = store.run(expire);
            drop(store.try_write("which sessions are silent", move |database| {
                database.archive_silent_observed(silent_since)
            }));
            actix::spawn(async move {
                // What fails is tried again the next day.
                while let Ok(true) = has_more.await {
                    has_more = store.run(expire);
                }
            });
        }
    }

    async fn review<Q>(&mut self, which: Q) -> Result<Vec<Observed>>
    where
        Q: Fn(&Database) -> Result<Vec<Observed>> + Clone + Send + 'static,
    {
        // An agent's last events are spooled before it exits, so a process counts as lost only
        // if it was gone before the spool was applied. That takes a second round.
        let mut lost = HashSet::new();
        loop {
            self.apply_spool().await?;
            let stored = self.services.store.run(which.clone()).await?;
            let kinds = self.services.kinds.current();
            let lost_before = lost.clone();
            let look = blocking(move || {
                let mut dead = HashSet::new();
                let mut found = Folded::default();
                let mut sessions = stored;
                for session in sessions.iter_mut().filter(|session| !session.observation.ended) {
                    let before = session.clone();
                    found.began_waiting.extend(review(session, &kinds));
                    if before.observation.has_lost_process() {
                        dead.insert(session.key.clone());
                        if lost_before.contains(&session.key) && !session.observation.ended {
                            session.observation.lose(time::now());
                        }
                    }
                    if *session != before {
                        found.changed.push(session.clone());
                    }
                }
                Ok((sessions, found, dead))
            });
            let (sessions, found, dead) = look.await?;
            if lost.is_empty() && !dead.is_empty() {
                lost = dead;
                continue;
            }
            self.writer.write(found, None).await?;
            return Ok(sessions);
        }
    }

    async fn apply_spool(&mut self) -> Result<()> {
        self.expire_old_sessions();
        let folder = self.services.places.spool();
        // What is left from before goes first. Only then is more sealed, so that a spool which
        // cannot be applied stays within its limit.
        let left = folder.clone();
        let mut segments = blocking(move || Ok(spool::sealed(&left)?)).await?;
        for segment in &segments {
            self.apply_segment(segment).await?;
        }
        let last = segments.last().cloned();
        if let Some(segment) = blocking(move || Ok(spool::seal(&folder, last.as_ref())?)).await? {
            self.apply_segment(&segment).await?;
            segments.push(segment);
            if self.segments_done.is_multiple_of(PRUNE_EVERY) {
                drop(
                    self.services
                        .store
                        .try_write("the spool's offsets", move |database| database.prune_spool(&segments)),
                );
            }
            self.segments_done += 1;
        }
        Ok(())
    }

    async fn apply_segment(&mut self, segment: &str) -> Result<()> {
        let name = segment.to_owned();
        let path = self.services.places.spool().join(segment);
        let mut offset = self.services.store.run(move |database| database.spool_offset(&name)).await?;
        let read_from = |offset| {
            let file = path.clone();
            tokio::task::spawn_blocking(move || spool::read(&file, offset))
        };
        let mut reading = read_from(offset);
        loop {
            let batch = (&mut reading).await??;
            // The next batch is parsed while this one is applied.
            if !batch.is_last {
                reading = read_from(batch.end);
            }
            if batch.end > offset {
                let (folded, _) = self.fold(batch.entries).await?;
                self.writer.write(folded, Some((segment.to_owned(), batch.end))).await?;
            }
            offset = batch.end;
            if batch.is_last && batch.is_complete {
                return blocking(move || Ok(std::fs::remove_file(path)?)).await;
            } else if batch.is_last {
                return Ok(());
            }
        }
    }

    /// Returns what the entries do, and why the last that was dropped was.
    async fn fold(&mut self, entries: Vec<spool::Entry<Value>>) -> Result<(Folded, Option<String>)> {
        let mut kinds = self.services.kinds.current();
        // A bundle may have been registered, or mended, since the last reload.
        if entries.iter().any(|entry| kinds.get(&entry.kind).is_none()) {
            kinds = self.services.kinds.reload().await?;
        }
        let mut dropped = None;
        let mut events = Vec::new();
        for entry in entries {
            match self.decode(entry, &kinds) {
                Ok(event) => events.push(event),
                Err(why) => dropped = Some(why),
            }
        }
        let keys: HashSet<_> = events.iter().flat_map(fold::Event::keys).collect();
        let launches: HashSet<_> = events.iter().filter_map(fold::Event::launch).map(str::to_owned).collect();
        let known = self.services.store.run(move |database| {
            let mut known = Vec::new();
            for key in keys {
                known.extend(database.observed(&key)?);
            }
            for launch in launches {
                known.extend(database.observed_of_launch(&launch)?);
            }
            Ok(known)
        });
        let mut fold = Fold::new(known.await?);
        for event in events {
            if !fold.apply(event) {
                dropped = Some("it has no meaning for that session as it is now".to_owned());
            }
        }
        blocking(move || {
            let mut folded = fold.finish(time::now());
            for session in &mut folded.changed {
                folded.began_waiting.extend(review(session, &kinds));
            }
            Ok((folded, dropped))
        })
        .await
    }

    /// The error says why the entry is dropped.
    fn decode<'a>(&mut self, entry: spool::Entry<Value>, kinds: &'a Kinds) -> Result<fold::Event<'a>, String> {
        if kinds.get(&entry.kind).is_none() && self.undeclared.insert((entry.kind.clone(), String::new())) {
            tracing::warn!(kind = ?entry.kind, "events of this agent kind are dropped while it has no valid bundle");
        }
        let event = fold::Event::decode(entry, kinds)?;
        // The user's hooks also fire in a driven agent, whose session is counted already.
        if event.keys().any(|key| self.services.grants.drives(&key.kind, &key.id)) {
            return Err("Mainstay drives that session, and follows it without hooks".to_owned());
        }
        if let Some((kind, name)) = event.undeclared()
            && self.undeclared.insert((kind.clone(), name.clone()))
        {
            tracing::warn!("the agent kind {kind} sent {name}, which is absent from emits in its manifest");
        }
        Ok(event)
    }
}

/// This reads files. Returns the session if that shows a wait of which no hook has told.
fn review(session: &mut Observed, kinds: &Kinds) -> Option<Observed> {
    let wait_of =
        |Observed { observation, .. }: &Observed| observation.is_waiting().then(|| observation.question.clone());
    let before = wait_of(session);
    let signs = signs::read(session, kinds.get(&session.key.kind).map(AsRef::as_ref));
    session.review(signs, time::now());
    (session.observation.is_waiting() && wait_of(session) != before).then(|| session.clone())
}
