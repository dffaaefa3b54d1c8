//! Carrying out a script's calls, each in a session of its own. They go on while the script is restarted.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::execution::Execution;
use crate::actors::session::messages::{AsSubagent, Assign, Dismiss};
use crate::actors::session::worktrees::Attempt;
use crate::actors::session::{SessionHandle, subagents};
use crate::domain::sessions::tree::Assignment;
use crate::domain::sessions::{self, RunEnd, RunOutcome};
use crate::domain::workflows::script::{self, Request, Work};
use crate::domain::workflows::{self, Call, Status};
use crate::util::refusal::Refusal;
use crate::util::time;

impl Execution {
    /// Sees to it that the call with this key has finished, or will.
    pub fn request(self: &Arc<Self>, key: String, work: Work) {
        let mut progress = self.progress.lock();
        let known = progress.calls.get(&key).cloned();
        let has_finished = known.as_ref().is_some_and(|call| call.order.is_some());
        if self.ending.is_cancelled() || has_finished || !progress.active.insert(key.clone()) {
            return;
        }
        let earlier = progress.reusable.remove(&key);
        let workspace_id = progress.left_behind.remove(&key);
        drop(progress);
        let new = Call { workspace_id, ..work.call(key) };
        if let Some(earlier) = earlier.filter(|earlier| self.still_holds(earlier, &work)) {
            let Call { label, phase, worktree, .. } = new;
            return self.record(Call { label, phase, worktree, reused: true, ..earlier }, 0);
        }
        let call = known.unwrap_or(new);
        self.record(call.clone(), 0);
        actix::spawn(self.tasks.track_future(self.clone().perform(call, work)));
    }

    /// An answer about a workspace does not hold for another of the same name. Nor does a diff or a merge hold once a
    /// new agent has worked there.
    fn still_holds(&self, earlier: &Call, work: &Work) -> bool {
        let Some(name) = work.workspace() else { return true };
        let is_same = self.made_as(name).iter().all(|id| earlier.workspace_id.as_ref() == Some(id));
        let is_new_there =
            |call: &Call| !call.reused && call.session_id.is_some() && call.workspace_id == earlier.workspace_id;
        is_same && (matches!(work, Work::Agent(_)) || !self.progress.lock().calls.values().any(is_new_there))
    }

    /// Of the calls with these keys, the one that finished first.
    pub fn first_finished<'a>(&self, keys: impl Iterator<Item = &'a String>) -> Option<Call> {
        let progress = self.progress.lock();
        workflows::first_finished(keys.filter_map(|key| progress.calls.get(key))).cloned()
    }

    async fn perform(self: Arc<Self>, mut call: Call, work: Work) {
        let Some(_place) = self.ending.run_until_cancelled(self.places.acquire()).await else { return };
        let mut session = None;
        let outcome = match &work {
            Work::Agent(request) => self.ending.run_until_cancelled(self.ask(&mut call, request, &mut session)).await,
            // A merge cannot be stopped half way, so its outcome is waited for.
            Work::Chore(chore) => Some(self.do_chore(&mut call, chore).await),
        };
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
                let what = if matches!(work, Work::Agent(_)) { "agent" } else { "call" };
                self.log(&format!("The {what} {:?} failed: {error:#}", call.label));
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
            site: self.site(call, request).await?,
        };
        let attempt = Attempt::at(&self.owner.sessions, &assignment.site);
        let session = used.insert(subagents::create(&self.owner.sessions, &self.script.parent, &assignment).await?);
        attempt.keep();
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
