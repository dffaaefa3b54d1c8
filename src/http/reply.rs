//! Bounded request bodies, JSON answers, and errors in the two shapes that clients know.

use std::convert::Infallible;
use std::fmt;
use std::time::Duration;

use actix_web::http::{StatusCode, header};
use actix_web::web::{Bytes, Payload};
use actix_web::{HttpRequest, HttpResponse, ResponseError};
use futures_util::{Stream, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::text;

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
        let error =
            self.code.map_or_else(|| json!(self.message), |code| json!({"code": code, "message": self.message}));
        json(self.status, &json!({"error": error}))
    }
}

impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}"))
    }
}

impl From<actix::MailboxError> for ApiError {
    fn from(_: actix::MailboxError) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "What this request is for has just ended.")
    }
}

pub fn json(status: StatusCode, body: &impl Serialize) -> HttpResponse {
    HttpResponse::build(status).insert_header((header::CACHE_CONTROL, "no-store")).json(body)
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
    let body = bytes(payload, limit).await?;
    let json = Some(body.trim_ascii()).filter(|json| !json.is_empty()).unwrap_or(b"{}");
    let invalid =
        |why: &dyn fmt::Display| ApiError::bad_request(text::shorten(&format!("Invalid request body: {why}"), 500));
    if !json.starts_with(b"{") {
        return Err(invalid(&"it must be a JSON object"));
    }
    let mut deserializer = serde_json::Deserializer::from_slice(json);
    let parsed = serde_path_to_error::deserialize(&mut deserializer).map_err(|error| invalid(&error))?;
    deserializer.end().map(|()| parsed).map_err(|error| invalid(&error))
}

pub fn query<T: DeserializeOwned>(request: &HttpRequest) -> Result<T, ApiError> {
    Ok(actix_web::web::Query::from_query(request.query_string()).map_err(ApiError::bad_request)?.0)
}
