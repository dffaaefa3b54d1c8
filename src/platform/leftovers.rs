//! Ending what outlived a daemon and its keepers, killed together.
//!
//! Nobody was there to see such a process leave its tree, so each program carries its home's mark and hands it down.
//! Where trees are adopted the mark is a resource limit, and where they are tracked it is in a variable.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use super::control::GRACE;
use super::decisions::successor::{Action, Phase, Seen};
use super::identity::Identity;
use super::keeping::Keeping;
use super::os::adoption::Adoption;
use super::process::KEEPER_PATIENCE;
use super::tracking::{self, Tracker};
use super::tree::{self, Family};

const CHECK_INTERVAL: Duration = Duration::from_millis(5);
/// For what is sent SIGKILL to be gone.
const KILL_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Mark(pub(super) u64);

/// What a home's programs leave, for its next daemon to find them by.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trail {
    pub mark: Mark,
    /// The folder of [`tracking::Record`]s.
    pub records: PathBuf,
}

impl Mark {
    /// For the programs of a command, such as `doctor`.
    pub(super) const NO_HOME: Self = Self(0);

    /// That of the home with this keepers' lock. No other file has its inode while a keeper or a daemon holds it.
    pub fn of_home(lock: &Path) -> io::Result<Self> {
        let lock = lock.metadata()?;
        let digest = crate::util::ids::digest(format!("{} {}", lock.dev(), lock.ino()));
        Ok(Self(u64::from_str_radix(&digest[..15], 16).map_err(io::Error::other)?))
    }

    pub fn is_on_this_process(self) -> bool {
        tracking::own_mark() == Some(self) || Adoption::offered().is_some_and(|adoption| adoption.has_mark(self))
    }

    /// Each is known by its pid and start time from here on, so a pid that is given out again is left alone.
    fn bearers(self, adoption: Adoption) -> Vec<Identity> {
        let mut pids: HashSet<_> = tree::all().filter(|pid| adoption.is_marked(*pid, self)).collect();
        if !pids.is_empty() {
            // The children of another home's daemon have that home's mark.
            let family = Family::now();
            pids.extend(pids.clone().into_iter().flat_map(|pid| family.descendants(pid)));
        }
        pids.remove(&std::process::id());
        pids.into_iter().filter_map(Identity::of).filter(|process| process.is_alive()).collect()
    }
}

impl Trail {
    /// Waits for the keepers that hold `lock`. Then ends all that is left as a keeper would, and returns how many
    /// processes there were. Call it before this daemon starts any.
    pub(super) async fn end_leftovers(&self, lock: &File) -> usize {
        match Keeping::here() {
            Keeping::Adopting(adoption) => {
                // One of them may have started this daemon.
                adoption.shed_mark(self.mark);
                wait_and_end(lock, || self.mark.bearers(adoption)).await
            }
            Keeping::Tracking => {
                let mut tracker = Tracker::of_home(self);
                let count = wait_and_end(lock, || tracker.search()).await;
                tracker.remove_records();
                count
            }
        }
    }
}

async fn wait_and_end(lock: &File, mut search: impl FnMut() -> Vec<Identity>) -> usize {
    let mut phase = Phase::AwaitingKeepers;
    let mut began = Instant::now();
    let mut left = Vec::new();
    let mut count = 0;
    while phase != Phase::Done {
        left.retain(|process: &Identity| process.is_alive());
        if matches!(phase, Phase::Searching | Phase::Killing) {
            let new: Vec<_> = search().into_iter().filter(|found| !left.contains(found)).collect();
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

fn signal(processes: &[Identity], signal: Signal) {
    for process in processes.iter().filter(|process| process.is_alive()) {
        tree::signal(process.pid, signal);
    }
}
