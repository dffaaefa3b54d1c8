//! What a handler answers with. The type in its signature is what the OpenAPI document says of the route.

use std::marker::PhantomData;

use actix_web::body::BoxBody;
use actix_web::http::header::ContentType;
use actix_web::http::{StatusCode, header};
use actix_web::web::Bytes;
use actix_web::{HttpRequest, HttpResponse, Responder};
use futures_util::Stream;
use serde::Serialize;

use super::reply::{self, ApiError};

pub const OK: u16 = 200;
pub const CREATED: u16 = 201;
pub const ACCEPTED: u16 = 202;
pub const CONFLICT: u16 = 409;

/// What most handlers return.
pub type Answer<T, const STATUS: u16 = OK> = Result<Json<T, STATUS>, ApiError>;

/// What the handlers of long lists return.
pub type LongAnswer<T> = Result<Prepared<T>, ApiError>;

/// A wire type, sent with this status.
pub struct Json<T, const STATUS: u16 = OK>(pub T);

impl<T: Serialize, const STATUS: u16> Responder for Json<T, STATUS> {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        reply::json(StatusCode::from_u16(STATUS).expect("a route's status has three digits"), &self.0)
    }
}

/// A large wire type that was encoded on a thread which has time for it.
pub struct Prepared<T>(Vec<u8>, PhantomData<fn() -> T>);

impl<T: Serialize> Prepared<T> {
    pub fn new(value: &T) -> Self {
        Self(serde_json::to_vec(value).expect("our own types have only strings as keys"), PhantomData)
    }
}

impl<T> Responder for Prepared<T> {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        reply::uncached(StatusCode::OK).content_type(ContentType::json()).body(self.0)
    }
}

/// An image whose address changes with its content.
pub struct Png(pub Vec<u8>);

impl Responder for Png {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        HttpResponse::Ok()
            .content_type("image/png")
            .insert_header((header::CACHE_CONTROL, "private, max-age=31536000, immutable"))
            .body(self.0)
    }
}

/// Text that is sent as it comes.
pub struct TextStream(HttpResponse);

impl TextStream {
    pub fn new(text: impl Stream<Item = Bytes> + 'static) -> Self {
        Self(reply::stream("text/plain; charset=utf-8", text))
    }
}

impl Responder for TextStream {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        self.0
    }
}

/// Bytes that are sent as they come.
pub struct ByteStream(HttpResponse);

impl ByteStream {
    pub fn new(bytes: impl Stream<Item = Bytes> + 'static) -> Self {
        Self(reply::stream("application/octet-stream", bytes))
    }
}

impl Responder for ByteStream {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        self.0
    }
}

/// A file of the web page, with its own media type.
pub struct PageFile(pub HttpResponse);

impl Responder for PageFile {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        self.0
    }
}

/// What an MCP message gets: JSON-RPC, a stream of it, or nothing. A refusal is JSON-RPC too.
pub struct McpAnswer(pub HttpResponse);

impl Responder for McpAnswer {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        self.0
    }
}

/// The messages that an MCP session is sent outside any request.
pub struct McpStream(pub HttpResponse);

impl Responder for McpStream {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        self.0
    }
}

/// An answer that is only a status.
pub struct NoBody(pub HttpResponse);

impl Responder for NoBody {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        self.0
    }
}

/// The live stream. No handler returns one, because the subscriber takes the socket and answers by itself.
pub enum EventStream {}

impl Responder for EventStream {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        match self {}
    }
}
