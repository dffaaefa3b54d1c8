//! Sessions on disk. A field with a default is one that earlier versions did not always write.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::mode::Mode;
use crate::domain::bundles::envelope::{Ask, Manner};
use crate::domain::bundles::lifecycle::State;
use crate::domain::sessions::activity::{Activity, Task};
use crate::domain::sessions::external::{DurableSkill, Tool};
use crate::domain::sessions::input::Input;
use crate::domain::sessions::launch::{Plan, Tag};
use crate::domain::sessions::pane::Pane;
use crate::domain::sessions::questions::InboxItem;
use crate::domain::sessions::{
    Facts, Goal, Lineage, Observation, Origin, Row, Setup, Status, Tokens, Turn, Undelivered, Unread,
};
use crate::domain::spend::budget::{Budget, Cost, Meter};
use crate::domain::spend::windows::Reading;
use crate::platform::identity::Identity;
use crate::util::time::Millis;

/// What is absent is left out, since a list decodes every row.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Row", rename_all = "camelCase")]
pub struct StoredRow {
    id: String,
    project_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    workspace_id: Option<String>,
    cwd: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    order_key: Option<String>,
    archived: bool,
    status: Status,
    provider_id: String,
    model_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<String>,
    permission_mode: Mode,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    draft: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    draft_updated_at: Option<Millis>,
    created_at: Millis,
    updated_at: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_message_at: Option<Millis>,
    last_event_id: String,
    track_unread: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    unread: Option<Unread>,
    #[serde(rename = "sessionTokenCount", skip_serializing_if = "Option::is_none")]
    tokens: Option<Tokens>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    inbox_items: Vec<InboxItem>,
    origin: Origin,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent_session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    workflow_id: Option<String>,
    #[serde(default)]
    depth: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    tree_tokens: Option<u64>,
    #[serde(default, with = "StoredCost", skip_serializing_if = "Cost::is_nothing")]
    cost: Cost,
    #[serde(skip_serializing_if = "Option::is_none")]
    context_window: Option<u64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Cost")]
pub struct StoredCost {
    usd: Option<f64>,
    is_list_price: bool,
    is_partial: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Facts")]
pub struct StoredFacts {
    #[serde(default)]
    activity: Activity,
    #[serde(default)]
    clock: Millis,
    waiting_since: Option<Millis>,
    turn: Option<Turn>,
    unsent: Option<Undelivered>,
    #[serde(default)]
    steers_under_way: usize,
    #[serde(default)]
    tasks: Vec<Task>,
    goal: Option<Goal>,
    agent_session: Option<String>,
    #[serde(default)]
    follows_default: bool,
    #[serde(rename = "told")]
    instructions_digest: Option<String>,
    #[serde(default)]
    needs_recap: bool,
    #[serde(default, rename = "unheard")]
    undelivered: Vec<Undelivered>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    dropped: Vec<String>,
    #[serde(default)]
    news: Vec<String>,
    lineage: Option<Lineage>,
    last_word: Option<String>,
    #[serde(default)]
    recorded_message: u64,
    meter: Option<Meter>,
    budget: Option<Budget>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Observation")]
pub struct StoredObservation {
    parent: Option<String>,
    state: State,
    #[serde(default)]
    unborn: bool,
    ended: bool,
    #[serde(default)]
    gone: bool,
    #[serde(default)]
    stale: bool,
    #[serde(default)]
    orphaned: bool,
    updated_at: Millis,
    #[serde(default)]
    since: Millis,
    #[serde(default)]
    events: u64,
    process: Option<Identity>,
    launch: Option<Tag>,
    pane: Option<Pane>,
    cwd: Option<String>,
    first_cwd: Option<String>,
    branch: Option<String>,
    transcript: Option<String>,
    task: Option<String>,
    ask: Option<Ask>,
    question: Option<String>,
    asked_by: Option<String>,
    asked_about: Option<String>,
    asked_call: Option<String>,
    asked_manner: Option<Manner>,
    error: Option<String>,
    last_message: Option<String>,
    #[serde(default, rename = "said_in")]
    last_message_event: u64,
    context_pct: Option<u64>,
    context_window: Option<u64>,
    #[serde(default)]
    usage: Map<String, Value>,
    cost_usd: Option<f64>,
    cost_floor: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cost_carried: Option<f64>,
    #[serde(default)]
    context: Map<String, Value>,
    #[serde(default)]
    windows: Vec<Reading>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Setup", rename_all = "camelCase")]
pub struct StoredSetup {
    system_prompt: Option<String>,
    append_system_prompt: Option<String>,
    #[serde(default)]
    external_tools: Vec<Tool>,
    #[serde(default)]
    skills: Vec<DurableSkill>,
    #[serde(default)]
    opened_with: String,
    #[serde(default)]
    steers: Vec<Input>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Plan")]
pub struct StoredPlan {
    tag: Tag,
    cwd: PathBuf,
}
