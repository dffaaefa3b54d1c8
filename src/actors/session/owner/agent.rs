//! The session's child under the registry: waking its agent, letting it go, and what its generations report.

use std::sync::Arc;

use actix::prelude::*;
use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use tokio::sync::oneshot;

use super::SessionActor;
use crate::actors::registry::{Changed, Control, Spec, Verb};
use crate::actors::session::SessionHandle;
use crate::actors::session::generation::SessionGeneration;
use crate::actors::session::handle::Receive;
use crate::actors::session::messages::*;
use crate::domain::supervision::{ChildId, Policy, Restart, State};
use crate::protocol::acp::options::DEFAULT;
use crate::protocol::acp::{Agent, Wanted};

const POLICY: Policy = Policy { restart: Restart::Transient, lazy: true, revive_on_demand: false };

impl SessionActor {
    pub(super) fn agent(&self) -> Option<Arc<Agent>> {
        self.process.attached.as_ref().map(|attached| attached.agent.clone()).filter(|agent| !agent.peer.is_closed())
    }

    pub(super) fn is_driving(&self, agent: &Arc<Agent>) -> bool {
        self.process.attached.as_ref().is_some_and(|attached| Arc::ptr_eq(&attached.agent, agent))
    }

    fn wanted(&self) -> Wanted {
        let row = self.session.row();
        let model = if self.session.facts().follows_default { DEFAULT } else { &row.model_id };
        Wanted { model: model.to_owned(), effort: row.effort.clone(), mode: row.permission_mode }
    }

    /// The next run gets a new process.
    pub(super) fn let_agent_go(&mut self) {
        self.forget_background();
        self.detach();
    }

    fn detach(&mut self) {
        self.process.attached = None;
        self.process.epoch += 1;
    }

    pub(super) fn kill_agent(&mut self, reason: String) {
        if let Some(attached) = self.process.attached.take() {
            // Its generation may have ended by itself.
            let _ = attached.kill.send(reason);
        }
    }

    pub(super) fn dismiss(&mut self) -> Pending<()> {
        self.detach();
        let removed = self.process.child.take().map(|child| self.sessions.services().supervisor.remove(child.id()));
        OptionFuture::from(removed).map(drop).boxed()
    }

    fn start_child(&mut self, session: SessionHandle) {
        // A try that is under way may be older than the user's remedy, so the run gets one of its own.
        let verb = if std::mem::take(&mut self.process.has_failed_to_start) {
            self.let_agent_go();
            Verb::Restart
        } else {
            Verb::Start
        };
        let supervisor = &self.sessions.services().supervisor;
        let id = ChildId::new("session", self.id());
        // A message is the user's word that a session which they had stopped is wanted again.
        if self.process.child.as_ref().is_none_or(|child| child.status().state == State::Stopped) {
            supervisor.release(&id);
        }
        if self.process.child.is_none() {
            let child = supervisor.new_child(id.clone());
            self.process.child = Some(child.clone());
            let observer = Some(session.address.clone().recipient());
            let start = Box::new(move |link| drop(SessionGeneration::new(link, session.clone()).start()));
            supervisor.supervise(Spec { child, policy: POLICY, start, observer });
        }
        supervisor.registry.do_send(Control(id, verb));
    }

    fn answer_waiter(&mut self, agent: Result<Arc<Agent>, String>) {
        if let Some(waiter) = self.process.waiter.take() {
            // Its run may have ended.
            let _ = waiter.send(agent);
        }
    }
}

impl Receive<WakeAgent> for SessionActor {
    fn receive(&mut self, _: WakeAgent) -> oneshot::Receiver<Result<Arc<Agent>, String>> {
        let (waiter, woken) = oneshot::channel();
        self.process.waiter = Some(waiter);
        match (self.agent(), self.own_handle()) {
            (Some(agent), _) => self.answer_waiter(Ok(agent)),
            (None, Some(session)) => self.start_child(session),
            (None, None) => self.process.waiter = None,
        }
        woken
    }
}

impl Receive<GetBrief> for SessionActor {
    fn receive(&mut self, _: GetBrief) -> Brief {
        let row = self.session.row();
        let facts = self.session.facts();
        Brief {
            epoch: self.process.epoch,
            kind: row.provider_id.clone(),
            cwd: row.cwd.clone(),
            agent_session: facts.agent_session.clone(),
            wanted: self.wanted(),
            setups: self.setups.subscribe(),
            goal: facts.goal.clone(),
            needs_recap: facts.needs_recap,
            is_unattended: self.is_unattended,
            dropped: facts.dropped.clone(),
        }
    }
}

impl Receive<AgentStarted> for SessionActor {
    fn receive(&mut self, AgentStarted { epoch, outcome }: AgentStarted) {
        if epoch == self.process.epoch {
            self.process.has_failed_to_start = outcome.is_err();
            self.meter_new_process();
            self.forget_background();
            let agent = outcome.map(|attached| self.process.attached.insert(attached).agent.clone());
            self.answer_waiter(agent);
        }
    }
}

impl Receive<LoadFailed> for SessionActor {
    fn receive(&mut self, LoadFailed { epoch, reason }: LoadFailed) {
        if epoch == self.process.epoch {
            self.session.notice(&format!(
                "The agent starts from the stored transcript, because it could not load its own. {reason}"
            ));
            self.session.start_afresh(true);
        }
    }
}

impl Receive<GetAwakeAgent> for SessionActor {
    fn receive(&mut self, _: GetAwakeAgent) -> Option<(Arc<Agent>, Wanted)> {
        Some((self.agent().filter(|agent| agent.session().is_some())?, self.wanted()))
    }
}

impl Receive<Reconfigure> for SessionActor {
    fn receive(&mut self, _: Reconfigure) {
        let Some((agent, wanted)) = self.receive(GetAwakeAgent) else { return };
        let Some(session) = self.own_handle() else { return };
        actix::spawn(async move {
            // It must not go on with more permission than the session now has.
            if let Err(error) = agent.configure(&wanted).await {
                session.tell(KillAgent { agent, reason: format!("did not take its new settings: {error:#}") });
            }
        });
    }
}

impl Receive<KillAgent> for SessionActor {
    fn receive(&mut self, KillAgent { agent, reason }: KillAgent) {
        if self.is_driving(&agent) {
            self.kill_agent(reason);
        }
    }
}

impl Receive<Dismiss> for SessionActor {
    fn receive(&mut self, _: Dismiss) -> Pending<()> {
        self.dismiss()
    }
}

impl Handler<Changed> for SessionActor {
    type Result = ();

    fn handle(&mut self, Changed(status): Changed, ctx: &mut Context<Self>) {
        self.process.waiter.take_if(|waiter| waiter.is_closed());
        let Some(now) = self.process.child.as_ref().map(|child| child.status().clone()) else { return };
        match now.state {
            // The generation that the run found running was on its way out.
            State::Idle if self.process.waiter.is_some() => {
                self.sessions.services().supervisor.registry.do_send(Control(now.id, Verb::Start));
            }
            State::Stopped if status.state == now.state => self.answer_waiter(Err(now.trouble())),
            // A process that came up with no run to serve has the same time as any other.
            State::Running if self.task.is_none() => {
                self.cancel_timer(ctx);
                self.rest(ctx);
            }
            _ => {}
        }
    }
}
