//! What the agent says, with or without a prompt, and the run that is open for it.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use futures_util::FutureExt;
use tokio::sync::watch;

use super::{Phase, SessionActor};
use crate::actors::session::handle::Receive;
use crate::actors::session::messages::*;
use crate::domain::sessions::background::{OpenRun, Wait};
use crate::protocol::acp::Agent;
use crate::protocol::acp::work::Work;
use crate::util::time;

impl SessionActor {
    fn heeds(&self, agent: &Arc<Agent>) -> bool {
        self.is_driving(agent) && (self.phase() == Some(Phase::Prompting) || self.process.background.is_heeded())
    }

    /// Whether there is a run for what this agent says or asks now. If there is none, one is begun.
    pub(super) fn hear(&mut self, agent: &Arc<Agent>) -> bool {
        if !self.heeds(agent) {
            return false;
        }
        if self.phase() == Some(Phase::Prompting) {
            return true;
        }
        // A workflow's call ends with its run, and the agent is dismissed.
        if self.session.run_id().is_none()
            && (self.session.row().workflow_id.is_some() || self.session.begin_unprompted().is_err())
        {
            return false;
        }
        self.process.background.talked(Instant::now());
        true
    }

    /// Gemini confirms a new mode with a line of text, which is no turn.
    fn is_confirming_settings(&self, agent: &Agent) -> bool {
        let background = &self.process.background;
        let is_in_turn = self.phase() == Some(Phase::Prompting) || background.is_working() || background.is_talking();
        !is_in_turn && agent.is_being_configured()
    }

    fn open_run(&self) -> OpenRun {
        OpenRun {
            awaits_tasks: self.awaits_background || self.session.facts().lineage.is_some(),
            has_calls: self.session.has_open_calls(),
            has_questions: self.session.row().open_requests().next().is_some(),
            patience: self.sessions.services().config().settings.sessions.background_timeout,
        }
    }

    pub(super) fn wait(&self) -> Wait {
        let background = &self.process.background;
        if self.session.is_stopping() {
            // One that does not yield is killed, which ends this wait.
            return if background.is_working() { Wait::Endless } else { Wait::Nothing };
        }
        if !self.session.setup().steers.is_empty() {
            return Wait::Nothing;
        }
        if self.awaits_children() { Wait::Endless } else { background.wait(self.open_run()) }
    }

    pub(super) fn update_wait(&mut self) {
        let Some(task) = self.task.as_ref().filter(|task| task.phase == Phase::Listening) else { return };
        // The time that the user took to answer is not the agent's silence.
        if *task.wait.borrow() == Wait::Endless {
            self.process.background.heard(Instant::now());
        }
        let wait = self.wait();
        task.wait.send_if_modified(|known| std::mem::replace(known, wait) != wait);
    }

    fn awaited_tasks(&self) -> Option<String> {
        self.process.background.awaited_tasks().filter(|_| self.open_run().awaits_tasks)
    }

    pub(super) fn tell_of_wait(&mut self) {
        if self.awaits_children() {
            self.session.notice("Waiting for the agent's subagents and workflows.");
        }
        if let Some(tasks) = self.awaited_tasks() {
            self.session.notice(&format!("Waiting for the agent's background tasks: {tasks}"));
        }
    }

    /// A task such as a server never ends, and only the agent knows whether its answer depends on it.
    pub(super) fn ask_about_overdue_tasks(&mut self) {
        let run = self.open_run();
        let now = Instant::now();
        let Some(tasks) = self.awaited_tasks().filter(|_| self.process.background.wait(run).is_over(now)) else {
            return;
        };
        self.process.background.give_up_on_tasks(now);
        let news = format!(
            "These background tasks of yours are still running after {}: {tasks}. Your next answer is taken as final. \
             If it depends on one of them, wait for that within this turn. Then give your whole answer.",
            time::seconds(run.patience)
        );
        self.receive(AddNews { about: "background".into(), news });
    }

    /// For the end of a run. A task that it began would wake the agent again, so a stop ends those too.
    pub(super) fn stop_listening(&mut self, was_stopped: bool) {
        self.awaits_background = false;
        self.process.background.run_ended(was_stopped);
        if was_stopped && self.process.background.awaited_tasks().is_some() {
            self.let_agent_go();
        }
    }

    pub(super) fn stop_background_between_runs(&mut self) {
        if self.session.run_id().is_none() && self.process.background.tasks().is_some() {
            self.let_agent_go();
        }
    }

    /// For a process that has ended, or is about to.
    pub(super) fn forget_background(&mut self) {
        if let Some(tasks) = std::mem::take(&mut self.process.background).tasks() {
            self.session.notice(&format!("These background tasks have ended with the agent's process: {tasks}"));
        }
    }
}

impl Receive<AgentUpdate> for SessionActor {
    fn receive(&mut self, AgentUpdate { agent, agent_session, update }: AgentUpdate) {
        if !self.heeds(&agent) || agent.session() != Some(agent_session) {
            return;
        }
        if update.is_output() && (self.is_confirming_settings(&agent) || !self.hear(&agent)) {
            return;
        }
        self.process.background.heard(Instant::now());
        self.meter_update(&update);
        self.session.take_update(update);
    }
}

impl Receive<WorkReported> for SessionActor {
    fn receive(&mut self, WorkReported { agent, work }: WorkReported) {
        if !self.is_driving(&agent) {
            return;
        }
        if work == Work::Ended && self.process.background.is_working() {
            self.session.close_answer();
        }
        self.process.background.report(work, Instant::now());
    }
}

impl Receive<Listen> for SessionActor {
    fn receive(&mut self, _: Listen) -> Pending<Result<bool>> {
        self.session.announce_activity_if_changed();
        let agent = self.process.attached.as_ref().map(|attached| attached.agent.clone());
        let wait = self.task.as_ref().map(|task| task.wait.subscribe());
        let was_talking = self.process.background.is_talking();
        async move {
            let (agent, wait) = agent.zip(wait).context("The agent's process has ended")?;
            tokio::select! {
                biased;
                over = until_over(wait) => over.map(|()| was_talking),
                why = agent.peer.closed() => Err(why),
            }
        }
        .boxed()
    }
}

async fn until_over(mut wait: watch::Receiver<Wait>) -> Result<()> {
    loop {
        let current = *wait.borrow_and_update();
        match current {
            Wait::Nothing => return Ok(()),
            Wait::Endless => wait.changed().await?,
            Wait::Until(end) => match tokio::time::timeout_at(end.into(), wait.changed()).await {
                Ok(changed) => changed?,
                Err(_) => return Ok(()),
            },
        }
    }
}
