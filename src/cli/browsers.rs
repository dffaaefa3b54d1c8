//! `browsers list` and `browsers revoke`.

use anyhow::Result;
use hyper::Method;

use super::launch;
use super::output::{self, DIM, PLAIN, Table};
use super::pick::{self, Candidate};
use crate::config::Places;
use crate::wire::Empty;
use crate::wire::page::{BrowserList, SignedInBrowser};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the browsers that are signed in to the page
    List,
    /// Sign a browser out, in all its tabs
    Revoke {
        /// The browser's id, or the start of it
        id: String,
    },
}

pub async fn run(places: &Places, command: Command, json: bool) -> Result<()> {
    let client = launch::daemon(places)?;
    let list: BrowserList = client.get("/browsers").await?;
    match command {
        Command::List if json => output::json(&list),
        Command::List => show(list.browsers),
        Command::Revoke { id } => {
            let candidates = list.browsers.into_iter().map(|browser| Candidate { id: browser.id, alias: None });
            let id = pick::one("browser", &id, candidates)?;
            let revoked: Empty = client.ask(Method::DELETE, &format!("/browsers/{id}")).await?;
            output::report(json, &revoked, format!("Signed the browser {id} out."))
        }
    }
}

fn show(browsers: Vec<SignedInBrowser>) -> Result<()> {
    if browsers.is_empty() {
        return output::say("No browser is signed in. `mainstay open` signs one in.");
    }
    let mut table = Table::new(&["ID", "BROWSER", "SIGNED IN"]);
    for browser in browsers {
        table.row([(DIM, browser.id), (PLAIN, browser.name), (PLAIN, output::age(browser.signed_in_at))]);
    }
    output::print(table.render(false))
}
