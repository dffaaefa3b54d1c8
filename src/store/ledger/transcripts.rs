//! How far each transcript has been read, and what becomes of the entries of one that changes or goes.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use rusqlite::params;
use serde_json::Value;

use super::{Ledger, signed, unsigned};
use crate::domain::spend::ledger::{Response, Stamp};

/// A transcript's row.
pub struct Transcript {
    pub(super) id: i64,
    pub cursor: Value,
    pub problem: Option<String>,
}

/// Where a reading of a transcript has ended.
pub struct Progress {
    pub stamp: Stamp,
    pub cursor: Value,
    /// Why some of its use may be missing.
    pub problem: Option<String>,
}

impl Ledger {
    /// How each of a kind's transcripts looked when it was last read.
    pub fn stamps(&self, kind: &str) -> Result<HashMap<String, Stamp>> {
        let query = "SELECT path, size, modified FROM transcripts WHERE kind = ? AND path IS NOT NULL";
        let read =
            |row: &rusqlite::Row| Ok((row.get(0)?, Stamp { size: unsigned(row, 1)?, modified_nanos: row.get(2)? }));
        Ok(self.all(query, [kind], read)?.into_iter().collect())
    }

    /// Adds its row if it has none.
    pub fn transcript(&self, kind: &str, path: &str) -> Result<Transcript> {
        self.execute("INSERT OR IGNORE INTO transcripts (kind, path) VALUES (?, ?)", [kind, path])?;
        let found =
            self.all("SELECT id, cursor, problem FROM transcripts WHERE kind = ? AND path = ?", [kind, path], |row| {
                let cursor = serde_json::from_str(row.get_ref(1)?.as_str()?).unwrap_or_default();
                Ok(Transcript { id: row.get(0)?, cursor, problem: row.get(2)? })
            });
        found?.pop().context("a transcript has no row")
    }

    pub fn save_progress(&self, transcript: &Transcript, Progress { stamp, cursor, problem }: &Progress) -> Result<()> {
        self.execute(
            "UPDATE transcripts SET size = ?, modified = ?, cursor = ?, problem = ? WHERE id = ?",
            params![signed(stamp.size), stamp.modified_nanos, cursor.to_string(), problem, transcript.id],
        )?;
        Ok(())
    }

    /// Keeps a transcript's entries, but has the next reading replace them however the file changes meanwhile.
    pub fn distrust_cursor(&self, kind: &str, path: &str) -> Result<()> {
        let statement = "UPDATE transcripts SET cursor = 'null', modified = 0 WHERE kind = ? AND path = ?";
        self.execute(statement, [kind, path]).map(drop)
    }

    /// Before a bundle's transcript is read from its start again.
    pub fn remove_entries(&self, transcript: &Transcript) -> Result<()> {
        let id = [transcript.id];
        let sessions = "SELECT id FROM sessions WHERE transcript = ? AND transcript != 0";
        self.execute(&format!("DELETE FROM batches WHERE session IN ({sessions})"), id)?;
        self.execute(&format!("UPDATE sessions SET is_stale = 1 WHERE id IN ({sessions})"), id)?;
        self.execute("UPDATE transcripts SET opening = NULL WHERE id = ?", id).map(drop)
    }

    /// After a bundle's entries have been recorded. `folder` is where its probe says that the agent worked.
    pub fn close_entries(&self, transcript: &Transcript, folder: Option<&str>) -> Result<()> {
        self.execute(
            "UPDATE transcripts SET folder = ? WHERE id = ? AND folder IS NULL",
            params![folder, transcript.id],
        )?;
        self.execute(
            "UPDATE sessions SET folder = transcripts.folder, is_stale = 1 FROM transcripts
             WHERE transcripts.id = ?1 AND transcript = ?1 AND transcript != 0
               AND sessions.folder IS NULL AND transcripts.folder IS NOT NULL",
            [transcript.id],
        )?;
        self.remove_moved_entries(transcript.id)
    }

    /// What it said was spent stays.
    pub fn note_gone(&self, kind: &str, path: &str) -> Result<()> {
        self.execute("DELETE FROM transcripts WHERE kind = ? AND path = ? AND opening IS NULL", [kind, path])?;
        let detach = "UPDATE transcripts SET path = NULL, cursor = 'null', problem = NULL WHERE kind = ? AND path = ? RETURNING id";
        for id in self.all(detach, [kind, path], |row| row.get(0))? {
            self.remove_moved_entries(id)?;
        }
        Ok(())
    }

    /// A bundle's entries have no ids. So that a file which is moved, or comes back, counts once, one that has gone
    /// loses each entry that is also in a file with the same opening. This transcript may be either of the two.
    fn remove_moved_entries(&self, transcript: i64) -> Result<()> {
        let pairs = "SELECT iif(own.path IS NULL, own.id, other.id), iif(own.path IS NULL, other.id, own.id)
                     FROM transcripts own JOIN transcripts other ON other.opening = own.opening AND +other.kind = own.kind
                     WHERE own.id = ? AND (own.path IS NULL) != (other.path IS NULL)";
        for (gone, present) in self.all(pairs, [transcript], |row| <(i64, i64)>::try_from(row))? {
            let likeness =
                |response: &Response| (response.at, response.tokens.total(), response.cost_usd.map(f64::to_bits));
            let mut moved = HashSet::new();
            for batch in self.batches_owned_by(present)? {
                moved.extend(self.batch(batch)?.responses().map(|response| likeness(&response)));
            }
            for batch in self.batches_owned_by(gone)? {
                let mut batch = self.batch(batch)?;
                batch.retain(|response| !moved.contains(&likeness(response)));
                self.save_batch(&batch)?;
            }
        }
        Ok(())
    }

    fn batches_owned_by(&self, transcript: i64) -> Result<Vec<i64>> {
        let query = "SELECT batches.id FROM sessions CROSS JOIN batches ON session = sessions.id
                     WHERE transcript = ? AND transcript != 0";
        self.all(query, [transcript], |row| row.get(0))
    }
}
