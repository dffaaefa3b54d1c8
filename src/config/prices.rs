//! What a model's tokens cost, as the table of list prices and `[prices.MODEL]` of `mainstay.toml` give it.

use serde::{Deserialize, Serialize};

use super::reader::{Field, Problem, Table};

const RATES: [&str; 6] = ["input", "output", "cache_read", "cache_write", "cache_write_1h", "searches"];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Tariff {
    pub rates: Rates,
    pub long_context: Option<LongContext>,
}

/// In dollars for a million tokens, or a thousand searches.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    pub cache_write_1h: Option<f64>,
    pub searches: Option<f64>,
}

/// The rates of all of a request whose whole input, cache included, is more tokens than `above`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct LongContext {
    pub above: u64,
    pub rates: Rates,
}

impl Tariff {
    pub(super) fn of(table: &Table) -> Result<Self, Problem> {
        table.only(&[&RATES[..], &["long_context"]].concat())?;
        let long_context = table.get("long_context", |field| LongContext::of(&field.table()?))?;
        Ok(Self { rates: Rates::of(table)?, long_context })
    }
}

impl LongContext {
    fn of(table: &Table) -> Result<Self, Problem> {
        table.only(&[&RATES[..], &["above"]].concat())?;
        let above = table.get("above", |field| field.whole(1..=u32::MAX.into()))?;
        Ok(Self { above: above.ok_or_else(|| table.problem("needs the key above"))?, rates: Rates::of(table)? })
    }
}

impl Rates {
    fn of(table: &Table) -> Result<Self, Problem> {
        let rate = |name| table.get(name, Field::dollars);
        let required = |name| rate(name)?.ok_or_else(|| table.problem(&format!("needs the key {name}")));
        Ok(Self {
            input: required("input")?,
            output: required("output")?,
            cache_read: rate("cache_read")?,
            cache_write: rate("cache_write")?,
            cache_write_1h: rate("cache_write_1h")?,
            searches: rate("searches")?,
        })
    }
}
