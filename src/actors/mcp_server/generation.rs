//! One generation of a configured MCP server: its process or connection, from handshake to end.

mod catalogs;
pub mod cleanup;
mod following;
mod handshake;
mod inbound;
mod instance;
mod launch;
mod outbound;
mod paging;
mod pipe;
mod questions;
mod remote;
mod resting;
mod roots;
mod strays;
mod watched;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use tokio::time::Instant;

use crate::actors::calls::Reply;
use crate::actors::health::Health;
use crate::actors::registry::Link;
use crate::config::servers::Transport;
use crate::domain::supervision::Ending;
use crate::protocol::mcp::catalog::{Catalog, List};
use crate::protocol::mcp::protocol::Era;
pub use instance::{Instance, Roots};
pub use roots::AskedForRoots;

pub struct McpServer {
    link: Link,
    instance: Arc<Instance>,
    wire: Option<Wire>,
    handshake: Option<SpawnHandle>,
    /// Set once the server is ready.
    catalog: Option<Arc<Catalog>>,
    pending: HashMap<u64, Pending>,
    /// Cancelled requests that the server may still be working on: by id, whose they were and since when.
    abandoned: HashMap<u64, (u64, Instant)>,
    /// The server's requests that are with a client, by the JSON of their ids.
    questions: HashMap<String, questions::Question>,
    /// Calls that have their result, and still carry a question.
    held: HashMap<u64, Reply>,
    following: following::Following,
    doubts: strays::Doubts,
    health: Health,
    /// The ids of the last probes of its health.
    probes: Vec<u64>,
    is_pinging: bool,
    /// Its entry may give it a folder, which roots would replace.
    may_be_confined: bool,
    was_told_of_roots: bool,
    /// It is shared, and has been told one caller's project as its root.
    knows_a_project: bool,
    /// The digest of its one client's roots, from when it last asked for them.
    asked_roots: Option<String>,
    has_had_a_caller: bool,
    /// It was started for its lists, and has been asked for nothing else.
    is_only_listed: bool,
    cleanup: Option<cleanup::Owed>,
    /// The same for each process that this generation starts, so that one cleanup finds all their containers.
    container_label: Option<String>,
    last_used: Instant,
}

enum Wire {
    Pipe(pipe::Pipe),
    Remote(remote::Remote),
}

/// A request that the server has been sent.
struct Pending {
    reply: Reply,
    /// `None` for Mainstay's own.
    caller: Option<Arc<crate::actors::calls::Caller>>,
    /// How many bytes had been written to the server's stdin before it.
    offset: u64,
    /// The caller speaks the modern revision, which has an error for a capability that it lacks.
    is_modern: bool,
    /// A capability that the server needed of the caller during this request, in vain.
    lacked: Option<&'static str>,
}

impl McpServer {
    pub fn new(link: Link, instance: Arc<Instance>) -> Self {
        Self {
            health: Health::new(instance.plan.settings.memory_limit_mb.filter(|_| !instance.is_remote())),
            probes: Vec::new(),
            link,
            instance,
            wire: None,
            handshake: None,
            catalog: None,
            pending: HashMap::new(),
            abandoned: HashMap::new(),
            questions: HashMap::new(),
            held: HashMap::new(),
            following: following::Following::default(),
            doubts: strays::Doubts::default(),
            is_pinging: false,
            may_be_confined: false,
            was_told_of_roots: false,
            knows_a_project: false,
            asked_roots: None,
            has_had_a_caller: false,
            is_only_listed: false,
            cleanup: None,
            container_label: None,
            last_used: Instant::now(),
        }
    }

    fn era(&self) -> Era {
        self.catalog.as_ref().and_then(|catalog| catalog.era).unwrap_or(Era::Legacy)
    }

    /// Whether all answers come on one stream, so that only an id says what each is about.
    fn has_one_stream(&self) -> bool {
        !matches!(&self.wire, Some(Wire::Remote(remote)) if !remote.has_one_stream())
    }

    /// Called when there is a wire to speak on.
    fn connected(&mut self, wire: Wire, ctx: &mut Context<Self>) {
        self.wire = Some(wire);
        let greeting =
            handshake::connect(ctx.address(), self.instance.clone(), self.link.clone(), self.is_offered_project());
        self.handshake = Some(ctx.spawn(greeting.into_actor(self).map(|greeted, server, ctx| match greeted {
            Ok(_) if server.link.is_ending() => {}
            Ok(greeted) => server.become_ready(greeted, ctx),
            Err(reason) => server.fail(reason, ctx),
        })));
    }

    fn become_ready(&mut self, greeted: handshake::Greeted, ctx: &mut Context<Self>) {
        self.was_told_of_roots = greeted.has_roots;
        self.instance.publish(greeted.publication, &self.link);
        self.catalog = Some(greeted.catalog);
        for list in List::ALL {
            self.instance.target.set_expiry(list, greeted.expiries[list as usize]);
        }
        self.instance.target.serve_from(ctx.address().recipient());
        self.link.ready();
        self.begin_following(&greeted.unread, ctx);
        self.publish_roots(ctx);
        self.rest_when_idle(Duration::ZERO, ctx);
        self.is_only_listed = self.instance.target.take_start_to_list() && self.instance.plan.is_lazy();
        self.rest_once_listed(Duration::ZERO, ctx);
    }

    /// Ends the generation in good order.
    fn stop(&mut self, ctx: &mut Context<Self>) {
        self.fail_pending();
        match &mut self.wire {
            Some(Wire::Pipe(pipe)) => pipe.stop(),
            Some(Wire::Remote(remote)) => remote.close(ctx),
            None => ctx.stop(),
        }
    }

    /// Ends the generation at once.
    fn fail(&mut self, reason: String, ctx: &mut Context<Self>) {
        if self.link.is_ending() {
            return;
        }
        self.link.conclude(Ending::Failure, reason);
        match &mut self.wire {
            Some(Wire::Pipe(pipe)) => pipe.kill(),
            Some(Wire::Remote(_)) | None => self.finish(ctx),
        }
    }

    fn finish(&mut self, ctx: &mut Context<Self>) {
        self.fail_pending();
        ctx.stop();
    }

    fn fail_pending(&mut self) {
        let why_ended = self.link.why_ended();
        self.held.clear();
        for (_, pending) in self.pending.drain() {
            pending.reply.fail(&why_ended);
        }
    }
}

impl Actor for McpServer {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.link.on_stop(ctx, Self::stop);
        match &self.instance.plan.entry.clone().transport {
            Transport::Stdio(stdio) => self.spawn(stdio.clone(), ctx),
            Transport::Http(http) => self.dial(http.clone(), ctx),
        }
    }
}
