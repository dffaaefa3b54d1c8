//! Adding calls up by tool.

use std::collections::BTreeMap;

use super::{Entry, Method, Outcome};
use crate::util::time::Millis;

#[derive(Default)]
pub struct Tally {
    /// By server, and then by tool.
    pub servers: BTreeMap<String, BTreeMap<String, Usage>>,
    /// When the earliest call began.
    pub since: Option<Millis>,
}

#[derive(Default)]
pub struct Usage {
    pub calls: u64,
    pub errors: u64,
    /// Of the calls that ran to their end. One that was denied or cancelled says nothing of the tool's speed.
    micros: Vec<u64>,
}

impl Tally {
    pub fn add(&mut self, call: &Entry) {
        self.since = Some(self.since.map_or(call.at, |since| since.min(call.at)));
        if call.method != Method::Tool {
            return;
        }
        let usage = self.usage(call.server, &call.tool);
        let is_error = matches!(call.outcome, Outcome::Error | Outcome::Timeout);
        usage.calls += 1;
        usage.errors += u64::from(is_error);
        if is_error || call.outcome == Outcome::Ok {
            usage.micros.push(call.micros);
        }
    }

    pub fn usage(&mut self, server: &str, tool: &str) -> &mut Usage {
        self.servers.entry(server.to_owned()).or_default().entry(tool.to_owned()).or_default()
    }
}

impl Usage {
    /// The least time within which this share of the calls ended, in microseconds.
    pub fn percentile(&mut self, percent: usize) -> Option<u64> {
        let rank = (self.micros.len() * percent).div_ceil(100).checked_sub(1)?;
        Some(*self.micros.select_nth_unstable(rank).1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_calls_that_ran_to_their_end_are_timed() {
        let mut tally = Tally::default();
        let mut add = |tool: &'static str, outcome, micros| {
            tally.add(&Entry { server: "docs", tool: tool.into(), outcome, micros, at: micros, ..Entry::default() })
        };
        for micros in (2..=19).rev() {
            add("find", Outcome::Ok, micros);
        }
        add("find", Outcome::Timeout, 20);
        add("find", Outcome::Error, 1);
        add("find", Outcome::Cancelled, 900);
        add("drop", Outcome::Denied, 900);

        let find = tally.usage("docs", "find");
        assert_eq!((find.calls, find.errors, find.percentile(50), find.percentile(95)), (21, 2, Some(10), Some(19)));
        assert_eq!((tally.usage("docs", "drop").percentile(50), tally.since), (None, Some(1)));
    }
}
