//! Reading the process tree.

use std::collections::HashMap;

use rustix::process::{Pid, Signal};

use super::keeping::Keeping;
use super::os::processes;
pub(super) use super::os::processes::all;
use super::tracking;

/// Who is whose parent.
pub enum Family {
    /// The kernel lists each process's children, so the cost follows the size of the tree asked about.
    Listed,
    /// The kernel was built without those lists, so every process was read once.
    Scanned(HashMap<u32, Vec<u32>>),
}

impl Family {
    pub fn now() -> Self {
        if processes::are_children_listed() { Self::Listed } else { Self::scan() }
    }

    fn scan() -> Self {
        let mut children = HashMap::<_, Vec<_>>::new();
        for pid in all() {
            if let Some(stat) = Stat::of(pid) {
                children.entry(stat.parent).or_default().push(pid);
            }
        }
        Self::Scanned(children)
    }

    pub fn children(&self, pid: u32) -> Vec<u32> {
        match self {
            Self::Scanned(children) => children.get(&pid).cloned().unwrap_or_default(),
            Self::Listed => processes::children(pid),
        }
    }

    /// Everything below a process, parents first.
    pub fn descendants(&self, pid: u32) -> Vec<u32> {
        let mut found = self.children(pid);
        let mut next = 0;
        while let Some(&parent) = found.get(next) {
            found.extend(self.children(parent));
            next += 1;
        }
        found
    }

    /// Resident memory of a program and of all else under its keeper.
    pub fn memory(&self, program: u32) -> Option<u64> {
        // Every `status` asks this of every child, so a process with one thread is spared the listing of its threads.
        let below = |pid, threads| match (self, threads) {
            (Self::Listed, 1) => processes::children_of_only_thread(pid),
            _ => self.children(pid),
        };
        let own = Stat::of(program)?;
        let mut unread = below(own.parent, 1);
        let mut own = Some(own);
        let mut bytes = 0;
        while let Some(pid) = unread.pop() {
            let Some(stat) = own.take_if(|_| pid == program).or_else(|| Stat::of(pid)) else { continue };
            bytes += stat.resident;
            unread.extend(below(pid, stat.threads));
        }
        Some(bytes)
    }
}

/// A process and all above it, or `None` if it has ended. One in another pid namespace, shown as 0, has none.
///
/// A process that has lost its parent is still below its keeper.
pub fn ancestors(pid: u32) -> Option<Vec<u32>> {
    let parents = parents(pid)?;
    Some(if Keeping::here().is_tracking() { tracking::with_keepers(parents) } else { parents })
}

/// The same by the kernel's word alone.
pub(super) fn parents(pid: u32) -> Option<Vec<u32>> {
    // One that ends on the way hands its children to another, so the walk begins again.
    let walk = |_| {
        let mut found = vec![pid];
        while let Some(&last) = found.last().filter(|last| **last > 1) {
            found.push(Stat::of(last)?.parent);
        }
        Some(found)
    };
    (0..3).find_map(walk)
}

/// Whether a process is gone or on its way out.
///
/// A large process takes milliseconds to free its memory, and its sockets stay open until it has.
pub fn is_dying(pid: u32) -> bool {
    Stat::of(pid).is_none_or(|stat| stat.is_dying)
}

/// The same, for a process that a sandbox may hide.
pub(super) fn is_seen_dying(pid: u32) -> bool {
    let is_gone = |pid| rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::SRCH);
    Stat::of(pid).map_or_else(|| Pid::from_raw(pid.cast_signed()).is_some_and(is_gone), |stat| stat.is_dying)
}

/// Whether a process has exited with all its threads, even if its parent has yet to collect it.
pub fn has_exited(pid: u32) -> bool {
    Stat::of(pid).is_none_or(|stat| stat.has_exited)
}

/// Signals a process that may have ended already.
pub(super) fn signal(pid: u32, signal: Signal) {
    if let Some(pid) = Pid::from_raw(pid.cast_signed()) {
        let _ = rustix::process::kill_process(pid, signal);
    }
}

/// What the kernel says of a process.
#[derive(Default)]
pub(super) struct Stat {
    pub name: String,
    pub parent: u32,
    pub session: u32,
    /// On a clock of the system's own.
    pub started: u64,
    /// The processor time that it has used, in a unit of the system's own.
    pub ticks: u64,
    /// By a signal, and not by a debugger.
    pub is_stopped: bool,
    pub is_dying: bool,
    /// With all its threads.
    pub has_exited: bool,
    pub threads: u64,
    /// In bytes.
    pub resident: u64,
}

impl Stat {
    pub fn of(pid: u32) -> Option<Self> {
        processes::stat(pid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_finds_this_process_where_the_kernels_lists_do() {
        let me = std::process::id();
        let parent = std::os::unix::process::parent_id();
        assert!(Family::scan().descendants(parent).contains(&me));
        assert!(Family::now().descendants(parent).contains(&me));
        assert!(!is_dying(me));
    }
}
