//! Whether to restart, how soon, and when to give up.

use std::time::Duration;

use crate::config::Settings;
/// A failed child is still tried this often: a laptop wakes before its network does.
pub const FAILED_RETRY: Duration = Duration::from_secs(300);
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const FAILURES_TO_GIVE_UP: u32 = 6;

/// Which endings are followed by a restart, in OTP's words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Restart {
    /// Any that the supervisor did not ask for.
    Permanent,
    /// Only failures.
    Transient,
    /// Only failures, each at this fixed interval. The child is `failed` meanwhile.
    After(Duration),
}

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub restart: Restart,
    /// The child begins `idle` and starts when it is first needed.
    pub lazy: bool,
    /// A caller may have the child tried again while it is `failed`.
    pub revive_on_demand: bool,
}

/// The times that the user can set, which hold for every child.
#[derive(Clone, Copy, Debug)]
pub struct Timings {
    /// Running for this long shows that the earlier failures are over.
    pub stable_after: Duration,
    /// Callers can have a failed child tried before its time, but not more often than this.
    pub demand_interval: Duration,
    /// A child that has been starting for this long needs attention.
    pub hang_timeout: Duration,
}

impl From<&Settings> for Timings {
    fn from(Settings { supervision, .. }: &Settings) -> Self {
        Self {
            stable_after: supervision.stable_after,
            demand_interval: supervision.demand_interval,
            hang_timeout: supervision.hang_timeout,
        }
    }
}

/// How a generation ended, as far as restarting cares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Failure,
    /// It passed its memory limit. Only work leads to that, so the next generation need not wait.
    Outgrown,
    /// It finished its work.
    Normal,
    /// It is not needed now, and starts again when it is.
    Idle,
    /// Its work is done for this long.
    Rest(Duration),
    /// It failed in a way that no restart can mend.
    Final,
}

/// The wait after this many failures in a row, or `None` to give up.
///
/// `jitter`, from 0 to 1, adds up to a quarter, so that children that fell together spread out.
pub fn backoff(failures: u32, jitter: f64) -> Option<Duration> {
    match failures {
        0 | 1 => Some(Duration::ZERO),
        FAILURES_TO_GIVE_UP.. => None,
        _ => Some((FIRST_BACKOFF * (1 << (failures - 2))).mul_f64(1.0 + jitter / 4.0)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jitter_adds_at_most_a_quarter_and_never_delays_the_first_restart() {
        for (failures, jitter, millis) in [
            (1, 1.0, Some(0)),
            (2, 0.0, Some(100)),
            (2, 1.0, Some(125)),
            (5, 1.0, Some(1000)),
            (6, 0.0, None),
            (u32::MAX, 0.0, None),
        ] {
            assert_eq!(backoff(failures, jitter), millis.map(Duration::from_millis), "{failures} {jitter}");
        }
    }
}
