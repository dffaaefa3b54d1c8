//! The daemon as a launchd agent.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::formats::plist::{self, FILE, LABEL};
pub use super::formats::plist::{HEADING, start_line, text};
use crate::platform::service::{self, AfterLogout};
use crate::platform::system;
use crate::util::files;

pub const MANAGER: &str = "launchd";
/// Whether the manager never gives up on a service that fails.
pub const RETRIES_FOR_EVER: bool = true;

/// A daemon listens before it does anything slow but migrate its database.
const START_PATIENCE: Duration = Duration::from_secs(10);
const START_CHECK: Duration = Duration::from_millis(25);

pub fn file(home: &Path) -> PathBuf {
    home.join(FILE)
}

/// It exists only while the user is logged in at the screen.
fn domain() -> String {
    format!("gui/{}", system::user_id())
}

fn job() -> String {
    format!("{}/{LABEL}", domain())
}

fn launchctl(arguments: &[&str]) -> Result<String> {
    let mut command = Command::new("/bin/launchctl");
    command.args(arguments);
    service::run(command).unwrap_or_else(|| Err(anyhow!("/bin/launchctl cannot be run")))
}

/// Says whether there was a `plutil` to ask.
pub fn verify(draft: &Path) -> Result<bool> {
    let mut command = Command::new("/usr/bin/plutil");
    command.arg("-lint").arg(draft);
    Ok(service::run(command).transpose()?.is_some())
}

/// Has the daemon started at each login, and not now. The file sees to that, unless the job has once been disabled.
pub fn enable() -> Result<()> {
    launchctl(&["enable", &job()]).map(drop)
}

pub fn is_enabled() -> bool {
    launchctl(&["print-disabled", &domain()]).is_ok_and(|listing| !plist::is_disabled(&listing))
}

pub fn after_logout() -> AfterLogout {
    AfterLogout { keeps_running: false, sentence: "It ends, with its detached agents, when you log out.".into() }
}

/// Says whether the daemon is up. launchd does not know when that is, so `is_up` is asked.
pub fn start(file: &Path, is_up: impl Fn() -> bool) -> bool {
    // One at a time, or a caller could unload the job that another has just started.
    let Ok(_turn) = File::open(file).and_then(|turn| turn.lock().map(|()| turn)) else { return false };
    if is_up() {
        return true;
    }
    // launchd reads the file only when it loads the job, and holds back one that it has started in the last 10 s.
    // This fails if the job is not loaded.
    let _ = launchctl(&["bootout", &job()]);
    if launchctl(&["bootstrap", &domain(), &file.to_string_lossy()]).is_err() {
        return false;
    }
    let deadline = Instant::now() + START_PATIENCE;
    while !is_up() && Instant::now() < deadline {
        std::thread::sleep(START_CHECK);
    }
    is_up()
}

/// A daemon that runs goes on, so the job is not unloaded. Once the daemon is shut down, launchd leaves it so.
pub fn remove(file: &Path) -> io::Result<()> {
    files::optional(fs::remove_file(file)).map(drop)
}

/// launchd takes no such messages.
pub fn announce_ready() {}

pub fn announce_stopping() {}
