//! Clients that are connected, the files of their projects, and which entries in those are trusted.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use actix::prelude::*;
use anyhow::{Result, ensure};
use tokio::sync::{Mutex, watch};
use tokio::task::JoinHandle;

use super::Servers;
use crate::actors::blocking;
use crate::actors::mcp_server::generation::Roots;
use crate::actors::mcp_server::own_client::OwnClient;
use crate::config::servers::{self, project_file, project_files};
use crate::config::watch::{Saves, Watcher};
use crate::config::{self, Layer};
use crate::domain::servers::plan::{Audience, Project, Visitor};
use crate::protocol::mcp::jsonrpc::Object;
use crate::protocol::mcp::roots::ClientRoots;

/// Connected clients. Each agent window is one, or one for each server that Mainstay stands in for.
const MOST_VISITORS: usize = 4096;

type Reading = Result<config::Servers, String>;

pub(super) struct Projects {
    /// Those that have a visitor.
    open: BTreeMap<Project, ProjectFile>,
    fingerprints: HashSet<String>,
    saves: Saves,
    /// Made when the first project is opened, since it costs a thread.
    watcher: Arc<Mutex<Option<Watcher>>>,
    rereading: Option<SpawnHandle>,
}

#[derive(Default)]
struct ProjectFile {
    /// The same folder in the main checkout, if the project is in a linked worktree.
    original: Option<Project>,
    /// Its last valid content.
    entries: config::Servers,
    /// The entries that are trusted, so that no fingerprint is worked out twice.
    trusted: config::Servers,
    problem: Option<String>,
}

async fn read(project: Project) -> Reading {
    let read = blocking(move || Ok(servers::read(&project_file(&project), Layer::Project)));
    read.await.unwrap_or_else(|error| Err(error.to_string()))
}

impl Projects {
    pub fn new(fingerprints: HashSet<String>, ctx: &mut Context<Servers>) -> Self {
        let saves = Saves::default();
        ctx.add_message_stream(futures_util::stream::unfold(saves.clone(), |saves| async move {
            saves.next().await;
            Some((Saved, saves))
        }));
        Self { open: BTreeMap::new(), fingerprints, saves, watcher: Arc::default(), rereading: None }
    }

    pub fn trusted(&self, project: &Project) -> config::Servers {
        self.open.get(project).map(|file| file.trusted.clone()).unwrap_or_default()
    }

    fn take(&mut self, project: &Project, reading: Reading) {
        let file = self.open.entry(project.clone()).or_default();
        match reading {
            Ok(entries) => {
                file.entries = entries;
                file.problem = None;
            }
            Err(problem) => file.problem = Some(problem),
        }
        file.select_trusted(project, &self.fingerprints);
    }

    /// Turns the watcher to the open projects. That looks at each one's folders, so it is done off the actors' thread.
    /// The lock is fair, so the newest list of projects is applied last.
    fn watch(&self) -> JoinHandle<()> {
        let originals = self.open.values().filter_map(|file| file.original.as_ref());
        let files: Vec<_> = self.open.keys().chain(originals).flat_map(|project| project_files(project)).collect();
        let watcher = self.watcher.clone();
        let saves = self.saves.clone();
        actix::spawn(async move {
            let mut slot = watcher.lock_owned().await;
            let turned = blocking(move || {
                let watcher = match &mut *slot {
                    Some(watcher) => watcher,
                    None => slot.insert(Watcher::new(saves)?),
                };
                Ok(watcher.watch(files)?)
            });
            if turned.await.is_err() {
                tracing::warn!("project files cannot be watched; a change shows at the next connection or reload");
            }
        })
    }
}

impl ProjectFile {
    /// An entry that a configured one hides waits for nothing.
    fn untrusted(&self, configured: &config::Servers) -> Vec<String> {
        let is_waiting = |name: &str| !self.trusted.contains_key(name) && !configured.contains_key(name);
        self.entries
            .values()
            .filter(|entry| entry.enabled && is_waiting(&entry.name))
            .map(|entry| entry.name.clone())
            .collect()
    }

    fn select_trusted(&mut self, project: &Path, fingerprints: &HashSet<String>) {
        self.trusted = self.entries.clone();
        self.trusted.retain(|_, entry| entry.is_trusted(project, self.original.as_deref(), fingerprints));
    }
}

impl Servers {
    pub(super) fn reread_projects(&mut self, ctx: &mut Context<Self>) {
        let open: Vec<_> = self.projects.open.keys().cloned().collect();
        if open.is_empty() {
            return;
        }
        let watching = self.projects.watch();
        let read_each = async move {
            // Watched first, so that a save during the reading is not missed. It reports its own failure.
            let _ = watching.await;
            let mut readings = Vec::new();
            for project in open {
                readings.push((project.clone(), read(project).await));
            }
            readings
        };
        // One at a time, so that an older reading never replaces a newer one.
        if let Some(earlier) = self.projects.rereading.take() {
            ctx.cancel_future(earlier);
        }
        self.projects.rereading = Some(ctx.spawn(read_each.into_actor(self).map(|readings, servers, ctx| {
            for (project, reading) in readings {
                if servers.projects.open.contains_key(&project) {
                    servers.projects.take(&project, reading);
                }
            }
            servers.reconcile(ctx);
        })));
    }
}

#[derive(Message)]
#[rtype(result = "()")]
struct Saved;

impl Handler<Saved> for Servers {
    type Result = ();

    fn handle(&mut self, _: Saved, ctx: &mut Context<Self>) {
        self.reread_projects(ctx);
    }
}

/// A client's presence. The instances of its project and session exist while this is held.
pub struct Visit {
    pub visitor: Visitor,
    /// For the servers that are this client's alone, which are not greeted while it is unknown.
    pub roots: watch::Sender<ClientRoots>,
    pub client: Arc<OwnClient>,
    servers: Addr<Servers>,
}

impl Visit {
    pub async fn begin(servers: &Addr<Servers>, visitor: Visitor, client: OwnClient) -> Result<Arc<Self>> {
        let reading = match &visitor.project {
            Some(project) => Some(read(project.clone()).await),
            None => None,
        };
        // Made first, so that the visitor leaves again even if this future is dropped.
        let visit = Arc::new(Self {
            visitor: visitor.clone(),
            roots: watch::Sender::default(),
            client: Arc::new(client),
            servers: servers.clone(),
        });
        let for_own_servers = (visit.roots.subscribe(), visit.client.clone());
        if let Some(watching) = servers.send(Enter(visitor, for_own_servers, reading)).await?? {
            watching.await?;
        }
        Ok(visit)
    }

    /// The names of the entries of its project that wait for trust.
    pub async fn untrusted(&self) -> Vec<String> {
        let Some(project) = self.visitor.project.clone() else { return Vec::new() };
        self.servers.send(Untrusted(project)).await.unwrap_or_default()
    }

    /// Takes the client's name from its `clientInfo`.
    pub fn introduce(&self, info: impl FnOnce() -> Option<Object>) {
        if self.client.learn_agent(info) {
            self.servers.do_send(super::groups::Introduced);
        }
    }

    /// Has those of its own servers listed again whose catalogs were made with other roots.
    pub fn has_named_roots(&self) {
        self.servers.do_send(RootsNamed(self.visitor.session));
    }

    /// Lets this client's own servers start. A client that needs them before it has named roots has none.
    pub fn assume_no_roots(&self) {
        if matches!(*self.roots.borrow(), ClientRoots::Unknown) {
            self.roots.send_replace(ClientRoots::Absent);
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.servers.do_send(Leave(self.visitor.session));
    }
}

/// For a project's first visitor, answers with the task after which saves of its file are noticed.
#[derive(Message)]
#[rtype(result = "Result<Option<JoinHandle<()>>>")]
struct Enter(Visitor, (Roots, Arc<OwnClient>), Option<Reading>);

impl Handler<Enter> for Servers {
    type Result = Result<Option<JoinHandle<()>>>;

    fn handle(&mut self, Enter(visitor, client, reading): Enter, ctx: &mut Context<Self>) -> Self::Result {
        let mut watching = None;
        ensure!(self.visitors.len() < MOST_VISITORS, "{MOST_VISITORS} MCP clients are connected already");
        if let Some((project, reading)) = visitor.project.as_ref().zip(reading) {
            let is_new = !self.projects.open.contains_key(project);
            self.projects.open.entry(project.clone()).or_default().original.clone_from(&visitor.original);
            self.projects.take(project, reading);
            if is_new {
                watching = Some(self.projects.watch());
            }
        }
        self.visitors.insert(visitor.session, (visitor, client));
        self.reconcile(ctx);
        Ok(watching)
    }
}

#[derive(Message)]
#[rtype(result = "()")]
struct Leave(u64);

impl Handler<Leave> for Servers {
    type Result = ();

    fn handle(&mut self, Leave(session): Leave, ctx: &mut Context<Self>) {
        let project = self.visitors.remove(&session).and_then(|(visitor, _)| visitor.project);
        if let Some(project) =
            project.filter(|left| self.visitors.values().all(|(other, _)| other.project.as_ref() != Some(left)))
        {
            self.projects.open.remove(&project);
            self.projects.watch();
        }
        self.reconcile(ctx);
    }
}

#[derive(Message)]
#[rtype(result = "()")]
struct RootsNamed(u64);

impl Handler<RootsNamed> for Servers {
    type Result = ();

    fn handle(&mut self, RootsNamed(session): RootsNamed, _: &mut Context<Self>) {
        let own = self.instances.values().filter(|instance| instance.plan.audience == Audience::Session(session));
        for instance in own.filter(|instance| instance.is_listed_with_other_roots()) {
            let target = instance.target.clone();
            actix::spawn(async move { target.start_to_list().await });
        }
    }
}

/// The fingerprints that are now stored.
#[derive(Message)]
#[rtype(result = "()")]
pub struct Trusted(pub HashSet<String>);

impl Handler<Trusted> for Servers {
    type Result = ();

    fn handle(&mut self, Trusted(fingerprints): Trusted, ctx: &mut Context<Self>) {
        for (project, file) in &mut self.projects.open {
            file.select_trusted(project, &fingerprints);
        }
        self.projects.fingerprints = fingerprints;
        self.reconcile(ctx);
    }
}

#[derive(Message)]
#[rtype(result = "Vec<String>")]
struct Untrusted(Project);

impl Handler<Untrusted> for Servers {
    type Result = Vec<String>;

    fn handle(&mut self, Untrusted(project): Untrusted, _: &mut Context<Self>) -> Vec<String> {
        let configured = self.services.config().servers();
        self.projects.open.get(&project).map(|file| file.untrusted(&configured)).unwrap_or_default()
    }
}

/// The folders that have a visitor, and an entry that waits for trust.
#[derive(Message)]
#[rtype(result = "Vec<String>")]
pub struct AwaitingTrust;

impl Handler<AwaitingTrust> for Servers {
    type Result = Vec<String>;

    fn handle(&mut self, _: AwaitingTrust, _: &mut Context<Self>) -> Vec<String> {
        let configured = self.services.config().servers();
        let waiting = self.projects.open.iter().filter(|(_, file)| !file.untrusted(&configured).is_empty());
        waiting.map(|(project, _)| project.to_string_lossy().into_owned()).collect()
    }
}

/// A sentence for each project file that is invalid, and each entry that waits for trust.
#[derive(Message)]
#[rtype(result = "Vec<String>")]
pub struct Problems;

impl Handler<Problems> for Servers {
    type Result = Vec<String>;

    fn handle(&mut self, _: Problems, _: &mut Context<Self>) -> Vec<String> {
        let configured = self.services.config().servers();
        let mut problems = Vec::new();
        for (project, file) in &self.projects.open {
            problems.extend(file.problem.clone());
            for name in file.untrusted(&configured) {
                let project = project.display();
                problems
                    .push(format!("The server {name:?} of {project} is not trusted. Run `mainstay mcp trust` there."));
            }
        }
        problems
    }
}
