//! Telling a child that has hung from one that is only busy, by looking at it now and then while it owes an answer.
//!
//! Silence proves nothing, since many servers answer nothing while they work. The kernel has to say that the child
//! cannot go on, or its callers that they no longer want what it is doing. Looks are counted and not timed, so a
//! daemon that was suspended does not blame its children for that.

use std::time::Duration;

use crate::platform::activity::Activity;

/// The looks in one hang timeout.
const SILENT_LOOKS: u32 = 4;
/// For this many, work that nobody waits for may still come to its end.
const UNWANTED_LOOKS: u32 = 3;
/// One for each probe, and one for the verdict.
const HURRIED_LOOKS: u32 = 3;
const HURRIED_PAUSE: Duration = Duration::from_millis(1500);

/// A request that a child which is well answers at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Probe {
    Ping,
    /// For the servers that ignore pings.
    ListTools,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Wait,
    /// Send this, and report it with [`Vigil::probed`].
    Ask(Probe),
    /// With a phrase whose subject is the child.
    Hung(&'static str),
}

/// What has been seen of one generation since its last answer.
#[derive(Default)]
pub struct Vigil {
    has_just_answered: bool,
    was_given_up: bool,
    /// How many quick looks are left, once a call has timed out.
    haste: Option<u32>,
    silent_looks: u32,
    unwanted_looks: u32,
    activity: Activity,
    /// The ids of the two probes.
    ping: Option<u64>,
    listing: Option<u64>,
}

impl Vigil {
    pub fn answered(&mut self) {
        *self = Self { has_just_answered: true, ..Self::default() };
    }

    /// A caller has stopped waiting.
    pub fn given_up(&mut self) {
        self.was_given_up = true;
    }

    /// A call has timed out, so the child has had its time. Says whether to look at once.
    pub fn hurry(&mut self) -> bool {
        let is_first = self.haste.is_none();
        self.haste.get_or_insert(HURRIED_LOOKS);
        self.has_just_answered = false;
        is_first
    }

    /// Whether to go on looking although nobody waits.
    pub fn has_doubt(&self) -> bool {
        self.was_given_up
    }

    /// Whether an answer has come since this was last asked, which makes a look needless.
    pub fn take_answer(&mut self) -> bool {
        std::mem::take(&mut self.has_just_answered)
    }

    pub fn probed(&mut self, probe: Probe, id: u64) {
        match probe {
            Probe::Ping => self.ping = Some(id),
            Probe::ListTools => self.listing = Some(id),
        }
    }

    /// Calls with later ids are queued behind the probes. A child that had got to them would have answered those.
    pub fn horizon(&self) -> u64 {
        self.listing.unwrap_or(u64::MAX)
    }

    /// The time until the next look.
    pub fn pause(&self, hang_timeout: Duration) -> Duration {
        let usual = hang_timeout / SILENT_LOOKS;
        if self.is_hurried() { usual.min(HURRIED_PAUSE) } else { usual }
    }

    fn is_hurried(&self) -> bool {
        self.haste.is_some_and(|left| left > 0)
    }

    /// `is_wanted` says that the child may be working on a call whose caller still waits.
    pub fn look(&mut self, activity: Activity, is_wanted: bool) -> Verdict {
        if self.take_answer() {
            return Verdict::Wait;
        }
        let is_hurried = self.is_hurried();
        self.haste = self.haste.map(|left| left.saturating_sub(1));
        if !is_hurried {
            self.silent_looks += 1;
            self.unwanted_looks = if self.was_given_up && !is_wanted { self.unwanted_looks + 1 } else { 0 };
        }
        let is_unchanged = std::mem::replace(&mut self.activity, activity) == activity;
        let is_overdue = self.silent_looks >= SILENT_LOOKS;
        let is_stuck = is_unchanged && (is_overdue || is_hurried);
        match activity {
            Activity::Busy if !self.was_given_up => Verdict::Wait,
            _ if self.ping.is_none() => Verdict::Ask(Probe::Ping),
            _ if self.listing.is_none() => Verdict::Ask(Probe::ListTools),
            Activity::Stopped(_) if is_stuck => Verdict::Hung("hung: its process was suspended by a signal"),
            Activity::Deadlocked(_) if is_stuck => Verdict::Hung("hung: its threads were deadlocked"),
            _ if is_overdue && self.unwanted_looks >= UNWANTED_LOOKS => {
                Verdict::Hung("hung: a call timed out or was cancelled, and then it did not answer a ping")
            }
            _ => Verdict::Wait,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays a story, and returns the number of the look that found the child hung. A look is named by what the kernel
    /// says, and ends in `!` if nobody waits for what the child is doing. It may be repeated, as in `busy*9`.
    fn hung_at(story: &str) -> Option<u64> {
        let mut vigil = Vigil::default();
        let mut looks = 0;
        for word in story.split(' ') {
            let (word, times) = word.split_once('*').map_or((word, 1), |(word, times)| (word, times.parse().unwrap()));
            for _ in 0..times {
                let activity = match word.trim_end_matches('!') {
                    "busy" => Some(Activity::Busy),
                    "stopped" => Some(Activity::Stopped(7)),
                    "throttled" => Some(Activity::Stopped(100 + looks)),
                    "deadlocked" => Some(Activity::Deadlocked(7)),
                    _ => None,
                };
                match (activity, word) {
                    (Some(activity), _) => {
                        looks += 1;
                        match vigil.look(activity, !word.ends_with('!')) {
                            Verdict::Hung(_) => return Some(looks),
                            Verdict::Ask(probe) => vigil.probed(probe, looks),
                            Verdict::Wait => {}
                        }
                    }
                    (_, "answer") => vigil.answered(),
                    (_, "cancel") => vigil.given_up(),
                    (_, "timeout") => {
                        vigil.given_up();
                        vigil.hurry();
                    }
                    _ => panic!("no such word: {word}"),
                }
            }
        }
        None
    }

    #[test]
    fn a_child_that_cannot_go_on_is_hung_by_the_fifth_look() {
        for (story, look) in [
            ("stopped*9", 4),
            ("answer stopped*9", 5),
            ("deadlocked*9", 4),
            ("cancel stopped!*9", 4),
            ("busy*50 stopped*9", 53),
            ("answer timeout stopped!*9", 3),
        ] {
            assert_eq!(hung_at(story), Some(look), "{story}");
        }
    }

    #[test]
    fn work_that_a_caller_waits_for_may_take_any_time() {
        for story in [
            "busy*1000",
            "throttled*1000",
            "cancel busy*1000",
            "timeout busy*1000",
            "stopped*3 busy*1000",
            "busy*9 deadlocked busy deadlocked busy deadlocked busy",
            "deadlocked answer deadlocked*4 answer deadlocked*4",
        ] {
            assert_eq!(hung_at(story), None, "{story}");
        }
    }

    #[test]
    fn work_that_nobody_waits_for_gets_a_while_to_end() {
        for (story, look) in [
            ("cancel busy!*9", Some(4)),
            ("busy*50 cancel busy!*9", Some(53)),
            ("cancel busy*50 cancel busy!*9", Some(53)),
            ("timeout busy!*9", Some(7)),
            ("timeout busy!*3 timeout busy!*2 timeout busy!*9", Some(7)),
            ("cancel busy!*3 answer busy!*1000", None),
        ] {
            assert_eq!(hung_at(story), look, "{story}");
        }
    }

    #[test]
    fn five_looks_at_the_usual_pace_take_less_than_thirty_seconds() {
        let hang_timeout = crate::config::Settings::default().supervision.hang_timeout;
        assert_eq!(Vigil::default().pause(hang_timeout) * 5, Duration::from_secs(25));
    }
}
