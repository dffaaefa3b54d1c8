//! Every order of events between a daemon, its keepers, their trees and the next daemon, checked with stateright.
//!
//! The decisions are the real ones: all of `decisions/`, and the search of `tracking.rs`. The kernel is a model, and so
//! are the loops around those decisions, each of which names the function that it follows.

mod daemon;
mod keeper;
mod kernel;
mod promises;
mod successor;

use std::num::NonZero;
use std::time::Instant;

use stateright::{Checker, HasDiscoveries, Model, Property};

use super::decisions::reaper::Books;
use kernel::{DAEMON, Kernel, Pid, Pids, STRANGER, keeper_of, program_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Way {
    Adopting,
    Tracking,
}

#[derive(Clone, Copy, Debug)]
struct Protocol {
    way: Way,
    /// One or two.
    trees: usize,
    /// By the programs and their descendants, in all.
    forks: u8,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct State {
    kernel: Kernel,
    trees: Vec<Tree>,
    /// Its waiters are the positions of trees.
    books: Books<usize>,
    /// The orphans that the reaper has listed, and is about to kill.
    swept: Pids,
    successor: Option<successor::Successor>,
    has_signalled_a_bystander: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Tree {
    // The daemon's side of the socket.
    has_command: bool,
    has_unread_byte: bool,
    is_closed: bool,

    /// From the start of its program, for as long as it lives.
    keeper: Option<keeper::Keeper>,
    /// The daemon's search for a tracked tree whose keeper has failed.
    pursuit: Option<daemon::Pursuit>,
    has_record: bool,

    // For the promises.
    is_to_end: bool,
    has_keeper_succeeded: bool,
    is_said_to_be_gone: bool,
    /// Its program had ended when the next daemon looked.
    was_found_headless: bool,
}

/// A `usize` is the position of a tree.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    // What may happen.
    Fork(Pid),
    NewSession(Pid),
    DropVariable(Pid),
    Exit(Pid),
    SendCommand(usize),
    AskToStop(usize),
    AskToKill(usize),
    /// By anyone, such as a daemon whose patience has run out.
    KillKeeper(usize),
    KillDaemon,
    StartSuccessor,
    SuccessorGivesUpOnKeepers,
    KillSuccessor,

    // What will happen, sooner or later.
    DieOfSigkill(Pid),
    KeeperStarts(usize),
    KeeperLooks(usize),
    KeeperKills(usize),
    KeeperWakes {
        tree: usize,
        is_grace_over: bool,
    },
    DaemonCollectsKeeper(usize),
    DaemonGetsSigchld,
    DaemonKillsOrphans,
    DaemonPursues(usize),
    SuccessorLooks {
        is_overdue: bool,
    },
    SuccessorKills,
}

impl Protocol {
    fn chance_steps(&self, state: &State, steps: &mut Vec<Step>) {
        for pid in state.kernel.active_members().iter() {
            steps.push(Step::Exit(pid));
            if state.kernel.forks < self.forks {
                steps.push(Step::Fork(pid));
            }
            // Neither makes a difference to a subreaper.
            if self.way == Way::Tracking {
                steps.extend([Step::NewSession(pid), Step::DropVariable(pid)]);
            }
        }
        let has_daemon = state.kernel.is_running(DAEMON);
        for (position, tree) in state.trees.iter().enumerate() {
            if !state.kernel.is_running(keeper_of(position)) {
                continue;
            }
            steps.push(Step::KillKeeper(position));
            if has_daemon && !tree.has_command {
                steps.push(Step::SendCommand(position));
            } else if has_daemon && !tree.is_closed {
                steps.extend([Step::AskToStop(position), Step::AskToKill(position)]);
            }
        }
        match &state.successor {
            _ if has_daemon => steps.push(Step::KillDaemon),
            None => steps.push(Step::StartSuccessor),
            Some(successor) => successor.chance_steps(steps),
        }
    }
}

impl State {
    fn due_steps(&self, steps: &mut Vec<Step>) {
        steps.extend(self.kernel.doomed().iter().map(Step::DieOfSigkill));
        for tree in 0..self.trees.len() {
            self.keepers_due_steps(tree, steps);
        }
        self.daemons_due_steps(steps);
        if let Some(successor) = &self.successor {
            successor.due_steps(steps);
        }
    }

    /// `None` if the step changes nothing, as when someone polls and finds no news.
    fn after(&self, step: Step) -> Option<Self> {
        let mut next = self.clone();
        match step {
            Step::Fork(pid) => next.kernel.fork(pid),
            Step::NewSession(pid) => next.kernel.process(pid).session = pid,
            Step::DropVariable(pid) => next.kernel.process(pid).has_variable = false,
            Step::Exit(pid) | Step::DieOfSigkill(pid) => next.end(pid),
            Step::SendCommand(tree) => next.trees[tree].has_command = true,
            Step::AskToStop(tree) => next.ask_to_end(tree).is_closed = true,
            Step::AskToKill(tree) => next.ask_to_end(tree).has_unread_byte = true,
            Step::KillKeeper(tree) => next.end_keeper(tree),
            Step::KillDaemon => next.kill_daemon(),
            Step::StartSuccessor => next.start_successor(),
            Step::SuccessorGivesUpOnKeepers => next.successor_looks(true),
            Step::KillSuccessor => next.successor = None,
            Step::KeeperStarts(tree) => next.keeper_starts(tree),
            Step::KeeperLooks(tree) => next.keeper_looks(tree),
            Step::KeeperKills(tree) => next.keeper_kills(tree),
            Step::KeeperWakes { tree, is_grace_over } => next.keeper_wakes(tree, is_grace_over),
            Step::DaemonCollectsKeeper(tree) => next.collect_keeper(tree),
            Step::DaemonGetsSigchld => next.take_sigchld(),
            Step::DaemonKillsOrphans => next.kill_orphans(),
            Step::DaemonPursues(tree) => next.pursue(tree),
            Step::SuccessorLooks { is_overdue } => next.successor_looks(is_overdue),
            Step::SuccessorKills => next.successor_kills(),
        }
        (next != *self).then_some(next)
    }

    fn ask_to_end(&mut self, tree: usize) -> &mut Tree {
        self.trees[tree].is_to_end = true;
        &mut self.trees[tree]
    }

    fn end(&mut self, pid: Pid) {
        self.kernel.end(pid);
        for (position, tree) in self.trees.iter_mut().enumerate() {
            tree.is_to_end |= pid == program_of(position);
        }
    }

    /// SIGTERM changes nothing here: a process may end at any time anyway, and may ignore it.
    fn terminate(&mut self, pids: Pids) {
        let is_bystander = |pid| self.kernel.tree_of(pid).is_none_or(|tree| !self.trees[tree].is_to_end);
        self.has_signalled_a_bystander |= pids.iter().filter(|pid| self.kernel.is_running(*pid)).any(is_bystander);
    }

    fn kill(&mut self, pids: Pids) {
        self.terminate(pids);
        for pid in pids.iter() {
            self.kernel.doom(pid);
        }
    }
}

impl Model for Protocol {
    type State = State;
    type Action = Step;

    fn init_states(&self) -> Vec<State> {
        let mut books = Books::new([STRANGER.into()]);
        for tree in 0..self.trees {
            books.keeper_started(keeper_of(tree).into(), tree);
        }
        vec![State {
            kernel: Kernel::new(self.way, self.trees),
            trees: vec![Tree::default(); self.trees],
            books,
            swept: Pids::default(),
            successor: None,
            has_signalled_a_bystander: false,
        }]
    }

    fn actions(&self, state: &State, steps: &mut Vec<Step>) {
        self.chance_steps(state, steps);
        state.due_steps(steps);
    }

    fn next_state(&self, state: &State, step: Step) -> Option<State> {
        state.after(step)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        promises::of(self)
    }
}

fn check(protocol: Protocol) {
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get);
    let began = Instant::now();
    let checker = protocol.checker().threads(threads).finish_when(HasDiscoveries::AnyFailures).spawn_bfs().join();
    for property in protocol.properties().iter().filter(|property| property.expectation.discovery_is_failure()) {
        if let Some(path) = checker.discovery(property.name) {
            panic!("{path}{:?}\nbroken in {protocol:?}: {}", path.last_state(), property.name);
        }
    }
    checker.assert_properties();
    let seconds = began.elapsed().as_secs();
    println!("{protocol:?} keeps every promise in all of its {} states ({seconds} s).", checker.unique_state_count());
}

#[test]
fn an_adopted_tree_always_ends() {
    check(Protocol { way: Way::Adopting, trees: 1, forks: 1 });
}

#[test]
fn a_tracked_tree_ends_but_for_what_has_lost_its_clues() {
    check(Protocol { way: Way::Tracking, trees: 1, forks: 1 });
}

#[test]
#[ignore = "scripts/check-protocol runs it"]
fn larger_trees_and_two_at_once() {
    for (way, trees, forks) in [(Way::Adopting, 1, 3), (Way::Adopting, 2, 1), (Way::Tracking, 1, 2)] {
        check(Protocol { way, trees, forks });
    }
}
