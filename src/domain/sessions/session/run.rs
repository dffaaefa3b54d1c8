//! How a run begins, and its groups.

use tokio_util::sync::CancellationToken;

use super::Session;
use super::calls::Call;
use super::compaction::Compaction;
use super::delivery::gist;
use super::stream::Partial;
use crate::domain::sessions::change::{Change, Entry, EntryBody};
use crate::domain::sessions::event::Event;
use crate::domain::sessions::input::{Delivery, Input, Submission};
use crate::domain::sessions::timeline::{Span, SpanOutcome};
use crate::domain::sessions::trace::Step;
use crate::domain::sessions::transcript::{Group, GroupEndReason, Outcome, PastTurn, RunKind};
use crate::domain::sessions::{Setup, Status, Turn, Undelivered};
use crate::util::refusal::{Refusable, require};
use crate::util::time::Millis;
use crate::util::{ids, text};

pub(super) const MOST_STEERS: usize = 64;
const STEERS_LIMIT: usize = 32 << 20;
const TITLE_LENGTH: usize = 80;

/// What is known of a run only while its session is in memory.
#[derive(Default)]
pub(super) struct Run {
    /// The message that began it.
    pub first: Option<Input>,
    pub iteration: u32,
    pub partial: Option<Partial>,
    pub calls: Vec<Call>,
    /// Its last stretch of text.
    pub answer: String,
    /// A tool call, or the end of a turn, has come since that text.
    pub is_answer_old: bool,
    /// Why the agent's latest answer is not all that it had to say.
    pub cut_short: Option<String>,
    /// Messages that are stored as sent, until they really are.
    pub outgoing: Vec<Undelivered>,
    pub compaction: Option<Compaction>,
    pub is_stopping: bool,
    /// Why it is being stopped, if that makes it a failure.
    pub stopped_for: Option<String>,
    over: CancellationToken,
}

impl Run {
    pub fn resumed(turn: &Turn) -> Self {
        let mut run = Self::default();
        run.iteration = turn.groups.len() as u32;
        run
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.over.cancel();
    }
}

/// What became of a message.
pub struct Receipt {
    pub run_id: String,
    pub event_id: String,
    pub delivery: Delivery,
}

impl Turn {
    pub fn kind(&self) -> Option<RunKind> {
        self.is_compaction.then_some(RunKind::Compaction)
    }

    pub(super) fn so_far(&self) -> PastTurn {
        PastTurn {
            run_id: self.run_id.clone(),
            started_at: self.started_at,
            kind: self.kind(),
            groups: Some(self.groups.clone()),
            ..PastTurn::default()
        }
    }
}

impl Session {
    pub fn run_id(&self) -> Option<&str> {
        self.facts.turn.as_ref().map(|turn| turn.run_id.as_str())
    }

    /// Cancelled when the run ends. `None` if there is no run.
    pub fn run_over(&self) -> Option<CancellationToken> {
        self.run.as_ref().map(|run| run.over.clone())
    }

    pub fn first_input(&self) -> Option<&Input> {
        self.run.as_ref()?.first.as_ref()
    }

    /// Starts a run, or steers the one that is active.
    pub fn submit(&mut self, submission: Submission) -> Refusable<Receipt> {
        self.require_workspace()?;
        self.require_driven()?;
        self.accept(submission)
    }

    pub(super) fn accept(&mut self, submission: Submission) -> Refusable<Receipt> {
        self.require_open()?;
        let (mut input, setup) = submission.check(&self.setup)?;
        let delivery = if self.run.is_some() { Delivery::Steer } else { Delivery::Run };
        if delivery == Delivery::Steer {
            self.require_room_to_steer(&input)?;
        }
        self.set_setup(setup);
        let run_id = self.run_id().map_or_else(ids::fresh, str::to_owned);
        input.at = self.emit(Event::MessageSubmitted {
            run_id: run_id.clone(),
            delivery,
            message: input.message(),
            display_text: input.display_text.clone(),
        });
        input.event.clone_from(&self.row.last_event_id);
        self.row.last_message_at = Some(input.at);
        let receipt = Receipt { run_id: run_id.clone(), event_id: input.event.clone(), delivery };
        if delivery == Delivery::Run {
            self.begin_turn(run_id, false);
        }
        if std::mem::take(&mut self.row.archived) {
            self.emit(Event::Archived(false));
        }
        match delivery {
            Delivery::Run => self.begin_with(input),
            Delivery::Steer => {
                let mut setup = Setup::clone(&self.setup);
                setup.steers.push(input);
                self.set_setup(setup);
                self.restate();
            }
        }
        Ok(receipt)
    }

    /// For an agent that has taken a turn by itself.
    pub fn begin_unprompted(&mut self) -> Refusable {
        self.require_rest("begin a run")?;
        self.begin_without_message();
        self.restate();
        Ok(())
    }

    pub(super) fn begin_without_message(&mut self) {
        let run_id = ids::fresh();
        self.emit(Event::RunStarted { run_id: run_id.clone(), kind: None });
        self.begin_turn(run_id, false);
        self.begin_working();
        self.open_group();
    }

    pub fn is_unprompted(&self) -> bool {
        self.first_input().is_none() && self.facts.turn.as_ref().is_some_and(|turn| !turn.is_compaction)
    }

    fn require_room_to_steer(&self, input: &Input) -> Refusable {
        let steers = &self.setup.steers;
        require!(steers.len() < MOST_STEERS, Impossible, "{MOST_STEERS} messages are waiting for the agent already.");
        require!(
            steers.iter().map(Input::size).sum::<usize>() + input.size() <= STEERS_LIMIT,
            Impossible,
            "The messages that wait for the agent may have {} together.",
            text::size(STEERS_LIMIT as u64)
        );
        Ok(())
    }

    fn begin_with(&mut self, input: Input) {
        let title = text::shorten(&text::one_line(&input.display_text), TITLE_LENGTH);
        let entry = self.entry(EntryBody::Message(input.message()));
        self.record(Entry { at: input.at, event: input.event.clone(), ..entry });
        if self.row.is_driven() {
            self.facts.unsent = Some(gist(&input));
        }
        if let Some(run) = &mut self.run {
            run.first = Some(input);
        }
        if self.is_driven_subagent() {
            self.set_status(Status::Queued);
            self.restate();
            self.announce_activity();
        } else {
            self.admit();
        }
        if self.row.title.is_none() {
            self.set_title(&title);
        }
    }

    pub(super) fn is_driven_subagent(&self) -> bool {
        self.row.is_driven() && self.facts.lineage.is_some()
    }

    /// The event that was just sent is the turn's first.
    pub(super) fn begin_turn(&mut self, run_id: String, is_compaction: bool) {
        let started_at = self.facts.clock;
        let first_event = self.row.last_event_id.clone();
        self.facts.turn = Some(Turn { run_id, started_at, first_event, is_compaction, ..Turn::default() });
        self.run = Some(Run::default());
        if let Some(since) = self.facts.waiting_since.take() {
            self.store(Change::Span(Span::waiting(since).ended(started_at, SpanOutcome::Completed)));
        }
        self.save_turn();
    }

    /// Sets a run going that has had its message.
    pub fn admit(&mut self) {
        if let Some(turn) = self.facts.turn.as_ref().filter(|turn| turn.working_since.is_none()) {
            self.emit(Event::RunStarted { run_id: turn.run_id.clone(), kind: None });
            self.begin_working();
            self.restate();
            self.open_group();
        }
    }

    /// Follows [`Event::RunStarted`].
    pub(super) fn begin_working(&mut self) {
        let Some(turn) = &mut self.facts.turn else { return };
        turn.working_since = Some(self.facts.clock);
        let span = Span::working(self.facts.clock, &turn.run_id);
        self.store(Change::Span(span));
        self.trace(|model, provider| Step::TurnStarted { model, provider });
        self.set_status(Status::Running);
    }

    fn save_turn(&mut self) {
        if let Some(turn) = &self.facts.turn {
            self.save_turn_as(turn.so_far());
        }
    }

    pub(super) fn save_turn_as(&mut self, turn: PastTurn) {
        let first_event = self.facts.turn.as_ref().map(|turn| turn.first_event.clone()).unwrap_or_default();
        self.revision += 1;
        self.store(Change::Turn { turn, first_event });
    }

    /// Returns the time of the event.
    pub(super) fn begin_iteration(&mut self, message_id: &str) -> Millis {
        let Some(run) = &mut self.run else { return self.facts.clock };
        run.iteration += 1;
        let iteration = run.iteration;
        self.emit(Event::IterationStarted { iteration, message_id: message_id.to_owned() })
    }

    pub(super) fn open_group(&mut self) {
        self.announce_activity();
        let id = ids::fresh();
        let started_at = self.begin_iteration(&id);
        if let Some(turn) = &mut self.facts.turn {
            turn.groups.push(Group {
                id,
                started_at,
                ended_at: None,
                outcome: None,
                reason: None,
                error_message: None,
            });
        }
        self.save_turn();
    }

    /// The event that was just sent closed the group, if one was open.
    pub(super) fn close_group(&mut self, outcome: Outcome, reason: GroupEndReason, error: Option<&str>) {
        let last = self.facts.turn.as_mut().and_then(|turn| turn.groups.last_mut());
        if let Some(group) = last.filter(|group| group.ended_at.is_none()) {
            group.ended_at = Some(self.facts.clock);
            group.outcome = Some(outcome);
            group.reason = Some(reason);
            group.error_message = error.map(str::to_owned);
            self.save_turn();
        }
    }
}
