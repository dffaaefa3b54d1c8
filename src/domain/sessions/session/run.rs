//! A run from its first message to its end: groups, compaction and the activity shown meanwhile.

use tokio_util::sync::CancellationToken;

use super::Session;
use super::calls::Call;
use super::delivery::gist;
use super::stream::Partial;
use crate::domain::sessions::activity::{Activity, ActivityKind};
use crate::domain::sessions::change::{Change, Entry, EntryBody};
use crate::domain::sessions::event::{CompactionStatus, Event};
use crate::domain::sessions::input::{Delivery, Input, Submission};
use crate::domain::sessions::timeline::{Span, SpanOutcome};
use crate::domain::sessions::trace::Step;
use crate::domain::sessions::transcript::{
    ContextSize, Group, GroupEndReason, Message, Outcome, PastTurn, Role, RunKind, Statistics,
};
use crate::domain::sessions::{Attention, Setup, Status, Turn};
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
    /// A tool call has come since that text.
    pub is_answer_old: bool,
    /// Why the agent's latest answer is not all that it had to say.
    pub cut_short: Option<String>,
    /// The texts of messages that are stored as sent, until they really are.
    pub outgoing: Vec<String>,
    compaction: Option<Compaction>,
    is_stopping: bool,
    /// Why it is being stopped, if that makes it a failure.
    stopped_for: Option<String>,
    over: CancellationToken,
}

struct Compaction {
    id: String,
    started_at: Millis,
    tokens_before: u64,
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

#[derive(Clone, Debug, PartialEq)]
pub enum RunOutcome {
    Completed,
    Stopped,
    Failed(String),
    /// The daemon ended, which leaves external calls pending.
    Interrupted,
}

#[derive(Clone)]
pub struct RunEnd {
    pub outcome: RunOutcome,
    pub answer: String,
    pub started_at: Millis,
    pub at: Millis,
}

/// What became of a message.
pub struct Receipt {
    pub run_id: String,
    pub event_id: String,
    pub delivery: Delivery,
}

/// The words in which each view tells of one outcome.
struct Ending {
    status: Status,
    turn: Outcome,
    group: GroupEndReason,
    span: SpanOutcome,
    activity: ActivityKind,
    stop_reason: &'static str,
}

impl RunOutcome {
    pub fn error(&self) -> Option<&str> {
        match self {
            Self::Failed(why) => Some(why),
            Self::Interrupted => Some("Mainstay's daemon ended during this run. Nothing was sent again."),
            Self::Completed | Self::Stopped => None,
        }
    }

    fn ending(&self) -> Ending {
        match self {
            Self::Completed => Ending {
                status: Status::Completed,
                turn: Outcome::Success,
                group: GroupEndReason::Completed,
                span: SpanOutcome::Completed,
                activity: ActivityKind::Idle,
                stop_reason: "stop",
            },
            Self::Stopped => Ending {
                status: Status::Aborted,
                turn: Outcome::Stopped,
                group: GroupEndReason::Abort,
                span: SpanOutcome::Aborted,
                activity: ActivityKind::Stopped,
                stop_reason: "aborted",
            },
            Self::Failed(_) | Self::Interrupted => Ending {
                status: Status::Error,
                turn: Outcome::Error,
                group: GroupEndReason::Error,
                span: SpanOutcome::Error,
                activity: ActivityKind::Error,
                stop_reason: "error",
            },
        }
    }
}

impl Turn {
    pub fn kind(&self) -> Option<RunKind> {
        self.is_compaction.then_some(RunKind::Compaction)
    }

    fn so_far(&self) -> PastTurn {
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

    /// Stops the run, which then fails for this reason. With no run, the reason is a notice.
    pub fn stop_for(&mut self, why: String) {
        match &mut self.run {
            None => self.notice(&why),
            Some(run) if run.is_stopping && run.stopped_for.is_none() => {}
            Some(run) => {
                run.stopped_for = Some(why);
                self.stop(None);
            }
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.is_stopping)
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

    fn is_driven_subagent(&self) -> bool {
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

    fn save_turn_as(&mut self, turn: PastTurn) {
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

    pub(super) fn begin_compaction(&mut self, is_manual: bool) {
        if self.is_compacting() {
            return;
        }
        self.finish_block();
        let id = ids::fresh();
        let tokens_before = self.tokens().last_context_tokens;
        let started_at = self.emit(Event::CompactionStarted { id: id.clone(), tokens_before, is_manual });
        self.close_group(Outcome::Success, GroupEndReason::Compaction, None);
        if let Some(run) = &mut self.run {
            run.compaction = Some(Compaction { id, started_at, tokens_before });
        }
        self.announce_activity();
    }

    pub(super) fn is_compacting(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.compaction.is_some())
    }

    pub fn end_compaction(&mut self, status: CompactionStatus) {
        let compaction = self.run.as_mut().and_then(|run| run.compaction.take());
        let Some(Compaction { id, started_at, tokens_before }) = compaction else { return };
        if status == CompactionStatus::Completed {
            let statistics = Statistics {
                before: ContextSize { exact: true, tokens: tokens_before },
                after: ContextSize { exact: false, tokens: self.tokens().last_context_tokens },
            };
            let provider_id = self.row.provider_id.clone();
            let role = Role::Compaction { provider_id, replaced_message_ids: Vec::new(), statistics };
            self.send_message(Message::with_id(id.clone(), role, Vec::new()));
        }
        self.emit(Event::CompactionEnded { id, elapsed: self.next_time() - started_at, status });
    }

    /// Begins to stop the run, if it is this one or none is named. The run ends when the agent has yielded.
    pub fn stop(&mut self, expected: Option<&str>) -> bool {
        let is_meant = self.run_id().is_some_and(|id| expected.is_none_or(|expected| expected == id));
        if is_meant && let Some(run) = &mut self.run {
            run.is_stopping = true;
        }
        self.announce_activity();
        self.set_status(self.row.status);
        if is_meant {
            self.withdraw_requests("The run was stopped.");
            self.cancel_external_calls(false);
        }
        is_meant
    }

    fn withdraw_requests(&mut self, why: &str) {
        self.cancel_questions();
        self.deny_reviews(why);
    }

    /// Does nothing if there is no run.
    pub fn end(&mut self, outcome: RunOutcome) {
        if self.run.is_none() {
            return;
        }
        let stopped_for = self.run.as_mut().and_then(|run| run.stopped_for.take());
        let outcome =
            if self.is_stopping() { stopped_for.map_or(RunOutcome::Stopped, RunOutcome::Failed) } else { outcome };
        self.finish_block();
        let is_stopped = outcome == RunOutcome::Stopped;
        self.end_compaction(if is_stopped { CompactionStatus::Cancelled } else { CompactionStatus::Failed });
        self.withdraw_requests("The run ended first.");
        if outcome != RunOutcome::Interrupted {
            self.cancel_external_calls(false);
        }
        self.trace_open_calls();
        self.announce_end(&outcome);
        self.keep_undelivered();

        let answer = self.run.take().map(|mut run| std::mem::take(&mut run.answer)).unwrap_or_default();
        let at = self.facts.clock;
        let started_at = self.facts.turn.take().map_or(at, |turn| turn.started_at);
        if self.is_driven_subagent() {
            self.facts.last_word = Some(outcome.error().unwrap_or(&answer).to_owned());
        }
        let ending = outcome.ending();
        self.set_status(ending.status);
        self.set_resting_activity(ending.activity);
        self.ended.push(RunEnd { outcome, answer, started_at, at });
    }

    /// Tells clients, the transcript, the timeline and plugins.
    fn announce_end(&mut self, outcome: &RunOutcome) {
        let ending = outcome.ending();
        let cut_short = self.run.as_ref().and_then(|run| run.cut_short.clone());
        let at = self.emit(Event::RunEnded { outcome: outcome.clone(), cut_short: cut_short.clone() });
        self.mark_unread(Attention::TurnFinished);
        self.close_group(ending.turn, ending.group, outcome.error());
        let Some(turn) = self.facts.turn.clone() else { return };
        self.save_turn_as(PastTurn {
            ended_at: Some(at),
            outcome: Some(ending.turn),
            error_message: outcome.error().map(str::to_owned),
            cut_short,
            ..turn.so_far()
        });
        if let Some(since) = turn.working_since {
            self.store(Change::Span(Span::working(since, &turn.run_id).ended(at, ending.span)));
            self.trace(|model, provider| Step::TurnFinished {
                model,
                provider,
                duration_ms: at - turn.started_at,
                success: *outcome == RunOutcome::Completed,
                stop_reason: ending.stop_reason,
            });
        }
        self.begin_waiting(at);
    }

    fn current_activity(&self) -> Activity {
        let Some(run) = &self.run else { return self.facts.activity.clone() };
        let tool_calls = run.running_calls();
        let reviewing_tool_calls = run.reviewed_calls();
        let pending_input_request_ids: Vec<_> = self.row.open_requests().map(|item| item.request_id.clone()).collect();
        let kind = if run.is_stopping {
            ActivityKind::Stopped
        } else if self.row.status == Status::Queued {
            ActivityKind::Queued
        } else if run.compaction.is_some() {
            ActivityKind::Compacting
        } else if !pending_input_request_ids.is_empty() {
            ActivityKind::AwaitingInput
        } else if !reviewing_tool_calls.is_empty() {
            ActivityKind::ReviewingToolCall
        } else if !tool_calls.is_empty() {
            ActivityKind::ExecutingToolCall
        } else if run.partial.as_ref().is_some_and(|partial| !partial.is_thought) {
            ActivityKind::GeneratingMessage
        } else {
            ActivityKind::Thinking
        };
        Activity {
            run_id: self.run_id().map(str::to_owned),
            tool_calls,
            reviewing_tool_calls,
            pending_input_request_ids,
            ..Activity::new(kind, self.next_time())
        }
    }

    pub(super) fn announce_activity(&mut self) {
        self.set_activity(self.current_activity());
    }

    pub(super) fn announce_activity_if_changed(&mut self) {
        let activity = self.current_activity();
        if !activity.is_like(&self.facts.activity) {
            self.set_activity(activity);
        }
    }

    pub(super) fn set_resting_activity(&mut self, kind: ActivityKind) {
        self.set_activity(Activity::new(kind, self.next_time()));
    }

    fn set_activity(&mut self, activity: Activity) {
        self.facts.activity = activity.clone();
        self.emit(Event::ActivityChanged(activity));
    }
}
