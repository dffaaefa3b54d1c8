//! All that the actor of a driven session can be asked, and what it answers. The handlers are in `owner/`.
//!
//! The actor handles one message at a time and never waits. What takes several steps, such as a run or a review, is a
//! task that sends it a message for each.

use std::path::PathBuf;
use std::sync::Arc;

use actix::Message;
use futures_util::future::BoxFuture;
use serde_json::{Map, Value};
use tokio::sync::{OwnedSemaphorePermit, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::Mutation;
use crate::actors::store::Reader;
use crate::config::mode::Mode;
use crate::domain::rules::Rule;
use crate::domain::sessions::external::{Resolution, Target};
use crate::domain::sessions::input::{Input, Submission};
use crate::domain::sessions::permission::{Case, Verdict};
use crate::domain::sessions::questions::{Answers, Question};
use crate::domain::sessions::transcript::{Transcript, Window};
use crate::domain::sessions::tree::Parent;
use crate::domain::sessions::{Action, Goal, Row, RunEnd, RunOutcome, Setup};
use crate::domain::spend::budget::Cost;
use crate::domain::spend::sum::Sum;
use crate::protocol::acp::messages::Usage;
use crate::protocol::acp::messages::{PromptAnswer, Update};
use crate::protocol::acp::tool::Report;
use crate::protocol::acp::{Agent, Wanted};
use crate::util::refusal::Refusable;
use crate::util::time::Millis;
use crate::wire::Empty;
use crate::wire::actions::{Aborted, CallResolved, Sent};
use crate::wire::sessions::{self as wire, SessionSnapshot, Subagent};

/// A wait that the actor has begun, and that the asker finishes.
pub type Pending<T> = BoxFuture<'static, T>;

// What anyone may ask.

#[derive(Message)]
#[rtype(result = "Row")]
pub struct GetRow;

#[derive(Message)]
#[rtype(result = "Mode")]
pub struct GetMode;

#[derive(Message)]
#[rtype(result = "wire::Session")]
pub struct Describe;

/// The session and a window of its transcript, as they are at this moment.
#[derive(Message)]
#[rtype(result = "Pending<Refusable<SessionSnapshot>>")]
pub struct TakeSnapshot {
    pub reader: Reader,
    pub window: Window,
}

/// The receiver gets the end of the active run, and fails at once if there is none.
#[derive(Message)]
#[rtype(result = "oneshot::Receiver<RunEnd>")]
pub struct Follow;

// What clients do.

/// Carries out the message within. Its first event has `echo`, and a repeat of `key` only gets the first answer.
pub struct Once<M> {
    pub echo: Mutation,
    pub key: Mutation,
    pub message: M,
}

impl<M: Message> Message for Once<M> {
    type Result = M::Result;
}

/// Whether an action with this key has been carried out.
#[derive(Message)]
#[rtype(result = "bool")]
pub struct IsRepeat(pub String);

#[derive(Message)]
#[rtype(result = "Refusable")]
pub struct Act {
    pub action: Action,
    pub mutation: Mutation,
}

/// Starts a run, or steers the one under way. `echo` and `key` are those of [`Once`].
#[derive(Message)]
#[rtype(result = "Submitted")]
pub struct Submit {
    pub submission: Submission,
    pub echo: Mutation,
    pub key: Mutation,
}

pub enum Submitted {
    Done(Refusable<Sent>),
    /// A message that follows a stop is meant for a new run. It is to be sent again when the old one has ended.
    AfterStop(Box<Submit>, oneshot::Receiver<RunEnd>),
}

/// The sender of the message with this key was told that it could not be stored.
#[derive(Message)]
#[rtype(result = "()")]
pub struct MarkUnacknowledged(pub String);

/// Stops the run, if it is the expected one or none is named, and all that the session has started.
#[derive(Message)]
#[rtype(result = "Refusable<Aborted>")]
pub struct Abort {
    pub expected_run: Option<String>,
}

/// Stops whatever is going on. The answer is that of [`Follow`].
#[derive(Message)]
#[rtype(result = "oneshot::Receiver<RunEnd>")]
pub struct Halt;

/// The choice must have been checked against what the agent offers.
#[derive(Message)]
#[rtype(result = "Refusable<Empty>")]
pub struct SwitchModel {
    pub provider: String,
    pub model: String,
    pub effort: Option<String>,
}

#[derive(Message)]
#[rtype(result = "Refusable<Empty>")]
pub struct SetEffort(pub Option<String>);

/// Reads the whole transcript of a session that can be rewound, and gives its revision.
#[derive(Message)]
#[rtype(result = "Refusable<(u64, Pending<anyhow::Result<Option<Transcript>>>)>")]
pub struct PrepareRewind(pub Reader);

/// Fails with a conflict if the transcript is no longer at that revision.
#[derive(Message)]
#[rtype(result = "Refusable<Empty>")]
pub struct Rewind {
    pub message_id: Option<String>,
    pub revision: u64,
    pub transcript: Transcript,
}

/// Gives a pending external call its result.
#[derive(Message)]
#[rtype(result = "Refusable<CallResolved>")]
pub struct ResolveCall {
    pub id: String,
    pub resolution: Resolution,
}

/// Takes the session's child out of the registry. The wait lasts until its process is gone.
#[derive(Message)]
#[rtype(result = "Pending<()>")]
pub struct Dismiss;

/// Keeps the session from beginning a run, ahead of its deletion. One that has a run refuses.
#[derive(Message)]
#[rtype(result = "Refusable")]
pub struct Close;

/// The deletion has been called off.
#[derive(Message)]
#[rtype(result = "()")]
pub struct Reopen;

/// Deletes a session that is closed, and ends its actor. The wait is that of [`Dismiss`].
#[derive(Message)]
#[rtype(result = "Pending<()>")]
pub struct Delete;

// Modes, and the agent's process.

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

/// What comes between prompts is history that a load replays, and is dropped.
#[derive(Message)]
#[rtype(result = "()")]
pub struct AgentUpdate {
    pub agent: Arc<Agent>,
    pub agent_session: String,
    pub update: Update,
}

/// The agent asks before it uses a tool of its own. The answer is the call's id in the transcript, and all that is known
/// of the call. It is `None` outside a prompt.
#[derive(Message)]
#[rtype(result = "Option<(String, Report)>")]
pub struct PermissionRequested {
    pub agent: Arc<Agent>,
    pub call: Map<String, Value>,
}

/// The agent has a form for the user. The answer is `None` outside a prompt.
#[derive(Message)]
#[rtype(result = "Option<oneshot::Receiver<Answers>>")]
pub struct FormRequested {
    pub agent: Arc<Agent>,
    pub questions: Vec<Question>,
}

// From the task that carries a run.

/// Carries out the message within only while this run is the active one.
pub struct InRun<M> {
    pub run_id: String,
    pub message: M,
}

impl<M: Message> Message for InRun<M> {
    type Result = Option<M::Result>;
}

/// Sets the run going.
#[derive(Message)]
#[rtype(result = "RunStart")]
pub struct BeginRun;

pub struct RunStart {
    pub workspace: Option<String>,
    /// `None` for a compaction.
    pub first: Option<Input>,
}

/// The receiver gets the agent as soon as one is ready, or why it did not start.
#[derive(Message)]
#[rtype(result = "oneshot::Receiver<Result<Arc<Agent>, String>>")]
pub struct WakeAgent;

#[derive(Message)]
#[rtype(result = "()")]
pub struct AgentSessionOpened {
    pub agent: Arc<Agent>,
    pub id: String,
    pub system_prompt: Option<String>,
}

/// The agent has its settings, and uses this model.
#[derive(Message)]
#[rtype(result = "()")]
pub struct AgentConfigured {
    pub model: String,
}

/// The messages that wait to be handed over. There are none once the run is being stopped.
#[derive(Message)]
#[rtype(result = "Vec<Input>")]
pub struct GetSteers;

/// Stores the next prompt, with so many steers, as sent. The answer is the earlier messages that are to go with it.
#[derive(Message)]
#[rtype(result = "Vec<String>")]
pub struct PreparePrompt {
    pub steers: usize,
}

/// Sends the prompt. The wait lasts until the agent's turn is over.
#[derive(Message)]
#[rtype(result = "Pending<anyhow::Result<PromptAnswer>>")]
pub struct SendPrompt {
    pub agent: Arc<Agent>,
    /// 1 for the run's first prompt.
    pub number: u32,
    pub inputs: Vec<Input>,
    pub are_steers: bool,
    pub instructions: String,
    pub recap: Option<String>,
    pub undelivered: Vec<String>,
}

/// The answer says whether the run goes on with another prompt.
#[derive(Message)]
#[rtype(result = "anyhow::Result<bool>")]
pub struct PromptAnswered {
    pub number: u32,
    pub duration: Millis,
    pub answer: anyhow::Result<PromptAnswer>,
}

/// Stores so many steers as sent.
#[derive(Message)]
#[rtype(result = "()")]
pub struct PrepareSteers(pub usize);

/// Those steers are now on their way.
#[derive(Message)]
#[rtype(result = "()")]
pub struct SteersSent;

#[derive(Message)]
#[rtype(result = "()")]
pub struct SteersAnswered {
    pub count: usize,
    /// `None` if the agent did not say.
    pub were_taken: Option<bool>,
}

/// Sends the agent its own command to compact.
#[derive(Message)]
#[rtype(result = "Pending<anyhow::Result<PromptAnswer>>")]
pub struct SendCompactCommand {
    pub agent: Arc<Agent>,
    pub command: &'static str,
}

/// Compacts an agent that has no such command, by starting it afresh from the transcript.
#[derive(Message)]
#[rtype(result = "()")]
pub struct DropContext;

/// The answer is that of [`PromptAnswered`].
#[derive(Message)]
#[rtype(result = "bool")]
pub struct CompactionEnded(pub RunOutcome);

#[derive(Message)]
#[rtype(result = "()")]
pub struct EndRun(pub RunOutcome);

// From the permission check.

/// Adds to a case what a reviewer should know of the session. The answer has the session's mode too.
#[derive(Message)]
#[rtype(result = "(Case, Mode)")]
pub struct CompleteCase(pub Case);

/// A call has reached the gateway. With `or_add`, it is put in the transcript even if the agent has not reported it.
#[derive(Message)]
#[rtype(result = "Arrival")]
pub struct CallArrived {
    pub tool: String,
    pub arguments: Value,
    pub or_add: bool,
}

pub enum Arrival {
    Found(super::permission::Ticket),
    NotReported,
    NoRun,
}

/// The gateway is done with a call.
#[derive(Message)]
#[rtype(result = "()")]
pub struct CallLeft {
    pub call: String,
    pub result: Option<Value>,
}

/// The receiver ends when the review does, however that is. The answer is `None` if the call is over.
#[derive(Message)]
#[rtype(result = "Option<oneshot::Receiver<()>>")]
pub struct BeginReview {
    pub call: String,
    pub action: String,
}

/// Puts the review of a call to the user. The receiver fails if the question is cancelled, and is absent if the review is over.
#[derive(Message)]
#[rtype(result = "Option<oneshot::Receiver<Answers>>")]
pub struct AskPermission {
    pub call: String,
    pub action: String,
    /// The rules that the answer can make.
    pub offer: Vec<Rule>,
}

/// Questions that are not the agent's. The receiver fails if they are cancelled, or there is no run.
#[derive(Message)]
#[rtype(result = "oneshot::Receiver<Answers>")]
pub struct AskUser {
    pub request_id: String,
    pub questions: Vec<Question>,
}

/// Cancels the request with this id, if it is still open.
#[derive(Message)]
#[rtype(result = "()")]
pub struct WithdrawQuestion(pub String);

/// A line for the user in the transcript.
#[derive(Message)]
#[rtype(result = "()")]
pub struct AddNotice(pub String);

/// The answer is `None` if the review was over already.
#[derive(Message)]
#[rtype(result = "Option<Verdict>")]
pub struct SettleReview {
    pub call: String,
    pub verdict: Verdict,
}

/// Shows as a review that the mode has refused a call.
#[derive(Message)]
#[rtype(result = "()")]
pub struct RecordRefusal {
    pub call: String,
    pub action: String,
    pub verdict: Verdict,
}

/// A request of the agent's has been judged under `mode`. The answer is whether the agent may go ahead now, and `None`
/// if the run is being stopped.
#[derive(Message)]
#[rtype(result = "Option<bool>")]
pub struct PermissionJudged {
    pub mode: Mode,
    pub outcome: Result<(), String>,
}

/// Asks the application to run one of its tools. The receiver fails if the call is cancelled.
#[derive(Message)]
#[rtype(result = "Refusable<oneshot::Receiver<Resolution>>")]
pub struct CallOut {
    pub call: String,
    pub target: Target,
    pub arguments: Value,
}

// Between a session and its subagents.

#[derive(Message)]
#[rtype(result = "Parent")]
pub struct AsParent;

#[derive(Message)]
#[rtype(result = "Subagent")]
pub struct AsSubagent;

/// Who started the session, if it is a subagent.
#[derive(Message)]
#[rtype(result = "Option<String>")]
pub struct GetOwner;

/// The token is cancelled when the run ends. The answer is `None` if there is no run, or it is being stopped.
#[derive(Message)]
#[rtype(result = "Option<CancellationToken>")]
pub struct WatchRun;

/// Starts a run with this text, and follows it.
#[derive(Message)]
#[rtype(result = "Refusable<oneshot::Receiver<RunEnd>>")]
pub struct Assign(pub String);

/// A subagent or a workflow has ended. The agent is told after its turn, unless it has looked by then.
#[derive(Message)]
#[rtype(result = "()")]
pub struct AddNews {
    pub about: String,
    pub news: String,
}

/// The same for news that is no reason to begin a run, and goes with the next message.
#[derive(Message)]
#[rtype(result = "()")]
pub struct KeepNews(pub String);

/// The agent has seen for itself how this subagent or workflow ended.
#[derive(Message)]
#[rtype(result = "()")]
pub struct ForgetNews(pub String);

#[derive(Message)]
#[rtype(result = "()")]
pub struct SubagentSpent(pub u64);

#[derive(Message)]
#[rtype(result = "()")]
pub struct SubagentCharged(pub Cost);

/// Has the cost of a turn counted. The answer comes once that is in the ledger, and the session has been told of it.
#[derive(Message)]
#[rtype(result = "Pending<()>")]
pub struct CountTurn {
    /// It neither failed nor was cancelled.
    pub is_answered: bool,
    pub usage: Option<Usage>,
}

/// What the transcripts of one of the agent's own sessions come to.
#[derive(Message)]
#[rtype(result = "()")]
pub struct CostCounted {
    pub agent_session: String,
    pub whole: Sum,
}

/// Whether nothing is known yet of what this turn has cost.
#[derive(Message)]
#[rtype(result = "bool")]
pub struct IsMeterSilent;

/// All that will be known of a turn's cost is.
#[derive(Message)]
#[rtype(result = "()")]
pub struct CloseTurn {
    /// It asked a model, as far as can be told.
    pub has_spent: bool,
}

/// A count that nobody waited for is over.
#[derive(Message)]
#[rtype(result = "()")]
pub struct CountEnded;

/// Stops a subagent, and all below it, for a parent that needs no news of that.
#[derive(Message)]
#[rtype(result = "()")]
pub struct StopQuietly;

/// One of the session's calls waits for its subagents, and gives up its place in the tree meanwhile.
#[derive(Message)]
#[rtype(result = "()")]
pub struct BeginWaiting;

#[derive(Message)]
#[rtype(result = "()")]
pub struct EndWaiting;

/// The root of the tree in which the session needs a place to go on, if it needs one.
#[derive(Message)]
#[rtype(result = "Option<String>")]
pub struct NeedsPlace;

#[derive(Message)]
#[rtype(result = "()")]
pub struct GivePlace(pub OwnedSemaphorePermit);
