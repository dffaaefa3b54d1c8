//! The messages of ACP that Mainstay reads and writes.
//!
//! Agents differ in the revision that they speak, and add members of their own. So whatever is read here is optional,
//! and a kind of update or a reason that is not known is no error.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A part of a prompt. MCP's results have the same shape.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum ContentBlock {
    Text { text: String },
    Image { mime_type: String, data: String },
}

/// The `update` of a `session/update`.
#[derive(Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Update {
    AgentMessageChunk(Chunk),
    AgentThoughtChunk(Chunk),
    ToolCall(Map<String, Value>),
    #[serde(rename = "tool_call_update")]
    ToolCallProgress(Map<String, Value>),
    Plan {
        entries: Option<Vec<PlanEntry>>,
    },
    Notice {
        title: Option<String>,
        description: Option<String>,
    },
    #[serde(rename = "usage_update")]
    Usage {
        used: Option<u64>,
        size: Option<u64>,
        cost: Option<RunningCost>,
    },
    #[serde(rename = "session_info_update")]
    SessionInfo {
        title: Option<String>,
    },
    #[serde(rename = "compaction_update")]
    Compaction {
        status: Option<String>,
    },
    #[serde(rename = "config_option_update", alias = "current_mode_update")]
    Options(Value),
    #[serde(rename = "available_commands_update")]
    Commands {
        available_commands: Option<Vec<AgentCommand>>,
    },
    #[serde(other)]
    Unknown,
}

impl Update {
    /// Whether it says or does something new, and so shows that the agent is in a turn.
    pub fn is_output(&self) -> bool {
        match self {
            Self::AgentMessageChunk(chunk) | Self::AgentThoughtChunk(chunk) => !chunk.text().trim().is_empty(),
            Self::ToolCall(_) => true,
            _ => false,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Chunk {
    content: Option<ChunkContent>,
    /// The agent's own id for the message, where it gives one.
    #[serde(default)]
    pub message_id: Value,
}

#[derive(Deserialize)]
struct ChunkContent {
    text: Option<String>,
}

impl Chunk {
    pub fn text(&self) -> &str {
        self.content.as_ref().and_then(|content| content.text.as_deref()).unwrap_or_default()
    }
}

#[derive(Deserialize)]
pub struct PlanEntry {
    pub content: Option<String>,
    pub status: Option<String>,
}

#[derive(Deserialize)]
pub struct AgentCommand {
    pub name: Option<String>,
}

/// The answer to `session/prompt`.
pub struct PromptAnswer {
    pub stop_reason: StopReason,
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Cancelled,
    MaxTokens,
    MaxTurnRequests,
    Refusal,
    #[default]
    #[serde(other)]
    EndTurn,
}

/// Of the whole session.
#[derive(Deserialize)]
pub struct RunningCost {
    amount: Option<f64>,
    currency: Option<String>,
}

impl RunningCost {
    pub fn in_dollars(&self) -> Option<f64> {
        self.amount.filter(|_| self.currency.as_deref().is_none_or(|currency| currency == "USD"))
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cached_read_tokens: Option<u64>,
    pub cached_write_tokens: Option<u64>,
    pub thought_tokens: Option<u64>,
    pub total_tokens: Option<u64>,
}

impl PromptAnswer {
    /// Each member is read by itself, so that a strange count of tokens does not hide a cancellation.
    pub fn read(answer: &Value) -> Self {
        Self {
            stop_reason: StopReason::deserialize(&answer["stopReason"]).unwrap_or_default(),
            usage: Usage::deserialize(&answer["usage"]).ok(),
        }
    }
}

/// The answer to `session/request_permission`.
#[derive(Serialize)]
pub struct PermissionAnswer {
    outcome: PermissionOutcome,
}

#[derive(Serialize)]
#[serde(tag = "outcome", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum PermissionOutcome {
    Selected { option_id: Value },
    Cancelled,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PermissionOption {
    kind: Option<String>,
    #[serde(default)]
    option_id: Value,
}

impl PermissionAnswer {
    /// Never chooses an option that lasts, since the next call has to be asked about too. `None` cancels.
    pub fn choose(request: &Value, is_allowed: Option<bool>) -> Self {
        let wanted = match is_allowed {
            Some(true) => "allow_once",
            Some(false) => "reject_once",
            None => return Self { outcome: PermissionOutcome::Cancelled },
        };
        let options = Vec::<PermissionOption>::deserialize(&request["options"]).unwrap_or_default();
        let outcome = match options.into_iter().find(|option| option.kind.as_deref() == Some(wanted)) {
            Some(option) => PermissionOutcome::Selected { option_id: option.option_id },
            None => PermissionOutcome::Cancelled,
        };
        Self { outcome }
    }
}

/// The params of `session/new`, `session/load` and `session/resume`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct OpenSession<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<&'a str>,
    pub cwd: &'a std::path::Path,
    pub mcp_servers: &'a [Value],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_prompt: Option<SystemPrompt>,
    #[serde(rename = "_meta")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meta: Option<&'a Value>,
}

#[derive(Serialize)]
#[serde(tag = "mode", rename_all = "lowercase")]
pub(super) enum SystemPrompt {
    Append { content: Vec<ContentBlock> },
}
