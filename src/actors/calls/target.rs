//! Where requests for one child go. It outlives the child's generations.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use actix::Recipient;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::Instant;

use super::{Instruction, Subscriptions};
use crate::actors::registry::Child;
use crate::domain::supervision::{State, Status};
use crate::protocol::mcp::catalog::List;
use crate::util::{clock, time};

/// Requests to one child that may be waiting or under way.
const MOST_CALLS: usize = 1024;

#[derive(Clone, Copy)]
pub struct Timeouts {
    pub startup: Duration,
    pub call: Duration,
}

pub struct Target {
    pub child: Child,
    pub timeouts: Mutex<Timeouts>,
    pub subscriptions: Subscriptions,
    /// Set by each generation just before it reports ready.
    actor: Mutex<Option<Recipient<Instruction>>>,
    room: Arc<Semaphore>,
    /// When each of its lists expires. `None` is for one that never does, or that is being read again.
    expiries: Mutex<[Option<Instant>; 4]>,
    /// It was started for its lists, and no generation has become ready since.
    is_started_to_list: AtomicBool,
}

impl Target {
    pub fn new(child: Child, timeouts: Timeouts) -> Arc<Self> {
        Arc::new(Self {
            child,
            timeouts: Mutex::new(timeouts),
            subscriptions: Subscriptions::default(),
            actor: Mutex::default(),
            room: Arc::new(Semaphore::new(MOST_CALLS)),
            expiries: Mutex::default(),
            is_started_to_list: AtomicBool::new(false),
        })
    }

    pub fn timeouts(&self) -> Timeouts {
        *self.timeouts.lock()
    }

    /// Calls that are under way keep the timeouts that they began with.
    pub fn set_timeouts(&self, timeouts: Timeouts) {
        *self.timeouts.lock() = timeouts;
    }

    pub fn serve_from(&self, actor: Recipient<Instruction>) {
        *self.actor.lock() = Some(actor);
    }

    pub fn set_expiry(&self, list: List, expiry: Option<Instant>) {
        self.expiries.lock()[list as usize] = expiry;
    }

    /// Has a running child read a list again, if that has expired. The receiver ends when there is no more to wait for.
    pub fn refresh(&self, list: List) -> Option<oneshot::Receiver<()>> {
        self.expiries.lock()[list as usize].take_if(|expiry| *expiry <= clock::now())?;
        let (done, is_done) = oneshot::channel();
        self.actor()?.do_send(Instruction::Refresh { list, done });
        Some(is_done)
    }

    /// Starts a child that is idle, to learn what it offers.
    pub async fn start_to_list(&self) {
        if self.child.status().state == State::Idle {
            self.is_started_to_list.store(true, Ordering::Relaxed);
            self.child.demand().await;
        }
    }

    /// Tells the generation that has become ready whether that is why it was started.
    pub fn take_start_to_list(&self) -> bool {
        self.is_started_to_list.swap(false, Ordering::Relaxed)
    }

    pub fn make_way(&self) {
        if let Some(actor) = self.actor() {
            actor.do_send(Instruction::MakeWay);
        }
    }

    pub(super) fn actor(&self) -> Option<Recipient<Instruction>> {
        self.actor.lock().clone()
    }

    pub(super) fn admit(&self) -> Result<OwnedSemaphorePermit, String> {
        let busy = |_| {
            format!("{} already has {MOST_CALLS} requests under way. Try again when some have ended.", self.child.id())
        };
        self.room.clone().try_acquire_owned().map_err(busy)
    }

    /// Waits for a generation later than `after` to be running, and returns its number. A child
    /// that is idle or failed is asked to start.
    pub async fn running(&self, after: u64, deadline: Instant) -> Result<u64, String> {
        let is_up = |status: &Status| status.state == State::Running && status.generation > after;
        {
            let status = self.child.status();
            if is_up(&status) {
                return Ok(status.generation);
            }
        }
        let wait = async {
            loop {
                self.child.demand().await;
                let is_down = |status: &Status| matches!(status.state, State::Idle | State::Stopped | State::Failed);
                let status = self.child.wait_until(|status| is_up(status) || is_down(status)).await;
                match status.state {
                    State::Running => return Ok(status.generation),
                    State::Idle => {}
                    _ => return Err(status.trouble()),
                }
            }
        };
        clock::timeout_at(deadline, wait).await.unwrap_or_else(|_| {
            let waited = time::seconds(self.timeouts().startup);
            Err(format!("No generation was ready within {waited}: {}", self.child.status().trouble()))
        })
    }
}
