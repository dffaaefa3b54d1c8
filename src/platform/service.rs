//! The daemon as a service of its user: a systemd unit on Linux, and a launchd agent on macOS.

use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, anyhow};

pub use super::os::service::{
    HEADING, MANAGER, RETRIES_FOR_EVER, after_logout, announce_ready, announce_stopping, enable, file, is_enabled,
    remove, start, start_line, text, verify,
};

const TIMEOUT: Duration = Duration::from_secs(30);

/// Whether the service outlasts its user's login, and a sentence that says so.
pub struct AfterLogout {
    pub keeps_running: bool,
    pub sentence: String,
}

/// Runs one of the manager's programs, and returns all that it printed. `None` if it is not installed.
pub(super) fn run(mut command: Command) -> Option<Result<String>> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let shown = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    let (mut output, writer) = io::pipe().ok()?;
    let mut child = command.stdin(Stdio::null()).stdout(writer.try_clone().ok()?).stderr(writer).spawn().ok()?;
    // It holds the pipe open.
    drop(command);
    let (sender, said) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let mut text = String::new();
        sender.send(output.read_to_string(&mut text).map_or_else(|error| error.to_string(), |_| text))
    });
    let printed = said
        .recv_timeout(TIMEOUT)
        .unwrap_or_else(|_| child.kill().map_or_else(|error| error.to_string(), |()| "it timed out".into()));
    if child.wait().is_ok_and(|status| status.success()) {
        return Some(Ok(printed));
    }
    Some(Err(anyhow!("`{shown}` failed: {}", printed.trim())))
}
