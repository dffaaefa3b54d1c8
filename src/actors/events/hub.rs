//! The hub hands each event to every subscriber, and keeps the recent ones for those who resume.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use actix::prelude::*;
use bytes::{Bytes, BytesMut};
use serde_json::json;
use tokio::sync::{oneshot, watch};
use uuid::Uuid;

use super::lead::Lead;
use super::subscriber::{Deliver, Finish, Socket, Subscriber};
use crate::actors::lifeline::Vital;
use crate::actors::store::Store;
use crate::config::Config;
use crate::util::ids;
use crate::util::time::{self, Millis};

const EVENTS_KEPT: usize = 1000;
/// A thousand ordinary events are under 1 MiB; this bounds a thousand large plugin catalogs.
const BYTES_KEPT: usize = 32 << 20;
const MOST_SUBSCRIBERS: usize = 16_384;
/// A write costs the same for one event as for many. So after a broadcast, events are gathered for this long for
/// each subscriber. With few subscribers, or for a lone event, that is no wait at all. It is about three times what
/// a write takes, and has no cap: a broadcast that outlasted the cap would leave no time to gather anything.
const GATHERING: Duration = Duration::from_micros(25);
/// A timer is no finer than this.
const SHORTEST_GATHERING: Duration = Duration::from_millis(1);
const MOST_GATHERED: usize = 32 << 10;
/// Ids are leased this far ahead, so that they keep rising across a restart at one write a minute or so.
const LEASE: Millis = 120_000;

pub struct Hub {
    recent: VecDeque<(Uuid, Bytes)>,
    recent_bytes: usize,
    /// The id just before the oldest that is kept.
    floor: Uuid,
    subscribers: Vec<Addr<Subscriber>>,
    alive: watch::Sender<()>,
    /// Frames that subscribers have yet to get, and the timer that sends them.
    gathered: BytesMut,
    gathering: Option<SpawnHandle>,
    last_broadcast: Option<Instant>,
    lead: Lead,
    /// Runs only while there are subscribers, so an idle daemon sleeps.
    keep_alive: Option<SpawnHandle>,
    lease: Millis,
    store: Store,
    config: watch::Receiver<Arc<Config>>,
    _vital: Vital,
}

impl Actor for Hub {
    type Context = Context<Self>;

    fn started(&mut self, _: &mut Context<Self>) {
        self.renew_lease(self.floor);
    }
}

impl Hub {
    pub fn new(head: Uuid, store: Store, config: watch::Receiver<Arc<Config>>, vital: Vital) -> Self {
        Self {
            recent: VecDeque::new(),
            recent_bytes: 0,
            floor: head,
            subscribers: Vec::new(),
            alive: watch::Sender::default(),
            gathered: BytesMut::new(),
            gathering: None,
            last_broadcast: None,
            lead: Lead::default(),
            config,
            keep_alive: None,
            lease: 0,
            store,
            _vital: vital,
        }
    }

    fn renew_lease(&mut self, id: Uuid) {
        let minted = ids::minted_at(id);
        let now = time::now();
        if minted >= self.lease || now + LEASE / 2 > self.lease {
            let until = (now + LEASE).max(minted + 1);
            self.lease = until;
            drop(self.store.try_write("the event id lease", move |database| database.extend_id_lease(until)));
        }
    }

    fn gathering_span(&self) -> Duration {
        GATHERING * self.subscribers.len() as u32
    }

    fn send(&mut self, frame: &[u8], ctx: &mut Context<Self>) {
        self.gathered.extend_from_slice(frame);
        let span = self.gathering_span();
        let wait = self.last_broadcast.map_or(Duration::ZERO, |last| span.saturating_sub(last.elapsed()));
        if wait < SHORTEST_GATHERING || self.gathered.len() >= MOST_GATHERED {
            self.broadcast(ctx);
        } else if self.gathering.is_none() {
            self.gathering = Some(ctx.run_later(wait, |hub, ctx| {
                hub.gathering = None;
                hub.broadcast(ctx);
            }));
        }
    }

    fn broadcast(&mut self, ctx: &mut Context<Self>) {
        if let Some(timer) = self.gathering.take() {
            ctx.cancel_future(timer);
        }
        let frames = std::mem::take(&mut self.gathered).freeze();
        if !frames.is_empty() {
            self.last_broadcast = Some(Instant::now());
            self.subscribers.retain(Addr::connected);
            for subscriber in &self.subscribers {
                subscriber.do_send(Deliver(frames.clone()));
            }
        }
    }

    fn schedule_keep_alive(&mut self, ctx: &mut Context<Self>) {
        if self.keep_alive.is_some() || self.subscribers.is_empty() {
            return;
        }
        let interval = self.config.borrow().settings.streams.keep_alive;
        self.keep_alive = Some(ctx.run_later(interval, |hub, ctx| {
            hub.keep_alive = None;
            hub.send(b": keepalive\n\n", ctx);
            hub.schedule_keep_alive(ctx);
        }));
    }

    /// Where the events after a cursor begin, if all of them are still here.
    fn resume_at(&self, after: Uuid) -> Option<usize> {
        match self.recent.binary_search_by_key(&after, |(id, _)| *id) {
            Ok(index) => Some(index + 1),
            Err(_) if after == self.floor => Some(0),
            Err(_) => None,
        }
    }
}

#[derive(Message)]
#[rtype(result = "()")]
pub struct Publish {
    pub id: Uuid,
    /// The one that the event is about.
    pub session: Option<String>,
    pub frame: Bytes,
}

impl Handler<Publish> for Hub {
    type Result = ();

    fn handle(&mut self, Publish { id, session, frame }: Publish, ctx: &mut Context<Self>) {
        self.renew_lease(id);
        self.send(&frame, ctx);
        if let Some(session) = session.filter(|_| !self.subscribers.is_empty()) {
            let now = Instant::now();
            self.lead.sent(session, now + self.gathering_span(), now);
        }
        self.recent_bytes += frame.len();
        self.recent.push_back((id, frame));
        while (self.recent.len() > EVENTS_KEPT || self.recent_bytes > BYTES_KEPT)
            && let Some((id, frame)) = self.recent.pop_front()
        {
            self.floor = id;
            self.recent_bytes -= frame.len();
        }
    }
}

#[derive(Message)]
#[rtype(result = "()")]
pub struct Forget;

impl Handler<Forget> for Hub {
    type Result = ();

    fn handle(&mut self, _: Forget, _: &mut Context<Self>) {
        self.floor = self.recent.back().map_or(self.floor, |(id, _)| *id);
        self.recent.clear();
        self.recent_bytes = 0;
    }
}

pub type Take = Box<dyn FnOnce() -> Option<(Box<dyn Socket>, Bytes)> + Send>;

#[derive(Message)]
#[rtype(result = "()")]
pub struct Subscribe {
    pub after: Option<Uuid>,
    /// Gives the socket, and what is to be written to it first. It is dropped if there are too many subscribers.
    pub take: Take,
}

impl Handler<Subscribe> for Hub {
    type Result = ();

    /// Replay and subscription happen in this one step, so no event is lost or repeated between them.
    fn handle(&mut self, Subscribe { after, take }: Subscribe, ctx: &mut Context<Self>) {
        if self.subscribers.len() >= MOST_SUBSCRIBERS {
            self.subscribers.retain(Addr::connected);
            if self.subscribers.len() >= MOST_SUBSCRIBERS {
                return;
            }
        }
        let Some((socket, preamble)) = take() else { return };
        // What has been gathered is from before this subscriber's cursor.
        self.broadcast(ctx);
        let resume_at = after.and_then(|after| self.resume_at(after));
        let head = self.recent.back().map_or(self.floor, |(id, _)| *id);
        let hello = json!({
            "cursor": after.filter(|_| resume_at.is_some()).unwrap_or(head),
            "gap": after.is_some() && resume_at.is_none(),
            "protocolVersion": super::PROTOCOL_VERSION,
            "resumed": resume_at.is_some(),
        });
        let greeting =
            Bytes::from([&preamble, format!(": connected\n\nevent: hello\ndata: {hello}\n\n").as_bytes()].concat());
        let missed = self.recent.range(resume_at.unwrap_or(self.recent.len())..).map(|(_, frame)| frame.clone());
        let late_write = self.lead.late_write.clone();
        if missed.len() > 0 {
            late_write.set(Some(Instant::now()));
        }
        let opening = [greeting].into_iter().chain(missed);
        self.subscribers.push(Subscriber::open(socket, opening, late_write, self.alive.subscribe()));

        self.schedule_keep_alive(ctx);
    }
}

#[derive(Message)]
#[rtype(result = "()")]
pub struct Hold(pub oneshot::Receiver<()>);

impl Handler<Hold> for Hub {
    type Result = ();

    /// The mailbox is the queue: all that follows waits there, in order.
    fn handle(&mut self, Hold(released): Hold, ctx: &mut Context<Self>) {
        ctx.wait(fut::wrap_future(async { drop(released.await) }));
    }
}

/// Is answered with the lead that is still owed to the events of that session, or of all.
#[derive(Message)]
#[rtype(result = "()")]
pub struct Flush {
    pub session: Option<String>,
    pub done: oneshot::Sender<Duration>,
}

impl Handler<Flush> for Hub {
    type Result = ();

    fn handle(&mut self, Flush { session, done }: Flush, _: &mut Context<Self>) {
        let _ = done.send(self.lead.owed(session.as_deref(), Instant::now()));
    }
}

/// Answers when every subscriber has had its last event.
#[derive(Message)]
#[rtype(result = "()")]
pub struct Close;

impl Handler<Close> for Hub {
    type Result = ResponseFuture<()>;

    fn handle(&mut self, _: Close, ctx: &mut Context<Self>) -> Self::Result {
        self.broadcast(ctx);
        for subscriber in self.subscribers.drain(..) {
            subscriber.do_send(Finish);
        }
        let alive = std::mem::take(&mut self.alive);
        Box::pin(async move { alive.closed().await })
    }
}
