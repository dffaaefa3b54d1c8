//! The command or agent that the user has named to review calls in their place.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::sync::Semaphore;

use super::one_shot::OneShot;
use crate::actors::Services;
use crate::actors::rules::Standing;
use crate::config;
use crate::config::mode::Mode;
use crate::domain::sessions::permission::{Case, Verdict};
use crate::protocol::acp::Wanted;
use crate::util::{text, time};

const MOST_AT_ONCE: usize = 16;

#[derive(Clone)]
pub struct Reviewer {
    services: Services,
    places: Arc<Semaphore>,
}

impl Reviewer {
    pub fn new(services: Services) -> Self {
        Self { services, places: Arc::new(Semaphore::new(MOST_AT_ONCE)) }
    }

    /// The verdict, or `None` if a person is to be asked. A reviewer that fails denies, and none is
    /// consulted on a call that a rule allows.
    pub async fn review(&self, case: &Case, standing: &Standing) -> Option<Verdict> {
        if let Some(rule) = standing.rule() {
            return Some(Verdict::allowed_by_rule(rule));
        }
        let config = self.services.config();
        let Some(reviewer) = &config.settings.review.reviewer else { return case.too_large_to_show() };
        let limit = config.settings.review.timeout;
        let review = async {
            let _place = self.places.acquire().await?;
            Verdict::parse(&self.consult(reviewer, case, limit).await?)
        };
        let late = |_| Err(anyhow!("it timed out after {}", time::seconds(limit)));
        let verdict = tokio::time::timeout(limit, review).await.unwrap_or_else(late);
        Some(
            verdict.unwrap_or_else(|error| {
                Verdict::deny(text::shorten(&format!("The reviewer failed: {error:#}."), 1000))
            }),
        )
    }

    async fn consult(&self, reviewer: &config::Reviewer, case: &Case, limit: Duration) -> Result<String> {
        match reviewer {
            config::Reviewer::Command(words) => {
                let command = self.services.users_command(words.clone(), self.services.user_environment()).await?;
                let input = format!("{}\n", case.to_json());
                let printed = self.services.spawner.ask("reviewer", command, input.as_bytes(), limit).await;
                Ok(String::from_utf8_lossy(&printed.map_err(|why| anyhow!("it {why}"))?).into_owned())
            }
            config::Reviewer::Agent { kind, model, effort } => {
                let wanted = Wanted { model: model.clone(), effort: effort.clone(), mode: Mode::ReadOnly };
                OneShot { services: &self.services, kind, cwd: &case.cwd }.ask(&wanted, case.prompt()).await
            }
        }
    }
}
