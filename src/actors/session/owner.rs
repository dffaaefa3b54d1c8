//! The actor that owns one driven session. After each message it does what the new state calls for:
//! starts a run's task, cancels the agent's turn, or lets the agent go.

mod agent;
mod background;
mod calls;
mod clients;
mod cost;
mod family;
mod notices;
mod prompts;

use std::sync::Arc;
use std::time::{Duration, Instant};

use actix::WeakAddr;
use actix::prelude::*;
use tokio::sync::{oneshot, watch};
use tokio_util::task::AbortOnDropHandle;

use super::handle::{Delivery, Receive};
use super::messages::Attached;
use super::{SessionHandle, Sessions, run};
use crate::actors::probe;
use crate::actors::projects::Location;
use crate::actors::registry::Child;
use crate::domain::sessions::background::{Background, Wait};
use crate::domain::sessions::{RunEnd, RunOutcome, Session, Setup, Status};
use crate::protocol::acp::Agent;
use crate::util::time;
use cost::Counting;
use family::Family;

/// How long an agent has to end its turn once it has been told to.
const STOP_PATIENCE: Duration = Duration::from_secs(5);
/// An agent may write its last response down after it has answered, or while it is being killed.
const TRANSCRIPT_LAG: Duration = Duration::from_secs(1);
/// A tree can finish a hundred subagents in the time that an ordinary session keeps its process.
const SUBAGENT_IDLE: Duration = Duration::from_secs(10);
/// Background tasks end with the process, so an agent that has some keeps it at least this long.
const IDLE_WITH_TASKS: Duration = Duration::from_secs(2 * 3600);
/// How long an unused session stays in memory, and one whose agent has run stays in `status`.
const KEPT: Duration = Duration::from_secs(60);
const KEPT_WITH_CHILD: Duration = Duration::from_secs(3600);

pub struct SessionActor {
    session: Session,
    sessions: Sessions,
    address: WeakAddr<Self>,
    process: Process,
    task: Option<Task>,
    /// Those who wait for the end of the run.
    followers: Vec<oneshot::Sender<RunEnd>>,
    setups: watch::Sender<Arc<Setup>>,
    /// The application has changed its tools since the agent was started.
    has_old_tools: bool,
    has_wait_notice: bool,
    /// A client's latest message said so. That also holds for a run that a subagent's end begins.
    is_unattended: bool,
    /// A client has asked that this run outlast the agent's background tasks, subagents and workflows.
    awaits_background: bool,
    family: Family,
    counting: Counting,
    /// The patience for a stop during a run, and the idle time between runs.
    timer: Option<SpawnHandle>,
}

/// The agent's process, through its generations.
#[derive(Default)]
struct Process {
    child: Option<Child>,
    attached: Option<Attached>,
    background: Background,
    /// Rises whenever the process no longer fits the session.
    epoch: u64,
    /// The run that is waiting for a generation.
    waiter: Option<oneshot::Sender<Result<Arc<Agent>, String>>>,
    /// The latest generation that reported did not start, so the registry is trying others.
    has_failed_to_start: bool,
}

/// What carries the active run forward.
struct Task {
    run_id: String,
    _task: AbortOnDropHandle<()>,
    phase: Phase,
    /// How long the run stays open while it is listening.
    wait: watch::Sender<Wait>,
    is_cancelled: bool,
    /// Why the agent's latest request was refused.
    denial: Option<String>,
    /// How many steers are waiting.
    steers: watch::Sender<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// The agent has nothing of this run to work on.
    Preparing,
    /// It has a prompt that it has not answered.
    Prompting,
    /// It has answered, or was never prompted, and the run is open for what it does by itself.
    Listening,
}

impl Actor for SessionActor {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.react(ctx);
    }
}

impl<M: Message> Handler<Delivery<M>> for SessionActor
where
    Self: Receive<M>,
{
    type Result = ();

    fn handle(&mut self, Delivery { message, answer }: Delivery<M>, ctx: &mut Context<Self>) {
        if self.session.is_deleted() {
            return;
        }
        // Nobody waits for the answer to a message that was only told.
        let _ = answer.send(self.receive(message));
        self.react(ctx);
    }
}

impl Drop for SessionActor {
    /// After a panic too. The next use loads what was stored.
    fn drop(&mut self) {
        drop(self.dismiss());
        self.sessions.forget(self.id(), &self.address);
    }
}

impl SessionActor {
    pub(super) fn start(mut session: Session, sessions: Sessions) -> Addr<Self> {
        session.save();
        Self::create(|ctx| Self {
            setups: watch::Sender::new(session.setup().clone()),
            session,
            sessions,
            address: ctx.address().downgrade(),
            process: Process::default(),
            task: None,
            followers: Vec::new(),
            has_old_tools: false,
            has_wait_notice: false,
            is_unattended: false,
            awaits_background: false,
            family: Family::default(),
            counting: Counting::No,
            timer: None,
        })
    }

    fn id(&self) -> &str {
        &self.session.row().id
    }

    /// `None` while the actor is ending.
    fn own_handle(&self) -> Option<SessionHandle> {
        Some(SessionHandle { id: self.id().into(), sessions: self.sessions.clone(), address: self.address.upgrade()? })
    }

    fn follow(&mut self) -> oneshot::Receiver<RunEnd> {
        let (follower, ended) = oneshot::channel();
        self.followers.retain(|follower| !follower.is_closed());
        if self.session.run_id().is_some() {
            self.followers.push(follower);
        }
        ended
    }

    fn phase(&self) -> Option<Phase> {
        self.task.as_ref().map(|task| task.phase)
    }

    fn set_phase(&mut self, phase: Phase) {
        if let Some(task) = &mut self.task {
            task.phase = phase;
        }
    }

    fn cancel_timer(&mut self, ctx: &mut Context<Self>) {
        if let Some(timer) = self.timer.take() {
            ctx.cancel_future(timer);
        }
    }

    fn react(&mut self, ctx: &mut Context<Self>) {
        self.withdraw_answered_notice();
        if self.session.is_deleted() {
            self.sessions.forget(self.id(), &self.address);
            return ctx.terminate();
        }
        if self.session.is_stopping() && self.phase().is_none_or(|phase| phase == Phase::Preparing) {
            self.session.end(RunOutcome::Stopped);
        }
        for end in self.session.take_ended_runs() {
            self.run_ended(&end, ctx);
        }
        // A workflow's call ends with its run, so nobody would read the answer to another.
        if self.session.run_id().is_none() && self.session.row().workflow_id.is_none() {
            self.pass_on_news();
        }
        self.offer_setup();
        let mode = self.session.row().permission_mode;
        if self.task.is_none() && self.agent().is_some_and(|agent| !agent.can_be_held_to(mode)) {
            self.let_agent_go();
        }
        match self.session.run_id().map(str::to_owned) {
            Some(run_id) if self.task.is_none() => self.start_task(run_id, ctx),
            Some(_) => self.update_task(ctx),
            None if self.timer.is_none() => self.rest(ctx),
            None => {}
        }
        self.session.save();
    }

    fn run_ended(&mut self, end: &RunEnd, ctx: &mut Context<Self>) {
        let task = self.task.take_if(|task| Some(task.run_id.as_str()) != self.session.run_id());
        self.stop_listening(task.is_some_and(|task| task.is_cancelled));
        for follower in self.followers.drain(..) {
            // It may have stopped waiting.
            let _ = follower.send(end.clone());
        }
        self.tell_parent_of_end(end);
        ctx.run_later(TRANSCRIPT_LAG, |actor, _| actor.count_in_background());
        self.tell_user_of_end(end);
        probe::account::after_driven_run(self.sessions.services(), &self.session.row().provider_id);
        self.cancel_timer(ctx);
        let projects = self.sessions.surroundings().projects.clone();
        let row = self.session.row();
        let location = Location { project: row.project_id.clone(), workspace: row.workspace_id.clone() };
        actix::spawn(async move { projects.refresh(&location).await });
    }

    /// Some agents never list their tools again, so between runs a change is a reason to start afresh.
    fn offer_setup(&mut self) {
        let new = self.session.setup().clone();
        let old = self.setups.borrow().clone();
        if !Arc::ptr_eq(&new, &old) {
            self.setups.send_replace(new.clone());
            if new.external_tools != old.external_tools || new.skills != old.skills {
                self.sessions.services().directory.touch();
                self.has_old_tools = true;
            }
        }
        if self.task.is_none() && std::mem::take(&mut self.has_old_tools) {
            self.let_agent_go();
        }
    }

    fn start_task(&mut self, run_id: String, ctx: &mut Context<Self>) {
        self.cancel_timer(ctx);
        let (steers, waiting_steers) = watch::channel(self.session.setup().steers.len());
        let session = SessionHandle { id: self.id().into(), sessions: self.sessions.clone(), address: ctx.address() };
        let is_unprompted = self.session.is_unprompted();
        let carried = actix::spawn(run::carry(session, run_id.clone(), waiting_steers, is_unprompted));
        self.process.background.give_up_on_tasks(Instant::now());
        self.tell_parent_of_start();
        self.task = Some(Task {
            run_id,
            _task: AbortOnDropHandle::new(carried),
            phase: if is_unprompted { Phase::Listening } else { Phase::Preparing },
            wait: watch::Sender::new(Wait::Nothing),
            is_cancelled: false,
            denial: None,
            steers,
        });
    }

    fn update_task(&mut self, ctx: &mut Context<Self>) {
        self.update_wait();
        let Some(task) = &mut self.task else { return };
        let steers = self.session.setup().steers.len();
        task.steers.send_if_modified(|known| std::mem::replace(known, steers) != steers);
        if !self.session.is_stopping() || task.is_cancelled {
            return;
        }
        task.is_cancelled = true;
        if let Some(agent) = self.agent() {
            agent.cancel();
        }
        self.timer = Some(ctx.run_later(STOP_PATIENCE, |actor, ctx| {
            actor.kill_agent(format!("did not end its turn within {} of being told to", time::seconds(STOP_PATIENCE)));
            actor.session.end(RunOutcome::Stopped);
            actor.react(ctx);
        }));
    }

    /// First the agent goes, and later the session leaves memory.
    fn rest(&mut self, ctx: &mut Context<Self>) {
        let idle_timeout = self.sessions.services().config().settings.sessions.idle_timeout;
        let row = self.session.row();
        let wait = match (&self.process.attached, &self.process.child) {
            (Some(_), _) if row.depth == 0 && self.process.background.tasks().is_some() => {
                idle_timeout.max(IDLE_WITH_TASKS)
            }
            (Some(_), _) if row.depth == 0 => idle_timeout,
            (Some(_), _) if row.status == Status::Aborted => Duration::ZERO,
            (Some(_), _) => idle_timeout.min(SUBAGENT_IDLE),
            (None, Some(_)) => KEPT_WITH_CHILD,
            (None, None) => KEPT,
        };
        self.timer = Some(ctx.run_later(wait, |actor, ctx| {
            actor.timer = None;
            if actor.process.attached.is_some() {
                actor.let_agent_go();
                actor.react(ctx);
            } else {
                drop(actor.dismiss());
            }
        }));
    }
}
