//! The schema, as the steps that build it. A released step is never edited; add another.

use anyhow::{Result, ensure};
use rusqlite::Connection;

/// `PRAGMA user_version` is the number of these that a database has had.
const STEPS: &[&str] = &["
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
"];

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
