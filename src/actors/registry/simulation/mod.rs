//! The real registry, restart machine, journal, event hub and path of a call, under faults that a seed chooses.
//!
//! One seed is one home, in which daemon follows daemon. All of it runs on one thread and on a fake clock, so a seed
//! replays exactly. `docs/proof.md` lists the invariants, and `scripts/simulate` runs a million faults.

mod calm;
mod children;
mod clients;
mod daemon;
mod disk;
mod history;
mod scheduler;
mod steps;

use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use anyhow::Result;
use parking_lot::Mutex;

use crate::util::clock::fake::Clock;
use children::CAST;
use clients::Wish;
use disk::Disk;
use history::{Fault, History, Line, Tally, Work};

/// A seed ends with the life of the daemon in which this many have struck.
const FAULTS_OF_SEED: u64 = 2000;
/// Of a failure's history. A replay prints all of it.
const LINES_SHOWN: usize = 40;

/// What outlives a daemon.
struct World {
    random: fastrand::Rng,
    clock: Clock,
    disk: Disk,
    wishes: [Wish; CAST.len()],
    /// How many requests have been made.
    requests: u64,
    history: History,
}

impl World {
    fn note(&mut self, line: Line) {
        self.history.add(self.clock.elapsed(), line);
    }

    fn strike(&mut self, fault: Fault) {
        self.note(Line::Fault(fault));
    }
}

/// Plays one seed, up to the first broken invariant.
fn play(seed: u64) -> (History, Result<()>) {
    // The registry draws its jitter from this.
    fastrand::seed(seed);
    let mut world = World {
        random: fastrand::Rng::with_seed(!seed),
        clock: Clock::install(),
        disk: Disk::new().expect("SQLite can make a database in memory"),
        wishes: Default::default(),
        requests: 0,
        history: History::default(),
    };
    let mut outcome = Ok(());
    while outcome.is_ok() && world.history.tally.faults() < FAULTS_OF_SEED {
        (world, outcome) = steps::live(world);
    }
    (world.history, outcome)
}

/// Plays the seeds from `first` on, until so many faults have struck.
fn simulate(first: u64, faults: u64, threads: usize) -> Tally {
    let next_seed = AtomicU64::new(first);
    let total = Mutex::new(Tally::default());
    let has_failed = AtomicBool::new(false);
    let work = || {
        while total.lock().faults() < faults && !has_failed.load(Ordering::Relaxed) {
            let seed = next_seed.fetch_add(1, Ordering::Relaxed);
            let (history, outcome) = play(seed);
            total.lock().add(&history.tally);
            if let Err(broken) = outcome {
                has_failed.store(true, Ordering::Relaxed);
                let ending = history.last(LINES_SHOWN);
                panic!("{ending}\nbroken in seed {seed}: {broken:#}\nReplay it: scripts/simulate --replay {seed}");
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(work);
        }
        work();
    });
    let total = total.into_inner();
    println!("Seeds {first} to {} kept every invariant.\n{total}", next_seed.into_inner() - 1);
    total
}

fn assert_nothing_was_left_out(tally: &Tally) {
    for fault in Fault::ALL {
        assert!(tally.struck(*fault) > 0, "{fault:?} never struck");
    }
    for work in Work::ALL {
        assert!(tally.done(*work) > 0, "{work:?} never happened");
    }
}

#[test]
fn the_invariants_hold_under_faults_of_every_kind() {
    assert_nothing_was_left_out(&simulate(0, 10_000, 1));
}

#[test]
fn a_seed_replays_exactly() {
    let story = |seed| play(seed).0.last(usize::MAX);
    let first = story(0);
    assert!(first == story(0));
    assert!(first != story(1));
}

#[test]
#[ignore = "scripts/simulate runs it"]
fn as_the_script_asks() {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("a whole number"));
    if let Some(seed) = setting("SIMULATE_REPLAY") {
        let (history, outcome) = play(seed);
        println!("{}\n{}", history.last(usize::MAX), history.tally);
        return outcome.unwrap_or_else(|broken| panic!("broken in seed {seed}: {broken:#}"));
    }
    let first = setting("SIMULATE_FROM").unwrap_or_else(|| fastrand::u64(..1_000_000_000));
    let faults = setting("SIMULATE_FAULTS").unwrap_or(1_000_000);
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get);
    let began = Instant::now();
    let tally = simulate(first, faults, threads);
    println!("It took {} s on {threads} threads.", began.elapsed().as_secs());
    assert_nothing_was_left_out(&tally);
}
