//! What the registry knows of a child.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::util::time::{self, Millis};

const FAILURES_KEPT: usize = 12;

/// `<kind>/<name>`: the address of a child, which outlives its generations.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ChildId(Arc<str>);

impl ChildId {
    pub fn new(kind: &str, name: &str) -> Self {
        Self(format!("{kind}/{name}").into())
    }

    /// An id as a user gave it, which need not name any child.
    pub fn given(id: &str) -> Self {
        Self(id.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn kind(&self) -> &str {
        self.0.split_once('/').map_or("", |(kind, _)| kind)
    }

    pub fn name(&self) -> &str {
        self.0.split_once('/').map_or(&self.0, |(_, name)| name)
    }
}

impl fmt::Display for ChildId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ChildState")]
pub enum State {
    Starting,
    /// Ready for work, not merely spawned.
    Running,
    Backoff,
    /// Wanted, but no process is needed now.
    Idle,
    Stopping,
    Stopped,
    Failed,
}

impl State {
    /// Whether the child stays like this until something new happens to it.
    pub fn is_settled(self) -> bool {
        !matches!(self, Self::Starting | Self::Backoff | Self::Stopping)
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// Why a generation ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Exit {
    pub at: Millis,
    /// A phrase whose subject is the child: "exited with code 3".
    pub reason: String,
    pub code: Option<i32>,
    pub signal: Option<String>,
    /// The last lines that it wrote to stderr.
    pub stderr: Option<String>,
    /// The one of them that most likely explains it.
    pub clue: Option<String>,
    /// It was a failure, not a stop or the end of its work.
    pub failed: bool,
}

impl Exit {
    pub fn because(reason: impl Into<String>) -> Self {
        Self {
            at: time::now(),
            reason: reason.into(),
            code: None,
            signal: None,
            stderr: None,
            clue: None,
            failed: false,
        }
    }

    pub fn with_stderr(self, stderr: Option<String>) -> Self {
        Self { clue: stderr.as_deref().and_then(telling_line).map(str::to_owned), stderr, ..self }
    }

    pub fn cause(&self) -> String {
        cause(&self.reason, self.stderr.as_deref())
    }
}

/// The reason for an exit, followed by the line of stderr that most likely explains it.
pub fn cause(reason: &str, stderr: Option<&str>) -> String {
    match stderr.and_then(telling_line) {
        Some(line) => format!("{reason}: {line}"),
        None => reason.to_owned(),
    }
}

/// The last line, unless that is the version with which Node ends its report of an uncaught error.
fn telling_line(stderr: &str) -> Option<&str> {
    let mut lines = stderr.lines().rev().filter(|line| !line.trim().is_empty());
    let last = lines.next()?;
    if !last.starts_with("Node.js v") {
        return Some(last.trim());
    }
    let is_message = |line: &&str| !line.starts_with([' ', '\t', '}', '(']);
    Some(lines.find(is_message).unwrap_or(last))
}

#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub id: ChildId,
    pub kind: String,
    pub name: String,
    pub state: State,
    /// The number of the newest generation; 0 before the first.
    pub generation: u64,
    /// How many generations the registry started because the one before had failed.
    pub restarts: u64,
    /// When the child entered this state.
    pub since: Millis,
    /// The program's own, not its keeper's.
    pub pid: Option<u32>,
    /// Resident memory of the whole tree. Measured on request, so events leave it out.
    pub memory_bytes: Option<u64>,
    pub next_start_at: Option<Millis>,
    pub last_exit: Option<Exit>,
    /// When its last few generations failed, oldest first.
    pub recent_failures: Vec<Millis>,
    /// That it keeps failing or does not become ready, and why, as a phrase whose subject is the child.
    pub attention: Option<String>,
    /// The id that stands for this child and its like. One of them may have that id itself.
    pub group: Option<ChildId>,
    /// Whom it works for and where, which tells it from the others in its group.
    pub agents: Vec<String>,
    pub folder: Option<String>,
}

impl Status {
    pub fn new(id: ChildId) -> Self {
        Self {
            kind: id.kind().to_owned(),
            name: id.name().to_owned(),
            id,
            state: State::Stopped,
            generation: 0,
            restarts: 0,
            since: time::now(),
            pid: None,
            memory_bytes: None,
            next_start_at: None,
            last_exit: None,
            recent_failures: Vec::new(),
            attention: None,
            group: None,
            agents: Vec::new(),
            folder: None,
        }
    }

    /// Whether it is in a group, under an id of its own.
    pub fn is_instance(&self) -> bool {
        self.group.as_ref().is_some_and(|group| *group != self.id)
    }

    pub fn ended(&mut self, exit: Exit) {
        if exit.failed {
            self.recent_failures.push(exit.at);
        }
        self.recent_failures.drain(..self.recent_failures.len().saturating_sub(FAILURES_KEPT));
        self.pid = None;
        self.last_exit = Some(exit);
    }

    pub fn trouble(&self) -> String {
        // Starting only this one would leave the next of its group stopped.
        let id = self.group.as_ref().filter(|_| self.state == State::Stopped).unwrap_or(&self.id);
        trouble(id, self.state, self.last_exit.as_ref().map(Exit::cause))
    }
}

/// Why a child is not running, as a sentence with the next step.
pub fn trouble(id: &ChildId, state: State, last_cause: Option<String>) -> String {
    let word = shlex::try_quote(id.as_str()).unwrap_or_default();
    match last_cause {
        _ if state == State::Stopped => format!("{id} is stopped. Run `mainstay start {word}`."),
        Some(cause) => format!("{id} {}. See `mainstay logs {word}`.", cause.trim_end_matches('.')),
        None => format!("{id} is still {state}. See `mainstay logs {word}`."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_telling_line_is_the_last_except_in_a_report_by_node() {
        assert_eq!(telling_line("one\ntwo\n\n"), Some("two"));
        assert_eq!(telling_line(" \n"), None);
        let node = "throw e;\n^\n\nError: no key\n    at main (a.js:1:1) {\n  code: 'X'\n}\n\nNode.js v20.6.0\n";
        assert_eq!(telling_line(node), Some("Error: no key"));
    }
}
