//! Bounded request bodies, JSON answers, and errors in the two shapes that clients know.

use std::convert::Infallible;
use std::fmt;
use std::time::Duration;

use actix_web::http::{StatusCode, header};
use actix_web::web::{Bytes, Payload};
use actix_web::{HttpRequest, HttpResponse, HttpResponseBuilder, ResponseError};
use futures_util::{Stream, StreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::util::refusal::{Refusable, Refusal, require};
use crate::util::text;
use crate::wire::errors::ErrorAnswer;

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub type Reply = Result<HttpResponse, ApiError>;

#[derive(Debug)]
pub struct ApiError {
    pub status: StatusCode,
    code: Option<&'static str>,
    message: String,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, code: None, message: message.into() }
    }

    pub fn bad_request(message: impl fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, format!("{message:#}"))
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn refused(message: impl fmt::Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, format!("{message:#}"))
    }

    /// Answers `{error: {code, message}}` rather than `{error: message}`.
    pub fn coded(self, code: &'static str) -> Self {
        Self { code: Some(code), ..self }
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl ResponseError for ApiError {
    fn status_code(&self) -> StatusCode {
        self.status
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = json(self.status, &ErrorAnswer::new(self.code, self.message.clone()));
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, header::HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        Refusal::from(error).into()
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::Invalid(_) => StatusCode::BAD_REQUEST,
            Refusal::Forbidden(_) => StatusCode::FORBIDDEN,
            Refusal::Unknown(_) => StatusCode::NOT_FOUND,
            Refusal::Conflict(_) => StatusCode::CONFLICT,
            Refusal::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Refusal::Impossible(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Refusal::Failed(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, refusal.to_string())
    }
}

impl From<actix::MailboxError> for ApiError {
    fn from(_: actix::MailboxError) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "What this request is for has just ended.")
    }
}

pub fn json(status: StatusCode, body: &impl Serialize) -> HttpResponse {
    uncached(status).json(body)
}

pub fn uncached(status: StatusCode) -> HttpResponseBuilder {
    let mut response = HttpResponse::build(status);
    response.insert_header((header::CACHE_CONTROL, "no-store"));
    response
}

pub fn ok(body: &impl Serialize) -> Reply {
    Ok(json(StatusCode::OK, body))
}

pub fn stream(content_type: &'static str, body: impl Stream<Item = Bytes> + 'static) -> HttpResponse {
    HttpResponse::Ok()
        .content_type(content_type)
        .insert_header((header::CACHE_CONTROL, "no-cache, no-transform"))
        .streaming(body.map(Ok::<_, Infallible>))
}

pub async fn bytes(payload: Payload, limit: usize) -> Result<Bytes, ApiError> {
    match tokio::time::timeout(BODY_TIMEOUT, payload.to_bytes_limited(limit)).await {
        Ok(Ok(body)) => body.map_err(ApiError::bad_request),
        Ok(Err(_)) => Err(ApiError::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("The request is larger than {}.", text::size(limit as u64)),
        )),
        Err(_) => Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "The request's body did not arrive in time.")),
    }
}

/// A JSON object. An empty body means `{}`.
pub async fn body<T: DeserializeOwned>(payload: Payload, limit: usize) -> Result<T, ApiError> {
    parse(&bytes(payload, limit).await?)
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, ApiError> {
    let json = match body.trim_ascii() {
        b"" => b"{}",
        json => json,
    };
    let invalid =
        |why: &dyn fmt::Display| ApiError::bad_request(text::shorten(&format!("Invalid request body: {why}"), 500));
    if !json.starts_with(b"{") {
        return Err(invalid(&"it must be a JSON object"));
    }
    let mut deserializer = serde_json::Deserializer::from_slice(json);
    let parsed = serde_path_to_error::deserialize(&mut deserializer).map_err(|error| invalid(&error))?;
    deserializer.end().map(|()| parsed).map_err(|error| invalid(&error))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Marked {
    mutation_id: Option<String>,
}

/// The body of a Connect action, and the mutation id that is in it or in a header.
pub async fn action<T: DeserializeOwned>(
    request: &HttpRequest,
    payload: Payload,
    limit: usize,
) -> Result<(T, Option<String>), ApiError> {
    let body = text::whole_characters(
        str::from_utf8(&bytes(payload, limit).await?).map_err(|_| ApiError::bad_request("The body is not UTF-8."))?,
    );
    let in_header =
        request.headers().get("x-rig-mutation-id").map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned());
    let mutation = parse::<Marked>(body.as_bytes())?.mutation_id.or(in_header).filter(|id| !id.is_empty());
    require!(mutation.as_ref().is_none_or(|id| id.len() <= 256), Invalid, "A mutation id may have at most 256 bytes.");
    Ok((parse(body.as_bytes())?, mutation))
}

/// Runs in a task of its own, so that a client that hangs up cannot leave it half done.
pub async fn detached<T: 'static>(work: impl Future<Output = Refusable<T>> + 'static) -> Refusable<T> {
    actix::spawn(work).await.map_err(anyhow::Error::from)?
}

/// A part of the path that the route names.
pub fn segment(request: &HttpRequest, name: &str) -> String {
    percent_encoding::percent_decode_str(request.match_info().query(name)).decode_utf8_lossy().into_owned()
}

pub fn query<T: DeserializeOwned>(request: &HttpRequest) -> Result<T, ApiError> {
    Ok(actix_web::web::Query::from_query(request.query_string()).map_err(ApiError::bad_request)?.0)
}
