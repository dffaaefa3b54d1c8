//! A database's layout, as the steps that build it. `PRAGMA user_version` is the number of steps that it has had.

use anyhow::{Result, ensure};
use rusqlite::{Connection, Transaction};

pub struct Schema(pub &'static [Step]);

pub enum Step {
    Sql(&'static str),
    Code(fn(&Transaction) -> Result<()>),
}

impl Schema {
    /// Fails for a database that has had more steps than this build knows.
    pub fn version(&self, connection: &Connection) -> Result<usize> {
        let version = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
        ensure!(
            version <= self.0.len(),
            "it was written by a newer version of Mainstay (format {version}; this version reads up to {}). \
             It has not been changed. Upgrade Mainstay to use it",
            self.0.len()
        );
        Ok(version)
    }

    pub fn is_applied(&self, connection: &Connection) -> Result<bool> {
        Ok(self.version(connection)? == self.0.len())
    }

    pub fn apply(&self, connection: &mut Connection) -> Result<()> {
        for (version, step) in (1u32..).zip(self.0).skip(self.version(connection)?) {
            let transaction = connection.transaction()?;
            match step {
                Step::Sql(statements) => transaction.execute_batch(statements)?,
                Step::Code(apply) => apply(&transaction)?,
            }
            transaction.pragma_update(None, "user_version", version)?;
            transaction.commit()?;
        }
        Ok(())
    }
}
