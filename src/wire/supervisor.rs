//! Supervised children, and their logs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Scope;
use crate::domain::supervision::{self, ChildId, State, Status};
use crate::util::time::Millis;

/// Something that the daemon keeps alive.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Child {
    /// Such as `plugin/notes`. It outlives restarts.
    #[schemars(with = "String")]
    pub id: ChildId,
    /// `plugin`, `mcp`, `session`, `workflow` or `probe`.
    pub kind: String,
    pub name: String,
    pub state: State,
    /// The number of its newest generation; 0 before the first.
    pub generation: u64,
    /// How many generations were started because the one before had failed.
    pub restarts: u64,
    /// When it entered this state.
    pub since: Millis,
    /// The program's own, not its keeper's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    /// Resident memory of its whole process tree. This is measured on request, so events leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_start_at: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_exit: Option<Exit>,
    /// When its last 12 failures were, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recent_failures: Vec<Millis>,
    /// Present while it keeps failing or does not become ready, whatever its state. It says which, and why, as a
    /// phrase whose subject is the child.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attention: Option<String>,
    /// For an instance of a server, the id that stands for all of them: `mcp/NAME`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub group: Option<ChildId>,
    /// What the clients of a session's or a project's instance call themselves. Nothing vouches for these names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<String>,
    /// The project of such an instance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
}

impl From<&Status> for Child {
    fn from(status: &Status) -> Self {
        Self {
            id: status.id.clone(),
            kind: status.kind.clone(),
            name: status.name.clone(),
            state: status.state,
            generation: status.generation,
            restarts: status.restarts,
            since: status.since,
            pid: status.pid,
            memory_bytes: status.memory_bytes,
            next_start_at: status.next_start_at,
            last_exit: status.last_exit.as_ref().map(Exit::from),
            recent_failures: status.recent_failures.clone(),
            attention: status.attention.clone(),
            group: status.group.clone(),
            agents: status.agents.clone(),
            folder: status.folder.clone(),
        }
    }
}

impl Child {
    /// The id under which people know it, which all instances of a server share.
    pub fn known_as(&self) -> &ChildId {
        self.group.as_ref().unwrap_or(&self.id)
    }

    /// What is wrong with the child, as a sentence with the next step.
    pub fn trouble(&self) -> String {
        let attention = self.attention.clone().filter(|_| self.state != State::Failed);
        supervision::trouble(self.known_as(), self.state, attention.or(self.last_exit.as_ref().map(Exit::cause)))
    }
}

/// A configured server with an instance for each project or each client.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ScopedServer {
    /// The `group` of its instances.
    #[schemars(with = "String")]
    pub id: ChildId,
    pub name: String,
    pub scope: Scope,
    /// The user has stopped it, so its new instances do not start.
    pub stopped: bool,
}

/// Why a generation ended.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Exit {
    pub at: Millis,
    /// A phrase whose subject is the child: "exited with code 3".
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    /// The last lines that it wrote to stderr.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
    /// The line of `stderr` that most likely explains it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clue: Option<String>,
}

impl From<&supervision::Exit> for Exit {
    fn from(exit: &supervision::Exit) -> Self {
        Self {
            at: exit.at,
            reason: exit.reason.clone(),
            code: exit.code,
            signal: exit.signal.clone(),
            stderr: exit.stderr.clone(),
            clue: exit.clue.clone(),
        }
    }
}

impl Exit {
    pub fn cause(&self) -> String {
        supervision::cause(&self.reason, self.stderr.as_deref())
    }
}

/// The child has settled.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ChildAnswer {
    /// For a server, its first instance. If it has none, this stands for the server, and is `idle` or `stopped`.
    pub child: Child,
    /// All the instances of a server, unless it has only the shared one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instances: Option<Vec<Child>>,
}

/// A child is new, has changed or is gone.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum SupervisorChanged {
    Child {
        child: Box<Child>,
    },
    Removed {
        /// A child's id.
        #[schemars(with = "String")]
        removed: ChildId,
    },
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LogQuery {
    /// Stream the text, across generations.
    #[serde(default)]
    pub follow: bool,
    /// With `follow`, each 15 s of silence is broken by the byte 0xFF, which is no part of the text.
    #[serde(default)]
    pub keepalive: bool,
}

/// What one generation has written.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct GenerationLog {
    pub generation: u64,
    pub text: String,
    /// Older output is gone.
    pub truncated: bool,
}

/// The log of a child's newest generation, and of the one before.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChildLog {
    #[serde(flatten)]
    pub current: GenerationLog,
    #[schemars(with = "String")]
    pub id: ChildId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<GenerationLog>,
    /// For an instance of a server, the id that stands for all of them: `mcp/NAME`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub group: Option<ChildId>,
    /// What the clients of a session's or a project's instance call themselves. Nothing vouches for these names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<String>,
    /// The project of such an instance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// The end of its last generation that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_failure: Option<Exit>,
    /// When the instance was removed, as it is when its last client leaves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed_at: Option<Millis>,
}

impl ChildLog {
    /// That of a server that has had no instance.
    pub fn empty(id: ChildId) -> Self {
        Self {
            current: GenerationLog::default(),
            group: Some(id.clone()),
            id,
            previous: None,
            agents: Vec::new(),
            folder: None,
            last_failure: None,
            removed_at: None,
        }
    }
}

/// A child's log. For a server, it is that of the shared instance, or else of the newest.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ChildLogs {
    #[serde(flatten)]
    pub log: ChildLog,
    /// The logs of the server's other instances that have run: the removed ones and then the present, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<ChildLog>,
    /// How many more of those there are. Each can be asked for by its id.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub omitted: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
