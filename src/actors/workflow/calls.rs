//! Carrying out a script's calls, each in a session of its own. They go on while the script is restarted.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::execution::Execution;
use crate::actors::session::messages::{AsSubagent, Assign, Dismiss};
use crate::actors::session::{SessionHandle, subagents};
use crate::domain::sessions::tree::Assignment;
use crate::domain::sessions::{self, RunEnd, RunOutcome};
use crate::domain::workflows::script::{self, Request};
use crate::domain::workflows::{self, Call, Status};
use crate::util::refusal::Refusal;
use crate::util::{text, time};

impl Execution {
    /// Sees to it that the call with this key has finished, or will.
    pub fn request(self: &Arc<Self>, key: String, request: Request) {
        let mut progress = self.progress.lock();
        let known = progress.calls.get(&key).cloned();
        let has_finished = known.as_ref().is_some_and(|call| call.order.is_some());
        if self.ending.is_cancelled() || has_finished || !progress.active.insert(key.clone()) {
            return;
        }
        let reused = progress.reusable.remove(&key);
        drop(progress);
        let label = request.label();
        let phase = request.phase.as_ref().map(|phase| text::shorten(phase, 200));
        if let Some(earlier) = reused {
            return self.record(Call { label, phase, reused: true, ..earlier }, 0);
        }
        let call = known.unwrap_or(Call { key, label, phase, ..Call::default() });
        self.record(call.clone(), 0);
        actix::spawn(self.tasks.track_future(self.clone().perform(call, request)));
    }

    /// Of the calls with these keys, the one that finished first.
    pub fn first_finished<'a>(&self, keys: impl Iterator<Item = &'a String>) -> Option<Call> {
        let progress = self.progress.lock();
        workflows::first_finished(keys.filter_map(|key| progress.calls.get(key))).cloned()
    }

    async fn perform(self: Arc<Self>, mut call: Call, request: Request) {
        let Some(_place) = self.ending.run_until_cancelled(self.places.acquire()).await else { return };
        let mut session = None;
        let outcome = self.ending.run_until_cancelled(self.ask(&mut call, &request, &mut session)).await;
        let tokens = match &session {
            Some(session) => session.ask(AsSubagent).await.map_or(0, |subagent| subagent.total_tokens),
            None => 0,
        };
        call.ended_at = Some(time::now());
        match outcome {
            Some(Ok(value)) => self.record(Call { status: Status::Completed, value, ..call }, tokens),
            // It was interrupted, and the next daemon asks again.
            _ if self.owner.lifeline.is_ending() => return,
            Some(Err(error)) => {
                self.log(&format!("The agent {:?} failed: {error:#}", call.label));
                self.record(Call { status: Status::Failed, error: Some(format!("{error:#}")), ..call }, tokens);
            }
            None => self.record(Call { status: Status::Stopped, ..call }, tokens),
        }
        // Its place is kept until its process is gone, so that a long workflow never has more than a few.
        if let Some(session) = session
            && session.halt().await.is_ok()
            && let Ok(gone) = session.ask(Dismiss).await
        {
            gone.await;
        }
    }

    /// `used` gets the call's session as soon as there is one, so that it is known however this ends.
    async fn ask(&self, call: &mut Call, request: &Request, used: &mut Option<SessionHandle>) -> Result<Value> {
        let schema = request.schema()?;
        // The last daemon may have stored the session's answer, and died before the journal had it.
        if let Some(earlier) = &call.session_id
            && let Some(answer) = self.earlier_answer(earlier, used).await?
        {
            return script::value(answer, schema.as_ref());
        }
        let assignment = Assignment {
            task: request.task(),
            label: Some(call.label.clone()),
            provider: request.provider.clone(),
            model: request.model.clone(),
            effort: request.effort.clone(),
            is_read_only: request.read_only,
            in_worktree: false,
        };
        let session = used.insert(subagents::create(&self.owner.sessions, &self.script.parent, &assignment).await?);
        call.session_id = Some(session.id.to_string());
        self.record(call.clone(), 0);
        let ended = session.ask(Assign(assignment.task)).await??;
        let RunEnd { outcome, answer, .. } = ended.await.context("its session was lost")?;
        match outcome {
            RunOutcome::Completed => script::value(answer, schema.as_ref()),
            other => bail!("{}", other.error().unwrap_or("it was stopped")),
        }
    }

    async fn earlier_answer(&self, session: &str, used: &mut Option<SessionHandle>) -> Result<Option<String>> {
        let session = match self.owner.sessions.open(session).await {
            // The user has deleted it.
            Err(Refusal::Unknown(_)) => return Ok(None),
            opened => used.insert(opened?),
        };
        let subagent = session.ask(AsSubagent).await?;
        Ok(subagent.result.filter(|_| subagent.status == sessions::Status::Completed))
    }
}
