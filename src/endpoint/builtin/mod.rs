//! Mainstay's own tools. Each is one value that says what it takes, what it needs, and what it does.

mod compact;
mod plugins;
mod servers;
mod skills;

use futures_util::future::LocalBoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::{Client, Exchange};
use crate::actors::calls::Failure;
use crate::actors::directory::{Kind, Snapshot};
use crate::mcp::jsonrpc::{self, Object, Raw};
use crate::mcp::protocol;

type Ran = Result<Raw, Failure>;

pub(super) struct Tool {
    name: &'static str,
    description: &'static str,
    arguments: &'static [Argument],
    needs: Needs,
    /// Takes the params of `tools/call`.
    pub run: for<'a> fn(&'a Exchange, Object) -> LocalBoxFuture<'a, Ran>,
}

/// A name, which ends in `?` if it may be left out; a JSON type; and a description.
type Argument = (&'static str, &'static str, &'static str);

/// What a tool asks of its caller's permissions. An outside agent has Full access, which meets them all.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
struct Needs {
    requires_auto_or_full_access: bool,
    reviewed_in_auto: bool,
}

impl Needs {
    const NOTHING: Self = Self { requires_auto_or_full_access: false, reviewed_in_auto: false };
    const REVIEW: Self = Self { requires_auto_or_full_access: false, reviewed_in_auto: true };
    /// It reads from a server, and changes nothing.
    const ACCESS: Self = Self { requires_auto_or_full_access: true, reviewed_in_auto: false };
    /// It can act outside any sandbox. So can every tool of a plugin or server, whatever hints it gives.
    const ACCESS_AND_REVIEW: Self = Self { requires_auto_or_full_access: true, reviewed_in_auto: true };
}

const NEEDS_KEY: &str = "mainstay/permissions";

impl Tool {
    fn definition(&self) -> Value {
        let property = |(name, kind, about): &Argument| {
            (name.trim_end_matches('?').to_owned(), json!({"type": kind, "description": about}))
        };
        let required: Vec<_> =
            self.arguments.iter().map(|(name, ..)| *name).filter(|name| !name.ends_with('?')).collect();
        json!({
            "name": self.name,
            "description": self.description,
            "inputSchema": {"type": "object", "properties": self.arguments.iter().map(property).collect::<Map<_, _>>(), "required": required},
            "annotations": {"readOnlyHint": !self.needs.reviewed_in_auto},
            "_meta": {NEEDS_KEY: self.needs},
        })
    }
}

/// Whether a configured server is on offer, without which the tools for reaching one are not.
pub(super) fn has_server(client: &Client, snapshot: &Snapshot) -> bool {
    client
        .view
        .providers(snapshot)
        .any(|provider| matches!(provider.kind, Kind::Server(_)) && provider.offer().is_some() && provider.is_listed())
}

pub(super) fn find(client: &Client, name: &str) -> Option<&'static Tool> {
    if name.starts_with("mcp__") {
        return None;
    }
    let general = [&plugins::TOOLS[..], &skills::TOOLS, &servers::TOOLS]
        .into_iter()
        .flatten()
        .filter(|_| client.view.only().is_none());
    compact::TOOLS.iter().filter(|_| client.compact).chain(general).find(|tool| tool.name == name)
}

/// Those that are listed.
pub(super) async fn definitions(exchange: &Exchange<'_>, snapshot: &Snapshot) -> Vec<Raw> {
    if exchange.client.compact {
        return compact::TOOLS.iter().map(|tool| jsonrpc::raw(&tool.definition())).collect();
    }
    general_definitions(exchange, snapshot).await
}

async fn general_definitions(exchange: &Exchange<'_>, snapshot: &Snapshot) -> Vec<Raw> {
    if exchange.client.view.only().is_some() {
        return Vec::new();
    }
    let for_servers = servers::TOOLS.iter().filter(|_| has_server(exchange.client, snapshot));
    let plain = for_servers.chain(&plugins::TOOLS).map(Tool::definition);
    plain.chain([skills::definition(&exchange.skills().await)]).map(|definition| jsonrpc::raw(&definition)).collect()
}

/// A failure that the model reads as the tool's error.
fn failed(why: impl std::fmt::Display) -> Failure {
    Failure::Unanswered(format!("{why:#}"))
}

/// Arguments that a tool does not have are ignored.
fn arguments<T: DeserializeOwned>(params: &Object) -> Result<T, Failure> {
    let json = params.raw("arguments").map(|raw| raw.get()).filter(|json| *json != "null").unwrap_or("{}");
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))
        .map_err(|error| failed(format!("Invalid arguments: {error}")))
}

/// A result of one text block that holds JSON.
fn json_result(value: &impl Serialize) -> Ran {
    Ok(protocol::text_result(jsonrpc::raw(value).get()))
}
