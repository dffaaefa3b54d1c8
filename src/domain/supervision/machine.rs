//! One child's life as a table: in this phase, that event leads there.

use std::time::{Duration, Instant};

use super::policy::{self, Ending, Policy, Restart, Timings};
use super::status::State;

#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// Run now, if it is not running already.
    Start,
    Stop,
    /// Run a new generation now.
    Restart,
    /// Begin afresh, as a child that was just added would.
    Replace,
    /// A caller needs the child.
    Demand,
    /// The wait that [`Action::Wait`] asked for is over.
    Wake,
    Ready,
    /// The generation is gone, with all that it started. `jitter` is random, from 0 to 1.
    Ended {
        ending: Ending,
        jitter: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// Start the generation with the machine's current number.
    Launch,
    /// Ask the current generation to end.
    Terminate,
    /// Send [`Event::Wake`] after this long, unless the state changes first.
    Wait(Duration),
}

#[derive(Clone, Copy, Debug)]
enum Phase {
    Idle,
    Starting,
    Running { since: Instant },
    Backoff,
    Stopping { then: Wanted },
    Stopped,
    Failed { since: Instant },
}

#[derive(Clone, Copy, Debug)]
enum Wanted {
    Up,
    OnDemand,
    Down,
}

#[derive(Debug)]
pub struct Machine {
    policy: Policy,
    phase: Phase,
    generation: u64,
    restarts: u64,
    /// Failures in a row.
    failures: u32,
    /// The last try was the timer's, which must not cost a caller theirs.
    was_timed: bool,
}

impl Machine {
    /// A child that is stopped and has never run.
    pub fn new(policy: Policy) -> Self {
        Self { policy, phase: Phase::Stopped, generation: 0, restarts: 0, failures: 0, was_timed: false }
    }

    pub fn set_policy(&mut self, policy: Policy) {
        self.policy = policy;
    }

    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub fn restarts(&self) -> u64 {
        self.restarts
    }

    pub fn state(&self) -> State {
        match self.phase {
            Phase::Idle => State::Idle,
            Phase::Starting => State::Starting,
            Phase::Running { .. } => State::Running,
            Phase::Backoff => State::Backoff,
            Phase::Stopping { .. } => State::Stopping,
            Phase::Stopped => State::Stopped,
            Phase::Failed { .. } => State::Failed,
        }
    }

    pub fn step(&mut self, event: Event, now: Instant, timings: Timings) -> Option<Action> {
        use Phase::*;
        match (self.phase, event) {
            (Starting | Running { .. }, Event::Start) => {
                self.failures = 0;
                None
            }
            (_, Event::Start | Event::Restart) => self.want(Wanted::Up),
            (_, Event::Stop) => self.want(Wanted::Down),
            (_, Event::Replace) => self.want(if self.policy.lazy { Wanted::OnDemand } else { Wanted::Up }),

            (Idle | Stopping { then: Wanted::OnDemand }, Event::Demand) => self.want(Wanted::Up),
            (Failed { since }, Event::Demand)
                if self.policy.revive_on_demand && (self.was_timed || now - since >= timings.demand_interval) =>
            {
                self.relaunch()
            }
            (_, Event::Demand) => None,

            (Backoff, Event::Wake) => self.relaunch(),
            (Failed { .. }, Event::Wake) => {
                let action = self.relaunch();
                self.was_timed = true;
                action
            }
            (Idle, Event::Wake) => self.launch(),
            (_, Event::Wake) => None,

            (Starting, Event::Ready) => self.enter(Running { since: now }, None),
            (_, Event::Ready) => None,

            (Stopping { then }, Event::Ended { .. }) => self.arrive(then),
            (Starting | Running { .. }, Event::Ended { ending: Ending::Final, .. }) => self.arrive(Wanted::Down),
            (Starting, Event::Ended { jitter, .. }) => self.fail(jitter, now),
            (Running { since }, Event::Ended { ending, jitter }) => {
                if now - since >= timings.stable_after {
                    self.failures = 0;
                }
                match (ending, self.policy.restart) {
                    (Ending::Idle, _) => self.arrive(Wanted::OnDemand),
                    (Ending::Outgrown, _) => self.enter(Backoff, Some(Action::Wait(Duration::ZERO))),
                    (Ending::Rest(wait), _) => self.enter(Idle, Some(Action::Wait(wait))),
                    (Ending::Normal, Restart::Transient | Restart::After(_)) | (Ending::Final, _) => {
                        self.arrive(Wanted::Down)
                    }
                    (Ending::Normal, Restart::Permanent) | (Ending::Failure, _) => self.fail(jitter, now),
                }
            }
            (Idle | Backoff | Stopped | Failed { .. }, Event::Ended { .. }) => None,
        }
    }

    /// Heads for what is wanted, by way of ending the current generation if there is one.
    fn want(&mut self, then: Wanted) -> Option<Action> {
        match self.phase {
            Phase::Starting | Phase::Running { .. } => self.enter(Phase::Stopping { then }, Some(Action::Terminate)),
            Phase::Stopping { .. } => self.enter(Phase::Stopping { then }, None),
            Phase::Idle | Phase::Backoff | Phase::Stopped | Phase::Failed { .. } => self.arrive(then),
        }
    }

    fn arrive(&mut self, wanted: Wanted) -> Option<Action> {
        self.failures = 0;
        match wanted {
            Wanted::Up => self.launch(),
            Wanted::OnDemand => self.enter(Phase::Idle, None),
            Wanted::Down => self.enter(Phase::Stopped, None),
        }
    }

    fn fail(&mut self, jitter: f64, now: Instant) -> Option<Action> {
        if let Restart::After(wait) = self.policy.restart {
            return self.enter(Phase::Failed { since: now }, Some(Action::Wait(wait)));
        }
        self.failures = self.failures.saturating_add(1);
        match policy::backoff(self.failures, jitter) {
            Some(wait) => self.enter(Phase::Backoff, Some(Action::Wait(wait))),
            None => self.enter(Phase::Failed { since: now }, Some(Action::Wait(policy::FAILED_RETRY))),
        }
    }

    fn relaunch(&mut self) -> Option<Action> {
        self.restarts += 1;
        self.launch()
    }

    fn launch(&mut self) -> Option<Action> {
        self.generation += 1;
        self.was_timed = false;
        self.enter(Phase::Starting, Some(Action::Launch))
    }

    fn enter(&mut self, phase: Phase, action: Option<Action>) -> Option<Action> {
        self.phase = phase;
        action
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SERVER: Policy = Policy { restart: Restart::Permanent, lazy: false, revive_on_demand: true };
    const PLUGIN: Policy = Policy { restart: Restart::Transient, lazy: false, revive_on_demand: false };
    const GIVE_UP: &str = "add crash wake crash wake crash wake crash wake crash wake crash";

    fn usual_timings() -> Timings {
        Timings::from(&crate::config::Settings::default())
    }

    fn event(word: &str) -> Event {
        let ended = |ending| Event::Ended { ending, jitter: 0.0 };
        match word {
            "add" => Event::Replace,
            "start" => Event::Start,
            "stop" => Event::Stop,
            "restart" => Event::Restart,
            "demand" => Event::Demand,
            "wake" => Event::Wake,
            "ready" => Event::Ready,
            "crash" => ended(Ending::Failure),
            "outgrow" => ended(Ending::Outgrown),
            "finish" => ended(Ending::Normal),
            "rest" => ended(Ending::Idle),
            "pause" => ended(Ending::Rest(Duration::from_secs(60))),
            "break" => ended(Ending::Final),
            other => panic!("no such event: {other}"),
        }
    }

    /// Plays a story, in which a number lets that many seconds pass, and checks where it ends.
    #[track_caller]
    fn check(policy: Policy, story: &str, state: State, last_action: Option<Action>) {
        let mut machine = Machine::new(policy);
        let mut now = Instant::now();
        let mut action = None;
        for word in story.split(' ') {
            match word.parse() {
                Ok(seconds) => now += Duration::from_secs(seconds),
                Err(_) => action = machine.step(event(word), now, usual_timings()),
            }
        }
        assert_eq!((machine.state(), action), (state, last_action), "{story}");
    }

    fn wait(millis: u64) -> Option<Action> {
        Some(Action::Wait(Duration::from_millis(millis)))
    }

    #[test]
    fn the_first_restart_is_immediate_and_later_ones_double() {
        let mut story = "add crash".to_owned();
        for millis in [0, 100, 200, 400, 800] {
            check(SERVER, &story, State::Backoff, wait(millis));
            story += " wake ready 9 crash";
        }
        check(SERVER, &story, State::Failed, wait(300_000));
    }

    #[test]
    fn ten_seconds_of_running_clear_the_count_but_ten_of_starting_do_not() {
        check(SERVER, "add crash wake crash wake ready 10 crash", State::Backoff, wait(0));
        check(SERVER, "add crash wake crash wake 10 crash", State::Backoff, wait(200));
    }

    #[test]
    fn failed_is_never_for_good() {
        for revival in ["wake", "start", "restart", "add", "5 demand"] {
            check(SERVER, &format!("{GIVE_UP} {revival}"), State::Starting, Some(Action::Launch));
        }
        check(SERVER, &format!("{GIVE_UP} 4 demand"), State::Failed, None);
        check(PLUGIN, &format!("{GIVE_UP} 60 demand"), State::Failed, None);
        check(SERVER, &format!("{GIVE_UP} wake crash"), State::Failed, wait(300_000));
        check(SERVER, &format!("{GIVE_UP} start crash"), State::Backoff, wait(0));
    }

    #[test]
    fn the_first_call_after_ten_minutes_of_failure_is_tried_whenever_it_comes() {
        for since_last_try in [0, 1, 4, 5, 299] {
            let story = format!("{GIVE_UP} 300 wake crash 300 wake crash {since_last_try} demand");
            check(SERVER, &story, State::Starting, Some(Action::Launch));
            check(SERVER, &format!("{story} ready"), State::Running, None);
            check(SERVER, &format!("{story} crash 4 demand"), State::Failed, None);
        }
    }

    #[test]
    fn a_child_that_outgrows_its_limit_is_never_given_up() {
        check(PLUGIN, &format!("add ready{} outgrow", " outgrow wake ready".repeat(9)), State::Backoff, wait(0));
    }

    #[test]
    fn only_a_transient_child_that_was_ready_may_finish() {
        check(PLUGIN, "add ready finish", State::Stopped, None);
        check(PLUGIN, "add finish", State::Backoff, wait(0));
        check(SERVER, "add ready finish", State::Backoff, wait(0));
    }

    #[test]
    fn stop_wins_over_restarts_and_callers() {
        check(SERVER, "add crash stop wake demand", State::Stopped, None);
        check(SERVER, "add ready restart stop crash", State::Stopped, None);
        check(SERVER, "add stop ready", State::Stopping, None);
        check(SERVER, "add ready stop start crash", State::Starting, Some(Action::Launch));
    }

    #[test]
    fn an_idle_child_starts_on_demand() {
        let lazy = Policy { lazy: true, ..SERVER };
        check(lazy, "add", State::Idle, None);
        check(lazy, "add demand ready rest", State::Idle, None);
        check(lazy, "add demand ready rest demand", State::Starting, Some(Action::Launch));
        check(lazy, "add demand ready add demand crash", State::Starting, Some(Action::Launch));
    }

    #[test]
    fn a_periodic_child_keeps_its_own_intervals() {
        let probe = Policy { restart: Restart::After(Duration::from_secs(10)), ..SERVER };
        check(probe, "add ready pause", State::Idle, wait(60_000));
        check(probe, "add ready pause wake", State::Starting, Some(Action::Launch));
        check(probe, "add ready crash", State::Failed, wait(10_000));
        check(SERVER, "add break", State::Stopped, None);
    }

    #[test]
    fn no_order_of_events_runs_two_generations_at_once() {
        let words =
            ["add", "start", "stop", "restart", "demand", "wake", "ready", "crash", "finish", "rest", "pause", "break"];
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let policy = Policy { lazy: random.bool(), ..if random.bool() { SERVER } else { PLUGIN } };
            let mut machine = Machine::new(policy);
            let mut now = Instant::now();
            let mut alive = false;
            let mut launches = 0;
            for _ in 0..200 {
                now += Duration::from_millis(random.u64(..4000));
                let event = event(words[random.usize(..words.len())]);
                alive &= !matches!(event, Event::Ended { .. });
                if machine.step(event, now, usual_timings()) == Some(Action::Launch) {
                    assert!(!alive, "seed {seed}");
                    alive = true;
                    launches += 1;
                }
                let has_generation = matches!(machine.state(), State::Starting | State::Running | State::Stopping);
                assert_eq!((alive, launches), (has_generation, machine.generation()), "seed {seed}");
            }
        }
    }
}
