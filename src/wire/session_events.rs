//! The data of the events that have a `sessionId`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Empty;
use super::actions::PermissionMode;
use super::events::{self as types, EventType};
use super::sessions::{InputRequest, NoMessages, RunMessage, SessionAnswer, TitleStatus};
use crate::domain::sessions::activity::{Activity, Task};
use crate::domain::sessions::event::{CompactionStatus, Event};
use crate::domain::sessions::external::ExternalCall;
use crate::domain::sessions::input::Delivery;
use crate::domain::sessions::questions::{Answers, InputOutcome};
use crate::domain::sessions::transcript::{Message, Review, RunKind, Transcript};
use crate::domain::sessions::{Goal, RunOutcome, Status, Tokens};
use crate::protocol::mcp::jsonrpc::Raw;
use crate::util::time::Millis;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SessionArchived {
    pub archived: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StatusChanged {
    pub status: Status,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TitleChanged {
    pub status: TitleStatus,
    pub title: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContextChanged {
    pub session_token_count: Tokens,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ActivityChanged {
    pub activity: Activity,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DraftChanged {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draft: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<Millis>,
    /// That of the request, if its draft won.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfigurationChanged {
    pub model_id: String,
    pub provider_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
    /// Always `null`.
    pub service_tier: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GoalChanged {
    pub goal: Option<Goal>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TasksChanged {
    pub tasks: Vec<Task>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rewound {
    /// Absent after a reset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_id: Option<String>,
    pub snapshot: NoMessages,
    pub transcript: Transcript,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MessageSubmitted {
    pub run_id: String,
    pub delivery: Delivery,
    pub message: Message,
    pub display_text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SteeringApplied {
    pub run_id: String,
    pub message_ids: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunStarted {
    pub run_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<RunKind>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunFinished {
    pub run_id: String,
    pub stop_reason: StopReason,
    /// Always false.
    pub model_locked: bool,
    /// Why the agent's answer is not all that it had to say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut_short: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum StopReason {
    Stop,
    Aborted,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunError {
    pub run_id: String,
    pub error_message: String,
    /// Always false.
    pub model_locked: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunEvent {
    pub run_id: String,
    pub event: AgentEvent,
}

/// A step of a run.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum AgentEvent {
    InferenceIterationStart { iteration: u32, message_id: String },
    TextDelta(Delta),
    ThinkingDelta(Delta),
    PermissionReview(Review),
    ContextCompactionStarted { compaction_id: String, estimated_tokens_before: u64, reason: CompactionReason },
    ContextCompactionFinished { compaction_id: String, elapsed_ms: Millis, status: CompactionStatus },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delta {
    pub message_id: String,
    /// Always 0.
    pub content_index: u32,
    pub delta: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum CompactionReason {
    Manual,
    Threshold,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SystemNotice {
    pub message: Message,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InputResolved {
    pub request_id: String,
    pub status: InputOutcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<Answers>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ExternalCallChanged {
    pub call: ExternalCall,
}

/// An event's data, with the id of the mutation that caused it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Echoing<'a, T> {
    #[serde(flatten)]
    pub data: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mutation_id: Option<&'a str>,
}

pub enum Announcement {
    /// Its data is the whole session, whose `lastEventId` is known only as the event is published.
    WholeSession(EventType<SessionAnswer>),
    Encoded {
        event_type: EventType<Raw>,
        data: Raw,
    },
}

struct Encoder<'a> {
    run_id: String,
    mutation_id: Option<&'a str>,
}

impl Announcement {
    /// `run_id` is that of the session's run, if it has one.
    pub fn new(event: Event, run_id: Option<&str>, mutation_id: Option<&str>) -> Self {
        Encoder { run_id: run_id.unwrap_or_default().to_owned(), mutation_id }.encode(event)
    }
}

impl Encoder<'_> {
    fn of<T: Serialize>(&self, event_type: EventType<T>, data: T) -> Announcement {
        let (event_type, data) = event_type.echoing().encode(&Echoing { data, mutation_id: self.mutation_id });
        Announcement::Encoded { event_type, data }
    }

    fn of_run(&self, event: AgentEvent) -> Announcement {
        self.of(types::AGENT_EVENT, RunEvent { run_id: self.run_id.clone(), event })
    }

    fn encode(&self, event: Event) -> Announcement {
        let run_id = || self.run_id.clone();
        match event {
            Event::Created => Announcement::WholeSession(types::SESSION_CREATED),
            Event::Updated => Announcement::WholeSession(types::SESSION_UPDATED),
            Event::Archived(archived) => self.of(types::SESSION_ARCHIVED, SessionArchived { archived }),
            Event::Deleted => self.of(types::SESSION_DELETED, Empty {}),
            Event::StatusChanged(status) => self.of(types::SESSION_STATUS_CHANGED, StatusChanged { status }),
            Event::TitleChanged(title) => {
                self.of(types::SESSION_TITLE_CHANGED, TitleChanged { status: TitleStatus::Ready, title })
            }
            Event::TokensChanged(tokens) => {
                self.of(types::SESSION_CONTEXT_CHANGED, ContextChanged { session_token_count: tokens })
            }
            Event::ActivityChanged(activity) => self.of(types::SESSION_ACTIVITY_CHANGED, ActivityChanged { activity }),
            Event::DraftChanged { draft, updated_at, origin } => {
                self.of(types::SESSION_DRAFT_CHANGED, DraftChanged { draft, updated_at, origin })
            }
            Event::EngineChanged { provider, model, effort } => {
                let data = ConfigurationChanged { model_id: model, provider_id: provider, effort, service_tier: None };
                self.of(types::SESSION_CONFIGURATION_CHANGED, data)
            }
            Event::ModeChanged(mode) => {
                self.of(types::PERMISSION_MODE_CHANGED, PermissionMode { permission_mode: mode })
            }
            Event::GoalChanged(goal) => self.of(types::GOAL_CHANGED, GoalChanged { goal }),
            Event::TasksChanged(tasks) => self.of(types::TASKS_CHANGED, TasksChanged { tasks }),
            Event::Rewound { message_id, transcript } => {
                let event_type = if message_id.is_some() { types::SESSION_REWOUND } else { types::SESSION_RESET };
                self.of(event_type, Rewound { message_id, snapshot: NoMessages::default(), transcript })
            }
            Event::MessageSubmitted { run_id, delivery, message, display_text } => {
                self.of(types::MESSAGE_SUBMITTED, MessageSubmitted { run_id, delivery, message, display_text })
            }
            Event::SteersApplied(message_ids) => {
                self.of(types::STEERING_APPLIED, SteeringApplied { run_id: run_id(), message_ids })
            }
            Event::RunStarted { run_id, kind } => self.of(types::RUN_STARTED, RunStarted { run_id, kind }),
            Event::RunEnded { outcome, cut_short } => self.of_end(&outcome, cut_short),
            Event::IterationStarted { iteration, message_id } => {
                self.of_run(AgentEvent::InferenceIterationStart { iteration, message_id })
            }
            Event::TextAdded { message_id, is_thought, delta } => {
                let delta = Delta { message_id, content_index: 0, delta };
                self.of_run(if is_thought { AgentEvent::ThinkingDelta(delta) } else { AgentEvent::TextDelta(delta) })
            }
            Event::MessageFinished(message) => self.of(types::AGENT_MESSAGE, RunMessage { run_id: run_id(), message }),
            Event::Reviewed(review) => self.of_run(AgentEvent::PermissionReview(review)),
            Event::CompactionStarted { id, tokens_before, is_manual } => {
                self.of_run(AgentEvent::ContextCompactionStarted {
                    compaction_id: id,
                    estimated_tokens_before: tokens_before,
                    reason: if is_manual { CompactionReason::Manual } else { CompactionReason::Threshold },
                })
            }
            Event::CompactionEnded { id, elapsed, status } => {
                self.of_run(AgentEvent::ContextCompactionFinished { compaction_id: id, elapsed_ms: elapsed, status })
            }
            Event::Notice(message) => self.of(types::SYSTEM_NOTICE, SystemNotice { message }),
            Event::Asked { request_id, questions } => {
                self.of(types::USER_INPUT_REQUESTED, InputRequest { request_id, questions })
            }
            Event::Resolved { request_id, answers } => {
                let status = InputOutcome::of(answers.as_ref());
                self.of(types::USER_INPUT_RESOLVED, InputResolved { request_id, status, answers })
            }
            Event::ExternalCallRequested(call) => {
                self.of(types::EXTERNAL_TOOL_CALL_REQUESTED, ExternalCallChanged { call })
            }
            Event::ExternalCallResolved(call) => {
                self.of(types::EXTERNAL_TOOL_CALL_RESOLVED, ExternalCallChanged { call })
            }
        }
    }

    fn of_end(&self, outcome: &RunOutcome, cut_short: Option<String>) -> Announcement {
        let run_id = self.run_id.clone();
        if let Some(why) = outcome.error() {
            return self.of(types::RUN_ERROR, RunError { run_id, error_message: why.to_owned(), model_locked: false });
        }
        let stop_reason = if *outcome == RunOutcome::Stopped { StopReason::Aborted } else { StopReason::Stop };
        self.of(types::RUN_FINISHED, RunFinished { run_id, stop_reason, model_locked: false, cut_short })
    }
}
