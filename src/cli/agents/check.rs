//! `agents check`: the loop in which a bundle is written.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::Value;

use crate::agents::coverage::{self, Claim, count};
use crate::agents::kinds::{self, Kind, MANIFEST};
use crate::agents::probes::{self, Presence, Probe, Prober};
use crate::agents::rimz;
use crate::cli::output::{self, BAD, PLAIN, Table, WARN};
use crate::config::Places;
use crate::config::installation::Installation;
use crate::domain::bundles::replay::{self, Severity};
use crate::domain::spend::reply::Reading;
use crate::platform::{Environment, Spawner};
use crate::util::files;

const REPLAY_LIMIT: u64 = 256 << 20;

#[derive(Serialize)]
struct Report<'a> {
    kind: &'a str,
    coverage: Concerns,
    lifecycle: Lifecycle,
    probes: &'a [Checked],
    /// What it takes for a shim that calls `rimz` to reach Mainstay, if it takes anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    rimz: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replay: Option<&'a replay::Report>,
}

#[derive(Serialize)]
struct Concerns {
    wired: usize,
    partial: usize,
    unsupported: usize,
}

#[derive(Serialize)]
struct Lifecycle {
    native: usize,
    derived: usize,
    absent: usize,
}

#[derive(Serialize)]
struct Checked {
    name: String,
    status: &'static str,
    presence: &'static str,
    command: String,
    detail: String,
}

pub async fn run(
    places: &Places,
    name: &str,
    spend_file: Option<&Path>,
    replay_file: Option<&Path>,
    json: bool,
) -> Result<()> {
    kinds::check_name(name)?;
    let kinds = super::bundles::load(places);
    let kind = kinds.require(name)?;
    let unreadable = |file: &Path, error: std::io::Error| anyhow::anyhow!("cannot read {}: {error}", file.display());
    if let Some(file) = spend_file {
        std::fs::File::open(file)
            .and_then(|open| std::io::Read::read(&mut &open, &mut [0]))
            .map_err(|error| unreadable(file, error))?;
    }
    let read = |file| files::read(file, REPLAY_LIMIT).map_err(|error| unreadable(file, error));
    let replayed = replay_file
        .map(read)
        .transpose()?
        .map(|bytes| replay::run(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'), &kind.manifest));

    let prober = Prober { kind, spawner: &Spawner::install()?, environment: &std::env::vars_os().collect() };
    let spend_file = spend_file.map(std::path::absolute).transpose()?;
    let mut probes = Vec::new();
    for (probe, argv) in Probe::ALL.into_iter().filter_map(|probe| Some((probe, probe.argv(kind)?))) {
        probes.push(check(&prober, probe, argv, spend_file.as_deref()).await);
    }

    let rimz = rimz_advice(kind, places, prober.environment)?;
    let concerns = coverage::concerns(kind);
    let lifecycle = coverage::lifecycle(kind);
    let [wired, partial, unsupported] =
        [Claim::Wired, Claim::Partial, Claim::Unsupported].map(|claim| count(&concerns, claim));
    let [native, derived, absent] =
        [Claim::Native, Claim::Derived, Claim::Absent].map(|claim| count(&lifecycle, claim));
    if json {
        output::json(&Report {
            kind: name,
            coverage: Concerns { wired, partial, unsupported },
            lifecycle: Lifecycle { native, derived, absent },
            probes: &probes,
            rimz: rimz.as_deref(),
            replay: replayed.as_ref(),
        })?;
    } else {
        output::say(format!("plugin `{name}`\nmanifest: valid ({})", kind.folder.join(MANIFEST).display()))?;
        output::say(format!("coverage: {wired} wired, {partial} partial, {unsupported} unsupported"))?;
        output::say(format!("lifecycle: {native} native, {derived} derived, {absent} absent"))?;
        output::say(if probes.is_empty() { "probes: none declared" } else { "probes:" })?;
        for Checked { name, status, presence, command, detail } in &probes {
            output::say(format!(
                "  {name}: {status} ({presence}; {command}) — {}",
                crate::util::text::one_line(detail)
            ))?;
        }
        if let Some(advice) = &rimz {
            output::say(format!("rimz: {advice}"))?;
        }
        if let (Some(file), Some(report)) = (replay_file, &replayed) {
            show_replay(file, report)?;
        }
    }
    let is_rejected = replayed.iter().flat_map(|report| &report.rows).any(|row| row.result == Severity::Error);
    ensure!(!is_rejected && probes.iter().all(|probe| probe.status != "failed"), "agent plugin check failed");
    Ok(())
}

fn rimz_advice(kind: &Kind, places: &Places, environment: &Environment) -> Result<Option<String>> {
    let Some(caller) = rimz::caller_in(&kind.folder) else { return Ok(None) };
    let installation = Installation::of(places);
    installation.adopt_if_newer()?;
    let found = match rimz::found_in(environment) {
        Some(program) if program == std::fs::canonicalize(installation.program()?)? => return Ok(None),
        Some(program) => format!("which on your PATH is {}", program.display()),
        None => "which is not on your PATH".to_owned(),
    };
    let folder = places.bundle_commands();
    rimz::link(&folder, &installation)?;
    Ok(Some(format!(
        "{} calls `rimz`, {found}. Its events reach Mainstay when Mainstay starts the agent. \
         To start the agent yourself, first run this, or add it to your profile:\n  export PATH={}:\"$PATH\"",
        caller.strip_prefix(&kind.folder).unwrap_or(&caller).display(),
        shlex::try_quote(&folder.to_string_lossy())?
    )))
}

async fn check(prober: &Prober<'_>, probe: Probe, argv: &[String], spend_file: Option<&Path>) -> Checked {
    let presence = probes::presence(prober.kind, argv, prober.environment);
    let outcome = match (presence, probe, spend_file) {
        (Presence::Missing, ..) => Some(Err("the program does not exist".to_owned())),
        (Presence::NotExecutable, ..) => Some(Err("the program needs `chmod +x`".to_owned())),
        (_, Probe::Spend, None) => None,
        (_, Probe::Spend, Some(file)) => {
            Some(prober.spend(file, &Value::Null).await.map(Reading::from).and_then(|reading| {
                match reading.bad_timestamps.first() {
                    Some(bad) => Err(format!("gave the timestamp {bad:?}, which is not RFC 3339")),
                    None => Ok(format!("{} entries", reading.entries.len())),
                }
            }))
        }
        (_, Probe::Account, _) => Some(prober.account().await.map(|_| "canonical account response".to_owned())),
        (_, Probe::Version, _) => Some(prober.version().await),
    };
    let (status, detail) = match outcome {
        Some(Ok(detail)) => ("ok", detail),
        Some(Err(why)) => ("failed", why),
        None => ("skipped", "pass --spend-file to run it".to_owned()),
    };
    let presence = match presence {
        Presence::Executable => "present, executable",
        Presence::NotExecutable => "present, not executable",
        Presence::Missing => "missing",
    };
    Checked { name: probe.to_string(), status, presence, command: argv.join(" "), detail }
}

fn show_replay(file: &Path, report: &replay::Report) -> Result<()> {
    let mut table = Table::new(&["LINE", "EVENT", "SIGNAL", "STATE", "RESULT"]);
    for row in &report.rows {
        let detail = row.detail.as_deref().unwrap_or_default();
        let result = match row.result {
            Severity::Ok => (PLAIN, "ok".to_owned()),
            Severity::Warning => (WARN, format!("warning: {detail}")),
            Severity::Error => (BAD, format!("error: {detail}")),
        };
        let event = Some(crate::util::text::shorten(&row.event, 40))
            .filter(|event| !event.trim().is_empty())
            .unwrap_or_else(|| "-".into());
        table.row(
            [row.line.to_string(), event, row.signal.to_owned(), row.state.clone()]
                .map(|cell| (PLAIN, cell))
                .into_iter()
                .chain([result]),
        );
    }
    output::say(format!("replay: {}", file.display()))?;
    output::print(table.render(false))?;
    output::say(if report.r#final.is_empty() { "final AgentState: none" } else { "final AgentState:" })?;
    for line in &report.r#final {
        output::say(format!("  {line}"))?;
    }
    Ok(())
}
