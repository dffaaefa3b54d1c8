//! `open`, and showing the user any address.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use hyper::Method;
use serde_json::json;

use super::{launch, output};
use crate::config::Places;
use crate::platform::{CONVENTIONS, system};
use crate::wire::page::SignInCode;

pub async fn run(places: &Places, print: bool, json: bool) -> Result<()> {
    let SignInCode { url, .. } = launch::daemon(places)?.ask(Method::POST, "/sign-in/codes").await?;
    output::report(json, &json!({"url": url}), &url)?;
    if !print && !json {
        // Other users can read a browser's arguments, and could use the code first. They cannot read this file.
        let door = places.door();
        let page = format!(
            "<!doctype html><meta http-equiv=\"refresh\" content=\"0;url={url}\"><a href=\"{url}\">Open Mainstay</a>\n"
        );
        crate::util::files::replace(&door, page.as_bytes())
            .with_context(|| format!("cannot write {}", door.display()))?;
        browse(file_url(&door)?.as_str());
    }
    Ok(())
}

fn file_url(path: &Path) -> Result<url::Url> {
    url::Url::from_file_path(path).ok().context("the home is not absolute")
}

/// The address has been printed, so the user can do without a browser that starts by itself.
pub fn browse(url: &str) {
    let chosen =
        std::env::var("BROWSER").ok().and_then(|browser| shlex::split(&browser)).filter(|words| !words.is_empty());
    let words = chosen.unwrap_or_else(|| vec![CONVENTIONS.opener.into()]);
    let mut browser = Command::new(&words[0]);
    browser.args(&words[1..]).arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    system::detach(&mut browser);
    let advice = browser
        .status()
        .map_or("Open that address in a browser.", |_| "If no browser opens, paste that address into one.");
    // There is nowhere to report that stderr is closed.
    let _ = writeln!(std::io::stderr(), "{advice}");
}
