//! The SQLite databases: every query that the daemon makes. Spend is in [`ledger`], and all else in [`Database`].
//! Calls are too many for rows, and are in the files of [`record`].

mod browsers;
pub mod documents;
pub mod formats;
mod happy;
mod hooks;
pub mod ledger;
mod migrations;
pub mod record;
mod rules;
mod schema;
#[cfg(test)]
mod scratch;
pub mod sessions;
mod transcripts;
mod workflows;

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, named_params};

use crate::util::time::Millis;
use formats::Format;

/// How long to wait for someone who has the file open in another program.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
/// Each change to an entry leaves a catalog behind, and so does each project that is gone.
const CATALOGS_KEPT: u32 = 2048;

/// More than there are queries, so that none is prepared twice.
const STATEMENTS_KEPT: usize = 128;

pub struct Database(Connection);

/// The decoder's own complaint is left out, since it can quote a prompt.
#[derive(Debug, thiserror::Error)]
#[error("its stored record cannot be read. `mainstay doctor` names it")]
pub struct Damaged;

/// A column of JSON. Each part is SQL.
pub struct Column {
    pub table: &'static str,
    pub name: &'static str,
    /// What the user knows a row by.
    pub key: &'static str,
    /// The rows that are meant.
    pub condition: &'static str,
}

/// Which part of a list is wanted. Lists are paged from the newest to the oldest.
#[derive(Clone, Copy)]
pub struct Page {
    pub limit: Option<u32>,
    /// The position at which the page before ended.
    pub before: Option<i64>,
}

impl Page {
    pub const WHOLE: Self = Self { limit: None, before: None };

    pub fn or_newest(self, limit: u32) -> Self {
        Self { limit: self.limit.or(Some(limit)), ..self }
    }
}

pub struct Paged<T> {
    pub items: Vec<T>,
    /// The position for the next page, if there is more.
    pub next: Option<i64>,
}

/// `None` if the column cannot be decoded.
fn decode<T: Format>(columns: &rusqlite::Row, index: usize) -> Option<T> {
    T::decode(columns.get_ref(index).ok()?.as_bytes().ok()?)
}

/// Makes the file if there is none, so that only the user can read it.
fn open_private(path: &Path) -> Result<Connection> {
    // Closing any other descriptor of the file would drop the locks of this process's connections to it.
    if !path.exists() {
        File::options().append(true).create(true).mode(0o600).open(path)?;
    }
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(STATEMENTS_KEPT);
    Ok(connection)
}

/// A change that may have to be tried again.
pub type Write = Box<dyn Fn(&Database) -> Result<()> + Send>;

impl Database {
    /// Opens the database and brings it up to date. One from a newer version is not written to.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            Self::check(path)?;
            let mut connection = open_private(path)?;
            connection.pragma_update(None, "journal_mode", "WAL")?;
            // Otherwise the text of a deleted session would stay in the file's free pages.
            connection.pragma_update(None, "secure_delete", true)?;
            migrations::SCHEMA.apply(&mut connection)?;
            let database = Self(connection);
            // It needs room for a copy of the file. Without that, it waits for the next start or deletion.
            let _ = database.erase_free_space_if_owed();
            anyhow::Ok(database)
        };
        open().with_context(|| format!("cannot open {}", path.display()))
    }

    /// Whether this version can use the file, if there is one. Changes nothing.
    pub fn check(path: &Path) -> Result<()> {
        if path.exists() { Self::peek(path).map(drop) } else { Ok(()) }
    }

    /// Opens it only to read, which can be done beside a daemon.
    pub fn peek(path: &Path) -> Result<Self> {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        migrations::SCHEMA.version(&connection).map(|_| Self(connection))
    }

    /// Until it is dropped, the connection sees the database as it is now.
    pub fn begin_reading(&self) -> Result<()> {
        self.0.execute_batch("BEGIN")?;
        // A transaction takes its view at its first read.
        migrations::SCHEMA.version(&self.0).map(drop)
    }

    pub fn is_current(&self) -> Result<bool> {
        migrations::SCHEMA.is_applied(&self.0)
    }

    /// Forgets that the user stopped a child, for a command that runs while no daemon does.
    pub fn release_without_daemon(path: &Path, id: &str) -> Result<()> {
        if path.exists() && Self::peek(path)?.held_children()?.contains(id) {
            Self(Connection::open(path)?).set_held(id, false)?;
        }
        Ok(())
    }

    /// Makes all of the writes or none. One that could never succeed is left out, so that it does not block the rest.
    pub fn write_together(&self, writes: &[Write]) -> Result<()> {
        use rusqlite::ErrorCode::{ConstraintViolation, TooBig};
        if writes.is_empty() {
            return Ok(());
        }
        let change = self.0.unchecked_transaction()?;
        for write in writes {
            let Err(error) = write(self) else { continue };
            match error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code) {
                None | Some(ConstraintViolation | TooBig) => tracing::error!("a change cannot be stored: {error:#}"),
                Some(_) => return Err(error),
            }
        }
        Ok(change.commit()?)
    }

    /// The ids of the children that the user stopped.
    pub fn held_children(&self) -> Result<HashSet<String>> {
        self.strings("SELECT id FROM held_children")
    }

    pub fn set_held(&self, id: &str, held: bool) -> Result<()> {
        let change = if held {
            "INSERT OR IGNORE INTO held_children (id) VALUES (?)"
        } else {
            "DELETE FROM held_children WHERE id = ?"
        };
        self.0.execute(change, [id])?;
        Ok(())
    }

    /// The fingerprints of the project entries that the user has approved.
    pub fn trusted_servers(&self) -> Result<HashSet<String>> {
        self.strings("SELECT fingerprint FROM trusted_servers")
    }

    pub fn trusted_projects(&self) -> Result<Vec<PathBuf>> {
        Ok(self.strings("SELECT DISTINCT project FROM trusted_servers")?.into_iter().map(Into::into).collect())
    }

    /// The entries of a project that have an approval, whether or not its file still has them.
    pub fn trusted_names(&self, project: &str) -> Result<Vec<String>> {
        self.texts("SELECT name FROM trusted_servers WHERE project = ?", [project])
    }

    /// Approves one version of each named entry, in place of any other; `None` withdraws the approval.
    pub fn set_trust(&self, project: &str, fingerprints: &BTreeMap<String, Option<String>>) -> Result<()> {
        let change = self.0.unchecked_transaction()?;
        for (name, fingerprint) in fingerprints {
            match fingerprint {
                Some(fingerprint) => {
                    change.execute("REPLACE INTO trusted_servers VALUES (?, ?, ?)", [project, name, fingerprint])?
                }
                None => {
                    change.execute("DELETE FROM trusted_servers WHERE project = ? AND name = ?", [project, name])?
                }
            };
        }
        Ok(change.commit()?)
    }

    pub fn server_catalog(&self, key: &str) -> Result<Option<String>> {
        Ok(self.0.query_row("SELECT catalog FROM server_catalogs WHERE key = ?", [key], |row| row.get(0)).optional()?)
    }

    pub fn set_server_catalog(&self, key: &str, catalog: &str) -> Result<()> {
        // A replaced row gets a new rowid, so those with the lowest were written longest ago.
        self.0.execute("REPLACE INTO server_catalogs VALUES (?, ?)", [key, catalog])?;
        let prune = "DELETE FROM server_catalogs WHERE rowid <= (SELECT rowid FROM server_catalogs ORDER BY rowid DESC LIMIT 1 OFFSET ?)";
        self.0.execute(prune, [CATALOGS_KEPT])?;
        Ok(())
    }

    /// A time later than that of every event id minted so far.
    pub fn id_lease(&self) -> Result<Millis> {
        Ok(self.0.query_row("SELECT until FROM id_lease", [], |row| row.get::<_, i64>(0))?.cast_unsigned())
    }

    pub fn extend_id_lease(&self, until: Millis) -> Result<()> {
        self.0.execute("UPDATE id_lease SET until = max(until, ?)", [until.cast_signed()])?;
        Ok(())
    }

    /// Rewrites, once, a file in whose free space an older format may have left copies of sessions' text.
    pub fn erase_free_space_if_owed(&self) -> Result<()> {
        let chore = "FROM documents WHERE shelf = 'chores' AND id = 'vacuum'";
        if self.texts(&format!("SELECT id {chore}"), [])?.is_empty() {
            return Ok(());
        }
        let rewritten = self.0.execute_batch(&format!("VACUUM; DELETE {chore}"));
        // Either way, the log may have grown by the size of the file.
        self.try_checkpoint()?;
        Ok(rewritten?)
    }

    /// Moves all that is in the write-ahead log into the main file, so that a copy of that one file is whole.
    pub fn checkpoint(&self) -> Result<()> {
        Ok(self.0.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
    }

    /// The same without waiting for readers. Says whether it was done.
    pub fn try_checkpoint(&self) -> Result<bool> {
        self.0.busy_timeout(Duration::ZERO)?;
        let is_busy = self.0.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |columns| columns.get::<_, bool>(0));
        self.0.busy_timeout(BUSY_TIMEOUT)?;
        Ok(!is_busy?)
    }

    /// A row that `read` cannot decode is left out, and `doctor` names it.
    fn rows<T>(&self, query: &str, params: impl Params, read: impl Fn(&rusqlite::Row) -> Option<T>) -> Result<Vec<T>> {
        let mut query = self.0.prepare_cached(query)?;
        let rows = query.query_map(params, |columns| Ok(read(columns)))?;
        Ok(rows.filter_map(Result::transpose).collect::<Result<_, _>>()?)
    }

    /// For a query that takes `:key`, `:before` and `:limit`, and whose first column is the position in the list.
    fn page<T>(
        &self,
        query: &str,
        key: &str,
        page: Page,
        read: impl Fn(&rusqlite::Row) -> Option<T>,
    ) -> Result<Paged<T>> {
        let limit = page.limit.unwrap_or(u32::MAX);
        // One more than is wanted shows whether there is a next page.
        let params =
            named_params! {":key": key, ":before": page.before.unwrap_or(i64::MAX), ":limit": i64::from(limit) + 1};
        let mut rows: Vec<(i64, _)> =
            self.rows(query, params, |columns| Some((columns.get(0).ok()?, read(columns))))?;
        let has_more = rows.len() > limit as usize;
        rows.truncate(limit as usize);
        let next = rows.last().filter(|_| has_more).map(|(position, _)| *position);
        Ok(Paged { items: rows.into_iter().filter_map(|(_, item)| item).collect(), next })
    }

    /// For a query of one column of JSON.
    fn records<T: Format>(&self, query: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(query, params, |columns| decode(columns, 0))
    }

    /// For a row that must not be taken for an absent one: it is an error if it cannot be decoded.
    fn record<T: Format>(&self, query: &str, params: impl Params) -> Result<Option<T>> {
        let found = self.0.prepare_cached(query)?.query_row(params, |columns| Ok(decode(columns, 0))).optional()?;
        Ok(found.map(|record| record.ok_or(Damaged)).transpose()?)
    }

    fn texts(&self, query: &str, params: impl Params) -> Result<Vec<String>> {
        self.rows(query, params, |columns| columns.get(0).ok())
    }

    /// The key of each row of a column for which `decodes` is false.
    pub fn undecodable(&self, column: &Column, decodes: fn(&[u8]) -> bool) -> Result<Vec<String>> {
        let Column { table, name, key, condition } = column;
        let mut query = self.0.prepare(&format!("SELECT {key}, {name} FROM {table} WHERE {condition}"))?;
        let mut rows = query.query([])?;
        let mut keys = Vec::new();
        while let Some(row) = rows.next()? {
            if !decodes(row.get_ref(1)?.as_bytes()?) {
                keys.push(row.get(0)?);
            }
        }
        Ok(keys)
    }

    fn change(&self, statement: &str, params: impl Params) -> Result<()> {
        self.0.prepare_cached(statement)?.execute(params)?;
        Ok(())
    }

    fn strings(&self, query: &str) -> Result<HashSet<String>> {
        Ok(self.texts(query, [])?.into_iter().collect())
    }
}
