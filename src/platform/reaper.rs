//! Awaiting keepers, and standing in for one that is killed.
//!
//! `tokio::process` starts and awaits each keeper. Where trees are adopted, the daemon inherits that of a keeper that is
//! killed. Tokio does not know those processes, and they are killed and collected here. A tracked tree is searched for.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Poll, ready};

use parking_lot::Mutex;
use rustix::process::{self as os, Pid, Signal, WaitOptions};
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

use super::decisions::reaper::Books;
use super::identity::Identity;
use super::keeping::Keeping;
use super::leftovers::Trail;
use super::tracking::Tracker;
use super::tree;

#[derive(Clone)]
pub struct Reaper {
    children: Arc<Mutex<Children>>,
    /// Keepers are awaited here, since the runtime of whoever starts one may end before it does.
    runtime: Handle,
}

struct Children {
    /// Dropping a sender tells that [`Keeper`] that its tree is gone.
    books: Books<oneshot::Sender<()>>,
}

/// A keeper that has been started.
pub struct Keeper {
    pub pid: u32,
    children: Arc<Mutex<Children>>,
    gone: oneshot::Receiver<()>,
}

impl Reaper {
    /// Call it once, inside the runtime.
    pub fn install() -> io::Result<Self> {
        let inherited = tree::Family::now().children(std::process::id());
        let children = Arc::new(Mutex::new(Children { books: Books::new(inherited) }));
        let reaper = Self { children: children.clone(), runtime: Handle::current() };
        if let Keeping::Adopting(adoption) = Keeping::here() {
            adoption.take_orphans()?;
            let mut deaths = signal(SignalKind::child())?;
            tokio::spawn(async move {
                while deaths.recv().await.is_some() {
                    children.lock().clear_orphans();
                }
            });
        }
        Ok(reaper)
    }

    pub fn start(&self, mut keeper: Command, trail: Option<Arc<Trail>>) -> io::Result<Keeper> {
        let _in_runtime = self.runtime.enter();
        // Held across the spawn, or the new keeper could be taken for an orphan.
        let mut children = self.children.lock();
        let child = keeper.spawn()?;
        let pid = child.id().expect("a child that has not been awaited has a pid");
        let (sender, gone) = oneshot::channel();
        children.books.keeper_started(pid, sender);
        drop(children);
        let children = self.children.clone();
        if Keeping::here().is_tracking() {
            tokio::spawn(await_tracking_keeper(child, pid, Identity::of(pid), trail, children));
        } else {
            tokio::spawn(collect(child, children, move |children, is_success| children.keeper_ended(pid, is_success)));
        }
        Ok(Keeper { pid, children: self.children.clone(), gone })
    }
}

/// Collecting a keeper frees its pid, so it is collected and struck off under one lock.
async fn collect<T>(
    mut keeper: Child,
    children: Arc<Mutex<Children>>,
    strike_off: impl Fn(&mut Children, bool) -> T,
) -> T {
    let mut exit = pin!(keeper.wait());
    std::future::poll_fn(move |context| {
        let mut children = children.lock();
        let status = ready!(exit.as_mut().poll(context));
        Poll::Ready(strike_off(&mut children, status.is_ok_and(|status| status.success())))
    })
    .await
}

/// Each tracked tree is known apart from the others, so the books need not hold it as lost.
async fn await_tracking_keeper(
    keeper: Child,
    pid: u32,
    identity: Option<Identity>,
    trail: Option<Arc<Trail>>,
    children: Arc<Mutex<Children>>,
) {
    let strike_off =
        move |children: &mut Children, is_success| (children.books.keeper_collected(pid, true), is_success);
    let (waiter, is_success) = collect(keeper, children, strike_off).await;
    // One that ended before it could be named had not been sent its command.
    if let Some(keeper) = identity.filter(|_| !is_success) {
        Tracker::of_lost_keeper(keeper, trail.as_deref()).kill().await;
    }
    drop(waiter);
}

impl Keeper {
    /// Waits until the keeper and all that was below it have ended.
    pub async fn tree_gone(&mut self) {
        if !self.gone.is_terminated() {
            // Nothing is ever sent. The error is the news.
            let _ = (&mut self.gone).await;
        }
    }

    pub fn kill(&self) {
        // The pid of a keeper that has not been collected cannot have been reused.
        if self.children.lock().books.is_keeper(self.pid) {
            tree::signal(self.pid, Signal::KILL);
        }
    }
}

impl Children {
    fn keeper_ended(&mut self, pid: u32, is_success: bool) {
        drop(self.books.keeper_collected(pid, is_success));
        self.clear_orphans();
    }

    fn clear_orphans(&mut self) {
        self.collect_dead();
        if self.books.has_lost_trees() {
            let has_found_orphans = self.kill_orphans();
            drop(self.books.swept(has_found_orphans));
        }
    }

    /// Collects dead children up to the first keeper, whose status is for Tokio to take. Its end leads back here.
    fn collect_dead(&mut self) {
        while let Some(pid) = first_dead_child() {
            let number = pid.as_raw_pid().cast_unsigned();
            if self.books.is_keeper(number) || !matches!(os::waitpid(Some(pid), WaitOptions::NOHANG), Ok(Some(_))) {
                return;
            }
            self.books.other_collected(number);
        }
    }

    /// Kills what dead keepers left to the daemon, and says whether there was any. Each death
    /// brings the reaper back here, until there is none.
    fn kill_orphans(&self) -> bool {
        let family = tree::Family::now();
        let mut orphans = family.children(std::process::id());
        orphans.retain(|pid| self.books.is_orphan(*pid));
        for &orphan in &orphans {
            for pid in family.descendants(orphan).into_iter().chain([orphan]) {
                tree::signal(pid, Signal::KILL);
            }
        }
        !orphans.is_empty()
    }
}

/// Names a child that has ended, and leaves it to be collected. Not through rustix, whose answer has no pid.
fn first_dead_child() -> Option<Pid> {
    // SAFETY: all zeros is a valid `siginfo_t`, and the call writes only to that. With no dead child, or after an
    // error, its pid stays 0.
    let pid = unsafe {
        let mut child: libc::siginfo_t = std::mem::zeroed();
        libc::waitid(libc::P_ALL, 0, &raw mut child, libc::WEXITED | libc::WNOHANG | libc::WNOWAIT);
        child.si_pid()
    };
    Pid::from_raw(pid)
}
