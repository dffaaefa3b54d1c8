//! Signing browsers in and out. Each gets a credential of its own, so none of them ever holds the daemon's token.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use actix_web::HttpRequest;
use actix_web::dev::RequestHead;
use actix_web::http::{StatusCode, header};
use actix_web::web::{Data, Path};
use tokio_util::sync::CancellationToken;

use super::input::Body;
use super::output::{Answer, Json};
use super::reply::{self, ApiError};
use super::{Api, guard};
use crate::actors::store::Store;
use crate::domain::browsers::{self, Browser, MOST_BROWSERS};
use crate::util::refusal::{Refusable, Refusal, require};
use crate::util::{ids, time};
use crate::wire::Empty;
use crate::wire::page::{BrowserList, SignIn, SignInCode, SignedIn, SignedInBrowser};

const CODE_LIFE: Duration = Duration::from_secs(120);
const MOST_CODES: usize = 64;
const SIGN_IN_LIMIT: usize = 1024;

struct Admitted {
    browser: Browser,
    /// Ends its streams.
    tenure: CancellationToken,
}

pub struct Browsers {
    /// One-time codes that have not been used, oldest first.
    codes: RefCell<VecDeque<(String, Instant)>>,
    /// Oldest first.
    admitted: RefCell<Vec<Admitted>>,
    closing: CancellationToken,
}

impl Browsers {
    /// Those that were signed in under this token.
    pub async fn load(store: &Store, token: &str, closing: CancellationToken) -> anyhow::Result<Self> {
        let browsers = Self { codes: RefCell::default(), admitted: RefCell::default(), closing };
        let issuer = ids::digest(token);
        for browser in store.run(|database| database.browsers()).await? {
            if browser.issuer == issuer {
                browsers.admit(browser);
            }
        }
        Ok(browsers)
    }

    /// If the request shows a browser's credential, this is cancelled when that credential ends.
    pub(super) fn tenure_of(&self, request: &RequestHead) -> Option<CancellationToken> {
        let shown = ids::digest(guard::bearer(request)?);
        let admitted = self.admitted.borrow();
        admitted.iter().find(|known| known.browser.credential == shown).map(|known| known.tenure.clone())
    }

    /// For a token that has been replaced.
    pub(super) fn dismiss_all(&self) {
        self.codes.borrow_mut().clear();
        self.dismiss(|_| true);
    }

    fn admit(&self, browser: Browser) {
        let mut admitted = self.admitted.borrow_mut();
        if admitted.len() >= MOST_BROWSERS {
            admitted.remove(0).tenure.cancel();
        }
        admitted.push(Admitted { browser, tenure: self.closing.child_token() });
    }

    fn dismiss(&self, is_meant: impl Fn(&Browser) -> bool) {
        for dismissed in self.admitted.borrow_mut().extract_if(.., |known| is_meant(&known.browser)) {
            dismissed.tenure.cancel();
        }
    }

    /// Says whether the code was good.
    fn redeem(&self, code: &str) -> bool {
        let mut codes = self.codes.borrow_mut();
        let position = codes.iter().position(|(known, _)| ids::same_secret(code.as_bytes(), known));
        position.and_then(|at| codes.remove(at)).is_some_and(|(_, made)| made.elapsed() < CODE_LIFE)
    }
}

pub async fn new_code(api: Data<Api>, request: HttpRequest) -> Answer<SignInCode> {
    // Otherwise a credential could have an heir that outlasts its revocation.
    let is_browser = api.browsers.tenure_of(request.head()).is_some();
    require!(!is_browser, Forbidden, "A browser cannot sign in another. Run `mainstay open`.");
    let code = ids::secret();
    let mut codes = api.browsers.codes.borrow_mut();
    if codes.len() >= MOST_CODES {
        codes.pop_front();
    }
    codes.push_back((code.clone(), Instant::now()));
    let url = format!("{}/#code={code}", api.about.endpoint);
    Ok(Json(SignInCode { code, url }))
}

pub async fn sign_in(api: Data<Api>, request: HttpRequest, body: Body<SignIn, SIGN_IN_LIMIT>) -> Answer<SignedIn> {
    let SignIn { code } = body.read().await?;
    // A rotation of the token comes wholly before this, or wholly after it.
    let _only = api.token_files.lock().await;
    if !api.browsers.redeem(&code) {
        let why = "That link has been used, or has expired. Run `mainstay open` again.";
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, why));
    }
    // A browser that is signed in already keeps its credential, so that each is listed once.
    if let Some(shown) = guard::bearer(request.head()) {
        let digest = ids::digest(shown);
        if let Some(known) = api.browsers.admitted.borrow().iter().find(|known| known.browser.credential == digest) {
            return Ok(Json(SignedIn { id: known.browser.id.clone(), token: shown.to_owned() }));
        }
    }
    let token = ids::secret();
    let user_agent = request.headers().get(header::USER_AGENT).and_then(|value| value.to_str().ok());
    let browser = Browser {
        id: ids::fresh(),
        credential: ids::digest(&token),
        issuer: ids::digest(api.token.borrow().as_str()),
        name: browsers::name_of(user_agent.unwrap_or_default()).into(),
        signed_in_at: time::now(),
    };
    let stored = browser.clone();
    api.services.store.run(move |database| database.save_browser(&stored)).await?;
    let id = browser.id.clone();
    api.browsers.admit(browser);
    Ok(Json(SignedIn { id, token }))
}

pub async fn list(api: Data<Api>) -> Json<BrowserList> {
    let admitted = api.browsers.admitted.borrow();
    Json(BrowserList { browsers: admitted.iter().map(|known| SignedInBrowser::from(&known.browser)).collect() })
}

pub async fn revoke(api: Data<Api>, id: Path<String>) -> Answer<Empty> {
    reply::detached(sign_out(api, id.into_inner())).await?;
    Ok(Json(Empty {}))
}

async fn sign_out(api: Data<Api>, id: String) -> Refusable {
    if !api.browsers.admitted.borrow().iter().any(|known| known.browser.id == id) {
        return Err(Refusal::unknown("browser", &id));
    }
    let stored = id.clone();
    api.services.store.run(move |database| database.delete_browser(&stored)).await?;
    api.browsers.dismiss(|browser| browser.id == id);
    // The hub does not know whose each stream is. Every other subscriber resumes from its cursor.
    drop(api.services.events.close());
    Ok(())
}
