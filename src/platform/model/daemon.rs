//! The daemon's part, as in `reaper.rs`.

use super::kernel::{Clues, DAEMON, Pids, keeper_of, program_of};
use super::{State, Step, Way};
use crate::platform::decisions::reaper::Books;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pursuit {
    clues: Clues,
    /// Those that it has found, and is about to kill.
    listed: Pids,
}

impl State {
    pub(super) fn daemons_due_steps(&self, steps: &mut Vec<Step>) {
        // The reaper's lock is held.
        if !self.swept.is_empty() {
            return steps.push(Step::DaemonKillsOrphans);
        }
        let dead = self.kernel.dead_children(DAEMON);
        for (position, tree) in self.trees.iter().enumerate() {
            if dead.contains(keeper_of(position)) {
                steps.push(Step::DaemonCollectsKeeper(position));
            }
            if tree.pursuit.is_some() {
                steps.push(Step::DaemonPursues(position));
            }
        }
        if self.kernel.way == Way::Adopting && self.kernel.has_sigchld(DAEMON) {
            steps.push(Step::DaemonGetsSigchld);
        }
    }

    /// `Children::keeper_ended`, or else `await_tracking_keeper`.
    pub(super) fn collect_keeper(&mut self, position: usize) {
        let keeper = keeper_of(position);
        self.kernel.collect(keeper);
        let tree = &mut self.trees[position];
        if self.kernel.way == Way::Adopting {
            let gone = self.books.keeper_collected(keeper.into(), tree.has_keeper_succeeded);
            self.say_gone(gone);
            return self.clear_orphans();
        }
        let gone = self.books.keeper_collected(keeper.into(), true);
        if tree.has_keeper_succeeded {
            return self.say_gone(gone);
        }
        // `Tracker::of_lost_keeper`
        let recorded = Pids::from_iter(tree.has_record.then(|| program_of(position)));
        tree.pursuit =
            Some(Pursuit { clues: Clues { members: recorded, sessions: recorded }, listed: Pids::default() });
    }

    pub(super) fn take_sigchld(&mut self) {
        self.kernel.take_sigchld(DAEMON);
        self.clear_orphans();
    }

    /// `Children::clear_orphans`, up to its signals.
    fn clear_orphans(&mut self) {
        for dead in self.kernel.dead_children(DAEMON).iter() {
            if self.books.is_keeper(dead.into()) {
                break;
            }
            self.kernel.collect(dead);
            self.books.other_collected(dead.into());
        }
        if self.books.has_lost_trees() {
            let orphans = self.kernel.children(DAEMON).only(|pid| self.books.is_orphan(pid.into()));
            self.swept = orphans.iter().fold(orphans, |found, orphan| found.and(self.kernel.descendants(orphan)));
            let gone = self.books.swept(!orphans.is_empty());
            self.say_gone(gone);
        }
    }

    pub(super) fn kill_orphans(&mut self) {
        let listed = std::mem::take(&mut self.swept);
        self.kill(listed);
    }

    /// Half a round of `Tracker::kill`.
    pub(super) fn pursue(&mut self, position: usize) {
        let tree = &mut self.trees[position];
        let Some(pursuit) = &mut tree.pursuit else { return };
        let listed = std::mem::take(&mut pursuit.listed);
        if !listed.is_empty() {
            return self.kill(listed);
        }
        self.kernel.search(Some(position), &mut pursuit.clues);
        pursuit.listed = pursuit.clues.members.only(|pid| self.kernel.is_active(pid));
        if pursuit.clues.members.is_empty() {
            tree.pursuit = None;
            tree.has_record = false;
            tree.is_said_to_be_gone = true;
        }
    }

    fn say_gone(&mut self, trees: impl IntoIterator<Item = usize>) {
        for tree in trees {
            self.trees[tree].is_said_to_be_gone = true;
        }
    }

    pub(super) fn kill_daemon(&mut self) {
        self.kernel.end(DAEMON);
        self.books = Books::new([]);
        self.swept = Pids::default();
        for tree in &mut self.trees {
            tree.is_closed = true;
            tree.is_to_end = true;
            tree.pursuit = None;
            tree.is_said_to_be_gone = false;
        }
    }
}
