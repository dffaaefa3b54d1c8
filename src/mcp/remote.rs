//! The client's side of streamable HTTP.

use std::cell::{Cell, RefCell};
use std::ffi::OsStr;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, Response, StatusCode, Url, redirect};

use super::framing::MESSAGE_LIMIT;
use super::headers;
use super::jsonrpc::{Error, Message, Object};
use super::oauth::{ClientCredentials, Rejection};
use crate::config::servers::Http;
use crate::process::Environment;
use crate::text;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The wait before a stream is opened again, unless the server names another, and the range allowed.
const RETRY: Duration = Duration::from_secs(1);
const RETRY_RANGE: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(60));
const MOST_REDIRECTS: usize = 5;

/// Why an exchange brought no answer. The strings are phrases whose subject is the server.
pub enum Trouble {
    /// The request was not acted on, and none will be until a new connection is made.
    Lost(String),
    /// This request failed, and may have been acted on.
    Failed(String),
    /// An HTTP error with a JSON-RPC error inside.
    Refused(Error),
    TooLarge,
}

/// What does not change during a connection. Making it reads certificates, which blocks.
pub struct Settings {
    client: Client,
    url: Url,
    headers: HeaderMap,
    oauth: Option<ClientCredentials>,
    pub secrets: Vec<String>,
}

impl Settings {
    pub fn new(http: &Http, environment: &Environment) -> Result<Self> {
        let read =
            |name: &str| environment.get(OsStr::new(name))?.to_str().map(str::trim).filter(|value| !value.is_empty());
        let require = |name: &String| {
            read(name).map(str::to_owned).with_context(|| format!("the variable {name} is not set, or is empty"))
        };
        let url = Url::parse(&http.url)?;
        let mut secrets: Vec<_> =
            http.headers.values().cloned().chain(url.query_pairs().map(|(_, value)| value.into())).collect();
        let mut headers = HeaderMap::new();
        for (name, value) in &http.headers {
            headers.insert(HeaderName::try_from(name)?, value.try_into()?);
        }
        if let Some(name) = &http.bearer_token_variable {
            let token = require(name)?;
            headers.insert(
                header::AUTHORIZATION,
                bearer(&token).with_context(|| format!("the variable {name} is not a token"))?,
            );
            secrets.push(token);
        }
        let mut oauth = match (&http.client_id_variable, &http.client_secret_variable) {
            (Some(id), Some(secret)) => {
                secrets.push(require(secret)?);
                Some(ClientCredentials::new(&http.url, require(id)?, require(secret)?, http.scopes.clone()))
            }
            (None, None) => None,
            _ => bail!("oauth_client_id_env_var and oauth_client_secret_env_var must be given together"),
        };

        // Configured headers may be credentials, so they never follow a redirect to another origin.
        let origin = url.origin();
        let redirects = redirect::Policy::custom(move |step| {
            if step.url().origin() == origin && step.previous().len() <= MOST_REDIRECTS {
                step.follow()
            } else {
                step.stop()
            }
        });
        let mut client = Client::builder().connect_timeout(CONNECT_TIMEOUT).redirect(redirects).no_proxy();
        client = client.user_agent(format!("mainstay/{}", crate::VERSION));
        if url.scheme() == "http" {
            client = client.tls_certs_only([]);
        }
        let either_case = |name: &str| read(name).or_else(|| read(&name.to_uppercase()));
        if let Some(proxy) = either_case(&format!("{}_proxy", url.scheme())) {
            let direct = format!("localhost,127.0.0.0/8,::1,{}", either_case("no_proxy").unwrap_or_default());
            let proxy = reqwest::Proxy::all(proxy).map_err(|_| anyhow!("the proxy variable is not a URL"))?;
            let proxy = proxy.no_proxy(reqwest::NoProxy::from_string(&direct));
            if let Some(oauth) = &mut oauth {
                oauth.through_proxy =
                    Some(Client::builder().redirect(redirect::Policy::none()).proxy(proxy.clone()).build()?);
            }
            client = client.proxy(proxy);
        }
        Ok(Self { client: client.build()?, url, headers, oauth, secrets })
    }
}

fn bearer(token: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("Bearer {token}")).ok()?;
    value.set_sensitive(true);
    Some(value)
}

pub struct Connection {
    settings: Settings,
    /// The session id and protocol version that a legacy server gave.
    session: RefCell<HeaderMap>,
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
        Self { settings, session: RefCell::default() }
    }

    pub fn use_version(&self, version: &str) {
        if let Ok(version) = HeaderValue::try_from(version) {
            self.session.borrow_mut().insert(headers::VERSION, version);
        }
    }

    /// Posts one message and hands on what comes back, up to and including a response.
    pub async fn exchange(&self, body: Bytes, headers: HeaderMap, deliver: &dyn Fn(Message)) -> Result<(), Trouble> {
        let is_legacy = !headers.contains_key(headers::METHOD);
        let mut response = self.send(Method::POST, headers, body).await?;
        if let Some(session) = response.headers().get(headers::SESSION).filter(|_| is_legacy) {
            self.session.borrow_mut().insert(headers::SESSION, session.clone());
        }
        if !is_event_stream(&response) {
            let body = read(response).await?;
            if !body.trim_ascii().is_empty() {
                deliver(
                    Message::parse(&body)
                        .map_err(|_| Trouble::Failed("answered with something that is not MCP".into()))?,
                );
            }
            return Ok(());
        }
        let mut position = Position::default();
        loop {
            match events(response, &mut position, deliver).await {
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
        let (mut position, mut has_worked) = (Position::default(), false);
        loop {
            match self.send(Method::GET, position.headers(), Bytes::new()).await {
                Ok(response) if is_event_stream(&response) => {
                    has_worked = true;
                    let _ = events(response, &mut position, deliver).await;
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
            let _ = self.send(Method::DELETE, HeaderMap::new(), Bytes::new()).await;
        }
    }

    async fn send(&self, method: Method, extra: HeaderMap, body: Bytes) -> Result<Response, Trouble> {
        let Settings { client, url, oauth, .. } = &self.settings;
        let mut headers = self.settings.headers.clone();
        headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        if !body.is_empty() {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        headers.extend(self.session.borrow().clone());
        headers.extend(extra);

        let (mut rejection, mut tries) = (None, 0..2);
        let response = loop {
            let token = match oauth {
                Some(oauth) => oauth
                    .token(rejection)
                    .await
                    .map_err(|error| Trouble::Lost(format!("could not be signed in to: {error:#}")))?,
                None => None,
            };
            if let Some(value) = token.as_deref().and_then(bearer) {
                headers.insert(header::AUTHORIZATION, value);
            }
            let request = client.request(method.clone(), url.clone()).headers(headers.clone()).body(body.clone());
            let response = request.send().await.map_err(|error| self.transport_trouble(error))?;
            // A request that was refused its token has not run, so sending it again is no replay.
            if response.status() != StatusCode::UNAUTHORIZED || oauth.is_none() || tries.next() == Some(1) {
                break response;
            }
            let challenge = response.headers().get(header::WWW_AUTHENTICATE).and_then(|value| value.to_str().ok());
            rejection = Some(Rejection { token, challenge: challenge.map(str::to_owned) });
        };
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(refusal(response, headers.contains_key(headers::SESSION)).await)
        }
    }

    /// Names the host and not the URL, whose path or query may hold a key.
    fn transport_trouble(&self, error: reqwest::Error) -> Trouble {
        let was_not_sent = error.is_connect();
        let (host, cause) = (self.settings.url.origin().ascii_serialization(), root_cause(error));
        if was_not_sent {
            return Trouble::Lost(format!("could not be reached at {host}: {cause}"));
        }
        Trouble::Failed(format!("dropped the connection: {cause}"))
    }
}

fn root_cause(error: reqwest::Error) -> String {
    anyhow::Error::from(error.without_url()).root_cause().to_string()
}

async fn refusal(response: Response, in_session: bool) -> Trouble {
    let status = response.status();
    let body = read(response).await.unwrap_or_default();
    // The specification asks for 404; servers built from the SDK's examples answer 400.
    let names_session = || String::from_utf8_lossy(&body).to_lowercase().contains("session");
    if in_session && (status == StatusCode::NOT_FOUND || status == StatusCode::BAD_REQUEST && names_session()) {
        return Trouble::Lost("ended its session".into());
    }
    if status == StatusCode::UNAUTHORIZED {
        return Trouble::Lost(format!("refused the credentials (HTTP {status})"));
    }
    let error = serde_json::from_slice::<Object>(&body).ok().and_then(|body| body.get::<Error>("error"));
    error.map_or_else(
        || {
            Trouble::Failed(
                format!(
                    "answered HTTP {status} {}",
                    text::shorten(&text::one_line(&String::from_utf8_lossy(&body)), 200)
                )
                .trim_end()
                .into(),
            )
        },
        |error| Trouble::Refused(Error::new(error.code(), error.message()).with_data(error.data())),
    )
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

/// Hands on the messages of an event stream, and says whether it ended with a response.
async fn events(response: Response, position: &mut Position, deliver: &dyn Fn(Message)) -> Result<bool, Trouble> {
    let unparsed = Cell::new(0);
    let chunks =
        response.bytes_stream().map_err(|error| std::io::Error::other(root_cause(error))).take_while(|chunk| {
            unparsed.set(unparsed.get() + chunk.as_ref().map_or(0, Bytes::len));
            std::future::ready(unparsed.get() <= MESSAGE_LIMIT)
        });
    let mut events = pin!(sse_stream::SseStream::from_bytes_stream(chunks));
    while let Some(event) = events.next().await {
        let event = event.map_err(|error| Trouble::Failed(format!("broke off its response: {error}")))?;
        unparsed.set(0);
        position.last_id = event.id.and_then(|id| id.try_into().ok()).or(position.last_id.take());
        position.retry = event.retry.map(Duration::from_millis).or(position.retry);
        if let Some(message) = event.data.and_then(|data| Message::parse(data.as_bytes()).ok()) {
            let is_response = matches!(message, Message::Response { .. });
            deliver(message);
            if is_response {
                return Ok(true);
            }
        }
    }
    if unparsed.get() > MESSAGE_LIMIT { Err(Trouble::TooLarge) } else { Ok(false) }
}
