//! A database for tests: in memory, with a list of numbers beside the real tables, and a disk that can be filled.

use anyhow::Result;
use rusqlite::Connection;

use super::{Database, migrations};

impl Database {
    pub fn scratch() -> Result<Self> {
        let mut connection = Connection::open_in_memory()?;
        migrations::SCHEMA.apply(&mut connection)?;
        connection.execute_batch("CREATE TABLE numbers (number INTEGER NOT NULL)")?;
        Ok(Self(connection))
    }

    /// Has SQLite refuse each statement that writes, also within a transaction that has begun.
    pub fn refuse_writes(&self, is_refusing: bool) -> Result<()> {
        Ok(self.0.pragma_update(None, "query_only", is_refusing)?)
    }

    pub fn append_number(&self, number: u32) -> Result<()> {
        self.change("INSERT INTO numbers VALUES (?)", [number])
    }

    /// All but the first `skipped`, in the order in which they were appended.
    pub fn numbers(&self, skipped: u32) -> Result<Vec<u32>> {
        self.rows("SELECT number FROM numbers WHERE rowid > ? ORDER BY rowid", [skipped], |row| row.get(0).ok())
    }
}
