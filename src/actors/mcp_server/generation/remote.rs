//! A server that is reached over HTTP. Each message is posted in a task of its own.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use actix::prelude::*;
use futures_util::future::Either;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use tokio_util::task::AbortOnDropHandle;

use super::{McpServer, Wire};
use crate::actors::blocking;
use crate::actors::calls::{Failure, Request};
use crate::config::Layer;
use crate::config::servers::Http;
use crate::domain::supervision::Ending;
use crate::platform::Termination;
use crate::protocol::mcp::protocol::{Era, MODERN};
use crate::protocol::mcp::remote::{Connection, Settings, Trouble};
use crate::protocol::mcp::{framing, headers, jsonrpc, login};

/// For a message that expects no answer.
const SEND_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a generation that is ending waits for the server.
const CLOSE_PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Remote {
    connection: Rc<Connection>,
    server: Addr<McpServer>,
    /// By request id. Dropping one closes that request's stream.
    exchanges: HashMap<u64, AbortOnDropHandle<()>>,
    listener: Option<AbortOnDropHandle<()>>,
    is_closing: bool,
}

/// The headers in which a modern request repeats itself.
pub(super) fn headers(era: Era, request: &Request) -> HeaderMap {
    if era == Era::Legacy {
        return HeaderMap::new();
    }
    let name = headers::name_of(&request.method, &request.params);
    [
        (headers::VERSION, Some(MODERN.to_owned())),
        (headers::METHOD, Some(request.method.clone())),
        (headers::NAME, name),
    ]
    .into_iter()
    .filter_map(|(header, value)| Some((HeaderName::from_static(header), value?)))
    .chain(request.mirrors.iter().cloned())
    .filter_map(|(header, value)| Some((header, HeaderValue::try_from(headers::encode(&value)).ok()?)))
    .collect()
}

impl Remote {
    pub fn post(&mut self, id: Option<u64>, body: Vec<u8>, headers: HeaderMap) {
        let exchange = self.exchange(id, body, headers);
        match id {
            Some(id) => drop(self.exchanges.insert(id, AbortOnDropHandle::new(actix::spawn(exchange)))),
            None => drop(actix::spawn(tokio::time::timeout(SEND_TIMEOUT, exchange))),
        }
    }

    fn exchange(&self, id: Option<u64>, body: Vec<u8>, headers: HeaderMap) -> impl Future<Output = ()> + use<> {
        let connection = self.connection.clone();
        let server = self.server.clone();
        async move {
            let deliver = |message| server.do_send(Received { message, during: id });
            let trouble = connection.exchange(body.into(), headers, &deliver).await.err();
            server.do_send(Exchanged { id, trouble });
        }
    }

    /// Whether answers come on one stream, as they do from a process, and not each in its request's response.
    pub fn has_one_stream(&self) -> bool {
        self.connection.is_sse()
    }

    pub fn forget_session(&self) {
        self.connection.forget_session();
    }

    /// Changes to HTTP+SSE if the server seems to want that, and says whether it has.
    fn fall_back(&mut self) -> impl Future<Output = bool> + use<> {
        let (opened, is_open) = tokio::sync::oneshot::channel();
        if self.connection.may_be_sse() {
            let connection = self.connection.clone();
            let server = self.server.clone();
            self.listener = Some(AbortOnDropHandle::new(actix::spawn(async move {
                // Kept until the loss has been reported, since that says more than the greeting's failure.
                let mut opened = Some(opened);
                let announce = || _ = opened.take().map(|opened| opened.send(()));
                let deliver = |message| server.do_send(Received { message, during: None });
                if let Some(reason) = connection.follow_sse(announce, &deliver).await {
                    // If the actor has gone, nobody needs telling.
                    let _ = server.send(StreamLost(reason)).await;
                }
            })));
        }
        async { is_open.await.is_ok() }
    }

    pub fn hang_up(&mut self, id: u64) {
        self.exchanges.remove(&id);
    }

    /// Posts `initialized`, which must arrive before any request, and follows the server's own stream.
    pub fn open_session(&mut self, version: &str, initialized: Vec<u8>) -> impl Future<Output = ()> + use<> {
        self.connection.use_version(version);
        let connection = self.connection.clone();
        let server = self.server.clone();
        let posted = self.exchange(None, initialized, HeaderMap::new());
        if self.has_one_stream() {
            return Either::Left(posted);
        }
        let (done, is_done) = tokio::sync::oneshot::channel::<()>();
        self.listener = Some(AbortOnDropHandle::new(actix::spawn(async move {
            posted.await;
            drop(done);
            let lost = connection.listen(&|message| server.do_send(Received { message, during: None })).await;
            server.do_send(Exchanged { id: None, trouble: lost.map(Trouble::Lost) });
        })));
        Either::Right(async { drop(is_done.await) })
    }

    pub fn close(&mut self, ctx: &mut Context<McpServer>) {
        self.exchanges.clear();
        self.listener = None;
        self.is_closing = true;
        let connection = self.connection.clone();
        let close = tokio::time::timeout(CLOSE_PATIENCE, async move { connection.close().await });
        ctx.spawn(fut::wrap_future(close).map(|_, _, ctx: &mut Context<McpServer>| ctx.stop()));
    }
}

impl McpServer {
    pub(super) fn dial(&mut self, http: Http, ctx: &mut Context<Self>) {
        let instance = self.instance.clone();
        let settings = blocking(move || {
            let around = instance.surroundings(instance.services.config().environment.clone())?;
            let entry = &instance.plan.entry;
            let places = &instance.services.places;
            let http = around.http(&http)?;
            // Two projects may each have a server of one name.
            if entry.layer != Layer::Project {
                login::moved_to(places, &entry.name, &http.url);
            }
            Settings::new(&entry.name, &http, &around.environment, places)
        });
        ctx.spawn(settings.into_actor(self).map(|settings, server, ctx| match settings {
            Ok(settings) => {
                server.link.logs().conceal(settings.secrets.clone());
                let remote = Remote {
                    connection: Rc::new(Connection::new(settings)),
                    server: ctx.address(),
                    exchanges: HashMap::new(),
                    listener: None,
                    is_closing: false,
                };
                server.connected(Wire::Remote(remote), ctx);
            }
            Err(error) => server.fail(Termination::NotStarted(format!("{error:#}")).to_string(), ctx),
        }));
    }
}

#[derive(Message)]
#[rtype(result = "()")]
struct Received {
    message: jsonrpc::Message,
    during: Option<u64>,
}

impl Handler<Received> for McpServer {
    type Result = ();

    fn handle(&mut self, Received { message, during }: Received, ctx: &mut Context<Self>) {
        self.receive(message, during, ctx);
    }
}

/// After a greeting has failed: asks for a change to HTTP+SSE, and answers whether there was one.
#[derive(Message)]
#[rtype(result = "bool")]
pub(super) struct FallBack;

impl Handler<FallBack> for McpServer {
    type Result = ResponseFuture<bool>;

    fn handle(&mut self, _: FallBack, _: &mut Context<Self>) -> Self::Result {
        match &mut self.wire {
            Some(Wire::Remote(remote)) if !self.link.is_ending() => Box::pin(remote.fall_back()),
            _ => Box::pin(async { false }),
        }
    }
}

/// The one stream of HTTP+SSE has ended, and with it the session and every answer that was still to come.
#[derive(Message)]
#[rtype(result = "()")]
struct StreamLost(String);

impl Handler<StreamLost> for McpServer {
    type Result = ();

    fn handle(&mut self, StreamLost(reason): StreamLost, ctx: &mut Context<Self>) {
        self.fail(reason, ctx);
    }
}

/// An exchange is over. If its request is still pending, it brought no answer, unless that is to come on the one stream.
#[derive(Message)]
#[rtype(result = "()")]
struct Exchanged {
    id: Option<u64>,
    trouble: Option<Trouble>,
}

impl Handler<Exchanged> for McpServer {
    type Result = ();

    fn handle(&mut self, Exchanged { id, trouble }: Exchanged, ctx: &mut Context<Self>) {
        if let Some((Wire::Remote(remote), id)) = self.wire.as_mut().zip(id) {
            remote.hang_up(id);
        }
        let is_call = id.and_then(|id| self.pending.get(&id)).is_some_and(|pending| pending.caller.is_some());
        let unanswered = |link: &crate::actors::registry::Link, phrase: &str| {
            Err(Failure::Unanswered(format!("{} {}", link.id(), link.logs().read().current.log.mask(phrase))))
        };
        if matches!(trouble, Some(Trouble::Busy(_) | Trouble::Refused(_) | Trouble::TooLarge)) {
            self.health.answered();
        }
        if trouble.is_some() {
            // It may have asked for a login.
            self.instance.services.review_problems.notify_one();
        }
        match trouble {
            Some(Trouble::Lost(reason)) => {
                self.link.conclude(Ending::Failure, reason);
                if let Some(pending) = id.and_then(|id| self.pending.remove(&id)) {
                    pending.reply.undeliver();
                }
                // Requests that were posted beside this one are about to learn the same, and can move on too.
                ctx.run_later(CLOSE_PATIENCE, Self::finish);
            }
            // An answer or a cancellation may be about a request that the server has forgotten.
            Some(Trouble::Doubted(_)) if id.is_none() => {}
            Some(Trouble::Doubted(phrase)) => {
                self.settle(id, unanswered(&self.link, &phrase));
                self.link.conclude(Ending::Failure, "seemed to have ended its session");
                ctx.run_later(CLOSE_PATIENCE, Self::finish);
            }
            Some(Trouble::Failed(phrase)) => {
                self.settle(id, unanswered(&self.link, &phrase));
                if is_call && !self.link.is_ending() {
                    self.ping_after_failure(ctx);
                }
            }
            Some(Trouble::Busy(phrase)) => self.settle(id, unanswered(&self.link, &phrase)),
            Some(Trouble::Refused(error)) => self.settle(id, Err(Failure::Refused(error))),
            Some(Trouble::TooLarge) => {
                self.settle(id, Err(Failure::Unanswered(framing::too_large("server's message").message())))
            }
            None if !self.has_one_stream() && id.is_some_and(|id| self.pending.contains_key(&id)) => {
                self.settle(id, unanswered(&self.link, "gave no answer"))
            }
            None => {}
        }
        self.retire_if_it_knows_a_project(ctx);
        let was_lost = self.link.is_ending() && matches!(&self.wire, Some(Wire::Remote(remote)) if !remote.is_closing);
        if was_lost && self.pending.values().all(|pending| pending.caller.is_none()) {
            self.finish(ctx);
        }
    }
}
