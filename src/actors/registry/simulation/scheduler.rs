//! Runs the daemon's tasks only when the simulation says so, and for as long as it says.
//!
//! The tasks are on a `LocalSet`, as in the daemon, which runs them in the order in which they were woken.

use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use futures_util::FutureExt;
use tokio::runtime::Builder;
use tokio::sync::oneshot;
use tokio::task::LocalSet;

/// A waker that only remembers that it was woken.
#[derive(Default)]
pub struct Alarm(AtomicBool);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Alarm {
    pub fn has_rung(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn poll<T>(self: &Arc<Self>, future: Pin<&mut (impl Future<Output = T> + ?Sized)>) -> Poll<T> {
        self.0.store(false, Ordering::Relaxed);
        future.poll(&mut Context::from_waker(&Waker::from(self.clone())))
    }
}

/// How the task that drives the simulation lets the others run.
#[derive(Clone, Default)]
pub struct Pace(Rc<Cell<Option<oneshot::Sender<()>>>>);

impl Pace {
    /// Each task that is awake runs once. Those that it wakes do not.
    pub async fn one_round(&self) {
        tokio::task::yield_now().await;
    }

    pub async fn until_idle(&self) {
        let (idle, is_idle) = oneshot::channel();
        self.0.set(Some(idle));
        is_idle.await.expect("the scheduler outlives its tasks");
    }
}

/// When `driver` ends, every other task is dropped where it stands, as at the death of a daemon.
pub fn run<T: 'static>(driver: impl AsyncFnOnce(Pace) -> T + 'static) -> T {
    // It is never run, so the hub's keep-alive timer, which is Tokio's, never fires.
    let runtime = Builder::new_current_thread().enable_time().build().expect("it needs nothing of the system");
    let _in_runtime = runtime.enter();
    let mut tasks = LocalSet::new();
    let alarm = Arc::<Alarm>::default();
    let pace = Pace::default();
    let drivers_pace = pace.clone();
    let mut driver = tasks.spawn_local(tokio::task::unconstrained(async move { driver(drivers_pace).await }));
    loop {
        // The driver's own end is what counts.
        let _ = alarm.poll(Pin::new(&mut tasks));
        if let Some(outcome) = (&mut driver).now_or_never() {
            return outcome.expect("the driver catches panics");
        }
        if !alarm.has_rung() {
            let idle = pace.0.take().expect("the driver waits only for what an idle daemon has already done");
            idle.send(()).expect("the driver is waiting");
        }
    }
}
