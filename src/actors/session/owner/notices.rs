//! What the user is told of a driven session.

use super::SessionActor;
use crate::actors::notices::{self, Finish, Notice, Subject};
use crate::domain::sessions::RunEnd;
use crate::wire::agents::Agent;

impl SessionActor {
    pub(super) fn tell_user_of_wait(&mut self) {
        let services = self.sessions.services();
        let kinds = services.kinds.current();
        notices::raise(services, Notice::wait(self.id(), &Agent::driven(self.session.row(), &kinds), &kinds));
        self.has_wait_notice = true;
    }

    /// A subagent's end is news for whoever started it, and a workflow can have hundreds.
    pub(super) fn tell_user_of_end(&self, end: &RunEnd) {
        let Some(finish) = Finish::of(end).filter(|_| self.session.facts().lineage.is_none()) else { return };
        let services = self.sessions.services();
        let kinds = services.kinds.current();
        notices::raise(services, Notice::turn(self.id(), &Agent::driven(self.session.row(), &kinds), &kinds, finish));
    }

    pub(super) fn withdraw_answered_notice(&mut self) {
        if self.has_wait_notice && self.session.row().open_requests().next().is_none() {
            self.has_wait_notice = false;
            self.sessions.services().popups.withdraw(&Subject::Wait(self.id().into()));
        }
    }
}
