//! A generation's line to the registry.
//!
//! The generation has ended when the last clone of its link is dropped. The actor holds one and so
//! does whatever watches its process, so the registry is told of every ending, a panic included, and
//! only once nothing is left.

use std::sync::Arc;

use actix::prelude::*;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{Child, Logs, Registry};
use crate::domain::supervision::{ChildId, Ending, Exit};
use crate::platform::Termination;
use crate::platform::log::Source;

#[derive(Message)]
#[rtype(result = "()")]
pub(super) struct Report {
    pub id: ChildId,
    pub generation: u64,
    pub news: News,
}

pub(super) enum News {
    Spawned(u32),
    Ready,
    Ended(Ending, Exit),
    /// From the registry's own timer.
    Waited,
    /// From its other timer: whether the child needs attention may have changed.
    Review,
}

#[derive(Clone)]
pub struct Link(Arc<Shared>);

struct Shared {
    child: Child,
    generation: u64,
    stop: CancellationToken,
    registry: Addr<Registry>,
    facts: Mutex<Facts>,
}

#[derive(Default)]
struct Facts {
    pid: Option<u32>,
    /// A process is on its way, and its keeper has yet to name it.
    awaits_pid: bool,
    owes_ready: bool,
    conclusion: Option<(Ending, String)>,
    termination: Option<Termination>,
}

impl Link {
    pub(super) fn new(child: &Child, generation: u64, stop: CancellationToken, registry: Addr<Registry>) -> Self {
        child.logs().begin(generation);
        Self(Arc::new(Shared { child: child.clone(), generation, stop, registry, facts: Mutex::default() }))
    }

    pub fn id(&self) -> &ChildId {
        self.0.child.id()
    }

    pub fn generation(&self) -> u64 {
        self.0.generation
    }

    pub fn logs(&self) -> &Logs {
        self.0.child.logs()
    }

    pub fn log(&self, source: Source, text: &str) {
        self.logs().append(source, text);
    }

    /// Adds a line of Mainstay's own to the child's log.
    pub fn remark(&self, line: &str) {
        self.log(Source::Supervisor, &format!("{line}\n"));
    }

    /// Calls `stop` on the actor when the registry wants this generation to end.
    pub fn on_stop<A>(&self, ctx: &mut Context<A>, stop: fn(&mut A, &mut Context<A>))
    where
        A: Actor<Context = Context<A>>,
    {
        ctx.spawn(fut::wrap_future(self.0.stop.clone().cancelled_owned()).map(move |(), actor, ctx| stop(actor, ctx)));
    }

    pub fn spawning(&self) {
        self.0.facts.lock().awaits_pid = true;
    }

    pub fn spawned(&self, pid: u32) {
        let mut facts = self.0.facts.lock();
        facts.pid = Some(pid);
        facts.awaits_pid = false;
        facts.termination = None;
        self.0.report(News::Spawned(pid));
        if std::mem::take(&mut facts.owes_ready) {
            self.0.report(News::Ready);
        }
    }

    pub fn pid(&self) -> Option<u32> {
        self.0.facts.lock().pid
    }

    /// Whether the process is on its way out, although its end has not been reported yet.
    pub fn is_dying(&self) -> bool {
        self.0.facts.lock().pid.is_some_and(crate::platform::tree::is_dying)
    }

    /// Takes effect once a process that is on its way has a pid, so that no child is seen running without one.
    pub fn ready(&self) {
        let mut facts = self.0.facts.lock();
        facts.owes_ready = facts.awaits_pid;
        if !facts.owes_ready {
            self.0.report(News::Ready);
        }
    }

    /// Says why this generation is ending, as a phrase whose subject is the child. The first cause
    /// stands, and a request to stop counts as one.
    pub fn conclude(&self, ending: Ending, reason: impl Into<String>) {
        if !self.0.stop.is_cancelled() {
            self.0.facts.lock().conclusion.get_or_insert((ending, reason.into()));
        }
    }

    pub fn is_ending(&self) -> bool {
        self.0.stop.is_cancelled() || self.0.facts.lock().conclusion.is_some()
    }

    pub fn terminated(&self, termination: Termination) {
        self.0.facts.lock().termination = Some(termination);
    }

    /// What is known of the ending so far, as a sentence for a caller whose request it cost.
    pub fn why_ended(&self) -> String {
        format!("{} {}", self.id(), self.0.exit().1.cause())
    }
}

impl Shared {
    fn report(&self, news: News) {
        self.registry.do_send(Report { id: self.child.id().clone(), generation: self.generation, news });
    }

    fn exit(&self) -> (Ending, Exit) {
        let facts = self.facts.lock();
        let history = self.child.logs().read();
        let (ending, reason) = match &facts.conclusion {
            Some((ending, reason)) => (*ending, reason.as_str()),
            None if self.stop.is_cancelled() => (Ending::Normal, "was stopped"),
            None => (Ending::Failure, "was lost to a panic in its actor, which is a bug in Mainstay"),
        };
        let log = &history.current.log;
        let exit = Exit {
            code: facts.termination.as_ref().and_then(Termination::code),
            signal: facts.termination.as_ref().and_then(Termination::signal),
            failed: matches!(ending, Ending::Failure | Ending::Outgrown | Ending::Final),
            ..Exit::because(log.mask(reason)).with_stderr(facts.conclusion.as_ref().and_then(|_| log.last_stderr()))
        };
        (ending, exit)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let (ending, exit) = self.exit();
        self.report(News::Ended(ending, exit));
    }
}
