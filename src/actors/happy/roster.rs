//! Which sessions have a task. Each change to a session wakes its task, or starts one if something has to be done.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::{LocalBoxFuture, OptionFuture};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::Notify;
use tokio::sync::broadcast::error::RecvError;

use super::generation::Shared;
use super::mirror::{self, Cues};
use super::survey::{Found, Surveyor};
use crate::domain::happy::{Duty, RECENT};
use crate::protocol::happy::Trouble;
use crate::util::time::{self, Millis};

/// Each has a connection. Beyond this, a session that changes takes the place of the one that has been idle longest.
const MOST_TASKS: usize = 64;
/// Changes come in bursts, and one look serves a burst.
const BURST: Duration = Duration::from_millis(50);

/// What is to be looked at next.
#[derive(Default)]
struct Due {
    sessions: HashSet<String>,
    is_everything: bool,
}

struct Task {
    cues: Rc<Cues>,
    is_running: bool,
    changed_at: Millis,
}

/// Whether a session has a run or something to send, and when it last changed. The highest gets a task first.
type Rank = (bool, Millis);

fn rank(found: &Found) -> Rank {
    (found.is_running || found.is_behind, found.changed_at)
}

type Running = LocalBoxFuture<'static, (String, Result<(), Trouble>)>;

struct Roster {
    shared: Rc<Shared>,
    tasks: HashMap<String, Task>,
    /// The sessions for which there was no room. They are looked at again when a task has ended.
    deferred: HashSet<String>,
}

/// Ends well once the generation is closing and every task has taken its leave.
pub async fn follow(shared: &Rc<Shared>) -> Result<(), Trouble> {
    let services = &shared.surroundings.services;
    let mut changes = shared.surroundings.sessions.follow_changes();
    let mut config = services.config.clone();
    let mut roster = Roster { shared: shared.clone(), tasks: HashMap::new(), deferred: HashSet::new() };
    let mut running = FuturesUnordered::<Running>::new();
    let mut due = Due { is_everything: true, ..Due::default() };
    // It is polled beside the tasks, which may hold the readers that it waits for.
    let mut looking = None;
    let mut is_closing = false;
    while !(is_closing && running.is_empty()) {
        if looking.is_none() && (due.is_everything || !due.sessions.is_empty()) {
            looking = Some(Box::pin(look(shared, std::mem::take(&mut due))));
        }
        tokio::select! {
            () = shared.closing.cancelled(), if !is_closing => is_closing = true,
            Ok(()) = config.changed() => due.is_everything = true,
            change = changes.recv() => match change {
                Ok(session) => drop(due.sessions.insert(session)),
                Err(RecvError::Lagged(_) | RecvError::Closed) => due.is_everything = true,
            },
            Some(found) = OptionFuture::from(looking.as_mut()), if !is_closing => {
                looking = None;
                running.extend(roster.assign(found?));
            }
            Some((session, outcome)) = running.next() => {
                outcome?;
                roster.tasks.remove(&session);
                // It may have changed since its task last looked.
                due.sessions.extend(roster.deferred.drain().chain([session]));
            }
        }
    }
    Ok(())
}

async fn look(shared: &Shared, Due { mut sessions, is_everything }: Due) -> anyhow::Result<Vec<Found>> {
    tokio::time::sleep(BURST).await;
    let surveyor = Surveyor::new(&shared.surroundings);
    let read = shared.surroundings.services.journal.snapshot(move |database, _| {
        if is_everything {
            sessions.extend(database.sessions_to_mirror(time::now() - RECENT)?);
        }
        surveyor.survey(database, sessions)
    });
    read.await
}

impl Roster {
    /// Wakes the tasks of these sessions, and returns the new ones.
    fn assign(&mut self, mut found: Vec<Found>) -> Vec<Running> {
        found.sort_by_key(|found| Reverse(rank(found)));
        let mut started = Vec::new();
        let mut wanting = Vec::new();
        for found in found {
            if let Some(task) = self.tasks.get_mut(&found.id) {
                task.is_running = found.is_running;
                task.changed_at = found.changed_at;
                task.cues.changed.notify_one();
            } else if found.duty == Duty::Nothing {
                self.deferred.remove(&found.id);
            } else if self.tasks.len() < MOST_TASKS {
                started.push(self.start(&found));
            } else {
                wanting.push(rank(&found));
                self.deferred.insert(found.id);
            }
        }
        self.make_room(wanting);
        started
    }

    fn start(&mut self, found: &Found) -> Running {
        let cues = Rc::new(Cues { changed: Notify::new(), leave: self.shared.closing.child_token() });
        self.tasks.insert(
            found.id.clone(),
            Task { cues: cues.clone(), is_running: found.is_running, changed_at: found.changed_at },
        );
        let shared = self.shared.clone();
        let session = found.id.clone();
        async move {
            let outcome = mirror::run(&shared, &session, &cues).await;
            (session, outcome)
        }
        .boxed_local()
    }

    /// Asks an idle task to leave for each session that outranks one. It first sends what it has. `wanting` has the highest first.
    fn make_room(&self, wanting: Vec<Rank>) {
        let mut idle: Vec<_> = self.tasks.values().filter(|task| !task.is_running).collect();
        // Those that are leaving already count first.
        idle.sort_by_key(|task| (!task.cues.leave.is_cancelled(), task.changed_at));
        for (task, _) in idle.into_iter().zip(wanting).filter(|(task, rank)| (false, task.changed_at) < *rank) {
            task.cues.leave.cancel();
        }
    }
}
