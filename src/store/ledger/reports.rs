//! Reading the slices.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};
use rusqlite::Row;

use super::{Ledger, signed, unsigned};
use crate::domain::spend::costing::Slice;
use crate::domain::spend::ledger::Tokens;
use crate::domain::spend::periods::Blocks;
use crate::domain::spend::report::{By, Period, Report, Spender};
use crate::domain::spend::sum::Sum;
use crate::util::time::Millis;

const SLICE: &str = "at, model, input, output, cache_read, cache_write, cost, is_list_price, unpriced";
/// The column after those.
const NEXT: usize = 9;

impl Ledger {
    pub fn report(&self, period: Period, by: Option<By>) -> Result<Report> {
        let start = signed(period.start);
        let blocks = if by == Some(By::Block) { self.blocks()? } else { HashMap::new() };
        let mut report = Report::new(period, blocks);
        let mut spenders = HashMap::new();
        let mut query =
            self.connection.prepare(&format!("SELECT {SLICE}, session FROM slices WHERE at >= ? ORDER BY at"))?;
        let mut rows = query.query([start])?;
        while let Some(row) = rows.next()? {
            let session = row.get(NEXT)?;
            let spender = match spenders.entry(session) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(Rc::new(self.spender(session)?)),
            };
            report.add(session, spender, slice(row)?);
        }
        Ok(report)
    }

    fn spender(&self, session: i64) -> Result<Spender> {
        let found = self.all("SELECT kind, name, project, began_at FROM sessions WHERE id = ?", [session], |row| {
            Ok(Spender { kind: row.get(0)?, session: row.get(1)?, project: row.get(2)?, began_at: unsigned(row, 3)? })
        });
        found?.pop().context("a session has no row")
    }

    /// Of all history, since where a block begins depends on the one before it.
    fn blocks(&self) -> Result<HashMap<String, Blocks>> {
        let mut blocks = HashMap::<String, Blocks>::new();
        let mut query =
            self.connection.prepare("SELECT kind, at FROM slices CROSS JOIN sessions ON id = session ORDER BY at")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            blocks.entry(row.get(0)?).or_default().add(unsigned(row, 1)?);
        }
        Ok(blocks)
    }

    /// All that a session has spent, by the agent's own id for it.
    pub fn session_sum(&self, kind: &str, session: &str) -> Result<Sum> {
        let query =
            format!("SELECT {SLICE} FROM sessions CROSS JOIN slices ON id = session WHERE kind = ? AND name = ?");
        let mut sum = Sum::default();
        for slice in self.all(&query, [kind, session], slice)? {
            sum.add(&slice.sum());
        }
        Ok(sum)
    }

    /// The path and the problem of each transcript that has one and was written since a time, newest first.
    pub fn problems(&self, since: Millis) -> Result<Vec<(String, String)>> {
        let query =
            "SELECT path, problem FROM transcripts WHERE problem IS NOT NULL AND modified >= ? ORDER BY modified DESC";
        self.all(query, [signed(since).saturating_mul(1_000_000)], |row| row.try_into())
    }
}

fn slice(row: &Row) -> rusqlite::Result<Slice> {
    Ok(Slice {
        at: unsigned(row, 0)?,
        model: row.get_ref(1)?.as_str_or_null()?.map(Arc::from),
        tokens: Tokens {
            input: unsigned(row, 2)?,
            output: unsigned(row, 3)?,
            cache_read: unsigned(row, 4)?,
            cache_write: unsigned(row, 5)?,
        },
        cost_usd: row.get(6)?,
        is_list_price: row.get(7)?,
        unpriced: row.get(8)?,
    })
}
