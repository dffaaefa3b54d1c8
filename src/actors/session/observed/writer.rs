//! Storing what has happened to observed sessions. Their state, their transcripts and the spool's offset change in one
//! transaction.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use actix::Addr;
use anyhow::Result;
use indexmap::IndexMap;

use super::owner::{ObservedSessions, Written};
use crate::actors::Services;
use crate::actors::projects::{Location, Projects};
use crate::actors::session::Mutation;
use crate::actors::session::outlet::SessionOutlet;
use crate::agents::fold::Folded;
use crate::domain::sessions::change::Change;
use crate::domain::sessions::observation::Key;
use crate::domain::sessions::{Action, Observed, Outlet, Session, Stored};
use crate::store::Damaged;
use crate::util::refusal::Refusal;

pub(super) struct Writer {
    pub services: Services,
    pub projects: Projects,
    pub outlet: Arc<SessionOutlet>,
    pub owner: Addr<ObservedSessions>,
    /// The disk has refused a change, so the database is behind.
    pub is_behind: bool,
}

/// A session's folder, and the project that has it.
type Placement = (Location, PathBuf);

impl Writer {
    /// Must come before anything is read. Events would otherwise be applied to an old state, or twice.
    pub async fn catch_up(&mut self) -> Result<()> {
        if self.is_behind { self.settle().await } else { Ok(()) }
    }

    async fn settle(&mut self) -> Result<()> {
        let stored = self.services.journal.settled().await;
        self.is_behind = stored.is_err();
        Ok(stored?)
    }

    pub async fn act(&mut self, id: String, action: Action, mutation: Mutation) -> Result<()> {
        let wanted = id.clone();
        let stored = self.services.store.run(move |database| database.session(&wanted)).await?;
        let mut session = Session::load(stored.ok_or_else(|| Refusal::unknown("session", &id))?, self.outlet.clone());
        session.apply(action, mutation)?;
        session.save();
        self.settle().await
    }

    /// For a session that cannot be loaded.
    pub fn delete_damaged(&self, id: &str) {
        self.outlet.store(id, Change::Delete);
    }

    /// `spool` is the segment that the events came from, and the offset after them.
    pub async fn write(&mut self, mut folded: Folded, spool: Option<(String, u64)>) -> Result<()> {
        if folded.changed.is_empty() && folded.removed.is_empty() && spool.is_none() {
            return Ok(());
        }
        self.add_subagents_of_ended(&mut folded.changed).await?;
        let Folded { mut changed, steps, removed, began_waiting } = folded;
        let mut stored = self.load(&changed, &removed).await?;
        mark_orphans(&mut changed, &stored);
        let mut placements = self.placements(&changed, &stored).await;

        // Nothing is awaited from here to the offset, which makes all of it one transaction.
        for key in &removed {
            match stored.remove(key) {
                Some(stored) => Session::load(stored, self.outlet.clone()).delete(),
                None => self.delete_damaged(&key.session_id()),
            }
        }
        let mut sessions = IndexMap::new();
        for observed in steps.into_iter().chain(changed.iter().cloned()) {
            let session = sessions.entry(observed.key.clone()).or_insert_with(|| match stored.remove(&observed.key) {
                Some(stored) => Session::load(stored, self.outlet.clone()),
                None => Session::first_observed(&observed, self.outlet.clone()),
            });
            if !observed.observation.unborn
                && let Some((location, cwd)) = placements.remove(&observed.key)
            {
                session.observe(observed.clone());
                session.place(location.project, location.workspace, cwd);
            }
            session.observe(observed);
        }
        let mut ended_runs = HashMap::new();
        for (key, mut session) in sessions {
            session.save();
            ended_runs.extend(session.take_ended_runs().pop().map(|end| (key, end)));
        }
        if let Some((segment, offset)) = spool {
            self.services.journal.write(Box::new(move |database| database.set_spool_offset(&segment, offset)));
        }

        // What the disk refuses is kept for another try, so it is announced either way.
        let outcome = self.settle().await;
        self.owner.send(Written { changed, removed, began_waiting, ended_runs }).await?;
        outcome
    }

    /// Adds the subagents that were at work in sessions that have just ended.
    async fn add_subagents_of_ended(&self, changed: &mut Vec<Observed>) -> Result<()> {
        let ended = changed.iter().filter(|session| session.observation.ended && session.observation.parent.is_none());
        let parents: Vec<_> = ended.map(|session| session.key.session_id()).collect();
        if parents.is_empty() {
            return Ok(());
        }
        let read = self.services.store.run(move |database| {
            parents.iter().map(|id| database.observed_running_subagents(id)).collect::<Result<Vec<_>>>()
        });
        let known: HashSet<_> = changed.iter().map(|session| session.key.clone()).collect();
        changed.extend(read.await?.into_iter().flatten().filter(|subagent| !known.contains(&subagent.key)));
        Ok(())
    }

    /// These sessions and their parents. One that cannot be decoded is left out, and so starts afresh.
    async fn load(&self, changed: &[Observed], removed: &[Key]) -> Result<HashMap<Key, Stored>> {
        let mut keys: HashSet<_> = changed.iter().map(|session| session.key.clone()).collect();
        keys.extend(changed.iter().filter_map(Observed::parent_key));
        keys.extend(removed.iter().cloned());
        let read = self.services.store.run(move |database| {
            let mut found = HashMap::new();
            for key in keys {
                match database.session(&key.session_id()) {
                    Ok(Some(stored)) if !stored.row.is_driven() => {
                        found.insert(key, stored);
                    }
                    Err(error) if !error.is::<Damaged>() => return Err(error),
                    Ok(_) | Err(_) => {}
                }
            }
            Ok(found)
        });
        read.await
    }

    /// For each session that is in no project yet. A subagent goes where its parent is.
    async fn placements(&self, changed: &[Observed], stored: &HashMap<Key, Stored>) -> HashMap<Key, Placement> {
        let placed = |key: &Key| stored.get(key).map(|stored| &stored.row).filter(|row| row.is_placed());
        let mut unplaced: Vec<_> =
            changed.iter().filter(|session| !session.observation.unborn && placed(&session.key).is_none()).collect();
        unplaced.sort_by_key(|session| session.observation.parent.is_some());
        let mut placements: HashMap<Key, Placement> = HashMap::new();
        for session in unplaced {
            let with_parent = session.parent_key().and_then(|parent| match placed(&parent) {
                Some(row) => Some((
                    Location { project: row.project_id.clone(), workspace: row.workspace_id.clone() },
                    row.cwd.clone(),
                )),
                None => placements.get(&parent).cloned(),
            });
            let placement = match with_parent {
                Some(placement) => Ok(placement),
                None => self.locate(session).await,
            };
            match placement {
                Ok(placement) => {
                    placements.insert(session.key.clone(), placement);
                }
                Err(error) => tracing::warn!("an agent's session cannot be put in the catalog yet: {error:#}"),
            }
        }
        placements
    }

    async fn locate(&self, Observed { observation, .. }: &Observed) -> Result<Placement> {
        let named = observation.first_cwd.as_ref().or(observation.cwd.as_ref()).map(PathBuf::from);
        let named = named.filter(|cwd| cwd.is_absolute()).unwrap_or_else(|| self.services.places.home.clone());
        let cwd = tokio::fs::canonicalize(&named).await.ok().filter(|real| real.to_str().is_some()).unwrap_or(named);
        Ok((self.projects.locate(cwd.clone(), None).await?, cwd))
    }
}

/// A subagent has no child under the registry that would notice its end, so its run ends with its session.
fn mark_orphans(changed: &mut [Observed], stored: &HashMap<Key, Stored>) {
    let mut has_ended = HashMap::new();
    for (key, stored) in stored {
        has_ended.insert(key.clone(), stored.observation.as_ref().is_some_and(|observation| observation.ended));
    }
    has_ended.extend(changed.iter().map(|session| (session.key.clone(), session.observation.ended)));
    for subagent in changed.iter_mut().filter(|session| session.observation.is_busy()) {
        subagent.observation.orphaned =
            subagent.parent_key().is_some_and(|parent| has_ended.get(&parent) == Some(&true));
    }
}
