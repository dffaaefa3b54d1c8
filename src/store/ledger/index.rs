//! Which batch has the response with a key.
//!
//! Keys are in no order, so an index of SQLite's would have a page read and written for nearly each. Here a row holds all
//! keys that begin alike. A transaction loads the rows that it needs, and writes each once.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};

/// How many bits of a key choose its row. This is stored.
const BUCKET_BITS: u32 = 12;

/// A key and the id of a batch, as they are stored: big-endian, so that entries sort by key.
type Entry = [u8; 12];

#[derive(Default)]
pub(super) struct Index {
    /// Empty until the first is loaded.
    buckets: Vec<Option<Bucket>>,
}

struct Bucket {
    /// Sorted.
    entries: Vec<Entry>,
    is_changed: bool,
}

fn parts(entry: &Entry) -> (u64, i64) {
    let [key @ .., a, b, c, d] = *entry;
    (u64::from_be_bytes(key), u32::from_be_bytes([a, b, c, d]).into())
}

impl Bucket {
    fn find(&self, key: u64) -> Result<usize, usize> {
        self.entries.binary_search_by_key(&key, |entry| parts(entry).0)
    }
}

impl Index {
    pub fn batch_of(&mut self, connection: &Connection, key: u64) -> Result<Option<i64>> {
        let bucket = self.bucket(connection, key)?;
        Ok(bucket.find(key).ok().map(|position| parts(&bucket.entries[position]).1))
    }

    pub fn set(&mut self, connection: &Connection, key: u64, batch: i64) -> Result<()> {
        let mut entry = Entry::default();
        entry[..8].copy_from_slice(&key.to_be_bytes());
        entry[8..].copy_from_slice(&u32::try_from(batch)?.to_be_bytes());
        let bucket = self.bucket(connection, key)?;
        match bucket.find(key) {
            Ok(position) => bucket.entries[position] = entry,
            Err(position) => bucket.entries.insert(position, entry),
        }
        bucket.is_changed = true;
        Ok(())
    }

    pub fn save(&mut self, connection: &Connection) -> Result<()> {
        for (number, bucket) in (0u32..).zip(&mut self.buckets) {
            if let Some(bucket) = bucket.as_mut().filter(|bucket| bucket.is_changed) {
                let mut save = connection.prepare_cached("REPLACE INTO keys VALUES (?, ?)")?;
                save.execute(params![number, bucket.entries.as_flattened()])?;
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
                let stored = query.query_row([number], |row| Ok(row.get_ref(0)?.as_blob()?.as_chunks().0.to_vec()));
                Ok(unloaded.insert(Bucket { entries: stored.optional()?.unwrap_or_default(), is_changed: false }))
            }
        }
    }
}
