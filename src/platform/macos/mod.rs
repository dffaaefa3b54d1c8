//! What is particular to macOS. `scripts/check-macos` checks that it compiles. Only `formats` has been run.

pub mod adoption;
pub mod folders;
mod formats;
pub mod notifications;
pub mod peer;
pub mod processes;
pub mod programs;
pub mod sandbox;
pub mod service;
pub mod sockets;
pub mod system;
pub mod waits;

pub use formats::conventions::CONVENTIONS;

/// Variables that change how the daemon uses the system, and so are handed on to one that is started.
pub const SWITCHES: &[&str] = &[];
