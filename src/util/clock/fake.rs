//! A clock that moves only when a test moves it. A thread that has not made one keeps the real ones.
//!
//! Tokio's own paused clock takes a feature that the released program would carry too, or else a second build of Tokio.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::task::{Poll, Waker};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::time::Instant;

/// Where the wall clock starts. It is long past, so event ids only count on from the first, whose time is real.
const FIRST_DATE: Duration = Duration::from_secs(1_000_000_000);

thread_local!(static FAKE: RefCell<Option<Face>> = const { RefCell::new(None) });

struct Face {
    now: Instant,
    /// A status has times in it, so whether it has changed, and wakes its watchers, can turn on a millisecond.
    wall: SystemTime,
    /// By when they are due, and then by the order in which they were set.
    timers: BTreeMap<(Instant, u64), Waker>,
    timers_set: u64,
}

fn with_face<T>(act: impl FnOnce(&mut Face) -> T) -> Option<T> {
    FAKE.with_borrow_mut(|face| face.as_mut().map(act))
}

/// This thread's clock is fake for as long as this is kept.
pub struct Clock {
    began: Instant,
}

impl Clock {
    pub fn install() -> Self {
        let began = Instant::now();
        FAKE.set(Some(Face { now: began, wall: UNIX_EPOCH + FIRST_DATE, timers: BTreeMap::new(), timers_set: 0 }));
        Self { began }
    }

    pub fn elapsed(&self) -> Duration {
        now() - self.began
    }

    pub fn until_next_timer(&self) -> Option<Duration> {
        with_face(|face| face.timers.first_key_value().map(|((due, _), _)| *due - face.now)).flatten()
    }

    /// Says whether any timer is due by then.
    pub fn advance(&self, span: Duration) -> bool {
        let due = with_face(|face| {
            face.now += span;
            face.wall += span;
            let later = face.timers.split_off(&(face.now, u64::MAX));
            std::mem::replace(&mut face.timers, later)
        });
        let due = due.unwrap_or_default();
        for waker in due.values() {
            waker.wake_by_ref();
        }
        !due.is_empty()
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        FAKE.take();
    }
}

/// Takes a timer off the clock when its sleep is cancelled.
struct Timer((Instant, u64));

impl Drop for Timer {
    fn drop(&mut self) {
        with_face(|face| face.timers.remove(&self.0));
    }
}

pub fn now() -> Instant {
    with_face(|face| face.now).unwrap_or_else(Instant::now)
}

pub fn wall() -> SystemTime {
    with_face(|face| face.wall).unwrap_or_else(SystemTime::now)
}

pub fn sleep(span: Duration) -> impl Future<Output = ()> {
    sleep_until(now() + span)
}

async fn sleep_until(due: Instant) {
    let number = with_face(|face| {
        face.timers_set += 1;
        face.timers_set
    });
    let Some(number) = number else { return tokio::time::sleep_until(due).await };
    let timer = Timer((due, number));
    std::future::poll_fn(|context| {
        if now() >= due {
            return Poll::Ready(());
        }
        with_face(|face| face.timers.insert(timer.0, context.waker().clone()));
        Poll::Pending
    })
    .await;
}

pub struct Elapsed;

pub async fn timeout_at<T>(due: Instant, work: impl Future<Output = T>) -> Result<T, Elapsed> {
    tokio::select! {
        biased;
        outcome = work => Ok(outcome),
        () = sleep_until(due) => Err(Elapsed),
    }
}

#[test]
fn the_time_of_day_is_fake_too() {
    use crate::util::time;

    let clock = Clock::install();
    assert_eq!(time::now(), time::millis(FIRST_DATE));
    clock.advance(Duration::from_millis(7));
    assert_eq!(time::now(), time::millis(FIRST_DATE) + 7);
}
