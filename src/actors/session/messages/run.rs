//! What the task that carries a run asks for, step by step.

use std::sync::Arc;

use actix::Message;
use tokio::sync::oneshot;

use super::Pending;
use crate::domain::sessions::RunOutcome;
use crate::domain::sessions::input::Input;
use crate::protocol::acp::Agent;
use crate::protocol::acp::messages::PromptAnswer;
use crate::util::time::Millis;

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

/// The answer to the prompt has come. Whatever the agent says from here on, it says by itself.
#[derive(Message)]
#[rtype(result = "()")]
pub struct TurnEnded;

/// What the task is to do next.
#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    Prompt,
    Listen,
    End,
}

/// Follows [`TurnEnded`] once the turn's cost is known.
#[derive(Message)]
#[rtype(result = "anyhow::Result<Next>")]
pub struct PromptAnswered {
    pub number: u32,
    pub duration: Millis,
    pub answer: anyhow::Result<PromptAnswer>,
}

/// The wait lasts for as long as more is to be expected of an agent that has no prompt, and fails if the agent ends.
/// It says whether the agent was taking a turn of its own when it began.
#[derive(Message)]
#[rtype(result = "Pending<anyhow::Result<bool>>")]
pub struct Listen;

#[derive(Message)]
#[rtype(result = "Next")]
pub struct ListeningEnded;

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

#[derive(Message)]
#[rtype(result = "Next")]
pub struct CompactionEnded(pub RunOutcome);

#[derive(Message)]
#[rtype(result = "()")]
pub struct EndRun(pub RunOutcome);
