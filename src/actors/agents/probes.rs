//! Which probes are under the registry, and having them run now.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;

use super::Agents;
use crate::actors::probe::{self, ProbeRun};
use crate::actors::registry::{Child, Order, Spec, Verb};
use crate::actors::supervisor::Supervisor;
use crate::agents::kinds::Kind;
use crate::agents::probes::Probe;
use crate::supervision::{ChildId, Policy, Restart, State, Status};
use crate::time;

fn child_id(kind: &str, probe: Probe) -> ChildId {
    ChildId::new("probe", &format!("{kind}/{probe}"))
}

fn has(kind: &Kind, probe: Probe) -> bool {
    match (probe, kind.adapter) {
        // A machine without that agent has nothing to read.
        (Probe::Spend, Some(_)) => kind.folder.is_dir(),
        _ => probe.argv(kind).is_some(),
    }
}

impl Agents {
    pub(super) fn reconcile_probes(&mut self) {
        let (kinds, supervisor) = (self.intake.kinds(), self.services.supervisor.clone());
        let declared = kinds
            .all()
            .flat_map(|kind| Probe::ALL.map(|probe| (kind, probe)))
            .filter(|(kind, probe)| has(kind, *probe));
        let wanted: HashMap<_, _> =
            declared.map(|(kind, probe)| (child_id(kind.name(), probe), (kind, probe))).collect();
        for (id, _) in self.probes.extract_if(|id, _| !wanted.contains_key(id)) {
            drop(supervisor.remove(&id));
        }
        for (id, (kind, probe)) in wanted {
            let known = self.probes.get(&id);
            if known.is_some_and(|(known, _)| known.is_same(kind)) {
                continue;
            }
            let child = known.map_or_else(|| supervisor.new_child(id.clone()), |(_, child)| child.clone());
            let (services, own) = (self.services.clone(), Arc::clone(kind));
            let start = Box::new(move |link| {
                drop(ProbeRun { link, services: services.clone(), kind: own.clone(), probe }.start())
            });
            let policy = Policy { restart: Restart::After(probe::retry(probe)), lazy: false, revive_on_demand: true };
            supervisor.supervise(Spec { child: child.clone(), policy, start, observer: None });
            self.probes.insert(id, (kind.clone(), child));
        }
    }

    pub(super) fn account_probe(&self, kind: &str) -> Option<Child> {
        self.probes.get(&child_id(kind, Probe::Account)).map(|(_, child)| child.clone())
    }
}

/// Every kind's probe of these sorts.
#[derive(Message)]
#[rtype(result = "Vec<Child>")]
pub struct Probes(pub &'static [Probe]);

impl Handler<Probes> for Agents {
    type Result = MessageResult<Probes>;

    fn handle(&mut self, Probes(sorts): Probes, _: &mut Context<Self>) -> Self::Result {
        let kinds = self.intake.kinds();
        let ids = kinds.all().flat_map(|kind| sorts.iter().map(|probe| child_id(kind.name(), *probe)));
        MessageResult(ids.filter_map(|id| Some(self.probes.get(&id)?.1.clone())).collect())
    }
}

/// Waits until a probe's reading is no older than `fresh`, running it if need be. A `fresh` of zero
/// asks for a run that begins after this call, even of a probe that the user has stopped.
pub async fn freshen(supervisor: &Supervisor, child: Child, fresh: Duration) -> Status {
    let is_resting = |status: &Status| matches!(status.state, State::Idle | State::Failed | State::Stopped);
    let before = child.wait_until(is_resting).await;
    let is_fresh = before.state == State::Stopped || time::now().saturating_sub(before.since) < time::millis(fresh);
    if is_fresh && !fresh.is_zero() {
        return before;
    }
    let order = async |verb| supervisor.registry.send(Order(child.id().clone(), verb)).await;
    let _ = order(Verb::Start).await;
    let after = child.wait_until(is_resting).await;
    if before.state == State::Stopped {
        let _ = order(Verb::Stop).await;
    }
    after
}
