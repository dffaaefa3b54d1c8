//! A queue of bytes for a reader that may be slow. Pushing never waits; past a limit it is refused.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::Stream;
use tokio::sync::mpsc;

#[derive(Clone)]
pub struct Outbox {
    queue: mpsc::UnboundedSender<Bytes>,
    backlog: Arc<AtomicUsize>,
    limit: usize,
}

/// The reading end. It ends when every [`Outbox`] is dropped.
pub struct Drain {
    queue: mpsc::UnboundedReceiver<Bytes>,
    backlog: Arc<AtomicUsize>,
}

#[derive(Debug, PartialEq)]
pub enum Refused {
    Full,
    Closed,
}

impl Outbox {
    /// One push is always taken while the backlog is within `limit`, however large it is.
    pub fn new(limit: usize) -> (Self, Drain) {
        let ((sender, receiver), backlog) = (mpsc::unbounded_channel(), Arc::<AtomicUsize>::default());
        (Self { queue: sender, backlog: backlog.clone(), limit }, Drain { queue: receiver, backlog })
    }

    pub fn push(&self, bytes: impl Into<Bytes>) -> Result<(), Refused> {
        if self.backlog.load(Relaxed) > self.limit && !self.queue.is_closed() {
            return Err(Refused::Full);
        }
        let bytes = bytes.into();
        self.backlog.fetch_add(bytes.len(), Relaxed);
        self.queue.send(bytes).map_err(|_| Refused::Closed)
    }

    pub fn is_closed(&self) -> bool {
        self.queue.is_closed()
    }

    /// Waits until the reader is gone.
    pub async fn closed(&self) {
        self.queue.closed().await;
    }
}

impl Stream for Drain {
    type Item = Bytes;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<Bytes>> {
        let bytes = ready!(self.queue.poll_recv(cx));
        self.backlog.fetch_sub(bytes.as_ref().map_or(0, Bytes::len), Relaxed);
        Poll::Ready(bytes)
    }
}
