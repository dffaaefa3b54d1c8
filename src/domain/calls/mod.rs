//! The record of calls: what is kept of one, and the questions that are asked of many.

pub mod mask;
pub mod stats;

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::util::time::Millis;

/// The server of a call that Mainstay answered itself: one to a built-in tool, or to a name that nobody has.
pub const OWN_SERVER: &str = "mainstay";

/// The microsecond in which a call began, or the next that was free. So ids are in order, also across daemons.
pub type CallId = u64;

pub fn format_id(id: CallId) -> String {
    format!("{id:x}")
}

pub fn parse_id(text: &str) -> Option<CallId> {
    CallId::from_str_radix(text, 16).ok()
}

// The numbers are on disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "CallOutcome")]
pub enum Outcome {
    #[default]
    Running = 0,
    Ok = 1,
    Error = 2,
    Denied = 3,
    Cancelled = 4,
    Timeout = 5,
}

impl Outcome {
    pub const ALL: [Self; 6] = [Self::Running, Self::Ok, Self::Error, Self::Denied, Self::Cancelled, Self::Timeout];

    /// Whether it has ended without what the caller wanted.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Running | Self::Ok)
    }
}

// The numbers are on disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CallMethod")]
pub enum Method {
    #[default]
    #[serde(rename = "tools/call")]
    Tool = 0,
    #[serde(rename = "prompts/get")]
    Prompt = 1,
    #[serde(rename = "resources/read")]
    Resource = 2,
}

impl Method {
    pub const ALL: [Self; 3] = [Self::Tool, Self::Prompt, Self::Resource];

    /// `None` for a request that is no call, such as one for a list.
    pub fn named(method: &str) -> Option<Self> {
        match method {
            "tools/call" => Some(Self::Tool),
            "prompts/get" => Some(Self::Prompt),
            "resources/read" => Some(Self::Resource),
            _ => None,
        }
    }

    /// The key of the params that says what is called.
    pub fn subject_key(self) -> &'static str {
        if self == Self::Resource { "uri" } else { "name" }
    }
}

/// Arguments or a result, as JSON.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Payload<'a> {
    /// Empty if none of it is kept.
    pub text: Cow<'a, str>,
    /// How large it was.
    pub bytes: u64,
    /// `text` is only its beginning.
    pub is_cut: bool,
}

/// One call. A text that is empty is not known, and neither is a generation of 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry<'a> {
    pub id: CallId,
    pub at: Millis,
    pub micros: u64,
    pub outcome: Outcome,
    pub method: Method,
    pub server: &'a str,
    /// The server's own name for the tool or prompt, or the resource's URI.
    pub tool: Cow<'a, str>,
    pub kind: &'a str,
    pub session: &'a str,
    pub cwd: &'a str,
    pub allowed_by: &'a str,
    pub child: &'a str,
    /// Tells apart the children that have had that id under one daemon.
    pub child_serial: u64,
    pub generation: u64,
    /// How much that generation had logged when the call ended.
    pub log_end: u64,
    /// The settings kept its payloads, its error and its log out of the record.
    pub is_withheld: bool,
    pub arguments: Payload<'a>,
    pub result: Payload<'a>,
    pub error: Cow<'a, str>,
    /// The end of the server's log, if the call failed.
    pub log: Cow<'a, str>,
}

/// A call must meet every condition that is given.
#[derive(Clone, Default)]
pub struct Filter {
    pub server: Option<String>,
    pub tool: Option<String>,
    /// The beginning of an agent's kind, so that `claude` finds `claude-code` too.
    pub agent: Option<String>,
    pub session: Option<String>,
    pub outcome: Option<Outcome>,
    pub failed: bool,
    /// In lower case.
    pub search: Option<String>,
    pub since: Millis,
    pub before: Option<CallId>,
}

impl Filter {
    pub fn admits(&self, call: &Entry) -> bool {
        let is_of = |server: &str| call.server == server || plugin_folder(call.child) == Some(server);
        let mentions = |words: &str| {
            let labels = [call.server, &call.tool, call.kind, call.session, call.cwd];
            let payloads = [&*call.error, &call.arguments.text, &call.result.text];
            labels.iter().chain(&payloads).any(|text| text.to_lowercase().contains(words))
        };
        call.at >= self.since
            && self.before.is_none_or(|before| call.id < before)
            && (!self.failed || call.outcome.is_failure())
            && self.outcome.is_none_or(|outcome| call.outcome == outcome)
            && self.server.as_deref().is_none_or(is_of)
            && self.tool.as_deref().is_none_or(|tool| call.tool == tool)
            && self.agent.as_deref().is_none_or(|agent| call.kind.starts_with(agent))
            && self.session.as_deref().is_none_or(|session| call.session == session)
            && self.search.as_deref().is_none_or(mentions)
    }
}

/// The folder of the plugin that has this child's id.
pub fn plugin_folder(child: &str) -> Option<&str> {
    child.strip_prefix("plugin/")
}
