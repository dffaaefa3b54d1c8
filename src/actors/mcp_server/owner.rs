//! The owner of the configured MCP servers. It compares the instances that should exist with those
//! that do, and touches only the differences.

mod failures;
mod groups;
mod projects;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use actix::prelude::*;

pub use super::generation::cleanup::catch_up;
use super::generation::{AskedForRoots, Instance, McpServer, Roots};
use super::own_client::OwnClient;
use crate::actors::calls::{Target, Timeouts};
use crate::actors::configuration::Reconfigured;
use crate::actors::directory::{Kind, Knowledge, Provider};
use crate::actors::lifeline::Vital;
use crate::actors::registry::{Changed, Spec};
use crate::actors::{Services, unique};
use crate::config::{Scope, ServerEntry};
use crate::domain::servers::naming;
use crate::domain::servers::plan::{self, Audience, Plan, Visitor};
use crate::domain::supervision::{ChildId, Policy, Restart, State};
use projects::Projects;
pub use projects::{AwaitingTrust, Problems, Trusted, Visit};

pub struct Servers {
    services: Services,
    instances: BTreeMap<ChildId, Arc<Instance>>,
    visitors: BTreeMap<u64, (Visitor, (Roots, Arc<OwnClient>))>,
    projects: Projects,
    /// The entries whose shared instances have asked for roots, by name.
    asked_for_roots: BTreeMap<String, Arc<ServerEntry>>,
    /// The names of those that each project has an instance of now.
    rooted: BTreeSet<String>,
    /// The configured servers that are enabled, by name.
    offered: BTreeMap<String, Scope>,
    /// The instances that have failed since they last ran well.
    failed: BTreeSet<ChildId>,
    _vital: Vital,
}

impl Actor for Servers {
    type Context = Context<Self>;
}

impl Servers {
    pub fn launch(services: Services, trusted: HashSet<String>, vital: Vital) -> Addr<Self> {
        Self::create(|ctx| {
            let mut servers = Self {
                services,
                instances: BTreeMap::new(),
                visitors: BTreeMap::new(),
                projects: Projects::new(trusted, ctx),
                asked_for_roots: BTreeMap::new(),
                rooted: BTreeSet::new(),
                offered: BTreeMap::new(),
                failed: BTreeSet::new(),
                _vital: vital,
            };
            servers.reconcile(ctx);
            servers
        })
    }

    /// The user stops such a server by its shared instance, and means the projects' too.
    fn still_rooted(&self) -> BTreeSet<String> {
        if self.asked_for_roots.is_empty() {
            return BTreeSet::new();
        }
        let config = self.services.config();
        let configured = config.servers();
        let holds = |asker: &&Arc<ServerEntry>| {
            let is_same = configured.get(&asker.name).is_some_and(|entry| entry.transport == asker.transport);
            let has_no_scope =
                config.settings.server(&asker.name).scope.is_none() && plan::scope(&config, asker) == Scope::Shared;
            let shared = self.instances.get(&ChildId::new("mcp", &asker.name));
            is_same && has_no_scope && shared.is_some_and(|shared| shared.target.child.status().state != State::Stopped)
        };
        self.asked_for_roots.values().filter(holds).map(|asker| asker.name.clone()).collect()
    }

    fn reconcile(&mut self, ctx: &mut Context<Self>) {
        let config = self.services.config();
        self.note_offered(&config);
        self.rooted = self.still_rooted();
        let visitors = self.visitors.values().map(|(visitor, _)| visitor);
        let plans = plan::plans(&config, visitors, |project| self.projects.trusted(project), &self.rooted);
        for (id, instance) in self.instances.extract_if(.., |id, _| !plans.contains_key(id)) {
            self.services.directory.change(|snapshot| drop(snapshot.providers.remove(&id)));
            drop(self.services.supervisor.remove(&id));
            // Any other instance can come back, and then stays stopped if the user stopped it.
            if matches!(instance.plan.audience, Audience::Session(_)) {
                self.services.supervisor.release(&id);
            }
        }
        for (id, plan) in plans {
            if self.instances.get(&id).is_none_or(|instance| instance.plan != plan) {
                self.adopt(id, plan, ctx);
            }
        }
        self.services.review_problems.notify_one();
        self.name_agents();
        self.idle_spares();
        for name in self.asked_for_roots.keys() {
            let audience = if self.rooted.contains(name) { Audience::WithoutProject } else { Audience::Everyone };
            self.services.directory.set_audience(&ChildId::new("mcp", name), audience);
        }
    }

    /// Lets the shared instance of a server that takes roots rest, once a project has its own and no client needs it.
    fn idle_spares(&self) {
        if self.rooted.is_empty() || self.visitors.values().any(|(visitor, _)| visitor.project.is_none()) {
            return;
        }
        let in_projects = self
            .instances
            .values()
            .map(|instance| &instance.plan)
            .filter(|plan| matches!(plan.audience, Audience::Project(_)));
        let names: BTreeSet<_> =
            in_projects.map(|plan| &plan.entry.name).filter(|name| self.rooted.contains(*name)).collect();
        for shared in names.into_iter().filter_map(|name| self.instances.get(&ChildId::new("mcp", name))) {
            shared.target.make_way();
        }
    }

    fn adopt(&mut self, id: ChildId, plan: Plan, ctx: &mut Context<Self>) {
        let Services { supervisor, directory, .. } = &self.services;
        let timeouts = Timeouts { startup: plan.entry.startup_timeout, call: plan.entry.tool_timeout };
        let known = self.instances.get(&id).map(|instance| instance.target.clone());
        let new_child =
            || supervisor.new_member(id.clone(), naming::server_id(&plan.entry.name), plan.project.as_deref());
        let target = known.unwrap_or_else(|| Target::new(new_child(), timeouts));
        target.set_timeouts(timeouts);

        let provider = Provider {
            name: plan.entry.name.clone(),
            kind: Kind::Server(plan.entry.clone()),
            audience: plan.audience.clone(),
            target: target.clone(),
            knowledge: Knowledge::Recalling,
            edition: unique(),
        };
        let policy = Policy { restart: Restart::Permanent, lazy: plan.is_lazy(), revive_on_demand: true };
        let only_client = match plan.audience {
            Audience::Session(session) => self.visitors.get(&session).map(|(_, client)| client.clone()),
            _ => None,
        };
        let owner = ctx.address().recipient();
        let instance =
            Arc::new(Instance::new(self.services.clone(), owner, plan, target.clone(), provider.edition, only_client));
        directory.change(|snapshot| drop(snapshot.providers.insert(id.clone(), vec![Arc::new(provider)])));
        actix::spawn(instance.clone().recall());
        self.instances.insert(id, instance.clone());

        let start = Box::new(move |link| drop(McpServer::new(link, instance.clone()).start()));
        supervisor.supervise(Spec {
            child: target.child.clone(),
            policy,
            start,
            observer: Some(ctx.address().recipient()),
        });
    }
}

impl Handler<Reconfigured> for Servers {
    type Result = ();

    fn handle(&mut self, _: Reconfigured, ctx: &mut Context<Self>) {
        self.reconcile(ctx);
        self.reread_projects(ctx);
    }
}

impl Handler<Changed> for Servers {
    type Result = ();

    fn handle(&mut self, Changed(status): Changed, ctx: &mut Context<Self>) {
        self.tell_of_failure(&status);
        if self.still_rooted() != self.rooted {
            self.reconcile(ctx);
        }
        self.idle_spares();
        self.services.directory.touch();
    }
}

impl Handler<AskedForRoots> for Servers {
    type Result = ();

    fn handle(&mut self, AskedForRoots(entry): AskedForRoots, ctx: &mut Context<Self>) {
        if self.asked_for_roots.insert(entry.name.clone(), entry.clone()) != Some(entry) {
            self.reconcile(ctx);
        }
    }
}
