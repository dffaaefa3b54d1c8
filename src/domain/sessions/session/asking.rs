//! What a run waits for from outside: a person's answer, or an application's result.

use serde_json::Value;
use tokio::sync::oneshot;

use super::{PendingCall, Session};
use crate::domain::sessions::Attention;
use crate::domain::sessions::change::Change;
use crate::domain::sessions::event::Event;
use crate::domain::sessions::external::{CallStatus, ExternalCall, Resolution, Target};
use crate::domain::sessions::input::Submission;
use crate::domain::sessions::questions::{self, Answers, InboxItem, InputOutcome, ItemStatus, PastQuestion, Question};
use crate::domain::sessions::timeline::{Span, SpanOutcome};
use crate::domain::sessions::transcript::{Block, Message, Role};
use crate::util::ids;
use crate::util::refusal::{Refusable, Refusal, require};
use crate::util::time::Millis;

/// Open questions, and pending external calls.
const MOST_OPEN: usize = 256;
const ANSWERED_KEPT: usize = 20;

impl Session {
    /// The receiver fails if the question is cancelled. A question about a tool call has that call's id.
    pub fn ask(&mut self, request_id: String, questions: Vec<Question>) -> oneshot::Receiver<Answers> {
        let (asker, answered) = oneshot::channel();
        if self.run.is_some() && !self.is_stopping() && self.row.open_requests().count() < MOST_OPEN {
            self.askers.insert(request_id.clone(), asker);
            self.open_request(request_id, questions);
        }
        answered
    }

    pub(super) fn open_request(&mut self, request_id: String, questions: Vec<Question>) {
        self.finish_block();
        // No list has an archived session, so nobody would see its question.
        if self.row.archived && self.require_workspace().is_ok() {
            self.archive(false);
        }
        let created_at = self.emit(Event::Asked { request_id: request_id.clone(), questions: questions.clone() });
        self.mark_unread(Attention::AttentionNeeded);
        self.store(Change::Span(Span::asking(created_at, &request_id)));
        self.row.inbox_items.retain(|item| item.request_id != request_id);
        self.row.inbox_items.push(InboxItem {
            request_id,
            questions,
            created_at,
            status: ItemStatus::Pending,
            answers: None,
            resolved_at: None,
        });
        self.announce_activity();
    }

    fn open_questions(&self, request_id: &str) -> Refusable<&[Question]> {
        self.require_driven()?;
        let item = self.row.open_requests().find(|item| item.request_id == request_id);
        Ok(&item.ok_or_else(|| Refusal::impossible("That question is no longer waiting for an answer."))?.questions)
    }

    pub(super) fn answer(&mut self, request_id: &str, mut answers: Answers) -> Refusable {
        let questions = self.open_questions(request_id)?;
        questions::check_answers(questions, &answers)?;
        // A form that is accepted blank must differ from one that is declined.
        if answers.is_empty() {
            let fields = questions.iter().filter(|question| question.field.is_some());
            answers = fields.map(|question| (question.id.clone(), Vec::new())).collect();
        }
        self.resolve(request_id, Some(answers.clone()));
        self.adopt_chosen_rule(request_id, &answers);
        Ok(())
    }

    pub(super) fn decline(&mut self, request_id: &str) -> Refusable {
        let is_form = self.open_questions(request_id)?.iter().all(|question| question.field.is_some());
        require!(is_form, Invalid, "Only a form can be declined. Answer this question, or stop the run.");
        self.resolve(request_id, Some(Answers::new()));
        Ok(())
    }

    pub fn withdraw_question(&mut self, request_id: &str) {
        self.resolve(request_id, None);
    }

    pub(super) fn cancel_questions(&mut self) {
        let open: Vec<_> = self.row.open_requests().map(|item| item.request_id.clone()).collect();
        for request_id in open {
            self.resolve(&request_id, None);
        }
    }

    /// With no answers, the question is cancelled.
    pub(super) fn resolve(&mut self, request_id: &str, answers: Option<Answers>) {
        let is_meant = |item: &InboxItem| item.request_id == request_id && item.status == ItemStatus::Pending;
        let Some(index) = self.row.inbox_items.iter().position(is_meant) else { return };
        let at = self.emit(Event::Resolved { request_id: request_id.to_owned(), answers: answers.clone() });
        let outcome = if answers.is_some() { SpanOutcome::Answered } else { SpanOutcome::Cancelled };
        let span = Span::asking(self.row.inbox_items[index].created_at, request_id);
        self.store(Change::Span(span.ended(at, outcome)));
        // Hooks do not tell what was answered in a terminal.
        if self.row.is_driven() && !self.is_call(request_id) {
            self.record_question(index, answers.as_ref());
        }
        let asker = self.askers.remove(request_id);
        match answers {
            None => {
                self.row.inbox_items.remove(index);
            }
            Some(answers) => {
                self.keep_answered(index, answers.clone(), at);
                if let Some(asker) = asker {
                    // Whoever asked may have given up, and then wants no answer.
                    let _ = asker.send(answers);
                }
            }
        }
        self.announce_activity();
    }

    fn record_question(&mut self, index: usize, answers: Option<&Answers>) {
        let item = &self.row.inbox_items[index];
        let block = Block::Question {
            request_id: item.request_id.clone(),
            status: InputOutcome::of(answers),
            questions: item.questions.iter().map(|question| PastQuestion::new(question, answers)).collect(),
        };
        self.finish_block();
        self.send_message(Message::new(Role::Agent, vec![block]));
    }

    fn keep_answered(&mut self, index: usize, answers: Answers, at: Millis) {
        let items = &mut self.row.inbox_items;
        let item = &mut items[index];
        item.status = ItemStatus::Answered;
        item.answers = Some(answers);
        item.resolved_at = Some(at);
        for question in &mut item.questions {
            question.shorten();
        }
        let is_answered = |item: &InboxItem| item.status == ItemStatus::Answered;
        if items.iter().filter(|item| is_answered(item)).count() > ANSWERED_KEPT
            && let Some(oldest) = items.iter().position(is_answered)
        {
            items.remove(oldest);
        }
    }

    /// Asks the application to run one of its tools. The receiver fails if the call is cancelled.
    pub fn call_out(
        &mut self,
        tool_call: &str,
        target: Target,
        arguments: Value,
    ) -> Refusable<oneshot::Receiver<Resolution>> {
        let run_id = self.run_id().filter(|_| !self.is_stopping());
        let run_id = run_id.ok_or_else(|| Refusal::impossible("The session's run has ended."))?.to_owned();
        require!(self.pending_calls.len() < MOST_OPEN, Impossible, "{MOST_OPEN} external calls are pending already.");
        let id = ids::fresh();
        let call = ExternalCall {
            batch_id: id.clone(),
            id,
            session_id: self.row.id.clone(),
            run_id,
            tool_call_id: tool_call.to_owned(),
            tool_call_index: 0,
            definition: target.tool,
            skill: target.skill,
            arguments,
            status: CallStatus::Pending,
            consumed: false,
            created_at: self.next_time(),
            resolved_at: None,
            resolution: None,
        };
        self.emit(Event::ExternalCallRequested(call.clone()));
        self.store(Change::ExternalCall(Box::new(call.clone())));
        self.mark_unread(Attention::AttentionNeeded);
        self.run_call(tool_call);
        let (caller, resolved) = oneshot::channel();
        self.pending_calls.push(PendingCall { call, caller: Some(caller) });
        Ok(resolved)
    }

    fn end_external_call(&mut self, call: &mut ExternalCall, status: CallStatus) {
        call.status = status;
        call.resolved_at = Some(self.next_time());
        self.emit(Event::ExternalCallResolved(call.clone()));
        self.store(Change::ExternalCall(Box::new(call.clone())));
    }

    /// Returns the call as it is now, or `None` if it is not pending. If the agent no longer waits
    /// for it, the result becomes a message.
    pub fn resolve_call(&mut self, id: &str, resolution: &Resolution) -> Refusable<Option<ExternalCall>> {
        let Some(index) = self.pending_calls.iter().position(|pending| pending.call.id == id) else { return Ok(None) };
        let is_fit = self.pending_calls[index].call.skill.is_none() || resolution.suits_a_skill();
        require!(is_fit, Conflict, "The output for a skill must be the text of its SKILL.md.");
        let PendingCall { mut call, caller } = self.pending_calls.remove(index);
        call.consumed = true;
        call.resolution = Some(resolution.clone());
        self.end_external_call(&mut call, resolution.status());
        let is_delivered = caller.is_some_and(|caller| caller.send(resolution.clone()).is_ok());
        if !is_delivered && let Err(why) = self.submit(Submission::of(resolution.belated(&call))) {
            self.notice(&format!("The result of {} did not reach the agent. {why}", call.definition.name));
        }
        Ok(Some(call))
    }

    /// Those of the active run, or with `of_any_run` also those that outlived an earlier daemon.
    pub(super) fn cancel_external_calls(&mut self, of_any_run: bool) {
        let run_id = self.run_id().map(str::to_owned);
        let is_meant = |pending: &mut PendingCall| of_any_run || Some(&pending.call.run_id) == run_id.as_ref();
        let cancelled: Vec<_> = self.pending_calls.extract_if(.., is_meant).collect();
        for mut pending in cancelled {
            self.end_external_call(&mut pending.call, CallStatus::Cancelled);
        }
    }
}
