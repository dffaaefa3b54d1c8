//! The owner of probes. It keeps one child under the registry for each probe that an agent kind declares.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;

use super::generation::{self, ProbeGeneration};
use crate::actors::Services;
use crate::actors::agent_kinds::KindsChanged;
use crate::actors::lifeline::Vital;
use crate::actors::registry::supervisor::Supervisor;
use crate::actors::registry::{Child, Control, Spec, Verb};
use crate::agents::kinds::Kind;
use crate::agents::probes::Probe;
use crate::domain::supervision::{ChildId, Policy, Restart, State, Status};
use crate::util::time;

/// From a sign of work to the scan that counts it. The signs in between share that scan.
const SCAN_DELAY: Duration = Duration::from_secs(2);

pub struct Probes {
    services: Services,
    children: HashMap<ChildId, (Arc<Kind>, Child)>,
    /// The kinds whose transcripts will be scanned shortly.
    scans_due: HashSet<String>,
    _vital: Vital,
}

impl Actor for Probes {
    type Context = Context<Self>;
}

fn child_id(kind: &str, probe: Probe) -> ChildId {
    ChildId::new("probe", &format!("{kind}/{probe}"))
}

fn has(kind: &Kind, probe: Probe) -> bool {
    match (probe, kind.adapter) {
        // A machine without that agent has nothing to read.
        (Probe::Spend, Some(_)) => kind.folder.is_dir(),
        (Probe::Account, Some(_)) => kind.account_reader().is_some() && kind.folder.is_dir(),
        _ => probe.argv(kind).is_some(),
    }
}

impl Probes {
    pub fn launch(services: &Services, vital: Vital) -> Addr<Self> {
        let mut probes =
            Self { services: services.clone(), children: HashMap::new(), scans_due: HashSet::new(), _vital: vital };
        probes.reconcile();
        let address = probes.start();
        services.kinds.follow(address.clone().recipient());
        address
    }

    fn reconcile(&mut self) {
        let kinds = self.services.kinds.current();
        let mut wanted = HashMap::new();
        for kind in kinds.all() {
            for probe in Probe::ALL.into_iter().filter(|probe| has(kind, *probe)) {
                wanted.insert(child_id(kind.name(), probe), (kind, probe));
            }
        }
        for (id, _) in self.children.extract_if(|id, _| !wanted.contains_key(id)) {
            drop(self.services.supervisor.remove(&id));
        }
        for (id, (kind, probe)) in wanted {
            if self.children.get(&id).is_none_or(|(known, _)| !known.is_same(kind)) {
                self.supervise(id, kind.clone(), probe);
            }
        }
    }

    /// Unless the user has stopped that probe.
    fn scan(&mut self, kind: &str) -> impl Future<Output = ()> + use<> {
        let id = child_id(kind, Probe::Spend);
        // The agent may have been run for the first time.
        if !self.children.contains_key(&id) {
            self.reconcile();
        }
        let child = self.children.get(&id).map(|(_, child)| child.clone());
        let supervisor = self.services.supervisor.clone();
        async move {
            if let Some(child) = child.filter(|child| child.status().state != State::Stopped) {
                freshen(&supervisor, child, Duration::ZERO).await;
            }
        }
    }

    fn supervise(&mut self, id: ChildId, kind: Arc<Kind>, probe: Probe) {
        let child = match self.children.get(&id) {
            Some((_, child)) => child.clone(),
            None => self.services.supervisor.new_child(id.clone()),
        };
        self.children.insert(id, (kind.clone(), child.clone()));
        let services = self.services.clone();
        let start = Box::new(move |link| {
            ProbeGeneration { link, services: services.clone(), kind: kind.clone(), probe }.start();
        });
        let policy = Policy { restart: Restart::After(generation::retry(probe)), lazy: false, revive_on_demand: true };
        self.services.supervisor.supervise(Spec { child, policy, start, observer: None });
    }
}

impl Handler<KindsChanged> for Probes {
    type Result = ();

    fn handle(&mut self, _: KindsChanged, _: &mut Context<Self>) {
        self.reconcile();
    }
}

/// Asks for every kind's probe of these sorts.
#[derive(Message)]
#[rtype(result = "Vec<Child>")]
pub struct FindProbes(pub &'static [Probe]);

impl Handler<FindProbes> for Probes {
    type Result = MessageResult<FindProbes>;

    fn handle(&mut self, FindProbes(sorts): FindProbes, _: &mut Context<Self>) -> Self::Result {
        let kinds = self.services.kinds.current();
        let ids = kinds.all().flat_map(|kind| sorts.iter().map(|probe| child_id(kind.name(), *probe)));
        MessageResult(ids.filter_map(|id| Some(self.children.get(&id)?.1.clone())).collect())
    }
}

/// Asks for the account probes that are built in. Their agents may have been run for the first time since the last look.
#[derive(Message)]
#[rtype(result = "Vec<Child>")]
pub struct FindAccountReaders;

impl Handler<FindAccountReaders> for Probes {
    type Result = MessageResult<FindAccountReaders>;

    fn handle(&mut self, _: FindAccountReaders, _: &mut Context<Self>) -> Self::Result {
        self.reconcile();
        let kinds = self.services.kinds.current();
        let ids = kinds.all().filter(|kind| kind.is_built_in()).map(|kind| child_id(kind.name(), Probe::Account));
        MessageResult(ids.filter_map(|id| Some(self.children.get(&id)?.1.clone())).collect())
    }
}

/// An agent of this kind has been at work, so its transcripts are worth a scan soon.
#[derive(Message)]
#[rtype(result = "()")]
pub struct ExpectSpend(pub String);

impl Handler<ExpectSpend> for Probes {
    type Result = ();

    fn handle(&mut self, ExpectSpend(kind): ExpectSpend, ctx: &mut Context<Self>) {
        if self.scans_due.insert(kind.clone()) {
            ctx.run_later(SCAN_DELAY, move |probes, _| {
                probes.scans_due.remove(&kind);
                actix::spawn(probes.scan(&kind));
            });
        }
    }
}

/// Is answered when the ledger has all that this kind's transcripts have now.
#[derive(Message)]
#[rtype(result = "()")]
pub struct ScanNow(pub String);

impl Handler<ScanNow> for Probes {
    type Result = ResponseFuture<()>;

    fn handle(&mut self, ScanNow(kind): ScanNow, _: &mut Context<Self>) -> Self::Result {
        Box::pin(self.scan(&kind))
    }
}

/// Has this kind's account probe run now, if it has one.
pub fn check_account(supervisor: &Supervisor, kind: &str) {
    supervisor.registry.do_send(Control(child_id(kind, Probe::Account), Verb::Demand));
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
    let order = async |verb| supervisor.registry.send(Control(child.id().clone(), verb)).await;
    let _ = order(Verb::Start).await;
    let after = child.wait_until(is_resting).await;
    if before.state == State::Stopped {
        let _ = order(Verb::Stop).await;
    }
    after
}
