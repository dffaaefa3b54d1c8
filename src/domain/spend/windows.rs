//! Rate-limit windows: how readings from sessions and probes become one value, and how that is shown.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::util::json::Keyed;
use crate::util::time::{DAY, MINUTE, Millis, parse_time};

const TOO_OLD: Millis = 6 * 60 * MINUTE;
/// A fall to this percentage or below may be a refill, and is believed once it has lasted.
const REFILL_PERCENT: u8 = 25;
const REFILL_LASTS: Millis = 2 * MINUTE;
const MOST_WINDOWS: usize = 64;
/// A quota that has not been read for this long after its reset is taken to be gone, as when its model is retired.
const QUOTA_FORGOTTEN: Millis = 31 * DAY;
/// The percentage from which a limit is nearly used.
pub const NEARLY_USED: u8 = 90;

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
    id: String,
    label: String,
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
type Identity = (Option<String>, Option<u32>);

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

    fn identity(&self) -> Identity {
        self.scope.as_ref().map_or((None, self.duration_mins), |scope| (Some(scope.0.id.clone()), None))
    }

    /// The length of a window that has no scope.
    fn plain_duration(&self) -> Option<Millis> {
        self.duration_mins.filter(|_| self.scope.is_none()).map(|minutes| Millis::from(minutes) * MINUTE)
    }

    /// A window that names no time has reset once its whole length has passed.
    pub fn has_reset(&self, now: Millis) -> bool {
        let at_the_latest = || Some(self.observed_at?.0 + self.plain_duration().filter(|length| *length > 0)?);
        self.resets_at.map(|at| at.0).or_else(at_the_latest).is_some_and(|at| at <= now)
    }

    fn is_of_later_period_than(&self, other: &Self) -> bool {
        self.resets_at.zip(other.resets_at).is_some_and(|(own, other)| own.0 > other.0 + MINUTE)
    }

    /// A provider may begin a period early, while an idle session still has the higher figure of the last.
    fn supersedes(&self, other: &Self) -> bool {
        self.is_of_later_period_than(other) && self.observed_at > other.observed_at
    }

    /// Stricter than [`Self::is_of_later_period_than`], since the reset of a rolling window creeps on with each reading.
    fn has_begun_again_since(&self, old: &Self, now: Millis) -> bool {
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
    fn of(window: &Reading, is_outdated: bool, is_blocked: bool, now: Millis) -> Self {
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

#[cfg(test)]
mod tests {
    use super::Source::*;
    use super::*;

    const NOW: Millis = 1000 * 60 * MINUTE;

    /// Times are minutes from now.
    fn window(percent: u8, duration: u32, resets: i64, observed: i64, source: Source) -> Reading {
        let at = |minutes: i64| Some(Time(NOW.saturating_add_signed(minutes * 60_000)));
        Reading {
            used_percentage: Some(percent),
            duration_mins: Some(duration),
            resets_at: at(resets),
            observed_at: at(observed),
            source,
            ..Reading::default()
        }
    }

    fn stored(readings: &[Reading]) -> Windows {
        let mut windows = Windows::default();
        for reading in readings {
            windows.merge(vec![reading.clone()], NOW);
        }
        windows
    }

    #[test]
    fn a_reading_meets_the_stored_value_by_the_first_rule_that_fits() {
        for (first, second, percent) in [
            (BestEffort, window(90, 300, 100, -361, Authoritative), 50),
            (BestEffort, window(10, 300, 100, 0, Authoritative), 10),
            (BestEffort, window(10, 300, 100, -2, Authoritative), 50),
            (Authoritative, window(90, 300, 100, -1, BestEffort), 50),
            (Authoritative, window(90, 300, 100, 0, BestEffort), 90),
            (BestEffort, window(30, 300, 102, 0, BestEffort), 30),
            (BestEffort, window(30, 300, 101, 0, BestEffort), 50),
            (BestEffort, window(25, 300, 100, 0, BestEffort), 50),
            (BestEffort, window(90, 300, 100, -2, BestEffort), 90),
            (BestEffort, window(90, 300, -1, -2, BestEffort), 50),
        ] {
            assert_eq!(
                stored(&[window(50, 300, 100, -1, first), second.clone()]).shown(NOW)[0].used_percent,
                Some(percent),
                "{second:?}"
            );
        }
    }

    #[test]
    fn a_reading_of_any_age_replaces_an_older_one_or_one_from_the_future() {
        for first_observed in [-900, 900] {
            let readings =
                [(50, first_observed), (60, -800)].map(|(used, at)| window(used, 10_080, 900, at, Authoritative));
            assert_eq!(stored(&readings).shown(NOW)[0].used_percent, Some(60));
        }
    }

    #[test]
    fn a_window_with_no_reset_is_unknown_once_its_length_has_passed() {
        let windows = stored(&[Reading { resets_at: None, ..window(40, 300, 0, 0, BestEffort) }]);
        let used = [299, 300].map(|minutes| windows.shown(NOW + minutes * MINUTE)[0].used_percent);
        assert_eq!(used, [Some(40), None]);
    }

    #[test]
    fn a_quota_is_forgotten_long_after_its_reset() {
        let mut windows = stored(&[window(40, 300, 0, 0, BestEffort).into_quota("small", "Small")]);
        for (later, count) in [(DAY, 1), (QUOTA_FORGOTTEN, 0)] {
            windows.merge(Vec::new(), NOW + later);
            assert_eq!(windows.shown(NOW + later).len(), count);
        }
    }

    #[test]
    fn a_limit_that_is_nearly_used_warns_once_a_period() {
        let dated = |percent, resets| window(percent, 300, resets, 0, Authoritative);
        let undated = |percent| Reading { resets_at: None, ..dated(percent, 0) };
        for (readings, warnings) in [
            ([dated(89, 100), dated(90, 100), dated(100, 100)], [0, 1, 0]),
            ([dated(95, 100), dated(10, 100), dated(95, 100)], [1, 0, 0]),
            ([dated(95, 100), dated(95, 105), dated(95, 300)], [1, 0, 1]),
            ([dated(95, -1), Reading { lifted: true, ..dated(95, 100) }, dated(95, 100)], [0, 0, 1]),
            ([undated(95), undated(89), undated(95)], [1, 0, 0]),
            ([undated(95), undated(5), undated(95)], [1, 0, 1]),
        ] {
            let mut windows = Windows::default();
            let counts = readings.clone().map(|reading| {
                windows.merge(vec![reading], NOW);
                windows.take_warnings(NOW).len()
            });
            assert_eq!(counts, warnings, "{readings:?}");
        }
    }

    #[test]
    fn a_period_that_began_early_beats_an_idle_sessions_higher_reading() {
        let idle = [window(100, 300, 60, -30, BestEffort)];
        let busy = [window(3, 300, 290, 0, BestEffort)];
        for sessions in [[&idle[..], &busy], [&busy, &idle]] {
            assert_eq!(candidates(sessions.into_iter(), NOW), busy);
        }
    }

    #[test]
    fn a_window_is_labelled_in_the_largest_unit_that_divides_it() {
        for (minutes, label) in
            [(Some(10_080), "7d"), (Some(300), "5h"), (Some(90), "90m"), (Some(0), "0m"), (None, "?")]
        {
            assert_eq!(Reading { duration_mins: minutes, ..Reading::default() }.label(), label);
        }
    }

    #[test]
    fn a_moved_reset_or_a_possible_refill_is_worth_asking_the_provider() {
        for (percent, resets, is_doubtful) in [(60, 100, false), (40, 100, false), (5, 100, true), (60, 200, true)] {
            let mut windows = stored(&[window(50, 300, 100, -1, BestEffort)]);
            let reading = window(percent, 300, resets, 0, BestEffort);
            assert_eq!(windows.merge(vec![reading], NOW), is_doubtful, "{percent}% until {resets}");
        }
    }

    #[test]
    fn a_sub_cap_is_shown_only_beside_the_plain_window_of_its_length() {
        let scope = Some(Keyed(Scope { id: "large".into(), label: "Large".into() }));
        let cap = Reading { scope, ..window(40, 10_080, 900, 0, BestEffort) };
        for (plain_minutes, caps) in [(10_080, vec!["7d"]), (300, vec![])] {
            let shown = stored(&[cap.clone(), window(10, plain_minutes, 100, 0, BestEffort)]).shown(NOW);
            assert_eq!(shown.len(), 1 + caps.len());
            assert_eq!(shown.iter().filter_map(|shown| shown.sub_cap_of.as_deref()).collect::<Vec<_>>(), caps);
        }
    }

    #[test]
    fn a_refill_is_believed_once_it_has_lasted() {
        let high = window(50, 300, 100, -1, BestEffort);
        let low = window(5, 300, 100, 0, BestEffort);
        assert_eq!(stored(&[high.clone(), low.clone()]).shown(NOW + REFILL_LASTS)[0].used_percent, Some(5));
        let earlier = window(5, 300, 100, -2, BestEffort);
        assert_eq!(stored(&[high.clone(), earlier]).shown(NOW + REFILL_LASTS)[0].used_percent, Some(50));
        assert_eq!(stored(&[high.clone(), low, high]).shown(NOW + REFILL_LASTS)[0].used_percent, Some(50));
    }

    #[test]
    fn what_is_shown_follows_from_the_time_and_the_other_windows() {
        use Condition::*;
        for (short, long, states) in [
            ((1, 299), (50, 5040), [Ready, Normal]),
            ((80, -1), (50, 5040), [Unknown, Normal]),
            ((10, 100), (100, 60), [Blocked, Spent]),
            ((10, 100), (50, -1), [Unknown, Unknown]),
            ((10, 100), (50, -3), [Normal, Unknown]),
        ] {
            let windows = stored(&[
                window(long.0, 10_080, long.1, -5, BestEffort),
                window(short.0, 300, short.1, -2, BestEffort),
            ]);
            assert_eq!(windows.shown(NOW).iter().map(|shown| shown.state).collect::<Vec<_>>(), states);
        }
        assert_eq!(stored(&[window(75, 300, 150, 0, BestEffort)]).shown(NOW)[0].pace, Some(1.5));
    }

    #[test]
    fn a_limit_that_the_provider_stops_naming_is_lifted() {
        let mut windows =
            stored(&[window(10, 300, 100, -1, Authoritative), window(10, 10_080, 900, -1, Authoritative)]);
        windows.merge_complete(vec![window(11, 10_080, 900, 0, Authoritative)], NOW);
        assert_eq!(
            windows.shown(NOW).iter().map(|shown| shown.state).collect::<Vec<_>>(),
            [Condition::Lifted, Condition::Normal]
        );
    }

    #[test]
    fn a_session_whose_shortest_window_has_reset_is_not_believed_at_all() {
        let outdated = [window(10, 300, -1, 0, BestEffort), window(99, 10_080, 900, 0, BestEffort)];
        let low = [window(20, 10_080, 900, 0, BestEffort)];
        let high = [window(30, 10_080, 900, 0, BestEffort)];
        assert_eq!(candidates([&outdated[..], &high, &low].into_iter(), NOW), high);
    }
}
