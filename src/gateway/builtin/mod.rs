//! Mainstay's own tools. Each is one value that says what it takes, what it needs, and what it does.

mod agents;
mod compact;
mod plugins;
mod servers;
mod skills;
mod workflows;

use futures_util::future::LocalBoxFuture;
use indexmap::IndexMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Client, Exchange};
use crate::actors::calls::Failure;
use crate::actors::directory::{Kind, Snapshot};
use crate::domain::sessions::permission::Needs;
use crate::protocol::mcp::jsonrpc::{self, Object, Raw};
use crate::protocol::mcp::protocol;
pub(super) use servers::{CALL_MCP_TOOL, find as server};

type Ran = Result<Raw, Failure>;

pub(super) struct Tool {
    name: &'static str,
    description: &'static str,
    arguments: &'static [Argument],
    pub needs: Needs,
    /// It only passes a call on to another tool, whose own needs are what is checked.
    pub forwards: bool,
    /// Takes the params of `tools/call`.
    pub run: for<'a> fn(&'a Exchange, Object) -> LocalBoxFuture<'a, Ran>,
}

/// A name, which ends in `?` if it may be left out; a JSON type; and a description.
type Argument = (&'static str, &'static str, &'static str);

const NEEDS_KEY: &str = "mainstay/permissions";

/// A tool as `tools/list` gives it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Definition {
    name: &'static str,
    description: String,
    input_schema: InputSchema,
    annotations: Annotations,
    #[serde(rename = "_meta")]
    meta: Object,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "object")]
struct InputSchema {
    properties: IndexMap<&'static str, Property>,
    required: Vec<&'static str>,
}

#[derive(Serialize)]
struct Property {
    #[serde(skip_serializing_if = "Option::is_none")]
    r#type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    items: Option<Object>,
    description: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Annotations {
    read_only_hint: bool,
}

impl Tool {
    fn definition(&self) -> Definition {
        let mut input_schema = InputSchema { properties: IndexMap::new(), required: Vec::new() };
        for &(name, kind, description) in self.arguments {
            let property = Property {
                r#type: (kind != "any").then_some(kind),
                items: (kind == "array").then(|| Object::default().with("type", "string")),
                description,
            };
            input_schema.properties.insert(name.trim_end_matches('?'), property);
            if !name.ends_with('?') {
                input_schema.required.push(name);
            }
        }
        Definition {
            name: self.name,
            description: self.description.to_owned(),
            input_schema,
            annotations: Annotations { read_only_hint: self.needs.is_read_only() },
            meta: Object::default().with(NEEDS_KEY, self.needs),
        }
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
    let general = [&plugins::TOOLS[..], &skills::TOOLS, &servers::TOOLS, &agents::TOOLS, &workflows::TOOLS]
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
    let has_workflows = exchange.client.gateway.services.config().has_workflows();
    let for_workflows = workflows::TOOLS.iter().filter(|_| has_workflows);
    let plain = for_servers.chain(&plugins::TOOLS).chain(&agents::TOOLS).chain(for_workflows).map(Tool::definition);
    let setup = exchange.client.setup().unwrap_or_default();
    let is_free = |definition: &Definition| setup.external_tools.iter().all(|tool| definition.name != tool.name);
    let ours = plain.chain([skills::definition(exchange).await]).filter(is_free);
    let external = setup.external_tools.iter().map(|tool| jsonrpc::raw(&tool.definition()));
    ours.map(|definition| jsonrpc::raw(&definition)).chain(external).collect()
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
