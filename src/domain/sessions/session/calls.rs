//! A run's tool calls, from the first report through review to the result.

use serde_json::{Map, Value};
use tokio::sync::oneshot;

use super::Session;
use super::run::Run;
use crate::domain::rules::{Adopted, Rule};
use crate::domain::sessions::activity::OpenCall;
use crate::domain::sessions::change::{Change, EntryBody};
use crate::domain::sessions::event::Event;
use crate::domain::sessions::permission::{Decision, Verdict};
use crate::domain::sessions::presentation;
use crate::domain::sessions::questions::{self, Answers};
use crate::domain::sessions::trace::Step;
use crate::domain::sessions::transcript::{Block, Message, Review, Role};
use crate::protocol::acp::tool::Report;
use crate::util::ids;
use crate::util::time::{self, Millis};

/// Further calls are not shown until some have ended.
const MOST_OPEN: usize = 256;
const GIVEN_UP: &str = "The agent gave the call up.";

pub(super) struct Call {
    /// Ours, because an agent's own ids need not be unique in a session.
    id: String,
    /// The agent's. A call that only Mainstay saw has none.
    reported_as: Option<String>,
    message_id: String,
    report: Report,
    /// The block that clients have.
    shown: Block,
    started_at: Millis,
    stage: Stage,
    /// A review has allowed it, so it needs no second one when it reaches the gateway.
    is_cleared: bool,
    /// It has reached the gateway.
    has_arrived: bool,
}

enum Stage {
    Pending,
    Reviewing {
        action: String,
        /// The rules that the person's answer can make.
        offer: Vec<Rule>,
        /// Dropping it calls the reviewer off.
        _open: oneshot::Sender<()>,
    },
    Running,
}

impl Call {
    fn shown_name(&self) -> String {
        match &self.shown {
            Block::ToolCall { name, .. } => name.clone(),
            _ => String::new(),
        }
    }

    fn offer(&self) -> &[Rule] {
        match &self.stage {
            Stage::Reviewing { offer, .. } => offer,
            Stage::Pending | Stage::Running => &[],
        }
    }

    fn summary(&self, action: Option<&String>) -> OpenCall {
        OpenCall {
            tool_call_id: self.id.clone(),
            tool_name: self.shown_name(),
            started_at: self.started_at,
            action: action.cloned(),
        }
    }
}

impl Run {
    pub(super) fn running_calls(&self) -> Vec<OpenCall> {
        self.calls.iter().filter(|call| matches!(call.stage, Stage::Running)).map(|call| call.summary(None)).collect()
    }

    pub(super) fn reviewed_calls(&self) -> Vec<OpenCall> {
        let describe = |call: &Call| match &call.stage {
            Stage::Reviewing { action, .. } => Some(call.summary(Some(action))),
            Stage::Pending | Stage::Running => None,
        };
        self.calls.iter().filter_map(describe).collect()
    }
}

impl Session {
    fn call(&mut self, id: &str) -> Option<&mut Call> {
        self.run.as_mut()?.calls.iter_mut().find(|call| call.id == id)
    }

    pub fn has_open_calls(&self) -> bool {
        self.run.as_ref().is_some_and(|run| !run.calls.is_empty())
    }

    pub(super) fn is_call(&self, id: &str) -> bool {
        self.run.iter().flat_map(|run| &run.calls).any(|call| call.id == id)
    }

    fn add_call(&mut self, report: Report, reported_as: Option<String>) -> Option<String> {
        if self.run.as_ref()?.calls.len() >= MOST_OPEN {
            return None;
        }
        self.finish_block();
        let id = ids::fresh();
        let shown = presentation::call_block(&report, &id);
        let message = Message::new(Role::Agent, vec![shown.clone()]);
        let message_id = message.id.clone();
        let started_at = self.send_message(message);
        self.trace(|_, _| Step::ToolCallStarted { name: presentation::tool_name(&report), tool_call_id: id.clone() });
        let run = self.run.as_mut()?;
        run.is_answer_old = true;
        run.calls.push(Call {
            id: id.clone(),
            has_arrived: reported_as.is_none(),
            reported_as,
            message_id,
            report,
            shown,
            started_at,
            stage: Stage::Pending,
            is_cleared: false,
        });
        Some(id)
    }

    /// Takes in what the agent says of a call, and returns our id for it and all that is known of it.
    pub fn report_call(&mut self, update: Map<String, Value>, may_be_new: bool) -> Option<(String, Report)> {
        let theirs = Some(update.get("toolCallId").and_then(Value::as_str).unwrap_or_default().to_owned());
        let id = match self.run.as_mut()?.calls.iter_mut().find(|call| call.reported_as == theirs) {
            Some(call) => {
                call.report.absorb(update);
                call.id.clone()
            }
            None if may_be_new => {
                let mut report = Report::default();
                report.absorb(update);
                self.add_call(report, theirs)?
            }
            None => return None,
        };
        let report = self.call(&id)?.report.clone();
        self.show_call(&id);
        Some((id, report))
    }

    /// Sends whatever clients do not know of a call yet.
    fn show_call(&mut self, id: &str) {
        let Some(call) = self.call(id) else { return };
        let block = presentation::call_block(&call.report, id);
        let status = call.report.status().to_owned();
        let is_pending = matches!(call.stage, Stage::Pending);
        if block != call.shown {
            let message = Message::with_id(call.message_id.clone(), Role::Agent, vec![block.clone()]);
            call.shown = block;
            self.finish_block();
            self.send_message(message);
        }
        match status.as_str() {
            "completed" | "failed" => self.finish_call(id, status == "completed"),
            "in_progress" if is_pending => self.run_call(id),
            _ => {}
        }
    }

    pub(super) fn run_call(&mut self, id: &str) {
        if let Some(call) = self.call(id) {
            call.stage = Stage::Running;
            self.announce_activity_if_changed();
        }
    }

    fn finish_call(&mut self, id: &str, success: bool) {
        self.settle_review(id, Verdict::unanswered(GIVEN_UP));
        self.finish_block();
        let Some(run) = &mut self.run else { return };
        let Some(call) = run.calls.extract_if(.., |call| call.id == id).next() else { return };
        self.send_message(Message::new(Role::Agent, vec![presentation::result_block(&call.report, id)]));
        self.trace_end(&call, success);
        self.announce_activity();
    }

    fn trace_end(&self, call: &Call, success: bool) {
        self.trace(|_, _| Step::ToolCallFinished {
            name: call.shown_name(),
            tool_call_id: call.id.clone(),
            duration_ms: self.facts.clock - call.started_at,
            success,
        });
    }

    pub(super) fn trace_open_calls(&self) {
        for call in self.run.iter().flat_map(|run| &run.calls) {
            self.trace_end(call, false);
        }
    }

    /// Joins a call that has reached the gateway to the agent's report of it. Returns its id, and whether
    /// a review has allowed it already. With `or_add`, a call that nobody reported is shown all the same.
    pub fn call_arrived(&mut self, tool: &str, arguments: &Value, or_add: bool) -> Option<(String, bool)> {
        let calls = &mut self.run.as_mut()?.calls;
        match calls.iter_mut().find(|call| !call.has_arrived && call.report.could_be(tool, arguments)) {
            Some(call) => {
                call.has_arrived = true;
                call.report.complete(arguments);
                let id = call.id.clone();
                let is_cleared = call.is_cleared;
                self.show_call(&id);
                Some((id, is_cleared))
            }
            None if or_add => Some((self.add_call(Report::of(tool, arguments.clone()), None)?, false)),
            None => None,
        }
    }

    /// The gateway is done with a call. Its result is shown from here only if the agent will not report one.
    pub fn call_left(&mut self, id: &str, result: Option<Value>) {
        self.settle_review(id, Verdict::unanswered(GIVEN_UP));
        if let Some(call) = self.call(id).filter(|call| call.reported_as.is_none()) {
            call.report.finish(result);
            self.show_call(id);
        }
    }

    /// The receiver ends with the review.
    pub fn begin_review(&mut self, id: &str, action: &str) -> Option<oneshot::Receiver<()>> {
        if self.is_stopping() {
            return None;
        }
        let (open, over) = oneshot::channel();
        self.call(id)?.stage = Stage::Reviewing { action: action.to_owned(), offer: Vec::new(), _open: open };
        self.announce_activity();
        Some(over)
    }

    /// Says whether the review is still open.
    pub fn offer_rules(&mut self, id: &str, rules: Vec<Rule>) -> bool {
        let Some(Call { stage: Stage::Reviewing { offer, .. }, .. }) = self.call(id) else { return false };
        *offer = rules;
        true
    }

    /// Makes the rule that an answer has chosen, in the transaction of that answer. The answer then holds for the other
    /// open reviews that offer the same rule.
    pub(super) fn adopt_chosen_rule(&mut self, id: &str, answers: &Answers) {
        let Some(rule) = self.call(id).and_then(|call| questions::chosen_rule(answers, call.offer())).cloned() else {
            return;
        };
        let calls = self.run.iter().flat_map(|run| &run.calls);
        let covered: Vec<_> = calls.filter(|call| call.offer().contains(&rule)).map(|call| call.id.clone()).collect();
        self.store(Change::Rule(Box::new(Adopted { rule, created_at: time::now() })));
        for id in covered {
            self.resolve(&id, Some(answers.clone()));
        }
    }

    /// Returns `None` if the review was over already.
    pub fn settle_review(&mut self, id: &str, verdict: Verdict) -> Option<Verdict> {
        let call = self.call(id)?;
        let Stage::Reviewing { action, .. } = &call.stage else { return None };
        let review = Review { tool_call_id: id.to_owned(), action: action.clone(), verdict: verdict.clone() };
        call.is_cleared = verdict.decision == Decision::Allow;
        call.stage = if call.is_cleared { Stage::Running } else { Stage::Pending };
        self.resolve(id, None);
        self.emit(Event::Reviewed(review.clone()));
        self.record(self.entry(EntryBody::Review(review)));
        self.announce_activity();
        Some(verdict)
    }

    pub(super) fn settle_reviews(&mut self, verdict: &Verdict) {
        let open: Vec<_> = self.run.iter().flat_map(|run| &run.calls).map(|call| call.id.clone()).collect();
        for id in open {
            self.settle_review(&id, verdict.clone());
        }
    }
}
