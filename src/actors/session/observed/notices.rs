//! What the user is told of observed sessions.

use super::owner::Written;
use crate::actors::Services;
use crate::actors::notices::{self, Finish, Notice, Subject};
use crate::domain::sessions::{Observed, RunEnd, RunOutcome};
use crate::util::time::{self, MINUTE, Millis};
use crate::wire::agents::Agent;

/// An end that is learned of later than this, as after a time with no daemon, is no news.
const RECENT: Millis = MINUTE;

pub(super) fn tell_of(written: &Written, services: &Services) {
    let kinds = services.kinds.current();
    for session in &written.began_waiting {
        notices::raise(services, Notice::wait(&session.key.session_id(), &Agent::observed(session, &kinds), &kinds));
    }
    let not_waiting = written.changed.iter().filter(|session| !session.observation.is_waiting());
    for key in not_waiting.map(|session| &session.key).chain(&written.removed) {
        services.popups.withdraw(&Subject::Wait(key.session_id()));
    }
    for session in &written.changed {
        let end = written.ended_runs.get(&session.key).filter(|end| is_news(session, end));
        if let Some(finish) = end.and_then(Finish::of) {
            let agent = Agent::observed(session, &kinds);
            notices::raise(services, Notice::turn(&session.key.session_id(), &agent, &kinds, finish));
        }
    }
}

fn is_news(Observed { observation, .. }: &Observed, end: &RunEnd) -> bool {
    let was_quit = observation.ended && observation.error.is_none() && end.outcome != RunOutcome::Completed;
    observation.parent.is_none() && !observation.is_busy() && !was_quit && end.at + RECENT > time::now()
}
