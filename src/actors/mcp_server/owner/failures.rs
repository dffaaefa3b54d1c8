//! Telling the user that a server has failed: once, however often it is tried again and however many instances it has.

use super::Servers;
use crate::actors::notices::{self, Notice};
use crate::domain::supervision::{ChildId, State, Status};

impl Servers {
    pub(super) fn tell_of_failure(&mut self, status: &Status) {
        match status.state {
            State::Failed => {}
            // A child that is only tried again fails with no backoff, so this one has run well, or been started afresh.
            State::Backoff | State::Idle | State::Stopped => {
                self.failed.remove(&status.id);
                return;
            }
            State::Starting | State::Running | State::Stopping => return,
        }
        self.failed.retain(|id| self.instances.contains_key(id));
        let Some(name) = self.instances.get(&status.id).map(|instance| &instance.plan.entry.name) else { return };
        let is_failed_twin = |id: &ChildId| {
            let other = &self.instances[id];
            other.plan.entry.name == *name && other.target.child.status().state != State::Running
        };
        let is_known = self.failed.iter().any(is_failed_twin);
        if self.failed.insert(status.id.clone()) && !is_known {
            notices::raise(&self.services, Notice::server(name, status));
        }
    }
}
