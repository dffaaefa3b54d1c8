//! Keeping up with a running server: its changing lists, and the resources that clients follow.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::McpServer;
use super::handshake::brief;
use super::inbound::our_id;
use super::outbound::Ask;
use crate::actors::calls::{Answer, Failure, Reply, Request};
use crate::protocol::mcp::catalog::{Catalog, List};
use crate::protocol::mcp::jsonrpc::{Object, Raw};
use crate::protocol::mcp::protocol::{self, Era, meta};
use crate::protocol::mcp::roots::ClientRoots;

/// The rest between readings of one list, for a server that announces changes all the time.
const READ_INTERVAL: Duration = Duration::from_millis(100);
/// A list that could not be read counts as fresh for this long.
const REREAD_AFTER: Duration = Duration::from_secs(30);
/// The wait doubles with each try that fails.
const RELISTEN_AFTER: Duration = Duration::from_secs(1);
const LONGEST_RELISTEN: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Following {
    /// For each list: it is being read, and it has changed since that reading began.
    reading: [bool; 4],
    stale: [bool; 4],
    /// For each list: dropping this lets the listing go on that found it expired.
    awaited: [Option<oneshot::Sender<()>>; 4],
    /// How often the catalog has changed, and the latest of those changes that has been published.
    revision: u64,
    published: u64,
    pub last_change: Option<Instant>,
    /// The resources that this generation has been subscribed to.
    subscribed: BTreeSet<String>,
    /// The id of a modern server's `subscriptions/listen`, and whether it has been acknowledged.
    listen: Option<(u64, bool)>,
    /// The wait before the next, once one has been acknowledged.
    relisten_after: Option<Duration>,
    awaiting_acknowledgement: Vec<Reply>,
}

impl Following {
    pub fn note(&mut self, request: &Request) {
        if request.method == "resources/subscribe" {
            self.subscribed.extend(request.params.get::<String>("uri"));
        }
    }

    /// Whether this is the id of a `subscriptions/listen` that the server has accepted.
    pub fn is_listening_with(&self, id: u64) -> bool {
        self.listen == Some((id, true))
    }

    pub fn acknowledged(&mut self, params: &Object) {
        let id = params.get::<Object>("_meta").and_then(|keys| our_id(keys.raw(meta::SUBSCRIPTION)?));
        if let Some((_, acknowledged)) = self.listen.as_mut().filter(|(listen, _)| id.is_none_or(|id| id == *listen)) {
            *acknowledged = true;
            self.relisten_after = Some(RELISTEN_AFTER);
            for reply in self.awaiting_acknowledgement.drain(..) {
                subscribed(reply);
            }
        }
    }
}

fn subscribed(reply: Reply) {
    reply.finish(Ok(Answer { result: protocol::empty_result(), era: Era::Legacy }));
}

impl McpServer {
    pub(super) fn begin_following(&mut self, unread: &[List], ctx: &mut Context<Self>) {
        for &list in unread {
            self.following.stale[list as usize] = true;
        }
        for list in List::ALL {
            self.read_if_stale(list, ctx);
        }
        self.resubscribe(ctx);
        if let Some(mut roots) = self.instance.roots.clone().filter(|_| self.era() == Era::Legacy) {
            // A server that started first may have been told of none.
            if matches!(*roots.borrow_and_update(), ClientRoots::Known(_)) {
                roots.mark_changed();
            }
            ctx.add_message_stream(futures_util::stream::unfold(roots, |mut roots| async move {
                roots.changed().await.ok().map(|()| (RootsChanged, roots))
            }));
        }
    }

    pub(super) fn list_changed(&mut self, notification: &str, ctx: &mut Context<Self>) {
        for list in List::ALL.into_iter().filter(|list| list.changed() == notification) {
            self.following.stale[list as usize] = true;
            self.read_if_stale(list, ctx);
        }
    }

    /// Reads a list that has expired. Nobody waits for that if the server would have announced a change.
    pub(super) fn refresh(&mut self, list: List, done: oneshot::Sender<()>, ctx: &mut Context<Self>) {
        if !self.announces_changes_to(list) {
            self.following.awaited[list as usize] = Some(done);
        }
        self.following.stale[list as usize] = true;
        self.read_if_stale(list, ctx);
    }

    fn read_if_stale(&mut self, list: List, ctx: &mut Context<Self>) {
        let index = list as usize;
        if self.catalog.is_none() || self.following.reading[index] || !self.following.stale[index] {
            return;
        }
        self.following.reading[index] = true;
        self.following.stale[index] = false;
        let peer = self.peer(ctx);
        let era = self.era();
        let limit = self.instance.plan.entry.tool_timeout;
        let reading = async move { peer.list(era, list, limit).await };
        ctx.spawn(reading.into_actor(self).map(move |read, server, ctx| match read {
            _ if server.link.is_ending() => {}
            Ok(listing) => {
                server.instance.target.set_expiry(list, listing.expiry);
                server.replace_list(list, listing.items, ctx);
            }
            Err(failure) => {
                server.link.remark(&format!("{} failed, so the old list stays: {}", list.method(), brief(failure)));
                server.instance.target.set_expiry(list, Some(Instant::now() + REREAD_AFTER));
                server.finish_reading(list, ctx);
            }
        }));
    }

    fn replace_list(&mut self, list: List, items: Vec<Raw>, ctx: &mut Context<Self>) {
        let Some(catalog) = &mut self.catalog else { return };
        let known = Arc::make_mut(catalog).list_mut(list);
        if items.iter().map(|item| item.get()).eq(known.iter().map(|item| item.get())) {
            return self.finish_reading(list, ctx);
        }
        *known = items;
        let catalog = catalog.clone();
        ctx.spawn(self.publish_change(catalog).map(move |(), server, ctx| server.finish_reading(list, ctx)));
    }

    pub(super) fn publish_change(&mut self, catalog: Arc<Catalog>) -> impl ActorFuture<Self, Output = ()> + use<> {
        self.following.revision += 1;
        self.following.last_change = Some(Instant::now());
        let revision = self.following.revision;
        let preparing = self.instance.clone().prepare(catalog);
        preparing.into_actor(self).map(move |prepared, server, ctx| match prepared {
            // A later change may have been prepared sooner, and includes this one.
            Ok(_) if server.link.is_ending() || revision < server.following.published => {}
            Ok(publication) => {
                server.following.published = revision;
                server.instance.publish(publication, &server.link);
            }
            Err(reason) => server.fail(reason, ctx),
        })
    }

    fn finish_reading(&mut self, list: List, ctx: &mut Context<Self>) {
        self.following.awaited[list as usize] = None;
        ctx.run_later(READ_INTERVAL, move |server, ctx| {
            server.following.reading[list as usize] = false;
            server.read_if_stale(list, ctx);
        });
    }

    fn announces_changes_to(&self, list: List) -> bool {
        self.catalog.as_ref().is_some_and(|catalog| catalog.can(list.capability(), "listChanged"))
    }

    /// A client's `resources/subscribe`, for a server that has only `subscriptions/listen`.
    pub(super) fn subscribe_by_listening(&mut self, reply: Reply, ctx: &mut Context<Self>) {
        self.resubscribe(ctx);
        match self.following.listen {
            Some((_, false)) => self.following.awaiting_acknowledgement.push(reply),
            _ => subscribed(reply),
        }
    }

    /// Brings the server's subscriptions in line with the clients'.
    pub(super) fn resubscribe(&mut self, ctx: &mut Context<Self>) {
        let wanted = self.instance.target.subscriptions.uris();
        let had = std::mem::replace(&mut self.following.subscribed, wanted.clone());
        if self.era() == Era::Modern {
            if had != wanted || self.following.listen.is_none() {
                self.listen(ctx);
            }
            return;
        }
        let added = wanted.difference(&had).map(|uri| ("resources/subscribe", uri));
        for (method, uri) in added.chain(had.difference(&wanted).map(|uri| ("resources/unsubscribe", uri))) {
            self.ask(Ask {
                era: Era::Legacy,
                method,
                params: Object::default().with("uri", uri),
                reply: Reply::awaited().0,
            });
        }
    }

    fn listen(&mut self, ctx: &mut Context<Self>) {
        let mut wanted = Object::default();
        for list in List::ALL.into_iter().filter(|list| self.announces_changes_to(*list)) {
            wanted.set(&list.filter(), true);
        }
        if !self.following.subscribed.is_empty() {
            wanted.set("resourceSubscriptions", &self.following.subscribed);
        }
        let old = self.following.listen.take();
        if !wanted.is_empty() {
            let (reply, ended) = Reply::awaited();
            let params = Object::default().with("notifications", wanted);
            let id = self.ask(Ask { era: Era::Modern, method: "subscriptions/listen", params, reply });
            self.following.listen = Some((id, false));
            ctx.spawn(ended.into_actor(self).map(move |end, server, ctx| server.listen_ended(id, end.err(), ctx)));
        }
        if let Some((id, _)) = old {
            self.cancel(id);
        }
    }

    fn listen_ended(&mut self, id: u64, failure: Option<Failure>, ctx: &mut Context<Self>) {
        let Some((_, had_worked)) = self.following.listen.take_if(|(listen, _)| *listen == id) else { return };
        if self.link.is_ending() {
            return;
        }
        if !had_worked {
            let why = format!("subscriptions/listen failed: {}", failure.map(brief).unwrap_or_default());
            for reply in self.following.awaiting_acknowledgement.drain(..) {
                reply.fail(&why);
            }
            self.link.remark(&why);
        }
        let Some(wait) = self.following.relisten_after else { return };
        self.following.relisten_after = Some(LONGEST_RELISTEN.min(wait * 2));
        ctx.run_later(wait, |server, ctx| {
            server.resubscribe(ctx);
            // Changes in the meantime were announced to nobody.
            for list in [List::Tools, List::Prompts, List::Resources] {
                if server.announces_changes_to(list) {
                    server.list_changed(&list.changed(), ctx);
                }
            }
        });
    }
}

#[derive(Message)]
#[rtype(result = "()")]
struct RootsChanged;

impl Handler<RootsChanged> for McpServer {
    type Result = ();

    fn handle(&mut self, _: RootsChanged, _: &mut Context<Self>) {
        self.notify("notifications/roots/list_changed", Object::default());
    }
}
