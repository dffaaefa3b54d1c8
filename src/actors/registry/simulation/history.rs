//! What has happened in a seed: each step in order, and counts that show whether the run tested anything.

use std::fmt::{self, Write};
use std::time::Duration;

use super::steps::Step;

macro_rules! kinds {
    ($(#[$about:meta])* $name:ident { $($(#[$note:meta])* $kind:ident,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug)]
        pub enum $name {
            $($(#[$note])* $kind,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$kind),*];
        }
    };
}

kinds! {
    /// Each is counted when it strikes. One that finds nothing to strike is not.
    Fault {
        CrashWhileStarting,
        CrashWhileRunning,
        /// With a call that it has been sent and has not answered.
        CrashInCall,
        CrashWhileStopping,
        /// The generation's actor vanishes without a word.
        Panic,
        /// From an earlier generation, or readiness from one that has been told to stop.
        LateReport,
        RepeatedReport,
        /// Time leaps past a timer.
        LateTimer,
        StopDuringBackoff,
        /// An owner adds a child again whose removal is not over.
        ReturnWhileLeaving,
        RefusedWrite,
        /// A client leaves before its answer.
        HangUp,
        DaemonDeath,
    }
}

kinds! {
    /// What the invariants are about.
    Work {
        Launch,
        CallAnswered,
        /// It was handed back unread, and a later generation was given it.
        CallPassedOn,
        CallFailed,
        StopAnswered,
        StartAnswered,
        ChangeAcknowledged,
        ChangeAnnounced,
        /// It had not been acknowledged when its daemon died.
        ChangeLost,
        Shutdown,
        /// The faults ceased, and all came to rest where it should.
        Calm,
    }
}

#[derive(Default)]
pub struct Tally {
    faults: [u64; Fault::ALL.len()],
    work: [u64; Work::ALL.len()],
    steps: u64,
}

impl Tally {
    pub fn faults(&self) -> u64 {
        self.faults.iter().sum()
    }

    pub fn struck(&self, fault: Fault) -> u64 {
        self.faults[fault as usize]
    }

    pub fn done(&self, work: Work) -> u64 {
        self.work[work as usize]
    }

    pub fn add(&mut self, other: &Self) {
        for (sum, count) in self.faults.iter_mut().zip(other.faults).chain(self.work.iter_mut().zip(other.work)) {
            *sum += count;
        }
        self.steps += other.steps;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{} faults struck in {} steps:", self.faults(), self.steps)?;
        for fault in Fault::ALL {
            writeln!(f, "{:>9} {fault:?}", self.struck(*fault))?;
        }
        writeln!(f, "Meanwhile:")?;
        for work in Work::ALL {
            writeln!(f, "{:>9} {work:?}", self.done(*work))?;
        }
        Ok(())
    }
}

pub enum Line {
    /// With the id of the child that it is about, if it is about one.
    Step(Step, &'static str),
    Fault(Fault),
    /// With the id of a child or nothing, and the number of the generation, request or change.
    Work(Work, &'static str, u64),
}

#[derive(Default)]
pub struct History {
    lines: Vec<(Duration, Line)>,
    pub tally: Tally,
}

impl History {
    pub fn add(&mut self, at: Duration, line: Line) {
        match line {
            Line::Step(..) => self.tally.steps += 1,
            Line::Fault(fault) => self.tally.faults[fault as usize] += 1,
            Line::Work(work, ..) => self.tally.work[work as usize] += 1,
        }
        self.lines.push((at, line));
    }

    pub fn last(&self, count: usize) -> String {
        let mut text = String::new();
        for (at, line) in &self.lines[self.lines.len().saturating_sub(count)..] {
            let at = at.as_secs_f64();
            let written = match line {
                Line::Step(step, child) => writeln!(text, "{at:12.3} {step:?} {child}"),
                Line::Fault(fault) => writeln!(text, "{at:12.3}   ! {fault:?}"),
                Line::Work(work, child, number) => writeln!(text, "{at:12.3}   = {work:?} {number} {child}"),
            };
            written.expect("a string takes any text");
        }
        text
    }
}
