//! Sessions as children.
//!
//! A driven session that is in use has a `SessionActor`, its owner, which outlives the generations of its agent.
//! [`messages`] has all that it can be asked. The others are only in the database. Sessions that run in a terminal
//! have one owner together, in [`observed`]. [`Sessions`] finds the owner of any session.

mod actions;
pub mod archiving;
mod asking;
pub mod creating;
pub mod deleting;
mod directory;
mod generation;
mod handle;
pub mod messages;
pub mod models;
pub mod modes;
pub mod observed;
mod one_shot;
pub mod outlet;
mod owner;
pub mod permission;
mod project_servers;
pub mod reviewer;
mod run;
pub mod subagents;
pub mod worktrees;

pub use directory::{Owner, Sessions, Surroundings};
pub use handle::SessionHandle;

/// The id with which a client marks an action, so that it knows its echo and may repeat it.
pub type Mutation = Option<String>;
