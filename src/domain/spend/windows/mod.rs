//! Rate-limit windows: how readings from sessions and probes become one value.

mod reading;
mod shown;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::util::time::{DAY, MINUTE, Millis};
pub use reading::{Reading, Source, Time, candidates};
pub use shown::{Condition, Shown};

const TOO_OLD: Millis = 6 * 60 * MINUTE;
/// A fall to this percentage or below may be a refill, and is believed once it has lasted.
const REFILL_PERCENT: u8 = 25;
const REFILL_LASTS: Millis = 2 * MINUTE;
const MOST_WINDOWS: usize = 64;
/// A quota that has not been read for this long after its reset is taken to be gone, as when its model is retired.
const QUOTA_FORGOTTEN: Millis = 31 * DAY;
/// The percentage from which a limit is nearly used.
pub const NEARLY_USED: u8 = 90;

/// One provider's windows. This is stored.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Windows(Vec<Stored>);

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Stored {
    value: Reading,
    /// A lower reading that is not believed yet, and since when it has been lower.
    held: Option<(Reading, Millis)>,
    /// The user has been told that it is nearly used in this period.
    #[serde(default)]
    has_warned: bool,
}

/// A limit that is nearly used.
pub struct Warning {
    pub label: String,
    pub used_percentage: u8,
    pub resets_at: Option<Millis>,
}

impl Windows {
    /// Says whether something came up that the provider itself should be asked about.
    pub fn merge(&mut self, readings: Vec<Reading>, now: Millis) -> bool {
        let long_ago = now.saturating_sub(QUOTA_FORGOTTEN);
        self.0.retain(|stored| stored.value.scope.is_none() || !stored.value.has_reset(long_ago));
        let mut is_doubtful = false;
        for reading in readings {
            let Some(stored) = self.0.iter_mut().find(|stored| stored.value.identity() == reading.identity()) else {
                if self.0.len() < MOST_WINDOWS {
                    self.0.push(Stored { value: reading, held: None, has_warned: false });
                }
                continue;
            };
            let old = stored.value.clone();
            let was_held = stored.held.is_some();
            stored.update(reading, now);
            is_doubtful |= stored.value.is_of_later_period_than(&old) || stored.held.is_some() && !was_held;
        }
        self.0.sort_by_key(|stored| stored.value.identity());
        is_doubtful
    }

    /// As [`Windows::merge`], for a probe's complete answer: a limit that it no longer names has been lifted.
    pub fn merge_complete(&mut self, readings: Vec<Reading>, now: Millis) {
        let is_named_limit =
            |window: &Reading| window.source == Source::Authoritative && window.plain_duration().is_some();
        let named: Vec<_> = readings.iter().filter_map(Reading::plain_duration).collect();
        if let Some(at) = readings.iter().filter(|window| is_named_limit(window)).map(|window| window.observed_at).max()
        {
            let dropped = |stored: &&mut Stored| {
                is_named_limit(&stored.value)
                    && stored.value.observed_at <= at
                    && stored.value.plain_duration().is_some_and(|length| !named.contains(&length))
            };
            for stored in self.0.iter_mut().filter(dropped) {
                stored.value.lifted = true;
                stored.value.observed_at = at;
            }
        }
        self.merge(readings, now);
    }

    /// The limits that are nearly used. Each is given once a period.
    pub fn take_warnings(&mut self, now: Millis) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for stored in self.0.iter_mut().filter(|stored| !stored.has_warned) {
            let window = stored.believed(now);
            let used = window.used_percentage.filter(|_| !window.lifted && !window.has_reset(now));
            if let Some(used_percentage @ NEARLY_USED..) = used {
                let resets_at = window.resets_at.map(|at| at.0);
                warnings.push(Warning { label: window.label(), used_percentage, resets_at });
                stored.has_warned = true;
            }
        }
        warnings
    }

    /// The next time at which one resets.
    pub fn next_reset(&self, now: Millis) -> Option<Millis> {
        self.0.iter().filter_map(|stored| Some(stored.value.resets_at?.0)).filter(|at| *at > now).min()
    }

    pub fn shown(&self, now: Millis) -> Vec<Shown> {
        let values: Vec<_> = self.0.iter().map(|stored| stored.believed(now)).collect();
        let limits = || {
            values
                .iter()
                .filter(|window| !window.lifted && window.resets_at.is_some() && window.plain_duration().is_some())
        };
        let longest = limits().max_by_key(|window| window.duration_mins);
        let last_reset = longest.filter(|longest| longest.has_reset(now)).and_then(|longest| longest.resets_at);
        let is_spent = |window: &&&Reading| window.used_percentage == Some(100) && !window.has_reset(now);
        let longest_spent = limits().filter(is_spent).filter_map(|window| window.plain_duration()).max();
        let show = |window: &&Reading| {
            let is_blocked = window.plain_duration().is_some_and(|own| Some(own) < longest_spent);
            let is_outdated = window.has_reset(now) || window.observed_at < last_reset;
            let mut shown = Shown::of(window, is_outdated, is_blocked, now);
            // A sub-cap is a mark on the plain window of its length, and is nothing without one.
            if window.scope.is_some() && window.duration_mins.is_some() {
                shown.sub_cap_of =
                    Some(values.iter().find(|plain| plain.identity() == (None, window.duration_mins))?.label());
            }
            Some(shown)
        };
        values.iter().filter_map(show).collect()
    }
}

impl Stored {
    fn believed(&self, now: Millis) -> &Reading {
        match &self.held {
            Some((lower, since)) if now >= since + REFILL_LASTS => lower,
            _ => &self.value,
        }
    }

    fn update(&mut self, new: Reading, now: Millis) {
        let old = &self.value;
        // A time in the future, from a clock that has been set back since, must not keep every reading out.
        let old_time = old.observed_at.filter(|at| at.0 <= now + MINUTE);
        let is_newer = new.observed_at > old_time;
        let is_older = new.observed_at < old_time;
        let is_taken = if !is_newer && new.observed_at.is_some_and(|at| at.0 + TOO_OLD < now) {
            false
        } else if new.source == Source::Authoritative {
            !is_older
        } else if !is_newer && old.source == Source::Authoritative
            || is_older && new.used_percentage < old.used_percentage
            || old.supersedes(&new)
        {
            false
        } else if new.used_percentage >= old.used_percentage || new.is_of_later_period_than(old) {
            true
        } else if new.used_percentage.is_some_and(|percent| percent <= REFILL_PERCENT) {
            let since = self.held.as_ref().map_or(now, |(_, since)| *since);
            self.held = Some((new.clone(), since));
            now >= since + REFILL_LASTS
        } else {
            false
        };
        if is_taken {
            let has_warned = self.has_warned && !new.has_begun_again_since(old, now);
            *self = Self { value: new, held: None, has_warned };
        }
    }
}
