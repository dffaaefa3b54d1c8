//! The task that carries one run: it wakes the agent, prepares each prompt, and waits for the answer and for
//! what the agent does by itself afterwards. It is dropped as soon as its run ends, whoever ends it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use actix::Message;
use anyhow::{Context, Result, anyhow, ensure};
use tokio::sync::watch;

use super::directory::Surroundings;
use super::handle::Receive;
use super::messages::*;
use super::owner::SessionActor;
use super::{SessionHandle, project_servers, subagents};
use crate::actors::blocking;
use crate::actors::plugin::generation::hooks;
use crate::config::instructions;
use crate::domain::sessions::input::Input;
use crate::domain::sessions::transcript::Window;
use crate::domain::sessions::{RunOutcome, external, prompt};
use crate::protocol::acp::Agent;
use crate::protocol::acp::messages::{PromptAnswer, StopReason};
use crate::util::time;

/// How long the end of a turn waits for its cost.
const COUNT_PATIENCE: Duration = Duration::from_secs(2);

struct RunTask {
    session: SessionHandle,
    run_id: String,
    steers: watch::Receiver<usize>,
    prompts: u32,
}

pub async fn carry(session: SessionHandle, run_id: String, steers: watch::Receiver<usize>, is_unprompted: bool) {
    let mut task = RunTask { session, run_id, steers, prompts: 0 };
    if let Err(error) = task.carry(is_unprompted).await {
        let is_shutdown = task.surroundings().lifeline.is_ending();
        let outcome = if is_shutdown { RunOutcome::Interrupted } else { RunOutcome::Failed(format!("{error:#}")) };
        task.session.tell(InRun { run_id: task.run_id, message: EndRun(outcome) });
    }
}

impl RunTask {
    fn surroundings(&self) -> &Surroundings {
        self.session.sessions.surroundings()
    }

    async fn ask<M>(&self, message: M) -> Result<M::Result>
    where
        M: Message<Result: Send> + Send + 'static,
        SessionActor: Receive<InRun<M>>,
    {
        self.session.ask(InRun { run_id: self.run_id.clone(), message }).await?.context("The run has ended")
    }

    async fn carry(&mut self, is_unprompted: bool) -> Result<()> {
        ensure!(!self.surroundings().lifeline.is_ending(), "The daemon is stopping");
        if is_unprompted {
            return self.go_on(Next::Listen).await;
        }
        subagents::take_place(&self.session).await?;
        let RunStart { workspace, first } = self.ask(BeginRun).await?;
        if let Some(workspace) = workspace {
            self.surroundings().projects.ready(&workspace).await?;
        }
        let _visits = if first.is_some() { project_servers::seek_trust(&self.session).await? } else { Vec::new() };
        let next = if first.is_some() { self.prompt(first).await? } else { self.compact().await? };
        self.go_on(next).await
    }

    async fn go_on(&mut self, mut next: Next) -> Result<()> {
        loop {
            next = match next {
                Next::Prompt => self.prompt(None).await?,
                Next::Listen => self.listen().await?,
                Next::End => return Ok(()),
            };
        }
    }

    async fn agent(&self) -> Result<Arc<Agent>> {
        self.ask(WakeAgent).await?.await?.map_err(|why| anyhow!(why))
    }

    async fn instructions(&self, message: &str) -> Result<String> {
        let services = &self.surroundings().services;
        let Brief { cwd, setups, goal, .. } = self.ask(GetBrief).await?;
        let setup = setups.borrow().clone();
        services.directory.await_starts("plugin").await;
        let configured = self.configured_instructions(cwd.clone()).await?;
        let mut skills = services.skills(Some(cwd.into())).await?.skills;
        let snapshot = services.directory.snapshot();
        let plugins = snapshot.clone();
        let assembled = blocking(move || {
            external::add_skills(&mut skills, &setup.skills);
            let of_plugins = plugins.prompts.values().map(AsRef::as_ref);
            Ok(prompt::instructions(&skills, of_plugins, configured, &setup, goal.as_ref()))
        });
        Ok(hooks::rewrite(&snapshot, assembled.await?, message).await)
    }

    /// The user's, and then the project's. A broken file does not fail the run, since the agent may be asked to mend it.
    async fn configured_instructions(&self, cwd: PathBuf) -> Result<Vec<String>> {
        let mut all = Vec::from_iter(self.surroundings().services.config().instructions().map(str::to_owned));
        match blocking(move || Ok(instructions::of_project(&cwd))).await? {
            Ok(own) => all.extend(own),
            Err(problem) => {
                self.session.tell(AddNotice(format!("The agent does not have the project's instructions. {problem}")));
            }
        }
        // In the folder of the user's own file, that is the project's too.
        all.dedup();
        Ok(all)
    }

    /// Opens the agent's session if it has none, and gives it the session's settings.
    async fn set_up(&self, agent: &Arc<Agent>, instructions: &str) -> Result<()> {
        let models = &self.surroundings().models;
        let kind = self.ask(GetBrief).await?.kind;
        if agent.session().is_none() {
            let id = agent.open(None, instructions).await?;
            models.learn(&kind, &agent.options(), true);
            let system_prompt = agent.takes_system_prompt().then(|| instructions.to_owned());
            self.session.tell(AgentSessionOpened { agent: agent.clone(), id, system_prompt });
        }
        let configured = agent.configure(&self.ask(GetBrief).await?.wanted).await;
        let options = agent.options();
        models.learn(&kind, &options, false);
        configured?;
        self.ask(AgentConfigured { model: options.model.current }).await
    }

    async fn recap(&self) -> Result<Option<String>> {
        let Brief { needs_recap, dropped, .. } = self.ask(GetBrief).await?;
        if !needs_recap {
            return Ok(None);
        }
        let session = self.session.id.clone();
        // A turn at a time, since a few may fill it and a long session's would not fit in memory.
        let mut window = match self.prompts {
            0 => Window::Before(self.run_id.clone(), 1),
            _ => Window::Newest(1),
        };
        let read = self.surroundings().services.journal.snapshot(move |database, _| {
            let mut recap = prompt::Recap::default();
            for _ in 0..prompt::RECAP_TURNS {
                let read = database.transcript(&session, &window)?.unwrap_or_default();
                let mut messages: Vec<_> = read.messages.iter().filter_map(|message| message.decode().ok()).collect();
                messages.retain(|message| !dropped.contains(&message.id));
                let has_room = recap.add_older(&messages);
                let Some(turn) = read.turns.first().filter(|_| has_room) else { break };
                window = Window::Before(turn.run_id.clone(), 1);
            }
            Ok(recap.text())
        });
        read.await
    }

    /// Sends the run's first message, or else its steers.
    async fn prompt(&mut self, first: Option<Input>) -> Result<Next> {
        let are_steers = first.is_none();
        let inputs = match first {
            Some(first) => vec![first],
            None => self.ask(GetSteers).await?,
        };
        let message = inputs.iter().map(Input::text).collect::<Vec<_>>().join("\n\n");
        let (agent, instructions) = tokio::try_join!(self.agent(), self.instructions(&message))?;
        self.set_up(&agent, &instructions).await?;
        let recap = self.recap().await?;
        let undelivered = self.ask(PreparePrompt { steers: if are_steers { inputs.len() } else { 0 } }).await?;
        // So that a crash from here on finds the agent's session, and knows that this run was begun.
        self.surroundings().services.journal.settled().await?;

        self.prompts += 1;
        let number = self.prompts;
        let began = time::now();
        let prompt = SendPrompt { agent: agent.clone(), number, inputs, are_steers, instructions, recap, undelivered };
        let answer = self.ask(prompt).await?;
        let answer = self.steer_until(&agent, answer).await;
        self.ask(TurnEnded).await?;
        let duration = time::now().saturating_sub(began);
        let answered = answer.as_ref().ok();
        let count = CountTurn {
            is_answered: answered.is_some_and(|answer| answer.stop_reason != StopReason::Cancelled),
            usage: answered.and_then(|answer| answer.usage),
        };
        self.count(count).await?;
        self.ask(PromptAnswered { number, duration, answer }).await?
    }

    async fn listen(&self) -> Result<Next> {
        let has_talked = self.ask(Listen).await?.await?;
        self.count(CountTurn { is_answered: has_talked, usage: None }).await?;
        self.ask(ListeningEnded).await
    }

    async fn count(&self, turn: CountTurn) -> Result<()> {
        // A count that takes longer, as behind the first scan, reaches the session later.
        let _ = tokio::time::timeout(COUNT_PATIENCE, self.ask(turn).await?).await;
        Ok(())
    }

    /// Waits for the answer to a prompt. An agent that can take steers during its turn is handed them meanwhile.
    async fn steer_until(&mut self, agent: &Agent, mut answer: Pending<Result<PromptAnswer>>) -> Result<PromptAnswer> {
        self.steers.mark_changed();
        loop {
            tokio::select! {
                biased;
                answer = &mut answer => return answer,
                Ok(()) = self.steers.changed(), if agent.takes_steering() => {}
            }
            let steers = self.ask(GetSteers).await?;
            if !steers.is_empty() && self.steer(agent, &steers).await? {
                self.steers.mark_changed();
            }
        }
    }

    /// Says whether the steers count as handed over.
    async fn steer(&self, agent: &Agent, steers: &[Input]) -> Result<bool> {
        self.ask(PrepareSteers(steers.len())).await?;
        // A disk that fails is no reason to end a turn that is under way.
        let _ = self.surroundings().services.journal.settled().await;
        self.ask(SteersSent).await?;
        let were_taken =
            agent.steer(steers.iter().flat_map(|input| input.content(agent.takes_images())).collect()).await;
        self.ask(SteersAnswered { count: steers.len(), were_taken }).await?;
        Ok(were_taken != Some(false))
    }

    /// With the agent's own command if it has one, and otherwise by starting it afresh from the transcript.
    async fn compact(&self) -> Result<Next> {
        if self.ask(GetBrief).await?.agent_session.is_some() {
            let agent = self.agent().await?;
            if let Some(command) = agent.compact_command().await {
                let answer = self.ask(SendCompactCommand { agent, command }).await?.await?;
                let is_cancelled = answer.stop_reason == StopReason::Cancelled;
                return self
                    .ask(CompactionEnded(if is_cancelled { RunOutcome::Stopped } else { RunOutcome::Completed }))
                    .await;
            }
        }
        self.ask(DropContext).await?;
        self.ask(CompactionEnded(RunOutcome::Completed)).await
    }
}
