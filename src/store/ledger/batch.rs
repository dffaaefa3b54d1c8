//! Some hundreds of one session's responses, as one row. A row for each would be most of the cost of a scan.

use anyhow::{Context, Result};
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::domain::spend::ledger::{Response, Speed, Tokens};
use crate::util::time::Millis;

/// A batch is written whole whenever one of its responses changes.
const FULL: usize = 512;

pub(super) struct Batch {
    pub id: i64,
    pub session: i64,
    pub is_changed: bool,
    body: Body,
}

/// On disk it is in postcard's encoding, which has no names: any change to these two types needs a migration.
#[derive(Default, Serialize, Deserialize)]
struct Body {
    models: Vec<Option<String>>,
    responses: Vec<Packed>,
}

#[derive(Serialize, Deserialize)]
struct Packed {
    /// 0 for a response that has no id.
    #[serde(with = "postcard::fixint::le")]
    key: u64,
    at: Millis,
    /// A position in `models`.
    model: usize,
    /// Input, output, cache read and cache write.
    tokens: [u64; 4],
    cache_write_1h: u64,
    searches: u64,
    speed: u8,
    is_regional: bool,
    is_aside: bool,
    is_several: bool,
    cost_usd: Option<f64>,
}

impl Body {
    fn pack(&mut self, key: u64, response: &Response) -> Packed {
        let known = self.models.iter().position(|model| *model == response.model);
        let model = known.unwrap_or_else(|| {
            self.models.push(response.model.clone());
            self.models.len() - 1
        });
        let Response { at, tokens, cache_write_1h, searches, is_regional, is_aside, is_several, cost_usd, .. } =
            *response;
        let tokens = [tokens.input, tokens.output, tokens.cache_read, tokens.cache_write];
        let speed = response.speed as u8;
        Packed { key, at, model, tokens, cache_write_1h, searches, speed, is_regional, is_aside, is_several, cost_usd }
    }

    fn unpack(&self, packed: &Packed) -> Response {
        let Packed { at, cache_write_1h, searches, is_regional, is_aside, is_several, cost_usd, .. } = *packed;
        let [input, output, cache_read, cache_write] = packed.tokens;
        Response {
            at,
            model: self.models.get(packed.model).cloned().flatten(),
            tokens: Tokens { input, output, cache_read, cache_write },
            cache_write_1h,
            searches,
            speed: Speed::ALL.into_iter().find(|speed| *speed as u8 == packed.speed).unwrap_or_default(),
            is_regional,
            is_aside,
            is_several,
            cost_usd,
        }
    }
}

impl Batch {
    pub fn is_full(&self) -> bool {
        self.body.responses.len() >= FULL
    }

    pub fn responses(&self) -> impl Iterator<Item = Response> {
        self.body.responses.iter().map(|packed| self.body.unpack(packed))
    }

    pub fn get(&self, key: u64) -> Option<Response> {
        self.body.responses.iter().rfind(|packed| packed.key == key).map(|packed| self.body.unpack(packed))
    }

    pub fn add(&mut self, key: u64, response: &Response) {
        let packed = self.body.pack(key, response);
        self.body.responses.push(packed);
        self.is_changed = true;
    }

    pub fn remove(&mut self, key: u64) {
        if let Some(position) = self.body.responses.iter().rposition(|packed| packed.key == key) {
            self.body.responses.remove(position);
            self.is_changed = true;
        }
    }

    /// Only for responses that have no ids.
    pub fn retain(&mut self, keep: impl Fn(&Response) -> bool) {
        for packed in std::mem::take(&mut self.body.responses) {
            if keep(&self.body.unpack(&packed)) {
                self.body.responses.push(packed);
            } else {
                self.is_changed = true;
            }
        }
    }
}

impl Ledger {
    /// Oldest first.
    pub(super) fn batches_of(&self, session: i64) -> Result<Vec<i64>> {
        self.all("SELECT id FROM batches WHERE session = ? ORDER BY id", [session], |row| row.get(0))
    }

    pub(super) fn new_batch(&self, session: i64) -> Result<Batch> {
        self.execute("INSERT INTO batches (session, responses) VALUES (?, x'')", [session])?;
        Ok(Batch { id: self.connection.last_insert_rowid(), session, is_changed: true, body: Body::default() })
    }

    /// One that cannot be decoded is taken for empty, so that it costs only its own responses.
    pub(super) fn batch(&self, id: i64) -> Result<Batch> {
        let found = self.all("SELECT session, responses FROM batches WHERE id = ?", [id], |row| {
            let body = postcard::from_bytes(row.get_ref(1)?.as_blob()?).unwrap_or_else(|error| {
                tracing::error!("batch {id} of the ledger is damaged, and its responses are left out: {error}");
                Body::default()
            });
            Ok(Batch { id, session: row.get(0)?, is_changed: false, body })
        });
        found?.pop().context("a batch of responses has no row")
    }

    /// If it has changed. Its session's slices then have to be worked out again.
    pub(super) fn save_batch(&self, batch: &Batch) -> Result<()> {
        if batch.is_changed {
            let responses = postcard::to_stdvec(&batch.body)?;
            self.execute("UPDATE batches SET responses = ? WHERE id = ?", params![responses, batch.id])?;
            self.mark_stale(batch.session)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_stored_keeps_its_bytes() {
        let response = Response {
            at: 300,
            model: Some("m".into()),
            tokens: Tokens { input: 1, output: 2, cache_read: 3, cache_write: 4 },
            cache_write_1h: 5,
            searches: 6,
            speed: Speed::Flex,
            is_regional: true,
            is_aside: false,
            is_several: true,
            cost_usd: Some(2.0),
        };
        let mut batch = Batch { id: 1, session: 1, is_changed: false, body: Body::default() };
        batch.add(7, &response);
        let bytes = postcard::to_stdvec(&batch.body).unwrap();
        assert_eq!(hex::encode(&bytes), "0101016d010700000000000000ac020001020304050603010001010000000000000040");
        batch.body = postcard::from_bytes(&bytes).unwrap();
        assert_eq!(batch.get(7), Some(response));
    }
}
