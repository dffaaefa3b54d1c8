//! `CONNECT /mcp[/{server}]`, after which the connection carries MCP as stdio would.

use std::io;

use actix_codec::{Framed, FramedParts};
use actix_http::{Request, h1};
use actix_web::http::Method;
use actix_web::web::Data;
use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::guard::Guard;
use super::listen::Connection;
use super::reply::ApiError;
use super::{Api, mcp};
use crate::endpoint::stream;

/// Requests that give up HTTP do not pass through the router, so the guard is asked here. A plugin's
/// socket has no `api`, and no tunnel.
pub async fn serve(
    guard: &Guard,
    api: Option<Data<Api>>,
    request: Request,
    framed: Framed<Connection, h1::Codec>,
) -> io::Result<()> {
    let FramedParts { mut io, read_buf, .. } = framed.into_parts();
    let open = async {
        guard.admit(request.head())?;
        let is_mcp =
            request.method() == Method::CONNECT && (request.path() == "/mcp" || request.path().starts_with("/mcp/"));
        let api = api.filter(|_| is_mcp).ok_or_else(|| ApiError::not_found("There is no such route."))?;
        let client = api.endpoint.open(&mcp::options(request.uri())?).await.map_err(mcp::not_opened)?;
        Ok::<_, ApiError>((client, api.closing.clone()))
    };
    match open.await {
        Ok((client, closing)) => {
            io.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            closing.run_until_cancelled(stream::serve(client, io, read_buf)).await;
            Ok(())
        }
        Err(error) => {
            let body = json!({"error": error.to_string()}).to_string();
            let head = format!(
                "HTTP/1.1 {}\r\ncontent-type: application/json\r\ncontent-length: {}\r\nconnection: close",
                error.status,
                body.len()
            );
            io.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await
        }
    }
}
