//! Which agent kinds can be driven here, and which models each has been seen to offer.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;

use super::one_shot::OneShot;
use crate::actors::{Services, blocking};
use crate::agents::acp;
use crate::agents::kinds::{Kind, Kinds};
use crate::config::Config;
use crate::config::mode::Mode;
use crate::protocol::acp::options::{DEFAULT, Offer, Options};
use crate::protocol::acp::{Agent, Wanted};
use crate::store::documents::Collection;
use crate::util::refusal::{Refusable, Refusal};

#[derive(Clone)]
pub struct Models(Arc<Shared>);

struct Shared {
    services: Services,
    offers: Mutex<HashMap<String, Offer>>,
    /// Agents are asked for their models one at a time, since the next question is often answered by the last.
    asking: tokio::sync::Mutex<()>,
}

impl Models {
    pub async fn load(services: Services) -> Result<Self> {
        let offers = services.store.run(|database| database.documents(Collection::Offers)).await?;
        Ok(Self(Arc::new(Shared {
            services,
            offers: Mutex::new(offers.into_iter().collect()),
            asking: tokio::sync::Mutex::default(),
        })))
    }

    pub fn offer(&self, kind: &str) -> Offer {
        self.0.offers.lock().get(kind).cloned().unwrap_or_default()
    }

    /// `is_untouched` says that the options are as a new session had them.
    pub(super) fn learn(&self, kind: &str, options: &Options, is_untouched: bool) {
        let mut offer = self.offer(kind);
        offer.learn(options, is_untouched);
        let before = self.0.offers.lock().insert(kind.to_owned(), offer.clone());
        if before.as_ref() != Some(&offer) {
            let kind = kind.to_owned();
            self.0
                .services
                .journal
                .write(Box::new(move |database| database.save_document(Collection::Offers, &kind, &offer)));
        }
    }

    /// Starts the agent to see what it offers, with this model chosen if it has it.
    async fn discover(&self, kind: &str, model: &str, cwd: &Path) -> Refusable {
        let look = async |agent: &Agent, _: &_| {
            self.learn(kind, &agent.options(), true);
            if agent.options().model.has(model) {
                agent.configure(&Wanted { model: model.to_owned(), effort: None, mode: Mode::Auto }).await?;
                self.learn(kind, &agent.options(), false);
            }
            Ok(())
        };
        let services = &self.0.services;
        let cwd = if cwd.is_dir() { cwd } else { &services.places.home };
        let looked = OneShot { services, kind, cwd }.run(look).await;
        looked.map_err(|error| Refusal::Impossible(format!("Cannot ask for the models: {error:#}")))
    }

    async fn turn_to_ask(&self) -> Refusable<tokio::sync::MutexGuard<'_, ()>> {
        let patience = self.0.services.config().settings.sessions.start_timeout * 2;
        let late = |_| Refusal::Failed("Other agents are still being asked for their models. Try again.".into());
        tokio::time::timeout(patience, self.0.asking.lock()).await.map_err(late)
    }

    pub async fn rediscover(&self, kind: &str) -> Refusable {
        let _turn = self.turn_to_ask().await?;
        self.discover(kind, DEFAULT, &self.0.services.places.home).await?;
        self.0.services.journal.settled().await
    }

    /// Refuses, with the choices, a model or effort that the agent does not offer.
    pub(super) async fn check(&self, kind: &str, model: &str, effort: Option<&str>, cwd: &Path) -> Refusable {
        let check = || self.offer(kind).check(model, effort).map_err(Refusal::impossible);
        if check().is_ok() {
            return Ok(());
        }
        let _turn = self.turn_to_ask().await?;
        if check().is_err() {
            self.discover(kind, model, cwd).await?;
        }
        check()
    }

    /// The kinds that can be driven here, each by name with its offer. The first is the default.
    pub async fn drivable_offers(&self) -> Result<Vec<(String, Offer)>> {
        let kinds = self.0.services.kinds.current();
        let config = self.0.services.config();
        let drivable = blocking(move || Ok(drivable(&kinds, &config))).await?;
        Ok(drivable.iter().map(|kind| (kind.name().to_owned(), self.offer(kind.name()))).collect())
    }

    /// The kind that is known to have a model, with `preferred` ahead of the others.
    pub(super) async fn kind_with(&self, model: &str, preferred: Option<&str>) -> Result<Option<String>> {
        let preferred = preferred.map(|kind| (kind.to_owned(), self.offer(kind)));
        let mut offers = preferred.into_iter().chain(self.drivable_offers().await?);
        Ok(offers.find(|(_, offer)| model == DEFAULT || offer.model(model).is_some()).map(|(kind, _)| kind))
    }

    /// The kind that a request names, or else the default one, if it can be driven.
    pub async fn drivable_kind(&self, named: Option<&str>) -> Refusable<Arc<Kind>> {
        let look = |kinds: Arc<Kinds>| {
            let config = self.0.services.config();
            let named = named.map(str::to_owned);
            blocking(move || choose(&kinds, &config, named.as_deref()))
        };
        if let Ok(kind) = look(self.0.services.kinds.current()).await {
            return Ok(kind);
        }
        // A bundle may have been added or mended since the last look.
        look(self.0.services.kinds.reload().await?).await.map_err(Refusal::impossible)
    }
}

/// This searches `PATH`, as do the two below.
fn require_installed(kind: &Kind, config: &Config) -> Result<()> {
    acp::program(kind, &config.environment, Path::new("/")).map(drop)
}

fn drivable(kinds: &Kinds, config: &Config) -> Vec<Arc<Kind>> {
    let mut drivable: Vec<_> = kinds.all().filter(|kind| require_installed(kind, config).is_ok()).cloned().collect();
    drivable
        .sort_by_key(|kind| (Some(kind.name()) != config.settings.sessions.provider.as_deref(), kind.is_built_in()));
    drivable
}

fn choose(kinds: &Kinds, config: &Config, named: Option<&str>) -> Result<Arc<Kind>> {
    let Some(name) = named.or(config.settings.sessions.provider.as_deref()) else {
        let first = drivable(kinds, config).into_iter().next();
        return first.context(
            "No agent that Mainstay can drive is installed. `mainstay sessions models` shows how to get one.",
        );
    };
    match kinds.require(name) {
        Ok(kind) => require_installed(kind, config).map(|()| kind.clone()),
        Err(error) => {
            let names: Vec<_> = drivable(kinds, config).iter().map(|kind| kind.name().to_owned()).collect();
            let names = if names.is_empty() { "none".into() } else { names.join(", ") };
            bail!("Unknown provider: {error:#}. These can be driven here: {names}")
        }
    }
}
