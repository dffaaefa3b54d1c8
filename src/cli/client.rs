//! Talking to the daemon. Always over its socket: another user could have taken the port.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::{Method, Request};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agents::acp::{SOCKET_VARIABLE, TOKEN_VARIABLE};
use crate::config::Places;
use crate::platform::socket;
use crate::util::files;
use crate::wire::errors::ErrorAnswer;

/// For requests that the daemon answers from memory. A daemon that is starting may take half of it.
const QUICK: Duration = Duration::from_secs(15);

pub struct Client {
    socket: PathBuf,
    pub token: String,
}

/// An answer that is not a success.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refused {
    message: String,
    /// Some routes say more than their message does.
    pub body: Value,
}

/// One segment of a path, or one value in a query.
pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

/// `cwd=…`, which names the caller's project.
pub fn cwd_query() -> Result<String> {
    let cwd = std::env::current_dir().context("the working directory is gone")?;
    Ok(format!("cwd={}", encode(cwd.to_str().context("the working directory's path is not UTF-8")?)))
}

/// A path as the daemon needs it.
pub fn absolute(path: &Path) -> Result<String> {
    std::path::absolute(path)?.into_os_string().into_string().ok().context("the path is not UTF-8")
}

impl Client {
    /// The daemon that drives this process's agent, with the credential of that session.
    pub fn of_session() -> Option<Self> {
        Some(Self { socket: std::env::var_os(SOCKET_VARIABLE)?.into(), token: std::env::var(TOKEN_VARIABLE).ok()? })
    }

    /// The home's daemon, if one is listening.
    pub fn find(places: &Places) -> Result<Option<Self>> {
        let pointer = places.socket_pointer();
        let read = files::optional(files::read(&pointer, 8192))
            .with_context(|| format!("cannot read {}", pointer.display()))?;
        let Some(socket) = read.map(OsString::from_vec).map(PathBuf::from) else { return Ok(None) };
        if !socket::is_served(&socket).with_context(|| format!("cannot connect to {}", socket.display()))? {
            return Ok(None);
        }
        let token = files::read_text(&places.token(), 4096)
            .with_context(|| format!("cannot read {}", places.token().display()))?;
        Ok(Some(Self { socket, token: token.trim().to_owned() }))
    }

    pub fn connect(&self) -> Result<UnixStream> {
        socket::connect(&self.socket)
            .with_context(|| format!("cannot connect to the daemon at {}", self.socket.display()))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        quickly(async { parse(self.open(Request::get(path), Vec::new()).await?).await }).await
    }

    /// For a request that may take as long as a child does. The daemon bounds that wait, so all
    /// that is checked here is that the daemon is awake.
    async fn patiently<T: DeserializeOwned>(&self, method: Method, path: &str, body: Vec<u8>) -> Result<T> {
        self.get::<IgnoredAny>("/health").await?;
        parse(self.open(Request::builder().method(method).uri(path), body).await?).await
    }

    /// A request without a body, which may take as long as a child does.
    pub async fn ask<T: DeserializeOwned>(&self, method: Method, path: &str) -> Result<T> {
        self.patiently(method, path, Vec::new()).await
    }

    /// Posts a wire type, which may take as long as a child does.
    pub async fn submit<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.patiently(Method::POST, path, serde_json::to_vec(body)?).await
    }

    /// The same for a change to a part of something.
    pub async fn amend<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.patiently(Method::PATCH, path, serde_json::to_vec(body)?).await
    }

    /// A change that is refused unless its subject is still at this version.
    pub async fn patch<T: DeserializeOwned>(&self, path: &str, version: u64, body: &impl Serialize) -> Result<T> {
        let request = Request::patch(path).header("if-match", format!("\"{version}\""));
        quickly(async { parse(self.open(request, serde_json::to_vec(body)?).await?).await }).await
    }

    pub async fn stream(&self, path: &str) -> Result<Incoming> {
        quickly(self.open(Request::get(path), Vec::new())).await
    }

    async fn open(&self, request: hyper::http::request::Builder, body: Vec<u8>) -> Result<Incoming> {
        let stream = self.connect()?;
        stream.set_nonblocking(true)?;
        let stream = hyper_util::rt::TokioIo::new(tokio::net::UnixStream::from_std(stream)?);
        let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
        tokio::spawn(connection);
        let request = request
            .header("host", "localhost")
            .header("user-agent", crate::wire::CLI_AGENT)
            .header("authorization", format!("Bearer {}", self.token))
            .body(Full::new(Bytes::from(body)))?;
        let response =
            sender.send_request(request).await.map_err(|_| anyhow!("the daemon ended before it answered"))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response.into_body());
        }
        if status == hyper::StatusCode::UNAUTHORIZED {
            bail!("the daemon on {} is not this home's: it refused the token", self.socket.display());
        }
        let body: Value = parse(response.into_body()).await.unwrap_or_default();
        let message =
            ErrorAnswer::deserialize(&body).map_or_else(|_| status.as_str().to_owned(), ErrorAnswer::into_message);
        Err(Refused { message, body }.into())
    }
}

async fn quickly<T>(request: impl Future<Output = Result<T>>) -> Result<T> {
    let late =
        |_| anyhow!("the daemon did not answer within {}; it may be suspended", crate::util::time::seconds(QUICK));
    tokio::time::timeout(QUICK, request).await.map_err(late)?
}

async fn parse<T: DeserializeOwned>(body: Incoming) -> Result<T> {
    let body = body.collect().await.context("the daemon ended before it had answered")?.to_bytes();
    serde_json::from_slice(&body).context("the daemon's answer is not what this version expects")
}
