//! Wall-clock time as the API reports it, and lengths of time as people read them.

use std::time::{Duration, UNIX_EPOCH};

use super::clock;

/// Milliseconds since the Unix epoch.
pub type Millis = u64;

pub const MINUTE: Millis = 60_000;
pub const DAY: Millis = 24 * 60 * MINUTE;

pub fn now() -> Millis {
    clock::wall().duration_since(UNIX_EPOCH).map_or(0, millis)
}

pub fn millis(duration: Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}

/// A limit in the unit that configuration gives it in: `10 s`, `0.5 s`.
pub fn seconds(duration: Duration) -> String {
    format!("{} s", duration.as_secs_f64())
}

/// The two largest units of a span: `42s`, `3m07s`, `5h12m`, `2d03h`.
pub fn span(millis: Millis) -> String {
    match millis / 1000 {
        s @ ..60 => format!("{s}s"),
        s @ ..3600 => format!("{}m{:02}s", s / 60, s % 60),
        s @ ..86400 => format!("{}h{:02}m", s / 3600, s % 3600 / 60),
        s => format!("{}d{:02}h", s / 86400, s % 86400 / 3600),
    }
}

/// An RFC 3339 time, which has a date, a time of day to the second, and an offset.
pub fn parse_time(text: &str) -> Option<Millis> {
    let is_rfc_3339 =
        text.get(4..17).is_some_and(|middle| middle.starts_with('-') && middle.ends_with(':')) && !text.ends_with(']');
    Some(text.parse::<jiff::Timestamp>().ok().filter(|_| is_rfc_3339)?.as_millisecond().max(0).cast_unsigned())
}
