//! The rules that answers to reviews have made, and the project servers that the user has declined to trust.

use anyhow::Result;
use serde_json::Value;

use super::Database;
use super::documents::Collection;
use crate::domain::rules::{Adopted, Rule, Scope};

/// Of each. Beyond that the oldest go, and the user is asked again.
const MOST_KEPT: u32 = 4096;

impl Database {
    /// The oldest first.
    pub fn rules(&self) -> Result<Vec<Adopted>> {
        Ok(self.documents(Collection::Rules)?.into_iter().map(|(_, adopted)| adopted).collect())
    }

    pub fn has_rule(&self, rule: &Rule) -> Result<bool> {
        // An id is short, so it does not stand for the rule.
        Ok(self.document::<Adopted>(Collection::Rules, &rule.id())?.is_some_and(|adopted| adopted.rule == *rule))
    }

    pub(super) fn save_rule(&self, adopted: &Adopted) -> Result<()> {
        self.save_document(Collection::Rules, &adopted.rule.id(), adopted)?;
        self.keep_newest_documents(Collection::Rules, MOST_KEPT)
    }

    /// Says whether there was such a rule.
    pub fn withdraw_rule(&self, id: &str) -> Result<bool> {
        self.delete_document(Collection::Rules, id)
    }

    /// A client may give the id to a new session.
    pub(super) fn withdraw_rules_of(&self, session: &str) -> Result<()> {
        for Adopted { rule, .. } in self.rules()? {
            if matches!(&rule.scope, Scope::Session(id) if id == session) {
                self.withdraw_rule(&rule.id())?;
            }
        }
        Ok(())
    }

    pub fn is_declined(&self, fingerprint: &str) -> Result<bool> {
        Ok(self.document::<Value>(Collection::Declined, fingerprint)?.is_some())
    }

    pub fn decline_server(&self, fingerprint: &str) -> Result<()> {
        self.save_document(Collection::Declined, fingerprint, &Value::Bool(true))?;
        self.keep_newest_documents(Collection::Declined, MOST_KEPT)
    }
}
