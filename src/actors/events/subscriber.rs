//! One client of the event stream. It owns the client's socket, queues what the client has not read,
//! and drops a client that falls behind, so that nobody else ever waits for it.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::task::{self, Poll, ready};
use std::time::{Duration, Instant};

use actix::prelude::*;
use bytes::{Buf, Bytes};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::watch;

use super::lead::LateWrite;

/// How far behind a reader may be, not counting the events that it asked to have replayed.
const BACKLOG_LIMIT: usize = 1 << 20;

/// The most that one delivery counts for, so that a few screenshots do not cost a prompt reader its stream.
const HEAVIEST: usize = 64 << 10;
/// How long a reader has for its last events.
const FINISH_PATIENCE: Duration = Duration::from_secs(5);

pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

pub struct Subscriber {
    socket: Box<dyn Socket>,
    /// Each with what it adds to the backlog.
    unsent: VecDeque<(Bytes, usize)>,
    backlog: usize,
    is_finishing: bool,
    /// The socket has not taken all that there was to write.
    is_behind: bool,
    late_write: LateWrite,
    /// The hub learns from these when all its subscribers are gone.
    _alive: watch::Receiver<()>,
}

impl Actor for Subscriber {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        ctx.spawn(Pump);
    }
}

impl Subscriber {
    pub fn open(
        socket: Box<dyn Socket>,
        opening: impl Iterator<Item = Bytes>,
        late_write: LateWrite,
        alive: watch::Receiver<()>,
    ) -> Addr<Self> {
        Self {
            socket,
            unsent: opening.map(|bytes| (bytes, 0)).collect(),
            backlog: 0,
            is_finishing: false,
            is_behind: false,
            late_write,
            _alive: alive,
        }
        .start()
    }

    /// Writes what the socket takes. It is ready when the stream is over.
    fn pump(&mut self, cx: &mut task::Context) -> Poll<io::Result<()>> {
        // A client has nothing more to say, so anything to read is its leaving.
        if Pin::new(&mut self.socket).poll_read(cx, &mut ReadBuf::new(&mut [0; 64])).is_ready() {
            return Poll::Ready(Ok(()));
        }
        if std::mem::replace(&mut self.is_behind, true) {
            self.late_write.set(Some(Instant::now()));
        }
        while let Some((bytes, weight)) = self.unsent.front_mut() {
            let written = ready!(Pin::new(&mut self.socket).poll_write(cx, bytes))?;
            bytes.advance(written);
            if bytes.is_empty() {
                self.backlog -= *weight;
                self.unsent.pop_front();
            }
        }
        self.is_behind = false;
        self.unsent.shrink_to(4);
        if self.is_finishing { Poll::Ready(Ok(())) } else { Poll::Pending }
    }
}

/// A context polls its futures after each batch of messages, so this needs no waking of its own.
struct Pump;

impl ActorFuture<Subscriber> for Pump {
    type Output = ();

    fn poll(
        self: Pin<&mut Self>,
        subscriber: &mut Subscriber,
        ctx: &mut Context<Subscriber>,
        cx: &mut task::Context,
    ) -> Poll<()> {
        subscriber.pump(cx).map(|_| ctx.stop())
    }
}

#[derive(Message)]
#[rtype(result = "()")]
pub struct Deliver(pub Bytes);

impl Handler<Deliver> for Subscriber {
    type Result = ();

    fn handle(&mut self, Deliver(frames): Deliver, ctx: &mut Context<Self>) {
        if self.backlog > BACKLOG_LIMIT {
            return ctx.terminate();
        }
        let weight = frames.len().min(HEAVIEST);
        self.backlog += weight;
        self.unsent.push_back((frames, weight));
    }
}

/// Ends the stream after what has been delivered.
#[derive(Message)]
#[rtype(result = "()")]
pub struct Finish;

impl Handler<Finish> for Subscriber {
    type Result = ();

    fn handle(&mut self, _: Finish, ctx: &mut Context<Self>) {
        self.is_finishing = true;
        ctx.run_later(FINISH_PATIENCE, |_, ctx| ctx.stop());
    }
}
