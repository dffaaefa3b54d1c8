//! The user's days, weeks and months, and the five-hour blocks in which providers count use.

use std::ffi::OsStr;
use std::ops::Range;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::platform::Environment;
use crate::util::time::{MINUTE, Millis};

const HOUR: Millis = 60 * MINUTE;
const BLOCK: Millis = 5 * HOUR;

#[derive(Clone)]
pub struct Calendar(TimeZone);

impl Calendar {
    /// A daemon in the background has `TZ` only in what the login shell has exported.
    pub fn of_user(environment: &Environment) -> Self {
        let name = environment.get(OsStr::new("TZ")).and_then(|name| name.to_str());
        let named = name.and_then(|name| TimeZone::get(name.trim_start_matches(':')).or(TimeZone::posix(name)).ok());
        Self(named.unwrap_or_else(TimeZone::system))
    }

    pub fn date(&self, at: Millis) -> Date {
        self.0.to_datetime(timestamp(at)).date()
    }

    /// As `2026-01-31 14:00`.
    pub fn minute(&self, at: Millis) -> String {
        self.0.to_datetime(timestamp(at)).strftime("%F %R").to_string()
    }

    pub fn utc_offset_mins(&self, at: Millis) -> i32 {
        self.0.to_offset(timestamp(at)).seconds() / 60
    }

    /// The first moment of a day, which is not midnight where the clocks skip that.
    pub fn start_of(&self, date: Date) -> Millis {
        let start = self.0.to_timestamp(date.into()).unwrap_or(Timestamp::MAX);
        start.as_millisecond().max(0).cast_unsigned()
    }

    pub fn span(&self, dates: &Range<Date>) -> Range<Millis> {
        self.start_of(dates.start)..self.start_of(dates.end)
    }
}

fn timestamp(at: Millis) -> Timestamp {
    Timestamp::from_millisecond(at.cast_signed()).unwrap_or_default()
}

pub fn day(date: Date) -> Range<Date> {
    date..date.saturating_add(1.day())
}

/// From Monday.
pub fn week(date: Date) -> Range<Date> {
    let monday = date.saturating_sub(date.weekday().to_monday_zero_offset().days());
    monday..monday.saturating_add(1.week())
}

pub fn month(date: Date) -> Range<Date> {
    date.first_of_month()..date.first_of_month().saturating_add(1.month())
}

/// A block begins on the hour before its first response. The first response after its end begins the next.
#[derive(Default)]
pub struct Blocks {
    starts: Vec<Millis>,
}

impl Blocks {
    /// Times must come oldest first.
    pub fn add(&mut self, at: Millis) {
        if self.starts.last().is_none_or(|start| at >= start + BLOCK) {
            self.starts.push(at - at % HOUR);
        }
    }

    /// The block of a time that was added.
    pub fn around(&self, at: Millis) -> Option<Range<Millis>> {
        let start = *self.starts[..self.starts.partition_point(|start| *start <= at)].last()?;
        Some(start..start + BLOCK)
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn a_day_is_as_long_as_the_clocks_make_it() {
        let calendar = Calendar(TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap());
        for (date, hours) in [(date(2026, 3, 29), 23), (date(2026, 3, 30), 24), (date(2026, 10, 25), 25)] {
            let span = calendar.span(&day(date));
            assert_eq!((span.end - span.start, calendar.date(span.start)), (hours * HOUR, date));
        }
    }

    #[test]
    fn weeks_and_months_cross_the_year() {
        assert_eq!(week(date(2027, 1, 3)), date(2026, 12, 28)..date(2027, 1, 4));
        assert_eq!(month(date(2026, 12, 31)), date(2026, 12, 1)..date(2027, 1, 1));
    }

    #[test]
    fn a_block_lasts_five_hours_from_the_hour_of_its_first_response() {
        let times = [HOUR + 45 * MINUTE, 6 * HOUR - 1, 6 * HOUR, 20 * HOUR + 1];
        let mut blocks = Blocks::default();
        for at in times {
            blocks.add(at);
        }
        assert_eq!(times.map(|at| blocks.around(at).unwrap().start / HOUR), [1, 1, 6, 20]);
    }
}
