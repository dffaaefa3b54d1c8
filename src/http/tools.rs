//! Listing and calling tools without speaking MCP, for the command line and for scripts.

use std::path::PathBuf;
use std::sync::Arc;

use actix_web::HttpRequest;
use actix_web::http::StatusCode;
use actix_web::web::{Data, Payload};
use serde::Deserialize;

use super::Api;
use super::reply::{self, ApiError, Reply, ok};
use crate::actors::calls::{Call, Caller};
use crate::actors::unique;
use crate::mcp::catalog::List;
use crate::mcp::framing::MESSAGE_LIMIT;
use crate::mcp::jsonrpc::Object;

#[derive(Deserialize)]
struct Query {
    cwd: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Body {
    name: String,
    #[serde(default)]
    arguments: Object,
}

pub async fn list(api: Data<Api>, request: HttpRequest) -> Reply {
    let view = api.endpoint.view(reply::query::<Query>(&request)?.cwd).await.map_err(ApiError::bad_request)?;
    let snapshot = view.settled(|_| true).await;
    let tools: Vec<_> = view.items(&snapshot, List::Tools).map(|(_, tool)| tool.listing()).collect();
    ok(&Object::default().with("tools", tools))
}

pub async fn call(api: Data<Api>, request: HttpRequest, payload: Payload) -> Reply {
    let Body { name, arguments } = reply::body(payload, MESSAGE_LIMIT).await?;
    let view = api.endpoint.view(reply::query::<Query>(&request)?.cwd).await.map_err(ApiError::bad_request)?;
    let found = view.find(List::Tools, &name).await.map_err(ApiError::not_found)?;
    let caller = Arc::new(Caller { id: unique(), ..Caller::default() });
    let request =
        found.request("tools/call", Object::default().with("arguments", arguments), Object::default(), caller);
    let answer = async { Call::new(found.provider.target.clone(), Arc::new(request))?.outcome().await };
    let answer =
        answer.await.map_err(|failure| ApiError::new(StatusCode::BAD_GATEWAY, failure.into_error().message()))?;
    ok(&Object::default().with("result", answer.result))
}
