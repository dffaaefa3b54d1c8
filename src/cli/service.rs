//! `service install` and `uninstall`: a systemd user unit for the daemon.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Serialize;

use super::client::Client;
use super::output;
use crate::config::Places;
use crate::config::installation::Installation;
use crate::platform::system;
use crate::util::files;

const UNIT: &str = "mainstay.service";
const HEADING: &str = "# Written by `mainstay service install`.";
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Subcommand)]
pub enum Service {
    /// Start the daemon at login, and again if it dies
    Install {
        /// Only print the unit
        #[arg(long)]
        dry_run: bool,
    },
    /// Remove the unit
    Uninstall {
        #[arg(long)]
        dry_run: bool,
    },
}

/// What each command prints as JSON.
#[derive(Serialize)]
#[serde(untagged)]
enum Report<'a> {
    Draft { file: &'a Path, unit: &'a str },
    Installed { file: &'a Path, verified: bool, enabled: bool, lingering: bool },
    Uninstalled { removed: Option<&'a Path> },
}

/// The unit that was installed for this home.
pub fn installed(places: &Places) -> Option<PathBuf> {
    let unit = PathBuf::from(files::read_text(&places.service_pointer(), 8192).ok()?);
    // The user may have put a unit of their own in its place since.
    files::read_text(&unit, 1 << 20).is_ok_and(|text| text.starts_with(HEADING)).then_some(unit)
}

/// One word of a unit file.
fn quote(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%").replace('\n', "\\n"))
}

/// The line that names this program.
pub fn start_line(places: &Places) -> Result<String> {
    Ok(format!("ExecStart={} serve --service", quote(&Installation::of(places).lasting_program()?)))
}

fn text(places: &Places) -> Result<String> {
    let others = std::env::var("TMPDIR").ok().map(|folder| ("TMPDIR", folder));
    let variables: String = Places::moved()
        .chain(others)
        .map(|(name, value)| format!("Environment={}\n", quote(&format!("{name}={value}"))))
        .collect();
    // `mixed` lets the daemon stop its children in order, and `continue` keeps one child's memory from ending them all.
    Ok(format!(
        "{HEADING}\n[Unit]\nDescription=Mainstay, the supervisor of coding agents' tools\n\n[Service]\nType=notify\n{}\n{variables}\
         Restart=on-failure\nKillMode=mixed\nOOMPolicy=continue\nTimeoutStopSec=20\n\n[Install]\nWantedBy=default.target\n",
        start_line(places)?
    ))
}

/// Runs one of systemd's programs. `None` if it is not installed.
fn systemd(program: &str, arguments: &[&str]) -> Option<Result<()>> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    // Agents start Mainstay without this variable, by which systemd is found.
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        command.env("XDG_RUNTIME_DIR", format!("/run/user/{}", system::user_id()));
    }
    let mut child = command.spawn().ok()?;
    let mut stderr = child.stderr.take()?;
    let (sender, said) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let mut text = String::new();
        sender.send(stderr.read_to_string(&mut text).map_or_else(|error| error.to_string(), |_| text))
    });
    let complaint = said
        .recv_timeout(TIMEOUT)
        .unwrap_or_else(|_| child.kill().map_or_else(|error| error.to_string(), |()| "it timed out".into()));
    if child.wait().is_ok_and(|status| status.success()) {
        return Some(Ok(()));
    }
    Some(Err(anyhow!("`{program} {}` failed: {}", arguments.join(" "), complaint.trim())))
}

fn systemctl(arguments: &[&str]) -> Result<()> {
    systemd("systemctl", &[&["--user"], arguments].concat())
        .unwrap_or_else(|| Err(anyhow!("there is no systemctl on PATH")))
}

pub fn is_enabled() -> bool {
    systemctl(&["is-enabled", UNIT]).is_ok()
}

/// Says whether systemd has started this home's daemon.
pub fn start(places: &Places) -> bool {
    installed(places).is_some() && systemctl(&["start", UNIT]).is_ok()
}

pub fn run(places: &Places, command: Service, json: bool) -> Result<()> {
    match command {
        Service::Install { dry_run } => install(places, dry_run, json),
        Service::Uninstall { dry_run } => {
            let unit = uninstall(places, dry_run)?;
            let done = unit
                .as_deref()
                .map(|unit| format!("{} {}.", if dry_run { "Would remove" } else { "Removed" }, unit.display()));
            output::report(
                json,
                &Report::Uninstalled { removed: unit.as_deref() },
                done.as_deref().unwrap_or("No unit is installed."),
            )
        }
    }
}

fn install(places: &Places, dry_run: bool, json: bool) -> Result<()> {
    let config = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let unit = config.unwrap_or_else(|| places.home.join(".config")).join("systemd/user").join(UNIT);
    let text = text(places)?;
    if dry_run {
        return output::report(
            json,
            &Report::Draft { file: &unit, unit: &text },
            format!("# {}\n{text}", unit.display()),
        );
    }
    let is_free = files::optional(files::read_text(&unit, 1 << 20))?.is_none_or(|old| old.starts_with(HEADING));
    ensure!(is_free, "{} is not Mainstay's own, so it has been left as it is", unit.display());
    Installation::of(places).adopt()?;
    let is_verified = verify(&text)?;
    files::write_private(&places.service_pointer(), unit.as_os_str().as_encoded_bytes())?;
    files::rewrite(&unit, text.as_bytes()).with_context(|| format!("cannot write {}", unit.display()))?;
    systemctl(&["daemon-reload"]).and_then(|()| systemctl(&["enable", UNIT])).with_context(|| {
        format!(
            "{} is written but not enabled, so the daemon is not started at login. Run `mainstay service install` \
             again once systemd answers, or `mainstay service uninstall`",
            unit.display()
        )
    })?;
    let next = if Client::find(places)?.is_some() {
        "`mainstay restart` moves the daemon into it"
    } else {
        "`mainstay start` starts it"
    };
    let lingering = linger();
    let after_logout = match &lingering {
        Ok(()) => "It keeps running when you log out; `loginctl disable-linger` undoes that.".to_owned(),
        Err(why) => format!(
            "It ends, with its detached agents, when you log out: {why}. `sudo loginctl enable-linger $USER` mends that."
        ),
    };
    let answer = Report::Installed { file: &unit, verified: is_verified, enabled: true, lingering: lingering.is_ok() };
    output::report(json, &answer, format!("Installed {}. {next}.\n{after_logout}", unit.display()))
}

/// Without this, systemd ends a user's services with their last login.
fn linger() -> Result<()> {
    let user = system::user_id().to_string();
    systemd("loginctl", &["--no-ask-password", "enable-linger", &user])
        .unwrap_or_else(|| Err(anyhow!("there is no loginctl on PATH")))
}

/// Says whether there was a `systemd-analyze` to ask.
fn verify(text: &str) -> Result<bool> {
    let scratch = tempfile::tempdir()?;
    let draft = scratch.path().join(UNIT);
    fs::write(&draft, text)?;
    Ok(systemd("systemd-analyze", &["--user", "verify", &draft.to_string_lossy()]).transpose()?.is_some())
}

/// Returns the unit's file, if there was one. A daemon that runs goes on.
pub fn uninstall(places: &Places, dry_run: bool) -> Result<Option<PathBuf>> {
    let unit = installed(places);
    if let Some(unit) = unit.as_deref().filter(|_| !dry_run) {
        // Where systemd does not answer, removing the link below disables the unit just as well.
        let _ = systemctl(&["disable", UNIT]);
        let remove = |file: &Path| {
            files::optional(fs::remove_file(file)).with_context(|| format!("cannot remove {}", file.display()))
        };
        for file in [unit.with_file_name("default.target.wants").join(UNIT), unit.to_owned(), places.service_pointer()]
        {
            remove(&file)?;
        }
        // A manager that misses this reads its units again at the next login.
        let _ = systemctl(&["daemon-reload"]);
    }
    Ok(unit)
}
