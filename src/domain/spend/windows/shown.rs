//! A rate-limit window as users are shown it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Reading, Source};
use crate::util::time::{MINUTE, Millis};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "LimitState")]
pub enum Condition {
    Normal,
    /// Its clock has not started.
    Ready,
    Spent,
    /// A longer window is spent.
    Blocked,
    Lifted,
    Unknown,
}

/// A rate-limit window as it stands now.
// This shape is public.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "LimitWindow")]
pub struct Shown {
    pub id: String,
    pub label: String,
    pub state: Condition,
    pub source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used_percent: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_mins: Option<u32>,
    /// When it was last read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_at: Option<Millis>,
    /// At 1, what is left lasts exactly until the reset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pace: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sub_cap_of: Option<String>,
    pub scoped: bool,
}

impl Shown {
    pub(super) fn of(window: &Reading, is_outdated: bool, is_blocked: bool, now: Millis) -> Self {
        let used = window.used_percentage;
        let resets_at = window.resets_at.map(|at| at.0);
        let duration = window.duration_mins.map(|minutes| Millis::from(minutes) * MINUTE);
        let timing = duration.zip(resets_at.map(|at| at.saturating_sub(now)));
        let state = match used {
            _ if window.lifted => Condition::Lifted,
            None => Condition::Unknown,
            Some(_) if is_outdated => Condition::Unknown,
            Some(_) if is_blocked => Condition::Blocked,
            Some(100) => Condition::Spent,
            Some(0 | 1) if timing.is_some_and(|(duration, left)| left + 2 * MINUTE >= duration) => Condition::Ready,
            Some(_) => Condition::Normal,
        };
        let is_known = !matches!(state, Condition::Lifted | Condition::Unknown);
        let mut shown = Self {
            id: window.scope.as_ref().map_or_else(|| window.label(), |scope| scope.0.id.clone()),
            label: window.label(),
            state,
            source: window.source,
            used_percent: used.filter(|_| is_known),
            resets_at: resets_at.filter(|_| is_known),
            duration_mins: window.duration_mins,
            observed_at: window.observed_at.map(|at| at.0),
            pace: None,
            sub_cap_of: None,
            scoped: window.scope.is_some(),
        };
        let elapsed =
            shown.elapsed(now).filter(|share| *share > 0.0 && matches!(state, Condition::Normal | Condition::Spent));
        shown.pace = elapsed.zip(used).map(|(elapsed, used)| (f64::from(used) / elapsed.max(0.05)).round() / 100.0);
        shown
    }

    /// The share of the window that has passed.
    pub fn elapsed(&self, now: Millis) -> Option<f64> {
        let duration = f64::from(self.duration_mins.filter(|minutes| *minutes > 0)?) * MINUTE as f64;
        Some(((duration - self.resets_at?.saturating_sub(now) as f64) / duration).min(1.0))
    }
}
