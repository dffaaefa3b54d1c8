//! The owner of the configured MCP servers. It compares the instances that should exist with those
//! that do, and touches only the differences.

mod projects;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use actix::prelude::*;

use super::calls::{Target, Timeouts};
use super::configuration::Reconfigured;
use super::directory::{Kind, Knowledge, Provider};
use super::lifeline::Vital;
pub use super::mcp_server::cleanup::catch_up;
use super::mcp_server::{Instance, McpServer, Roots};
use super::registry::{Changed, Spec};
use super::{Services, unique};
use crate::mcp::plan::{self, Audience, Plan, Visitor};
use crate::supervision::{ChildId, Policy, Restart};
use projects::Projects;
pub use projects::{Problems, Trusted, Visit};

pub struct Servers {
    services: Services,
    instances: BTreeMap<ChildId, Arc<Instance>>,
    visitors: BTreeMap<u64, (Visitor, Roots)>,
    projects: Projects,
    _vital: Vital,
}

impl Actor for Servers {
    type Context = Context<Self>;
}

impl Servers {
    pub fn launch(services: Services, trusted: HashSet<String>, vital: Vital) -> Addr<Self> {
        Self::create(|ctx| {
            let (instances, visitors) = Default::default();
            let mut servers =
                Self { services, instances, visitors, projects: Projects::new(trusted, ctx), _vital: vital };
            servers.reconcile(ctx);
            servers
        })
    }

    fn reconcile(&mut self, ctx: &mut Context<Self>) {
        let config = self.services.config();
        let plans = plan::plans(&config, self.visitors.values().map(|(visitor, _)| visitor), |project| {
            self.projects.trusted(project)
        });
        for (id, instance) in self.instances.extract_if(.., |id, _| !plans.contains_key(id)) {
            self.services.directory.change(|snapshot| drop(snapshot.providers.remove(&id)));
            drop(self.services.supervisor.remove(&id));
            // A project's instance comes and goes with its clients, and stays stopped if the user stopped it.
            if !matches!(instance.plan.audience, Audience::Project(_)) {
                self.services.supervisor.release(&id);
            }
        }
        for (id, plan) in plans {
            if self.instances.get(&id).is_none_or(|instance| instance.plan != plan) {
                self.adopt(id, plan, ctx);
            }
        }
    }

    fn adopt(&mut self, id: ChildId, plan: Plan, ctx: &mut Context<Self>) {
        let Services { supervisor, directory, .. } = &self.services;
        let timeouts = Timeouts { startup: plan.entry.startup_timeout, call: plan.entry.tool_timeout };
        let known = self.instances.get(&id).map(|instance| instance.target.clone());
        let target = known.unwrap_or_else(|| Target::new(supervisor.new_child(id.clone()), timeouts));
        *target.timeouts.lock() = timeouts;

        let provider = Provider {
            name: plan.entry.name.clone(),
            kind: Kind::Server(plan.entry.clone()),
            audience: plan.audience.clone(),
            target: target.clone(),
            knowledge: Knowledge::Recalling,
            edition: unique(),
        };
        let policy = Policy { restart: Restart::Permanent, lazy: plan.settings.lazy, revive_on_demand: true };
        let roots = match plan.audience {
            Audience::Session(session) => self.visitors.get(&session).map(|(_, roots)| roots.clone()),
            _ => None,
        };
        let instance = Arc::new(Instance::new(self.services.clone(), plan, target.clone(), provider.edition, roots));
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

    fn handle(&mut self, _: Changed, _: &mut Context<Self>) {
        self.services.directory.touch();
    }
}
