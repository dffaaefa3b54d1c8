//! A server's requests that are with clients.
//!
//! A question travels with one call, its carrier. Over stdio nothing says which call asked, so it may be any that the
//! same client has under way. All of those wait for the answer, and the carrier's result waits for them.

use actix::Context;

use super::McpServer;
use crate::actors::calls::{Reply, Update};
use crate::protocol::mcp::jsonrpc::{Object, Raw};
use crate::protocol::mcp::protocol;

/// Further ones are declined.
const MOST_QUESTIONS: usize = 256;

pub(super) struct Question {
    id: Raw,
    method: String,
    pub carrier: u64,
    /// The other calls that may have asked it.
    others: Vec<u64>,
}

impl McpServer {
    /// `during` is the request on whose HTTP response the question came.
    pub(super) fn asked(
        &mut self,
        id: Raw,
        method: String,
        params: Object,
        during: Option<u64>,
        ctx: &mut Context<Self>,
    ) {
        if method == "roots/list" {
            self.note_asked_for_roots(ctx);
        }
        // A client's roots go only to a server that is that client's alone.
        let may_ask = self.questions.len() < MOST_QUESTIONS && (method != "roots/list" || self.is_private());
        let owner = self.owner(during).filter(|_| may_ask);
        // A modern client is sent nothing on a call whose question it has yet to come back from.
        let is_parked =
            |call: &u64| self.is_carrier(*call) && self.pending.get(call).is_some_and(|pending| pending.is_modern);
        let stand_in = || self.suspects().filter(|call| during.is_none() && !is_parked(call)).max();
        let owner = owner.map(|newest| stand_in().unwrap_or(newest));
        if let Some((carrier, needs)) = owner.zip(protocol::capability_for(&method))
            && let Some(pending) = self.pending.get_mut(&carrier)
        {
            if !pending.caller.as_ref().is_some_and(|caller| caller.capabilities.has(needs)) {
                // Roots have an answer without the client.
                if needs != "roots" {
                    pending.lacked = Some(needs);
                }
            } else if pending.reply.send(Update::Question { id: id.clone(), method: method.clone(), params }) {
                let others: Vec<_> = self.calls().filter(|call| during.is_none() && *call != carrier).collect();
                for reply in self.replies(&others) {
                    reply.pause();
                }
                self.questions.insert(id.get().to_owned(), Question { id, method, carrier, others });
                return;
            }
        }
        let outcome = match method.as_str() {
            "ping" => Ok(protocol::empty_result()),
            "roots/list" => return self.answer_roots(id, self.owner(during), ctx),
            other => protocol::unasked(other),
        };
        self.respond(id, &outcome);
    }

    /// The server no longer needs the answer.
    pub(super) fn withdraw_question(&mut self, id: Raw) {
        let carrier = self.questions.get(id.get()).map(|question| question.carrier);
        for reply in self.replies(carrier.as_slice()) {
            reply.send(Update::Withdrawn { id: id.clone() });
        }
        self.close_question(id.get());
    }

    /// Returns it if it was open.
    pub(super) fn close_question(&mut self, id: &str) -> Option<Question> {
        let question = self.questions.remove(id)?;
        for reply in self.replies(&question.others) {
            reply.resume();
        }
        if !self.is_carrier(question.carrier) {
            self.held.remove(&question.carrier);
        }
        Some(question)
    }

    /// After a call has ended: answers each question that has lost its carrier, or all that may have asked it.
    pub(super) fn close_stranded_questions(&mut self) {
        let is_wanted = |Question { carrier, others, .. }: &Question| {
            let may_wait = |call| self.pending.contains_key(call);
            may_wait(carrier) || self.held.contains_key(carrier) && others.iter().any(may_wait)
        };
        let stranded = self.questions.iter().filter(|(_, question)| !is_wanted(question));
        let stranded: Vec<_> = stranded.map(|(key, _)| key.clone()).collect();
        for key in stranded {
            if let Some(Question { id, method, .. }) = self.close_question(&key) {
                let outcome = match &self.instance.roots {
                    Some(roots) if method == "roots/list" => Ok(roots.borrow().answer()),
                    _ => protocol::unanswered(&method),
                };
                self.respond(id, &outcome);
            }
        }
    }

    pub(super) fn is_carrier(&self, call: u64) -> bool {
        self.questions.values().any(|question| question.carrier == call)
    }

    fn replies<'a>(&'a self, calls: &'a [u64]) -> impl Iterator<Item = &'a Reply> {
        calls.iter().filter_map(|call| self.pending.get(call).map(|pending| &pending.reply).or(self.held.get(call)))
    }
}
