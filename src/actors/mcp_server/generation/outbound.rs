//! What is sent to a server: callers' requests under ids of our own, and Mainstay's own requests.

use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;

use tokio::time::Instant;

use super::handshake::Peer;
use super::inbound::ABANDONED_FOR;
use super::{McpServer, Pending, Wire, remote, resting};
use crate::actors::calls::{Caller, Instruction, Reply, Request};
use crate::actors::{health, unique};
use crate::protocol::mcp::jsonrpc::{self, Object, Outcome, Raw};
use crate::protocol::mcp::protocol::{self, Era, MODERN, Params, meta};

/// How long a remote server that failed a request has to show that it is alive.
const PING_TIMEOUT: Duration = Duration::from_secs(3);

/// A request of Mainstay's own.
#[derive(Message)]
#[rtype(result = "()")]
pub(super) struct Ask {
    pub era: Era,
    pub method: &'static str,
    pub params: Object,
    pub reply: Reply,
}

impl McpServer {
    pub(super) fn peer(&self, ctx: &mut Context<Self>) -> Peer {
        Peer { server: ctx.address(), link: self.link.clone(), is_remote: self.instance.is_remote() }
    }

    /// Sends a request of Mainstay's own, and returns its id.
    pub(super) fn ask(&mut self, Ask { era, method, params, reply }: Ask) -> u64 {
        let id = unique();
        let request = Request {
            method: method.into(),
            params,
            meta: Object::default(),
            caller: Arc::default(),
            server: None,
            mirrors: Vec::new(),
        };
        self.request(id, era, &request, None, reply);
        id
    }

    fn request(&mut self, id: u64, era: Era, request: &Request, caller: Option<Arc<Caller>>, reply: Reply) {
        let line = jsonrpc::request(id, &request.method, Params(&request.params, &self.meta(id, era, request)));
        let offset = match &mut self.wire {
            Some(Wire::Pipe(pipe)) => pipe.write(line, request.method == "server/discover"),
            Some(Wire::Remote(connection)) => {
                connection.post(Some(id), line, remote::headers(era, request));
                Some(0)
            }
            None => return,
        };
        let is_modern = request.meta.has(meta::VERSION);
        let Some(offset) = offset else {
            return reply.fail(format!("{} is not reading its requests.", self.link.id()));
        };
        self.pending.insert(id, Pending { reply: reply.delivered(), caller, offset, is_modern, lacked: None });
    }

    /// The caller's `_meta`, as this server is to see it.
    fn meta(&self, id: u64, era: Era, request: &Request) -> Object {
        let mut keys = request.meta.clone();
        // Two clients may use the same token. A tool gets one in any case, since progress is what keeps a long call alive.
        if request.method == "tools/call" || keys.has(meta::PROGRESS) {
            keys.set(meta::PROGRESS, id);
        }
        if era == Era::Legacy {
            for key in [meta::VERSION, meta::CAPABILITIES, meta::CLIENT, meta::LOG_LEVEL] {
                keys.remove(key);
            }
            return keys;
        }
        let mut capabilities = request.caller.capabilities.clone();
        self.declare_roots(&mut capabilities);
        keys.set_default(meta::CLIENT, protocol::identity());
        keys.with(meta::VERSION, MODERN).with(meta::CAPABILITIES, capabilities)
    }

    /// Sends a notification or a response.
    fn tell(&mut self, line: Vec<u8>) {
        self.doubts.told();
        match &mut self.wire {
            Some(Wire::Pipe(pipe)) => drop(pipe.write(line, false)),
            Some(Wire::Remote(remote)) => remote.post(None, line, Default::default()),
            None => {}
        }
    }

    pub(super) fn notify(&mut self, method: &str, params: impl serde::Serialize) {
        self.tell(jsonrpc::notification(method, params));
    }

    pub(super) fn respond(&mut self, id: Raw, outcome: &Outcome) {
        self.tell(jsonrpc::response(id, outcome));
    }

    /// Tells the server that a request's answer is no longer wanted.
    pub(super) fn cancel(&mut self, id: u64) {
        let Some(pending) = self.pending.remove(&id) else { return };
        self.last_used = Instant::now();
        self.abandoned.retain(|_, (_, since)| since.elapsed() < ABANDONED_FOR);
        if let Some(caller) = pending.caller {
            self.abandoned.insert(id, (caller.id, Instant::now()));
            self.doubts.cancelled_by(caller.id);
        }
        let era = self.era();
        if let Some(Wire::Remote(remote)) = &mut self.wire {
            remote.hang_up(id);
            // For a modern server, the end of the request's stream says it all.
            if era == Era::Modern {
                return;
            }
        }
        let params = Object::default().with("requestId", id).with("reason", "The caller is no longer waiting.");
        self.notify("notifications/cancelled", params);
    }

    pub(super) fn ping_method(&self) -> &'static str {
        if self.era() == Era::Modern { "server/discover" } else { "ping" }
    }

    /// Replaces the server unless it answers. An error is an answer too.
    pub(super) fn ping_after_failure(&mut self, ctx: &mut Context<Self>) {
        if std::mem::replace(&mut self.is_pinging, true) {
            return;
        }
        let era = self.era();
        let (reply, answered) = Reply::awaited();
        self.ask(Ask { era, method: self.ping_method(), params: Object::default(), reply });
        ctx.spawn(tokio::time::timeout(PING_TIMEOUT, answered).into_actor(self).map(|answer, server, ctx| {
            server.is_pinging = false;
            if matches!(answer, Err(_) | Ok(Err(crate::actors::calls::Failure::Unanswered(_)))) {
                server.fail("hung: a request failed, and then it did not answer a ping".into(), ctx);
            }
        }));
    }
}

impl Handler<Instruction> for McpServer {
    type Result = ();

    fn handle(&mut self, instruction: Instruction, ctx: &mut Context<Self>) {
        // A reply that is dropped here leaves its request for the next generation.
        if self.link.is_ending() {
            return;
        }
        let Some(instruction) = health::admit(self, instruction) else { return };
        self.has_had_a_caller |= matches!(instruction, Instruction::Relay { .. });
        match instruction {
            Instruction::Relay { .. } if self.knows_a_project => {}
            Instruction::Relay { request, .. } if self.has_missed_roots(&request.caller) => {
                self.start_over_with_roots(ctx)
            }
            Instruction::Relay { request, reply, .. }
                if request.method == "resources/subscribe" && self.era() == Era::Modern =>
            {
                self.subscribe_by_listening(reply, ctx);
            }
            Instruction::Relay { id, request, reply } => {
                self.following.note(&request);
                self.is_only_listed = self.is_only_listed && resting::is_part_of_opening(&request.method);
                self.request(id, self.era(), &request, Some(request.caller.clone()), reply);
                health::at_work(self, ctx);
            }
            Instruction::Cancel { id, timed_out } => {
                let was_unanswered = self.pending.contains_key(&id);
                self.cancel(id);
                self.held.remove(&id);
                self.close_stranded_questions();
                if was_unanswered {
                    health::given_up(self, timed_out, ctx);
                }
            }
            Instruction::Answer { question, outcome } => {
                if self.close_question(question.get()).is_some() {
                    self.respond(question, &outcome);
                }
            }
            Instruction::Resubscribe => self.resubscribe(ctx),
            Instruction::Refresh { list, done } => self.refresh(list, done, ctx),
            Instruction::MakeWay => self.make_way(ctx),
        }
        self.retire_if_it_knows_a_project(ctx);
        health::between_calls(self, ctx);
    }
}

impl Handler<Ask> for McpServer {
    type Result = ();

    fn handle(&mut self, ask: Ask, _: &mut Context<Self>) {
        // Those that timed out would otherwise stay for as long as the server does.
        self.pending.retain(|_, pending| pending.caller.is_some() || !pending.reply.is_unwanted());
        if let (Some(Wire::Remote(remote)), "initialize") = (&self.wire, ask.method) {
            remote.forget_session();
        }
        self.ask(ask);
    }
}

/// Completes a legacy handshake in this revision. Answers once the server has been told.
#[derive(Message)]
#[rtype(result = "()")]
pub(super) struct Initialized(pub String);

impl Handler<Initialized> for McpServer {
    type Result = ResponseFuture<()>;

    fn handle(&mut self, Initialized(version): Initialized, _: &mut Context<Self>) -> Self::Result {
        let line = jsonrpc::notification("notifications/initialized", Object::default());
        if let Some(Wire::Remote(remote)) = &mut self.wire {
            self.doubts.told();
            return Box::pin(remote.open_session(&version, line));
        }
        self.tell(line);
        Box::pin(async {})
    }
}

/// Whether the server has read all that it was sent.
#[derive(Message)]
#[rtype(result = "bool")]
pub(super) struct IsReading;

impl Handler<IsReading> for McpServer {
    type Result = bool;

    fn handle(&mut self, _: IsReading, _: &mut Context<Self>) -> bool {
        !matches!(&self.wire, Some(Wire::Pipe(pipe)) if pipe.has_unread())
    }
}
