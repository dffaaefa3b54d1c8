//! The browsers that have been signed in.

use anyhow::Result;

use super::Database;
use super::documents::Collection;
use crate::domain::browsers::{Browser, MOST_BROWSERS};

impl Database {
    /// Oldest first.
    pub fn browsers(&self) -> Result<Vec<Browser>> {
        Ok(self.documents(Collection::Browsers)?.into_iter().map(|(_, browser)| browser).collect())
    }

    pub fn save_browser(&self, browser: &Browser) -> Result<()> {
        self.save_document(Collection::Browsers, &browser.id, browser)?;
        self.keep_newest_documents(Collection::Browsers, MOST_BROWSERS as u32)
    }

    pub fn delete_browser(&self, id: &str) -> Result<()> {
        self.delete_document(Collection::Browsers, id).map(drop)
    }
}
