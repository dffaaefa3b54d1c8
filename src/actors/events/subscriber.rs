//! One client of the event stream. It queues what the client has not read, and drops a client that
//! falls behind, so that nobody else ever waits for it.

use std::pin::Pin;
use std::task::{self, Poll};

use actix::prelude::*;
use bytes::Bytes;
use tokio_util::sync::CancellationToken;

use crate::actors::outbox::{Drain, Outbox, Refused};

/// How far behind a reader may be, not counting the events that it asked to have replayed.
const BACKLOG_LIMIT: usize = 1 << 20;

pub struct Subscriber {
    outbox: Outbox,
    hang_up: CancellationToken,
}

impl Actor for Subscriber {
    type Context = Context<Self>;
}

impl Subscriber {
    pub fn open(opening: Vec<Bytes>, hang_up: CancellationToken) -> (Addr<Self>, Feed) {
        let (outbox, frames) = Outbox::new(BACKLOG_LIMIT);
        let subscriber = Self { outbox, hang_up }.start();
        (subscriber.clone(), Feed { opening: opening.into_iter(), frames, subscriber })
    }
}

#[derive(Message)]
#[rtype(result = "()")]
pub struct Deliver(pub Bytes);

impl Handler<Deliver> for Subscriber {
    type Result = ();

    fn handle(&mut self, Deliver(frame): Deliver, ctx: &mut Context<Self>) {
        if self.outbox.push(frame) == Err(Refused::Full) {
            // Ending the body would not do: a connection that cannot be written to never asks for more.
            self.hang_up.cancel();
            ctx.stop();
        }
    }
}

#[derive(Message)]
#[rtype(result = "()")]
pub struct Finish;

impl Handler<Finish> for Subscriber {
    type Result = ();

    fn handle(&mut self, _: Finish, ctx: &mut Context<Self>) {
        ctx.stop();
    }
}

/// The frames for one client, as a response body. Dropping it ends the subscriber.
pub struct Feed {
    opening: std::vec::IntoIter<Bytes>,
    frames: Drain,
    subscriber: Addr<Subscriber>,
}

impl Stream for Feed {
    type Item = Bytes;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut task::Context) -> Poll<Option<Bytes>> {
        if let Some(frame) = self.opening.next() {
            return Poll::Ready(Some(frame));
        }
        Pin::new(&mut self.frames).poll_next(cx)
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.subscriber.do_send(Finish);
    }
}
