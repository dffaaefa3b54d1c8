//! How long an answer has to wait so that it does not overtake the event stream.
//!
//! Rig's client applies an event twice if that comes after an answer which had it already. Nothing tells us when a client
//! has taken an event in, so it is given [`LEAD`] from the write. An answer waits only for what is left of that.
//! Mainstay's own clients go by the cursor, and ask for no lead.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

const LEAD: Duration = Duration::from_millis(50);

/// When something was last written later than the hub had sent it: to a client that was behind, or that resumed.
pub type LateWrite = Rc<Cell<Option<Instant>>>;

#[derive(Default)]
pub struct Lead {
    /// The sessions that events have been about, each with the time until which its client may still be reading.
    recent: VecDeque<(String, Instant)>,
    pub late_write: LateWrite,
}

impl Lead {
    /// Notes an event that will have been written at this time.
    pub fn sent(&mut self, session: String, written: Instant, now: Instant) {
        while self.recent.pop_front_if(|(_, until)| *until <= now).is_some() {}
        self.recent.pop_back_if(|(last, _)| *last == session);
        self.recent.push_back((session, written + LEAD));
    }

    /// For an answer about one session, or about all.
    pub fn owed(&self, session: Option<&str>, now: Instant) -> Duration {
        let last = self.recent.iter().rfind(|(about, _)| session.is_none_or(|session| session == about));
        let until = last.map(|(_, until)| *until).max(self.late_write.get().map(|written| written + LEAD));
        until.unwrap_or(now).saturating_duration_since(now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_waits_only_for_the_rest_of_its_own_sessions_lead() {
        let began = Instant::now();
        let at = |millis| began + Duration::from_millis(millis);
        let mut lead = Lead::default();
        assert_eq!(lead.owed(None, at(0)), Duration::ZERO);
        lead.sent("a".into(), at(0), at(0));
        lead.sent("b".into(), at(25), at(20));

        for (session, now, millis) in
            [(Some("a"), 30, 20), (Some("b"), 30, 45), (Some("c"), 30, 0), (None, 30, 45), (None, 75, 0)]
        {
            assert_eq!(lead.owed(session, at(now)), Duration::from_millis(millis), "{session:?} at {now}");
        }
        lead.late_write.set(Some(at(100)));
        assert_eq!(lead.owed(Some("c"), at(110)), Duration::from_millis(40));
    }
}
