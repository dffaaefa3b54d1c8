//! Reading the process tree from `/proc`.

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::path::Path;

use rustix::process::{Pid, Signal};

/// Who is whose parent.
pub enum Family {
    /// The kernel lists each thread's children, so the cost follows the size of the tree asked about.
    Listed,
    /// The kernel was built without those lists, so every process was read once.
    Scanned(HashMap<u32, Vec<u32>>),
}

impl Family {
    pub fn now() -> Self {
        if Path::new("/proc/thread-self/children").exists() { Self::Listed } else { Self::scan() }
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
            Self::Listed => threads(pid).flat_map(|thread| children_of_thread(pid, thread)).collect(),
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
            (Self::Listed, 1) => children_of_thread(pid, pid),
            _ => self.children(pid),
        };
        let own = Stat::of(program)?;
        let mut unread = below(own.parent, 1);
        let mut own = Some(own);
        let mut pages = 0;
        while let Some(pid) = unread.pop() {
            let Some(stat) = own.take_if(|_| pid == program).or_else(|| Stat::of(pid)) else { continue };
            pages += stat.resident;
            unread.extend(below(pid, stat.threads));
        }
        Some(pages * rustix::param::page_size() as u64)
    }
}

/// Every process that can be seen.
pub(super) fn all() -> impl Iterator<Item = u32> {
    numbered_entries("/proc")
}

pub(super) fn threads(pid: u32) -> impl Iterator<Item = u32> {
    numbered_entries(&format!("/proc/{pid}/task"))
}

/// A process and all above it, or `None` if it has ended. One in another pid namespace, shown as 0, has none.
pub fn ancestors(pid: u32) -> Option<Vec<u32>> {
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
    Stat::of(pid).is_none_or(|stat| stat.is_dying())
}

/// The same, for a process that a sandbox may hide.
pub(super) fn is_seen_dying(pid: u32) -> bool {
    let is_gone = |pid| rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::SRCH);
    Stat::of(pid).map_or_else(|| Pid::from_raw(pid.cast_signed()).is_some_and(is_gone), |stat| stat.is_dying())
}

/// Whether a process has exited with all its threads, even if its parent has yet to collect it.
pub fn has_exited(pid: u32) -> bool {
    Stat::of(pid).is_none_or(|stat| stat.has_exited())
}

/// Signals a process that may have ended already.
pub(super) fn signal(pid: u32, signal: Signal) {
    if let Some(pid) = Pid::from_raw(pid.cast_signed()) {
        let _ = rustix::process::kill_process(pid, signal);
    }
}

fn children_of_thread(pid: u32, thread: u32) -> Vec<u32> {
    let list = fs::read_to_string(format!("/proc/{pid}/task/{thread}/children")).unwrap_or_default();
    list.split_whitespace().flat_map(str::parse).collect()
}

fn numbered_entries(folder: &str) -> impl Iterator<Item = u32> + use<> {
    fs::read_dir(folder).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

pub(super) struct Stat {
    pub name: String,
    pub parent: u32,
    /// In clock ticks since boot.
    pub started: u64,
    /// The processor time that it has used.
    pub ticks: u64,
    /// By a signal, and not by a debugger.
    pub is_stopped: bool,
    is_zombie: bool,
    threads: u64,
    flags: u64,
    resident: u64,
    pending: u64,
}

impl Stat {
    pub fn of(pid: u32) -> Option<Self> {
        // The kernel gives the whole line in one read.
        let mut line = [0; 2048];
        let length = fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut line).ok()?;
        // The second field is the name, which may hold any bytes; numbers follow proc_pid_stat(5).
        let (open, close) = (memchr::memchr(b'(', &line[..length])?, memchr::memrchr(b')', &line[..length])?);
        let fields: Vec<_> = str::from_utf8(&line[close + 1..length]).ok()?.split_ascii_whitespace().collect();
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        Some(Self {
            name: String::from_utf8_lossy(&line[open + 1..close]).into_owned(),
            parent: field(4)? as u32,
            started: field(22)?,
            ticks: field(14)? + field(15)?,
            is_stopped: fields[0] == "T",
            is_zombie: fields[0] == "Z",
            threads: field(20)?,
            flags: field(9)?,
            resident: field(24)?,
            pending: field(31)?,
        })
    }

    fn is_dying(&self) -> bool {
        const EXITING_OR_SIGNALLED: u64 = 0x4 | 0x400;
        const SIGKILL: u64 = 1 << (libc::SIGKILL - 1);
        self.flags & EXITING_OR_SIGNALLED != 0 || self.pending & SIGKILL != 0
    }

    pub fn has_exited(&self) -> bool {
        self.is_zombie && self.threads <= 1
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
