//! What Happy sync keeps, and how it reads sessions.

use anyhow::Result;
use rusqlite::{OptionalExtension, params};
use serde_json::Value;

use super::documents::Collection;
use super::{Database, decode};
use crate::domain::happy::transcript::{Happening, Stretch, What};
use crate::domain::happy::{Member, Mirror, Progress, TURNS_OF_HISTORY, Tree};
use crate::domain::sessions::Observation;
use crate::domain::sessions::transcript::PastTurn;
use crate::util::time::Millis;

/// The acts of the phone that are remembered, so that the relay cannot have one done again.
const FINGERPRINTS_KEPT: u32 = 100_000;
/// A stretch ends once it has this many happenings, or this many bytes of messages.
const STRETCH_LENGTH: usize = 200;
const STRETCH_BYTES: usize = 512 << 10;
/// Of each session. Only the entries of these are looked at, so a stretch costs the same in a session of any length.
const STRETCH_TURNS: usize = 50;

/// A happening whose message has not been read yet.
struct Mark {
    at: Millis,
    session: String,
    run: String,
    kind: MarkKind,
}

enum MarkKind {
    Entry { rowid: i64, is_steer: bool },
    Turn(What),
}

impl Database {
    pub fn mirror(&self, session: &str) -> Result<Option<Mirror>> {
        self.document(Collection::Mirrors, session)
    }

    /// `done` is the fingerprint of the phone's message that this change has dealt with.
    pub fn save_mirror(&self, session: &str, mirror: &Mirror, done: Option<&str>) -> Result<()> {
        let change = self.0.unchecked_transaction()?;
        self.save_document(Collection::Mirrors, session, mirror)?;
        if let Some(fingerprint) = done {
            self.note_done(fingerprint)?;
        }
        Ok(change.commit()?)
    }

    pub fn delete_mirror(&self, session: &str) -> Result<()> {
        self.delete_document(Collection::Mirrors, session).map(drop)
    }

    pub fn delete_mirrors(&self) -> Result<()> {
        self.keep_newest_documents(Collection::Mirrors, 0)
    }

    pub fn is_done(&self, fingerprint: &str) -> Result<bool> {
        Ok(self.document::<Value>(Collection::PhoneActs, fingerprint)?.is_some())
    }

    pub fn note_done(&self, fingerprint: &str) -> Result<()> {
        self.save_document(Collection::PhoneActs, fingerprint, &Value::Bool(true))
    }

    pub fn forget_oldest_done(&self) -> Result<()> {
        self.keep_newest_documents(Collection::PhoneActs, FINGERPRINTS_KEPT)
    }

    pub fn has_message(&self, session: &str, id: &str) -> Result<bool> {
        Ok(!self.texts("SELECT id FROM entries WHERE session = ? AND id = ? LIMIT 1", [session, id])?.is_empty())
    }

    /// The sessions that have a mirror, and those that may need one.
    pub fn sessions_to_mirror(&self, changed_since: Millis) -> Result<Vec<String>> {
        self.texts(
            "SELECT id FROM conversations WHERE owner IS NULL AND is_archived = 0 AND updated_at >= ?
             UNION SELECT id FROM conversations WHERE is_running
             UNION SELECT id FROM documents WHERE shelf = 'mirrors'",
            [changed_since.cast_signed()],
        )
    }

    /// The session at the top of this one's tree. The tree of a workflow or an outside agent has none, so each of its
    /// sessions stands alone.
    pub fn top_of(&self, session: &str) -> Result<String> {
        let query = "SELECT id FROM conversations WHERE id = (SELECT root FROM conversations WHERE id = ?)";
        Ok(self.texts(query, [session])?.pop().unwrap_or_else(|| session.to_owned()))
    }

    /// The time from which a session is first mirrored.
    pub fn start_of_history(&self, session: &str) -> Result<Millis> {
        let query = "SELECT started_at - 1 FROM turns WHERE session = ? AND is_removed = 0
                     ORDER BY started_at DESC LIMIT 1 OFFSET ?";
        Ok(self.time(query, params![session, TURNS_OF_HISTORY - 1])?.unwrap_or(0).cast_unsigned())
    }

    /// `None` if there is no such session. It has the subagents that run, or have changed since their places.
    pub fn tree(&self, top: &str, sent: Option<&Progress>) -> Result<Option<Tree>> {
        let Some((top, observation)) = self.member(top)? else { return Ok(None) };
        let all: Vec<(String, i64, bool)> = self.rows(
            "SELECT id, updated_at, is_running FROM conversations WHERE root = ?1 AND id != ?1 ORDER BY rowid",
            [&top.row.id],
            |columns| columns.try_into().ok(),
        )?;
        let mut subagents = Vec::new();
        for (id, changed_at, is_running) in &all {
            if *is_running || sent.is_some_and(|sent| changed_at.cast_unsigned() > sent.reached(id)) {
                subagents.extend(self.member(id)?.map(|(member, _)| member));
            }
        }
        let has_exited = observation.is_some_and(|observation| observation.has_exited());
        Ok(Some(Tree { top, has_exited, subagents, all_subagents: all.len() }))
    }

    fn member(&self, id: &str) -> Result<Option<(Member, Option<Observation>)>> {
        let query = "SELECT row, facts, observation FROM conversations WHERE id = ? AND project != ''";
        let read = |columns: &rusqlite::Row| {
            Some((Member { row: decode(columns, 0)?, facts: decode(columns, 1)? }, decode(columns, 2)))
        };
        Ok(self.rows(query, [id], read)?.pop())
    }

    /// What has happened in a tree since its places. It never ends between two happenings of the same time.
    pub fn stretch(&self, tree: &Tree, sent: &Progress) -> Result<Stretch> {
        let mut marks = Vec::new();
        let mut stretch = Stretch::default();
        for Member { row, facts } in tree.members() {
            let after = sent.reached(&row.id);
            if facts.clock > after {
                let known_until = self.mark_happenings(&row.id, after, &mut marks)?;
                stretch.cut_at = stretch.cut_at.into_iter().chain(known_until).min();
            }
        }
        // A stable sort, so that a run's first message stays ahead of its start.
        marks.sort_by_key(|mark| mark.at);
        marks.retain(|mark| stretch.cut_at.is_none_or(|cut| mark.at <= cut));

        let mut bytes = 0;
        for Mark { at, session, run, kind } in marks {
            let is_full = stretch.happenings.len() >= STRETCH_LENGTH || bytes >= STRETCH_BYTES;
            if let Some(last) = stretch.happenings.last().filter(|last| is_full && last.at < at) {
                stretch.cut_at = Some(last.at);
                break;
            }
            let what = match kind {
                MarkKind::Turn(what) => what,
                MarkKind::Entry { rowid, is_steer } => {
                    let mut query =
                        self.0.prepare_cached("SELECT body, octet_length(body) FROM entries WHERE rowid = ?")?;
                    let found = query.query_row([rowid], |columns| Ok((decode(columns, 0), columns.get::<_, u32>(1)?)));
                    let Some((Some(message), size)) = found.optional()? else { continue };
                    bytes += size as usize;
                    if is_steer { What::Steer(message) } else { What::Message(message) }
                }
            };
            stretch.happenings.push(Happening { session, at, run, what });
        }
        Ok(stretch)
    }

    /// Adds the happenings of a session's next turns. If it has more turns, returns the time until which that is all.
    fn mark_happenings(&self, session: &str, after: Millis, marks: &mut Vec<Mark>) -> Result<Option<Millis>> {
        let mut turns: Vec<PastTurn> = self.records(
            "SELECT turn FROM turns WHERE session = ?1 AND is_removed = 0 AND started_at >= coalesce(
                 (SELECT max(started_at) FROM turns WHERE session = ?1 AND is_removed = 0 AND started_at <= ?2), 0
             ) ORDER BY started_at LIMIT ?3",
            params![session, after.cast_signed(), STRETCH_TURNS as u32 + 1],
        )?;
        let known_until = turns.get(STRETCH_TURNS).map(|next| next.started_at - 1);
        turns.truncate(STRETCH_TURNS);
        // Notices belong to no run.
        self.mark_entries(session, "", after, marks)?;
        for turn in turns {
            let run = turn.run_id.clone();
            self.mark_entries(session, &run, after, marks)?;
            let began = (Some(turn.started_at), What::TurnBegan);
            for (at, what) in [began, (turn.ended_at, What::TurnEnded(turn))] {
                if let Some(at) = at.filter(|at| *at > after) {
                    marks.push(Mark { at, session: session.to_owned(), run: run.clone(), kind: MarkKind::Turn(what) });
                }
            }
        }
        Ok(known_until)
    }

    /// A steer is stored when the agent is given it, so that is its time here.
    fn mark_entries(&self, session: &str, run: &str, after: Millis, marks: &mut Vec<Mark>) -> Result<()> {
        marks.extend(self.rows(
            "SELECT rowid, coalesce(steered_at, at) AS time, steered_at IS NOT NULL FROM entries
             WHERE session = ? AND run = ? AND sort IN (0, 2) AND time > ? ORDER BY +rowid",
            params![session, run, after.cast_signed()],
            |columns| {
                let (rowid, at, is_steer): (i64, i64, bool) = columns.try_into().ok()?;
                let kind = MarkKind::Entry { rowid, is_steer };
                Some(Mark { at: at.cast_unsigned(), session: session.to_owned(), run: run.to_owned(), kind })
            },
        )?);
        Ok(())
    }
}
