//! Signing a browser in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::browsers::Browser;
use crate::util::time::Millis;

/// A one-time code.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SignInCode {
    pub code: String,
    /// The page's address, with the code in it.
    pub url: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SignIn {
    pub code: String,
}

/// A credential of the browser's own. On the port it is shown in place of the token.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SignedIn {
    /// The browser's, by which the credential is revoked.
    pub id: String,
    pub token: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SignedInBrowser {
    pub id: String,
    /// Such as Firefox.
    pub name: String,
    pub signed_in_at: Millis,
}

impl From<&Browser> for SignedInBrowser {
    fn from(browser: &Browser) -> Self {
        Self { id: browser.id.clone(), name: browser.name.clone(), signed_in_at: browser.signed_in_at }
    }
}

/// The browsers, oldest first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct BrowserList {
    pub browsers: Vec<SignedInBrowser>,
}
