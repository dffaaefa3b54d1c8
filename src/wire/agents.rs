//! Sessions as a view of what each agent is doing, and the terminals of those that run detached.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::agents::kinds::Kinds;
use crate::domain::bundles::envelope::Ask;
use crate::domain::bundles::lifecycle::{Activity, State};
use crate::domain::bundles::manifest::Brand;
use crate::domain::sessions::launch::Profile;
use crate::domain::sessions::observation::Key;
use crate::domain::sessions::pane::Pane;
use crate::domain::sessions::{Observation, Observed, Row, Status};
use crate::domain::spend::sum::Sum;
use crate::util::time::Millis;

/// In dollars.
const ROUNDING: f64 = 1e-8;

/// What the agent of one session is doing.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub kind: String,
    /// The agent's own id for the session, or Mainstay's if it drives the agent.
    pub session_id: String,
    /// The same for the session whose subagent this is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_id: Option<String>,
    pub status: AgentStatus,
    pub phase: Phase,
    pub compacting: bool,
    pub ended: bool,
    /// It ended by its process vanishing.
    pub gone: bool,
    /// It is running, but has shown no sign of life for a while, or is a subagent whose session has ended.
    pub stale: bool,
    pub started_at: Millis,
    pub updated_at: Millis,
    /// When the status last changed.
    pub since: Millis,
    /// How many hook events have counted.
    pub events: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// Where it began, and so where it is resumed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript_path: Option<String>,
    /// The latest prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ask: Option<Ask>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_pct: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_window: Option<u64>,
    /// The latest turn's tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Map<String, Value>>,
    /// The fields of its `context` events, merged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch_id: Option<String>,
    pub detached: bool,
    /// Where it runs, if that is in tmux.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tmux: Option<Pane>,
    pub emblem: String,
    pub color: u8,
    pub color_rgb: Vec<u8>,
    /// `null` if it is not known.
    pub cost_usd: Option<f64>,
    /// Some of the cost is worked out from list prices, and was not reported by the agent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cost_is_list_price: bool,
    /// Some of what it used has no known cost.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cost_is_partial: bool,
    /// Set if Mainstay drives the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driven: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentStatus {
    Idle,
    Running,
    Waiting,
    Success,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Phase {
    Idle,
    Reasoning,
    Acting,
}

impl Agent {
    pub fn observed(session: &Observed, kinds: &Kinds) -> Self {
        let observation = session.observation.clone();
        let (status, phase) = match observation.state.activity {
            Activity::Idle => (AgentStatus::Idle, Phase::Idle),
            Activity::Reasoning => (AgentStatus::Running, Phase::Reasoning),
            Activity::Acting => (AgentStatus::Running, Phase::Acting),
            Activity::Waiting => (AgentStatus::Waiting, Phase::Idle),
            Activity::Success => (AgentStatus::Success, Phase::Idle),
            Activity::Failed => (AgentStatus::Failed, Phase::Idle),
        };
        let plain = Brand::default();
        let brand = kinds.get(&session.key.kind).map_or(&plain, |kind| &kind.manifest.brand);
        Self {
            kind: session.key.kind.clone(),
            session_id: session.key.id.clone(),
            detached: observation.detached_launch().is_some(),
            parent_id: observation.parent,
            status,
            phase,
            compacting: observation.state.compacting,
            ended: observation.ended,
            gone: observation.gone,
            stale: observation.stale || observation.orphaned,
            started_at: session.started_at,
            updated_at: observation.updated_at,
            since: observation.since,
            events: observation.events,
            cwd: observation.cwd,
            first_cwd: observation.first_cwd,
            branch: observation.branch,
            model: session.model.clone(),
            effort: session.effort.clone(),
            transcript_path: observation.transcript,
            task: observation.task,
            ask: observation.ask,
            question: observation.question,
            error: observation.error,
            last_message: observation.last_message,
            context_pct: observation.context_pct,
            context_tokens: session.context_tokens,
            context_window: observation.context_window,
            usage: Some(observation.usage).filter(|usage| !usage.is_empty()),
            context: Some(observation.context).filter(|context| !context.is_empty()),
            pid: observation.process.filter(|_| !observation.ended).map(|process| process.pid),
            tmux: observation.pane.filter(|_| !observation.ended),
            launch_id: observation.launch.map(|launch| launch.id),
            emblem: brand.emblem.clone(),
            color: brand.color,
            color_rgb: brand.color_rgb.clone(),
            cost_usd: observation.cost_usd,
            cost_is_list_price: false,
            cost_is_partial: false,
            driven: None,
        }
    }

    /// What its transcripts say counts if its hooks have given no cost. For a built-in kind it also counts if it is
    /// more, since what those report can begin again when a session is resumed.
    pub fn take_spend(&mut self, sum: &Sum, kinds: &Kinds) {
        let is_built_in = kinds.get(&self.kind).is_some_and(|kind| kind.is_built_in());
        if self.cost_usd.is_none() || is_built_in && sum.cost_usd > self.cost_usd.map(|usd| usd + ROUNDING) {
            self.cost_usd = sum.cost_usd;
            self.cost_is_list_price = sum.cost_is_list_price;
            self.cost_is_partial = sum.cost_is_partial;
        }
    }

    /// A driven session, as its hooks would have described it.
    pub fn driven(row: &Row, kinds: &Kinds) -> Self {
        let question = row.open_requests().next().and_then(|item| item.questions.first());
        let activity = match row.status {
            _ if question.is_some() => Activity::Waiting,
            Status::Running | Status::Queued => Activity::Reasoning,
            Status::Completed => Activity::Success,
            Status::Error => Activity::Failed,
            Status::Idle | Status::Aborted | Status::Archived => Activity::Idle,
        };
        let context = row.tokens.map(|tokens| tokens.last_context_tokens).zip(row.context_window);
        let observation = Observation {
            parent: row.parent_session_id.clone(),
            state: State { activity, compacting: false },
            updated_at: row.updated_at,
            since: row.updated_at,
            cwd: Some(row.cwd.to_string_lossy().into_owned()),
            context_window: row.context_window,
            context_pct: context
                .and_then(|(tokens, window)| Some(tokens.saturating_mul(100).checked_div(window)?.min(100))),
            cost_usd: row.cost.usd,
            task: row.title.clone(),
            ask: question.map(|question| if question.is_permission() { Ask::Permission } else { Ask::Question }),
            question: question.map(|question| question.question.clone()),
            ..Observation::default()
        };
        Self {
            session_id: row.id.clone(),
            model: Some(row.model_id.clone()),
            cost_is_list_price: row.cost.is_list_price,
            cost_is_partial: row.cost.is_partial && row.cost.usd.is_some(),
            driven: Some(true),
            ..Self::observed(&Observed::of(row, observation), kinds)
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AgentQuery {
    /// Include ended sessions. Without `limit`, the newest 1,000 of them.
    #[serde(default)]
    pub all: bool,
}

/// What agents are doing, with every event that has been fed so far.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentList {
    pub cursor: String,
    pub agents: Vec<Agent>,
    /// Set if there are older ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_page: Option<String>,
}

/// The session's agent, and the settings of its launch.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AgentAnswer {
    pub agent: Agent,
    pub profile: Option<Profile>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentChanged {
    Agent(Box<Agent>),
    /// The session was deleted, or a launch's row has given way to its session's.
    Removed(RemovedAgent),
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RemovedAgent {
    pub kind: String,
    pub session_id: String,
}

impl From<Key> for RemovedAgent {
    fn from(key: Key) -> Self {
        Self { kind: key.kind, session_id: key.id }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct HookQuery {
    /// Drop the event unless it is this one.
    pub event: Option<String>,
}

/// An envelope of bundles.md, which has further keys. For a built-in kind it is the agent's own hook payload, of up to 32 MiB.
#[derive(JsonSchema)]
#[schemars(extend("additionalProperties" = true))]
#[expect(dead_code, reason = "a hook's body is passed on as it came, so this type only describes it")]
pub struct HookEvent {
    hook_event_name: String,
    session_id: String,
}

/// The event has been applied or dropped.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct HookAnswer {
    pub accepted: bool,
    /// Why it was dropped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewLaunch {
    pub kind: String,
    pub cwd: PathBuf,
    pub prompt: Option<String>,
    /// The id of a session to resume, in place of a prompt.
    pub resume: Option<String>,
    #[serde(default)]
    pub profile: Profile,
    /// The agent's whole environment, in place of the daemon's.
    pub env: Option<BTreeMap<String, String>>,
}

/// The launch.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Launched {
    pub id: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TerminalInput {
    /// Bytes.
    #[serde(default)]
    pub keys: Vec<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<TerminalSize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TerminalSize {
    pub columns: u16,
    pub rows: u16,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TerminalMessage {
    pub text: String,
}
