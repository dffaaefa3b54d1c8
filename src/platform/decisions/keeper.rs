//! Which signal or report of a keeper follows which event.
//!
//! A keeper goes round: it collects the dead, looks whether anything is left, and waits for news.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Running,
    /// The tree has had SIGTERM, and its grace period is running.
    Stopping,
    Killing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// The daemon has closed its side of the socket, or has died, or the keeper has had SIGTERM, SIGINT or SIGHUP.
    StopAsked,
    /// The daemon has sent a byte.
    KillAsked,
    GraceOver,
    /// The program itself has been collected.
    ProgramEnded,
    /// The dead have been collected, and some of the tree is left.
    SomeLeft,
    /// The dead have been collected, and they were the last.
    NoneLeft,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Send the tree SIGTERM and SIGCONT, and begin the grace period.
    Terminate,
    /// Send the tree SIGKILL.
    Kill,
    /// Tell the daemon how the program ended.
    ReportEnd,
    /// Exit with success, which tells the daemon that the tree is gone.
    Exit,
}

impl Phase {
    pub fn after(self, event: Event) -> (Self, Option<Action>) {
        match (self, event) {
            (Self::Running, Event::StopAsked) => (Self::Stopping, Some(Action::Terminate)),
            (Self::Stopping | Self::Killing, Event::StopAsked) => (self, None),

            (_, Event::KillAsked) | (Self::Stopping, Event::GraceOver) => (Self::Killing, None),
            (Self::Running | Self::Killing, Event::GraceOver) => (self, None),

            // What a program leaves behind would hold up its replacement, so it gets no grace.
            (Self::Running, Event::ProgramEnded) => (Self::Killing, Some(Action::ReportEnd)),
            (Self::Stopping | Self::Killing, Event::ProgramEnded) => (self, Some(Action::ReportEnd)),

            // Again in every round, which catches whatever was forked during the last.
            (Self::Killing, Event::SomeLeft) => (self, Some(Action::Kill)),
            (Self::Running | Self::Stopping, Event::SomeLeft) => (self, None),

            (_, Event::NoneLeft) => (self, Some(Action::Exit)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Action::*;
    use super::Event::*;
    use super::*;

    #[test]
    fn a_tree_gets_one_grace_period_and_only_when_it_is_asked_to_stop() {
        let cases: [(&[Event], &[Action]); 5] = [
            (&[SomeLeft, StopAsked, SomeLeft, StopAsked, ProgramEnded, NoneLeft], &[Terminate, ReportEnd, Exit]),
            (&[StopAsked, ProgramEnded, SomeLeft, GraceOver, SomeLeft, SomeLeft], &[Terminate, ReportEnd, Kill, Kill]),
            (&[ProgramEnded, SomeLeft, StopAsked, NoneLeft], &[ReportEnd, Kill, Exit]),
            (&[StopAsked, KillAsked, SomeLeft], &[Terminate, Kill]),
            (&[GraceOver, SomeLeft], &[]),
        ];
        for (events, expected) in cases {
            let mut phase = Phase::Running;
            let mut actions = Vec::new();
            for &event in events {
                let (next, action) = phase.after(event);
                phase = next;
                actions.extend(action);
            }
            assert_eq!(actions, expected, "{events:?}");
        }
    }
}
