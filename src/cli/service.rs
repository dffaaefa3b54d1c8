//! `service install` and `uninstall`: a systemd unit or a launchd agent for the daemon.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::client::Client;
use super::output;
use crate::config::Places;
use crate::config::installation::Installation;
use crate::platform::service::{self as manager, AfterLogout, HEADING, MANAGER};
use crate::util::files;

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

/// The line that names this program.
pub fn start_line(places: &Places) -> Result<String> {
    Ok(manager::start_line(&Installation::of(places).lasting_program()?))
}

fn text(places: &Places) -> Result<String> {
    let others = std::env::var("TMPDIR").ok().map(|folder| ("TMPDIR", folder));
    let variables: Vec<_> = Places::moved().chain(others).collect();
    Ok(manager::text(&Installation::of(places).lasting_program()?, &variables))
}

/// Says whether the service manager has started this home's daemon.
pub fn start(places: &Places) -> bool {
    installed(places).is_some_and(|unit| manager::start(&unit, || matches!(Client::find(places), Ok(Some(_)))))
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
    let unit = manager::file(&places.home);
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
    let is_verified = verify(&unit, &text)?;
    files::write_private(&places.service_pointer(), unit.as_os_str().as_encoded_bytes())?;
    files::rewrite(&unit, text.as_bytes()).with_context(|| format!("cannot write {}", unit.display()))?;
    manager::enable().with_context(|| {
        format!(
            "{} is written but not enabled, so the daemon is not started at login. Run `mainstay service install` \
             again once {MANAGER} answers, or `mainstay service uninstall`",
            unit.display()
        )
    })?;
    let next = if Client::find(places)?.is_some() {
        "`mainstay restart` moves the daemon into it"
    } else {
        "`mainstay start` starts it"
    };
    let AfterLogout { keeps_running, sentence } = manager::after_logout();
    let answer = Report::Installed { file: &unit, verified: is_verified, enabled: true, lingering: keeps_running };
    output::report(json, &answer, format!("Installed {}. {next}.\n{sentence}", unit.display()))
}

/// Says whether there was a program to ask.
fn verify(unit: &Path, text: &str) -> Result<bool> {
    let scratch = tempfile::tempdir()?;
    let draft = scratch.path().join(unit.file_name().unwrap_or_default());
    fs::write(&draft, text)?;
    manager::verify(&draft)
}

/// Returns the unit's file, if there was one. A daemon that runs goes on.
pub fn uninstall(places: &Places, dry_run: bool) -> Result<Option<PathBuf>> {
    let unit = installed(places);
    if let Some(unit) = unit.as_deref().filter(|_| !dry_run) {
        let cannot = |file: &Path| format!("cannot remove {}", file.display());
        manager::remove(unit).with_context(|| cannot(unit))?;
        let pointer = places.service_pointer();
        files::optional(fs::remove_file(&pointer)).with_context(|| cannot(&pointer))?;
    }
    Ok(unit)
}
