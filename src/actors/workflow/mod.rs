//! Workflows as children. An execution outlives the generations of its script, each of which replays its journal.

mod calls;
mod execution;
mod generation;
pub mod owner;
mod workspaces;
