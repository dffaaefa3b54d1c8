//! The start of the next daemon, as in `leftovers.rs`.

use super::kernel::{Clues, Pids, keeper_of, program_of};
use super::{State, Step, Way};
use crate::platform::decisions::successor::{Action, Phase, Seen};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Successor {
    phase: Phase,
    left: Pids,
    /// Those that it is about to kill.
    pub listed: Pids,
    clues: Clues,
}

impl Successor {
    pub fn is_done(self) -> bool {
        self.phase == Phase::Done
    }

    pub(super) fn chance_steps(self, steps: &mut Vec<Step>) {
        if self.phase == Phase::AwaitingKeepers {
            steps.push(Step::SuccessorGivesUpOnKeepers);
        }
        if !self.is_done() {
            steps.push(Step::KillSuccessor);
        }
    }

    /// It is never overdue while it kills: no process here is stuck in the kernel.
    pub(super) fn due_steps(self, steps: &mut Vec<Step>) {
        match self.phase {
            _ if !self.listed.is_empty() => steps.push(Step::SuccessorKills),
            Phase::Stopping => steps.extend([false, true].map(|is_overdue| Step::SuccessorLooks { is_overdue })),
            Phase::AwaitingKeepers | Phase::Searching | Phase::Killing => {
                steps.push(Step::SuccessorLooks { is_overdue: false });
            }
            Phase::Done => {}
        }
    }
}

impl State {
    /// `Trail::end_leftovers`, with `Tracker::of_home`.
    pub(super) fn start_successor(&mut self) {
        let mut members = Pids::default();
        for (position, tree) in self.trees.iter_mut().enumerate().filter(|(_, tree)| tree.has_record) {
            members = members.and(Pids::from_iter([program_of(position)]));
            tree.was_found_headless = !self.kernel.is_running(program_of(position));
        }
        let clues = Clues { members, sessions: members.only(|program| self.kernel.is_running(program)) };
        let nobody = Pids::default();
        self.successor = Some(Successor { phase: Phase::AwaitingKeepers, left: nobody, listed: nobody, clues });
    }

    /// A round of `wait_and_end`, up to its SIGKILL.
    pub(super) fn successor_looks(&mut self, is_overdue: bool) {
        let Some(successor) = &mut self.successor else { return };
        let kernel = &self.kernel;
        successor.left = successor.left.only(|pid| kernel.is_running(pid));
        if matches!(successor.phase, Phase::Searching | Phase::Killing) {
            successor.left = successor.left.and(match kernel.way {
                Way::Adopting => kernel.running_members(),
                Way::Tracking => {
                    kernel.search(None, &mut successor.clues);
                    successor.clues.members
                }
            });
        }
        let is_clear = match successor.phase {
            Phase::AwaitingKeepers => (0..self.trees.len()).all(|tree| !kernel.is_running(keeper_of(tree))),
            _ => successor.left.is_empty(),
        };
        let action;
        (successor.phase, action) = successor.phase.after(Seen { is_clear, is_overdue });
        let left = successor.left;
        match action {
            Some(Action::Terminate) => self.terminate(left),
            Some(Action::Kill) => successor.listed = left.only(|pid| kernel.is_active(pid)),
            None => {}
        }
    }

    pub(super) fn successor_kills(&mut self) {
        let Some(successor) = &mut self.successor else { return };
        let listed = std::mem::take(&mut successor.listed);
        self.kill(listed);
    }
}
