//! What the kernel can tell of a program that has gone silent: whether it may yet answer.
//!
//! Whatever cannot be read, or is not known here, counts as work.

use super::os::waits::{stdin_of, waits_within_tree};
use super::tree::{Family, Stat};

/// The number is processor time. Two equal readings show that nothing happened between them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Activity {
    /// It computes, sleeps, or waits for something that can still happen.
    #[default]
    Busy,
    /// A signal has suspended it.
    Stopped(u64),
    /// All its threads wait, with no time limit, for each other.
    Deadlocked(u64),
}

impl Activity {
    /// Of a program and all else under its keeper.
    pub fn of(program: u32) -> Self {
        let Some(own) = Stat::of(program) else { return Self::Busy };
        let pids = Family::now().descendants(own.parent);
        let processes: Vec<_> = pids.into_iter().filter_map(|pid| Some((pid, Stat::of(pid)?))).collect();
        // Behind a launcher such as `npx`, the server is whichever process has been handed the same stdin.
        let stdin = stdin_of(program);
        let is_server = |pid: u32| pid == program || stdin.is_some() && stdin_of(pid) == stdin;
        if let Some((_, stat)) = processes.iter().find(|(pid, stat)| stat.is_stopped && is_server(*pid)) {
            return Self::Stopped(stat.ticks);
        }
        let is_inert = |(pid, stat): &(u32, Stat)| stat.is_stopped || stat.has_exited || waits_within_tree(*pid);
        if processes.is_empty() || !processes.iter().all(is_inert) {
            return Self::Busy;
        }
        Self::Deadlocked(processes.iter().map(|(_, stat)| stat.ticks).sum())
    }
}
