//! The kernel's part: who is whose parent, and what becomes of a process that ends and of its children.

use std::collections::HashMap;

use super::Way;
use crate::platform::identity::Identity;
use crate::platform::tracking;
use crate::platform::tree::Stat;

/// None is given out twice.
pub type Pid = u8;

const SYSTEM: Pid = 0;
pub const DAEMON: Pid = 1;
/// A child that the daemon already had when a shell `exec`ed it.
pub const STRANGER: Pid = 2;
const FIRST_FORKED: Pid = 7;
const PIDS: usize = 10;

pub fn keeper_of(tree: usize) -> Pid {
    [3, 5][tree]
}

pub fn program_of(tree: usize) -> Pid {
    [4, 6][tree]
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pids(u16);

impl Pids {
    pub fn iter(self) -> impl Iterator<Item = Pid> {
        (0..PIDS as Pid).filter(move |pid| self.contains(*pid))
    }

    pub fn contains(self, pid: Pid) -> bool {
        self.0 & 1 << pid != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn only(self, is_kept: impl Fn(Pid) -> bool) -> Self {
        self.iter().filter(|pid| is_kept(*pid)).collect()
    }
}

impl FromIterator<Pid> for Pids {
    fn from_iter<T: IntoIterator<Item = Pid>>(pids: T) -> Self {
        Self(pids.into_iter().fold(0, |bits, pid| bits | 1 << pid))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Life {
    Active,
    /// It has been sent SIGKILL. It does nothing more, but still holds its files.
    Doomed,
    Zombie,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Process {
    life: Life,
    parent: Pid,
    pub session: Pid,
    /// The tree that it truly belongs to. A keeper is not in its tree.
    tree: Option<usize>,
    pub has_variable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub way: Way,
    table: [Option<Process>; PIDS],
    pub forks: u8,
    /// Those for which a SIGCHLD is pending.
    signalled: Pids,
}

/// What a `Tracker` knows between two searches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Clues {
    pub members: Pids,
    pub sessions: Pids,
}

impl Kernel {
    pub fn new(way: Way, trees: usize) -> Self {
        let mut kernel = Self { way, table: [None; PIDS], forks: 0, signalled: Pids::default() };
        kernel.start(DAEMON, SYSTEM, None);
        kernel.start(STRANGER, DAEMON, None);
        for tree in 0..trees {
            kernel.start(keeper_of(tree), DAEMON, None);
        }
        kernel
    }

    /// In a session of its own.
    pub fn start(&mut self, pid: Pid, parent: Pid, tree: Option<usize>) {
        let process = Process { life: Life::Active, parent, session: pid, tree, has_variable: tree.is_some() };
        self.table[usize::from(pid)] = Some(process);
    }

    pub fn fork(&mut self, parent: Pid) {
        self.table[usize::from(FIRST_FORKED + self.forks)] = Some(Process { parent, ..*self.process(parent) });
        self.forks += 1;
    }

    pub fn get(&self, pid: Pid) -> Option<Process> {
        self.table[usize::from(pid)]
    }

    pub fn process(&mut self, pid: Pid) -> &mut Process {
        self.table[usize::from(pid)].as_mut().expect("a step names only processes that exist")
    }

    fn those(&self, is_meant: impl Fn(&Process) -> bool) -> Pids {
        (0..)
            .zip(&self.table)
            .filter(|(_, process)| process.as_ref().is_some_and(&is_meant))
            .map(|(pid, _)| pid)
            .collect()
    }

    pub fn is_running(&self, pid: Pid) -> bool {
        self.get(pid).is_some_and(|process| process.life != Life::Zombie)
    }

    pub fn is_active(&self, pid: Pid) -> bool {
        self.get(pid).is_some_and(|process| process.life == Life::Active)
    }

    pub fn tree_of(&self, pid: Pid) -> Option<usize> {
        self.get(pid)?.tree
    }

    pub fn active_members(&self) -> Pids {
        self.those(|process| process.tree.is_some() && process.life == Life::Active)
    }

    /// Of every tree. With a subreaper, these are the bearers of the home's mark.
    pub fn running_members(&self) -> Pids {
        self.those(|process| process.tree.is_some() && process.life != Life::Zombie)
    }

    pub fn doomed(&self) -> Pids {
        self.those(|process| process.life == Life::Doomed)
    }

    pub fn children(&self, parent: Pid) -> Pids {
        self.those(|process| process.parent == parent)
    }

    pub fn dead_children(&self, parent: Pid) -> Pids {
        self.those(|process| process.parent == parent && process.life == Life::Zombie)
    }

    pub fn descendants(&self, pid: Pid) -> Pids {
        let children = self.children(pid);
        children.iter().fold(children, |found, child| found.and(self.descendants(child)))
    }

    pub fn doom(&mut self, pid: Pid) {
        if self.is_active(pid) {
            self.process(pid).life = Life::Doomed;
        }
    }

    pub fn end(&mut self, pid: Pid) {
        let parent = self.process(pid).parent;
        let heir = if self.way == Way::Adopting { self.subreaper_from(parent) } else { SYSTEM };
        self.process(pid).life = Life::Zombie;
        self.take_sigchld(pid);
        for child in self.children(pid).iter() {
            self.process(child).parent = heir;
            if !self.is_running(child) {
                self.tell_parent(child);
            }
        }
        self.tell_parent(pid);
    }

    fn is_keeper_or_daemon(&self, pid: Pid) -> bool {
        self.get(pid).is_some_and(|process| process.tree.is_none())
    }

    fn subreaper_from(&self, pid: Pid) -> Pid {
        self.get(pid).filter(|process| process.tree.is_some()).map_or(pid, |member| self.subreaper_from(member.parent))
    }

    /// Any other parent collects its dead at once.
    fn tell_parent(&mut self, dead: Pid) {
        let parent = self.process(dead).parent;
        if self.is_keeper_or_daemon(parent) {
            self.signalled = self.signalled.and(Pids::from_iter([parent]));
        } else {
            self.collect(dead);
        }
    }

    pub fn collect(&mut self, dead: Pid) {
        self.table[usize::from(dead)] = None;
    }

    pub fn has_sigchld(&self, pid: Pid) -> bool {
        self.signalled.contains(pid)
    }

    pub fn take_sigchld(&mut self, pid: Pid) {
        self.signalled = self.signalled.only(|other| other != pid);
    }

    /// The real search, for one tree or else for all of the home's. It leaves what it finds in `clues.members`.
    pub fn search(&self, tree: Option<usize>, clues: &mut Clues) {
        // Above any that a system gives out, since the search leaves out the process that runs it.
        const BASE: u32 = 1 << 30;
        let real = |pid: Pid| BASE + u32::from(pid);
        let modelled = |pid: u32| (pid - BASE) as Pid;
        let identity = |pid| Identity { pid: real(pid), started: 0 };
        let stat = |Process { life, parent, session, .. }| Stat {
            parent: real(parent),
            session: real(session),
            has_exited: life == Life::Zombie,
            ..Stat::default()
        };
        let processes: HashMap<_, _> =
            (0..).zip(self.table).filter_map(|(pid, process)| Some((real(pid), stat(process?)))).collect();
        let (members, sessions) = tracking::search_among(
            &processes,
            |pid| Some(identity(keeper_of(self.get(modelled(pid)).filter(|process| process.has_variable)?.tree?))),
            tree.map(|tree| identity(keeper_of(tree))),
            clues.members.iter().map(identity).collect(),
            clues.sessions.iter().map(real).collect(),
        );
        clues.members = members.iter().map(|member| modelled(member.pid)).collect();
        clues.sessions = sessions.into_iter().map(modelled).collect();
    }
}
