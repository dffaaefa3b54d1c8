//! The user's decisions on the servers in projects' own files, wherever they are made.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use actix::Addr;
use anyhow::{Context, Result};
use tokio::sync::watch;
use tokio::time::Instant;

use super::own_client::OwnClient;
use super::owner::{Servers, Trusted, Visit};
use crate::actors::configuration::{Configuration, Reload, TrustedProjects};
use crate::actors::{Services, blocking, unique};
use crate::config::servers::{self, project_file};
use crate::config::{Layer, ServerEntry};
use crate::domain::servers::plan::{Project, Visitor};
use crate::util::refusal::{Refusal, require};
use crate::util::{text, worktree};
use crate::wire::Empty;
use crate::wire::events::TOOLS_CHANGED;

#[derive(Clone)]
pub struct Trust {
    services: Services,
    /// They are launched after the sessions, which need this.
    followers: Arc<OnceLock<(Addr<Configuration>, Addr<Servers>)>>,
    changes: watch::Sender<()>,
}

/// An entry that a client in this project would have, if it were trusted.
pub struct Untrusted {
    pub project: Project,
    /// If that is in a linked worktree, the same folder in the main checkout.
    original: Option<Project>,
    pub entry: Arc<ServerEntry>,
    /// The user has been asked about exactly this entry, and has said no.
    pub is_declined: bool,
}

impl Untrusted {
    pub fn fingerprint(&self) -> String {
        self.entry.fingerprint(&self.project)
    }
}

impl Trust {
    pub fn new(services: Services) -> Self {
        Self { services, followers: Arc::default(), changes: watch::Sender::new(()) }
    }

    pub fn attach(&self, configuration: Addr<Configuration>, servers: Addr<Servers>) {
        self.followers.get_or_init(|| (configuration, servers));
    }

    fn followers(&self) -> Result<&(Addr<Configuration>, Addr<Servers>)> {
        self.followers.get().context("the daemon is still starting")
    }

    /// It changes with each decision, once that is in force.
    pub fn follow(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Refuses a decision that would change nothing: one on an unknown name, or on an entry that has been edited since.
    pub async fn check(&self, project: &Project, fingerprints: &BTreeMap<String, Option<String>>) -> Result<()> {
        let file = project_file(project);
        let shown = file.display().to_string();
        let read = blocking(move || Ok(servers::read(&file, Layer::Project))).await?;
        let folder = project.to_string_lossy().into_owned();
        let approved = self.services.store.run(move |database| database.trusted_names(&folder)).await?;
        for (name, fingerprint) in fingerprints {
            // An approval outlasts its entry, and can be withdrawn whatever the file holds.
            if fingerprint.is_none() && approved.contains(name) {
                continue;
            }
            let entries = read.as_ref().map_err(Refusal::impossible)?;
            let unknown = || Refusal::Unknown(format!("{shown} has no server {:?}.", text::shorten(name, 200)));
            let current = entries.get(name).ok_or_else(unknown)?.fingerprint(project);
            require!(
                fingerprint.as_ref().is_none_or(|given| *given == current),
                Conflict,
                "The server {name:?} has changed since it was shown, and is not trusted. Read it again."
            );
        }
        Ok(())
    }

    /// Trusts the fingerprint that is given for each name, or with `None` no version of that entry.
    pub async fn set(&self, project: Project, fingerprints: BTreeMap<String, Option<String>>) -> Result<()> {
        let (configuration, servers) = self.followers()?.clone();
        let stored = self.services.store.run(move |database| {
            database.set_trust(&project.to_string_lossy(), &fingerprints)?;
            Ok((database.trusted_servers()?, database.trusted_projects()?))
        });
        let Self { services, changes, .. } = self.clone();
        // In a task of its own, so that a caller that goes away cannot part the store from the actors.
        let told = actix::spawn(async move {
            let (fingerprints, projects) = stored.await?;
            configuration.do_send(TrustedProjects(projects));
            configuration.send(Reload::Files).await?;
            servers.send(Trusted(fingerprints)).await?;
            services.events.publish(TOOLS_CHANGED, |_| Empty {});
            changes.send_replace(());
            Ok(())
        });
        told.await?
    }

    pub async fn decline(&self, server: &Untrusted) -> Result<()> {
        let fingerprint = server.fingerprint();
        self.services.store.run(move |database| database.decline_server(&fingerprint)).await?;
        self.changes.send_replace(());
        Ok(())
    }

    /// Starts a server if it has been trusted since, and waits for its tools. It runs for as long as the visit is held.
    pub async fn start_if_trusted(&self, Untrusted { project, original, entry, .. }: &Untrusted) -> Result<Arc<Visit>> {
        let visitor = Visitor {
            session: unique(),
            project: Some(project.clone()),
            original: original.clone(),
            only: Some(entry.name.clone()),
            ..Visitor::default()
        };
        let visit = Visit::begin(&self.followers()?.1, visitor, OwnClient::new(None, false)).await?;
        visit.assume_no_roots();
        let snapshot = self.services.directory.snapshot();
        let mut providers = snapshot.providers.values().flatten();
        if let Some(provider) = providers.find(|it| it.name == entry.name && it.audience.includes(&visit.visitor)) {
            // One that does not come up is for `status` to report.
            let _ = provider.target.running(0, Instant::now() + entry.startup_timeout).await;
        }
        Ok(visit)
    }

    /// A file that is invalid has none; `status` reports it.
    pub async fn untrusted_in(&self, folder: PathBuf) -> Result<Vec<Untrusted>> {
        let config = self.services.config();
        let read = blocking(move || {
            let Ok(project) = folder.canonicalize().map(Project::from) else { return Ok(None) };
            let mut entries = servers::read(&project_file(&project), Layer::Project).unwrap_or_default();
            let original = worktree::original(&project).map(Project::from);
            let visitor = Visitor { project: Some(project.clone()), original: original.clone(), ..Visitor::default() };
            let configured = config.servers();
            entries.retain(|name, entry| {
                entry.enabled && !configured.contains_key(name) && visitor.is_offered(config.settings.server(name))
            });
            Ok((!entries.is_empty()).then_some((project, original, entries)))
        });
        let Some((project, original, entries)) = read.await? else { return Ok(Vec::new()) };
        let judged = self.services.store.run(move |database| {
            let trusted = database.trusted_servers()?;
            let mut untrusted = Vec::new();
            for entry in
                entries.into_values().filter(|entry| !entry.is_trusted(&project, original.as_deref(), &trusted))
            {
                let mut is_declined = false;
                for folder in [&project].into_iter().chain(&original) {
                    is_declined |= database.is_declined(&entry.fingerprint(folder))?;
                }
                untrusted.push(Untrusted { project: project.clone(), original: original.clone(), entry, is_declined });
            }
            Ok(untrusted)
        });
        judged.await
    }
}
