//! The live stream: its frames, and which data each type of event has.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Empty, actions, agents, plugins, projects, session_events as session, sessions, supervisor, workflows};
use crate::protocol::mcp::jsonrpc::{self, Raw};
use crate::util::time::Millis;

/// A `type` of event, whose `data` is a `T`.
pub struct EventType<T> {
    pub name: &'static str,
    data: PhantomData<fn() -> T>,
}

impl<T> EventType<T> {
    /// The same type of event, for data that has a `mutationId` beside it.
    pub fn echoing<'a>(self) -> EventType<session::Echoing<'a, T>> {
        EventType { name: self.name, data: PhantomData }
    }

    /// Encodes the data now, so that events of different types can be handled alike.
    pub fn encode(self, data: &T) -> (EventType<Raw>, Raw)
    where
        T: Serialize,
    {
        (EventType { name: self.name, data: PhantomData }, jsonrpc::raw(data))
    }
}

macro_rules! event_types {
    ($($(#[doc = $about:literal])* $constant:ident $name:literal $data:ty;)*) => {
        $(
            $(#[doc = $about])*
            pub const $constant: EventType<$data> = EventType { name: $name, data: PhantomData };
        )*

        /// For each type of event, a schema of its `type` and its `data`.
        #[cfg(test)]
        pub fn schemas(generator: &mut schemars::SchemaGenerator) -> Vec<schemars::Schema> {
            vec![$(schemars::json_schema!({
                "description": concat!($($about),*),
                "properties": {"type": {"const": $name}, "data": generator.subschema_for::<$data>()},
            })),*]
        }
    };
}

event_types! {
    SUPERVISOR_CHANGED "supervisor_changed" supervisor::SupervisorChanged;
    PLUGINS_CHANGED    "plugins_changed"    plugins::PluginsChanged;
    PROBLEMS_CHANGED   "problems_changed"   super::daemon::ProblemsChanged;
    /// List the tools and servers again.
    TOOLS_CHANGED      "tools_changed"      Empty;
    /// List the rules again. Those of a session also go with it.
    RULES_CHANGED      "rules_changed"      Empty;
    /// Ask for the state of Happy sync again.
    HAPPY_CHANGED      "happy_changed"      Empty;
    PROJECT_CREATED    "project_created"    projects::ProjectChanged;
    PROJECT_UPDATED    "project_updated"    projects::ProjectChanged;
    WORKSPACE_CREATED  "workspace_created"  projects::WorkspaceChanged;
    WORKSPACE_UPDATED  "workspace_updated"  projects::WorkspaceChanged;

    /// What the agent of an observed or launched session is doing.
    AGENT_CHANGED                 "agent_changed"                 agents::AgentChanged;
    SESSION_CREATED               "session_created"               sessions::SessionAnswer;
    SESSION_UPDATED               "session_updated"               sessions::SessionAnswer;
    SESSION_ARCHIVED              "session_archived"              session::SessionArchived;
    SESSION_DELETED               "session_deleted"               Empty;
    SESSION_STATUS_CHANGED        "session_status_changed"        session::StatusChanged;
    SESSION_TITLE_CHANGED         "session_title_changed"         session::TitleChanged;
    SESSION_CONTEXT_CHANGED       "session_context_changed"       session::ContextChanged;
    SESSION_ACTIVITY_CHANGED      "session_activity_changed"      session::ActivityChanged;
    SESSION_DRAFT_CHANGED         "session_draft_changed"         session::DraftChanged;
    SESSION_CONFIGURATION_CHANGED "session_configuration_changed" session::ConfigurationChanged;
    SESSION_RESET                 "session_reset"                 session::Rewound;
    SESSION_REWOUND               "session_rewound"               session::Rewound;
    PERMISSION_MODE_CHANGED       "permission_mode_changed"       actions::PermissionMode;
    GOAL_CHANGED                  "goal_changed"                  session::GoalChanged;
    TASKS_CHANGED                 "tasks_changed"                 session::TasksChanged;
    MESSAGE_SUBMITTED             "message_submitted"             session::MessageSubmitted;
    STEERING_APPLIED              "steering_applied"              session::SteeringApplied;
    RUN_STARTED                   "run_started"                   session::RunStarted;
    RUN_FINISHED                  "run_finished"                  session::RunFinished;
    RUN_ERROR                     "run_error"                     session::RunError;
    AGENT_EVENT                   "agent_event"                   session::RunEvent;
    AGENT_MESSAGE                 "agent_message"                 sessions::RunMessage;
    SYSTEM_NOTICE                 "system_notice"                 session::SystemNotice;
    USER_INPUT_REQUESTED          "user_input_requested"          sessions::InputRequest;
    USER_INPUT_RESOLVED           "user_input_resolved"           session::InputResolved;
    EXTERNAL_TOOL_CALL_REQUESTED  "external_tool_call_requested"  session::ExternalCallChanged;
    EXTERNAL_TOOL_CALL_RESOLVED   "external_tool_call_resolved"   session::ExternalCallChanged;

    WORKFLOW_CHANGED "workflow_changed" workflows::WorkflowAnswer;
    WORKFLOW_CALL    "workflow_call"    workflows::WorkflowCallChanged;
    WORKFLOW_LOG     "workflow_log"     workflows::WorkflowLogged;
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StreamQuery {
    /// A cursor.
    pub after: Option<String>,
}

/// The first frame of a stream.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hello {
    /// The events that follow are those after this one.
    pub cursor: String,
    /// The client's cursor is no longer kept, so the client has to load the state again.
    pub gap: bool,
    pub protocol_version: u32,
    /// The events that the client missed follow.
    pub resumed: bool,
}

/// The frame of one event.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Update<E> {
    pub cursor: String,
    pub event: E,
}

/// What every event has. The first event that an action causes has its `mutationId` in `data`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Envelope<D> {
    /// Increases under string comparison, and is also the stream's cursor.
    pub id: String,
    pub r#type: String,
    pub created_at: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace_id: Option<String>,
    pub data: D,
}

impl Envelope<Value> {
    /// The event's data, if the event is of this type.
    pub fn data_of<T: DeserializeOwned>(&self, event_type: EventType<T>) -> Option<T> {
        if self.r#type == event_type.name { T::deserialize(&self.data).ok() } else { None }
    }
}
