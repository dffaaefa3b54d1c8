//! The client's side of the Agent Client Protocol, version 1.

mod agent;
pub mod messages;
pub mod options;
mod peer;
pub mod tool;
pub mod work;

pub use agent::{Agent, Terms, Wanted};
pub use peer::{Inbound, Incoming, Peer};

/// The name of Mainstay's entry among the agent's MCP servers.
pub const SERVER: &str = "mainstay";
