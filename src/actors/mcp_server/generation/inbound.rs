//! What a server sends, and which client, if any, is to be told of it.

use std::time::Duration;

use actix::prelude::*;
use tokio::time::Instant;

use super::McpServer;
use crate::actors::calls::{Answer, Failure, Update};
use crate::actors::health;
use crate::protocol::mcp::jsonrpc::{Message, Object};
use crate::protocol::mcp::protocol::{self, meta};

/// How long a server is taken to be still at work on a request that was cancelled.
pub(super) const ABANDONED_FOR: Duration = Duration::from_secs(5);

/// Our ids are numbers, which some servers send back as strings.
pub(super) fn our_id(id: &serde_json::value::RawValue) -> Option<u64> {
    id.get().trim_matches('"').parse().ok()
}

impl McpServer {
    /// `during` is the request on whose HTTP response the message came.
    pub(super) fn receive(&mut self, message: Message, during: Option<u64>, ctx: &mut Context<Self>) {
        if matches!(message, Message::Response { .. }) {
            self.health.answered();
        }
        match message {
            Message::Response { id, outcome: Err(error) } if id.get() == "null" => self.stray_error(error, during),
            Message::Response { id, outcome } => {
                let era = self.era();
                self.settle(our_id(&id), outcome.map(|result| Answer { result, era }).map_err(Failure::Refused));
            }
            Message::Notification { method, params } => self.notified(method, params, during, ctx),
            Message::Request { id, method, params } => self.asked(id, method, params, during, ctx),
        }
        self.retire_if_it_knows_a_project(ctx);
        health::between_calls(self, ctx);
    }

    pub(super) fn settle(&mut self, id: Option<u64>, outcome: Result<Answer, Failure>) {
        let Some(id) = id else { return };
        match self.pending.remove(&id) {
            Some(pending) => {
                self.doubts.answered(id);
                if pending.caller.is_some() && self.instance.plan.settings.idle_timeout.is_some() {
                    self.last_used = Instant::now();
                }
                let outcome = match (outcome, pending.lacked) {
                    (Err(Failure::Refused(_)), Some(capability)) if pending.is_modern => {
                        Err(Failure::Refused(protocol::missing_capability(capability)))
                    }
                    (outcome, _) => outcome,
                };
                if self.is_carrier(id) {
                    self.held.insert(id, pending.reply.finish_when_dropped(outcome));
                } else {
                    pending.reply.finish(outcome);
                }
                self.close_stranded_questions();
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
                if let Some(id) = params.remove("requestId") {
                    self.withdraw_question(id);
                }
                return;
            }
            other if other.ends_with("/list_changed") => return self.list_changed(other, ctx),
            _ => self.owner(during),
        };
        if let Some(pending) = owner.and_then(|id| self.pending.get(&id)) {
            pending.reply.send(Update::Notice { method, params });
        } else if let Some(client) = self.instance.client.as_ref().filter(|_| method != "notifications/progress") {
            client.notify(&method, params);
        }
    }

    /// The server belongs to one session.
    pub(super) fn is_private(&self) -> bool {
        self.instance.roots.is_some()
    }

    /// The request that a message is about. Over stdio nothing says so, and it is known only when
    /// all that the server is working on is for one client.
    pub(super) fn owner(&self, during: Option<u64>) -> Option<u64> {
        let client_of = |call: u64| Some(self.pending.get(&call)?.caller.as_ref()?.id);
        if during.is_some() {
            return during.filter(|call| client_of(*call).is_some());
        }
        let newest = self.suspects().max()?;
        let abandoned =
            self.abandoned.values().filter(|(_, since)| since.elapsed() < ABANDONED_FOR && !self.is_private());
        let mut clients = self.suspects().filter_map(client_of).chain(abandoned.map(|(client, _)| *client));
        clients.all(|client| Some(client) == client_of(newest)).then_some(newest)
    }

    /// The calls that the server may be working on. Within one session, a call that is waiting for an answer does
    /// not stand in the way of the next. The newest may be asking several questions at once.
    pub(super) fn suspects(&self) -> impl Iterator<Item = u64> {
        let newest = self.calls().max();
        self.calls().filter(move |call| !self.is_private() || Some(*call) == newest || !self.is_carrier(*call))
    }

    /// The requests under way that are clients', and not Mainstay's own.
    pub(super) fn calls(&self) -> impl Iterator<Item = u64> {
        self.pending.iter().filter(|(_, pending)| pending.caller.is_some()).map(|(id, _)| *id)
    }
}
