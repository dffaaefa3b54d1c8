//! What a silent process is waiting for.

use super::formats::descriptors;
use super::processes;

/// macOS tells only a debugger what a thread waits for, so a deadlock looks like work.
pub fn waits_within_tree(_pid: u32) -> bool {
    false
}

/// Equal for processes that have the same one.
pub fn stdin_of(pid: u32) -> Option<u64> {
    descriptors::pipe_handle(&processes::describe(pid, 0, descriptors::PIPE)?)
}
