//! Small collections of JSON (such as projects, workspaces and rules), and the kinds' accounts.

use anyhow::Result;

use super::formats::Format;
use super::{Database, decode};
use crate::domain::spend::provider::Provider;

#[derive(Clone, Copy)]
pub enum Collection {
    Projects,
    Workspaces,
    Offers,
    Rules,
    Browsers,
    /// The fingerprints of project servers that the user does not trust.
    Declined,
    /// The copies of sessions at Happy's relay.
    Mirrors,
    /// The fingerprints of the phone's messages and calls that have been carried out.
    PhoneActs,
}

impl Collection {
    /// These names are stored.
    fn name(self) -> &'static str {
        match self {
            Self::Projects => "projects",
            Self::Workspaces => "workspaces",
            Self::Offers => "offers",
            Self::Browsers => "browsers",
            Self::Rules => "rules",
            Self::Declined => "declined",
            Self::Mirrors => "mirrors",
            Self::PhoneActs => "phone-acts",
        }
    }
}

impl Database {
    /// Each document with its id, in the order in which they were first saved.
    pub fn documents<T: Format>(&self, collection: Collection) -> Result<Vec<(String, T)>> {
        let query = "SELECT id, body FROM documents WHERE shelf = ? ORDER BY +rowid";
        self.rows(query, [collection.name()], |columns| Some((columns.get(0).ok()?, decode(columns, 1)?)))
    }

    pub fn save_document(&self, collection: Collection, id: &str, body: &impl Format) -> Result<()> {
        let statement = "INSERT INTO documents VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET body = ?3";
        self.change(statement, [collection.name(), id, &body.encode()?])
    }

    /// One that cannot be decoded counts as absent.
    pub(super) fn document<T: Format>(&self, collection: Collection, id: &str) -> Result<Option<T>> {
        Ok(self.records("SELECT body FROM documents WHERE shelf = ? AND id = ?", [collection.name(), id])?.pop())
    }

    /// Says whether it was there.
    pub(super) fn delete_document(&self, collection: Collection, id: &str) -> Result<bool> {
        Ok(self.0.execute("DELETE FROM documents WHERE shelf = ? AND id = ?", [collection.name(), id])? > 0)
    }

    pub(super) fn keep_newest_documents(&self, collection: Collection, count: u32) -> Result<()> {
        self.change(
            "DELETE FROM documents WHERE rowid IN
                (SELECT rowid FROM documents WHERE shelf = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
            rusqlite::params![collection.name(), count],
        )
    }

    pub fn provider(&self, kind: &str) -> Result<Provider> {
        Ok(self.records("SELECT state FROM providers WHERE kind = ?", [kind])?.pop().unwrap_or_default())
    }

    /// Writes only if `change` changed something.
    pub fn update_provider<R>(&self, kind: &str, change: impl FnOnce(&mut Provider) -> R) -> Result<R> {
        let before = self.provider(kind)?;
        let mut after = before.clone();
        let outcome = change(&mut after);
        if after != before {
            self.change("REPLACE INTO providers VALUES (?, ?)", [kind, &after.encode()?])?;
        }
        Ok(outcome)
    }
}
