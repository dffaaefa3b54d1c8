//! Format 6: spend moves to a database of its own.
//!
//! The ledger is written whole before the old tables go, so a start that is cut short finds it either empty or done.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use rusqlite::{Row, Transaction};

use crate::domain::spend::ledger::{Entry, Response, RunningCost, Session, Stamp, Tokens};
use crate::store::ledger::{Ledger, Progress};

/// Their entries had ids. Their transcripts are read again, for what the old tables left out.
const BUILT_IN: [&str; 2] = ["claude", "codex"];

struct OldTranscript {
    id: i64,
    kind: String,
    path: String,
    progress: Progress,
    origin: Option<String>,
}

pub fn apply(database: &Transaction) -> Result<()> {
    let transcripts = old_transcripts(database)?;
    if !transcripts.is_empty() {
        let path = Path::new(database.path().context("the database has no path")?).with_file_name("spend.sqlite");
        let ledger = Ledger::open(&path)?;
        if ledger.is_empty()? {
            ledger
                .change(|| transcripts.iter().try_for_each(|transcript| carry_over(database, &ledger, transcript)))?;
        }
    }
    Ok(database.execute_batch("DROP TABLE spend; DROP TABLE transcripts")?)
}

fn old_transcripts(database: &Transaction) -> Result<Vec<OldTranscript>> {
    // A fork's transcript is written after its parent's, whose responses it copies.
    let mut query =
        database.prepare("SELECT id, kind, path, size, modified, cursor, origin FROM transcripts ORDER BY modified")?;
    let rows = query.query_map([], |row| {
        let stamp = Stamp { size: count(row, 3)?, modified_nanos: row.get(4)? };
        let cursor = serde_json::from_str(row.get_ref(5)?.as_str()?).unwrap_or_default();
        let progress = Progress { stamp, cursor, problem: None };
        Ok(OldTranscript { id: row.get(0)?, kind: row.get(1)?, path: row.get(2)?, progress, origin: row.get(6)? })
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}

fn carry_over(database: &Transaction, ledger: &Ledger, old: &OldTranscript) -> Result<()> {
    let mut recorder = ledger.recorder(&old.kind, &old.path);
    let mut transcript = None;
    if !BUILT_IN.contains(&old.kind.as_str()) {
        recorder = recorder.owned_by(transcript.insert(ledger.transcript(&old.kind, &old.path)?));
    }
    let mut running_costs = BTreeMap::<(String, u64), BTreeMap<String, f64>>::new();
    let mut query = database.prepare_cached(
        "SELECT at, thread, model, input, output, cache_read, cache_write, cost, response, CAST(series AS INTEGER), after
         FROM spend WHERE transcript = ? ORDER BY at",
    )?;
    let mut rows = query.query([old.id])?;
    while let Some(row) = rows.next()? {
        let (model, cost_usd): (Option<String>, Option<f64>) = (row.get(2)?, row.get(7)?);
        if let Some(after) = row.get(10)? {
            running_costs.entry((after, count(row, 9)?)).or_default().extend(model.zip(cost_usd));
            continue;
        }
        let tokens = Tokens {
            input: count(row, 3)?,
            output: count(row, 4)?,
            cache_read: count(row, 5)?,
            cache_write: count(row, 6)?,
        };
        let session = Session { id: row.get(1)?, folder: old.origin.clone() };
        let response = Response { at: count(row, 0)?, model, tokens, cost_usd, ..Response::default() };
        let id: Option<String> = row.get(8)?;
        let id = transcript.is_none().then(|| id.unwrap_or_else(|| response.made_up_id()));
        recorder.record(Entry::Response { id, session, response })?;
    }
    for ((after, since), usd_by_model) in running_costs {
        recorder.record(Entry::RunningCost {
            after,
            cost: RunningCost { since, usd_by_model, ..RunningCost::default() },
        })?;
    }
    recorder.finish()?;
    if let Some(transcript) = transcript {
        ledger.save_progress(&transcript, &old.progress)?;
        ledger.close_entries(&transcript, old.origin.as_deref())?;
    }
    Ok(())
}

fn count(row: &Row, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}
