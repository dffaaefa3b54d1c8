//! Accepting connections. They are served on the actors' thread, so a request reaches its actor
//! without a hand-over between threads.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use actix_http::HttpService;
use actix_service::{Service, ServiceFactory, fn_service, map_config};
use actix_web::dev::{AppConfig, ServiceResponse};
use actix_web::http::{StatusCode, header};
use actix_web::web::{self, Data, ServiceConfig};
use actix_web::{App, HttpMessage, ResponseError};
use futures_util::TryFutureExt;
use futures_util::future::{Either, ready};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, UnixListener};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::guard::Guard;
use super::origin::Origin;
use super::reply::{ApiError, Reply};
use super::{Api, tunnel};
use crate::actors::events::Socket;
use crate::actors::grants::Peer;
use crate::platform::peer::Ends;

/// Longer than Node and browsers keep an idle connection, so that they are the ones to close it.
const KEEP_ALIVE: Duration = Duration::from_secs(120);
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// Lets a client that is still sending read its refusal before the connection closes.
const LINGER: Duration = Duration::from_secs(1);
/// `accept` fails again at once for as long as descriptors are short.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub enum Listener {
    Unix(UnixListener),
    Tcp(TcpListener),
}

impl Listener {
    pub fn port(&self) -> Option<u16> {
        if let Self::Tcp(listener) = self { Some(listener.local_addr().ok()?.port()) } else { None }
    }

    async fn accept(&self) -> io::Result<(Box<dyn Socket>, Origin)> {
        match self {
            Self::Unix(listener) => {
                let (stream, _) = listener.accept().await?;
                let pid = stream.peer_cred()?.pid().unwrap_or(0).cast_unsigned();
                Ok((Box::new(stream), Origin::Process(pid)))
            }
            Self::Tcp(listener) => {
                let (stream, theirs) = listener.accept().await?;
                stream.set_nodelay(true)?;
                let (SocketAddr::V4(ours), SocketAddr::V4(theirs)) = (stream.local_addr()?, theirs) else {
                    return Err(io::ErrorKind::Unsupported.into());
                };
                Ok((Box::new(stream), Origin::Port(Ends { ours, theirs })))
            }
        }
    }
}

/// The socket that a request came on.
#[derive(Clone, Default)]
pub struct Line {
    socket: Arc<Mutex<Option<Box<dyn Socket>>>>,
    taken: CancellationToken,
    pub is_tcp: bool,
}

impl Line {
    pub fn new(socket: Box<dyn Socket>, is_tcp: bool) -> Self {
        Self { socket: Arc::new(Mutex::new(Some(socket))), taken: CancellationToken::new(), is_tcp }
    }

    /// Ends HTTP on it, with no answer to the request.
    pub fn take(&self) -> Option<Box<dyn Socket>> {
        self.taken.cancel();
        self.socket.lock().take()
    }

    fn with<T>(&self, poll: impl FnOnce(Pin<&mut dyn Socket>) -> Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        self.socket
            .lock()
            .as_deref_mut()
            .map_or(Poll::Ready(Err(io::ErrorKind::NotConnected.into())), |socket| poll(Pin::new(socket)))
    }
}

pub struct Connection {
    pub line: Line,
    pub peer: Peer,
    pub origin: Origin,
}

/// Dropping the future closes the listener and all its connections.
pub async fn serve(
    listener: Listener,
    guard: Guard,
    most: usize,
    closing: CancellationToken,
    tunnel_to: Option<Data<Api>>,
    routes: impl FnOnce(&mut ServiceConfig),
) {
    let guard = Rc::new(guard);
    let tunnel_guard = guard.clone();
    let grants = guard.grants.clone();
    // Each WebSocket hands over one connection.
    let (hand_over, mut handed_over) = mpsc::unbounded_channel::<Connection>();
    let tunnel = fn_service(move |(request, framed)| {
        let guard = tunnel_guard.clone();
        let api = tunnel_to.clone();
        let hand_over = hand_over.clone();
        async move { tunnel::serve(&guard, api, request, framed, &hand_over).await.map_err(actix_web::Error::from) }
    });
    let app = App::new()
        .configure(routes)
        .default_service(web::to(|| ready::<Reply>(Err(ApiError::not_found("There is no such route.")))))
        .wrap_fn(move |request, service| {
            match guard.admit(request.head(), request.conn_data().unwrap_or(&Peer::Anyone)) {
                Ok(grant) => {
                    grant.map(|grant| request.extensions_mut().insert(grant));
                    Either::Left(service.call(request).map_ok(explain_wrong_method))
                }
                Err(refusal) => Either::Right(ready(Ok(request.error_response(refusal)))),
            }
        });
    let draining = closing.clone();
    let factory = HttpService::build()
        .keep_alive(KEEP_ALIVE)
        .client_request_timeout(HEAD_TIMEOUT)
        .client_disconnect_timeout(LINGER)
        // Without this, a client that leaves a quiet stream is not noticed until the next write.
        .h1_allow_half_closed(false)
        .graceful_shutdown_signal(move || draining.clone().cancelled_owned())
        .on_connect_ext(|connection: &Connection, data| {
            data.insert(connection.line.clone());
            data.insert(connection.peer.clone());
            data.insert(connection.origin);
        })
        .upgrade(tunnel)
        .h1(map_config(app, |()| AppConfig::default()));
    let Ok(service) = factory.new_service(()).await else { return };

    let mut connections = JoinSet::new();
    let is_tcp = listener.port().is_some();
    let served = |connection: Connection| {
        let taken = connection.line.taken.clone();
        let served = service.call((connection, None));
        async move { drop(taken.run_until_cancelled(served).await) }
    };
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            Some(connection) = handed_over.recv() => {
                connections.spawn_local(served(connection));
                continue;
            }
            Some(_) = connections.join_next() => continue,
            () = closing.cancelled() => break,
        };
        match accepted {
            Ok((socket, origin)) if connections.len() < most => {
                // One at a time, so that a burst of connections needs one thread.
                let peer = origin.peer(grants.as_ref()).await;
                connections.spawn_local(served(Connection { line: Line::new(socket, is_tcp), peer, origin }));
            }
            Ok(_one_too_many) => {}
            // macOS says nothing of a client that has gone already, as one does that only looks for a daemon.
            Err(error) if matches!(error.kind(), io::ErrorKind::NotConnected | io::ErrorKind::ConnectionAborted) => {}
            Err(_) => tokio::time::sleep(ACCEPT_RETRY).await,
        }
    }
    drop(listener);
    drop(handed_over);
    while connections.join_next().await.is_some() {}
}

/// The router's own 405 has no body.
fn explain_wrong_method(response: ServiceResponse) -> ServiceResponse {
    if response.status() != StatusCode::METHOD_NOT_ALLOWED {
        return response;
    }
    let mut explained = ApiError::new(response.status(), "This route does not take that method.").error_response();
    if let Some(allowed) = response.headers().get(header::ALLOW) {
        explained.headers_mut().insert(header::ALLOW, allowed.clone());
    }
    response.into_response(explained)
}

impl AsyncRead for Connection {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        self.line.with(|socket| socket.poll_read(cx, buffer))
    }
}

impl AsyncWrite for Connection {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.line.with(|socket| socket.poll_write(cx, bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.line.with(|socket| socket.poll_flush(cx))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.line.with(|socket| socket.poll_shutdown(cx))
    }
}
