//! The client's side of the Agent Client Protocol, version 1.

mod agent;
pub mod launch;
pub mod options;
mod peer;
pub mod tool;

pub use agent::{Agent, Wanted};
pub use peer::{Heard, Inbound, Peer};
