//! Who is let in. Every request passes here before it is routed.

use actix_web::dev::RequestHead;
use actix_web::http::uri::Authority;
use actix_web::http::{StatusCode, header};

use super::reply::ApiError;
use crate::ids;

pub struct Guard {
    pub token: String,
    /// Set for TCP, which a web page can reach.
    pub port: Option<u16>,
}

impl Guard {
    pub fn admit(&self, request: &RequestHead) -> Result<(), ApiError> {
        let read = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        if let Some(port) = self.port {
            let forbidden = |why| Err(ApiError::new(StatusCode::FORBIDDEN, why));
            // A page whose name has been pointed at 127.0.0.1 still sends that name.
            let Some(host) = read(header::HOST).and_then(loopback) else {
                return forbidden("The Host header must be 127.0.0.1 or localhost.");
            };
            let is_ours = |origin: Authority| origin == host || origin.port_u16() == Some(port);
            if read(header::ORIGIN)
                .is_some_and(|origin| !origin.strip_prefix("http://").and_then(loopback).is_some_and(is_ours))
            {
                return forbidden("Requests from other web origins are not accepted.");
            }
        }
        let shown = read(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        if shown.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && ids::same_secret(token.as_bytes(), &self.token)
        }) {
            return Ok(());
        }
        Err(ApiError::new(StatusCode::UNAUTHORIZED, "A valid token is needed: send `Authorization: Bearer <token>`."))
    }
}

fn loopback(authority: &str) -> Option<Authority> {
    let parsed: Authority = authority.parse().ok().filter(|_| !authority.contains('@'))?;
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|name| parsed.host().eq_ignore_ascii_case(name)).then_some(parsed)
}
