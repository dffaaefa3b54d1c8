//! What must hold in every state, and what must happen in some, so that the model is known to reach it.

use stateright::Property;

use super::kernel::{DAEMON, Pid, keeper_of, program_of};
use super::successor::Successor;
use super::{Protocol, State, Tree, Way};

pub(super) fn of(protocol: &Protocol) -> Vec<Property<Protocol>> {
    let mut properties = vec![
        Property::always("a tree is said to be gone only when it is", |_, state: &State| {
            state.survivors().iter().all(|(pid, tree)| {
                let facts = &state.trees[*tree];
                !(facts.is_said_to_be_gone || facts.has_keeper_succeeded) || state.has_lost_its_clues(*pid, *tree)
            })
        }),
        Property::always("the next daemon begins only when the old trees are gone", |_, state: &State| {
            !state.has_next_daemon_begun()
                || state.survivors().iter().all(|(pid, tree)| state.may_escape_next_daemon(*pid, *tree))
        }),
        Property::always("only a tree that is to end is signalled", |_, state: &State| {
            !state.has_signalled_a_bystander
        }),
        // Not `eventually`, which stateright may miss where two paths meet. Due steps form no cycle, so this says as much.
        Property::always("nothing is stuck", |_, state: &State| !state.is_anything_owed() || !state.is_at_rest()),
        Property::sometimes("a daemon ends the tree of a killed keeper", |_, state: &State| {
            let has_forked = state.kernel.forks > 0;
            has_forked && state.trees.iter().any(|tree| tree.is_said_to_be_gone && !tree.has_keeper_succeeded)
        }),
        Property::sometimes("the next daemon kills a leftover", |_, state: &State| {
            state.successor.is_some_and(|successor| !successor.listed.is_empty())
        }),
        Property::sometimes("a stalled keeper outlives the next daemon's search", |_, state: &State| {
            let is_stalled = |(position, tree): (usize, &Tree)| {
                tree.has_command && tree.keeper.is_none() && state.kernel.is_running(keeper_of(position))
            };
            state.has_next_daemon_begun() && state.trees.iter().enumerate().any(is_stalled)
        }),
    ];
    if protocol.way == Way::Tracking {
        properties.push(Property::sometimes("a process without clues escapes", |_, state: &State| {
            state.survivors().iter().any(|(_, tree)| state.trees[*tree].is_said_to_be_gone)
        }));
    }
    properties
}

impl State {
    /// Each running process of a tree, with that tree.
    fn survivors(&self) -> Vec<(Pid, usize)> {
        self.kernel.running_members().iter().filter_map(|pid| Some((pid, self.kernel.tree_of(pid)?))).collect()
    }

    fn has_next_daemon_begun(&self) -> bool {
        self.successor.is_some_and(Successor::is_done)
    }

    /// With a subreaper, nothing has.
    fn has_lost_its_variable(&self, pid: Pid) -> bool {
        self.kernel.way == Way::Tracking && self.kernel.get(pid).is_some_and(|process| !process.has_variable)
    }

    fn has_lost_its_clues(&self, pid: Pid, tree: usize) -> bool {
        let has_left_session = self.kernel.get(pid).is_some_and(|process| process.session != program_of(tree));
        has_left_session && self.has_lost_its_variable(pid)
    }

    fn may_escape_next_daemon(&self, pid: Pid, tree: usize) -> bool {
        let facts = &self.trees[tree];
        self.has_lost_its_clues(pid, tree) || facts.was_found_headless && self.has_lost_its_variable(pid)
    }

    /// A tree that is to end owes its keeper's exit and the word to its daemon. The next daemon owes its start.
    fn is_anything_owed(&self) -> bool {
        let has_daemon = self.kernel.is_running(DAEMON);
        let mut ending = self.trees.iter().enumerate().filter(|(_, tree)| tree.is_to_end);
        ending.any(|(position, tree)| {
            self.kernel.is_running(keeper_of(position)) || has_daemon && !tree.is_said_to_be_gone
        }) || self.successor.is_some_and(|successor| !successor.is_done())
    }

    fn is_at_rest(&self) -> bool {
        let mut steps = Vec::new();
        self.due_steps(&mut steps);
        steps.into_iter().all(|step| self.after(step).is_none())
    }
}
