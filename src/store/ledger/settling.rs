//! Working out the slices of the sessions that have new entries, or of all when the prices have changed.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use rusqlite::{Row, params};

use super::{Ledger, signed, unsigned};
use crate::config::prices::Tariff;
use crate::domain::spend::costing::{Ancestry, Costing, Slice};
use crate::domain::spend::ledger::RunningCost;
use crate::domain::spend::prices::Prices;

/// How far up a fork of forks is followed for the running cost that it began with.
const MOST_ANCESTORS: usize = 64;
/// How many of those sessions' last running costs it may be.
const MOST_INHERITED: usize = 4;

impl Ledger {
    pub fn is_settled(&self, own_prices: &BTreeMap<String, Tariff>) -> Result<bool> {
        let query = "SELECT version = ? AND NOT EXISTS (SELECT 1 FROM sessions WHERE is_stale) FROM prices";
        Ok(self.connection.query_row(query, [Prices::version(own_prices)], |row| row.get(0))?)
    }

    /// `project_of` says which project a folder belongs to. Its answer is kept, since the folder may go.
    pub fn settle(&self, own_prices: &BTreeMap<String, Tariff>, project_of: impl Fn(&str) -> String) -> Result<()> {
        let version = Prices::version(own_prices);
        if self.execute("UPDATE prices SET version = ?1 WHERE version != ?1", [version])? > 0 {
            self.execute("UPDATE sessions SET is_stale = 1", [])?;
        }
        let query = "SELECT id, iif(project IS NULL, folder, NULL) FROM sessions WHERE is_stale";
        let stale = self.all(query, [], |row| <(i64, Option<String>)>::try_from(row))?;
        let prices = Prices::new(own_prices);
        let mut projects = HashMap::new();
        for (session, unplaced) in stale {
            let slices = self.work_out(session, &prices)?;
            self.replace_slices(session, &slices)?;
            let project =
                unplaced.map(|folder| &*projects.entry(folder).or_insert_with_key(|folder| project_of(folder)));
            self.execute(
                "UPDATE sessions SET project = coalesce(project, ?), began_at = ?, is_stale = 0 WHERE id = ?",
                params![project, slices.iter().map(|slice| signed(slice.at)).min(), session],
            )?;
        }
        Ok(())
    }

    fn work_out(&self, session: i64, prices: &Prices) -> Result<Vec<Slice>> {
        let query = "SELECT since, at, tokens, usd_by_model FROM running_costs WHERE session = ? ORDER BY at";
        let costs = self.all(query, [session], running_cost)?;
        let ancestry = if costs.is_empty() { Ancestry::default() } else { self.ancestry(session)? };
        let mut costing = Costing::new(prices, costs);
        for batch in self.batches_of(session)? {
            for response in self.batch(batch)?.responses() {
                costing.add(response);
            }
        }
        Ok(costing.finish(&ancestry))
    }

    fn ancestry(&self, mut session: i64) -> Result<Ancestry> {
        let mut ancestry = Ancestry::default();
        for _ in 0..MOST_ANCESTORS {
            let query = "SELECT parent, forked_at FROM sessions WHERE id = ? AND parent IS NOT NULL";
            let fork = self.all(query, [session], |row| <(i64, i64)>::try_from(row))?.pop();
            let Some((parent, forked_at)) = fork.filter(|_| ancestry.costs.len() < MOST_INHERITED) else { break };
            let query = "SELECT since, at, tokens, usd_by_model FROM running_costs WHERE session = ? AND at <= ?
                         ORDER BY at DESC LIMIT ?";
            ancestry.forked_at.get_or_insert(forked_at.cast_unsigned());
            ancestry.costs.extend(self.all(query, [parent, forked_at, MOST_INHERITED as i64], running_cost)?);
            session = parent;
        }
        Ok(ancestry)
    }

    fn replace_slices(&self, session: i64, slices: &[Slice]) -> Result<()> {
        self.execute("DELETE FROM slices WHERE session = ?", [session])?;
        let mut insert =
            self.connection.prepare_cached("INSERT INTO slices VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        for (number, Slice { at, model, tokens, cost_usd, is_list_price, unpriced }) in (0u32..).zip(slices) {
            insert.execute(params![
                signed(*at),
                session,
                number,
                model.as_deref(),
                signed(tokens.input),
                signed(tokens.output),
                signed(tokens.cache_read),
                signed(tokens.cache_write),
                cost_usd,
                is_list_price,
                unpriced,
            ])?;
        }
        Ok(())
    }
}

/// One that cannot be decoded has no costs, and so changes no response's.
fn running_cost(row: &Row) -> rusqlite::Result<RunningCost> {
    Ok(RunningCost {
        since: unsigned(row, 0)?,
        at: unsigned(row, 1)?,
        tokens: unsigned(row, 2)?,
        usd_by_model: serde_json::from_str(row.get_ref(3)?.as_str()?).unwrap_or_default(),
    })
}
