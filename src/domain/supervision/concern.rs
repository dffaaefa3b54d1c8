//! When a child needs the user although it has not been given up: it keeps dying, or does not become ready.

use std::time::{Duration, Instant};

use super::machine::Event;
use super::policy::{Ending, Timings};
use super::status::State;
use crate::util::time;

/// This many deaths within [`WINDOW`] are a habit.
const DEATHS: usize = 3;
const WINDOW: Duration = Duration::from_secs(24 * 3600);
/// The shortest calm that ends a habit, in multiples of the time after which a child counts as stable.
const SHORTEST_CALM: u32 = 6;

#[derive(Default)]
pub struct Concerns {
    /// When its last few generations failed after they had been ready, oldest first.
    deaths: Vec<Instant>,
    last_death: String,
    ready_at: Option<Instant>,
    /// Since when it has been trying to become ready, over however many generations.
    unready_since: Option<Instant>,
    /// Why the last of those failed.
    failed_start: Option<String>,
}

impl Concerns {
    /// A generation has failed in this state. `cause` is a phrase whose subject is the child.
    pub fn failed(&mut self, state: State, ending: Ending, cause: String, now: Instant, timings: Timings) {
        if state != State::Running {
            self.failed_start = Some(cause);
            return;
        }
        // To be replaced now and then is what a memory limit is for.
        let had_settled = self.ready_at.is_some_and(|ready| now - ready >= timings.stable_after * SHORTEST_CALM);
        if ending == Ending::Outgrown && had_settled {
            return;
        }
        if self.calm_at(timings).is_some_and(|calm| calm <= now) {
            self.deaths.clear();
        }
        self.deaths.retain(|death| now - *death < WINDOW);
        self.deaths.push(now);
        self.deaths.drain(..self.deaths.len().saturating_sub(DEATHS));
        self.last_death = cause;
    }

    /// An event has left the child in this state.
    pub fn stepped(&mut self, event: Event, state: State, now: Instant) {
        match event {
            // The user has acted, and may have mended it.
            Event::Stop | Event::Restart | Event::Replace => *self = Self::default(),
            Event::Start => self.deaths.clear(),
            Event::Ready => self.ready_at = Some(now),
            Event::Demand | Event::Wake | Event::Ended { .. } => {}
        }
        match state {
            State::Starting => self.unready_since = self.unready_since.or(Some(now)),
            State::Backoff | State::Failed => {}
            State::Running | State::Idle | State::Stopping | State::Stopped => {
                self.unready_since = None;
                self.failed_start = None;
            }
        }
        if state == State::Stopped {
            self.deaths.clear();
        }
    }

    /// What is wrong, as a phrase whose subject is the child.
    pub fn phrase(&self, now: Instant, timings: Timings) -> Option<String> {
        if let Some(cause) = &self.failed_start {
            Some(format!("has not become ready; last time it {cause}"))
        } else if self.overdue_at(timings).is_some_and(|overdue| overdue <= now) {
            Some(format!("has not become ready in {}", time::seconds(timings.hang_timeout)))
        } else if self.calm_at(timings).is_some_and(|calm| now < calm) {
            Some(format!("keeps failing; last time it {}", self.last_death))
        } else {
            None
        }
    }

    /// When the phrase may next change, if nothing happens to the child.
    pub fn next_change(&self, now: Instant, timings: Timings) -> Option<Instant> {
        [self.overdue_at(timings), self.calm_at(timings)].into_iter().flatten().filter(|at| now < *at).min()
    }

    fn overdue_at(&self, timings: Timings) -> Option<Instant> {
        Some(self.unready_since? + timings.hang_timeout)
    }

    /// When a habit of dying is over. The slower it was, the longer that takes to show.
    fn calm_at(&self, timings: Timings) -> Option<Instant> {
        let [first, .., last]: [Instant; DEATHS] = self.deaths[..].try_into().ok()?;
        Some(last + ((last - first) * 2).max(timings.stable_after * SHORTEST_CALM).min(WINDOW))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::supervision::{Machine, Policy, Restart};

    /// Plays a story, in which a number lets that many seconds pass. Returns the phrase, and the seconds until it may change.
    fn after(story: &str) -> (Option<String>, Option<u64>) {
        let timings = Timings::from(&crate::config::Settings::default());
        let mut machine = Machine::new(Policy { restart: Restart::Permanent, lazy: false, revive_on_demand: true });
        let mut concerns = Concerns::default();
        let mut now = Instant::now();
        for word in story.replace("crash", "end wake").split(' ') {
            let event = match word {
                "add" => Event::Replace,
                "start" => Event::Start,
                "restart" => Event::Restart,
                "ready" => Event::Ready,
                "wake" => Event::Wake,
                "end" | "outgrow" => {
                    let ending = if word == "end" { Ending::Failure } else { Ending::Outgrown };
                    concerns.failed(machine.state(), ending, "fell".into(), now, timings);
                    Event::Ended { ending, jitter: 0.0 }
                }
                seconds => {
                    now += Duration::from_secs(seconds.parse().unwrap());
                    continue;
                }
            };
            machine.step(event, now, timings);
            concerns.stepped(event, machine.state(), now);
        }
        (concerns.phrase(now, timings), concerns.next_change(now, timings).map(|at| (at - now).as_secs()))
    }

    fn dies(times: usize, every: u64) -> String {
        format!("add ready{}", format!(" {every} crash ready").repeat(times))
    }

    #[test]
    fn three_deaths_in_a_day_are_a_concern_until_a_calm_that_is_longer_than_their_pace() {
        let concern = || Some("keeps failing; last time it fell".to_owned());
        for (every, calm) in [(1, 60), (12, 60), (600, 2400), (40_000, 86_400)] {
            assert_eq!(after(&dies(2, every)), (None, None), "{every}");
            assert_eq!(after(&dies(3, every)), (concern(), Some(calm)), "{every}");
            assert_eq!(after(&format!("{} {}", dies(30, every), calm - 1)), (concern(), Some(1)), "{every}");
            assert_eq!(after(&format!("{} {calm}", dies(3, every))), (None, None), "{every}");
            assert_eq!(after(&format!("{} {calm} crash ready", dies(3, every))), (None, None), "{every}");
        }
        assert_eq!(after(&dies(9, 50_000)), (None, None));
        assert_eq!(after(&format!("{} restart", dies(3, 12))), (None, None));
    }

    #[test]
    fn passing_a_memory_limit_is_a_death_only_soon_after_a_start() {
        for (every, is_concern) in [(59, true), (60, false)] {
            assert_eq!(after(&dies(3, every).replace("crash", "outgrow wake")).0.is_some(), is_concern, "{every}");
        }
    }

    #[test]
    fn a_start_is_a_concern_once_it_is_slow_or_has_failed_and_until_it_succeeds() {
        for (story, phrase) in [
            ("add 19", None),
            ("add 20", Some("has not become ready in 20 s")),
            ("add 20 start", Some("has not become ready in 20 s")),
            ("add 20 ready", None),
            ("add 5 crash", Some("has not become ready; last time it fell")),
            ("add crash crash crash crash ready", None),
            ("add ready 100 crash 19", None),
        ] {
            assert_eq!(after(story).0.as_deref(), phrase, "{story}");
        }
        assert_eq!(after("add 5").1, Some(15));
    }
}
