//! What a plugin says of itself: that it is ready, and which servers, hooks and applications it has.

use actix_web::HttpRequest;
use actix_web::http::StatusCode;
use actix_web::web::{Bytes, Data, Path, Payload};
use futures_util::Stream;
use serde::{Deserialize, Serialize};

use super::{BODY_LIMIT, Site};
use crate::actors::blocking;
use crate::actors::plugin::generation::messages;
use crate::domain::plugins::apps::{App, Registration};
use crate::domain::plugins::{manifest, tools};
use crate::http::reply::{self, ApiError, Reply, ok};
use crate::protocol::mcp::jsonrpc::Object;
use crate::util::refusal::Refusal;

/// An application's files in base64, or as JSON text in which every byte needs an escape.
const APPLICATION_LIMIT: usize = 8 << 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Registered {
    registration_id: String,
}

fn done() -> Reply {
    ok(&Object::default())
}

fn created(registration_id: String) -> Reply {
    Ok(reply::json(StatusCode::CREATED, &Registered { registration_id }))
}

fn events(lines: impl Stream<Item = Bytes> + 'static) -> Reply {
    Ok(reply::stream("application/x-ndjson", lines))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Status {
    status: String,
}

async fn status_text(payload: Payload) -> Result<String, ApiError> {
    let text = reply::body::<Status>(payload, BODY_LIMIT).await?.status;
    manifest::check_length("status", &text, 512).map_err(ApiError::bad_request)?;
    if text.trim().is_empty() { Err(ApiError::bad_request("status must not be all whitespace")) } else { Ok(text) }
}

pub async fn ready(site: Data<Site>, payload: Payload) -> Reply {
    let text = status_text(payload).await?;
    site.plugin.send(messages::Ready(text)).await??;
    done()
}

pub async fn status(site: Data<Site>, payload: Payload) -> Reply {
    let text = status_text(payload).await?;
    site.plugin.send(messages::SetStatus(text)).await?;
    done()
}

pub async fn register_server(site: Data<Site>, payload: Payload) -> Reply {
    let registration = reply::body(payload, BODY_LIMIT).await?;
    let package = site.installation.package.clone();
    let server = blocking(move || tools::Server::new(&package.manifest.name, registration))
        .await
        .map_err(ApiError::bad_request)?;
    created(site.plugin.send(messages::RegisterServer(server)).await??)
}

pub async fn unregister_server(site: Data<Site>, id: Path<String>) -> Reply {
    site.plugin.send(messages::UnregisterServer(id.into_inner())).await??;
    done()
}

/// Rig's SDK drops a stream whose event has a key that it does not know, so `caller` goes only to a plugin that asks.
pub async fn attach_server(site: Data<Site>, id: Path<String>, request: HttpRequest) -> Reply {
    let with_caller = request.headers().get("prefer").is_some_and(|preference| preference == "caller");
    events(site.plugin.send(messages::AttachServer { registration: id.into_inner(), with_caller }).await??)
}

/// A completion that cannot be read is refused, and still ends its call.
pub async fn complete_call(site: Data<Site>, path: Path<(String, String)>, payload: Payload) -> Reply {
    let read = reply::bytes(payload, BODY_LIMIT)
        .await
        .and_then(|body| tools::completion(&body).map_err(ApiError::bad_request));
    let (registration, call) = path.into_inner();
    let (result, readable) = match read {
        Ok(result) => (Ok(result), Ok(())),
        Err(refusal) => (Err(refusal.to_string()), Err(refusal)),
    };
    let completed = site.plugin.send(messages::CompleteCall { registration, call, result }).await;
    readable?;
    completed??;
    done()
}

pub async fn register_hook(site: Data<Site>) -> Reply {
    created(site.plugin.send(messages::RegisterHook).await??)
}

pub async fn unregister_hook(site: Data<Site>, id: Path<String>) -> Reply {
    site.plugin.send(messages::UnregisterHook(id.into_inner())).await?;
    done()
}

pub async fn attach_hook(site: Data<Site>, id: Path<String>) -> Reply {
    events(site.plugin.send(messages::AttachHook(id.into_inner())).await??)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HookCompletion {
    result: HookResult,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct HookResult {
    system_prompt: Option<String>,
}

/// One that cannot be read leaves the prompt alone, and keeps no session waiting.
pub async fn complete_hook(site: Data<Site>, path: Path<(String, String)>, payload: Payload) -> Reply {
    let read = reply::body::<HookCompletion>(payload, BODY_LIMIT).await;
    let replacement = read.as_ref().ok().and_then(|body| body.result.system_prompt.clone());
    let (registration, call) = path.into_inner();
    let completed = site.plugin.send(messages::CompleteHook { registration, call, replacement }).await;
    read?;
    completed??;
    done()
}

pub async fn subscribe(site: Data<Site>) -> Reply {
    created(site.plugin.send(messages::SubscribeToTraces).await??)
}

pub async fn unsubscribe(site: Data<Site>, id: Path<String>) -> Reply {
    site.plugin.send(messages::UnsubscribeFromTraces(id.into_inner())).await?;
    done()
}

pub async fn attach_traces(site: Data<Site>, id: Path<String>) -> Reply {
    events(site.plugin.send(messages::AttachTraces(id.into_inner())).await??)
}

pub async fn register_application(site: Data<Site>, payload: Payload) -> Reply {
    let registration: Registration = reply::body(payload, APPLICATION_LIMIT).await?;
    let app = blocking(|| App::registered(registration)).await.map_err(ApiError::bad_request)?;
    Ok(reply::json(StatusCode::CREATED, &site.plugin.send(messages::RegisterApplication(app)).await??))
}

pub async fn unregister_application(site: Data<Site>, id: Path<String>) -> Reply {
    site.plugin.send(messages::UnregisterApplication(id.into_inner())).await?;
    done()
}

pub async fn attach_application(site: Data<Site>, id: Path<String>) -> Reply {
    events(site.plugin.send(messages::AttachApplication(id.into_inner())).await??)
}

pub async fn complete_action(site: Data<Site>, path: Path<(String, String)>, payload: Payload) -> Reply {
    let completion = reply::body(payload, BODY_LIMIT).await.map_err(|error| match error.status {
        StatusCode::PAYLOAD_TOO_LARGE => Refusal::TooLarge(error.to_string()),
        _ => Refusal::invalid(error),
    });
    let (registration, request) = path.into_inner();
    site.plugin.send(messages::CompleteAction { registration, request, completion }).await??;
    done()
}
