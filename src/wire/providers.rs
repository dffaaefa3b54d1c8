//! The accounts behind the kinds of agent, and their rate limits.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agents::kinds::Kind;
use crate::domain::spend::provider::{self as domain, Standing};
use crate::domain::spend::windows::{Condition, Shown};
use crate::util::time::Millis;

const HOUR_MINS: u32 = 60;
const DAY_MINS: u32 = 24 * HOUR_MINS;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ProviderQuery {
    /// Run the probes now.
    #[serde(default)]
    pub refresh: bool,
}

/// Every bundle, and each built-in kind that has been used and has an account to report.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ProviderList {
    pub providers: Vec<Provider>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Provider {
    pub kind: String,
    pub name: String,
    pub emblem: String,
    /// One of a terminal's 256 colours.
    pub color: u8,
    pub status: Standing,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked_at: Option<Millis>,
    /// Why the account could not be checked. The facts from before that stay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub windows: Vec<Shown>,
    /// How its limits can become known, while none is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
}

impl Provider {
    pub fn new(kind: &Kind, provider: &domain::Provider, now: Millis) -> Self {
        let manifest = &kind.manifest;
        let has_probe = manifest.probes.account.is_some() || kind.account_reader().is_some();
        Self {
            kind: manifest.kind.clone(),
            name: manifest.display_name.clone(),
            emblem: manifest.brand.emblem.clone(),
            color: manifest.brand.color,
            status: provider.standing(has_probe, kind.adapter.is_some()),
            plan: provider.plan_label(),
            account_id: provider.account_id.clone(),
            version: provider.version.clone(),
            checked_at: provider.checked_at,
            error: provider.error.clone().filter(|_| has_probe),
            windows: provider.windows.shown(now),
            advice: None,
        }
    }
}

/// The providers, in the shape of Rig's clients.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ProviderUsageList {
    pub providers: Vec<ProviderUsage>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProviderUsage {
    pub provider_id: String,
    pub checked_at: Option<Millis>,
    pub error: Option<String>,
    pub usage: Option<Usage>,
}

impl ProviderUsage {
    pub fn new(kind: &Kind, provider: &domain::Provider, now: Millis) -> Self {
        let shown = Provider::new(kind, provider, now);
        let is_known = provider.logged_in || !shown.windows.is_empty();
        let last_reading = shown.windows.iter().filter_map(|window| window.observed_at).max();
        let usage = last_reading
            .or(provider.captured_at)
            .filter(|_| is_known)
            .map(|captured_at| Usage::new(&shown, captured_at));
        Self {
            provider_id: shown.kind,
            checked_at: provider.checked_at.or(provider.captured_at),
            error: shown.error,
            usage,
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub provider_id: String,
    pub vendor: Vendor,
    pub captured_at: Millis,
    pub plan_name: Option<String>,
    pub exhausted: bool,
    pub credits: (),
    pub windows: UsageWindows,
}

impl Usage {
    fn new(provider: &Provider, captured_at: Millis) -> Self {
        let windows: Vec<_> = provider.windows.iter().filter(|window| !window.scoped).collect();
        Self {
            provider_id: provider.kind.clone(),
            vendor: match provider.kind.as_str() {
                "codex" => Vendor::Codex,
                "grok" => Vendor::Grok,
                _ => Vendor::Claude,
            },
            captured_at,
            plan_name: provider.plan.clone(),
            exhausted: windows.iter().any(|window| window.state == Condition::Spent),
            credits: (),
            windows: UsageWindows {
                five_hour: UsageWindow::lasting(5 * HOUR_MINS..=5 * HOUR_MINS, &windows),
                weekly: UsageWindow::lasting(7 * DAY_MINS..=7 * DAY_MINS, &windows),
                monthly: UsageWindow::lasting(28 * DAY_MINS..=31 * DAY_MINS, &windows),
            },
        }
    }
}

/// Rig's shape has no word for any other kind, which is given as `claude`.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Vendor {
    Claude,
    Codex,
    Grok,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageWindows {
    pub five_hour: Option<UsageWindow>,
    pub weekly: Option<UsageWindow>,
    pub monthly: Option<UsageWindow>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageWindow {
    pub used_percent: u8,
    pub starts_at: Option<Millis>,
    pub resets_at: Option<Millis>,
    pub duration_ms: Millis,
}

impl UsageWindow {
    fn lasting(minutes: RangeInclusive<u32>, windows: &[&Shown]) -> Option<Self> {
        let window = windows.iter().find(|window| window.duration_mins.is_some_and(|own| minutes.contains(&own)))?;
        let duration_ms = Millis::from(window.duration_mins?) * 60_000;
        Some(Self {
            used_percent: window.used_percent?,
            starts_at: window.resets_at.map(|at| at.saturating_sub(duration_ms)),
            resets_at: window.resets_at,
            duration_ms,
        })
    }
}
