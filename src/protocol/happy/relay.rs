//! The relay's HTTP routes. Every answer is bounded in size and in time.

use std::time::Duration;

use anyhow::{Context, ensure};
use reqwest::header::{self, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Upgraded, Url, redirect};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::Trouble;
use super::account::Encryption;
use super::crypto::Key;
use crate::platform::Environment;
use crate::protocol::mcp::remote::proxy;
use crate::util::json::{Lenient, present};
use crate::util::secrets::{self, Secret};
use crate::util::time::Millis;

pub const PUBLIC_RELAY: &str = "https://api.cluster-fluster.com";
/// The relay takes no more messages in one request.
pub const MOST_IN_BATCH: usize = 100;
pub const LARGEST_ATTACHMENT: usize = 10 << 20;
const LARGEST_ANSWER: usize = 8 << 20;
const LARGEST_REFUSAL: usize = 16 << 10;
const PATIENCE: Duration = Duration::from_secs(30);
const ATTACHMENT_PATIENCE: Duration = Duration::from_secs(120);
const MOST_REDIRECTS: usize = 3;

/// How the daemon names itself to the relay.
pub fn client_name() -> String {
    format!("mainstay/{}", crate::VERSION)
}

#[derive(Clone)]
pub struct Relay {
    url: Url,
    client: Client,
    token: String,
    /// Keeps the token masked in logs and in the record of calls.
    _secret: Option<Secret>,
}

#[derive(Deserialize)]
#[serde(tag = "state", rename_all = "lowercase")]
pub enum Approval {
    Requested,
    Authorized { token: String, response: String },
}

/// A machine or a session, as the relay has it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub id: String,
    pub metadata: String,
    pub metadata_version: u64,
    #[serde(alias = "agentState", alias = "daemonState")]
    pub state: Option<String>,
    #[serde(alias = "agentStateVersion", alias = "daemonStateVersion")]
    pub state_version: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewMessage {
    /// The relay stores only the first message that has it.
    pub local_id: String,
    pub content: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    /// Counts from 1 in each session, for both directions together.
    pub seq: u64,
    pub created_at: Millis,
    #[serde(default)]
    content: Value,
}

impl Message {
    pub fn sealed(&self) -> &str {
        self.content["c"].text()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    pub messages: Vec<Message>,
    #[serde(default)]
    pub has_more: bool,
}

/// The relay's address in the one form in which it is stored, compared and shown.
pub fn check_address(address: &str) -> anyhow::Result<String> {
    let url = Url::parse(address.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.context("The relay's address must be a URL that begins with https:// or http://.")?;
    let is_plain = url.username().is_empty() && url.password().is_none() && url.query().or(url.fragment()).is_none();
    ensure!(is_plain, "The relay's address must have no user, query or fragment.");
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

impl Relay {
    /// This reads the system's certificates. Pairing is done with an empty token.
    pub fn new(address: &str, token: &str, environment: &Environment) -> anyhow::Result<Self> {
        let url = Url::parse(&check_address(address)?)?;
        // A redirect to another origin, as for an attachment, is followed without the token.
        let mut client = Client::builder()
            .http1_only()
            .https_only(url.scheme() == "https")
            .redirect(redirect::Policy::limited(MOST_REDIRECTS))
            .pool_max_idle_per_host(4)
            .no_proxy();
        if let Some(proxy) = proxy(&url, environment)? {
            client = client.proxy(proxy);
        }
        Ok(Self { url, client: client.build()?, token: token.to_owned(), _secret: secrets::learn(token) })
    }

    pub(super) fn token(&self) -> &str {
        &self.token
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(path);
        self.request_to(method, url)
    }

    fn request_to(&self, method: Method, url: Url) -> RequestBuilder {
        let takes_token = url.origin() == self.url.origin() && !self.token.is_empty();
        let request = self.client.request(method, url).timeout(PATIENCE).header("x-happy-client", client_name());
        if takes_token { request.bearer_auth(&self.token) } else { request }
    }

    async fn get(&self, path: &[&str], query: &str) -> Result<Response, Trouble> {
        self.send_with_query(self.request(Method::GET, path), query).await
    }

    async fn send_with_query(&self, request: RequestBuilder, query: &str) -> Result<Response, Trouble> {
        let mut request = request.build()?;
        request.url_mut().set_query(Some(query));
        Ok(self.client.execute(request).await?)
    }

    async fn post<T: DeserializeOwned>(&self, path: &[&str], body: Value) -> Result<T, Trouble> {
        let request = self.request(Method::POST, path).header(header::CONTENT_TYPE, "application/json");
        decode(request.body(present(body).to_string()).send().await?).await
    }

    /// Asks the phone for access, or asks whether it has answered.
    pub async fn ask_for_access(&self, public_key: &Key) -> Result<Approval, Trouble> {
        self.post(&["v1", "auth", "request"], json!({"publicKey": public_key, "supportsV2": true})).await
    }

    /// Finds the machine, or else creates it.
    pub async fn open_machine(&self, id: &str, encryption: &Encryption, metadata: &Value) -> Result<Record, Trouble> {
        #[derive(Deserialize)]
        struct Answer {
            machine: Record,
        }
        let metadata = encryption.cipher.seal(metadata);
        let body = json!({"id": id, "metadata": metadata, "dataEncryptionKey": encryption.wrapped_key});
        Ok(self.post::<Answer>(&["v1", "machines"], body).await?.machine)
    }

    /// Finds the session that has the tag, or else creates it.
    pub async fn open_session(&self, tag: &str, encryption: &Encryption, metadata: &Value) -> Result<Record, Trouble> {
        #[derive(Deserialize)]
        struct Answer {
            session: Record,
        }
        let metadata = encryption.cipher.seal(metadata);
        let body = json!({"tag": tag, "metadata": metadata, "dataEncryptionKey": encryption.wrapped_key});
        Ok(self.post::<Answer>(&["v1", "sessions"], body).await?.session)
    }

    /// Fails with [`Trouble::SessionGone`] if the relay does not have it.
    pub async fn require_session(&self, session: &str) -> Result<(), Trouble> {
        let no_messages = self.get(&["v3", "sessions", session, "messages"], "before_seq=1&limit=1").await?;
        decode::<Page>(no_messages).await.map(drop)
    }

    pub async fn archive_session(&self, session: &str) -> Result<(), Trouble> {
        self.post::<IgnoredAny>(&["v1", "sessions", session, "archive"], json!({})).await.map(drop)
    }

    pub async fn delete_session(&self, session: &str) -> Result<(), Trouble> {
        let response = self.request(Method::DELETE, &["v1", "sessions", session]).send().await?;
        decode::<IgnoredAny>(response).await.map(drop)
    }

    /// Returns the `seq` of each, in ascending order.
    pub async fn send(&self, session: &str, messages: &[NewMessage]) -> Result<Vec<u64>, Trouble> {
        let stored: Page = self.post(&["v3", "sessions", session, "messages"], json!({"messages": messages})).await?;
        Ok(stored.messages.iter().map(|message| message.seq).collect())
    }

    pub async fn messages_after(&self, session: &str, seq: u64, limit: usize) -> Result<Page, Trouble> {
        let query = format!("after_seq={seq}&limit={limit}");
        decode(self.get(&["v3", "sessions", session, "messages"], &query).await?).await
    }

    /// The attachment as it is stored, encrypted.
    pub async fn download(&self, session: &str, reference: &str) -> Result<Vec<u8>, Trouble> {
        let path = ["v1", "sessions", session, "attachments", "request-download"];
        let answer: Value = self.post(&path, json!({"ref": reference})).await?;
        let url = self.url.join(answer["downloadUrl"].text()).map_err(|_| unreadable())?;
        let response = self.request_to(Method::GET, url).timeout(ATTACHMENT_PATIENCE).send().await?;
        // This may be some storage, whose refusal says nothing of the token or the session.
        if !response.status().is_success() {
            return Err(trouble_of(response.status()));
        }
        read(response, LARGEST_ATTACHMENT).await
    }

    /// The relay and the phone's push service read all of it.
    pub async fn push(&self, session: &str, kind: &str, text: &'static str) -> Result<(), Trouble> {
        let data = json!({"sessionId": session, "url": format!("/session/{session}")});
        let body = json!({"kind": kind, "title": "Mainstay", "body": text, "data": data});
        self.post::<IgnoredAny>(&["v1", "sessions", session, "push-event"], body).await.map(drop)
    }

    /// A connection on which WebSocket frames follow. The HTTP client makes it, for its TLS and its proxy.
    pub(super) async fn upgrade(&self) -> Result<Upgraded, Trouble> {
        let key = generate_key();
        let request = self
            .request(Method::GET, &["v1", "updates", ""])
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, &key);
        let response = self.send_with_query(request, "EIO=4&transport=websocket").await?;
        let accepted = response.headers().get(header::SEC_WEBSOCKET_ACCEPT).map(HeaderValue::as_bytes);
        if accepted != Some(derive_accept_key(key.as_bytes()).as_bytes()) {
            return Err(Trouble::Failed(format!("the relay has answered {} to a WebSocket", response.status())));
        }
        Ok(response.upgrade().await?)
    }
}

fn unreadable() -> Trouble {
    Trouble::Failed("the relay's answer cannot be read".into())
}

fn trouble_of(status: StatusCode) -> Trouble {
    let may_pass = matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
    let rejected = Trouble::Rejected(status);
    if status.is_client_error() && !may_pass { rejected } else { Trouble::Failed(rejected.to_string()) }
}

async fn read(mut response: Response, limit: usize) -> Result<Vec<u8>, Trouble> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Err(Trouble::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

async fn decode<T: DeserializeOwned>(response: Response) -> Result<T, Trouble> {
    let status = response.status();
    if status.is_success() {
        return serde_json::from_slice(&read(response, LARGEST_ANSWER).await?).map_err(|_| unreadable());
    }
    let refusal: Value =
        serde_json::from_slice(&read(response, LARGEST_REFUSAL).await.unwrap_or_default()).unwrap_or_default();
    Err(match status {
        StatusCode::UNAUTHORIZED => Trouble::Refused,
        // Whatever stands in front of a relay that is down may answer 404 too.
        StatusCode::NOT_FOUND if refusal["error"].text().starts_with("Session not found") => Trouble::SessionGone,
        _ => trouble_of(status),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_a_plain_http_url() {
        for (given, expected) in [
            (" https://Relay.example// ", Some("https://relay.example")),
            ("http://127.0.0.1:3005/happy/", Some("http://127.0.0.1:3005/happy")),
            ("relay.example", None),
            ("ws://relay.example", None),
            ("https://ada:secret@relay.example", None),
            ("https://relay.example?key=1", None),
        ] {
            assert_eq!(check_address(given).ok().as_deref(), expected, "{given}");
        }
    }
}
