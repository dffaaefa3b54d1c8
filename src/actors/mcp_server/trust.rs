//! The user's decisions on the servers in projects' own files, wherever they are made.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use actix::Addr;
use anyhow::{Context, Result};
use tokio::sync::watch;

use super::owner::{Servers, Trusted};
use crate::actors::configuration::{Configuration, Reload, TrustedProjects};
use crate::actors::{Services, blocking};
use crate::config::servers::{self, project_file};
use crate::config::{Layer, ServerEntry};
use crate::domain::servers::plan::{Project, Visitor};
use crate::util::worktree;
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

    /// It changes with each decision, once that is in force.
    pub fn follow(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Trusts the fingerprint that is given for each name, or with `None` no version of that entry.
    pub async fn set(&self, project: Project, fingerprints: BTreeMap<String, Option<String>>) -> Result<()> {
        let (configuration, servers) = self.followers.get().context("the daemon is still starting")?.clone();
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
                untrusted.push(Untrusted { project: project.clone(), entry, is_declined });
            }
            Ok(untrusted)
        });
        judged.await
    }
}
