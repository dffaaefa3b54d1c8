//! The daemon as a systemd user unit.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use anyhow::{Result, anyhow};
use sd_notify::NotifyState;

use crate::platform::service::{self, AfterLogout};
use crate::platform::system;
use crate::util::files;

pub const MANAGER: &str = "systemd";
/// How a file of Mainstay's own begins.
pub const HEADING: &str = "# Written by `mainstay service install`.";
/// Whether the manager never gives up on a service that fails.
pub const RETRIES_FOR_EVER: bool = false;

const UNIT: &str = "mainstay.service";

pub fn file(home: &Path) -> PathBuf {
    let config = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    config.unwrap_or_else(|| home.join(".config")).join("systemd/user").join(UNIT)
}

/// One word of a unit file.
fn quote(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%").replace('\n', "\\n"))
}

/// The line that names the program.
pub fn start_line(program: &str) -> String {
    format!("ExecStart={} serve --service", quote(program))
}

pub fn text(program: &str, variables: &[(&str, String)]) -> String {
    let variables: String =
        variables.iter().map(|(name, value)| format!("Environment={}\n", quote(&format!("{name}={value}")))).collect();
    // `mixed` lets the daemon stop its children in order, and `continue` keeps one child's memory from ending them all.
    format!(
        "{HEADING}\n[Unit]\nDescription=Mainstay, the supervisor of coding agents' tools\n\n[Service]\nType=notify\n{}\n{variables}\
         Restart=on-failure\nKillMode=mixed\nOOMPolicy=continue\nTimeoutStopSec=20\n\n[Install]\nWantedBy=default.target\n",
        start_line(program)
    )
}

/// Runs one of systemd's programs. `None` if it is not installed.
fn systemd(program: &str, arguments: &[&str]) -> Option<Result<String>> {
    let mut command = Command::new(program);
    command.args(arguments);
    // Agents start Mainstay without this variable, by which systemd is found.
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        command.env("XDG_RUNTIME_DIR", format!("/run/user/{}", system::user_id()));
    }
    service::run(command)
}

fn systemctl(arguments: &[&str]) -> Result<()> {
    let outcome = systemd("systemctl", &[&["--user"], arguments].concat());
    outcome.unwrap_or_else(|| Err(anyhow!("there is no systemctl on PATH"))).map(drop)
}

/// Says whether there was a `systemd-analyze` to ask.
pub fn verify(draft: &Path) -> Result<bool> {
    Ok(systemd("systemd-analyze", &["--user", "verify", &draft.to_string_lossy()]).transpose()?.is_some())
}

/// Has the daemon started at each login, and not now.
pub fn enable() -> Result<()> {
    systemctl(&["daemon-reload"]).and_then(|()| systemctl(&["enable", UNIT]))
}

pub fn is_enabled() -> bool {
    systemctl(&["is-enabled", UNIT]).is_ok()
}

/// Turns lingering on. Without it, systemd ends a user's services with their last login.
pub fn after_logout() -> AfterLogout {
    let lingering = systemd("loginctl", &["--no-ask-password", "enable-linger", &system::user_id().to_string()])
        .unwrap_or_else(|| Err(anyhow!("there is no loginctl on PATH")));
    let sentence = match &lingering {
        Ok(_) => "It keeps running when you log out; `loginctl disable-linger` undoes that.".to_owned(),
        Err(why) => format!(
            "It ends, with its detached agents, when you log out: {why}. `sudo loginctl enable-linger $USER` mends that."
        ),
    };
    AfterLogout { keeps_running: lingering.is_ok(), sentence }
}

/// Says whether the daemon is up. systemd waits for that itself.
pub fn start(_file: &Path, _is_up: impl Fn() -> bool) -> bool {
    systemctl(&["start", UNIT]).is_ok()
}

/// A daemon that runs goes on.
pub fn remove(file: &Path) -> io::Result<()> {
    // Where systemd does not answer, removing the link below disables the unit just as well.
    let _ = systemctl(&["disable", UNIT]);
    for file in [&file.with_file_name("default.target.wants").join(UNIT), file] {
        files::optional(fs::remove_file(file))?;
    }
    // A manager that misses this reads its units again at the next login.
    let _ = systemctl(&["daemon-reload"]);
    Ok(())
}

pub fn announce_ready() {
    announce(NotifyState::Ready);
}

pub fn announce_stopping() {
    announce(NotifyState::Stopping);
}

fn announce(state: NotifyState) {
    // A manager that cannot be told finds out by its own timeouts.
    let _ = sd_notify::notify(&[state]);
}
