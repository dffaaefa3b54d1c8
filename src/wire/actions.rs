//! What clients do to a session, and what they are answered.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::mode::Mode;
use crate::domain::sessions::GoalStatus;
use crate::domain::sessions::external::{DurableSkill, ExternalCall, Tool};
use crate::domain::sessions::input::{Content, Delivery, Submission};
use crate::domain::sessions::questions::Answers;
use crate::util::time::Millis;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewMessage {
    pub text: String,
    /// Sent in place of `text`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Vec<Content>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_text: Option<String>,
    /// Makes a repeat harmless.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_submission_id: Option<String>,
    /// `null` removes it.
    #[serde(default, deserialize_with = "crate::util::json::explicit")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_prompt: Option<Option<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_tools: Option<Vec<Tool>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skills: Option<Vec<DurableSkill>>,
    /// The run fails, and all subagents and workflows stop, when they have cost this much from now on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_cost_usd: Option<f64>,
    /// Nobody is there to be asked about the project's servers, so the agent goes without those that are not trusted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unattended: bool,
    /// The run stays open until the background tasks, subagents and workflows that the agent begins in it have ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub await_background: bool,
}

impl From<NewMessage> for Submission {
    fn from(message: NewMessage) -> Self {
        Self {
            text: message.text,
            content: message.content,
            display_text: message.display_text,
            client_submission_id: message.client_submission_id,
            system_prompt: message.system_prompt,
            external_tools: message.external_tools,
            skills: message.skills,
            max_cost_usd: message.max_cost_usd,
            is_unattended: message.unattended,
            awaits_background: message.await_background,
        }
    }
}

/// The message is stored.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sent {
    pub session_id: String,
    pub run_id: String,
    pub event_id: String,
    pub delivery: Delivery,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AbortQuery {
    /// Stop only if this is the run.
    pub expected_run_id: Option<String>,
}

/// Whether there was a run to stop.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Aborted {
    pub aborted: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewDraft {
    #[serde(deserialize_with = "Option::deserialize")]
    pub draft: Option<String>,
    /// The later draft wins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<Millis>,
    /// The event repeats this, so that a client knows its own draft.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PermissionMode {
    pub permission_mode: Mode,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewModel {
    pub model_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_id: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct NewEffort {
    pub effort: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct NewGoal {
    pub objective: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct NewGoalStatus {
    pub status: GoalStatus,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct UserInput {
    /// Labels of options or free text, by the id of the question.
    pub answers: Answers,
    /// Declines a form, whose questions have a `field`. `answers` is then not read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub decline: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RewindTo {
    pub message_id: String,
}

/// The result is stored.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CallResolved {
    /// False for a repeat.
    pub accepted: bool,
    pub call: ExternalCall,
}
