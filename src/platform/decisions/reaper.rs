//! The reaper's books: which of the daemon's children are keepers, and who may be told that a tree is gone.
//!
//! After each death among the daemon's children, the reaper collects the dead. Then, if [`Books::has_lost_trees`], it
//! kills the orphans, and gives [`Books::swept`] the outcome. It holds one lock from a change in the kernel to its entry.

use std::collections::{BTreeMap, BTreeSet};

/// A `Waiter` stands for whoever waits for one keeper's tree. One that is handed back is to be told that it is gone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Books<Waiter> {
    /// Those that have not been collected.
    keepers: BTreeMap<u32, Waiter>,
    /// Of keepers that died before their trees did.
    lost: Vec<Waiter>,
    /// Children that this process already had when a shell `exec`ed it. They are not ours to kill.
    inherited: BTreeSet<u32>,
}

impl<Waiter> Books<Waiter> {
    pub fn new(inherited: impl IntoIterator<Item = u32>) -> Self {
        Self { keepers: BTreeMap::new(), lost: Vec::new(), inherited: inherited.into_iter().collect() }
    }

    pub fn keeper_started(&mut self, pid: u32, waiter: Waiter) {
        self.keepers.insert(pid, waiter);
    }

    /// A keeper exits with success only when its whole tree is gone.
    pub fn keeper_collected(&mut self, pid: u32, is_success: bool) -> Option<Waiter> {
        let waiter = self.keepers.remove(&pid)?;
        if is_success {
            return Some(waiter);
        }
        self.lost.push(waiter);
        None
    }

    /// Its pid may now be given to an orphan.
    pub fn other_collected(&mut self, pid: u32) {
        self.inherited.remove(&pid);
    }

    /// Such a pid cannot have been given out again, so it is safe to signal. Its status is for Tokio to collect.
    pub fn is_keeper(&self, pid: u32) -> bool {
        self.keepers.contains_key(&pid)
    }

    /// Whether a child of the daemon is one that a dead keeper has left to it.
    pub fn is_orphan(&self, pid: u32) -> bool {
        !self.is_keeper(pid) && !self.inherited.contains(&pid)
    }

    pub fn has_lost_trees(&self) -> bool {
        !self.lost.is_empty()
    }

    /// Nothing says whose an orphan was, so all lost trees are gone together: when a sweep finds no orphan.
    pub fn swept(&mut self, has_found_orphans: bool) -> Vec<Waiter> {
        if has_found_orphans { Vec::new() } else { std::mem::take(&mut self.lost) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tree_of_a_killed_keeper_is_gone_only_when_no_orphan_is_left() {
        let mut books = Books::new([5]);
        books.keeper_started(10, "killed");
        books.keeper_started(11, "orderly");
        assert_eq!([5, 10, 12].map(|pid| books.is_orphan(pid)), [false, false, true]);

        assert_eq!(books.keeper_collected(10, false), None);
        assert_eq!(books.keeper_collected(11, true), Some("orderly"));
        assert!(books.swept(true).is_empty());
        assert_eq!(books.swept(false), ["killed"]);
        assert!(!books.has_lost_trees());

        books.other_collected(5);
        assert!(books.is_orphan(5));
    }
}
