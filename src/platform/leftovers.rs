//! Ending what outlived a daemon and its keepers, killed together.
//!
//! Nobody was there to see such a process leave its tree, so each program carries its home's mark and hands it down.
//! The mark is the soft `RLIMIT_LOCKS`, which Linux has ignored since 2.4.25. Unlike a session or a variable, it
//! survives `setsid` and `env -i`, and unlike a list of pids it costs no write and knows every later descendant.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::{self as os, Resource, Rlimit, Signal};
use serde::{Deserialize, Serialize};

use super::control::GRACE;
use super::decisions::successor::{Action, Phase, Seen};
use super::identity::Identity;
use super::process::KEEPER_PATIENCE;
use super::tree::{self, Family};

const CHECK_INTERVAL: Duration = Duration::from_millis(5);
/// For what is sent SIGKILL to be gone.
const KILL_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Mark(u64);

impl Mark {
    /// That of the home with this keepers' lock. No other file has its inode while a keeper or a daemon holds it.
    pub fn of_home(lock: &Path) -> io::Result<Self> {
        let lock = lock.metadata()?;
        let digest = crate::util::ids::digest(format!("{} {}", lock.dev(), lock.ino()));
        Ok(Self(u64::from_str_radix(&digest[..15], 16).map_err(io::Error::other)?))
    }

    /// Marks this process, and all that it will start.
    pub(super) fn apply(self) {
        let maximum = os::getrlimit(Resource::Locks).maximum;
        // Under a hard limit that someone has set, the program still has to run.
        let _ = os::setrlimit(Resource::Locks, Rlimit { current: Some(self.0), maximum });
    }

    pub fn is_on_this_process(self) -> bool {
        os::getrlimit(Resource::Locks).current == Some(self.0)
    }

    fn is_on(self, pid: u32) -> bool {
        let limits = fs::read_to_string(format!("/proc/{pid}/limits")).unwrap_or_default();
        let soft = limits.lines().find_map(|line| line.strip_prefix("Max file locks")?.split_whitespace().next());
        soft.and_then(|soft| soft.parse().ok()) == Some(self.0)
    }

    /// Each is known by its pid and start time from here on, so a pid that is given out again is left alone.
    fn bearers(self) -> Vec<Identity> {
        let mut pids: HashSet<_> = tree::all().filter(|pid| self.is_on(*pid)).collect();
        if !pids.is_empty() {
            // The children of another home's daemon have that home's mark.
            let family = Family::now();
            pids.extend(pids.clone().into_iter().flat_map(|pid| family.descendants(pid)));
        }
        pids.remove(&std::process::id());
        pids.into_iter().filter_map(Identity::of).filter(|process| process.is_alive()).collect()
    }

    /// Waits for the keepers that hold `lock`. Then ends every process that has the mark as a keeper would, and returns
    /// how many there were. Call it before this daemon starts any.
    pub(super) async fn end_bearers(self, lock: &File) -> usize {
        // One of them may have started this daemon.
        if self.is_on_this_process() {
            let maximum = os::getrlimit(Resource::Locks).maximum;
            // A soft limit can always be set to the hard one.
            let _ = os::setrlimit(Resource::Locks, Rlimit { current: maximum, maximum });
        }
        let mut phase = Phase::AwaitingKeepers;
        let mut began = Instant::now();
        let mut left = Vec::new();
        let mut count = 0;
        while phase != Phase::Done {
            left.retain(|process: &Identity| process.is_alive());
            if matches!(phase, Phase::Searching | Phase::Killing) {
                let new: Vec<_> = self.bearers().into_iter().filter(|found| !left.contains(found)).collect();
                count += new.len();
                left.extend(new);
            }
            let (is_clear, patience) = match phase {
                Phase::AwaitingKeepers => (lock.try_lock().is_ok(), GRACE + KEEPER_PATIENCE),
                Phase::Stopping => (left.is_empty(), GRACE),
                Phase::Searching | Phase::Killing | Phase::Done => (left.is_empty(), KILL_PATIENCE),
            };
            let (next, action) = phase.after(Seen { is_clear, is_overdue: began.elapsed() >= patience });
            match action {
                Some(Action::Terminate) => {
                    signal(&left, Signal::TERM);
                    signal(&left, Signal::CONT);
                }
                Some(Action::Kill) => signal(&left, Signal::KILL),
                None => {}
            }
            if next == phase {
                tokio::time::sleep(CHECK_INTERVAL).await;
            } else {
                began = Instant::now();
            }
            phase = next;
        }
        count
    }
}

fn signal(processes: &[Identity], signal: Signal) {
    for process in processes.iter().filter(|process| process.is_alive()) {
        tree::signal(process.pid, signal);
    }
}
