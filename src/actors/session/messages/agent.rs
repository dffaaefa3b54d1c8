//! The agent's process: its settings, and what its generations report.

use std::path::PathBuf;
use std::sync::Arc;

use actix::Message;
use serde_json::{Map, Value};
use tokio::sync::{oneshot, watch};

use crate::config::mode::Mode;
use crate::domain::sessions::questions::{Answers, Question};
use crate::domain::sessions::{Goal, Setup};
use crate::protocol::acp::messages::Update;
use crate::protocol::acp::tool::Report;
use crate::protocol::acp::work::Work;
use crate::protocol::acp::{Agent, Wanted};

/// Keeps a subagent at or below this mode for good. Says whether its mode has fallen.
#[derive(Message)]
#[rtype(result = "bool")]
pub struct LimitMode(pub Mode);

/// Gives an agent that is awake the session's settings, without waiting for it.
#[derive(Message)]
#[rtype(result = "()")]
pub struct Reconfigure;

/// The agent, if it is awake with a session open, and the settings that it should have.
#[derive(Message)]
#[rtype(result = "Option<(Arc<Agent>, Wanted)>")]
pub struct GetAwakeAgent;

/// Kills this agent, unless it has been replaced. The reason is a phrase whose subject is the agent.
#[derive(Message)]
#[rtype(result = "()")]
pub struct KillAgent {
    pub agent: Arc<Agent>,
    pub reason: String,
}

// From a generation.

#[derive(Message)]
#[rtype(result = "Brief")]
pub struct GetBrief;

/// What an agent has to know of its session.
pub struct Brief {
    /// Rises whenever the agent's process no longer fits the session.
    pub epoch: u64,
    pub kind: String,
    pub cwd: PathBuf,
    /// The session that the agent can load.
    pub agent_session: Option<String>,
    pub wanted: Wanted,
    pub setups: watch::Receiver<Arc<Setup>>,
    pub goal: Option<Goal>,
    pub needs_recap: bool,
    /// The ids of the messages that a recap leaves out.
    pub dropped: Vec<String>,
    pub is_unattended: bool,
}

/// A generation that was started in `epoch` is ready, or says why it did not start.
#[derive(Message)]
#[rtype(result = "()")]
pub struct AgentStarted {
    pub epoch: u64,
    pub outcome: Result<Attached, String>,
}

/// A generation that is ready. Dropping this lets it go.
pub struct Attached {
    pub agent: Arc<Agent>,
    /// Takes the reason for which it is to be killed.
    pub kill: oneshot::Sender<String>,
}

/// The agent could not load its own session, so it is to start from the transcript.
#[derive(Message)]
#[rtype(result = "()")]
pub struct LoadFailed {
    pub epoch: u64,
    pub reason: String,
}

/// Output that comes between runs begins one, unless it is history that a load replays.
#[derive(Message)]
#[rtype(result = "()")]
pub struct AgentUpdate {
    pub agent: Arc<Agent>,
    pub agent_session: String,
    pub update: Update,
}

#[derive(Message)]
#[rtype(result = "()")]
pub struct WorkReported {
    pub agent: Arc<Agent>,
    pub work: Work,
}

/// The agent asks before it uses a tool of its own. The answer is the call's id in the transcript, and all that is known
/// of the call. It is `None` if no run can be had for it.
#[derive(Message)]
#[rtype(result = "Option<(String, Report)>")]
pub struct PermissionRequested {
    pub agent: Arc<Agent>,
    pub call: Map<String, Value>,
}

/// The agent has a form for the user. The answer is `None` if no run can be had for it.
#[derive(Message)]
#[rtype(result = "Option<oneshot::Receiver<Answers>>")]
pub struct FormRequested {
    pub agent: Arc<Agent>,
    pub request_id: String,
    pub questions: Vec<Question>,
}
