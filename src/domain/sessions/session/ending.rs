//! How a run is stopped, and how it ends.

use super::Session;
use crate::domain::sessions::activity::ActivityKind;
use crate::domain::sessions::change::Change;
use crate::domain::sessions::event::{CompactionStatus, Event};
use crate::domain::sessions::permission::Verdict;
use crate::domain::sessions::timeline::{Span, SpanOutcome};
use crate::domain::sessions::trace::Step;
use crate::domain::sessions::transcript::{GroupEndReason, Outcome, PastTurn};
use crate::domain::sessions::{Attention, Status};
use crate::util::time::Millis;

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

impl Session {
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
        self.settle_reviews(&Verdict::unanswered(why));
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
        let has_undelivered = self.keep_undelivered();

        let answer = self.run.take().map(|mut run| std::mem::take(&mut run.answer)).unwrap_or_default();
        let at = self.facts.clock;
        let started_at = self.facts.turn.take().map_or(at, |turn| turn.started_at);
        if self.is_driven_subagent() {
            self.facts.last_word = Some(outcome.error().unwrap_or(&answer).to_owned());
        }
        let ending = outcome.ending();
        self.set_status(ending.status);
        if has_undelivered {
            self.restate();
        }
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
}
