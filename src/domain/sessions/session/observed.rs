//! The runs, questions and transcript of a session that Mainstay does not drive, as its hooks report them.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::{Outlet, RunOutcome, Session, Stored};
use crate::domain::bundles::lifecycle::Activity;
use crate::domain::sessions::event::Event;
use crate::domain::sessions::input::Submission;
use crate::domain::sessions::questions::{Answers, Question};
use crate::domain::sessions::tree::Parent;
use crate::domain::sessions::{Observation, Observed, Row, Tokens};
use crate::protocol::acp::options::DEFAULT;
use crate::util::ids;

const WAITING: &str = "The agent is waiting for you.";

impl Session {
    /// A session that hooks have just named. It is stored, but not announced until it has been placed.
    pub fn first_observed(observed: &Observed, outlet: Arc<dyn Outlet>) -> Self {
        let row = Row {
            id: observed.key.session_id(),
            provider_id: observed.key.kind.clone(),
            model_id: DEFAULT.into(),
            created_at: observed.started_at,
            origin: observed.origin(),
            agent_session_id: Some(observed.key.id.clone()),
            ..Row::default()
        };
        let mut session = Self::load(Stored { row, ..Stored::default() }, outlet);
        session.observe(observed.clone());
        session
    }

    /// Puts the session in its project, and so in the catalog and the timeline.
    pub fn place(&mut self, project: String, workspace: Option<String>, cwd: PathBuf) {
        let Some(observed) = self.observation.clone().map(|observation| Observed::of(&self.row, observation)) else {
            return;
        };
        self.row.project_id = project;
        self.row.workspace_id = workspace;
        self.row.cwd = cwd;
        match observed.parent_key() {
            Some(parent) => {
                let id = parent.session_id();
                let outsider = Parent::outsider(id.clone(), self.row.permission_mode, self.row.cwd.clone());
                let label = format!("Subagent {}", observed.key.id);
                Parent { session: Some(id), ..outsider }.adopt(&mut self.row, &mut self.facts, Some(&label));
            }
            None => {
                self.row.order_key = Some(ids::order_key());
                self.row.track_unread = true;
            }
        }
        self.announce_creation();
    }

    /// Takes the session to its next state. Whatever does not fit that state is ended, so a step that
    /// was never reported does no lasting harm.
    pub fn observe(&mut self, next: Observed) {
        self.is_unsaved = true;
        self.row.origin = next.origin();
        let Observed { model, effort, context_tokens, observation, .. } = next;
        let model = model.unwrap_or_else(|| DEFAULT.into());
        let tokens = context_tokens.map(|last_context_tokens| Tokens { last_context_tokens, total_tokens: 0 });
        let before = self.observation.replace(observation.clone()).unwrap_or_default();
        if !self.row.is_placed() {
            self.row.model_id = model;
            self.row.effort = effort;
            self.row.tokens = tokens;
            return;
        }

        self.backdated_to = Some(observation.updated_at);
        if model != self.row.model_id || effort != self.row.effort {
            self.set_engine(self.row.provider_id.clone(), model, effort);
        }
        self.follow_run(&before, &observation);
        if let Some(tokens) = tokens.filter(|tokens| Some(*tokens) != self.row.tokens) {
            self.row.tokens = Some(tokens);
            self.emit(Event::TokensChanged(tokens));
        }
        if observation.stale != before.stale || observation.has_exited() != before.has_exited() {
            self.restate();
        }
        self.backdated_to = None;
    }

    fn follow_run(&mut self, before: &Observation, now: &Observation) {
        let question = now.is_waiting().then(|| terminal_question(now));
        let is_asked = |asked: &[Question]| question.as_ref().is_some_and(|question| asked == [question.clone()]);
        let outdated = self.row.open_requests().find(|item| !is_asked(&item.questions));
        if let Some(request_id) = outdated.filter(|_| now.is_busy()).map(|item| item.request_id.clone()) {
            self.resolve(&request_id, Some(Answers::new()));
        }
        // Hooks may say nothing of an interruption, so a new prompt is the end of the run before.
        if now.is_busy() && now.task != before.task {
            let was_done = before.is_waiting() && !before.is_held_up();
            self.end(if was_done { RunOutcome::Completed } else { RunOutcome::Stopped });
        }
        if now.is_busy() && self.run.is_none() && self.require_workspace().is_ok() {
            self.begin_observed_run(now.task.as_deref());
        }
        self.record_last_message(now);
        if !now.is_busy() {
            self.end(match now.state.activity {
                Activity::Success => RunOutcome::Completed,
                Activity::Failed => RunOutcome::Failed(now.error.clone().unwrap_or_else(|| "The turn failed.".into())),
                _ => RunOutcome::Stopped,
            });
        }
        if let Some(question) = question
            && self.run.is_some()
            && self.row.open_requests().next().is_none()
        {
            self.open_request(ids::fresh(), vec![question]);
        }
    }

    fn begin_observed_run(&mut self, prompt: Option<&str>) {
        if prompt.is_none_or(|prompt| self.accept(Submission::of(prompt)).is_err()) {
            self.begin_without_message();
        }
    }

    /// An observation keeps its last message through turns that have none, so the message is known by its event.
    fn record_last_message(&mut self, now: &Observation) {
        if let Some(message) = &now.last_message
            && now.last_message_event != self.facts.recorded_message
        {
            self.facts.recorded_message = now.last_message_event;
            self.stream(false, message, &Value::Null);
            self.finish_block();
        }
    }
}

fn terminal_question(observation: &Observation) -> Question {
    Question::free("terminal", "In its terminal", observation.question.as_deref().unwrap_or(WAITING))
}
