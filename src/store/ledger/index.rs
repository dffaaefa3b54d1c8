//! Which batch has the response with a key.
//!
//! Keys are in no order, so an index of SQLite's would have a page read and written for nearly each. Here a row holds all
//! keys that begin alike. A transaction loads the rows that it needs, and writes each once.

use anyhow::Result;
use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, params};

/// How many bits of a key choose its row. This is stored.
const BUCKET_BITS: u32 = 12;

/// Both are big-endian. A row is each key followed by the id of its batch, in any order.
type Key = [u8; 8];
type BatchId = [u8; 4];

#[derive(Default)]
pub(super) struct Index {
    /// Empty until the first is loaded.
    buckets: Vec<Option<Bucket>>,
}

#[derive(Default)]
struct Bucket {
    batches: HashMap<Key, BatchId>,
    is_changed: bool,
}

impl Bucket {
    fn decode(row: &[u8]) -> Self {
        let entries = row.as_chunks::<12>().0.iter().map(|&[key @ .., a, b, c, d]| (key, [a, b, c, d]));
        Self { batches: entries.collect(), is_changed: false }
    }

    fn encode(&self) -> Vec<u8> {
        let mut row = Vec::with_capacity(self.batches.len() * size_of::<(Key, BatchId)>());
        for (key, batch) in &self.batches {
            row.extend_from_slice(key);
            row.extend_from_slice(batch);
        }
        row
    }
}

impl Index {
    pub fn batch_of(&mut self, connection: &Connection, key: u64) -> Result<Option<i64>> {
        let found = self.bucket(connection, key)?.batches.get(&key.to_be_bytes());
        Ok(found.map(|batch| u32::from_be_bytes(*batch).into()))
    }

    pub fn set(&mut self, connection: &Connection, key: u64, batch: i64) -> Result<()> {
        let bucket = self.bucket(connection, key)?;
        bucket.batches.insert(key.to_be_bytes(), u32::try_from(batch)?.to_be_bytes());
        bucket.is_changed = true;
        Ok(())
    }

    pub fn save(&mut self, connection: &Connection) -> Result<()> {
        for (number, bucket) in (0u32..).zip(&mut self.buckets) {
            if let Some(bucket) = bucket.as_mut().filter(|bucket| bucket.is_changed) {
                let mut save = connection.prepare_cached("REPLACE INTO keys VALUES (?, ?)")?;
                save.execute(params![number, bucket.encode()])?;
                bucket.is_changed = false;
            }
        }
        Ok(())
    }

    fn bucket(&mut self, connection: &Connection, key: u64) -> Result<&mut Bucket> {
        let number = (key >> (u64::BITS - BUCKET_BITS)) as u32;
        self.buckets.resize_with(1 << BUCKET_BITS, || None);
        match &mut self.buckets[number as usize] {
            Some(bucket) => Ok(bucket),
            unloaded => {
                let mut query = connection.prepare_cached("SELECT entries FROM keys WHERE bucket = ?")?;
                let stored = query.query_row([number], |row| Ok(Bucket::decode(row.get_ref(0)?.as_blob()?)));
                Ok(unloaded.insert(stored.optional()?.unwrap_or_default()))
            }
        }
    }
}
