//! What a server sends, and which client, if any, is to hear of it.

use std::time::Duration;

use actix::prelude::*;
use tokio::time::Instant;

use super::{McpServer, Pending};
use crate::actors::calls::{Answer, Failure, Update};
use crate::mcp::jsonrpc::{Message, Object, Raw};
use crate::mcp::protocol::{self, meta};

/// How long a server is taken to be still at work on a request that was cancelled.
pub(super) const ABANDONED_FOR: Duration = Duration::from_secs(5);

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
                if pending.caller.is_some() && self.instance.plan.idle_timeout.is_some() {
                    self.last_used = Instant::now();
                }
                pending.reply.finish(outcome);
            }
            None => drop(self.abandoned.remove(&id)),
        }
    }

    fn notified(&mut self, method: String, params: Object, during: Option<u64>, ctx: &mut Context<Self>) {
        let owner = match method.as_str() {
            "notifications/progress" => {
                params.raw(meta::PROGRESS).and_then(our_id).and_then(|id| self.pending.get(&id))
            }
            "notifications/message" => {
                let level = params.get::<String>("level").unwrap_or_default();
                self.link.remark(&format!("{level}: {}", params.raw("data").map_or("", |data| data.get())));
                self.owner(during)
            }
            "notifications/resources/updated" => return self.instance.target.subscriptions.publish(&params),
            "notifications/subscriptions/acknowledged" => return self.following.acknowledged(&params),
            "notifications/cancelled" => None,
            other if other.ends_with("/list_changed") => return self.list_changed(other, ctx),
            _ => self.owner(during),
        };
        if let Some(pending) = owner {
            pending.reply.send(Update::Notice { method, params });
        }
    }

    fn asked(&mut self, id: Raw, method: String, params: Object, during: Option<u64>) {
        let can_answer = |pending: &&Pending| {
            let needs = protocol::capability_for(&method);
            needs.zip(pending.caller.as_ref()).is_some_and(|(needs, caller)| caller.capabilities.has(needs))
        };
        // A client's roots go only to a server that is that client's alone.
        let may_ask = method != "roots/list" || self.instance.roots.is_some();
        let question = || Update::Question { id: id.clone(), method: method.clone(), params };
        if self.owner(during).filter(can_answer).is_some_and(|pending| may_ask && pending.reply.send(question())) {
            return;
        }
        let outcome = match method.as_str() {
            "ping" => Ok(protocol::empty_result()),
            "roots/list" => Ok(self.instance.current_roots()),
            other => protocol::unasked(other),
        };
        self.respond(id, &outcome);
    }

    /// The request that a message is about. Over stdio nothing says so, and it is known only when
    /// all that the server is working on is for one client.
    fn owner(&self, during: Option<u64>) -> Option<&Pending> {
        if let Some(id) = during {
            return self.pending.get(&id).filter(|pending| pending.caller.is_some());
        }
        let calls = || self.pending.iter().filter_map(|(id, pending)| Some((id, pending, pending.caller.as_ref()?.id)));
        let (_, newest, client) = calls().max_by_key(|(id, ..)| **id)?;
        let abandoned =
            self.abandoned.values().filter(|(_, since)| since.elapsed() < ABANDONED_FOR).map(|(client, _)| *client);
        calls().map(|(.., client)| client).chain(abandoned).all(|other| other == client).then_some(newest)
    }
}
