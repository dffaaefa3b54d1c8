//! One generation of a live observed session. It looks out for what no hook reports: the end of the agent's process,
//! an interruption, a long silence. For a detached launch it also runs the agent.

use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use anyhow::Result;
use futures_util::future::OptionFuture;
use tokio::sync::watch;

use super::detached::Detached;
use super::intake::Intake;
use crate::actors::program::{Gone, Program};
use crate::actors::registry::Link;
use crate::agents::kinds::Kinds;
use crate::agents::signs;
use crate::domain::sessions::Observed;
use crate::domain::supervision::Ending;
use crate::platform::{Command, Termination};
use crate::util::time;

/// The least time between two looks at one session, and the same after a look has failed.
const REVIEW_INTERVAL: Duration = Duration::from_millis(100);
const REVIEW_RETRY: Duration = Duration::from_secs(5);
/// The longest time between two looks for a command that may have been allowed. Nothing announces a new process.
const COMMAND_LOOK: Duration = Duration::from_secs(10);

pub struct ObservedGeneration {
    link: Link,
    intake: Intake,
    session: watch::Receiver<Option<Observed>>,
    detached: Option<Arc<Detached>>,
    program: Option<Program>,
}

impl ObservedGeneration {
    pub fn new(
        link: Link,
        intake: Intake,
        session: watch::Receiver<Option<Observed>>,
        detached: Option<Arc<Detached>>,
    ) -> Self {
        Self { link, intake, session, detached, program: None }
    }

    /// Of all that keeps an agent from being resumed, only a fault in its manifest can be mended.
    fn give_up(&self, reason: String) {
        let kinds = self.intake.services().kinds.current();
        let is_mendable = self.detached.as_ref().is_some_and(|detached| kinds.fault(&detached.plan.tag.kind).is_some());
        self.link.conclude(if is_mendable { Ending::Failure } else { Ending::Final }, reason);
    }

    fn spawn(&mut self, detached: &Detached, command: Command, ctx: &mut Context<Self>) -> Result<()> {
        let spawner = &self.intake.services().spawner;
        let (process, terminal) =
            spawner.spawn_on_terminal(self.link.id().as_str(), command, detached.screen.size())?;
        let shown = actix::spawn(detached.screen.clone().show(terminal, self.link.clone()));
        self.program = Some(Program::watch(&self.link, process, vec![shown], ctx.address().recipient()));
        self.link.ready();
        Ok(())
    }
}

impl Actor for ObservedGeneration {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.link.on_stop(ctx, |generation, ctx| match generation.program.take() {
            Some(program) => program.stop(),
            None => ctx.stop(),
        });
        ctx.spawn(look_out(self.intake.clone(), self.session.clone()).into_actor(self));
        let Some(detached) = self.detached.clone() else { return self.link.ready() };
        let intake = self.intake.clone();
        let launch = detached.clone();
        let command = async move { launch.command(&intake).await };
        ctx.spawn(command.into_actor(self).map(move |command, generation, ctx| {
            if let Err(error) = command.and_then(|command| generation.spawn(&detached, command, ctx)) {
                generation.give_up(Termination::NotStarted(format!("{error:#}")).to_string());
                ctx.stop();
            }
        }));
    }
}

impl Handler<Gone> for ObservedGeneration {
    type Result = ();

    fn handle(&mut self, Gone(end): Gone, ctx: &mut Context<Self>) {
        let has_crashed = !self.link.is_ending() && end != Termination::Code(0);
        let Some(detached) = self.detached.clone().filter(|_| has_crashed) else {
            self.link.conclude(Ending::Normal, end.to_string());
            return ctx.stop();
        };
        let intake = self.intake.clone();
        let resumable = async move { detached.resumable(&intake).await };
        ctx.spawn(resumable.into_actor(self).map(move |resumable, generation, ctx| {
            match resumable {
                Ok(_) => generation.link.conclude(Ending::Failure, end.to_string()),
                Err(error) => generation.give_up(format!("{end}, and cannot be resumed: {error:#}")),
            }
            ctx.stop();
        }));
    }
}

fn time_to_review(session: &Observed, kinds: &Kinds) -> Option<Duration> {
    let kind = kinds.get(&session.key.kind).filter(|kind| kind.adapter.is_some());
    let now = time::now();
    let due = session.observation.next_review(kind.is_some() && session.observation.transcript.is_some(), now)?;
    let wait = Duration::from_millis(due.saturating_sub(now));
    let awaits_command = kind.is_some_and(|kind| signs::awaited_command(session, kind).is_some());
    Some(if awaits_command { wait.min(COMMAND_LOOK) } else { wait })
}

/// Has the session reviewed whenever there could be something to find.
async fn look_out(intake: Intake, mut latest: watch::Receiver<Option<Observed>>) {
    loop {
        let live = latest.borrow_and_update().clone().filter(|session| session.observation.is_live());
        let Some(session) = live else {
            if latest.changed().await.is_err() {
                return;
            }
            continue;
        };
        let timer = time_to_review(&session, &intake.services().kinds.current()).map(tokio::time::sleep);
        let Observed { key, observation, .. } = session;
        tokio::select! {
            changed = latest.changed() => if changed.is_ok() { continue } else { return },
            Some(()) = OptionFuture::from(observation.process.map(|process| process.ended())) => {}
            Some(()) = OptionFuture::from(timer) => {}
        }
        let reviewed = intake.review(move |database| Ok(Vec::from_iter(database.observed(&key)?))).await;
        tokio::time::sleep(if reviewed.is_ok() { REVIEW_INTERVAL } else { REVIEW_RETRY }).await;
    }
}
