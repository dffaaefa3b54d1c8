//! The registry starts children, takes their reports, restarts them, and broadcasts each change.
//!
//! It knows a child only by its [`Spec`] and by what its [`Link`] reports. It does no I/O and holds
//! no code for any one kind. Its decisions are those of [`Machine`].

mod announce;
mod child;
mod groups;
mod link;
mod logs;
#[cfg(test)]
mod simulation;
pub mod supervisor;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::events::Events;
use super::lifeline::Vital;
use crate::config::Config;
use crate::domain::supervision::{Action, ChildId, Concerns, Event, Machine, Policy, Restart, State, Status, Timings};
use crate::util::{clock, time};
use crate::wire::events::SUPERVISOR_CHANGED;
use crate::wire::supervisor::SupervisorChanged;
pub use announce::{Announced, View};
pub use child::Child;
pub use groups::{Held, Members, Record, Records, WorksFor};
pub use link::Link;
use link::{News, Report};
pub use logs::{GenerationLog, History, Logs};

/// All that the registry needs to know about a child.
pub struct Spec {
    pub child: Child,
    pub policy: Policy,
    /// Starts one generation, which lasts until the last clone of its link is dropped.
    pub start: Box<dyn Fn(Link) + Send>,
    /// Told of each change, in order.
    pub observer: Option<Recipient<Changed>>,
}

#[derive(Message)]
#[rtype(result = "()")]
pub struct Changed(pub Status);

pub struct Registry {
    children: BTreeMap<ChildId, Entry>,
    /// The ids that the user stopped, including those of groups, and of children that are not here now.
    held: HashSet<String>,
    removed: groups::Removed,
    /// Changes whenever a group gets a member.
    joined: watch::Sender<()>,
    closed: bool,
    events: Events,
    /// Of owners' views, by the type of their event.
    broadcasts: HashMap<&'static str, announce::Broadcast>,
    config: watch::Receiver<Arc<Config>>,
    _vital: Vital,
}

struct Entry {
    spec: Spec,
    machine: Machine,
    status: Status,
    /// Asks the current generation to end.
    stop: CancellationToken,
    timer: Option<AbortOnDropHandle<()>>,
    concerns: Concerns,
    next_review: Option<AbortOnDropHandle<()>>,
    /// To be removed once it has stopped.
    leaving: bool,
    /// Dropped when the current generation is gone.
    stop_waiters: Vec<oneshot::Sender<()>>,
    /// The handles of earlier specs, until the generation that is stopping is gone. Someone may be waiting on one.
    former: Vec<Child>,
}

impl Actor for Registry {
    type Context = Context<Self>;
}

impl Registry {
    pub fn new(held: HashSet<String>, events: Events, config: watch::Receiver<Arc<Config>>, vital: Vital) -> Self {
        Self {
            children: BTreeMap::new(),
            held,
            removed: groups::Removed::default(),
            joined: watch::Sender::default(),
            closed: false,
            broadcasts: HashMap::new(),
            config,
            events,
            _vital: vital,
        }
    }

    /// Takes a child through one event: decide, act, announce.
    fn step(&mut self, id: &ChildId, event: Event, ctx: &mut Context<Self>) {
        let Some(entry) = self.children.get_mut(id) else { return };
        let timings = Timings::from(&self.config.borrow().settings);
        let now = clock::now().into_std();
        let action = entry.machine.step(event, now, timings);
        if entry.machine.state() != entry.status.state || action.is_some() {
            entry.timer = None;
            entry.status.next_start_at = None;
            entry.status.since = time::now();
        }
        match action {
            Some(Action::Launch) => entry.launch(ctx),
            Some(Action::Terminate) => entry.stop.cancel(),
            Some(Action::Wait(wait)) => entry.wake_after(wait, ctx),
            None => {}
        }
        entry.concerns.stepped(event, entry.machine.state(), now);
        entry.review(timings, ctx);
        entry.announce(&self.events);
        if entry.status.state != State::Stopping {
            entry.retire_former();
        }
        if action == Some(Action::Wait(Duration::ZERO)) {
            self.step(id, Event::Wake, ctx);
        } else if entry.leaving && entry.status.state == State::Stopped {
            self.removed.keep(&entry.spec.child);
            self.children.remove(id);
            self.events.publish(SUPERVISOR_CHANGED, |_| SupervisorChanged::Removed { removed: id.clone() });
        }
    }

    /// Ends when nothing is left of a generation that is being stopped.
    fn stopped(&mut self, id: &ChildId) -> impl Future<Output = ()> + use<> {
        let (waiter, gone) = oneshot::channel();
        if let Some(entry) = self.children.get_mut(id).filter(|entry| entry.status.state == State::Stopping) {
            entry.stop_waiters.push(waiter);
        }
        async { drop(gone.await) }
    }
}

impl Entry {
    fn launch(&mut self, ctx: &mut Context<Registry>) {
        self.stop = CancellationToken::new();
        let link = Link::new(&self.spec.child, self.machine.generation(), self.stop.clone(), ctx.address());
        // A panic drops the link, which reports the generation as failed.
        let _ = catch_unwind(AssertUnwindSafe(|| (self.spec.start)(link)));
    }

    fn retire_former(&mut self) {
        for child in self.former.drain(..) {
            let last = child.status().clone();
            child.update(&Status { state: State::Stopped, pid: None, next_start_at: None, ..last });
        }
    }

    fn wake_after(&mut self, wait: Duration, ctx: &mut Context<Registry>) {
        self.status.next_start_at = Some(time::now() + time::millis(wait));
        self.timer = Some(self.report_after(wait, News::Waited, ctx));
    }

    fn report_after(&self, wait: Duration, news: News, ctx: &mut Context<Registry>) -> AbortOnDropHandle<()> {
        let report = Report { id: self.status.id.clone(), generation: self.machine.generation(), news };
        let registry = ctx.address();
        // A task of its own, because a context polls all its futures whenever it wakes.
        AbortOnDropHandle::new(actix::spawn(async move {
            clock::sleep(wait).await;
            registry.do_send(report);
        }))
    }

    /// Works out whether the child needs attention, and when to do so again.
    fn review(&mut self, timings: Timings, ctx: &mut Context<Registry>) {
        // Such a child is `failed` after each failure, which says it all.
        if matches!(self.spec.policy.restart, Restart::After(_)) {
            return;
        }
        let now = clock::now().into_std();
        self.status.attention = self.concerns.phrase(now, timings);
        let next = self.concerns.next_change(now, timings);
        self.next_review = next.map(|at| self.report_after(at - now, News::Review, ctx));
    }

    fn announce(&mut self, events: &Events) {
        self.status.state = self.machine.state();
        self.status.generation = self.machine.generation();
        self.status.restarts = self.machine.restarts();
        if self.spec.child.update(&self.status) {
            let child = Box::new((&self.status).into());
            events.publish(SUPERVISOR_CHANGED, |_| SupervisorChanged::Child { child });
            if let Some(observer) = &self.spec.observer {
                observer.do_send(Changed(self.status.clone()));
            }
        }
    }
}

impl Drop for Entry {
    /// If the registry itself dies, its children still stop.
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

/// Adds a child, or gives the one with this id a new spec and a fresh start.
#[derive(Message)]
#[rtype(result = "()")]
pub struct Supervise(pub Spec);

impl Handler<Supervise> for Registry {
    type Result = ();

    fn handle(&mut self, Supervise(spec): Supervise, ctx: &mut Context<Self>) {
        let id = spec.child.id().clone();
        let policy = spec.policy;
        let Status { group, folder, .. } = spec.child.status().clone();
        let is_held = group.iter().chain([&id]).any(|id| self.held.contains(id.as_str()));
        if group.is_some() {
            self.joined.send_replace(());
        }
        match self.children.get_mut(&id) {
            Some(entry) => {
                entry.machine.set_policy(policy);
                let former = std::mem::replace(&mut entry.spec, spec).child;
                if former.serial() != entry.spec.child.serial() {
                    entry.former.push(former);
                }
                entry.leaving = false;
            }
            None => {
                let entry = Entry {
                    spec,
                    machine: Machine::new(policy),
                    status: Status { group, folder, ..Status::new(id.clone()) },
                    stop: CancellationToken::new(),
                    timer: None,
                    concerns: Concerns::default(),
                    next_review: None,
                    leaving: false,
                    stop_waiters: Vec::new(),
                    former: Vec::new(),
                };
                self.children.insert(id.clone(), entry);
            }
        }
        let stays_down = self.closed || is_held;
        self.step(&id, if stays_down { Event::Stop } else { Event::Replace }, ctx);
    }
}

/// Stops a child and forgets it.
#[derive(Message)]
#[rtype(result = "()")]
pub struct Remove(pub ChildId);

impl Handler<Remove> for Registry {
    type Result = ();

    fn handle(&mut self, Remove(id): Remove, ctx: &mut Context<Self>) {
        if let Some(entry) = self.children.get_mut(&id) {
            entry.leaving = true;
        }
        self.step(&id, Event::Stop, ctx);
    }
}

#[derive(Message)]
#[rtype(result = "()")]
pub struct AwaitStopped(pub ChildId);

impl Handler<AwaitStopped> for Registry {
    type Result = ResponseFuture<()>;

    fn handle(&mut self, AwaitStopped(id): AwaitStopped, _: &mut Context<Self>) -> Self::Result {
        Box::pin(self.stopped(&id))
    }
}

/// Stops every child for good. Answers when all are gone.
#[derive(Message)]
#[rtype(result = "()")]
pub struct Close;

impl Handler<Close> for Registry {
    type Result = ResponseFuture<()>;

    /// No child depends on another, so they all get their grace period at the same time.
    fn handle(&mut self, _: Close, ctx: &mut Context<Self>) -> Self::Result {
        self.closed = true;
        let ids: Vec<_> = self.children.keys().cloned().collect();
        for id in &ids {
            self.step(id, Event::Stop, ctx);
        }
        let stopped = futures_util::future::join_all(ids.iter().map(|id| self.stopped(id)));
        Box::pin(async { drop(stopped.await) })
    }
}

/// Records whether the user wants a child or a group to stay stopped.
#[derive(Message)]
#[rtype(result = "()")]
pub struct Hold(pub ChildId, pub bool);

impl Handler<Hold> for Registry {
    type Result = ();

    fn handle(&mut self, Hold(id, is_held): Hold, _: &mut Context<Self>) {
        if is_held {
            self.held.insert(id.to_string());
        } else {
            self.held.remove(id.as_str());
        }
    }
}

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Start,
    Stop,
    Restart,
    /// From a caller, not the user: start if that is all that is missing.
    #[serde(skip)]
    Demand,
}

/// Starts, stops or restarts a child. Whether it stays stopped under the next daemon is up to [`Hold`].
#[derive(Message)]
#[rtype(result = "()")]
pub struct Control(pub ChildId, pub Verb);

impl Handler<Control> for Registry {
    type Result = ();

    fn handle(&mut self, Control(id, verb): Control, ctx: &mut Context<Self>) {
        if self.closed || self.children.get(&id).is_none_or(|entry| entry.leaving) {
            return;
        }
        let event = match verb {
            Verb::Start => Event::Start,
            Verb::Stop => Event::Stop,
            Verb::Restart => Event::Restart,
            Verb::Demand => Event::Demand,
        };
        self.step(&id, event, ctx);
    }
}

impl Handler<Report> for Registry {
    type Result = ();

    fn handle(&mut self, Report { id, generation, news }: Report, ctx: &mut Context<Self>) {
        let Some(entry) = self.children.get_mut(&id).filter(|entry| entry.machine.generation() == generation) else {
            return;
        };
        let timings = Timings::from(&self.config.borrow().settings);
        match news {
            News::Spawned(pid) => {
                entry.status.pid = Some(pid);
                entry.announce(&self.events);
            }
            News::Ready => {
                tracing::info!(child = %id, generation, "running");
                self.step(&id, Event::Ready, ctx);
            }
            News::Waited => self.step(&id, Event::Wake, ctx),
            News::Review => {
                entry.review(timings, ctx);
                entry.announce(&self.events);
            }
            News::Ended(ending, exit) => {
                tracing::info!(child = %id, generation, state = %entry.status.state, reason = ?exit.reason, "ended");
                if exit.failed {
                    entry.spec.child.logs().failed(generation, exit.clone());
                    entry.concerns.failed(entry.status.state, ending, exit.cause(), clock::now().into_std(), timings);
                }
                entry.status.ended(exit);
                entry.stop_waiters.clear();
                self.step(&id, Event::Ended { ending, jitter: fastrand::f64() }, ctx);
            }
        }
    }
}

#[derive(Message)]
#[rtype(result = "Option<Child>")]
pub struct Find(pub ChildId);

impl Handler<Find> for Registry {
    type Result = Option<Child>;

    fn handle(&mut self, Find(id): Find, _: &mut Context<Self>) -> Option<Child> {
        self.children.get(&id).map(|entry| entry.spec.child.clone())
    }
}

/// Every child's status, with the cursor at which that holds.
#[derive(Message)]
#[rtype(result = "(Uuid, Vec<Status>)")]
pub struct List;

impl Handler<List> for Registry {
    type Result = MessageResult<List>;

    fn handle(&mut self, _: List, _: &mut Context<Self>) -> Self::Result {
        MessageResult((self.events.head(), self.children.values().map(|entry| entry.status.clone()).collect()))
    }
}
