//! A keeper's loop, as in `keeper.rs`. Anything may happen between its listing of a tree and its signals.

use super::kernel::{Clues, DAEMON, Pids, keeper_of, program_of};
use super::{State, Step, Way};
use crate::platform::decisions::keeper::{Action, Event, Phase};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Keeper {
    phase: Phase,
    is_waiting: bool,
    /// Those that it has listed, and is about to kill.
    listed: Pids,
    clues: Clues,
    has_deadline: bool,
    is_childless: bool,
    is_listening: bool,
}

impl State {
    pub(super) fn keepers_due_steps(&self, tree: usize, steps: &mut Vec<Step>) {
        let socket = &self.trees[tree];
        match socket.keeper {
            None if self.kernel.is_running(keeper_of(tree)) && (socket.has_command || socket.is_closed) => {
                steps.push(Step::KeeperStarts(tree));
            }
            None => {}
            Some(keeper) if !keeper.listed.is_empty() => steps.push(Step::KeeperKills(tree)),
            Some(keeper) if !keeper.is_waiting => steps.push(Step::KeeperLooks(tree)),
            Some(keeper) => {
                let is_spoken_to = keeper.is_listening && (socket.has_unread_byte || socket.is_closed);
                if is_spoken_to || self.kernel.has_sigchld(keeper_of(tree)) {
                    steps.push(Step::KeeperWakes { tree, is_grace_over: false });
                } else if keeper.is_childless {
                    // It polls for orphans that send no word of their end.
                    steps.push(Step::KeeperLooks(tree));
                }
                if keeper.has_deadline {
                    steps.push(Step::KeeperWakes { tree, is_grace_over: true });
                }
            }
        }
    }

    /// `keep`
    pub(super) fn keeper_starts(&mut self, position: usize) {
        if !self.trees[position].has_command || !self.kernel.is_running(DAEMON) {
            return self.end_keeper(position);
        }
        let program = program_of(position);
        let is_tracking = self.kernel.way == Way::Tracking;
        self.kernel.start(program, keeper_of(position), Some(position));
        let tree = &mut self.trees[position];
        tree.has_record = is_tracking;
        tree.keeper = Some(Keeper {
            phase: Phase::Running,
            is_waiting: false,
            listed: Pids::default(),
            clues: Clues { sessions: Pids::from_iter([program]), ..Clues::default() },
            has_deadline: false,
            is_childless: false,
            is_listening: true,
        });
    }

    /// A round of `Keeper::watch`, up to its wait.
    pub(super) fn keeper_looks(&mut self, tree: usize) {
        for dead in self.kernel.dead_children(keeper_of(tree)).iter() {
            self.kernel.collect(dead);
            if dead == program_of(tree) {
                self.keeper_handles(tree, Event::ProgramEnded);
            }
        }
        let is_childless = self.kernel.children(keeper_of(tree)).is_empty();
        let keeper = self.keeper(tree);
        keeper.is_childless |= is_childless;
        keeper.is_waiting = true;
        let is_any_left = !is_childless || !self.keeper_lists(tree).is_empty();
        self.keeper_handles(tree, if is_any_left { Event::SomeLeft } else { Event::NoneLeft });
    }

    pub(super) fn keeper_kills(&mut self, tree: usize) {
        let listed = std::mem::take(&mut self.keeper(tree).listed);
        self.kill(listed);
    }

    /// The end of `Keeper::wait`.
    pub(super) fn keeper_wakes(&mut self, tree: usize, is_grace_over: bool) {
        self.kernel.take_sigchld(keeper_of(tree));
        self.keeper(tree).is_waiting = false;
        if self.keeper(tree).is_listening {
            if std::mem::take(&mut self.trees[tree].has_unread_byte) {
                self.keeper_handles(tree, Event::KillAsked);
            } else if self.trees[tree].is_closed {
                self.keeper(tree).is_listening = false;
                self.keeper_handles(tree, Event::StopAsked);
            }
        }
        if is_grace_over {
            self.keeper(tree).has_deadline = false;
            self.keeper_handles(tree, Event::GraceOver);
        }
    }

    /// `Keeper::handle`
    fn keeper_handles(&mut self, tree: usize, event: Event) {
        let keeper = self.keeper(tree);
        let action;
        (keeper.phase, action) = keeper.phase.after(event);
        match action {
            Some(Action::Terminate) => {
                keeper.has_deadline = true;
                let listed = self.keeper_lists(tree);
                self.terminate(listed);
            }
            Some(Action::Kill) => {
                self.keeper(tree).listed = self.keeper_lists(tree).only(|pid| self.kernel.is_active(pid));
            }
            Some(Action::Exit) => {
                self.trees[tree].has_keeper_succeeded = true;
                self.trees[tree].has_record = false;
                self.end_keeper(tree);
            }
            Some(Action::ReportEnd) | None => {}
        }
    }

    fn keeper_lists(&mut self, tree: usize) -> Pids {
        if self.kernel.way == Way::Adopting {
            return self.kernel.descendants(keeper_of(tree));
        }
        let mut clues = self.keeper(tree).clues;
        self.kernel.search(Some(tree), &mut clues);
        self.keeper(tree).clues = clues;
        clues.members
    }

    pub(super) fn end_keeper(&mut self, position: usize) {
        self.kernel.end(keeper_of(position));
        if self.kernel.way == Way::Adopting {
            // The signal for the death of its parent.
            self.kernel.doom(program_of(position));
        }
        let tree = self.ask_to_end(position);
        tree.keeper = None;
        // The socket has no reader now, so all of its states are as one.
        tree.has_command = false;
        tree.has_unread_byte = false;
        tree.is_closed = true;
    }

    fn keeper(&mut self, tree: usize) -> &mut Keeper {
        self.trees[tree].keeper.as_mut().expect("only a keeper that lives takes steps")
    }
}
