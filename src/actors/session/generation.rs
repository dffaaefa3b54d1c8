//! One generation of a driven session: the agent's process, its handshake, and what it sends.

use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use anyhow::{Context as _, Result};
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio_util::sync::CancellationToken;

use super::directory::MOST_AGENTS;
use super::messages::{AgentStarted, AgentUpdate, Attached, Brief, GetBrief, LoadFailed, WorkReported};
use super::{SessionHandle, permission};
use crate::actors::blocking;
use crate::actors::grants::Issued;
use crate::actors::program::{END_PATIENCE, Gone, Program, Stdio};
use crate::actors::registry::Link;
use crate::agents::acp::{self, Access};
use crate::agents::clients;
use crate::domain::supervision::Ending;
use crate::platform::log::Source;
use crate::platform::{Command, Termination};
use crate::protocol::acp::{Agent, Inbound, Incoming, Peer, Terms};
use crate::protocol::mcp::jsonrpc::Error;
use crate::util::ids;

/// The agent's requests that may be waiting for an answer.
const MOST_REQUESTS: usize = 256;
/// After so many messages the agent waits for the hub, so that it cannot flood subscribers.
const BURST: u32 = 8;

pub struct SessionGeneration {
    link: Link,
    session: SessionHandle,
    /// That of the session when this generation began.
    epoch: u64,
    /// What the agent's bridge shows to reach its session's tools.
    token: String,
    program: Option<Program>,
    agent: Option<Arc<Agent>>,
    issued: Option<Issued>,
    place: Option<OwnedSemaphorePermit>,
    /// The session has yet to be told how the start went.
    owes_report: bool,
    is_reading: bool,
    has_exited: bool,
}

impl SessionGeneration {
    pub fn new(link: Link, session: SessionHandle) -> Self {
        Self {
            link,
            session,
            epoch: 0,
            token: ids::secret(),
            program: None,
            agent: None,
            issued: None,
            place: None,
            owes_report: true,
            is_reading: false,
            has_exited: false,
        }
    }

    /// Finds the agent's program and reads its settings, off the actors' thread.
    fn prepare(&mut self, brief: Brief, ctx: &mut Context<Self>) {
        self.epoch = brief.epoch;
        let services = self.session.sessions.services().clone();
        let token = self.token.clone();
        let kind = brief.kind.clone();
        let cwd = brief.cwd.clone();
        let mode = brief.wanted.mode;
        let prepared = blocking(move || {
            let left_out =
                |agent: clients::Agent| agent.left_out_when_driven(&services.config(), &services.places.home, &cwd);
            let except = clients::Agent::named(&kind).map(left_out).unwrap_or_default();
            let access = Access { socket: &services.places.socket, token: &token, except };
            let environment = services.user_environment();
            acp::prepare(services.kinds.current().require(&kind)?, environment, &cwd, mode, Some(access))
        });
        ctx.spawn(prepared.into_actor(self).map(|prepared, generation, ctx| {
            if let Err(error) = prepared.and_then(|(command, terms)| generation.spawn(brief, command, terms, ctx)) {
                generation.fail_to_start(&error, ctx);
            }
        }));
    }

    fn spawn(&mut self, brief: Brief, command: Command, terms: Terms, ctx: &mut Context<Self>) -> Result<()> {
        let place = self.session.sessions.agent_places().try_acquire_owned();
        self.place = Some(place.ok().with_context(|| format!("{MOST_AGENTS} agents are running already"))?);
        let services = self.session.sessions.services();
        self.link.logs().conceal([self.token.clone()]);
        let (program, pipes) =
            Program::start(&self.link, &services.spawner, command, Stdio::Piped, ctx.address().recipient())?;
        let session = Some((self.session.id.to_string(), brief.setups.clone()));
        let issued = services.grants.issue(program.keeper, &self.token, brief.cwd.clone(), session);
        let grant = issued.grant.clone();
        self.issued = Some(issued);
        let (stdin, stdout) = pipes.context("it has no pipes")?;
        let (peer, inbound) = Peer::connect(stdin, stdout);
        let agent =
            Arc::new(Agent::new(peer, terms, brief.cwd.clone(), services.config().settings.sessions.start_timeout));
        self.program = Some(program);
        self.agent = Some(agent.clone());
        self.is_reading = true;

        let named = agent.clone();
        let kind = brief.kind.clone();
        ctx.spawn(fut::wrap_future(async move {
            let id = named.named().await;
            grant.known_as.get_or_init(|| (kind, id));
        }));
        let listening = listen(inbound, agent.clone(), self.session.clone(), self.link.clone());
        ctx.spawn(listening.into_actor(self).map(Self::stdout_ended));
        ctx.spawn(handshake(agent, self.session.clone(), brief).into_actor(self).map(|outcome, generation, ctx| {
            match outcome {
                Ok(()) => generation.become_ready(ctx),
                Err(error) => generation.kill(format!("did not start: {error:#}"), ctx),
            }
        }));
        Ok(())
    }

    fn fail_to_start(&mut self, error: &anyhow::Error, ctx: &mut Context<Self>) {
        self.kill(Termination::NotStarted(format!("{error:#}")).to_string(), ctx);
    }

    fn become_ready(&mut self, ctx: &mut Context<Self>) {
        let Some(agent) = self.agent.clone().filter(|_| !self.link.is_ending()) else { return };
        let (kill, reason_to_kill) = oneshot::channel();
        self.owes_report = false;
        self.link.ready();
        self.session.tell(AgentStarted { epoch: self.epoch, outcome: Ok(Attached { agent, kill }) });
        ctx.spawn(reason_to_kill.into_actor(self).map(|reason, generation, ctx| match reason {
            Ok(reason) => generation.kill(reason, ctx),
            Err(_) => {
                generation.link.conclude(Ending::Idle, "was not needed");
                generation.stop(ctx);
            }
        }));
    }

    /// Fails whatever is waiting for the agent.
    fn hang_up(&mut self) {
        let why = self.link.why_ended();
        if let Some(agent) = &self.agent {
            agent.peer.close(&why);
        }
        if let Some(issued) = &self.issued {
            issued.grant.revoked.cancel();
        }
        if std::mem::take(&mut self.owes_report) {
            self.session.tell(AgentStarted { epoch: self.epoch, outcome: Err(why) });
        }
    }

    fn stop(&mut self, ctx: &mut Context<Self>) {
        self.hang_up();
        match self.program.take() {
            Some(program) => program.stop(),
            None if self.agent.is_none() => ctx.stop(),
            None => {}
        }
    }

    fn kill(&mut self, reason: String, ctx: &mut Context<Self>) {
        self.link.conclude(Ending::Failure, reason);
        self.program = None;
        self.stop(ctx);
    }

    fn stdout_ended(outcome: Result<()>, generation: &mut Self, ctx: &mut Context<Self>) {
        generation.is_reading = false;
        match outcome {
            _ if generation.has_exited => ctx.stop(),
            Err(error) => generation.kill(format!("{error:#}"), ctx),
            Ok(()) => {
                ctx.run_later(END_PATIENCE, |generation, ctx| {
                    if !generation.link.is_dying() {
                        generation.kill("closed its stdout".into(), ctx);
                    }
                });
            }
        }
    }
}

impl Actor for SessionGeneration {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.link.on_stop(ctx, |generation, ctx| {
            // A waiting run gets the next generation, or is told by the registry that there will be none.
            generation.owes_report = false;
            generation.stop(ctx);
        });
        ctx.spawn(self.session.ask(GetBrief).into_actor(self).map(|brief, generation, ctx| match brief {
            Ok(brief) => generation.prepare(brief, ctx),
            Err(lost) => generation.fail_to_start(&lost.into(), ctx),
        }));
    }
}

impl Drop for SessionGeneration {
    fn drop(&mut self) {
        self.hang_up();
    }
}

impl Handler<Gone> for SessionGeneration {
    type Result = ();

    fn handle(&mut self, Gone(end): Gone, ctx: &mut Context<Self>) {
        self.link.conclude(Ending::Failure, end.to_string());
        self.has_exited = true;
        // Its last words may still be in the pipe.
        ctx.run_later(if self.is_reading { END_PATIENCE } else { Duration::ZERO }, |_, ctx| ctx.stop());
    }
}

/// A session that the agent has had before is loaded at once. A new one is opened by its first run.
async fn handshake(agent: Arc<Agent>, session: SessionHandle, brief: Brief) -> Result<()> {
    agent.greet().await?;
    let Some(earlier) = brief.agent_session else { return Ok(()) };
    let opened_with = brief.setups.borrow().opened_with.clone();
    match agent.open(Some(&earlier), &opened_with).await {
        // A setting that is no longer on offer is for the next run to report.
        Ok(_) => drop(agent.configure(&brief.wanted).await),
        Err(error) if agent.is_unanswered(&error) => return Err(error),
        Err(error) => session.tell(LoadFailed { epoch: brief.epoch, reason: format!("{error:#}") }),
    }
    Ok(())
}

async fn listen(mut inbound: Inbound, agent: Arc<Agent>, session: SessionHandle, link: Link) -> Result<()> {
    // Each token is cancelled when its request is withdrawn or answered.
    let mut requests: Vec<(Value, CancellationToken)> = Vec::new();
    let mut count = 0u32;
    while let Some(incoming) = inbound.next().await? {
        match incoming {
            Incoming::Junk(line) => link.log(Source::Stdout, &format!("{line}\n")),
            Incoming::Update { session: agent_session, update } => {
                agent.take_update(&update);
                session.ask(AgentUpdate { agent: agent.clone(), agent_session, update }).await?;
            }
            Incoming::Request { id, method, params } => {
                let peer = agent.peer.clone();
                requests.retain(|(_, over)| !over.is_cancelled());
                if requests.len() >= MOST_REQUESTS {
                    peer.respond(&id, Err(Error::internal(format!("{MOST_REQUESTS} requests are waiting already."))));
                    continue;
                }
                let over = CancellationToken::new();
                requests.push((id.clone(), over.clone()));
                let answer = permission::answer_agent(&session, agent.clone(), &method, params, over.clone());
                actix::spawn(async move {
                    peer.respond(&id, answer.await);
                    over.cancel();
                });
            }
            Incoming::Withdrawal(id) => {
                for (_, over) in requests.iter().filter(|(open, _)| *open == id) {
                    over.cancel();
                }
            }
            Incoming::Notification { method, params } => {
                if let Some(work) = agent.read_work(&method, &params) {
                    session.ask(WorkReported { agent: agent.clone(), work }).await?;
                }
            }
        }
        count += 1;
        if count.is_multiple_of(BURST) {
            session.sessions.services().events.flushed().await;
        }
    }
    Ok(())
}
