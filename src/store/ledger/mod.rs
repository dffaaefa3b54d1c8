//! The ledger: what agents have spent, in a database of its own. SQLite has one writer for each file, and the first
//! scan of a year's transcripts must not keep sessions' changes waiting.
//!
//! `batches` of responses and `running_costs` are the history, which outlasts the transcripts. `slices` is worked out from them
//! and the prices, so that a report reads little.

mod batch;
mod index;
mod recording;
mod reports;
mod settling;
mod transcripts;

use std::cell::RefCell;
use std::path::Path;

use anyhow::{Context, Result};
use rusqlite::{Connection, OpenFlags, Row};

use self::index::Index;
use super::schema::{Schema, Step};
use super::{BUSY_TIMEOUT, open_private};
pub use transcripts::{Progress, Transcript};

/// The size to which the write-ahead log is cut back after a long scan.
const LOG_KEPT: u32 = 1 << 20;

const SCHEMA: Schema = Schema(STEPS);

/// A released step is never edited; add another.
const STEPS: &[Step] = &[Step::Sql(
    "
    CREATE TABLE transcripts (
        id INTEGER PRIMARY KEY,
        kind TEXT NOT NULL,
        path TEXT, -- NULL once a bundle's file has gone.
        size INTEGER NOT NULL DEFAULT 0,
        modified INTEGER NOT NULL DEFAULT 0,
        cursor TEXT NOT NULL DEFAULT 'null',
        folder TEXT,
        opening INTEGER, -- The time of a bundle's first entry, by which a file is known again.
        problem TEXT,
        UNIQUE (kind, path)
    ) STRICT;
    CREATE INDEX transcripts_by_opening ON transcripts (opening) WHERE opening IS NOT NULL;
    CREATE INDEX transcripts_with_problem ON transcripts (modified) WHERE problem IS NOT NULL;
    CREATE TABLE sessions (
        id INTEGER PRIMARY KEY,
        kind TEXT NOT NULL,
        name TEXT NOT NULL,
        transcript INTEGER NOT NULL, -- A bundle's entries go with their file. 0 for those that have ids.
        folder TEXT,
        project TEXT,
        parent INTEGER, -- The session whose responses it has copies of, up to `forked_at`.
        forked_at INTEGER,
        began_at INTEGER,
        is_stale INTEGER NOT NULL DEFAULT 1, -- Its slices have to be worked out again.
        UNIQUE (kind, name, transcript)
    ) STRICT;
    CREATE INDEX sessions_by_transcript ON sessions (transcript) WHERE transcript != 0;
    CREATE INDEX sessions_by_parent ON sessions (parent, forked_at) WHERE parent IS NOT NULL;
    CREATE INDEX sessions_stale ON sessions (id) WHERE is_stale;
    CREATE TABLE batches (id INTEGER PRIMARY KEY, session INTEGER NOT NULL, responses BLOB NOT NULL) STRICT;
    CREATE INDEX batches_by_session ON batches (session);
    CREATE TABLE keys (bucket INTEGER PRIMARY KEY, entries BLOB NOT NULL) STRICT;
    CREATE TABLE running_costs (
        session INTEGER NOT NULL,
        at INTEGER NOT NULL,
        since INTEGER NOT NULL,
        tokens INTEGER NOT NULL,
        usd_by_model TEXT NOT NULL,
        PRIMARY KEY (session, at, since)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE slices (
        at INTEGER NOT NULL,
        session INTEGER NOT NULL,
        number INTEGER NOT NULL,
        model TEXT,
        input INTEGER NOT NULL,
        output INTEGER NOT NULL,
        cache_read INTEGER NOT NULL,
        cache_write INTEGER NOT NULL,
        cost REAL,
        is_list_price INTEGER NOT NULL,
        unpriced TEXT,
        PRIMARY KEY (at, session, number)
    ) STRICT, WITHOUT ROWID;
    CREATE INDEX slices_by_session ON slices (session);
    CREATE TABLE prices (version TEXT NOT NULL) STRICT;
    INSERT INTO prices VALUES ('');
",
)];

pub struct Ledger {
    connection: Connection,
    /// Is loaded and saved within one change.
    index: RefCell<Index>,
}

impl Ledger {
    fn on(connection: Connection) -> Self {
        Self { connection, index: RefCell::default() }
    }

    /// Makes it if there is none. One from a newer version is not written to.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let mut connection = open_private(path)?;
            SCHEMA.version(&connection)?;
            connection.pragma_update(None, "journal_mode", "WAL")?;
            connection.pragma_update(None, "journal_size_limit", LOG_KEPT)?;
            SCHEMA.apply(&mut connection)?;
            anyhow::Ok(Self::on(connection))
        };
        open().with_context(|| format!("cannot open {}", path.display()))
    }

    /// Opens it only to read, as it is at this moment. `None` if nothing has been written yet.
    pub fn peek(path: &Path) -> Result<Option<Self>> {
        if !path.exists() {
            return Ok(None);
        }
        let open = || {
            let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            connection.busy_timeout(BUSY_TIMEOUT)?;
            connection.execute_batch("BEGIN")?;
            anyhow::Ok(SCHEMA.is_applied(&connection)?.then_some(Self::on(connection)))
        };
        open().with_context(|| format!("cannot open {}", path.display()))
    }

    /// Keeps all that `work` writes, or none of it. Afterwards the ledger holds next to no memory.
    pub fn change<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.connection.execute_batch("BEGIN")?;
        let outcome = work().and_then(|value| self.commit().map(|()| value));
        self.index.take();
        if !self.connection.is_autocommit() {
            self.connection.execute_batch("ROLLBACK")?;
        }
        self.connection.release_memory()?;
        outcome
    }

    /// Keeps what has been written so far, and goes on.
    fn commit(&self) -> Result<()> {
        self.index.borrow_mut().save(&self.connection)?;
        Ok(self.connection.execute_batch("COMMIT; BEGIN")?)
    }

    fn mark_stale(&self, session: i64) -> Result<()> {
        self.execute("UPDATE sessions SET is_stale = 1 WHERE id = ? AND NOT is_stale", [session]).map(drop)
    }

    pub fn is_empty(&self) -> Result<bool> {
        let query = "SELECT NOT EXISTS (SELECT 1 FROM transcripts UNION ALL SELECT 1 FROM sessions)";
        Ok(self.connection.query_row(query, [], |row| row.get(0))?)
    }

    fn execute(&self, statement: &str, params: impl rusqlite::Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(statement)?.execute(params)?)
    }

    fn all<T>(
        &self,
        query: &str,
        params: impl rusqlite::Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.connection.prepare_cached(query)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }
}

fn signed(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

fn unsigned(row: &Row, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}
