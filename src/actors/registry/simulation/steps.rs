//! The choice of each step, and of how far the daemon gets before the next.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures_util::FutureExt;

use super::children::CAST;
use super::daemon::Life;
use super::history::{Fault, Line};
use super::{World, scheduler};
use crate::actors::registry::Verb;
use crate::domain::supervision::State;

/// A daemon dies after any number of steps up to this.
const LONGEST_LIFE: u32 = 400;

#[derive(Clone, Copy, Debug)]
pub enum Step {
    // Of an owner.
    Adopt,
    Remove,
    Uninstall,
    // Of a generation.
    Progress,
    Finish,
    Crash,
    Panic,
    ReportLate,
    RepeatReport,
    // Of a client.
    Start,
    Restart,
    Stop,
    StopInBackoff,
    Call,
    Change,
    ShutDown,
    Listen,
    HangUp,
    // Of the disk.
    RunQuery,
    FillDisk,
    FreeDisk,
    // Of the clock.
    NextTimer,
    Leap,
}

/// How often each step is chosen, where it is possible.
const WEIGHTS: [(Step, u32); 23] = [
    (Step::Adopt, 6),
    (Step::Remove, 2),
    (Step::Uninstall, 2),
    (Step::Progress, 60),
    (Step::Finish, 4),
    (Step::Crash, 30),
    (Step::Panic, 8),
    (Step::ReportLate, 15),
    (Step::RepeatReport, 15),
    (Step::Start, 8),
    (Step::Restart, 3),
    (Step::Stop, 2),
    (Step::StopInBackoff, 30),
    (Step::Call, 12),
    (Step::Change, 8),
    (Step::ShutDown, 1),
    (Step::Listen, 50),
    (Step::HangUp, 4),
    (Step::RunQuery, 50),
    (Step::FillDisk, 3),
    (Step::FreeDisk, 3),
    (Step::NextTimer, 10),
    (Step::Leap, 5),
];

/// Starts a daemon, takes it through some steps, and kills it.
pub fn live(world: World) -> (World, Result<()>) {
    let (life, outcome) = scheduler::run(async |pace| {
        let mut life = Life::new(world, pace);
        let outcome = AssertUnwindSafe(life.run()).catch_unwind().await;
        (life, outcome)
    });
    (life.world, outcome.unwrap_or_else(|_| Err(anyhow!("a panic, which is printed above"))))
}

impl Life {
    async fn run(&mut self) -> Result<()> {
        self.begin().await?;
        let lots = self.draw_lots();
        for _ in 0..self.world.random.u32(..=LONGEST_LIFE) {
            self.take_effects()?;
            let (step, child) = loop {
                let step = lots[self.world.random.usize(..lots.len())];
                let child = self.world.random.usize(..CAST.len());
                if self.is_possible(step, child) {
                    break (step, child);
                }
            };
            self.take(step, child)?;
            match self.world.random.u8(..3) {
                0 => {}
                1 => self.pace.one_round().await,
                _ => self.pace.until_idle().await,
            }
        }
        self.take_effects()?;
        if self.world.random.u8(..3) == 0 {
            self.calm().await?;
        }
        self.die();
        Ok(())
    }

    /// Each life has a mix of its own. Some faults show only where, say, the disk is slow and nothing crashes.
    fn draw_lots(&mut self) -> Vec<Step> {
        // This one is always possible.
        let mut lots = vec![Step::Change];
        for (step, weight) in WEIGHTS {
            let factor = match step {
                Step::ShutDown => u32::from(self.world.random.u8(..8) == 0),
                _ => [0, 1, 1, 1, 1, 3][self.world.random.usize(..6)],
            };
            lots.extend(std::iter::repeat_n(step, (weight * factor) as usize));
        }
        lots
    }

    fn is_possible(&self, step: Step, child: usize) -> bool {
        let slot = &self.children[child];
        match step {
            Step::Adopt | Step::Change => true,
            Step::Remove | Step::Uninstall | Step::Start | Step::Restart | Step::Stop | Step::Call => {
                slot.target.is_some()
            }
            Step::StopInBackoff => slot.state() == Some(State::Backoff) && !self.world.wishes[child].is_stop,
            Step::Progress => slot.generation.as_ref().is_some_and(|generation| generation.has_work()),
            Step::Finish | Step::Crash | Step::Panic => slot.generation.is_some(),
            Step::ReportLate => slot.number() > 1,
            Step::RepeatReport => slot.generation.as_ref().map_or(slot.number() > 0, |generation| generation.is_ready),
            Step::ShutDown => !self.is_closing,
            Step::Listen => self.clients.iter().any(|client| client.alarm.has_rung()),
            Step::HangUp => !self.clients.is_empty(),
            Step::RunQuery => !self.queries.is_empty(),
            Step::FillDisk => !self.world.disk.is_full(),
            Step::FreeDisk => self.world.disk.is_full(),
            Step::NextTimer | Step::Leap => self.world.clock.until_next_timer().is_some(),
        }
    }

    pub fn take(&mut self, step: Step, child: usize) -> Result<()> {
        self.world.note(Line::Step(step, if step.is_about_a_child() { CAST[child].0 } else { "" }));
        let World { random, disk, clock, .. } = &mut self.world;
        match step {
            Step::Adopt => self.adopt(child),
            Step::Remove => self.remove(child)?,
            Step::Uninstall => self.uninstall(child)?,
            Step::Progress => self.progress(child)?,
            Step::Finish => self.finish(child),
            Step::Crash => self.crash(child),
            Step::Panic => self.panic(child),
            Step::ReportLate => self.report_late(child),
            Step::RepeatReport => self.repeat_report(child),
            Step::Start => self.command(child, Verb::Start)?,
            Step::Restart => self.command(child, Verb::Restart)?,
            Step::Stop | Step::StopInBackoff => self.command(child, Verb::Stop)?,
            Step::Call => self.call(child)?,
            Step::Change => {
                let is_asked_for = random.bool();
                self.change(is_asked_for)?;
            }
            Step::ShutDown => self.shut_down()?,
            Step::Listen => {
                let woken: Vec<_> = (0..self.clients.len()).filter(|&at| self.clients[at].alarm.has_rung()).collect();
                let client = woken[random.usize(..woken.len())];
                self.poll_client(client)?;
            }
            Step::HangUp => {
                let client = random.usize(..self.clients.len());
                self.hang_up(client);
            }
            Step::RunQuery => self.run_query()?,
            Step::FillDisk if random.bool() => disk.fill()?,
            Step::FillDisk => disk.nearly_fill(),
            Step::FreeDisk => disk.free()?,
            Step::NextTimer => _ = clock.advance(clock.until_next_timer().unwrap_or_default()),
            Step::Leap => {
                // From a millisecond to a quarter of an hour.
                if clock.advance(Duration::from_millis(1 << random.u8(..=20))) {
                    self.world.strike(Fault::LateTimer);
                }
            }
        }
        Ok(())
    }

    /// What is left to do for the generations, the disk and the clients, if all goes well.
    pub fn due_step(&self) -> Option<(Step, usize)> {
        let of_children = (0..CAST.len()).map(|child| (Step::Progress, child));
        let mut steps = of_children.chain([Step::RunQuery, Step::Listen, Step::NextTimer].map(|step| (step, 0)));
        steps.find(|&(step, child)| self.is_possible(step, child))
    }
}

impl Step {
    fn is_about_a_child(self) -> bool {
        use Step::*;
        !matches!(self, Change | ShutDown | Listen | HangUp | RunQuery | FillDisk | FreeDisk | NextTimer | Leap)
    }
}
