//! What a daemon waits for, and ends, before it starts anything. An earlier one may have been killed.
//!
//! Each phase names one thing to look at. The daemon looks, asks [`Phase::after`], acts, and pauses if the phase stays.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    /// Looks at the lock that the earlier keepers hold while they stop their trees.
    AwaitingKeepers,
    /// Searches for leftovers: the trees of keepers that were killed too.
    Searching,
    /// Looks at the leftovers that have had SIGTERM.
    Stopping,
    /// Searches again, which catches whatever was forked meanwhile.
    Killing,
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Seen {
    /// The lock is free, or none of the leftovers is alive.
    pub is_clear: bool,
    /// The phase has lasted for as long as it may.
    pub is_overdue: bool,
}

/// For the leftovers that have been found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Send SIGTERM and SIGCONT.
    Terminate,
    /// Send SIGKILL.
    Kill,
}

impl Phase {
    pub fn after(self, Seen { is_clear, is_overdue }: Seen) -> (Self, Option<Action>) {
        let is_over = is_clear || is_overdue;
        match self {
            // The tree of a keeper that is stuck counts as left over.
            Self::AwaitingKeepers if is_over => (Self::Searching, None),
            Self::Searching if is_clear => (Self::Done, None),
            Self::Searching => (Self::Stopping, Some(Action::Terminate)),
            Self::Stopping if is_over => (Self::Killing, None),
            Self::Killing if is_clear => (Self::Done, None),
            // What outlives SIGKILL is stuck in the kernel, and must not keep the daemon from starting.
            Self::Killing if is_overdue => (Self::Done, Some(Action::Kill)),
            Self::Killing => (self, Some(Action::Kill)),
            Self::AwaitingKeepers | Self::Stopping | Self::Done => (self, None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Action::*;
    use super::*;

    const CLEAR: Seen = Seen { is_clear: true, is_overdue: false };
    const BUSY: Seen = Seen { is_clear: false, is_overdue: false };
    const OVERDUE: Seen = Seen { is_clear: false, is_overdue: true };

    #[test]
    fn leftovers_are_signalled_only_after_the_keepers_have_had_their_turn() {
        let cases: [(&[Seen], &[Action]); 4] = [
            (&[BUSY, BUSY, CLEAR, CLEAR], &[]),
            (&[CLEAR, BUSY, BUSY, CLEAR, CLEAR], &[Terminate]),
            (&[CLEAR, BUSY, CLEAR, BUSY, CLEAR], &[Terminate, Kill]),
            (&[OVERDUE, BUSY, OVERDUE, BUSY, OVERDUE], &[Terminate, Kill, Kill]),
        ];
        for (looks, expected) in cases {
            let mut phase = Phase::AwaitingKeepers;
            let mut actions = Vec::new();
            for &seen in looks {
                assert_ne!(phase, Phase::Done, "{looks:?}");
                let (next, action) = phase.after(seen);
                phase = next;
                actions.extend(action);
            }
            assert_eq!((phase, actions.as_slice()), (Phase::Done, expected), "{looks:?}");
        }
    }
}
