//! The stand-ins for owners and generations. A generation keeps to its real `Link`, and to each call's real `Reply`, as
//! that of a stdio server does.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use anyhow::{Result, ensure};

use super::daemon::{Effect, Life, Outside};
use super::history::{Fault, Line, Work};
use crate::actors::calls::{Answer, Instruction, Reply, Target, Timeouts};
use crate::actors::registry::link::{News, Report};
use crate::actors::registry::{Link, Spec};
use crate::actors::unique;
use crate::domain::supervision::{ChildId, Ending, Exit, Policy, Restart, State};
use crate::protocol::mcp::jsonrpc;
use crate::protocol::mcp::protocol::Era;

const MINUTE: Duration = Duration::from_secs(60);
const TIMEOUTS: Timeouts = Timeouts { startup: Duration::from_secs(10), call: MINUTE };

pub const CAST: [(&str, Policy); 4] = [
    ("mcp/eager", Policy { restart: Restart::Permanent, lazy: false, revive_on_demand: true }),
    ("mcp/lazy", Policy { restart: Restart::Permanent, lazy: true, revive_on_demand: true }),
    ("plugin/notes", Policy { restart: Restart::Transient, lazy: false, revive_on_demand: false }),
    ("probe/spend", Policy { restart: Restart::After(MINUTE), lazy: false, revive_on_demand: false }),
];

/// The ways in which a generation ends of its own accord.
const ENDINGS: [Ending; 5] = [Ending::Normal, Ending::Idle, Ending::Rest(MINUTE), Ending::Outgrown, Ending::Final];

/// One of the cast.
#[derive(Default)]
pub struct Slot {
    /// The owner's handle. A child that is removed and comes back gets a new one.
    pub target: Option<Arc<Target>>,
    pub generation: Option<Generation>,
    /// How the last generation chose to end, unless someone has asked for a new one since.
    pub last_ending: Option<Ending>,
}

impl Slot {
    pub fn state(&self) -> Option<State> {
        self.target.as_ref().map(|target| target.child.status().state)
    }

    /// That of the newest generation, or 0.
    pub fn number(&self) -> u64 {
        self.target.as_ref().map_or(0, |target| target.child.status().generation)
    }
}

pub struct Generation {
    link: Link,
    target: Arc<Target>,
    /// Unlike a generation's number, this does not begin again when the child comes back.
    launch: u64,
    pub is_ready: bool,
    /// Written to the program's stdin.
    unread: VecDeque<Relayed>,
    working: VecDeque<Relayed>,
}

struct Relayed {
    id: u64,
    call: u64,
    reply: Reply,
}

impl Generation {
    pub fn has_work(&self) -> bool {
        !self.is_ready || self.link.is_ending() || self.has_calls()
    }

    fn has_calls(&self) -> bool {
        !self.unread.is_empty() || !self.working.is_empty()
    }

    fn end(self, ending: Ending) {
        self.link.conclude(ending, "ended");
        for Relayed { reply, .. } in self.unread {
            reply.undeliver();
        }
        for Relayed { reply, .. } in self.working {
            reply.fail("It ended.");
        }
    }
}

impl Life {
    /// Adds a child, or gives it a new spec.
    pub fn adopt(&mut self, child: usize) {
        let (id, policy) = CAST[child];
        let slot = &mut self.children[child];
        if slot.target.is_none() && slot.generation.is_some() {
            self.world.strike(Fault::ReturnWhileLeaving);
        }
        slot.last_ending = None;
        let new_target = || Target::new(self.supervisor.new_child(ChildId::given(id)), TIMEOUTS);
        let target = slot.target.get_or_insert_with(new_target).clone();
        let handle = target.child.clone();
        let outside = self.outside.clone();
        let start = Box::new(move |link| outside.send(Effect::Launched { child, link, target: target.clone() }));
        self.supervisor.supervise(Spec { child: handle, policy, start, observer: None });
    }

    pub fn launched(&mut self, child: usize, link: Link, target: Arc<Target>) -> Result<()> {
        let id = CAST[child].0;
        self.world.note(Line::Work(Work::Launch, id, link.generation()));
        let slot = &mut self.children[child];
        ensure!(slot.generation.is_none(), "one generation at a time: {id} has two");
        ensure!(!self.world.wishes[child].is_stop_in_force(), "none after a stop: {id} was launched");
        ensure!(!self.is_closed, "none after a stop: {id} was launched after the shutdown");
        link.spawning();
        slot.last_ending = None;
        slot.generation = Some(Generation {
            link,
            target,
            launch: unique(),
            is_ready: false,
            unread: VecDeque::new(),
            working: VecDeque::new(),
        });
        Ok(())
    }

    pub fn instructed(&mut self, child: usize, launch: u64, instruction: Instruction) -> Result<()> {
        let is_meant = |generation: &&mut Generation| generation.launch == launch && !generation.link.is_ending();
        // A reply that is dropped here leaves its request for the next generation.
        let Some(generation) = self.children[child].generation.as_mut().filter(is_meant) else { return Ok(()) };
        match instruction {
            Instruction::Relay { id, request, reply } => {
                let call = request.method.parse()?;
                generation.unread.push_back(Relayed { id, call, reply: reply.delivered() });
                if !self.calls_sent.insert(call) {
                    self.world.note(Line::Work(Work::CallPassedOn, CAST[child].0, call));
                }
            }
            Instruction::Cancel { id, .. } => generation.working.retain(|relayed| relayed.id != id),
            _ => {}
        }
        Ok(())
    }

    /// The generation does the next thing that a sound one would.
    pub fn progress(&mut self, child: usize) -> Result<()> {
        let slot = &mut self.children[child];
        let Some(generation) = &mut slot.generation else { return Ok(()) };
        if !generation.is_ready {
            if generation.link.is_ending() {
                self.world.strike(Fault::LateReport);
            }
            generation.is_ready = true;
            let inbox = Inbox { child, launch: generation.launch, outside: self.outside.clone() };
            generation.target.serve_from(inbox.start().recipient());
            generation.link.ready();
            generation.link.spawned(1);
        } else if let Some(stopped) = slot.generation.take_if(|generation| generation.link.is_ending()) {
            stopped.end(Ending::Normal);
        } else if let Some(generation) = &mut slot.generation {
            if let Some(relayed) = generation.unread.pop_front() {
                let call = relayed.call;
                ensure!(self.calls_read.insert(call), "no call twice: {} has read call {call} again", CAST[child].0);
                generation.working.push_back(relayed);
            } else if let Some(Relayed { call, reply, .. }) = generation.working.pop_front() {
                reply.finish(Ok(Answer { result: jsonrpc::raw(&call), era: Era::Legacy }));
            }
        }
        Ok(())
    }

    pub fn finish(&mut self, child: usize) {
        let slot = &mut self.children[child];
        let Some(generation) = slot.generation.take() else { return };
        let ending = ENDINGS[self.world.random.usize(..ENDINGS.len())];
        slot.last_ending = Some(ending).filter(|_| !generation.link.is_ending());
        generation.end(ending);
    }

    pub fn crash(&mut self, child: usize) {
        let Some(generation) = self.children[child].generation.take() else { return };
        self.world.strike(if generation.link.is_ending() {
            Fault::CrashWhileStopping
        } else if !generation.is_ready {
            Fault::CrashWhileStarting
        } else if generation.has_calls() {
            Fault::CrashInCall
        } else {
            Fault::CrashWhileRunning
        });
        generation.end(Ending::Failure);
    }

    pub fn panic(&mut self, child: usize) {
        self.world.strike(Fault::Panic);
        self.children[child].generation = None;
    }

    pub fn report_late(&mut self, child: usize) {
        self.world.strike(Fault::LateReport);
        let earlier = self.world.random.u64(1..self.children[child].number());
        self.report_again(child, earlier);
    }

    pub fn repeat_report(&mut self, child: usize) {
        self.world.strike(Fault::RepeatedReport);
        match &self.children[child].generation {
            Some(generation) => generation.link.ready(),
            None => self.report_again(child, self.children[child].number()),
        }
    }

    /// From a generation that has ended, or from the timer that followed it.
    fn report_again(&mut self, child: usize, generation: u64) {
        let news = match self.world.random.u8(..3) {
            0 => News::Ready,
            1 => News::Waited,
            _ => News::Ended(Ending::Failure, Exit::because("ended")),
        };
        self.supervisor.registry.do_send(Report { id: ChildId::given(CAST[child].0), generation, news });
    }
}

/// The address at which calls reach a generation.
struct Inbox {
    child: usize,
    launch: u64,
    outside: Outside,
}

impl Actor for Inbox {
    type Context = Context<Self>;
}

impl Handler<Instruction> for Inbox {
    type Result = ();

    fn handle(&mut self, instruction: Instruction, _: &mut Context<Self>) {
        self.outside.send(Effect::Instructed { child: self.child, launch: self.launch, instruction });
    }
}
