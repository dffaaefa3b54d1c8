//! The record of calls.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::config::calls::MOST_DAYS;
use crate::domain::calls::{Entry, Method, Outcome, Payload, format_id};
use crate::protocol::mcp::jsonrpc::{self, Object, Raw};
use crate::util::text;
use crate::util::time::Millis;

pub const MOST_CALLS: usize = 10_000;
const SUMMARY_LENGTH: usize = 300;

/// A call must meet every condition that is given.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CallQuery {
    /// A server's name, or a plugin's folder.
    pub server: Option<String>,
    /// The server's own name for it.
    pub tool: Option<String>,
    /// The beginning of the caller's `kind`.
    pub agent: Option<String>,
    /// Either id of a session.
    pub session: Option<String>,
    pub outcome: Option<Outcome>,
    /// Only those that have ended, and not with `ok`.
    #[serde(default)]
    pub failed: bool,
    /// Text to find, in any case, in the names, the caller, the error, and what is kept of the arguments and the result.
    pub search: Option<String>,
    pub since: Option<Millis>,
    /// A call's id. Only older calls are given.
    pub before: Option<String>,
    /// The most in a list, 100 by default; or in each batch of a stream.
    #[schemars(range(min = 1, max = MOST_CALLS))]
    pub limit: Option<usize>,
}

/// Calls, newest first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CallList {
    pub calls: Vec<RecordedCall>,
    /// There are older ones, which `before` gives.
    pub more: bool,
    /// Why some calls may be missing.
    pub problems: Vec<String>,
}

/// One request to a tool, a prompt or a resource.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecordedCall {
    pub id: String,
    /// When it began.
    pub at: Millis,
    pub method: Method,
    /// `mainstay` for a built-in tool, and for a name that could be no server's.
    pub server: String,
    /// The server's own name for the tool or prompt, or the resource's URI.
    pub tool: String,
    pub caller: CallMaker,
    /// As its caller waited, so with any review and any start of the server. Absent while it is running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<f64>,
    pub outcome: Outcome,
    /// What went wrong. In a list it is cut to one short line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The id of the child that it was for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub child: Option<String>,
    /// The generation of that child that served it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generation: Option<u64>,
    /// The rule that spared it a review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_by: Option<String>,
}

/// Who made a call, as far as that is known.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallMaker {
    /// The agent kind of its session; or else what the client calls itself, `cli`, `page` or `application`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
}

/// A call with all that is kept of it. Secrets read `***`.
#[derive(Serialize, JsonSchema)]
pub struct CallDetails {
    #[serde(flatten)]
    pub call: RecordedCall,
    #[serde(flatten)]
    pub contents: CallContents,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallContents {
    /// If they were cut, a string with the beginning of their JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    pub arguments: Option<Raw>,
    pub arguments_bytes: u64,
    pub arguments_cut: bool,
    /// The result or the server's JSON-RPC error, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    pub result: Option<Raw>,
    pub result_bytes: u64,
    pub result_cut: bool,
    /// The settings kept its arguments, its result and its error out of the record.
    pub withheld: bool,
    /// The server's last lines up to the call's end. Absent if they are no longer known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// The first lines that the same generation wrote after that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub later_log: Option<String>,
}

/// A line of the stream of calls.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum CallNews {
    Call(Box<RecordedCall>),
    /// The reader fell behind, and some calls were not sent to it.
    Gap {
        gap: bool,
    },
}

fn known(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

pub fn milliseconds(micros: u64) -> f64 {
    micros as f64 / 1000.0
}

impl RecordedCall {
    pub fn of(call: &Entry) -> Self {
        Self {
            id: format_id(call.id),
            at: call.at,
            method: call.method,
            server: call.server.to_owned(),
            tool: call.tool.to_string(),
            caller: CallMaker { kind: known(call.kind), session_id: known(call.session), cwd: known(call.cwd) },
            duration_ms: (call.outcome != Outcome::Running).then(|| milliseconds(call.micros)),
            outcome: call.outcome,
            error: error_of(call).map(|error| text::shorten(&text::one_line(&error), SUMMARY_LENGTH)),
            child: known(call.child),
            generation: (call.generation > 0).then_some(call.generation),
            allowed_by: known(call.allowed_by),
        }
    }
}

/// A tool that fails says why in its result.
fn error_of(call: &Entry) -> Option<String> {
    if call.outcome != Outcome::Error || !call.error.is_empty() {
        return known(&call.error);
    }
    let result = serde_json::from_str::<Object>(&call.result.text).unwrap_or_default();
    let blocks = result.get::<Vec<Object>>("content").unwrap_or_default();
    let texts: Vec<String> = blocks.iter().filter_map(|block| block.get("text")).collect();
    known(&texts.join("\n")).or_else(|| known(&call.result.text))
}

impl CallDetails {
    pub fn of(call: &Entry) -> Self {
        // A mask can break JSON too, as when a number was the secret.
        let json = |Payload { text, is_cut, .. }: &Payload| {
            let whole = RawValue::from_string(known(text)?).ok().filter(|_| !is_cut);
            Some(whole.unwrap_or_else(|| jsonrpc::raw(text)))
        };
        let contents = CallContents {
            arguments: json(&call.arguments),
            arguments_bytes: call.arguments.bytes,
            arguments_cut: call.arguments.is_cut,
            result: json(&call.result),
            result_bytes: call.result.bytes,
            result_cut: call.result.is_cut,
            withheld: call.is_withheld,
            log: known(&call.log),
            later_log: None,
        };
        Self { call: RecordedCall { error: error_of(call), ..RecordedCall::of(call) }, contents }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CallStatsQuery {
    /// The project whose tools are on offer. Calls are counted wherever they were made.
    pub cwd: Option<PathBuf>,
    /// Count only the calls of this many times 24 hours.
    #[schemars(range(min = 1, max = MOST_DAYS))]
    pub days: Option<u64>,
}

/// How much each tool is used, beside what it costs.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CallStats {
    /// When the earliest call that is counted began. Absent if there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Millis>,
    /// Earlier calls of the period have been deleted to make room, so none of that time is counted.
    pub shortened: bool,
    /// The most used first.
    pub tools: Vec<ToolStats>,
    /// The costliest first. Empty while there is no call to judge by.
    pub unused: Vec<UnusedTools>,
    /// Why some calls may be missing.
    pub problems: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolStats {
    pub server: String,
    pub tool: String,
    pub calls: u64,
    /// Those that ended with `error` or `timeout`.
    pub errors: u64,
    /// Of the calls that ran to their end. Absent if none did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub median_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p95_ms: Option<f64>,
    /// An estimate of what its definition adds to a prompt. Absent if it is not on offer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u64>,
}

/// The tools of one server that are on offer, and that nobody called.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UnusedTools {
    pub server: String,
    pub tools: Vec<String>,
    pub context_tokens: u64,
    /// The command that hides them. There is none for a project's own server, or for a part of a plugin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}
