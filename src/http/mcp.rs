//! MCP over streamable HTTP, at `/mcp` and `/mcp/{server}`.

use std::pin::Pin;
use std::rc::Rc;
use std::time::Duration;

use actix_web::http::header::{self, HeaderMap};
use actix_web::http::{StatusCode, Uri};
use actix_web::web::{Bytes, Data};
use actix_web::{HttpMessage, HttpRequest, HttpResponse};
use futures_util::future::ready;
use futures_util::{FutureExt, Stream, StreamExt, stream};
use tokio_util::sync::CancellationToken;

use super::Api;
use super::input::{Body, Described, McpSessionId, Query};
use super::output::{McpAnswer, McpStream, NoBody};
use super::reply::{self, ApiError};
use crate::actors::grants::Grant;
use crate::actors::outbox::{Drain, Outbox};
use crate::gateway::{Batch, Client, NoSuchServer, Options};
use crate::protocol::mcp::catalog::List;
use crate::protocol::mcp::framing::{self, MESSAGE_LIMIT};
use crate::protocol::mcp::jsonrpc::{self, Error, Invalid, Message, Object, Outcome, Raw};
use crate::protocol::mcp::protocol::{self, LEGACY, MODERN, code, meta};
use crate::protocol::mcp::{batch, headers};
use crate::wire::mcp::{JsonRpcBody, McpQuery};

/// Reads `/mcp[/{server}][?cwd=…&compact&except=…&session=…&mode=…]`.
pub fn options(uri: &Uri, grant: Option<Grant>) -> Result<Options, ApiError> {
    let server = uri
        .path()
        .strip_prefix("/mcp/")
        .map(|name| percent_encoding::percent_decode_str(name).decode_utf8_lossy().into_owned());
    let mut options = Options { server, grant, ..Options::default() };
    for (key, value) in url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()) {
        let is_on = !matches!(&*value, "false" | "0");
        match &*key {
            "cwd" => options.cwd = Some(value.into_owned().into()),
            "compact" => options.compact = is_on,
            "except" => options.except.push(value.into_owned()),
            "session" => options.session = Some(value.into_owned()),
            "mode" => {
                let mode = clap::ValueEnum::from_str(&value, false);
                let unknown =
                    |_| ApiError::bad_request("mode must be read_only, workspace_write, auto or full_access.");
                options.mode = Some(mode.map_err(unknown)?);
            }
            "resumed" => options.resumed = is_on,
            other => {
                return Err(ApiError::bad_request(format!(
                    "The query may have cwd, compact, except, session and mode, but not {other:?}."
                )));
            }
        }
    }
    Ok(options)
}

/// The grant under which the guard let a request in.
pub fn grant(request: &HttpRequest) -> Option<Grant> {
    request.extensions().get().cloned()
}

pub fn not_opened(error: anyhow::Error) -> ApiError {
    if error.is::<NoSuchServer>() { ApiError::not_found(error.to_string()) } else { ApiError::bad_request(error) }
}

/// A refusal in the shape that MCP clients read.
struct Refusal(StatusCode, Error);

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        Self(error.status, Error::new(Error::INVALID_REQUEST, error.to_string()))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(StatusCode::BAD_REQUEST, error)
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default().trim())
}

fn respond(status: StatusCode, id: Option<&Raw>, outcome: &Outcome) -> HttpResponse {
    json_line(status, jsonrpc::response(id, outcome))
}

fn json_line(status: StatusCode, line: Vec<u8>) -> HttpResponse {
    HttpResponse::build(status).insert_header(header::ContentType::json()).body(line)
}

pub async fn post(
    api: Data<Api>,
    request: HttpRequest,
    _: Described<Query<McpQuery>>,
    body: Body<JsonRpcBody, MESSAGE_LIMIT>,
) -> McpAnswer {
    let message = match body.bytes(MESSAGE_LIMIT).await {
        Ok(body) => match Batch::parse(&body) {
            None => Message::parse(&body),
            Some(Err(invalid)) => Err(invalid),
            Some(Ok(batch)) => {
                let answered = Box::pin(serve_batch(&api, &request, batch)).await;
                return McpAnswer(answered.unwrap_or_else(|Refusal(status, error)| respond(status, None, &Err(error))));
            }
        },
        Err(error) if error.status == StatusCode::PAYLOAD_TOO_LARGE => {
            return McpAnswer(respond(error.status, None, &Err(framing::too_large("request"))));
        }
        Err(error) => Err(Invalid { id: None, error: Refusal::from(error).1 }),
    };
    let (id, answered) = match message {
        Ok(Message::Request { id, method, params }) => {
            (Some(id.clone()), serve(&api, &request, id, method, params).await)
        }
        Ok(other) => (None, accept(&api, &request, other).await),
        Err(Invalid { id, error }) => (id, Err(error.into())),
    };
    McpAnswer(answered.unwrap_or_else(|Refusal(status, error)| respond(status, id.as_ref(), &Err(error))))
}

async fn session(api: &Api, request: &HttpRequest) -> Result<(String, Rc<Client>), ApiError> {
    let id = text(request.headers(), headers::SESSION).map(str::to_owned);
    let id = id.ok_or_else(|| ApiError::bad_request("The request needs the Mcp-Session-Id that initialize gave."))?;
    let client = api.http_clients.find(&id).await.map_err(not_opened)?.filter(|client| client.grant == grant(request));
    Ok((id, client.ok_or_else(|| ApiError::not_found("That session has ended. Begin another with initialize."))?))
}

/// A notification or a response.
async fn accept(api: &Api, request: &HttpRequest, message: Message) -> Result<HttpResponse, Refusal> {
    if text(request.headers(), headers::VERSION) != Some(MODERN) {
        let (_, client) = session(api, request).await?;
        match message {
            Message::Notification { method, params } => client.notified(&method, &params),
            Message::Response { id, outcome } => client.responded(&id, outcome),
            Message::Request { .. } => {}
        }
    }
    Ok(HttpResponse::Accepted().finish())
}

async fn serve(
    api: &Api,
    request: &HttpRequest,
    id: Raw,
    method: String,
    params: Object,
) -> Result<HttpResponse, Refusal> {
    let headers = request.headers();
    let in_header = text(headers, headers::VERSION);
    let in_body = params.get::<Object>("_meta").and_then(|keys| keys.get::<String>(meta::VERSION));
    let is_modern = in_body.is_some() || in_header == Some(MODERN) && method != "initialize";
    let client = if is_modern {
        check_headers(headers, in_body.as_deref(), &method, &params)?;
        let capabilities = params.get::<Object>("_meta").and_then(|keys| keys.get::<Object>(meta::CAPABILITIES));
        let has_roots = capabilities.is_some_and(|capabilities| capabilities.has("roots"));
        let options = Options { has_roots, ..options(request.uri(), grant(request))? };
        let client = api.http_clients.sessionless(options).await.map_err(not_opened)?;
        if method == "initialize" {
            return Err(Refusal(StatusCode::NOT_FOUND, Error::unknown_method(&method)));
        }
        check_mirrors(headers, &client, &method, &params)?;
        client
    } else if method == "initialize" {
        return initialize(api, options(request.uri(), grant(request))?, id, params).await;
    } else if let Some(version) = in_header.filter(|version| !LEGACY.contains(version)) {
        return Err(protocol::unsupported_version(version).into());
    } else {
        session(api, request).await?.1
    };

    let (outbox, drain) = api.gateway.backlog.outbox(MESSAGE_LIMIT);
    // Any other request ends by itself.
    let tenure = (method == "subscriptions/listen").then(|| api.tenure(request.head(), request.conn_data()));
    let answer = Box::pin(async move {
        let outcome = client.answer(&id, &method, params, outbox).await?;
        let status = if is_modern { modern_status(&outcome) } else { StatusCode::OK };
        Some((status, jsonrpc::response(id, &outcome)))
    });
    Ok(deliver(answer, drain, keep_alive(api), tenure).await)
}

async fn serve_batch(api: &Api, request: &HttpRequest, batch: Batch) -> Result<HttpResponse, Refusal> {
    let (_, client) = session(api, request).await?;
    if !client.may_batch() {
        return Err(batch::not_allowed().into());
    }
    let (outbox, drain) = api.gateway.backlog.outbox(MESSAGE_LIMIT);
    if !batch.needs_answer() {
        client.answer_batch(batch, outbox).await;
        return Ok(HttpResponse::Accepted().finish());
    }
    let answer = Box::pin(async move { Some((StatusCode::OK, client.answer_batch(batch, outbox).await?)) });
    Ok(deliver(answer, drain, keep_alive(api), None).await)
}

/// An answer's line, with the status that it has as a whole response. `None` if the request was cancelled.
type Answered = Option<(StatusCode, Vec<u8>)>;

/// Plain JSON if the answer is all that there is to send, and a stream as soon as there is more.
async fn deliver(
    mut answer: Pin<Box<impl Future<Output = Answered> + 'static>>,
    mut drain: Drain,
    keep_alive: Duration,
    tenure: Option<CancellationToken>,
) -> HttpResponse {
    let first = tokio::select! {
        biased;
        answered = &mut answer => {
            return match (answered, drain.next().now_or_never().flatten()) {
                (Some((status, line)), None) => json_line(status, line),
                (answered, first) => {
                    let rest = then_answer(drain, Box::pin(ready(answered)));
                    events(stream::iter(first).chain(rest), keep_alive)
                }
            };
        }
        Some(first) = drain.next() => Some(first),
        () = tokio::time::sleep(keep_alive) => None,
    };
    let messages = stream::iter(first).chain(then_answer(drain, answer));
    events(messages.take_until(tenure.unwrap_or_default().cancelled_owned()), keep_alive)
}

async fn initialize(api: &Api, options: Options, id: Raw, params: Object) -> Result<HttpResponse, Refusal> {
    let client = api.gateway.open(&options).await.map_err(not_opened)?;
    let outcome = client.answer(&id, "initialize", params, Outbox::new(0).0).await;
    let mut response =
        respond(StatusCode::OK, Some(&id), &outcome.unwrap_or_else(|| Err(Error::internal("It was cancelled."))));
    if let Some(session) = api.http_clients.begin(options, client).and_then(|session| session.try_into().ok()) {
        response.headers_mut().insert(header::HeaderName::from_static(headers::SESSION), session);
    }
    Ok(response)
}

fn modern_status(outcome: &Outcome) -> StatusCode {
    match outcome.as_ref().map_err(Error::code) {
        Err(Error::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Err(code::HEADER_MISMATCH | code::MISSING_CAPABILITY | code::UNSUPPORTED_VERSION) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}

fn require(headers: &HeaderMap, name: &str, in_body: Option<&str>) -> Result<(), Error> {
    match (text(headers, name).map(headers::decode), in_body) {
        (None, None) => Ok(()),
        (Some(Some(shown)), Some(meant)) if shown == meant => Ok(()),
        _ => Err(Error::new(code::HEADER_MISMATCH, format!("The header {name} must say what the body does."))),
    }
}

fn check_headers(headers: &HeaderMap, version: Option<&str>, method: &str, params: &Object) -> Result<(), Error> {
    if let Err(error) = protocol::modern_capabilities(&params.get("_meta").unwrap_or_default())
        && error.code() == Error::INVALID_PARAMS
    {
        return Err(error);
    }
    require(headers, headers::VERSION, version)?;
    require(headers, headers::METHOD, Some(method))?;
    headers::name_of(method, params).map_or(Ok(()), |name| require(headers, headers::NAME, Some(&name)))
}

fn check_mirrors(headers: &HeaderMap, client: &Client, method: &str, params: &Object) -> Result<(), Error> {
    let name = params.get::<String>("name").filter(|_| method == "tools/call");
    let found = name.and_then(|name| client.view.lookup(&client.view.directory.snapshot(), List::Tools, &name));
    let aliased = found.as_ref().filter(|found| !found.aliases.is_empty());
    let restored = aliased.map(|found| found.aliases.restore(params.clone()));
    let params = restored.as_ref().unwrap_or(params);
    let mut mirrors = found.iter().filter_map(|found| found.item(List::Tools)).flat_map(|tool| &tool.mirrors);
    mirrors.try_for_each(|mirror| require(headers, mirror.header.as_str(), mirror.value(params).as_deref()))
}

/// What is sent about a request while it runs, and then its answer, unless it was cancelled.
fn then_answer(drain: Drain, answer: Pin<Box<impl Future<Output = Answered> + 'static>>) -> impl Stream<Item = Bytes> {
    // A client that is cut off may have lost a question, on which the request would wait in vain.
    let cut_off = drain.cut_off();
    let (keep, last) = tokio::sync::oneshot::channel();
    let run = stream::once(async { drop(keep.send(answer.await)) }).filter_map(|()| ready(None));
    let last = stream::once(last).filter_map(|answered| ready(answered.ok().flatten().map(|(_, line)| line.into())));
    // The drain ends when the request has, since that drops the outbox.
    stream::select(drain, run).chain(last).take_until(cut_off)
}

fn keep_alive(api: &Api) -> Duration {
    api.services.config.borrow().settings.streams.keep_alive
}

fn events(messages: impl Stream<Item = Bytes> + 'static, keep_alive: Duration) -> HttpResponse {
    let frames = stream::unfold(Box::pin(messages), move |mut messages| async move {
        let frame = match tokio::time::timeout(keep_alive, messages.next()).await {
            Ok(line) => [b"event: message\ndata: ", &line?[..], b"\n"].concat().into(),
            Err(_) => Bytes::from_static(b": keepalive\n\n"),
        };
        Some((frame, messages))
    });
    reply::stream("text/event-stream", frames)
}

fn only_post(request: &HttpRequest) -> Option<HttpResponse> {
    let has_session =
        request.headers().contains_key(headers::SESSION) && text(request.headers(), headers::VERSION) != Some(MODERN);
    (!has_session).then(|| HttpResponse::MethodNotAllowed().insert_header((header::ALLOW, "POST")).finish())
}

/// A legacy session's standing stream.
pub async fn get(api: Data<Api>, request: HttpRequest, _: Described<McpSessionId>) -> Result<McpStream, ApiError> {
    if let Some(refusal) = only_post(&request) {
        return Ok(McpStream(refusal));
    }
    let (id, client) = session(&api, &request).await?;
    let (outbox, drain) = api.gateway.backlog.outbox(MESSAGE_LIMIT);
    let keep_alive = keep_alive(&api);
    client.attach(outbox);
    let closing = api.tenure(request.head(), request.conn_data()).cancelled_owned();
    let open = OpenStream { api, id, _client: client };
    Ok(McpStream(events(drain.take_until(closing).inspect(move |_| _ = &open), keep_alive)))
}

/// Keeps a session's client for as long as its stream is open.
struct OpenStream {
    api: Data<Api>,
    id: String,
    _client: Rc<Client>,
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        self.api.http_clients.stream_closed(std::mem::take(&mut self.id));
    }
}

pub async fn delete(api: Data<Api>, request: HttpRequest, _: Described<McpSessionId>) -> Result<NoBody, ApiError> {
    if let Some(refusal) = only_post(&request) {
        return Ok(NoBody(refusal));
    }
    if api.http_clients.end(&text(request.headers(), headers::SESSION).unwrap_or_default().to_owned()) {
        return Ok(NoBody(HttpResponse::Ok().finish()));
    }
    Err(ApiError::not_found("That session has ended already."))
}
