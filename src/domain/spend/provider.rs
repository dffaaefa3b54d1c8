//! What is known of the account behind a kind of agent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::windows::{self, Reading, Time, Windows};
use crate::domain::bundles::envelope;
use crate::util::json::Keyed;
use crate::util::time::Millis;

/// What an account probe answers.
#[derive(Default, Deserialize)]
pub struct Account {
    pub plan: Option<String>,
    pub account_id: Option<String>,
    pub rate_limit_windows: Option<Vec<Keyed<Reading>>>,
    #[serde(default)]
    pub logged_out: bool,
}

/// What a built-in kind's files say. Where they say nothing, what was known stays.
pub struct Findings {
    pub account: Option<Account>,
    pub version: Option<String>,
}

impl Account {
    pub fn is_logged_out(&self) -> bool {
        self.logged_out || self.plan.is_none() && self.account_id.is_none() && self.rate_limit_windows.is_none()
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Provider {
    pub logged_in: bool,
    pub plan: Option<String>,
    pub account_id: Option<String>,
    pub version: Option<String>,
    pub checked_at: Option<Millis>,
    /// When the facts or the windows were last read.
    pub captured_at: Option<Millis>,
    /// Why the last run of the account probe failed. The facts before it stay.
    pub error: Option<String>,
    pub windows: Windows,
    /// When the account was last seen to change. What sessions read before that is about another.
    pub switched_at: Option<Millis>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ProviderStatus")]
pub enum Standing {
    Ok,
    LoggedOut,
    Unavailable,
}

impl Provider {
    pub fn take_account(&mut self, answer: Result<Account, String>, now: Millis) {
        self.checked_at = Some(now);
        self.error = answer.as_ref().err().map(|why| format!("The account probe {why}"));
        let Ok(account) = answer else { return };
        self.logged_in = !account.is_logged_out();
        if !self.logged_in {
            // Windows that sessions report are theirs to keep up, but those of a login go with it.
            if self.plan.is_some() || self.account_id.is_some() {
                self.switch(now);
            }
            self.plan = None;
            self.account_id = None;
            return;
        }
        if self.account_id.is_some() && account.account_id != self.account_id {
            self.switch(now);
        }
        self.windows.merge_complete(Reading::all_arrived(account.rate_limit_windows.unwrap_or_default(), now), now);
        self.plan = account.plan.as_deref().map(envelope::kept);
        self.account_id = account.account_id.as_deref().map(envelope::kept);
        self.captured_at = Some(now);
    }

    pub fn take_findings(&mut self, found: Result<Findings, String>, now: Millis) {
        let Findings { account, version } = match found {
            Ok(findings) => findings,
            Err(why) => return self.take_account(Err(why), now),
        };
        self.checked_at = Some(now);
        self.error = None;
        if let Some(version) = version {
            self.version = Some(envelope::kept(&version));
        }
        if let Some(account) = account {
            self.take_account(Ok(account), now);
        }
    }

    /// Takes the last readings of sessions that have just `ended`, and those of all that are `live`.
    /// Says whether something came up that the provider itself should be asked about.
    pub fn take_sessions(&mut self, mut ended: Vec<Reading>, mut live: Vec<Vec<Reading>>, now: Millis) -> bool {
        for readings in live.iter_mut().chain([&mut ended]) {
            readings.retain(|reading| reading.observed_at >= self.switched_at.map(Time));
        }
        ended.sort_by_key(|reading| reading.observed_at);
        ended.extend(windows::candidates(live.iter().map(Vec::as_slice), now));
        self.captured_at = Some(now);
        self.windows.merge(ended, now)
    }

    fn switch(&mut self, now: Millis) {
        self.windows = Windows::default();
        self.switched_at = Some(now);
    }

    /// A built-in kind may run on an API key, so it is never taken to be logged out.
    pub fn standing(&self, has_account_probe: bool, has_adapter: bool) -> Standing {
        if has_account_probe && self.error.is_some() {
            Standing::Unavailable
        } else if has_adapter || has_account_probe && self.logged_in {
            Standing::Ok
        } else {
            Standing::LoggedOut
        }
    }

    pub fn plan_label(&self) -> Option<String> {
        self.plan.as_deref().map(plan_label)
    }
}

/// `team_plus` reads `Team Plus`.
fn plan_label(plan: &str) -> String {
    let capitalised =
        |word: &str| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>();
    plan.split(['-', '_', ' ']).filter(|word| !word.is_empty()).map(capitalised).collect::<Vec<_>>().join(" ")
}
