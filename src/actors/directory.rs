//! Who offers which tools. Readers take an immutable snapshot, so a lookup waits for no actor.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::watch;

use super::calls::Target;
use crate::config::ServerEntry;
use crate::domain::servers::plan::Audience;
use crate::domain::supervision::{ChildId, State};
use crate::protocol::mcp::catalog::{List, Offer};

/// How long after its start a listing waits for a child that has not said what it has. Some agents
/// list once and ignore changes, so an answer without it would last their whole session.
pub const START_GRACE: Duration = Duration::from_secs(2);

/// A configured server, or one of a plugin's.
#[derive(Clone)]
pub struct Provider {
    /// As configured, or `<plugin> · <server>`.
    pub name: String,
    pub kind: Kind,
    pub audience: Audience,
    pub target: Arc<Target>,
    pub knowledge: Knowledge,
    /// Tells this provider from one that replaced it under the same id.
    pub edition: u64,
}

#[derive(Clone)]
pub enum Kind {
    Server(Arc<ServerEntry>),
    /// With the plugin's own name for the server; `None` stands for all that it has yet to register.
    Plugin(Option<Arc<str>>),
}

#[derive(Clone)]
pub enum Knowledge {
    /// The store is being asked for the last catalog.
    Recalling,
    /// Only starting the child will tell.
    Unknown,
    /// What it offered a client of another kind. That stands in only while the child cannot say.
    Presumed(Arc<Offer>),
    Known(Arc<Offer>),
}

impl Knowledge {
    pub fn offer(&self) -> Option<&Arc<Offer>> {
        match self {
            Self::Presumed(offer) | Self::Known(offer) => Some(offer),
            Self::Recalling | Self::Unknown => None,
        }
    }
}

impl Provider {
    pub fn offer(&self) -> Option<&Arc<Offer>> {
        self.knowledge.offer()
    }

    /// Tools stay listed for as long as a call to one could bring an answer.
    pub fn is_listed(&self) -> bool {
        match self.target.child.status().state {
            State::Stopped => false,
            State::Failed => matches!(self.kind, Kind::Server(_)),
            _ => true,
        }
    }
}

#[derive(Clone, Default)]
pub struct Snapshot {
    pub providers: BTreeMap<ChildId, Vec<Arc<Provider>>>,
    /// The skills folders of running plugins, by plugin folder.
    pub skills: BTreeMap<String, PathBuf>,
    /// Their static prompts and their hooks on the system prompt, likewise.
    pub prompts: BTreeMap<String, Arc<str>>,
    pub hooks: BTreeMap<String, actix::Recipient<super::plugin::generation::Rewrite>>,
    /// For each list. The first lookup after a change builds it, so a start of many servers does not.
    holders: Arc<[OnceLock<Holders>; List::ALL.len()]>,
}

type Holders = HashMap<String, Vec<Arc<Provider>>>;

impl Snapshot {
    /// The providers that have an item with this name, as their own or as it is listed, in order.
    pub fn holders(&self, list: List, name: &str) -> &[Arc<Provider>] {
        let index = self.holders[list as usize].get_or_init(|| {
            let mut index = Holders::new();
            for provider in self.providers.values().flatten() {
                for name in provider.offer().into_iter().flat_map(|offer| offer.list(list).names()) {
                    index.entry(name.clone()).or_default().push(provider.clone());
                }
            }
            index
        });
        index.get(name).map_or(&[], Vec::as_slice)
    }

    /// A sentence for each tool that is withheld, or whose name another server has taken.
    pub fn problems(&self) -> Vec<String> {
        let mut problems = Vec::new();
        let mut owners = HashMap::new();
        for provider in self.providers.values().flatten() {
            let id = provider.target.child.id();
            let Some(offer) = provider.offer().filter(|_| provider.is_listed()) else { continue };
            problems.extend(offer.withheld.iter().map(|sentence| format!("{id}: {sentence}")));
            for tool in &offer.list(List::Tools).all {
                let owner = *owners.entry(&tool.listed).or_insert(provider);
                if owner.name != provider.name
                    && (owner.audience == Audience::Everyone || owner.audience == provider.audience)
                {
                    problems.push(format!(
                        "{id}: {} is withheld, because {:?} has a tool of that name",
                        tool.listed, owner.name
                    ));
                }
            }
        }
        problems
    }
}

#[derive(Clone, Default)]
pub struct Directory(watch::Sender<Arc<Snapshot>>);

impl Directory {
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.0.borrow().clone()
    }

    pub fn follow(&self) -> watch::Receiver<Arc<Snapshot>> {
        self.0.subscribe()
    }

    pub fn change(&self, change: impl FnOnce(&mut Snapshot)) {
        self.0.send_modify(|snapshot| {
            let snapshot = Arc::make_mut(snapshot);
            snapshot.holders = Arc::default();
            change(snapshot);
        });
    }

    /// Gives children of this kind that have only just been started, or are being replaced, their chance to become ready.
    pub async fn await_starts(&self, kind: &str) {
        self.await_starts_within(kind, START_GRACE).await;
    }

    pub async fn await_starts_within(&self, kind: &str, grace: Duration) {
        let is_due = |provider: &Arc<Provider>| {
            let child = provider.target.child.status();
            matches!(child.state, State::Starting | State::Backoff | State::Stopping)
                && crate::util::time::now() < child.since + crate::util::time::millis(grace)
        };
        let none_is_due = |snapshot: &Arc<Snapshot>| {
            !snapshot.providers.iter().any(|(id, providers)| id.kind() == kind && providers.iter().any(is_due))
        };
        // After the grace, the caller goes on without the rest.
        let _ = tokio::time::timeout(grace, self.follow().wait_for(none_is_due)).await;
    }

    /// Tells followers to look again, because a child's state has changed.
    pub fn touch(&self) {
        self.0.send_modify(|_| {});
    }

    /// Changes who sees a configured server's instance, without a new generation.
    pub fn set_audience(&self, id: &ChildId, audience: Audience) {
        if self.snapshot().providers.get(id).into_iter().flatten().all(|provider| provider.audience == audience) {
            return;
        }
        self.change(|snapshot| {
            for provider in snapshot.providers.get_mut(id).into_iter().flatten() {
                Arc::make_mut(provider).audience = audience.clone();
            }
        });
    }

    /// Updates what is known of a server, unless that provider has been replaced.
    pub fn learn(&self, id: &ChildId, edition: u64, learn: impl FnOnce(&mut Knowledge)) {
        self.change(|snapshot| {
            let provider = snapshot.providers.get_mut(id).and_then(|providers| providers.first_mut());
            if let Some(provider) = provider.filter(|provider| provider.edition == edition) {
                learn(&mut Arc::make_mut(provider).knowledge);
            }
        });
    }
}
