//! What is particular to Linux.

pub mod adoption;
mod conventions;
pub mod folders;
pub mod notifications;
pub mod peer;
pub mod processes;
pub mod programs;
pub mod sandbox;
pub mod service;
pub mod sockets;
pub mod system;
pub mod waits;

pub use conventions::CONVENTIONS;

/// Variables that change how the daemon uses the system, and so are handed on to one that is started.
pub const SWITCHES: &[&str] = &[super::keeping::VARIABLE, sandbox::CAP_VARIABLE];
