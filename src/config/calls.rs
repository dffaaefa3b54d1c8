//! `[calls]` in `mainstay.toml`: how much the record of calls keeps.

use super::reader::{Field, Problem};
use crate::util::time::{DAY, Millis};

const MOST_MEBIBYTES: u64 = 1024;
pub const MOST_DAYS: u64 = 365;

#[derive(Clone, PartialEq)]
pub struct CallSettings {
    pub max_bytes: u64,
    pub max_age: Millis,
    /// Of a call's arguments, and as much again of its result.
    pub payload_bytes: usize,
    /// The servers, and the folders of the plugins, whose arguments and results are not kept.
    pub no_payloads: Vec<String>,
}

impl Default for CallSettings {
    fn default() -> Self {
        Self { max_bytes: 64 << 20, max_age: 30 * DAY, payload_bytes: 8 << 10, no_payloads: Vec::new() }
    }
}

impl CallSettings {
    /// In place of a file that cannot be read: they keep no payload that it may forbid, and delete nothing that it may want.
    pub fn cautious() -> Self {
        Self { max_bytes: MOST_MEBIBYTES << 20, max_age: MOST_DAYS * DAY, payload_bytes: 0, no_payloads: Vec::new() }
    }

    pub(super) fn of(field: Field) -> Result<Self, Problem> {
        let table = field.table()?;
        table.only(&["max_mb", "max_days", "payload_kb", "no_payloads"])?;
        let whole = |key, range| table.get(key, |field| field.whole(range));
        let usual = Self::default();
        Ok(Self {
            max_bytes: whole("max_mb", 4..=MOST_MEBIBYTES)?.map_or(usual.max_bytes, |mebibytes| mebibytes << 20),
            max_age: whole("max_days", 1..=MOST_DAYS)?.map_or(usual.max_age, |days| days * DAY),
            payload_bytes: whole("payload_kb", 0..=256)?.map_or(usual.payload_bytes, |size| (size as usize) << 10),
            no_payloads: table.get("no_payloads", Field::strings)?.unwrap_or_default(),
        })
    }
}
