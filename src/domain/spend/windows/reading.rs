//! One report of a rate-limit window.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{MOST_WINDOWS, NEARLY_USED};
use crate::util::json::Keyed;
use crate::util::time::{MINUTE, Millis, parse_time};

/// A window as it is reported, and also as it is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Reading {
    #[serde(deserialize_with = "percentage")]
    pub used_percentage: Option<u8>,
    pub resets_at: Option<Time>,
    pub observed_at: Option<Time>,
    pub duration_mins: Option<u32>,
    pub scope: Option<Keyed<Scope>>,
    pub source: Source,
    pub lifted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scope {
    pub(super) id: String,
    pub(super) label: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Authoritative,
    #[default]
    BestEffort,
}

/// Written as RFC 3339.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Time(pub Millis);

impl Time {
    /// `None` for a Unix time that could not be written.
    pub fn of_seconds(seconds: f64) -> Option<Self> {
        let at = jiff::Timestamp::from_millisecond((seconds * 1000.0) as i64).ok()?;
        at.as_millisecond().try_into().ok().map(Self)
    }
}

impl TryFrom<String> for Time {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        parse_time(&text).map(Self).ok_or("expected an RFC 3339 time with an offset")
    }
}

impl From<Time> for String {
    fn from(Time(at): Time) -> Self {
        jiff::Timestamp::from_millisecond(at.cast_signed()).unwrap_or_default().to_string()
    }
}

fn percentage<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u8>, D::Error> {
    let percent = Option::<u8>::deserialize(deserializer)?;
    if percent > Some(100) { Err(serde::de::Error::custom("expected an integer from 0 to 100")) } else { Ok(percent) }
}

/// Windows with no scope sort first, shortest first; then those with one, by its id.
pub(super) type Identity = (Option<String>, Option<u32>);

impl Reading {
    pub fn all_arrived(windows: Vec<Keyed<Self>>, at: Millis) -> Vec<Self> {
        let dated = |Keyed(window): Keyed<Self>| Self { observed_at: window.observed_at.or(Some(Time(at))), ..window };
        windows.into_iter().take(MOST_WINDOWS).map(dated).collect()
    }

    /// Rounded down, so that only a limit that is used up reads 100.
    pub fn whole_percent(percent: f64) -> u8 {
        // An agent that multiplies 0.29 by 100 gets a little less than 29.
        (percent + 1e-6).clamp(0.0, 100.0) as u8
    }

    /// This window as a quota of its own, named as in `Spark 5h`. With its length it would be a sub-cap, which has no bar.
    pub fn into_quota(self, id: &str, name: &str) -> Self {
        let length = self.label();
        let scope = Scope { id: format!("{id}/{length}"), label: format!("{name} {length}") };
        Self { scope: Some(Keyed(scope)), duration_mins: None, ..self }
    }

    /// Whether they differ at most in when they were observed.
    pub fn says_the_same(&self, other: &Self) -> bool {
        *self == Self { observed_at: self.observed_at, ..other.clone() }
    }

    /// Takes the place of the reading of the same window, if there is one.
    pub fn put_in(self, readings: &mut Vec<Self>) {
        readings.retain(|known| known.identity() != self.identity());
        if readings.len() < MOST_WINDOWS {
            readings.push(self);
        }
    }

    pub(super) fn identity(&self) -> Identity {
        self.scope.as_ref().map_or((None, self.duration_mins), |scope| (Some(scope.0.id.clone()), None))
    }

    /// The length of a window that has no scope.
    pub(super) fn plain_duration(&self) -> Option<Millis> {
        self.duration_mins.filter(|_| self.scope.is_none()).map(|minutes| Millis::from(minutes) * MINUTE)
    }

    /// A window that names no time has reset once its whole length has passed.
    pub fn has_reset(&self, now: Millis) -> bool {
        let at_the_latest = || Some(self.observed_at?.0 + self.plain_duration().filter(|length| *length > 0)?);
        self.resets_at.map(|at| at.0).or_else(at_the_latest).is_some_and(|at| at <= now)
    }

    pub(super) fn is_of_later_period_than(&self, other: &Self) -> bool {
        self.resets_at.zip(other.resets_at).is_some_and(|(own, other)| own.0 > other.0 + MINUTE)
    }

    /// A provider may begin a period early, while an idle session still has the higher figure of the last.
    pub(super) fn supersedes(&self, other: &Self) -> bool {
        self.is_of_later_period_than(other) && self.observed_at > other.observed_at
    }

    /// Stricter than [`Self::is_of_later_period_than`], since the reset of a rolling window creeps on with each reading.
    pub(super) fn has_begun_again_since(&self, old: &Self, now: Millis) -> bool {
        match self.resets_at.zip(old.resets_at) {
            Some((own, old)) => own.0 > old.0 + (old.0.saturating_sub(now) / 2).max(MINUTE),
            None => old.has_reset(now) || self.used_percentage < Some(NEARLY_USED / 2),
        }
    }

    pub fn label(&self) -> String {
        match (&self.scope, self.duration_mins) {
            (Some(scope), _) => scope.0.label.clone(),
            (_, Some(minutes @ 1..)) if minutes % 1440 == 0 => format!("{}d", minutes / 1440),
            (_, Some(minutes @ 1..)) if minutes % 60 == 0 => format!("{}h", minutes / 60),
            (_, Some(minutes)) => format!("{minutes}m"),
            (None, None) => "?".into(),
        }
    }
}

/// The highest believable reading of each window, among those of the live sessions.
pub fn candidates<'a>(sessions: impl Iterator<Item = &'a [Reading]>, now: Millis) -> Vec<Reading> {
    let is_current = |windows: &&[Reading]| {
        let dated = || windows.iter().filter(|window| window.resets_at.is_some());
        let shortest =
            dated().filter(|window| window.plain_duration().is_some()).min_by_key(|window| window.duration_mins);
        !shortest.or_else(|| dated().min_by_key(|window| window.resets_at)).is_some_and(|window| window.has_reset(now))
    };
    let mut highest = BTreeMap::<_, &Reading>::new();
    for window in sessions
        .filter(is_current)
        .flatten()
        .filter(|window| window.used_percentage.is_some() && !window.has_reset(now))
    {
        let best = highest.entry(window.identity()).or_insert(window);
        let is_higher = (window.used_percentage, window.observed_at) >= (best.used_percentage, best.observed_at);
        if window.supersedes(best) || is_higher && !best.supersedes(window) {
            *best = window;
        }
    }
    highest.into_values().cloned().collect()
}
