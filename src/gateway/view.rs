//! The part of the directory that one client sees, and how names are looked up in it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, timeout, timeout_at};

use crate::actors::directory::{Directory, Kind, Knowledge, Provider, START_GRACE, Snapshot};
use crate::actors::mcp_server::owner::Visit;
use crate::domain::servers::plan::Audience;
use crate::domain::supervision::State;
use crate::protocol::mcp::aliases::Aliases;
use crate::protocol::mcp::catalog::{Item, List};
use crate::protocol::mcp::jsonrpc::Raw;
use crate::protocol::mcp::names;
use crate::util::{text, time};

/// How long a client waits for a list that has expired. After that it gets the old one, and hears of any change.
const REFRESH_PATIENCE: Duration = Duration::from_secs(2);

pub struct View {
    pub visit: Arc<Visit>,
    pub directory: Directory,
}

/// A tool or prompt, and who has it.
pub struct Found {
    pub provider: Arc<Provider>,
    /// The provider's own name for it.
    pub own: String,
    /// The arguments that this client knows by other names than the provider does.
    pub aliases: Aliases,
}

impl View {
    pub fn new(visit: Arc<Visit>, directory: Directory) -> Self {
        Self { visit, directory }
    }

    /// The one server that Mainstay stands in for, if that is what the client asked.
    pub fn only(&self) -> Option<&str> {
        self.visit.visitor.only.as_deref()
    }

    pub fn stood_in_for(&self) -> Option<Arc<Provider>> {
        self.only().and_then(|_| self.providers(&self.directory.snapshot()).next().cloned())
    }

    /// An item's name and definition, as this client knows them.
    pub fn shown<'a>(&self, item: &'a Item) -> (&'a str, &'a Raw) {
        if self.only().is_some() { (&item.own, &item.definition) } else { (&item.listed, item.listing()) }
    }

    pub fn providers<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a Arc<Provider>> {
        snapshot.providers.values().flatten().filter(|provider| self.sees(provider))
    }

    fn sees(&self, provider: &Provider) -> bool {
        let is_named = |only: &str| match provider.kind {
            Kind::Server(_) => provider.name == only,
            Kind::Plugin(Some(_)) => names::normalize(&provider.name) == names::normalize(only),
            Kind::Plugin(None) => names::normalize(only).starts_with(&names::normalize(&provider.name)),
        };
        !self.visit.visitor.is_redundant
            && provider.audience.includes(&self.visit.visitor)
            && !self.visit.visitor.except.contains(&provider.name)
            && self.only().is_none_or(is_named)
    }

    /// Whether this is a shared server that may yet ask for roots, and so give way to an instance for this client's project.
    pub fn may_give_way(&self, provider: &Provider) -> bool {
        provider.audience == Audience::Everyone
            && matches!(provider.kind, Kind::Server(_))
            && self.visit.visitor.project.is_some()
    }

    /// The instance to which it has given way, if it has.
    pub fn successor(&self, provider: &Provider) -> Option<Arc<Provider>> {
        let snapshot = self.directory.snapshot();
        let now = snapshot.providers.get(provider.target.child.id())?.first()?;
        if self.sees(now) {
            return None;
        }
        self.providers(&snapshot).find(|other| other.name == provider.name).cloned()
    }

    /// A snapshot in which the providers that `matter` have had their chance to say what they have.
    pub async fn settled(&self, matters: impl Fn(&Provider) -> bool) -> Arc<Snapshot> {
        self.visit.assume_no_roots();
        let mut changes = self.directory.follow();
        loop {
            let snapshot = changes.borrow_and_update().clone();
            let mut longest = Duration::ZERO;
            for provider in self.providers(&snapshot) {
                match provider.knowledge {
                    Knowledge::Recalling => {}
                    Knowledge::Unknown | Knowledge::Presumed(_) if matters(provider) => {
                        provider.target.start_to_list().await;
                    }
                    Knowledge::Unknown | Knowledge::Presumed(_) | Knowledge::Known(_) => continue,
                }
                longest = longest.max(self.patience(provider));
            }
            if longest.is_zero() || timeout(longest, changes.changed()).await.is_err() {
                return self.directory.snapshot();
            }
        }
    }

    /// Waits for the stored catalogs, and starts nothing.
    pub async fn recalled(&self) {
        self.settled(|_| false).await;
    }

    /// Has the providers that `matter` read a list again if it has expired. Only a client's need ever causes that.
    pub async fn refresh(&self, list: List, matters: impl Fn(&Provider) -> bool) {
        let snapshot = self.directory.snapshot();
        let providers = self.providers(&snapshot).filter(|provider| matters(provider));
        let readings: Vec<_> = providers.filter_map(|provider| provider.target.refresh(list)).collect();
        if !readings.is_empty() {
            // A list that comes later is announced.
            let _ = timeout(REFRESH_PATIENCE, join_all(readings)).await;
        }
    }

    fn patience(&self, provider: &Provider) -> Duration {
        let status = provider.target.child.status();
        // With one server there is nobody else to hold up.
        let grace = if self.only().is_some() { provider.target.timeouts().startup } else { START_GRACE };
        if matches!(provider.knowledge, Knowledge::Recalling) {
            return grace;
        }
        if matches!(status.state, State::Stopped | State::Failed)
            || status.last_exit.as_ref().is_some_and(|exit| exit.failed)
        {
            return Duration::ZERO;
        }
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

    pub fn lookup(&self, snapshot: &Snapshot, list: List, name: &str) -> Option<Found> {
        let matches =
            snapshot.holders(list, name).iter().filter(|provider| self.sees(provider)).filter_map(|provider| {
                let items = provider.offer()?.list(list);
                let item = if self.only().is_some() { items.by_own(name) } else { items.by_name(name) }?;
                let aliases = if self.only().is_some() { Aliases::default() } else { item.aliases.clone() };
                Some(Found { provider: provider.clone(), own: item.own.clone(), aliases })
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
        // It may be a server's that is starting, that has never run, or whose list has expired.
        self.visit.assume_no_roots();
        let mut trouble = None;
        let could_have_it = |provider: &Provider| match &provider.kind {
            _ if self.only().is_some() => true,
            Kind::Plugin(None) => names::could_belong_to(provider.name.trim_end(), name),
            _ => names::could_belong_to(&provider.name, name),
        };
        Box::pin(self.refresh(list, could_have_it)).await;
        let began = Instant::now();
        for provider in self.providers(&snapshot).filter(|provider| could_have_it(provider)) {
            let deadline = began + provider.target.timeouts().startup;
            trouble = trouble.or(provider.target.running(0, deadline).await.err());
            if self.may_give_way(provider) && self.successor(provider).is_some() {
                return Box::pin(self.find(list, name)).await;
            }
            // A plugin's tools reach the directory by a different road than word that it is running.
            let mut changes = self.directory.follow();
            let is_known = |snapshot: &Arc<Snapshot>| {
                snapshot
                    .providers
                    .get(provider.target.child.id())
                    .is_none_or(|now| now.iter().all(|provider| provider.offer().is_some()))
            };
            if trouble.is_none() {
                // If it does not come in time, the lookup below says so.
                let _ = timeout_at(deadline, changes.wait_for(is_known)).await;
            }
            if let Some(found) = self.lookup(&self.directory.snapshot(), list, name) {
                return Ok(found);
            }
        }
        if let Some(server) = self.visit.untrusted().await.iter().find(|server| names::could_belong_to(server, name)) {
            trouble =
                Some(format!("This project's server {server:?} waits for the user to run `mainstay mcp trust` here."));
        }
        let known = self.items(&snapshot, list).map(|(_, item)| self.shown(item).0);
        let hint = trouble.map(|trouble| format!(". {trouble}")).unwrap_or_else(|| text::suggestion(name, known));
        Err(format!("Unknown {}: {}{hint}", list.key().trim_end_matches('s'), text::shorten(name, 200)))
    }
}

impl Found {
    pub fn item(&self, list: List) -> Option<&Item> {
        self.provider.offer()?.list(list).by_own(&self.own)
    }
}
