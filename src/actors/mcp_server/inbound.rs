//! What a server sends, and which client, if any, is to hear of it.

use std::time::Duration;

use actix::prelude::*;
use tokio::time::Instant;

use super::McpServer;
use crate::actors::calls::{Answer, Failure, Update};
use crate::mcp::jsonrpc::{Message, Object, Raw};
use crate::mcp::protocol::{self, meta};

/// How long a server is taken to be still at work on a request that was cancelled.
pub(super) const ABANDONED_FOR: Duration = Duration::from_secs(5);

/// A server's requests that may be with clients at once. Further ones are declined.
const MOST_QUESTIONS: usize = 256;

/// Our ids are numbers, which some servers send back as strings.
pub(super) fn our_id(id: &serde_json::value::RawValue) -> Option<u64> {
    id.get().trim_matches('"').parse().ok()
}

impl McpServer {
    /// `during` is the request on whose HTTP response the message came.
    pub(super) fn receive(&mut self, message: Message, during: Option<u64>, ctx: &mut Context<Self>) {
        match message {
            Message::Response { id, outcome } => {
                let era = self.era();
                self.settle(our_id(&id), outcome.map(|result| Answer { result, era }).map_err(Failure::Refused));
            }
            Message::Notification { method, params } => self.notified(method, params, during, ctx),
            Message::Request { id, method, params } => self.asked(id, method, params, during),
        }
    }

    pub(super) fn settle(&mut self, id: Option<u64>, outcome: Result<Answer, Failure>) {
        let Some(id) = id else { return };
        match self.pending.remove(&id) {
            Some(pending) => {
                if pending.caller.is_some() && self.instance.plan.settings.idle_timeout.is_some() {
                    self.last_used = Instant::now();
                }
                pending.reply.finish(match (outcome, pending.lacked) {
                    (Err(Failure::Refused(_)), Some(capability)) if pending.is_modern => {
                        Err(Failure::Refused(protocol::missing_capability(capability)))
                    }
                    (outcome, _) => outcome,
                });
            }
            None => drop(self.abandoned.remove(&id)),
        }
    }

    fn notified(&mut self, method: String, mut params: Object, during: Option<u64>, ctx: &mut Context<Self>) {
        let owner = match method.as_str() {
            "notifications/progress" => params.raw(meta::PROGRESS).and_then(our_id),
            "notifications/message" => {
                let level = params.get::<String>("level").unwrap_or_default();
                self.link.remark(&format!("{level}: {}", params.raw("data").map_or("", |data| data.get())));
                self.owner(during)
            }
            "notifications/resources/updated" => return self.instance.target.subscriptions.publish(&params),
            "notifications/subscriptions/acknowledged" => return self.following.acknowledged(&params),
            "notifications/cancelled" => {
                let question = params.remove("requestId");
                let call = question.as_ref().and_then(|id| self.pending.get(&self.questions.remove(id.get())?));
                return call
                    .zip(question)
                    .into_iter()
                    .for_each(|(call, id)| _ = call.reply.send(Update::Withdrawn { id }));
            }
            other if other.ends_with("/list_changed") => return self.list_changed(other, ctx),
            _ => self.owner(during),
        };
        if let Some(pending) = owner.and_then(|id| self.pending.get(&id)) {
            pending.reply.send(Update::Notice { method, params });
        }
    }

    fn asked(&mut self, id: Raw, method: String, params: Object, during: Option<u64>) {
        self.questions.retain(|_, call| self.pending.contains_key(call));
        // A client's roots go only to a server that is that client's alone.
        let may_ask = self.questions.len() < MOST_QUESTIONS && (method != "roots/list" || self.is_private());
        let owner = self.owner(during).filter(|_| may_ask);
        if let Some((call, needs)) = owner.zip(protocol::capability_for(&method))
            && let Some(pending) = self.pending.get_mut(&call)
        {
            if !pending.caller.as_ref().is_some_and(|caller| caller.capabilities.has(needs)) {
                // Roots have an answer without the client.
                pending.lacked = Some(needs).filter(|needs| *needs != "roots").or(pending.lacked);
            } else if pending.reply.send(Update::Question { id: id.clone(), method: method.clone(), params }) {
                self.questions.insert(id.get().to_owned(), call);
                return;
            }
        }
        let outcome = match method.as_str() {
            "ping" => Ok(protocol::empty_result()),
            "roots/list" => Ok(self.instance.current_roots()),
            other => protocol::unasked(other),
        };
        self.respond(id, &outcome);
    }

    /// The server belongs to one session.
    fn is_private(&self) -> bool {
        self.instance.roots.is_some()
    }

    /// The request that a message is about. Over stdio nothing says so, and it is known only when
    /// all that the server is working on is for one client.
    fn owner(&self, during: Option<u64>) -> Option<u64> {
        let calls = || self.pending.iter().filter_map(|(id, pending)| Some((*id, pending.caller.as_ref()?.id)));
        if during.is_some() {
            return during.filter(|id| self.pending.get(id).is_some_and(|pending| pending.caller.is_some()));
        }
        // Within one session, a call that is waiting for an answer does not stand in the way of the next.
        // The newest may be asking several questions at once.
        let newest = calls().max();
        let is_working = |call: &(u64, u64)| {
            !self.is_private() || Some(*call) == newest || !self.questions.values().any(|asking| *asking == call.0)
        };
        let candidates: Vec<_> = calls().filter(is_working).collect();
        let &(newest, client) = candidates.iter().max()?;
        let abandoned =
            self.abandoned.values().filter(|(_, since)| since.elapsed() < ABANDONED_FOR && !self.is_private());
        candidates
            .iter()
            .map(|(_, client)| client)
            .chain(abandoned.map(|(client, _)| client))
            .all(|other| *other == client)
            .then_some(newest)
    }
}
