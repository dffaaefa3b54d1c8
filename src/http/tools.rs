//! Tools and skills without MCP, for the command line and for scripts.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use actix_web::HttpRequest;
use actix_web::http::{StatusCode, header};
use actix_web::web::Data;

use super::Api;
use super::input::{Body, Query};
use super::output::{Answer, Json, LongAnswer, Prepared};
use super::reply::ApiError;
use crate::actors::blocking;
use crate::actors::directory::Provider;
use crate::domain::servers::plan::Project;
use crate::gateway::{self, Client, Exchange, Options};
use crate::protocol::mcp::catalog::List;
use crate::protocol::mcp::framing::MESSAGE_LIMIT;
use crate::protocol::mcp::jsonrpc::{self, Object};
use crate::wire::CLI_AGENT;
use crate::wire::skills::Skills;
use crate::wire::tools::{CallTool, ProjectQuery, Tool, ToolAnswer, ToolListing, ToolName, ToolResult, ToolSource};

/// The project that `?cwd=` names.
pub async fn project(cwd: Option<PathBuf>) -> Result<Option<Project>, ApiError> {
    gateway::project(cwd).await.map_err(ApiError::bad_request)
}

async fn client(api: &Api, request: &HttpRequest, query: Query<ProjectQuery>) -> Result<Rc<Client>, ApiError> {
    let options = Options { cwd: query.read()?.cwd, grant: super::mcp::grant(request), ..Options::default() };
    api.http_clients.sessionless(options).await.map_err(ApiError::bad_request)
}

pub async fn list(api: Data<Api>, request: HttpRequest, query: Query<ProjectQuery>) -> Answer<ToolListing> {
    let client = client(&api, &request, query).await?;
    let snapshot = client.view.settled(|_| true).await;
    let tools = client.view.items(&snapshot, List::Tools).map(|(_, tool)| Tool(tool.listing().clone())).collect();
    let sources = client.view.providers(&snapshot).filter_map(source).collect();
    Ok(Json(ToolListing { tools, sources }))
}

fn source(provider: &Arc<Provider>) -> Option<ToolSource> {
    let offer = provider.offer().filter(|_| provider.is_listed())?;
    let tools = offer.list(List::Tools).all.iter();
    Some(ToolSource {
        name: provider.name.clone(),
        child: provider.target.child.id().clone(),
        tools: tools.map(|tool| ToolName { name: tool.listed.clone(), own: tool.own.clone() }).collect(),
    })
}

pub async fn call(
    api: Data<Api>,
    request: HttpRequest,
    query: Query<ProjectQuery>,
    body: Body<CallTool, MESSAGE_LIMIT>,
) -> Answer<ToolAnswer> {
    let CallTool { name, arguments } = body.read().await?;
    let client = client(&api, &request, query).await?;
    let id = jsonrpc::raw(&0);
    let params = Object::default().with("arguments", arguments);
    let called = Exchange::plain(&client, &id).call_tool_as(client.as_caller(sender(&request)), &name, params).await;
    let result = called.map_err(ApiError::not_found)?;
    let result = result.map_err(|failure| ApiError::new(StatusCode::BAD_GATEWAY, failure.into_error().message()))?;
    Ok(Json(ToolAnswer { result: ToolResult(result) }))
}

/// For the record. Only a browser says where a request comes from, and the guard lets in only the page's.
fn sender(request: &HttpRequest) -> Option<&'static str> {
    let is_cli = request.headers().get(header::USER_AGENT).is_some_and(|agent| agent == CLI_AGENT);
    is_cli.then_some("cli").or(request.headers().contains_key(header::ORIGIN).then_some("page"))
}

pub async fn skills(api: Data<Api>, query: Query<ProjectQuery>) -> LongAnswer<Skills> {
    let project = project(query.read()?.cwd).await?;
    api.services.directory.await_starts("plugin").await;
    let catalog = api.services.skills(project).await?;
    Ok(blocking(move || Ok(Prepared::new(&Skills::from(&catalog)))).await?)
}
