//! Commands about bundles as files: `agents register`, `coverage`, and their section of `doctor`.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::agents::coverage::{self, Claim, Claims};
use crate::agents::kinds::{Kind, Kinds, MANIFEST};
use crate::agents::probes::{self, Presence, Probe};
use crate::agents::scaffold;
use crate::cli::doctor::Status;
use crate::cli::output::{self, BOLD, DIM, GOOD, PLAIN, Table, WARN, styled};
use crate::config::Places;

/// What each command prints as JSON.
#[derive(Serialize)]
#[serde(untagged)]
enum Report<'a> {
    Registered { kind: &'a str, directory: &'a Path },
    Checked { valid: &'a [&'a str], invalid: Vec<InvalidBundle<'a>> },
    Coverage { agents: Vec<Coverage<'a>> },
}

#[derive(Serialize)]
struct InvalidBundle<'a> {
    manifest: String,
    error: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Coverage<'a> {
    kind: &'a str,
    built_in: bool,
    concerns: Claims,
    lifecycle: Claims,
}

impl<'a> Coverage<'a> {
    fn of(kind: &'a Kind) -> Self {
        Self {
            kind: kind.name(),
            built_in: kind.is_built_in(),
            concerns: coverage::concerns(kind),
            lifecycle: coverage::lifecycle(kind),
        }
    }
}

pub fn load(places: &Places) -> Kinds {
    Kinds::load(places, &std::env::vars_os().collect())
}

pub fn register(places: &Places, kind: &str, json: bool) -> Result<()> {
    let folder = scaffold::register(&places.agents, kind)?;
    if json {
        return output::json(&Report::Registered { kind, directory: &folder });
    }
    output::say(format!(
        "registered `{kind}` at {}\nedit agent.toml and README.md, then run `mainstay agents register --check`",
        folder.display()
    ))
}

pub fn check_all(places: &Places, json: bool) -> Result<()> {
    let kinds = load(places);
    let valid: Vec<_> = kinds.bundles().map(|kind| kind.name()).collect();
    if json {
        let invalid: Vec<_> = kinds
            .invalid
            .iter()
            .map(|invalid| InvalidBundle { manifest: invalid.manifest.display().to_string(), error: &invalid.error })
            .collect();
        output::json(&Report::Checked { valid: &valid, invalid })?;
    } else if kinds.invalid.is_empty() {
        output::say(format!("{} agent plugin(s) valid", valid.len()))?;
    }
    kinds.require_all_valid()
}

pub fn coverage(places: &Places, json: bool) -> Result<()> {
    let kinds = load(places);
    if json {
        let agents = kinds.all().map(|kind| Coverage::of(kind)).collect();
        return output::json(&Report::Coverage { agents });
    }
    let matrix = |claims: fn(&Kind) -> Claims| {
        let rows: Vec<_> = kinds.all().map(|kind| (kind.name(), claims(kind))).collect();
        let mut table = Table::new(&["AGENT"].into_iter().chain(rows[0].1.keys().copied()).collect::<Vec<_>>());
        let mark = |claim: &Claim| match claim {
            Claim::Wired | Claim::Native => (GOOD, "✓".to_owned()),
            Claim::Partial | Claim::Derived => (WARN, "~".to_owned()),
            Claim::Unsupported | Claim::Absent => (DIM, "·".to_owned()),
        };
        for (name, claims) in &rows {
            table.row([(PLAIN, (*name).to_owned())].into_iter().chain(claims.values().map(mark)));
        }
        table.render(false)
    };
    let section =
        |title, legend, claims| format!("{}  {}\n{}", styled(BOLD, title), styled(DIM, legend), matrix(claims));
    let concerns = section("COVERAGE", "✓ wired, ~ partial, · unsupported", coverage::concerns);
    output::print(format!("{concerns}\n{}", section("LIFECYCLE", "✓ native, ~ derived, · absent", coverage::lifecycle)))
}

/// A row of the `AGENT PLUGINS` section.
#[derive(Serialize)]
pub struct Health {
    pub health: Status,
    pub agent: String,
    pub status: &'static str,
    pub manifest: String,
    pub detail: String,
}

/// Runs no probe.
pub fn health(places: &Places) -> Vec<Health> {
    let kinds = load(places);
    let environment = std::env::vars_os().collect();
    let mut rows = Vec::new();
    for kind in kinds.bundles() {
        let declared = Probe::ALL.into_iter().filter_map(|probe| Some((probe, probe.argv(kind)?)));
        let probes: Vec<_> =
            declared.map(|(probe, argv)| (probe, argv, probes::presence(kind, argv, &environment))).collect();
        let unavailable: Vec<_> = probes
            .iter()
            .filter(|(.., presence)| *presence != Presence::Executable)
            .map(|(probe, ..)| probe.to_string())
            .collect();
        let (health, status, detail) = if unavailable.is_empty() {
            (Status::Ok, "valid", kind.folder.join(&kind.manifest.setup_doc).display().to_string())
        } else {
            (Status::Warn, "valid; probe unavailable", format!("check {}", unavailable.join(", ")))
        };
        rows.push(Health {
            health,
            agent: kind.name().to_owned(),
            status,
            manifest: kind.folder.join(MANIFEST).display().to_string(),
            detail,
        });
        rows.extend(probes.into_iter().map(|(probe, argv, presence)| Health {
            health: if presence == Presence::Executable { Status::Ok } else { Status::Warn },
            agent: format!("{probe} probe"),
            status: match presence {
                Presence::Executable => "executable",
                Presence::NotExecutable => "not executable",
                Presence::Missing => "missing",
            },
            manifest: String::new(),
            detail: argv.join(" "),
        }));
    }
    rows.extend(kinds.invalid.into_iter().map(|invalid| Health {
        health: Status::Fail,
        agent: invalid.name,
        status: "invalid",
        manifest: invalid.manifest.display().to_string(),
        detail: invalid.error,
    }));
    rows
}

pub fn health_section(rows: &[Health]) -> String {
    let mut table = Table::new(&["", "AGENT", "STATUS", "MANIFEST", "DETAIL"]);
    for Health { health, agent, status, manifest, detail } in rows {
        table.row([
            health.cell(),
            (PLAIN, agent.clone()),
            (PLAIN, (*status).to_owned()),
            (DIM, manifest.clone()),
            (PLAIN, detail.clone()),
        ]);
    }
    if rows.is_empty() {
        String::new()
    } else {
        format!("\n{}\n{}", styled(BOLD, "AGENT PLUGINS"), table.render(false))
    }
}
