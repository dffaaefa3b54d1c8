//! The schema, as the steps that build it. A released step is never edited; add another.

use anyhow::{Result, ensure};
use rusqlite::Connection;

/// `PRAGMA user_version` is the number of these that a database has had.
const STEPS: &[&str] = &[
    "
    CREATE TABLE held_children (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
    CREATE TABLE id_lease (until INTEGER NOT NULL) STRICT;
    INSERT INTO id_lease VALUES (0);
    CREATE TABLE trusted_servers (
        project TEXT NOT NULL,
        name TEXT NOT NULL,
        fingerprint TEXT NOT NULL,
        PRIMARY KEY (project, name)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE server_catalogs (key TEXT NOT NULL UNIQUE, catalog TEXT NOT NULL) STRICT;
",
    "
    CREATE TABLE sessions (
        kind TEXT NOT NULL,
        id TEXT NOT NULL,
        launch TEXT,
        is_over INTEGER NOT NULL,
        updated_at INTEGER NOT NULL,
        record TEXT NOT NULL,
        PRIMARY KEY (id, kind)
    ) STRICT;
    CREATE INDEX sessions_by_age ON sessions (is_over, updated_at);
    CREATE INDEX sessions_by_launch ON sessions (launch);
    CREATE TABLE spool (segment TEXT PRIMARY KEY, applied INTEGER NOT NULL) STRICT, WITHOUT ROWID;
    CREATE TABLE launches (id TEXT PRIMARY KEY, launch TEXT NOT NULL) STRICT, WITHOUT ROWID;
    CREATE TABLE providers (kind TEXT PRIMARY KEY, state TEXT NOT NULL) STRICT, WITHOUT ROWID;
    CREATE TABLE transcripts (
        id INTEGER PRIMARY KEY,
        kind TEXT NOT NULL,
        path TEXT NOT NULL,
        size INTEGER NOT NULL,
        modified INTEGER NOT NULL,
        cursor TEXT NOT NULL,
        origin TEXT,
        UNIQUE (kind, path)
    ) STRICT;
    CREATE TABLE spend (
        transcript INTEGER NOT NULL REFERENCES transcripts,
        at INTEGER NOT NULL,
        thread TEXT NOT NULL,
        model TEXT,
        input INTEGER NOT NULL,
        output INTEGER NOT NULL,
        cache_read INTEGER NOT NULL,
        cache_write INTEGER NOT NULL,
        cost REAL,
        response TEXT,
        series TEXT,
        after TEXT,
        UNIQUE (response, transcript)
    ) STRICT;
    CREATE INDEX spend_by_transcript ON spend (transcript, at);
    CREATE INDEX spend_with_cost ON spend (thread, at) WHERE cost IS NOT NULL;
    CREATE INDEX spend_by_series ON spend (series) WHERE series IS NOT NULL;
",
];

pub fn version(connection: &Connection) -> Result<usize> {
    let version = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    ensure!(
        version <= STEPS.len(),
        "it was written by a newer version of Mainstay (format {version}; this version reads up to {}). \
         It has not been changed. Upgrade Mainstay to use it",
        STEPS.len()
    );
    Ok(version)
}

pub fn apply(connection: &mut Connection) -> Result<()> {
    for (version, step) in (1u32..).zip(STEPS).skip(version(connection)?) {
        let transaction = connection.transaction()?;
        transaction.execute_batch(step)?;
        transaction.pragma_update(None, "user_version", version)?;
        transaction.commit()?;
    }
    Ok(())
}
