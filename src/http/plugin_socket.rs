//! The API that one generation of a plugin sees on its private socket.

use std::os::unix::net::UnixListener;

use actix::Addr;
use actix_web::http::StatusCode;
use actix_web::web::{self, Data, Path, Payload, ServiceConfig};
use futures_util::future::LocalBoxFuture;
use serde::Deserialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::guard::Guard;
use super::listen::{self, Listener};
use super::reply::{self, ApiError, Reply, ok};
use crate::actors::blocking;
use crate::actors::plugin::{Attach, Complete, Plugin, Ready, Refusal, Register, SetStatus, Unregister};
use crate::plugins::{manifest, tools};

const BODY_LIMIT: usize = 1 << 20;
/// The SDK opens one for each request, and a plugin can have 1,024 calls to complete.
const MOST_CONNECTIONS: usize = 2048;

type Actor = Data<Addr<Plugin>>;

pub fn serve(listener: UnixListener, plugin: Addr<Plugin>, token: String) -> LocalBoxFuture<'static, ()> {
    Box::pin(async move {
        let Ok(listener) = tokio::net::UnixListener::from_std(listener) else { return };
        let (guard, never) = (Guard { token, port: None }, CancellationToken::new());
        listen::serve(Listener::Unix(listener), guard, MOST_CONNECTIONS, never, None, |config| {
            routes(config.app_data(Data::new(plugin)))
        })
        .await;
    })
}

/// Registered by method, so that a wrong method is an unknown route, as the SDK expects.
fn routes(config: &mut ServiceConfig) {
    config
        .route("/ready", web::post().to(ready))
        .route("/status", web::post().to(status))
        .route("/mcp/servers", web::post().to(register))
        .route("/mcp/servers/{id}", web::delete().to(unregister))
        .route("/mcp/servers/{id}/events", web::get().to(attach))
        .route("/mcp/servers/{id}/calls/{call}", web::post().to(complete));
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Invalid(why) => Self::bad_request(why),
            Refusal::Unknown(why) => Self::not_found(why),
            Refusal::Conflict(why) => Self::new(StatusCode::CONFLICT, why),
        }
    }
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

async fn ready(plugin: Actor, payload: Payload) -> Reply {
    plugin.send(Ready(status_text(payload).await?)).await??;
    ok(&json!({}))
}

async fn status(plugin: Actor, payload: Payload) -> Reply {
    plugin.send(SetStatus(status_text(payload).await?)).await??;
    ok(&json!({}))
}

async fn register(plugin: Actor, payload: Payload) -> Reply {
    let registration = reply::body(payload, BODY_LIMIT).await?;
    let server = blocking(|| tools::Server::new(registration)).await.map_err(ApiError::bad_request)?;
    Ok(reply::json(StatusCode::CREATED, &json!({"registrationId": plugin.send(Register(server)).await??})))
}

async fn unregister(plugin: Actor, id: Path<String>) -> Reply {
    plugin.send(Unregister(id.into_inner())).await??;
    ok(&json!({}))
}

async fn attach(plugin: Actor, id: Path<String>) -> Reply {
    Ok(reply::stream("application/x-ndjson", plugin.send(Attach(id.into_inner())).await??))
}

/// A completion that cannot be read is refused, and still ends its call.
async fn complete(plugin: Actor, path: Path<(String, String)>, payload: Payload) -> Reply {
    let (registration, call) = path.into_inner();
    let read = reply::bytes(payload, BODY_LIMIT)
        .await
        .and_then(|body| tools::completion(&body).map_err(ApiError::bad_request));
    let (result, refusal) = match read {
        Ok(result) => (Ok(result), None),
        Err(refusal) => (Err(refusal.to_string()), Some(refusal)),
    };
    let settled = plugin.send(Complete { registration, call, result }).await?;
    refusal.map_or(settled.map_err(Into::into), Err)?;
    ok(&json!({}))
}
