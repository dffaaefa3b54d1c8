//! A sign-in through the browser. It is stored once for a server's URL, and serves every instance and agent.

mod refusals;
mod sign_in;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, CredentialStore, InMemoryCredentialStore,
    OAuthClientConfig, StoredCredentials, WWWAuthenticateParams,
};
use serde::{Deserialize, Serialize};

use super::oauth::{self, Grant, RENEW_AT, RETRY_AFTER, Rejection, patiently};
use super::revocation;
use crate::config::Places;
use crate::util::{files, ids, secrets, time};
pub use refusals::{awaited, moved_to};

const FILE_LIMIT: u64 = 1 << 20;

/// How long a request waits for a refresh while its token is still valid.
const EARLY_PATIENCE: Duration = Duration::from_secs(3);
/// Beside `invalid_grant`, the OAuth errors that only a new login mends. The server has forgotten the client.
const REFUSALS_OF_CLIENT: [&str; 2] = ["invalid_client", "unauthorized_client"];

/// A refresh token may be good for one use, so the instances of a server take turns.
static REFRESHING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

#[derive(Clone)]
pub struct Login {
    pub url: String,
    file: PathBuf,
    through_proxy: Option<reqwest::Client>,
    /// The file's token, once the file has been read.
    current: Arc<Mutex<Option<Option<Token>>>>,
}

#[derive(Clone)]
struct Token {
    value: String,
    /// By the wall clock, which goes on while a laptop sleeps.
    renew_at: Option<time::Millis>,
    expires_at: Option<time::Millis>,
}

impl Token {
    fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|at| at <= time::now())
    }

    /// The same token for a while longer, unless it has expired.
    fn postponed(self) -> Option<Self> {
        let now = time::now();
        let end = self.expires_at.filter(|end| now < *end)?;
        Some(Self { renew_at: Some(end.min(now + time::millis(RETRY_AFTER))), ..self })
    }
}

/// How far a sign-out went.
#[derive(Clone, Copy, PartialEq)]
pub enum SignedOut {
    NoLogin,
    /// The tokens are deleted, and the server offers no way to revoke them.
    Forgotten,
    Revoked,
}

/// An OAuth client.
#[derive(Serialize, Deserialize)]
pub struct Identity {
    pub id: String,
    pub secret: Option<String>,
}

/// This is stored: add fields, and never rename one.
#[derive(Serialize, Deserialize)]
struct Stored {
    client: Identity,
    callback: String,
    /// What led to the authorization server.
    challenge: Option<String>,
    credentials: StoredCredentials,
    /// The authorization server as it last described itself, for when it does not.
    #[serde(default)]
    metadata: Option<AuthorizationMetadata>,
    /// Scopes that the server has missed since, for the next login to ask for.
    #[serde(default)]
    wanted: BTreeSet<String>,
}

impl Stored {
    fn grant(&self) -> Option<Grant> {
        Grant::of(self.credentials.token_response.as_ref()?).ok()
    }

    /// So that the record of calls masks them.
    fn make_secrets_known(&self) {
        let tokens = self.grant().into_iter().flat_map(|grant| [Some(grant.access_token), grant.refresh_token]);
        for secret in tokens.chain([self.client.secret.clone()]).flatten() {
            secrets::learn(&secret);
        }
    }

    fn token(&self) -> Option<Token> {
        let Grant { access_token, expires_in, .. } = self.grant()?;
        let after = |share: f64| {
            Some(self.credentials.token_received_at? * 1000 + (f64::from(expires_in?) * share * 1000.0) as u64)
        };
        Some(Token { value: access_token, renew_at: after(RENEW_AT), expires_at: after(1.0) })
    }

    /// The tokens go to no other authorization server than the one that gave them.
    fn came_from(&self, metadata: &AuthorizationMetadata) -> bool {
        let issuer = self.credentials.issuer.as_ref();
        issuer.is_some_and(|issuer| metadata.issuer.as_ref() == Some(issuer) || metadata.token_endpoint == *issuer)
    }
}

pub fn advice(name: &str) -> String {
    format!("Run `mainstay mcp login {}`", shlex::try_quote(name).unwrap_or_default())
}

/// A write waits for the disk, which the actors' thread must not.
async fn write_off_thread(file: PathBuf, content: Vec<u8>) -> Result<()> {
    tokio::task::spawn_blocking(move || files::write_private(&file, &content)).await?
}

impl Login {
    pub fn new(places: &Places, url: &str, through_proxy: Option<reqwest::Client>) -> Self {
        let file = places.logins().join(format!("{:.32}.json", ids::digest(url)));
        Self { url: url.to_owned(), file, through_proxy, current: Arc::default() }
    }

    fn read(&self) -> Option<Stored> {
        serde_json::from_slice(&files::read(&self.file, FILE_LIMIT).ok()?).ok().inspect(Stored::make_secrets_known)
    }

    async fn write(&self, stored: &Stored) -> Result<()> {
        stored.make_secrets_known();
        write_off_thread(self.file.clone(), serde_json::to_vec(stored)?).await
    }

    pub fn exists(&self) -> bool {
        self.read().is_some_and(|stored| stored.token().is_some())
    }

    /// Deletes the tokens, and then has their server revoke them. After an error from that, they are deleted all the same.
    pub async fn sign_out(&self) -> Result<SignedOut> {
        let stored = self.read();
        self.clear_refusal();
        if files::optional(std::fs::remove_file(&self.file))?.is_none() {
            return Ok(SignedOut::NoLogin);
        }
        let Some((grant, stored)) = stored.and_then(|stored| Some((stored.grant()?, stored))) else {
            return Ok(SignedOut::Forgotten);
        };
        let revoke = async {
            let (_, metadata) = self.issuer_of(&stored).await?;
            revocation::revoke(&metadata, &stored.client, &grant, self.through_proxy.clone()).await
        };
        let is_revoked = patiently(revoke).await.context(
            "its tokens are deleted here, but could not be revoked. Withdraw Mainstay's access in your account there",
        )?;
        Ok(if is_revoked { SignedOut::Revoked } else { SignedOut::Forgotten })
    }

    /// The token to send. There is none without a login, or once the login has lapsed.
    pub async fn token(&self, rejection: Option<Rejection>) -> Result<Option<String>> {
        let rejected = rejection.map(|rejection| rejection.token);
        let is_rejected = move |token: Option<&Token>| rejected == Some(token.map(|token| token.value.clone()));
        let known = self.current.lock().clone();
        if let Some(current) = &known
            && !is_rejected(current.as_ref())
            && !current.as_ref().is_some_and(Token::is_due)
        {
            return Ok(current.clone().map(|token| token.value));
        }
        let is_first = known.is_none();
        let last = known.unwrap_or_else(|| self.read()?.token());
        let spare = last.filter(|token| token.is_due() && !is_rejected(Some(token))).and_then(Token::postponed);
        if spare.is_some() {
            // Other requests go on with it meanwhile.
            *self.current.lock() = Some(spare.clone());
        }
        // In a task of its own, so that a generation that ends cannot lose the new refresh token.
        let this = self.clone();
        let renew = tokio::spawn(async move {
            let _turn = REFRESHING.lock().await;
            let stored = this.read();
            // A request from before the login can be refused after it. A server that refuses this token says so again.
            if is_first && stored.as_ref().is_some_and(|stored| stored.wanted.is_empty() && stored.token().is_some()) {
                this.clear_refusal();
            }
            let token = match stored.and_then(|stored| Some((stored.token()?, stored))) {
                Some((token, stored)) if is_rejected(Some(&token)) => patiently(this.refresh(stored, None)).await?,
                Some((token, stored)) if token.is_due() => patiently(this.refresh(stored, token.postponed())).await?,
                good => good.map(|(token, _)| token),
            };
            *this.current.lock() = Some(token.clone());
            anyhow::Ok(token.map(|token| token.value))
        });
        let Some(spare) = spare else { return renew.await? };
        match tokio::time::timeout(EARLY_PATIENCE, renew).await {
            Ok(Ok(Ok(renewed))) => Ok(renewed),
            _ => Ok(Some(spare.value)),
        }
    }

    /// Only the authorization server's refusal ends the login. `spare` is what is left of one that cannot be refreshed.
    async fn refresh(&self, mut stored: Stored, spare: Option<Token>) -> Result<Option<Token>> {
        if stored.grant().is_none_or(|grant| grant.refresh_token.is_none()) {
            return Ok(spare);
        }
        let (mut manager, metadata) = self.issuer_of(&stored).await?;
        stored.metadata = Some(metadata);
        let store = InMemoryCredentialStore::new();
        store.save(stored.credentials.clone()).await?;
        manager.set_credential_store(store.clone());
        let mut client = OAuthClientConfig::new(&stored.client.id, &stored.callback);
        client.client_secret = stored.client.secret.clone();
        manager.configure_client(client)?;
        match manager.refresh_token().await {
            Ok(_) => stored.credentials = store.load().await?.context("the new token was not kept")?,
            Err(AuthError::TokenRefreshRejected(_)) => stored.credentials.token_response = None,
            Err(AuthError::TokenRefreshFailed(why)) => match error_code(&why) {
                Some(code) if REFUSALS_OF_CLIENT.contains(&code) => stored.credentials.token_response = None,
                // The server's description is left out, since it may quote the token.
                code => bail!("its token could not be refreshed: {}", code.unwrap_or(&why)),
            },
            Err(error) => return Err(error.into()),
        }
        // Unless the user has signed out meanwhile.
        if !self.file.exists() {
            return Ok(None);
        }
        self.write(&stored).await?;
        Ok(stored.token())
    }

    /// The authorization server that gave the tokens, as it describes itself now, or else as it last did.
    async fn issuer_of(&self, stored: &Stored) -> Result<(AuthorizationManager, AuthorizationMetadata)> {
        let mut manager = oauth::manager(&self.url, self.through_proxy.clone()).await?;
        let metadata =
            match (manager.resolve_metadata_from_challenge(stored.challenge.as_deref()).await, &stored.metadata) {
                (Ok(found), _) if found.source.is_discovered() && stored.came_from(&found.metadata) => found.metadata,
                (_, Some(last)) => last.clone(),
                (Ok(guessed), None) if stored.came_from(&guessed.metadata) => guessed.metadata,
                (Ok(_), None) => {
                    bail!("it does not name the authorization server of its login. If that has moved, log in again")
                }
                (Err(error), None) => return Err(error.into()),
            };
        manager.set_metadata(metadata.clone());
        Ok((manager, metadata))
    }

    /// Takes note of a 403, and says whether a wider login would mend it.
    pub async fn misses_scope(&self, challenge: &str) -> bool {
        let said = self.url.parse().map(|url| WWWAuthenticateParams::parse(challenge, &url));
        let Some(said) = said.ok().filter(WWWAuthenticateParams::is_insufficient_scope) else { return false };
        let this = self.clone();
        // In turn with refreshes, and to its end, so that it never writes an old token over a new one.
        let note = tokio::spawn(async move {
            let _turn = REFRESHING.lock().await;
            let mut stored = this.read()?;
            let scopes = said.scope.iter().flat_map(|scopes| scopes.split_whitespace());
            stored.wanted.extend(scopes.take(256).map(str::to_owned));
            this.write(&stored).await.ok()
        });
        matches!(note.await, Ok(Some(())))
    }
}

/// The `error` of an OAuth error response, which the library passes on only as part of a sentence.
fn error_code(failure: &str) -> Option<&str> {
    failure.strip_prefix("Server returned error response: ")?.split([':', ' ']).next()
}
