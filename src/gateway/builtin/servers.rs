//! The seven tools that reach a configured server by its name, for agents that use only tools, or
//! that never list them a second time.

use std::sync::Arc;

use serde::Deserialize;

use super::{Argument, Exchange, Needs, Object, Ran, Raw, Tool, arguments, failed, json_result};
use crate::actors::directory::{Kind, Knowledge, Provider};
use crate::config::ServerEntry;
use crate::gateway::methods::is_running;
use crate::gateway::relay::needs_input;
use crate::protocol::mcp::catalog::List;
use crate::util::text;

pub const CALL_MCP_TOOL: &str = "call_mcp_tool";
const SERVER: Argument = ("server", "string", "The server's configured name.");
const PAGE: &[Argument] = &[SERVER, ("cursor?", "string", "The nextCursor of the page before.")];

pub static TOOLS: [Tool; 7] = [
    Tool {
        name: "list_mcp_tools",
        description: "List the tools that an MCP server has now, including any added since this conversation began.",
        arguments: PAGE,
        needs: Needs::ACCESS,
        forwards: false,
        run: |exchange, params| Box::pin(list(exchange, List::Tools, params)),
    },
    Tool {
        name: CALL_MCP_TOOL,
        description: "Call a tool of an MCP server by the name that list_mcp_tools gives. It can act outside any sandbox.",
        arguments: &[
            SERVER,
            ("name", "string", "The server's own name for the tool."),
            ("arguments?", "object", "The tool's arguments."),
        ],
        needs: Needs::ACCESS_AND_REVIEW,
        forwards: false,
        run: |exchange, params| Box::pin(call(exchange, params)),
    },
    Tool {
        name: "list_mcp_resources",
        description: "List the resources of an MCP server.",
        arguments: PAGE,
        needs: Needs::ACCESS,
        forwards: false,
        run: |exchange, params| Box::pin(list(exchange, List::Resources, params)),
    },
    Tool {
        name: "list_mcp_resource_templates",
        description: "List the resource templates of an MCP server.",
        arguments: PAGE,
        needs: Needs::ACCESS,
        forwards: false,
        run: |exchange, params| Box::pin(list(exchange, List::Templates, params)),
    },
    Tool {
        name: "read_mcp_resource",
        description: "Read a resource of an MCP server.",
        arguments: &[SERVER, ("uri", "string", "The resource's URI.")],
        needs: Needs::ACCESS,
        forwards: false,
        run: |exchange, params| Box::pin(read(exchange, params)),
    },
    Tool {
        name: "list_mcp_prompts",
        description: "List the prompts of an MCP server.",
        arguments: PAGE,
        needs: Needs::ACCESS,
        forwards: false,
        run: |exchange, params| Box::pin(list(exchange, List::Prompts, params)),
    },
    Tool {
        name: "get_mcp_prompt",
        description: "Get a prompt of an MCP server, filled in with its arguments.",
        arguments: &[
            SERVER,
            ("name", "string", "The server's own name for the prompt."),
            ("arguments?", "object", "Strings, by name."),
        ],
        needs: Needs::ACCESS_AND_REVIEW,
        forwards: false,
        run: |exchange, params| Box::pin(prompt(exchange, params)),
    },
];

#[derive(Deserialize)]
struct Page {
    server: String,
    cursor: Option<String>,
}

#[derive(Deserialize)]
struct Named {
    server: String,
    name: String,
    arguments: Option<Object>,
}

#[derive(Deserialize)]
struct Resource {
    server: String,
    uri: String,
}

pub fn find(exchange: &Exchange, name: &str) -> Result<(Arc<Provider>, Arc<ServerEntry>), super::Failure> {
    let view = &exchange.client.view;
    let snapshot = view.directory.snapshot();
    let servers = view.providers(&snapshot).filter_map(|provider| match &provider.kind {
        Kind::Server(entry) => Some((provider.clone(), entry.clone())),
        Kind::Plugin(_) => None,
    });
    let (named, others): (Vec<_>, Vec<_>) = servers.partition(|(provider, _)| provider.name == name);
    named.into_iter().next().ok_or_else(|| {
        let names: Vec<_> = others.iter().map(|(provider, _)| provider.name.as_str()).collect();
        failed(format!("There is no MCP server {:?}. These exist: {}", text::shorten(name, 200), names.join(", ")))
    })
}

/// The params of the outer call that belong to the inner one too: a modern client's answers.
fn inner(mut params: Object) -> Object {
    params.remove("name");
    params.remove("arguments");
    params
}

/// A server's result as JSON text, unless it is a question for the client.
fn wrapped(result: Raw) -> Ran {
    if Object::parse(&result).is_some_and(|fields| needs_input(&fields)) { Ok(result) } else { json_result(&result) }
}

async fn relay(exchange: &Exchange<'_>, provider: &Provider, method: &str, params: Object) -> Ran {
    exchange.note_request(method, &params);
    exchange.relay(provider, method, params).await.map_err(|failure| failed(failure.into_error().message()))
}

async fn list(exchange: &Exchange<'_>, list: List, params: Object) -> Ran {
    let Page { server, cursor } = arguments(&params)?;
    exchange.client.view.recalled().await;
    let (provider, entry) = find(exchange, &server)?;
    let cursor = cursor.filter(|cursor| !cursor.is_empty());
    if let Knowledge::Known(offer) = &provider.knowledge
        && cursor.is_none()
        && provider.is_listed()
        && (!is_running(&provider) || list != List::Tools && !offer.about.capabilities.has(list.capability()))
    {
        let items: Vec<_> = offer.list(list).all.iter().map(|item| &item.definition).collect();
        return json_result(&Object::default().with(list.key(), items));
    }
    let mut params = Object::default();
    if let Some(cursor) = cursor {
        params.set("cursor", cursor);
    }
    let mut page = Object::parse(&relay(exchange, &provider, list.method(), params).await?).unwrap_or_default();
    if list == List::Tools {
        let mut tools: Vec<Object> = page.get("tools").unwrap_or_default();
        tools.retain(|tool| tool.get::<String>("name").is_some_and(|name| entry.allows_tool(&name)));
        page.set("tools", tools);
    }
    json_result(&page)
}

async fn call(exchange: &Exchange<'_>, params: Object) -> Ran {
    let Named { server, name, arguments } = arguments(&params)?;
    let (provider, entry) = find(exchange, &server)?;
    if !entry.allows_tool(&name) {
        return Err(failed(format!("The tool {name:?} of {server} is disabled in the configuration.")));
    }
    let params = inner(params).with("name", &name).with("arguments", arguments.unwrap_or_default());
    if let Some(why) = exchange.denial(&provider, &name) {
        exchange.note_request("tools/call", &params);
        exchange.note(|recording| recording.goes_to(&provider.name, &provider.target.child));
        exchange.note_denied(&why);
        return Err(failed(why));
    }
    relay(exchange, &provider, "tools/call", params).await
}

async fn read(exchange: &Exchange<'_>, params: Object) -> Ran {
    let Resource { server, uri } = arguments(&params)?;
    wrapped(relay(exchange, &find(exchange, &server)?.0, "resources/read", inner(params).with("uri", uri)).await?)
}

async fn prompt(exchange: &Exchange<'_>, params: Object) -> Ran {
    let Named { server, name, arguments } = arguments(&params)?;
    let params = inner(params).with("name", name).with("arguments", arguments.unwrap_or_default());
    wrapped(relay(exchange, &find(exchange, &server)?.0, "prompts/get", params).await?)
}
