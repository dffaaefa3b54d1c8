//! Taking turns at a project or a workspace, so that slow work on one holds up no other.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};

/// A workspace's turn covers its set-up, a merge or its removal. A project's covers changes to its branches and its
/// records of worktrees. Whoever needs both takes the workspace's first.
#[derive(Default)]
pub struct Turns(parking_lot::Mutex<HashMap<Subject, Weak<Mutex<()>>>>);

/// Clients choose ids, so a project and a workspace may have the same.
#[derive(PartialEq, Eq, Hash)]
enum Subject {
    Project(String),
    Workspace(String),
}

impl Turns {
    pub async fn at_project(&self, id: &str) -> OwnedMutexGuard<()> {
        self.queue(Subject::Project(id.to_owned())).lock_owned().await
    }

    pub async fn at_workspace(&self, id: &str) -> OwnedMutexGuard<()> {
        self.queue(Subject::Workspace(id.to_owned())).lock_owned().await
    }

    fn queue(&self, subject: Subject) -> Arc<Mutex<()>> {
        let mut queues = self.0.lock();
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = queues.get(&subject).and_then(Weak::upgrade).unwrap_or_default();
        queues.insert(subject, Arc::downgrade(&queue));
        queue
    }
}
