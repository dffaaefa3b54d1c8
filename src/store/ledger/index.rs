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
    /// Of all the rows that are loaded.
    batches: HashMap<Key, BatchId>,
    /// Empty until the first is loaded.
    rows: Vec<Row>,
}

#[derive(Clone, Copy, PartialEq)]
enum Row {
    Unloaded,
    Loaded,
    Changed,
}

fn row_of(key: u64) -> usize {
    (key >> (u64::BITS - BUCKET_BITS)) as usize
}

impl Index {
    pub fn batch_of(&mut self, connection: &Connection, key: u64) -> Result<Option<i64>> {
        self.load(connection, row_of(key))?;
        Ok(self.batches.get(&key.to_be_bytes()).map(|batch| u32::from_be_bytes(*batch).into()))
    }

    pub fn set(&mut self, connection: &Connection, key: u64, batch: i64) -> Result<()> {
        self.load(connection, row_of(key))?;
        self.batches.insert(key.to_be_bytes(), u32::try_from(batch)?.to_be_bytes());
        self.rows[row_of(key)] = Row::Changed;
        Ok(())
    }

    pub fn save(&mut self, connection: &Connection) -> Result<()> {
        let mut contents = vec![Vec::new(); self.rows.len()];
        for (key, batch) in &self.batches {
            let number = row_of(u64::from_be_bytes(*key));
            if self.rows[number] == Row::Changed {
                contents[number].extend_from_slice(key);
                contents[number].extend_from_slice(batch);
            }
        }
        for (number, (row, content)) in (0u32..).zip(self.rows.iter_mut().zip(contents)) {
            if *row == Row::Changed {
                connection.prepare_cached("REPLACE INTO keys VALUES (?, ?)")?.execute(params![number, content])?;
                *row = Row::Loaded;
            }
        }
        Ok(())
    }

    fn load(&mut self, connection: &Connection, number: usize) -> Result<()> {
        self.rows.resize(1 << BUCKET_BITS, Row::Unloaded);
        if self.rows[number] == Row::Unloaded {
            let mut query = connection.prepare_cached("SELECT entries FROM keys WHERE bucket = ?")?;
            let content: Vec<u8> = query.query_row([number as u32], |row| row.get(0)).optional()?.unwrap_or_default();
            self.batches.extend(content.as_chunks::<12>().0.iter().map(|&[key @ .., a, b, c, d]| (key, [a, b, c, d])));
            self.rows[number] = Row::Loaded;
        }
        Ok(())
    }
}
