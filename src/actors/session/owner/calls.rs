//! The steps of a call's permission check, and the agent's questions for the user.

use tokio::sync::oneshot;

use super::SessionActor;
use crate::actors::session::handle::Receive;
use crate::actors::session::messages::*;
use crate::actors::session::permission::Ticket;
use crate::config::mode::Mode;
use crate::domain::sessions::external::Resolution;
use crate::domain::sessions::permission::{self, Case, Verdict};
use crate::domain::sessions::questions::{Answers, Question};
use crate::protocol::acp::tool::Report;
use crate::util::refusal::Refusable;
use crate::util::text;

/// How much of the user's message a reviewer is shown.
const LONGEST_MESSAGE: usize = 20_000;

impl SessionActor {
    fn ask_person(&mut self, request_id: String, questions: Vec<Question>) -> oneshot::Receiver<Answers> {
        let answered = self.session.ask(request_id, questions);
        if self.session.row().open_requests().count() == 1 {
            self.tell_user_of_wait();
        }
        answered
    }
}

impl Receive<PermissionRequested> for SessionActor {
    fn receive(&mut self, PermissionRequested { agent, call }: PermissionRequested) -> Option<(String, Report)> {
        if self.hear(&agent) { self.session.report_call(call, true) } else { None }
    }
}

impl Receive<FormRequested> for SessionActor {
    fn receive(
        &mut self,
        FormRequested { agent, request_id, questions }: FormRequested,
    ) -> Option<oneshot::Receiver<Answers>> {
        self.hear(&agent).then(|| self.ask_person(request_id, questions))
    }
}

impl Receive<CompleteCase> for SessionActor {
    fn receive(&mut self, CompleteCase(case): CompleteCase) -> (Case, Mode) {
        let row = self.session.row();
        let user_message = self.session.first_input().map(|input| text::shorten(&input.text(), LONGEST_MESSAGE));
        (Case { session_id: Some(row.id.clone()), cwd: row.cwd.clone(), user_message, ..case }, row.permission_mode)
    }
}

impl Receive<CallArrived> for SessionActor {
    fn receive(&mut self, CallArrived { tool, arguments, or_add }: CallArrived) -> Arrival {
        let Some(session) = self.own_handle().filter(|_| self.session.run_id().is_some()) else {
            return Arrival::NoRun;
        };
        // The ticket is made here, so that the call is ended even if whoever asked has gone.
        match self.session.call_arrived(&tool, &arguments, or_add) {
            Some((call, is_cleared)) => Arrival::Found(Ticket::new(session, call, is_cleared)),
            None => Arrival::NotReported,
        }
    }
}

impl Receive<CallLeft> for SessionActor {
    fn receive(&mut self, CallLeft { call, result }: CallLeft) {
        self.session.call_left(&call, result);
    }
}

impl Receive<BeginReview> for SessionActor {
    fn receive(&mut self, BeginReview { call, action }: BeginReview) -> Option<oneshot::Receiver<()>> {
        self.session.begin_review(&call, &action)
    }
}

impl Receive<AskPermission> for SessionActor {
    fn receive(&mut self, message: AskPermission) -> Option<oneshot::Receiver<Answers>> {
        let AskPermission { call, action, proposal, offer } = message;
        let question = Question::permission(&action, proposal, &offer);
        self.session.offer_rules(&call, offer).then(|| self.ask_person(call, vec![question]))
    }
}

impl Receive<AskUser> for SessionActor {
    fn receive(&mut self, AskUser { request_id, questions }: AskUser) -> oneshot::Receiver<Answers> {
        self.ask_person(request_id, questions)
    }
}

impl Receive<WithdrawQuestion> for SessionActor {
    fn receive(&mut self, WithdrawQuestion(request_id): WithdrawQuestion) {
        self.session.withdraw_question(&request_id);
    }
}

impl Receive<AddNotice> for SessionActor {
    fn receive(&mut self, AddNotice(text): AddNotice) {
        self.session.notice(&text);
    }
}

impl Receive<SettleReview> for SessionActor {
    fn receive(&mut self, SettleReview { call, verdict }: SettleReview) -> Option<Verdict> {
        self.session.settle_review(&call, verdict)
    }
}

impl Receive<RecordRefusal> for SessionActor {
    fn receive(&mut self, RecordRefusal { call, action, verdict }: RecordRefusal) {
        self.session.begin_review(&call, &action);
        self.session.settle_review(&call, verdict);
    }
}

impl Receive<PermissionJudged> for SessionActor {
    fn receive(&mut self, PermissionJudged { mode, mut outcome }: PermissionJudged) -> Option<bool> {
        if outcome.is_ok() && self.session.row().permission_mode < mode {
            outcome = Verdict::deny(permission::LOWERED).into_result();
        }
        let is_allowed = outcome.is_ok();
        if let Some(task) = &mut self.task {
            task.denial = outcome.err();
        }
        (self.session.run_id().is_some() && !self.session.is_stopping()).then_some(is_allowed)
    }
}

impl Receive<CallOut> for SessionActor {
    fn receive(&mut self, CallOut { call, target, arguments }: CallOut) -> Refusable<oneshot::Receiver<Resolution>> {
        self.session.call_out(&call, target, arguments)
    }
}
