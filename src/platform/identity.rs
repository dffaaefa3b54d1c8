//! Naming a process that is not our child, and noticing when it ends.

use rustix::io::Errno;
use rustix::process::Pid;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::io::Interest;

use super::os::processes;
use super::tree::{Family, Stat};
use crate::util::time::Millis;

/// An agent runs its hook through a shell or two, and no deeper than this.
const MOST_ANCESTORS: usize = 6;
const COMMAND_LINE_READ: usize = 1024;
/// Names that many programs share, so that any other match is the better one.
const INTERPRETERS: [&str; 9] = ["node", "bun", "deno", "python", "python3", "ruby", "sh", "bash", "dash"];

/// A pid with its start time, since a pid alone is given out again.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    pub pid: u32,
    pub(super) started: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Ancestor {
    #[serde(flatten)]
    identity: Identity,
    /// What it could be called: its name in the kernel, and the base names of its program and script.
    names: Vec<String>,
}

/// A process that another has started.
pub struct Started {
    pub at: Millis,
    /// Its start, with spaces between the words.
    pub command_line: String,
}

impl Identity {
    pub fn of(pid: u32) -> Option<Self> {
        Stat::of(pid).map(|stat| Self { pid, started: stat.started })
    }

    pub fn is_alive(self) -> bool {
        Stat::of(self.pid).is_some_and(|stat| stat.started == self.started && !stat.has_exited)
    }

    /// Its children that it has started since a time, and all that is below those.
    pub fn started_since(self, since: Millis) -> Vec<Started> {
        if !self.is_alive() {
            return Vec::new();
        }
        let family = Family::now();
        let mut found = Vec::new();
        for child in family.children(self.pid).into_iter().filter_map(Self::of) {
            if let Some(at) = processes::time_of_start(child.started).filter(|at| *at >= since) {
                let tree = [child.pid].into_iter().chain(family.descendants(child.pid));
                found.extend(tree.map(|pid| Started { at, command_line: command_line(pid).replace('\0', " ") }));
            }
        }
        found
    }

    /// Waits for the end without polling. Where the kernel cannot tell, this waits for ever.
    pub async fn ended(self) {
        let Some(pid) = Pid::from_raw(self.pid.cast_signed()) else { return };
        let handle = processes::watch_exit(pid);
        let is_ending = handle.as_ref().is_err_and(|error| Errno::from_io_error(error) == Some(Errno::SRCH));
        // Checked after opening, so that the handle is known to be this process's.
        if is_ending || !self.is_alive() {
            return;
        }
        match handle.and_then(|handle| super::system::watch(handle, Interest::READABLE)).ok() {
            Some(handle) => {
                // This fails only when the runtime is ending.
                let _ = handle.readable().await;
            }
            None => std::future::pending().await,
        }
    }
}

/// Its start, with NUL after each word. Empty if the process has ended.
fn command_line(pid: u32) -> String {
    String::from_utf8_lossy(&processes::command_line(pid, COMMAND_LINE_READ)).into_owned()
}

/// This process's ancestors, nearest first, without the shim: those at the near end whose command
/// lines show that they exist only to feed this `event`. They end with the first that is called `agent`.
pub fn ancestors(event: Option<&str>, agent: Option<&str>) -> Vec<Ancestor> {
    let mut found = Vec::new();
    let mut pid = std::os::unix::process::parent_id();
    for _ in 0..MOST_ANCESTORS {
        let Some(stat) = (pid > 1).then(|| Stat::of(pid)).flatten() else { break };
        let line = command_line(pid);
        let words: Vec<_> = line.split_terminator('\0').collect();
        let is_last = |event| words.len() > 1 && line.split(['\0', ' ']).rfind(|word| !word.is_empty()) == Some(event);
        let is_shim = event.is_some_and(is_last) || words.get(1) == Some(&"-c") && line.contains("hooks feed");
        if !(is_shim && found.is_empty()) {
            let base = |word: &&str| word.rsplit('/').next().unwrap_or(word).chars().take(64).collect::<String>();
            // Only an interpreter's argument names what is running. Any other could be a prompt.
            let is_script =
                words.first().is_some_and(|program| INTERPRETERS.iter().any(|name| base(program).starts_with(name)));
            let script = words.iter().skip(1).find(|word| !word.starts_with("--"));
            let script = script.filter(|word| is_script && !word.starts_with('-'));
            let mut names: Vec<_> =
                [stat.name.clone()].into_iter().chain(words.first().into_iter().chain(script).map(base)).collect();
            names.dedup();
            let is_agent = names.iter().any(|name| Some(name.as_str()) == agent);
            found.push(Ancestor { identity: Identity { pid, started: stat.started }, names });
            if is_agent {
                break;
            }
        }
        pid = stat.parent;
    }
    found
}

/// The nearest ancestor that has one of these names.
pub fn find(ancestors: &[Ancestor], names: &[String]) -> Option<Identity> {
    let nearest = |generic: bool| {
        let wanted = || names.iter().filter(|name| INTERPRETERS.contains(&name.as_str()) == generic);
        ancestors.iter().find(|ancestor| wanted().any(|name| ancestor.names.contains(name)))
    };
    nearest(false).or_else(|| nearest(true)).map(|ancestor| ancestor.identity)
}
