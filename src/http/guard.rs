//! Who is let in. Every request passes here before it is routed.

use std::cell::RefCell;
use std::rc::Rc;

use actix_web::dev::RequestHead;
use actix_web::http::uri::Authority;
use actix_web::http::{Method, StatusCode, header};

use super::Browsers;
use super::reply::ApiError;
use crate::actors::grants::{Grant, Grants, Peer};
use crate::util::ids;

pub struct Guard {
    pub token: Rc<RefCell<String>>,
    /// Set for TCP, which a web page can reach.
    pub port: Option<u16>,
    /// Not set for a plugin's socket, which no session may use.
    pub grants: Option<Grants>,
    /// Set for TCP.
    pub browsers: Option<Rc<Browsers>>,
}

fn forbidden(why: &str) -> ApiError {
    ApiError::new(StatusCode::FORBIDDEN, why)
}

/// The page's own files hold no secret, and signing in is how it gets a credential.
pub fn is_public(method: &Method, path: &str) -> bool {
    match *method {
        Method::GET => path == "/" || path.starts_with("/web/") || path.starts_with("/sdk/connect/src/"),
        Method::POST => path == "/sign-in",
        _ => false,
    }
}

fn is_for_tools(path: &str) -> bool {
    matches!(path, "/mcp" | "/tools" | "/tools/call" | "/skills") || path.starts_with("/mcp/")
}

/// The token or credential that a request shows.
pub fn bearer(request: &RequestHead) -> Option<&str> {
    let (scheme, token) = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

impl Guard {
    /// Refuses what another site has had a browser send.
    pub fn check_origin(&self, request: &RequestHead) -> Result<(), ApiError> {
        let Some(port) = self.port else { return Ok(()) };
        let read = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        // A page whose name has been pointed at 127.0.0.1 still sends that name.
        let host = read(header::HOST).and_then(loopback);
        let host = host.ok_or_else(|| forbidden("The Host header must be 127.0.0.1 or localhost."))?;
        let is_ours = |origin: Authority| origin == host || origin.port_u16() == Some(port);
        if read(header::ORIGIN)
            .is_some_and(|origin| !origin.strip_prefix("http://").and_then(loopback).is_some_and(is_ours))
        {
            return Err(forbidden("Requests from other web origins are not accepted."));
        }
        Ok(())
    }

    /// Returns the grant under which the request is served, if it is a driven agent's.
    pub fn admit(&self, request: &RequestHead, peer: &Peer) -> Result<Option<Grant>, ApiError> {
        self.check_origin(request)?;
        if self.port.is_some() && is_public(&request.method, request.uri.path()) && matches!(peer, Peer::Anyone) {
            return Ok(None);
        }
        let path = request.uri.path();
        match peer {
            Peer::Anyone => {}
            Peer::Driven(grant) if !grant.revoked.is_cancelled() && (is_for_tools(path) || path == "/health") => {
                return Ok(Some(grant.clone()));
            }
            Peer::Driven(_) => {
                return Err(forbidden(
                    "This comes from an agent that Mainstay drives, which may use only its session's tools.",
                ));
            }
            Peer::Stranger => return Err(forbidden("This daemon serves only the user who runs it.")),
            Peer::Unknown => return Err(forbidden("The process that opened this connection cannot be found.")),
        }
        let shown = bearer(request);
        let is_user = shown.is_some_and(|token| ids::same_secret(token.as_bytes(), &self.token.borrow()));
        if is_user || self.browsers.as_ref().is_some_and(|browsers| browsers.tenure_of(request).is_some()) {
            return Ok(None);
        }
        let grant = shown.zip(self.grants.as_ref()).and_then(|(token, grants)| grants.by_token(token));
        grant.filter(|grant| !grant.revoked.is_cancelled() && is_for_tools(path)).map(Some).ok_or_else(|| {
            ApiError::new(StatusCode::UNAUTHORIZED, "A valid token is needed: send `Authorization: Bearer <token>`.")
        })
    }
}

fn loopback(authority: &str) -> Option<Authority> {
    let parsed: Authority = authority.parse().ok().filter(|_| !authority.contains('@'))?;
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|name| parsed.host().eq_ignore_ascii_case(name)).then_some(parsed)
}
