//! What is wrong that belongs to no child. Each owner knows its own problems; here they are gathered for `status`,
//! and announced when they come and go.

use std::cell::RefCell;
use std::collections::HashSet;
use std::time::Duration;

use actix_web::web::Data;
use anyhow::Result;

use super::Api;
use crate::actors::{blocking, configuration, mcp_server, plugin};
use crate::platform::system;
use crate::protocol::mcp::login;
use crate::wire::daemon::ProblemsChanged;
use crate::wire::events::PROBLEMS_CHANGED;

/// Changes come in bursts, as when many servers start, and one review serves a burst.
const BURST: Duration = Duration::from_millis(250);
/// Nothing tells of room being made, so a disk is looked at this often while it is full.
const FULL_DISK_PAUSE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Problems {
    announced: RefCell<Vec<String>>,
    /// Held during a review, so that an older one cannot replace a newer.
    turn: tokio::sync::Mutex<()>,
}

impl Problems {
    /// As of the last review.
    pub(super) fn current(&self) -> Vec<String> {
        self.announced.borrow().clone()
    }
}

/// Reviews the problems whenever one of their sources has changed.
pub async fn follow_problems(api: Data<Api>) {
    let services = &api.services;
    let mut config = services.config.clone();
    let mut directory = services.directory.follow();
    let mut kinds = services.kinds.changes();
    let mut refusal = services.journal.refusals();
    // It fails only if an owner has died, and the daemon ends then.
    while let Ok(is_disk_full) = review(&api).await {
        tokio::select! {
            Ok(()) = config.changed() => {}
            Ok(()) = directory.changed() => {}
            Ok(()) = kinds.changed() => {}
            Ok(()) = refusal.changed() => {}
            () = services.review_problems.notified() => {}
            () = tokio::time::sleep(FULL_DISK_PAUSE), if is_disk_full => {}
        }
        tokio::time::sleep(BURST).await;
    }
}

/// Gathers the problems, and announces any difference. Says whether the disk is full.
pub(super) async fn review(api: &Api) -> Result<bool> {
    let _turn = api.problems.turn.lock().await;
    let config = api.services.config();
    let (is_full, awaited) = look_at_disk(api).await?;
    let logins = awaited.iter().filter(|name| config.servers().get(*name).is_some_and(|entry| entry.enabled));
    let problems = [
        disk_problem(api, is_full).into_iter().collect(),
        logins.map(|name| format!("{name} needs a login. {}.", login::advice(name))).collect(),
        api.notice.iter().cloned().collect(),
        api.configuration.send(configuration::Problems).await?,
        api.plugins.send(plugin::owner::Problems).await?,
        api.servers.send(mcp_server::owner::Problems).await?,
        api.services.directory.snapshot().problems(),
        api.services.kinds.current().problems(),
    ]
    .concat();
    let before = api.problems.announced.replace(problems.clone());
    let (added, removed) = (missing(&problems, &before), missing(&before, &problems));
    if !added.is_empty() || !removed.is_empty() {
        api.services.events.publish(PROBLEMS_CHANGED, |_| ProblemsChanged { problems, added, removed });
    }
    Ok(is_full)
}

/// Those of `these` that are not among `others`.
fn missing(these: &[String], others: &[String]) -> Vec<String> {
    let others: HashSet<_> = others.iter().collect();
    these.iter().filter(|problem| !others.contains(problem)).cloned().collect()
}

/// Whether the disk is full, and which servers wait for a login.
async fn look_at_disk(api: &Api) -> Result<(bool, Vec<String>)> {
    let places = api.services.places.clone();
    blocking(move || {
        let is_full = system::free_bytes(&places.state).is_ok_and(|free| free == Some(0));
        Ok((is_full, login::awaited(&places)))
    })
    .await
}

/// A sentence, if the daemon cannot store what it has to.
fn disk_problem(api: &Api, is_full: bool) -> Option<String> {
    let state = api.services.places.state.display();
    let cause = match (is_full, api.services.journal.refusal()) {
        (true, _) => format!("The disk that holds {state} is full"),
        (false, Some(why)) => format!("The disk that holds {state} has refused a change ({why})"),
        (false, None) => return None,
    };
    Some(format!("{cause}. Changes are kept in memory until it takes them, and would not outlast the daemon."))
}
