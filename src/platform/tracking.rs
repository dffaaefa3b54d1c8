//! Finding a tree whose orphans have gone to the system, as they do on macOS.
//!
//! A process belongs to a tree if its parent does, if the leader of its session does or did, if it has the tree's
//! variable in its environment, or if it was found to belong before. Nothing is looked at while a program runs.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

use super::identity::Identity;
use super::leftovers::{Mark, Trail};
use super::os::processes;
use super::tree::{self, Stat};
use crate::util::files;

/// Its value is `HOME:KEEPER`: the home's mark, and the keeper's name.
pub const VARIABLE: &str = "MAINSTAY_TREE";

/// Processes are listed again while new ones keep appearing, up to this often.
const MOST_LISTINGS: usize = 4;
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const RECORD_LIMIT: u64 = 64;

/// How long to wait for processes that send no word of their end, when the wait has `lasted` this long.
pub fn pause(lasted: Duration) -> Duration {
    (lasted / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}

/// A process as it is written in the variable and in records.
fn name(process: Identity) -> String {
    format!("{}-{}", process.pid, process.started)
}

fn named(name: &str) -> Option<Identity> {
    let (pid, started) = name.split_once('-')?;
    Some(Identity { pid: pid.parse().ok()?, started: started.parse().ok()? })
}

/// What the variable says.
#[derive(Clone, Copy)]
pub struct Label {
    home: Mark,
    keeper: Identity,
}

impl Label {
    pub fn new(keeper: Identity, trail: Option<&Trail>) -> Self {
        Self { home: trail.map_or(Mark::NO_HOME, |trail| trail.mark), keeper }
    }

    pub fn value(self) -> String {
        format!("{}:{}", self.home.0, name(self.keeper))
    }

    fn parse(value: &str) -> Option<Self> {
        let (home, keeper) = value.split_once(':')?;
        Some(Self { home: Mark(home.parse().ok()?), keeper: named(keeper)? })
    }

    fn of(pid: u32) -> Option<Self> {
        let environment = processes::environment(pid);
        let mut variables = environment.split(|&byte| byte == 0);
        let value = variables.find_map(|variable| variable.strip_prefix(VARIABLE.as_bytes())?.strip_prefix(b"="))?;
        Self::parse(str::from_utf8(value).ok()?)
    }
}

pub fn own_mark() -> Option<Mark> {
    Some(Label::parse(&std::env::var(VARIABLE).ok()?)?.home)
}

/// A file that is named after a keeper, and names its program. macOS hides the environment of its own programs, such as
/// `/bin/sh`, so this is how such a one is found when its keeper has been killed.
pub struct Record(PathBuf);

impl Record {
    pub fn of(keeper: Identity, trail: &Trail) -> Self {
        Self(trail.records.join(name(keeper)))
    }

    /// For the program's own process to call, so that it cannot run unrecorded.
    pub fn write(&self) {
        if let Some(program) = Identity::of(std::process::id()) {
            // On a full disk the program still has to run.
            let _ = fs::write(&self.0, name(program));
        }
    }

    fn program(&self) -> Option<Identity> {
        named(&files::read_text(&self.0, RECORD_LIMIT).ok()?)
    }

    pub fn remove(&self) {
        // One that stays names a process that has ended, and the next daemon removes it.
        let _ = fs::remove_file(&self.0);
    }

    fn all_in(folder: &Path) -> Vec<Self> {
        files::entries(folder).unwrap_or_default().iter().map(|entry| Self(entry.path())).collect()
    }
}

#[derive(Clone, Copy)]
enum Whose {
    Keeper(Identity),
    Home(Mark),
}

/// Follows a tree while it is being ended.
pub struct Tracker {
    whose: Whose,
    /// They stay members when their parents end.
    members: Vec<Identity>,
    /// Those that members lead or have led. A session's number is not given out again while it has a process.
    sessions: HashSet<u32>,
    records: Vec<Record>,
}

impl Tracker {
    /// For a keeper itself.
    pub fn of_program(keeper: Identity, program: u32) -> Self {
        Self { sessions: [program].into(), ..Self::new(Whose::Keeper(keeper), Vec::new()) }
    }

    /// For the daemon, as soon as a keeper has been killed.
    pub fn of_lost_keeper(keeper: Identity, trail: Option<&Trail>) -> Self {
        let records = Vec::from_iter(trail.map(|trail| Record::of(keeper, trail)));
        let sessions = records.iter().filter_map(Record::program).map(|program| program.pid).collect();
        Self { sessions, ..Self::new(Whose::Keeper(keeper), records) }
    }

    /// For all that earlier daemons have left. Any time may have passed, so the session of a program that has ended may
    /// by now be a stranger's.
    pub fn of_home(trail: &Trail) -> Self {
        let records = Record::all_in(&trail.records);
        let running = records.iter().filter_map(Record::program).filter(|program| program.is_alive());
        Self { sessions: running.map(|program| program.pid).collect(), ..Self::new(Whose::Home(trail.mark), records) }
    }

    fn new(whose: Whose, records: Vec<Record>) -> Self {
        let members = records.iter().filter_map(Record::program).collect();
        Self { whose, members, sessions: HashSet::new(), records }
    }

    /// The members that are alive, and that this user may signal.
    pub fn search(&mut self) -> Vec<Identity> {
        self.update(&every_process(), Label::of);
        let may_signal = |pid| rustix::process::test_kill_process(pid).is_ok();
        let mut found = self.members.clone();
        found.retain(|member| Pid::from_raw(member.pid.cast_signed()).is_some_and(may_signal));
        found
    }

    /// Returns when the tree is gone.
    pub async fn kill(mut self) {
        let began = Instant::now();
        loop {
            let members = self.search();
            if members.is_empty() {
                return self.remove_records();
            }
            for member in members {
                tree::signal(member.pid, Signal::KILL);
            }
            tokio::time::sleep(pause(began.elapsed())).await;
        }
    }

    pub fn remove_records(self) {
        for record in self.records {
            record.remove();
        }
    }

    fn update(&mut self, processes: &HashMap<u32, Stat>, label_of: impl Fn(u32) -> Option<Label>) {
        self.sessions.retain(|session| processes.values().any(|stat| stat.session == *session));
        let is_running =
            |process: &Identity| processes.get(&process.pid).is_some_and(|stat| stat.started == process.started);
        let mut found: HashSet<_> =
            self.members.iter().filter(|member| is_running(member)).map(|member| member.pid).collect();
        let keeper = match self.whose {
            Whose::Keeper(keeper) => Some(keeper).filter(is_running).map(|keeper| keeper.pid),
            Whose::Home(_) => None,
        };
        for (&pid, stat) in processes {
            let is_labelled = || match self.whose {
                Whose::Keeper(keeper) => {
                    stat.started >= keeper.started && label_of(pid).is_some_and(|label| label.keeper == keeper)
                }
                Whose::Home(mark) => label_of(pid).is_some_and(|label| label.home == mark),
            };
            // No process of a tree is in the system's session. An application that one of them has had opened can be.
            if Some(stat.parent) == keeper || stat.session > 1 && !found.contains(&pid) && is_labelled() {
                found.insert(pid);
            }
        }
        loop {
            self.sessions.extend(found.iter().filter(|pid| processes[*pid].session == **pid));
            let belongs = |stat: &Stat| found.contains(&stat.parent) || self.sessions.contains(&stat.session);
            let more: Vec<_> = processes
                .iter()
                .filter(|(pid, stat)| !found.contains(*pid) && belongs(stat))
                .map(|(pid, _)| *pid)
                .collect();
            if more.is_empty() {
                break;
            }
            found.extend(more);
        }
        found.retain(|pid| *pid != std::process::id() && !processes[pid].has_exited);
        self.members = found.into_iter().map(|pid| Identity { pid, started: processes[&pid].started }).collect();
    }
}

fn every_process() -> HashMap<u32, Stat> {
    let mut listed = HashSet::new();
    let mut processes = HashMap::new();
    // One that forks and ends just after a listing would otherwise hide its child.
    for _ in 0..MOST_LISTINGS {
        let known = listed.len();
        processes.extend(tree::all().filter(|pid| listed.insert(*pid)).filter_map(|pid| Some((pid, Stat::of(pid)?))));
        if listed.len() == known {
            break;
        }
    }
    processes
}

/// Adds to a process's ancestors those that it would have had if none of them had lost its parent.
pub fn with_keepers(mut ancestors: Vec<u32>) -> Vec<u32> {
    let mut next = 0;
    while let Some(&pid) = ancestors.get(next) {
        next += 1;
        let Some(stat) = Stat::of(pid).filter(|stat| stat.session > 1) else { continue };
        let keeper = Label::of(pid).map(|label| label.keeper).filter(|keeper| keeper.is_alive());
        for above in [stat.session].into_iter().chain(keeper.map(|keeper| keeper.pid)) {
            if !ancestors.contains(&above) {
                let mut more = tree::parents(above).unwrap_or_default();
                more.retain(|pid| !ancestors.contains(pid));
                ancestors.extend(more);
            }
        }
    }
    ancestors
}

/// One search in a made-up table of processes, for the tree of a keeper or else for all of a home's. It takes and gives
/// a tracker's members and sessions. `keeper_of` reads a process's variable.
#[cfg(test)]
pub(super) fn search_among(
    processes: &HashMap<u32, Stat>,
    keeper_of: impl Fn(u32) -> Option<Identity>,
    keeper: Option<Identity>,
    members: Vec<Identity>,
    sessions: HashSet<u32>,
) -> (Vec<Identity>, HashSet<u32>) {
    let whose = keeper.map_or(Whose::Home(Mark::NO_HOME), Whose::Keeper);
    let mut tracker = Tracker { whose, members, sessions, records: Vec::new() };
    tracker.update(processes, |pid| Some(Label::new(keeper_of(pid)?, None)));
    (tracker.members, tracker.sessions)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pids here are above any that a system gives out.
    const BASE: u32 = 1 << 30;
    const KEEPER: Identity = Identity { pid: BASE + 10, started: 5 };
    const SYSTEM: u32 = 1;

    /// A pid, its parent, its session and its start. Those from 50 to 59 have the keeper's label.
    fn look(tracker: &mut Tracker, rows: &[(u32, u32, u32, u64)]) -> Vec<u32> {
        let real = |pid| if pid == SYSTEM { pid } else { BASE + pid };
        let stat = |&(pid, parent, session, started): &(u32, u32, u32, u64)| {
            (real(pid), Stat { parent: real(parent), session: real(session), started, ..Stat::default() })
        };
        let label = Label::parse(&Label::new(KEEPER, None).value());
        tracker.update(&rows.iter().map(stat).collect(), |pid| label.filter(|_| (50..60).contains(&(pid - BASE))));
        let mut members: Vec<_> = tracker.members.iter().map(|member| member.pid - BASE).collect();
        members.sort();
        members
    }

    #[test]
    fn a_tree_is_found_by_parent_session_and_label() {
        let rows = [
            (10, 9, 10, 5),          // The keeper
            (11, 10, 11, 6),         // The program
            (12, 11, 12, 7),         // Its child, in a new session
            (13, SYSTEM, 11, 7),     // An orphan in the program's session
            (14, SYSTEM, 12, 7),     // An orphan in that child's
            (50, SYSTEM, 50, 7),     // A labelled daemon
            (15, 50, 15, 8),         // Its child
            (51, SYSTEM, 40, 8),     // A labelled process in a stranger's session
            (40, SYSTEM, 40, 2),     // That stranger
            (52, SYSTEM, SYSTEM, 8), // An application that was opened
            (16, SYSTEM, 16, 8),     // One that has escaped
        ];
        assert_eq!(look(&mut Tracker::of_program(KEEPER, BASE + 11), &rows), [11, 12, 13, 14, 15, 50, 51]);
    }

    #[test]
    fn a_member_stays_one_and_a_number_that_is_given_out_again_does_not() {
        let mut tracker = Tracker::of_program(KEEPER, BASE + 11);
        assert_eq!(look(&mut tracker, &[(10, 9, 10, 5), (11, 10, 11, 6), (12, 11, 12, 7)]), [11, 12]);
        assert_eq!(look(&mut tracker, &[(12, SYSTEM, 12, 7)]), [12]);
        assert_eq!(look(&mut tracker, &[(13, SYSTEM, 12, 8)]), [13]);
        let strangers = [(10, SYSTEM, 10, 90), (20, 10, 10, 91), (11, SYSTEM, 11, 92), (13, 11, 11, 93)];
        assert_eq!(look(&mut tracker, &strangers), [0; 0]);
    }
}
