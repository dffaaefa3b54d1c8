//! Access tokens for a remote server, got with OAuth client credentials and renewed before they expire.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rmcp::transport::auth::{AuthorizationManager, ClientCredentialsConfig};
use serde::Deserialize;
use tokio::sync::Mutex;

/// A token is renewed when this much of its life has passed.
pub(super) const RENEW_AT: f64 = 0.9;
const TIMEOUT: Duration = Duration::from_secs(30);

pub struct ClientCredentials {
    url: String,
    config: ClientCredentialsConfig,
    /// Used in place of rmcp's own client, which knows nothing of the user's proxy.
    through_proxy: Option<reqwest::Client>,
    /// Locked during a renewal, so that requests that arrive together cause one.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    manager: Option<AuthorizationManager>,
    token: Option<(String, Option<Instant>)>,
}

#[derive(Deserialize)]
pub(super) struct Grant {
    pub access_token: String,
    pub expires_in: Option<u32>,
}

impl Grant {
    pub fn of(response: &impl serde::Serialize) -> Result<Self> {
        Ok(serde_json::from_value(serde_json::to_value(response)?)?)
    }
}

/// Finds a server's authorization server.
pub(super) async fn discover(
    url: &str,
    through_proxy: Option<reqwest::Client>,
    challenge: Option<&str>,
) -> Result<AuthorizationManager> {
    // Companies keep their authorization servers at private addresses.
    let mut manager = AuthorizationManager::new_allowing_private_addresses(url).await?;
    through_proxy.map_or(Ok(()), |client| manager.with_client(client))?;
    manager.set_metadata(manager.resolve_metadata_from_challenge(challenge).await?.metadata);
    Ok(manager)
}

pub(super) async fn patiently<T>(exchange: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(TIMEOUT, exchange).await.context("the authorization server did not answer")?
}

/// A 401 answer.
pub struct Rejection {
    pub token: Option<String>,
    /// Its `WWW-Authenticate`, which may say where the authorization server is.
    pub challenge: Option<String>,
}

impl ClientCredentials {
    pub fn new(
        url: &str,
        client_id: String,
        client_secret: String,
        scopes: Vec<String>,
        through_proxy: Option<reqwest::Client>,
    ) -> Self {
        let config =
            ClientCredentialsConfig::ClientSecret { client_id, client_secret, scopes, resource: Some(url.to_owned()) };
        Self { url: url.to_owned(), config, through_proxy, state: Mutex::default() }
    }

    /// The token to send. There is none until the server has asked for one.
    pub async fn token(&self, rejection: Option<Rejection>) -> Result<Option<String>> {
        let mut state = self.state.lock().await;
        let current = state.token.as_ref().map(|(token, _)| token.clone());
        let is_due = state.token.as_ref().and_then(|(_, renew_at)| *renew_at).is_some_and(|at| at <= Instant::now());
        if !is_due && rejection.as_ref().is_none_or(|rejection| rejection.token != current) {
            return Ok(current);
        }
        let renew = self.renew(&mut state, rejection.and_then(|rejection| rejection.challenge));
        patiently(renew).await.map(Some)
    }

    async fn renew(&self, state: &mut State, challenge: Option<String>) -> Result<String> {
        let manager = match state.manager.take() {
            Some(manager) => manager,
            None => {
                let mut manager = discover(&self.url, self.through_proxy.clone(), challenge.as_deref()).await?;
                manager.validate_client_credentials_metadata(&self.config)?;
                manager.configure_client_credentials(&self.config)?;
                manager
            }
        };
        let asked = Instant::now();
        let granted = manager.exchange_client_credentials(&self.config).await?;
        let Grant { access_token, expires_in } = Grant::of(&granted)?;
        let renew_at = expires_in.map(|seconds| asked + Duration::from_secs(seconds.into()).mul_f64(RENEW_AT));
        *state = State { manager: Some(manager), token: Some((access_token.clone(), renew_at)) };
        Ok(access_token)
    }
}
