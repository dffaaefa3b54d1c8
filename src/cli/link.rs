//! `mainstay-link`, the small program that agents run: as a hook, and as the lasting part of a bridge.
//!
//! Loading `mainstay` costs as much again as starting a process, and takes memory that no two processes can share. This
//! has only the code of those two jobs, and leaves any other command line to the `mainstay` beside it.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};

use super::feed::Feed;
use super::mcp::bridge;
use crate::config::Places;
use crate::platform::system;

pub fn run() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().collect();
    if let Some(feed) = Feed::plain(&arguments) {
        return feed.run();
    }
    if let Ok(route) = std::env::var(bridge::ROUTE_VARIABLE) {
        return bridge::run(Places::from_environment()?, &route);
    }
    let whole = system::own_path()?;
    let error = Command::new(&whole).args(arguments.iter().skip(1)).exec();
    Err(error).with_context(|| format!("cannot run {whole}"))
}
