//! Any `GET` over a WebSocket.
//!
//! A browser opens at most six HTTP connections to one port, over all its tabs, and a stream holds one for good.
//! WebSockets are not counted among them, so the page reads its streams this way. The request is made on a connection
//! within the daemon, and so meets the same guard and the same route as any other.

use std::time::Duration;

use actix_http::Request;
use actix_web::http::header;
use anyhow::{Context, Result};
use bytes::Bytes;
use futures_util::stream::SplitSink;
use futures_util::{SinkExt, StreamExt};
use http_body_util::{BodyExt, Empty};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio::sync::mpsc::UnboundedSender;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::listen::{Connection, Line};

const TOKEN_TIMEOUT: Duration = Duration::from_secs(10);
/// A client sends nothing but its token.
const MESSAGE_LIMIT: usize = 1024;
/// How much of an answer lies between its route and the WebSocket.
const PIPE_SIZE: usize = 64 << 10;

type Sender = SplitSink<WebSocketStream<Connection>, Message>;

pub fn is_wanted(request: &Request) -> bool {
    request.method() == "GET" && request.head().headers().contains_key(header::SEC_WEBSOCKET_KEY)
}

/// The client sends its token as a text, since a browser can put none in a header. It is sent the status as a text, and
/// then the body in binary messages. `listener` serves the connections that it is handed.
pub async fn serve(request: &Request, mut io: Connection, listener: &UnboundedSender<Connection>) -> Result<()> {
    let read = |name| request.head().headers().get(name).map(|value| value.as_bytes()).unwrap_or_default();
    let accept = derive_accept_key(read(header::SEC_WEBSOCKET_KEY));
    let head = format!(
        "HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: websocket\r\n\
         sec-websocket-accept: {accept}\r\n\r\n"
    );
    io.write_all(head.as_bytes()).await?;

    let (ours, theirs) = tokio::io::duplex(PIPE_SIZE);
    let inner =
        Connection { line: Line::new(Box::new(theirs), io.line.is_tcp), peer: io.peer.clone(), origin: io.origin };
    let config = WebSocketConfig::default()
        .read_buffer_size(MESSAGE_LIMIT)
        .max_message_size(Some(MESSAGE_LIMIT))
        .max_frame_size(Some(MESSAGE_LIMIT));
    let (mut sender, mut received) = WebSocketStream::from_raw_socket(io, Role::Server, Some(config)).await.split();
    let token = tokio::time::timeout(TOKEN_TIMEOUT, received.next()).await?.context("the client has left")??;
    let get = hyper::Request::get(request.uri().to_string())
        .header("host", read(header::HOST))
        .header("authorization", format!("Bearer {}", token.to_text()?))
        .body(Empty::new())?;
    listener.send(inner).ok().context("the listener has closed")?;

    tokio::select! {
        relayed = relay(get, ours, &mut sender) => relayed?,
        // Reading answers pings, and finds out that the client has left a quiet stream.
        () = async { while let Some(Ok(_)) = received.next().await {} } => {}
    }
    Ok(sender.close().await?)
}

async fn relay(get: hyper::Request<Empty<Bytes>>, pipe: DuplexStream, sender: &mut Sender) -> Result<()> {
    let (mut client, connection) = hyper::client::conn::http1::handshake(TokioIo::new(pipe)).await?;
    // It ends when the client and the body have been dropped.
    actix::spawn(connection);
    let response = client.send_request(get).await?;
    sender.send(Message::text(response.status().as_str())).await?;
    let mut body = response.into_body().into_data_stream();
    while let Some(bytes) = body.next().await {
        sender.send(Message::Binary(bytes?)).await?;
    }
    Ok(())
}
