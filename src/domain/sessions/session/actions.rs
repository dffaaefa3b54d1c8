//! What clients do to a session besides sending it messages. Each action restates its result even
//! when nothing changed, because that is what ends a client's prediction.

use serde_json::Map;

use super::{RunOutcome, Session};
use crate::config::mode::Mode;
use crate::domain::sessions::activity::ActivityKind;
use crate::domain::sessions::change::Change;
use crate::domain::sessions::event::Event;
use crate::domain::sessions::questions::Answers;
use crate::domain::sessions::transcript::{RunKind, Transcript};
use crate::domain::sessions::{Goal, GoalStatus, Status, permission};
use crate::protocol::acp::options::DEFAULT;
use crate::util::refusal::{Refusable, Refusal, require};
use crate::util::time::{self, Millis};
use crate::util::{ids, text};

const LONGEST_DRAFT: usize = 100_000;
const LONGEST_GOAL: usize = 20_000;

/// What is done to a session in one step, and has no answer.
#[derive(Clone)]
pub enum Action {
    SetDraft {
        draft: Option<String>,
        updated_at: Option<Millis>,
        origin: Option<String>,
    },
    SetArchived(bool),
    MarkRead,
    /// The session's workspace is going.
    Retire,
    SetMode(Mode),
    SetGoal(String),
    SetGoalStatus(GoalStatus),
    ClearGoal,
    Answer {
        request_id: String,
        answers: Answers,
    },
    Decline {
        request_id: String,
    },
    Compact,
    /// By the id of a message that is undelivered.
    DropMessage(String),
}

impl Session {
    /// The action's first event carries the mutation id, and a repeat of that id does nothing.
    pub fn apply(&mut self, action: Action, mutation: Option<String>) -> Refusable {
        if mutation.as_deref().is_some_and(|key| self.answer_to(key).is_some()) {
            return Ok(());
        }
        self.echo.clone_from(&mutation);
        let outcome = self.carry_out(action);
        self.echo = None;
        if let (Ok(()), Some(key)) = (&outcome, mutation) {
            self.remember(key, Map::new().into());
        }
        outcome
    }

    fn carry_out(&mut self, action: Action) -> Refusable {
        match action {
            Action::SetDraft { draft, updated_at, origin } => self.set_draft(draft, updated_at, origin)?,
            Action::SetArchived(archived) => {
                if !archived {
                    self.require_workspace()?;
                }
                self.archive(archived);
            }
            Action::MarkRead => {
                self.row.unread = None;
                self.restate();
            }
            Action::Retire => {
                self.end(RunOutcome::Stopped);
                self.cancel_external_calls(true);
                self.set_status(Status::Archived);
                self.archive(true);
            }
            Action::SetMode(mode) => self.set_mode(mode)?,
            Action::SetGoal(objective) => self.set_goal(&objective)?,
            Action::SetGoalStatus(status) => {
                let goal = self.facts.goal.clone().ok_or_else(|| Refusal::impossible("The session has no goal."))?;
                self.replace_goal(Some(Goal { status, updated_at: time::now(), ..goal }));
            }
            Action::ClearGoal => {
                self.require_driven()?;
                self.replace_goal(None);
            }
            Action::Answer { request_id, answers } => self.answer(&request_id, answers)?,
            Action::Decline { request_id } => self.decline(&request_id)?,
            Action::Compact => self.compact()?,
            Action::DropMessage(id) => self.drop_message(&id)?,
        }
        Ok(())
    }

    /// The refusal of anything that needs the agent of an observed session.
    pub fn only_observed() -> Refusal {
        Refusal::impossible("This session runs in a terminal, and Mainstay only watches it. Do that there.")
    }

    pub(super) fn require_driven(&self) -> Refusable {
        if self.row.is_driven() { Ok(()) } else { Err(Self::only_observed()) }
    }

    pub(super) fn require_workspace(&self) -> Refusable {
        require!(self.row.status != Status::Archived, Impossible, "This session was archived with its workspace.");
        Ok(())
    }

    pub(super) fn require_open(&self) -> Refusable {
        require!(!self.is_closed, Impossible, "This session is being deleted.");
        Ok(())
    }

    pub fn require_rest(&self, what: &str) -> Refusable {
        self.require_open()?;
        self.require_driven()?;
        require!(self.run.is_none(), Impossible, "The session cannot {what} during a run. Stop the run first.");
        self.require_workspace()
    }

    fn set_draft(&mut self, draft: Option<String>, updated_at: Option<Millis>, origin: Option<String>) -> Refusable {
        let length = draft.as_deref().map_or(0, text::utf16_len);
        require!(length <= LONGEST_DRAFT, Invalid, "A draft may have at most {LONGEST_DRAFT} characters.");
        let at = updated_at.unwrap_or_else(|| time::now().max(self.row.draft_updated_at.unwrap_or(0)));
        let is_newest = Some(at) >= self.row.draft_updated_at;
        if is_newest {
            self.row.draft = draft.filter(|draft| !draft.is_empty());
            self.row.draft_updated_at = Some(at);
        }
        self.emit(Event::DraftChanged {
            draft: self.row.draft.clone(),
            updated_at: self.row.draft_updated_at,
            origin: origin.filter(|_| is_newest),
        });
        Ok(())
    }

    fn set_mode(&mut self, mode: Mode) -> Refusable {
        self.require_driven()?;
        let ceiling = self.facts.lineage.as_ref().map_or(mode, |lineage| lineage.ceiling);
        require!(
            mode <= ceiling,
            Impossible,
            "A subagent can have no more permission than its parent gave it, which is {ceiling}."
        );
        self.row.permission_mode = mode;
        self.emit(Event::ModeChanged(mode));
        if mode < Mode::Auto {
            self.settle_reviews(&permission::Verdict::deny(permission::LOWERED));
        }
        Ok(())
    }

    /// Keeps a subagent at or below this mode for good. Says whether its mode has fallen.
    pub fn limit_mode(&mut self, mode: Mode) -> bool {
        if let Some(lineage) = self.facts.lineage.as_mut().filter(|lineage| lineage.ceiling > mode) {
            lineage.ceiling = mode;
            self.is_unsaved = true;
        }
        self.row.permission_mode > mode && self.set_mode(mode).is_ok()
    }

    /// The user's choice of agent kind, model and effort.
    pub fn switch_model(&mut self, provider: String, model: String, effort: Option<String>) -> Refusable {
        if provider != self.row.provider_id {
            self.require_rest("change its provider")?;
            self.start_afresh(true);
        }
        self.facts.follows_default = model == DEFAULT;
        self.set_engine(provider, model, effort);
        Ok(())
    }

    pub fn set_effort(&mut self, effort: Option<String>) {
        self.set_engine(self.row.provider_id.clone(), self.row.model_id.clone(), effort);
    }

    pub(super) fn set_engine(&mut self, provider: String, model: String, effort: Option<String>) {
        let is_switch = provider != self.row.provider_id || model != self.row.model_id;
        self.row.provider_id.clone_from(&provider);
        self.row.model_id.clone_from(&model);
        self.row.effort.clone_from(&effort);
        self.emit(Event::EngineChanged { provider, model, effort });
        if is_switch {
            self.restate();
        }
    }

    /// Records the model that the agent chose for a session that named none.
    pub fn settle_model(&mut self, chosen: String) {
        let followed_default = std::mem::take(&mut self.facts_mut().follows_default);
        if followed_default && !chosen.is_empty() && chosen != self.row.model_id {
            self.set_engine(self.row.provider_id.clone(), chosen, self.row.effort.clone());
        }
    }

    fn set_goal(&mut self, objective: &str) -> Refusable {
        self.require_driven()?;
        let objective = objective.trim().to_owned();
        require!(
            (1..=LONGEST_GOAL).contains(&text::utf16_len(&objective)),
            Invalid,
            "A goal must have 1 to {LONGEST_GOAL} characters."
        );
        let is_free = self.facts.goal.as_ref().is_none_or(|goal| goal.status == GoalStatus::Complete);
        require!(is_free, Impossible, "The session has an unfinished goal. Complete or clear it first.");
        let now = time::now();
        self.replace_goal(Some(Goal { objective, status: GoalStatus::Active, created_at: now, updated_at: now }));
        Ok(())
    }

    fn replace_goal(&mut self, goal: Option<Goal>) {
        self.facts.goal.clone_from(&goal);
        self.emit(Event::GoalChanged(goal));
    }

    pub(super) fn archive(&mut self, archived: bool) {
        self.row.archived = archived;
        self.emit(Event::Archived(archived));
        self.restate();
    }

    fn compact(&mut self) -> Refusable {
        self.require_rest("be compacted")?;
        let run_id = ids::fresh();
        self.emit(Event::RunStarted { run_id: run_id.clone(), kind: Some(RunKind::Compaction) });
        self.begin_turn(run_id, true);
        self.begin_working();
        self.begin_compaction(true);
        Ok(())
    }

    /// Removes the turn that this message began and all later ones, or with no message every turn.
    /// `transcript` is the whole of it, as it is now.
    pub fn rewind(&mut self, message_id: Option<String>, mut transcript: Transcript) -> Refusable {
        self.require_rest("be rewound")?;
        let from = match &message_id {
            Some(id) => transcript
                .turn_begun_by(id)
                .ok_or_else(|| Refusal::impossible("No turn of this session began with that message."))?,
            None => 0,
        };
        if let Some(first_run) = transcript.remove_from(from) {
            self.revision += 1;
            self.store(Change::RemoveTurns { first_run });
        }
        let is_reset = message_id.is_none();
        self.emit(Event::Rewound { message_id, transcript });
        if is_reset {
            self.replace_goal(None);
        }
        self.set_status(Status::Idle);
        self.set_resting_activity(ActivityKind::Idle);
        self.start_afresh(from > 0);
        self.drop_undelivered(0..self.facts.undelivered.len());
        self.cancel_external_calls(true);
        self.count_tokens(Some(0), 0);
        if !self.facts.tasks.is_empty() {
            self.set_tasks(Vec::new());
        }
        Ok(())
    }
}
