//! What a bundle's spend probe answers.

use serde::Deserialize;
use serde_json::Value;

use super::ledger::{Entry, Response, Session, Tokens};
use crate::util::json::Keyed;
use crate::util::text::unless_blank;
use crate::util::time::parse_time;

#[derive(Deserialize)]
pub struct Reply {
    #[serde(default)]
    entries: Vec<Keyed<Reported>>,
    #[serde(default)]
    cursor: Value,
    origin: Option<String>,
}

#[derive(Deserialize)]
struct Reported {
    timestamp: String,
    cost_usd: Option<f64>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read: Option<u64>,
    cache_write: Option<u64>,
    thread_id: Option<String>,
    model: Option<String>,
}

/// What a probe has read of one transcript.
#[derive(Default)]
pub struct Reading {
    pub entries: Vec<Entry>,
    pub cursor: Value,
    pub origin: Option<String>,
    /// Timestamps that could not be read. Their entries are left out.
    pub bad_timestamps: Vec<String>,
}

impl From<Reply> for Reading {
    fn from(Reply { entries, cursor, origin }: Reply) -> Self {
        let mut reading = Self { cursor, origin: unless_blank(origin), ..Self::default() };
        for Keyed(entry) in entries {
            let Some(at) = parse_time(&entry.timestamp) else {
                reading.bad_timestamps.push(entry.timestamp);
                continue;
            };
            let tokens = Tokens {
                input: entry.input_tokens.unwrap_or_default(),
                output: entry.output_tokens.unwrap_or_default(),
                cache_read: entry.cache_read.unwrap_or_default(),
                cache_write: entry.cache_write.unwrap_or_default(),
            };
            let model = unless_blank(entry.model);
            reading.entries.push(Entry::Response {
                id: None,
                session: Session { id: unless_blank(entry.thread_id), folder: None },
                response: Response { at, model, tokens, cost_usd: entry.cost_usd, ..Response::default() },
            });
        }
        reading
    }
}
