//! Mainstay keeps the plugins and MCP servers of coding agents alive.
//!
//! The product is the `mainstay` command and its HTTP API. This library is the command's body and
//! offers only [`run`]. `docs/architecture.md` has the map of the modules.

#![deny(unsafe_code)]

mod actors;
mod agents;
mod cli;
mod config;
mod daemon;
mod domain;
mod gateway;
mod http;
#[allow(unsafe_code)]
mod platform;
mod protocol;
mod store;
mod util;
mod wire;

#[cfg(any(test, fuzzing))]
pub mod fuzz;
#[cfg(test)]
mod layering;

use std::process::ExitCode;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Runs the `mainstay` command with this process's arguments.
///
/// The daemon starts its own executable again for keepers and other helpers, so a program that
/// calls this must do so first thing in `main`.
pub fn run() -> ExitCode {
    match std::env::args_os().next() {
        Some(name) if name == platform::keeper::NAME => platform::keeper::run(),
        _ => cli::run(),
    }
}

/// The body of `mainstay-keeper`, and no part of the API.
#[doc(hidden)]
pub fn keep() -> ExitCode {
    platform::keeper::run()
}

/// The body of `mainstay-link`, and no part of the API.
#[doc(hidden)]
pub fn link() -> ExitCode {
    cli::run_link()
}
