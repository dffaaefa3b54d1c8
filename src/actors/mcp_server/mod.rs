//! Configured MCP servers as children: the owner decides which instances exist, and a generation runs one.

mod generation;
pub mod own_client;
pub mod owner;
pub mod trust;
