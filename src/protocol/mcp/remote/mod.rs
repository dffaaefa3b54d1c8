//! The client's side of streamable HTTP, and of the transport before it.

mod challenge;
mod settings;
mod sse;

use std::cell::{Cell, OnceCell, RefCell};
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response, StatusCode, Url};
use sse_stream::{Sse, SseStream};

use super::framing::MESSAGE_LIMIT;
use super::headers;
use super::jsonrpc::{Error, Message, Object};
use super::oauth::Rejection;
use crate::util::text;
use challenge::challenge;
use settings::{ACCEPTED, bearer};
pub use settings::{Settings, proxy, through_proxy};

/// The wait before a stream is opened again, unless the server names another, and the range allowed.
const RETRY: Duration = Duration::from_secs(1);
const RETRY_RANGE: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(60));
/// Errors that say nothing of a session. The last is MCP's for an unknown resource.
const ABOUT_THE_REQUEST: [i64; 3] = [Error::METHOD_NOT_FOUND, Error::INVALID_PARAMS, -32002];
const SESSION_CHECK: &[u8] = br#"{"jsonrpc":"2.0","id":"session-check","method":"ping"}"#;

/// Why an exchange brought no answer. The strings are phrases whose subject is the server.
pub enum Trouble {
    /// The request was not acted on, and none will be until a new connection is made.
    Lost(String),
    /// This request failed, and may have been acted on.
    Failed(String),
    /// The same, and the next needs a new connection.
    Doubted(String),
    /// The server is alive, and has asked for fewer requests.
    Busy(String),
    /// An HTTP error with a JSON-RPC error inside.
    Refused(Error),
    TooLarge,
}

pub struct Connection {
    settings: Settings,
    /// The session id and protocol version that a legacy server gave.
    session: RefCell<HeaderMap>,
    /// A post has been answered as a server of HTTP+SSE would answer it.
    suspects_sse: Cell<bool>,
    /// Where a server of HTTP+SSE takes messages.
    endpoint: OnceCell<Url>,
}

/// Where a stream of events had got to.
#[derive(Default)]
struct Position {
    last_id: Option<HeaderValue>,
    retry: Option<Duration>,
}

impl Position {
    fn headers(&self) -> HeaderMap {
        self.last_id.iter().map(|id| (HeaderName::from_static("last-event-id"), id.clone())).collect()
    }

    async fn pause(&self) {
        tokio::time::sleep(self.retry.unwrap_or(RETRY).clamp(RETRY_RANGE.0, RETRY_RANGE.1)).await;
    }
}

impl Connection {
    pub fn new(settings: Settings) -> Self {
        Self { settings, session: RefCell::default(), suspects_sse: Cell::new(false), endpoint: OnceCell::new() }
    }

    /// A server may give a session id along with its refusal of a greeting.
    pub fn forget_session(&self) {
        self.session.borrow_mut().clear();
    }

    pub fn use_version(&self, version: &str) {
        if let Ok(version) = HeaderValue::try_from(version) {
            self.session.borrow_mut().insert(headers::VERSION, version);
        }
    }

    /// Posts one message and hands on what comes back, up to and including a response. Over HTTP+SSE the
    /// response comes on the stream instead.
    pub async fn exchange(&self, body: Bytes, headers: HeaderMap, deliver: &dyn Fn(Message)) -> Result<(), Trouble> {
        let is_legacy = !headers.contains_key(headers::METHOD);
        let mut response = self.send(Method::POST, headers, body).await?;
        if self.is_sse() {
            // Usually this is a word such as "Accepted", but a few servers answer here.
            let _ = Message::each_of_server(&read(response).await.unwrap_or_default(), deliver);
            return Ok(());
        }
        if let Some(session) = response.headers().get(headers::SESSION).filter(|_| is_legacy) {
            self.session.borrow_mut().insert(headers::SESSION, session.clone());
        }
        if !is_event_stream(&response) {
            let body = read(response).await?;
            if !body.trim_ascii().is_empty() {
                Message::each_of_server(&body, deliver)
                    .map_err(|_| Trouble::Failed("answered with something that is not MCP".into()))?;
            }
            return Ok(());
        }
        let mut position = Position::default();
        loop {
            match self.events(response, &mut position, deliver).await {
                Ok(true) => return Ok(()),
                Err(Trouble::TooLarge) => return Err(Trouble::TooLarge),
                // A legacy server may end the stream and have the client come back for the rest.
                _ if is_legacy && position.last_id.is_some() => position.pause().await,
                Ok(false) => return Err(Trouble::Failed("ended its response without an answer".into())),
                Err(trouble) => return Err(trouble),
            }
            let resumed = self.send(Method::GET, position.headers(), Bytes::new()).await.ok().filter(is_event_stream);
            response =
                resumed.ok_or_else(|| Trouble::Failed("broke off its response, and it could not be resumed".into()))?;
        }
    }

    /// Follows a legacy server's own stream. Returns a phrase if the server is lost, and `None` if
    /// it has no such stream.
    pub async fn listen(&self, deliver: &dyn Fn(Message)) -> Option<String> {
        let mut position = Position::default();
        let mut has_worked = false;
        loop {
            match self.send(Method::GET, position.headers(), Bytes::new()).await {
                Ok(response) if is_event_stream(&response) => {
                    has_worked = true;
                    // However the stream ends, it is opened again.
                    let _ = self.events(response, &mut position, deliver).await;
                }
                // A server without the route answers 404, as one does whose session has expired.
                _ if !has_worked => return None,
                Err(Trouble::Lost(why)) => return Some(why),
                _ => {
                    position =
                        Position { last_id: None, retry: Some(position.retry.unwrap_or(RETRY).saturating_mul(2)) }
                }
            }
            position.pause().await;
        }
    }

    /// Ends a legacy session.
    pub async fn close(&self) {
        if self.session.borrow().contains_key(headers::SESSION) {
            // A server need not allow this, and then lets the session expire.
            let _ = self.send(Method::DELETE, HeaderMap::new(), Bytes::new()).await;
        }
    }

    async fn send(&self, method: Method, extra: HeaderMap, body: Bytes) -> Result<Response, Trouble> {
        let client = &self.settings.client;
        let url = self.endpoint.get().unwrap_or(&self.settings.url);
        let mut headers = self.settings.headers.clone();
        headers.insert(header::ACCEPT, ACCEPTED);
        if !body.is_empty() {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        headers.extend(self.session.borrow().clone());
        headers.extend(extra);

        let token = async |rejection| {
            self.settings
                .token(rejection)
                .await
                .map_err(|error| Trouble::Lost(format!("could not be signed in to: {error:#}")))
        };
        let ask = async |token: &Option<String>, body: &Bytes| {
            let mut headers = headers.clone();
            if let Some(value) = token.as_deref().and_then(bearer) {
                headers.insert(header::AUTHORIZATION, value);
            }
            let request = client.request(method.clone(), url.clone()).headers(headers).body(body.clone());
            request.send().await.map_err(|error| self.transport_trouble(error))
        };
        let mut shown = token(None).await?;
        let mut response = ask(&shown, &body).await?;
        // A request that was refused its token has not run, so sending it again is no replay.
        if response.status() == StatusCode::UNAUTHORIZED
            && let second @ Some(_) =
                token(Some(Rejection { token: shown.clone(), challenge: challenge(&response) })).await?
        {
            shown = second;
            response = ask(&shown, &body).await?;
        }
        if let Some(phrase) = self.settings.wants_login(&response).await {
            // A missing scope costs one call, unless that is the greeting.
            let is_greeting = headers.get(headers::METHOD).is_some_and(|method| method == "server/discover");
            return Err(if response.status() == StatusCode::FORBIDDEN && !is_greeting {
                Trouble::Failed(phrase)
            } else {
                Trouble::Lost(phrase)
            });
        }
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let said = read(response).await.unwrap_or_default();
        let trouble = refusal(status, &said);
        let has_session = headers.contains_key(headers::SESSION) || self.is_sse();
        if !has_session && !headers.contains_key(headers::METHOD) && sse::is_suggested_by(status, &trouble) {
            self.suspects_sse.set(true);
        }
        if !(has_session && suggests_expiry(status, &said)) {
            return Err(trouble);
        }
        // A tool can be refused in the same words, and must not be called again for that.
        let is_confirmed = async || match ask(&shown, &Bytes::from_static(SESSION_CHECK)).await {
            Ok(pong) if !pong.status().is_success() => {
                suggests_expiry(pong.status(), &read(pong).await.unwrap_or_default())
            }
            _ => false,
        };
        Err(match trouble {
            _ if method != Method::POST || is_confirmed().await => Trouble::Lost("ended its session".into()),
            Trouble::Refused(error) if ABOUT_THE_REQUEST.contains(&error.code()) => Trouble::Refused(error),
            _ => Trouble::Doubted(format!("answered HTTP {status}, as if its session had ended: {}", gist(&said))),
        })
    }

    /// Hands on the messages of an event stream, and says whether it ended with a response.
    async fn events(
        &self,
        response: Response,
        position: &mut Position,
        deliver: &dyn Fn(Message),
    ) -> Result<bool, Trouble> {
        let mut events = pin!(read_events(response));
        while let Some(event) = events.next().await {
            let event = event?;
            // Some servers of HTTP+SSE open their stream for any method.
            if sse::names_endpoint(&event) && !self.session.borrow().contains_key(headers::VERSION) {
                self.suspects_sse.set(true);
                return Ok(false);
            }
            position.last_id = event.id.and_then(|id| id.try_into().ok()).or(position.last_id.take());
            position.retry = event.retry.map(Duration::from_millis).or(position.retry);
            let mut has_response = false;
            // What is not a message keeps the stream alive, or marks a place in it.
            let _ = Message::each_of_server(event.data.unwrap_or_default().as_bytes(), |message| {
                has_response |= matches!(message, Message::Response { .. });
                deliver(message);
            });
            if has_response {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Names the host and not the URL, whose path or query may hold a key.
    fn transport_trouble(&self, error: reqwest::Error) -> Trouble {
        let was_not_sent = error.is_connect();
        let host = self.settings.url.origin().ascii_serialization();
        let cause = root_cause(error);
        if was_not_sent {
            return Trouble::Lost(format!("could not be reached at {host}: {cause}"));
        }
        Trouble::Failed(format!("dropped the connection: {cause}"))
    }
}

fn root_cause(error: reqwest::Error) -> String {
    anyhow::Error::from(error.without_url()).root_cause().to_string()
}

/// The specification asks for 404. Servers built from the SDK's examples answer 400, as does a fresh transport of the SDK.
fn suggests_expiry(status: StatusCode, body: &[u8]) -> bool {
    let said = String::from_utf8_lossy(body).to_lowercase();
    let names_session = said.contains("session") || said.contains("server not initialized");
    status == StatusCode::NOT_FOUND || status == StatusCode::BAD_REQUEST && names_session
}

fn refusal(status: StatusCode, body: &[u8]) -> Trouble {
    if status == StatusCode::UNAUTHORIZED {
        return Trouble::Lost(format!("refused the credentials (HTTP {status})"));
    }
    let error = serde_json::from_slice::<Object>(body).ok().and_then(|body| body.get::<Error>("error"));
    let plain = if status == StatusCode::TOO_MANY_REQUESTS { Trouble::Busy } else { Trouble::Failed };
    error.map_or_else(
        || plain(format!("answered HTTP {status} {}", gist(body)).trim_end().into()),
        |error| Trouble::Refused(Error::new(error.code(), error.message()).with_data(error.data())),
    )
}

fn gist(body: &[u8]) -> String {
    text::shorten(&text::one_line(&String::from_utf8_lossy(body)), 200)
}

fn is_event_stream(response: &Response) -> bool {
    response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
}

fn broken(error: reqwest::Error) -> Trouble {
    Trouble::Failed(format!("broke off its response: {}", root_cause(error)))
}

async fn read(mut response: Response) -> Result<Vec<u8>, Trouble> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        if body.len() + chunk.len() > MESSAGE_LIMIT {
            return Err(Trouble::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The events of a stream, up to the first that is larger than a message may be.
fn read_events(response: Response) -> impl Stream<Item = Result<Sse, Trouble>> {
    let unparsed = Rc::new(Cell::new(0));
    let counted = unparsed.clone();
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| std::io::Error::other(root_cause(error)))?;
        counted.set(counted.get() + chunk.len());
        if counted.get() > MESSAGE_LIMIT { Err(std::io::Error::other("too large")) } else { Ok(chunk) }
    });
    SseStream::from_bytes_stream(chunks).map(move |event| {
        if unparsed.replace(0) > MESSAGE_LIMIT {
            return Err(Trouble::TooLarge);
        }
        event.map_err(|error| Trouble::Failed(format!("broke off its response: {error}")))
    })
}
