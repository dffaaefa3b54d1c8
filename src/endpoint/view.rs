//! The part of the directory that one client sees, and how names are looked up in it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout, timeout_at};

use crate::actors::calls::{Caller, Request};
use crate::actors::directory::{Directory, Kind, Knowledge, Provider, Snapshot};
use crate::actors::servers::Visit;
use crate::mcp::catalog::{Item, List};
use crate::mcp::jsonrpc::Object;
use crate::mcp::names;
use crate::supervision::State;
use crate::{text, time};

/// How long after its first start a listing waits for a server that has never said what it has.
/// Some agents list once and ignore changes, so an answer without it would last their whole session.
const FIRST_START_GRACE: Duration = Duration::from_secs(2);

pub struct View {
    pub visit: Arc<Visit>,
    pub directory: Directory,
}

/// A tool or prompt, and who has it.
pub struct Found {
    pub provider: Arc<Provider>,
    /// The provider's own name for it.
    pub own: String,
}

impl View {
    pub fn new(visit: Arc<Visit>, directory: Directory) -> Self {
        Self { visit, directory }
    }

    /// The one server that Mainstay stands in for, if that is what the client asked.
    pub fn only(&self) -> Option<&str> {
        self.visit.visitor.only.as_deref()
    }

    pub fn providers<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a Arc<Provider>> {
        let is_named = |provider: &Provider, only: &str| match provider.kind {
            Kind::Server(_) => provider.name == only,
            Kind::Plugin(Some(_)) => names::normalize(&provider.name) == names::normalize(only),
            Kind::Plugin(None) => names::normalize(only).starts_with(&names::normalize(&provider.name)),
        };
        snapshot.providers.values().flatten().filter(move |provider| {
            provider.audience.includes(&self.visit.visitor) && self.only().is_none_or(|only| is_named(provider, only))
        })
    }

    /// A snapshot in which the providers that `matter` have had their chance to say what they have.
    pub async fn settled(&self, matters: impl Fn(&Provider) -> bool) -> Arc<Snapshot> {
        let mut changes = self.directory.follow();
        loop {
            let snapshot = changes.borrow_and_update().clone();
            let mut longest = Duration::ZERO;
            for provider in self.providers(&snapshot).filter(|provider| provider.offer().is_none() && matters(provider))
            {
                let child = &provider.target.child;
                // Being listed is a use, for a lazy server with no stored catalog.
                if matches!(provider.knowledge, Knowledge::Unknown) && child.status().state == State::Idle {
                    child.demand().await;
                }
                longest = longest.max(self.patience(provider));
            }
            if longest.is_zero() || timeout(longest, changes.changed()).await.is_err() {
                return self.directory.snapshot();
            }
        }
    }

    fn patience(&self, provider: &Provider) -> Duration {
        let status = provider.target.child.status();
        if matches!(provider.knowledge, Knowledge::Recalling) {
            return FIRST_START_GRACE;
        }
        if matches!(status.state, State::Stopped | State::Failed)
            || status.last_exit.as_ref().is_some_and(|exit| exit.failed)
        {
            return Duration::ZERO;
        }
        // With one server there is nobody else to hold up.
        let grace = if self.only().is_some() { provider.target.timeouts.lock().startup } else { FIRST_START_GRACE };
        grace.saturating_sub(Duration::from_millis(time::now().saturating_sub(status.since)))
    }

    /// Everything in one of the lists. Where two providers have one name, the first in order has it.
    pub fn items<'a>(
        &'a self,
        snapshot: &'a Snapshot,
        list: List,
    ) -> impl Iterator<Item = (&'a Arc<Provider>, &'a Item)> {
        let mut seen = HashSet::new();
        self.providers(snapshot)
            .filter(|provider| provider.is_listed())
            .filter_map(|provider| Some((provider, provider.offer()?)))
            .flat_map(move |(provider, offer)| offer.list(list).all.iter().map(move |item| (provider, item)))
            .filter(move |(_, item)| seen.insert(&item.listed))
    }

    fn lookup(&self, snapshot: &Snapshot, list: List, name: &str) -> Option<Found> {
        let matches = self.providers(snapshot).filter_map(|provider| {
            let items = provider.offer()?.list(list);
            let item = if self.only().is_some() { items.by_own(name) } else { items.by_name(name) }?;
            Some(Found { provider: provider.clone(), own: item.own.clone() })
        });
        // One that is not listed is still found, so that the caller is told why it does not answer.
        matches.min_by_key(|found| !found.provider.is_listed())
    }

    /// Finds a tool or prompt by the name that this client knows it by. The error is a sentence.
    pub async fn find(&self, list: List, name: &str) -> Result<Found, String> {
        let snapshot = self.directory.snapshot();
        if let Some(found) = self.lookup(&snapshot, list, name) {
            return Ok(found);
        }
        // It may be a server's that is starting, or that has never run.
        let mut trouble = None;
        let could_have_it = |provider: &&Arc<Provider>| match &provider.kind {
            _ if self.only().is_some() => true,
            Kind::Plugin(None) => names::could_belong_to(provider.name.trim_end(), name),
            _ => names::could_belong_to(&provider.name, name),
        };
        let began = Instant::now();
        for provider in self.providers(&snapshot).filter(could_have_it) {
            let deadline = began + provider.target.timeouts.lock().startup;
            trouble = trouble.or(provider.target.running(0, deadline).await.err());
            // A plugin's tools reach the directory by a different road than word that it is running.
            let mut changes = self.directory.follow();
            let is_known = |snapshot: &Arc<Snapshot>| {
                snapshot
                    .providers
                    .get(provider.target.child.id())
                    .is_none_or(|now| now.iter().all(|it| it.offer().is_some()))
            };
            if trouble.is_none() {
                let _ = timeout_at(deadline, changes.wait_for(is_known)).await;
            }
            if let Some(found) = self.lookup(&self.directory.snapshot(), list, name) {
                return Ok(found);
            }
        }
        let shown = |(_, item): (_, &Item)| if self.only().is_some() { item.own.clone() } else { item.listed.clone() };
        let known: Vec<_> = self.items(&snapshot, list).map(shown).collect();
        let hint = trouble
            .map(|trouble| format!(". {trouble}"))
            .unwrap_or_else(|| text::suggestion(name, known.iter().map(String::as_str)));
        Err(format!("Unknown {}: {}{hint}", list.key().trim_end_matches('s'), text::shorten(name, 200)))
    }
}

impl Found {
    /// The request for this tool or prompt, under its provider's own name.
    pub fn request(&self, method: &str, params: Object, meta: Object, caller: Arc<Caller>) -> Request {
        request(&self.provider, method, params.with("name", &self.own), meta, caller)
    }
}

pub fn request(provider: &Provider, method: &str, params: Object, meta: Object, caller: Arc<Caller>) -> Request {
    let tool = || {
        provider.offer().filter(|_| method == "tools/call")?.list(List::Tools).by_own(&params.get::<String>("name")?)
    };
    let mirrors = tool().into_iter().flat_map(|tool| &tool.mirrors);
    let mirrors = mirrors.filter_map(|mirror| Some((mirror.header.clone(), mirror.value(&params)?))).collect();
    let server = if let Kind::Plugin(server) = &provider.kind { server.clone() } else { None };
    Request { method: method.to_owned(), params, meta, caller, server, mirrors }
}
