//! Having the kernel keep a tree together: a subreaper, a parent-death signal, and a mark that cannot be lost.
//!
//! The mark is the soft `RLIMIT_LOCKS`, which Linux has ignored since 2.4.25. Unlike a session or a variable, it
//! survives `setsid` and `env -i`, and unlike a list of pids it costs no write and knows every later descendant.

use std::{fs, io};

use rustix::process::{Resource, Rlimit, Signal};

use crate::platform::leftovers::Mark;

#[derive(Clone, Copy)]
pub struct Adoption;

impl Adoption {
    pub fn offered() -> Option<Self> {
        Some(Self)
    }

    /// Makes this process the parent of each orphan below it.
    pub fn take_orphans(self) -> io::Result<()> {
        Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
    }

    /// Has this process die with its parent, and marks it and all that it will start. A change of credentials undoes
    /// the first.
    pub fn bind(self, mark: Option<Mark>) -> io::Result<()> {
        if let Some(Mark(number)) = mark {
            set_limit(Some(number));
        }
        Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?)
    }

    pub fn has_mark(self, Mark(number): Mark) -> bool {
        rustix::process::getrlimit(Resource::Locks).current == Some(number)
    }

    pub fn shed_mark(self, mark: Mark) {
        if self.has_mark(mark) {
            set_limit(rustix::process::getrlimit(Resource::Locks).maximum);
        }
    }

    pub fn is_marked(self, pid: u32, Mark(number): Mark) -> bool {
        let limits = fs::read_to_string(format!("/proc/{pid}/limits")).unwrap_or_default();
        let soft = limits.lines().find_map(|line| line.strip_prefix("Max file locks")?.split_whitespace().next());
        soft.and_then(|soft| soft.parse().ok()) == Some(number)
    }
}

fn set_limit(current: Option<u64>) {
    let maximum = rustix::process::getrlimit(Resource::Locks).maximum;
    // Under a hard limit that someone has set, the program still has to run.
    let _ = rustix::process::setrlimit(Resource::Locks, Rlimit { current, maximum });
}
