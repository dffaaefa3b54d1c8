//! Where a remote server is, and how requests to it are signed.

use std::ffi::OsStr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Response, StatusCode, Url, redirect};

use super::challenge::challenge;
use super::sse;
use crate::config::Places;
use crate::config::servers::Http;
use crate::platform::Environment;
use crate::protocol::mcp::login::{Login, advice};
use crate::protocol::mcp::oauth::{ClientCredentials, Rejection};
use crate::protocol::mcp::{jsonrpc, protocol};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_REDIRECTS: usize = 5;
pub(super) const ACCEPTED: HeaderValue = HeaderValue::from_static("application/json, text/event-stream");

/// Where its tokens come from.
enum Tokens {
    /// The configuration has one, in a header.
    Given,
    Client(Box<ClientCredentials>),
    Login(Login),
}

/// What does not change during a connection. Making it reads certificates, which blocks.
pub struct Settings {
    name: String,
    pub(super) client: Client,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    tokens: Tokens,
    pub secrets: Vec<String>,
}

impl Settings {
    pub fn new(name: &str, http: &Http, environment: &Environment, places: &Places) -> Result<Self> {
        let require = |name: &String| {
            variable(environment, name)
                .map(str::to_owned)
                .with_context(|| format!("the variable {name} is not set, or is empty"))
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
        if let Some(proxy) = proxy(&url, environment)? {
            client = client.proxy(proxy);
        }
        let through_proxy = through_proxy(&url, environment)?;
        let tokens = match (&http.client_id_variable, &http.client_secret_variable) {
            (Some(id), Some(secret)) => {
                secrets.push(require(secret)?);
                Tokens::Client(Box::new(ClientCredentials::new(
                    &http.url,
                    require(id)?,
                    require(secret)?,
                    http.scopes.clone(),
                    through_proxy,
                )))
            }
            (None, None) if headers.contains_key(header::AUTHORIZATION) => Tokens::Given,
            (None, None) => Tokens::Login(Login::new(places, &http.url, through_proxy)),
            _ => bail!("oauth_client_id_env_var and oauth_client_secret_env_var must be given together"),
        };
        if !matches!(tokens, Tokens::Login(_)) {
            Login::new(places, &http.url, None).clear_refusal();
        }
        Ok(Self { name: name.to_owned(), client: client.build()?, url, headers, tokens, secrets })
    }

    pub fn login(&self) -> Option<&Login> {
        if let Tokens::Login(login) = &self.tokens { Some(login) } else { None }
    }

    pub(super) async fn token(&self, rejection: Option<Rejection>) -> Result<Option<String>> {
        match &self.tokens {
            Tokens::Given => Ok(None),
            Tokens::Client(credentials) => credentials.token(rejection).await,
            Tokens::Login(login) => login.token(rejection).await,
        }
    }

    /// A phrase about a refusal that a login would mend.
    pub(super) async fn wants_login(&self, response: &Response) -> Option<String> {
        let login = self.login()?;
        let challenge = challenge(response);
        let what = match response.status() {
            // With a header of its own and no challenge, it is that header which is wrong.
            StatusCode::UNAUTHORIZED if challenge.is_some() || self.headers.is_empty() => "a login",
            StatusCode::FORBIDDEN if login.misses_scope(challenge.as_ref()?).await => "a login with more permissions",
            _ => return None,
        };
        login.note_refusal(&self.name, challenge).await;
        Some(format!("needs {what}. {}", advice(&self.name)))
    }

    /// What the server says to a greeting without a token.
    pub async fn challenge(&self) -> Result<Option<String>> {
        let params = serde_json::json!({"protocolVersion": protocol::LEGACY[0], "capabilities": {}, "clientInfo": protocol::identity()});
        let request = self.client.post(self.url.clone()).headers(self.headers.clone()).header(header::ACCEPT, ACCEPTED);
        let request =
            request.header(header::CONTENT_TYPE, "application/json").body(jsonrpc::request(0, "initialize", params));
        let response = request.timeout(2 * CONNECT_TIMEOUT).send().await.map_err(reqwest::Error::without_url)?;
        if !sse::REFUSALS.contains(&response.status()) {
            return Ok(challenge(&response));
        }
        // A server of HTTP+SSE may guard only its stream.
        let request = self.client.get(self.url.clone()).headers(self.headers.clone()).headers(sse::stream_headers());
        let stream = request.timeout(CONNECT_TIMEOUT).send().await.ok();
        Ok(challenge(&response).or_else(|| challenge(&stream?)))
    }
}

fn variable<'a>(environment: &'a Environment, name: &str) -> Option<&'a str> {
    environment.get(OsStr::new(name))?.to_str().map(str::trim).filter(|value| !value.is_empty())
}

/// The proxy that the user's variables name for a URL.
pub fn proxy(url: &Url, environment: &Environment) -> Result<Option<reqwest::Proxy>> {
    let either_case = |name: &str| variable(environment, name).or_else(|| variable(environment, &name.to_uppercase()));
    let Some(proxy) = either_case(&format!("{}_proxy", url.scheme())) else { return Ok(None) };
    let direct = format!("localhost,127.0.0.0/8,::1,{}", either_case("no_proxy").unwrap_or_default());
    let proxy = reqwest::Proxy::all(proxy).map_err(|_| anyhow!("the proxy variable is not a URL"))?;
    Ok(Some(proxy.no_proxy(reqwest::NoProxy::from_string(&direct))))
}

/// A client for a server's authorization server, if the user has a proxy.
pub fn through_proxy(url: &Url, environment: &Environment) -> Result<Option<Client>> {
    let Some(proxy) = proxy(url, environment)? else { return Ok(None) };
    Ok(Some(Client::builder().redirect(redirect::Policy::none()).proxy(proxy).build()?))
}

pub(super) fn bearer(token: &str) -> Option<HeaderValue> {
    // Every token passes here, also one that a login has just renewed.
    crate::util::secrets::learn(token);
    let mut value = HeaderValue::try_from(format!("Bearer {token}")).ok()?;
    value.set_sensitive(true);
    Some(value)
}
