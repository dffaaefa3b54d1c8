//! Whether a rule spares a call its review. The store has the only copy of the rules, and only a call that would
//! otherwise wait for a review asks it.

use std::path::PathBuf;

use anyhow::Result;

use super::{Services, blocking};
use crate::domain::rules::{self, Rule, Setting, Subject};
use crate::wire::Empty;
use crate::wire::events::RULES_CHANGED;

pub enum Standing {
    /// By the rule that this names.
    Allowed(String),
    /// It needs its review, which may make one of these rules.
    Open(Vec<Rule>),
}

impl Standing {
    pub fn rule(&self) -> Option<&str> {
        if let Self::Allowed(rule) = self { Some(rule) } else { None }
    }

    pub fn offer(&self) -> &[Rule] {
        if let Self::Open(offer) = self { offer } else { &[] }
    }
}

/// A call that has no subject can have no rule.
pub async fn standing(
    services: &Services,
    subject: Option<&Subject>,
    session: Option<&str>,
    folder: Option<PathBuf>,
) -> Result<Standing> {
    let Some(subject) = subject else { return Ok(Standing::Open(Vec::new())) };
    if let Some(setting) = Setting::allowing(&services.config().settings.rules, subject) {
        return Ok(Standing::Allowed(setting.cite()));
    }
    let project = blocking(move || Ok(folder.as_deref().and_then(rules::project_of))).await?;
    let candidates = Rule::candidates(subject, session, project);
    let read = services.journal.read(move |database| {
        for rule in &candidates {
            if database.has_rule(rule)? {
                return Ok(Standing::Allowed(rule.cite()));
            }
        }
        Ok(Standing::Open(candidates))
    });
    read.await
}

/// Announces each change to the rules of `mainstay.toml`.
pub async fn follow_settings(Services { mut config, events, .. }: Services) {
    let mut known = config.borrow_and_update().clone();
    while config.changed().await.is_ok() {
        let before = std::mem::replace(&mut known, config.borrow_and_update().clone());
        if before.settings.rules != known.settings.rules {
            events.publish(RULES_CHANGED, |_| Empty {});
        }
    }
}
