//! `CONNECT`, after which the connection carries MCP as stdio would, or is an HTTP proxy, and the way to a WebSocket.

use std::io;
use std::time::Duration;

use actix_codec::{Framed, FramedParts};
use actix_http::{Request, h1};
use actix_web::http::{Method, StatusCode};
use actix_web::web::Data;
use bytes::BytesMut;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc::UnboundedSender;

use super::guard::Guard;
use super::listen::Connection;
use super::reply::ApiError;
use super::{Api, mcp, proxy, websocket};
use crate::actors::grants::Peer;
use crate::actors::projects::Location;
use crate::gateway::stream;
use crate::platform::Environment;
use crate::wire::errors::ErrorAnswer;
use crate::wire::introduction;

const INTRODUCTION_TIMEOUT: Duration = Duration::from_secs(30);

/// Requests that give up HTTP do not pass through the router, so the guard is asked here. A plugin's
/// socket has no `api`, and no tunnel.
pub async fn serve(
    guard: &Guard,
    api: Option<Data<Api>>,
    request: Request,
    framed: Framed<Connection, h1::Codec>,
    listener: &UnboundedSender<Connection>,
) -> io::Result<()> {
    let FramedParts { mut io, mut read_buf, .. } = framed.into_parts();
    if io.line.is_tcp && matches!(io.peer, Peer::Anyone) && websocket::is_wanted(&request) {
        return match guard.check_origin(request.head()) {
            Ok(()) => websocket::serve(&request, io, listener).await.map_err(io::Error::other),
            Err(refusal) => refuse(io, refusal).await,
        };
    }
    let segments: Vec<_> = request.path().split('/').skip(1).collect();
    let (
        Some(api),
        &Method::CONNECT,
        ["mcp"] | ["mcp", _] | ["projects", _, "proxy"] | ["projects", _, "workspaces", _, "proxy"],
    ) = (api, request.method(), &segments[..])
    else {
        let unknown = ApiError::not_found("There is no such route.");
        let refusal = guard.admit(request.head(), &io.peer).err().filter(|_| request.method() != Method::CONNECT);
        return refuse(io, refusal.unwrap_or(unknown)).await;
    };
    let grant = match guard.admit(request.head(), &io.peer) {
        Ok(grant) => grant,
        Err(refusal) => return refuse(io, refusal).await,
    };
    let tenure = api.tenure(request.head(), Some(&io.line));
    if let ["projects", project, rest @ ..] = &segments[..] {
        let location = Location { project: project.to_string(), workspace: rest.get(1).map(ToString::to_string) };
        if let Err(unknown) = api.projects.group(&location) {
            return answer(io, StatusCode::NOT_FOUND, "text/plain; charset=utf-8", unknown.to_string()).await;
        }
        io.write_all(b"HTTP/1.1 200 Connection Established\r\n\r\n").await?;
        tenure.run_until_cancelled(proxy::serve(io, read_buf)).await;
        return Ok(());
    }
    let revoked = grant.as_ref().map(|grant| grant.revoked.clone()).unwrap_or_default();
    let open = async {
        let mut options = mcp::options(request.uri(), grant)?;
        options.bridge = io.origin.pid();
        if request.head().headers.contains_key(introduction::HEADER) {
            let read = tokio::time::timeout(INTRODUCTION_TIMEOUT, read_environment(&mut io, &mut read_buf)).await;
            let missing = || ApiError::bad_request("The bridge's environment is missing, malformed or too large.");
            options.environment = Some(read.ok().flatten().ok_or_else(missing)?);
        }
        api.gateway.open(&options).await.map_err(mcp::not_opened)
    };
    match open.await {
        Ok(client) => {
            io.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            tenure.run_until_cancelled(revoked.run_until_cancelled(stream::serve(client, io, read_buf))).await;
            Ok(())
        }
        Err(refusal) => refuse(io, refusal).await,
    }
}

/// Leaves in `buffer` what has been read beyond the line.
async fn read_environment(io: &mut Connection, buffer: &mut BytesMut) -> Option<Environment> {
    let mut searched = 0;
    loop {
        if let Some(end) = memchr::memchr(b'\n', &buffer[searched..]) {
            return introduction::decode(&buffer.split_to(searched + end + 1));
        }
        searched = buffer.len();
        if searched > introduction::LINE_LIMIT || io.read_buf(buffer).await.ok()? == 0 {
            return None;
        }
    }
}

async fn refuse(io: Connection, error: ApiError) -> io::Result<()> {
    let body = serde_json::to_string(&ErrorAnswer::new(None, error.to_string()))?;
    answer(io, error.status, "application/json", body).await
}

async fn answer(mut io: Connection, status: StatusCode, media_type: &str, body: String) -> io::Result<()> {
    let challenge = if status == StatusCode::UNAUTHORIZED { "WWW-Authenticate: Bearer\r\n" } else { "" };
    let head =
        format!("HTTP/1.1 {status}\r\ncontent-type: {media_type}\r\ncontent-length: {}\r\n{challenge}", body.len());
    io.write_all(format!("{head}connection: close\r\n\r\n{body}").as_bytes()).await
}
