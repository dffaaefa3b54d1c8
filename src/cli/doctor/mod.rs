//! `doctor`: what this machine and this configuration can and cannot do. It starts no daemon.

mod setup;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use serde::Serialize;

use super::agents::bundles;
use super::client::Client;
use super::output::{self, BAD, GOOD, PLAIN, Table, WARN};
use super::{Reported, launch};
use crate::config::{Config, Places};
use crate::daemon::check_server_directory;
use crate::domain::plugins::runtime::{Node, Runtime};
use crate::domain::supervision::State;
use crate::http::Overview;
use crate::platform::sandbox::{Guarantee, Support};
use crate::platform::{CONVENTIONS, Spawner, link, login_shell, system};
use crate::store::ledger::Ledger;
use crate::store::{Database, formats};

const MOST_ROWS_NAMED: usize = 20;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Warn,
    Fail,
}

impl Status {
    pub fn cell(self) -> (anstyle::Style, String) {
        let (style, word) = match self {
            Self::Ok => (GOOD, "ok"),
            Self::Warn => (WARN, "warn"),
            Self::Fail => (BAD, "fail"),
        };
        (style, word.to_owned())
    }
}

#[derive(Serialize)]
struct Check {
    name: String,
    status: Status,
    detail: String,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    checks: Vec<Check>,
    agent_plugins: Vec<bundles::Health>,
}

impl Report {
    fn add(&mut self, name: impl Into<String>, status: Status, detail: impl Into<String>) {
        self.checks.push(Check { name: name.into(), status, detail: detail.into() });
    }

    fn has_failure(&self) -> bool {
        self.checks.iter().any(|check| check.status == Status::Fail)
            || self.agent_plugins.iter().any(|row| row.health == Status::Fail)
    }

    fn node(&mut self, found: Result<Node>) -> Option<PathBuf> {
        let path = found.as_ref().ok().map(|node| node.path.clone());
        self.outcome("node", found.map(|node| format!("{} at {}", node.version, node.path.display())));
        path
    }

    fn outcome(&mut self, name: &str, outcome: Result<String>) {
        match outcome {
            Ok(detail) => self.add(name, Status::Ok, detail),
            Err(error) => self.add(name, Status::Fail, format!("{error:#}")),
        }
    }
}

fn damaged_rows(places: &Places) -> Result<Vec<String>> {
    if !places.database().exists() {
        return Ok(Vec::new());
    }
    let database = Database::peek(&places.database())?;
    // One in an earlier format lacks tables, until a daemon has migrated it.
    if database.is_current()? { formats::damaged_rows(&database) } else { Ok(Vec::new()) }
}

pub async fn run(places: &Places, json: bool) -> Result<()> {
    let mut report = Report::default();
    let (config, problems) = Config::load(places);
    if let Some(caveat) = CONVENTIONS.caveat {
        report.add("system", Status::Warn, caveat);
    }
    let guarantees = sandbox(&mut report, places, &config);
    if crate::platform::small_keeper().is_none() {
        let cost = "no matching mainstay-keeper is beside this program, so each child costs more memory. Install it";
        report.add("keeper", Status::Warn, cost);
    }
    if link::beside(system::own_path()?.as_ref()).is_none() {
        let cost = "no mainstay-link is beside this program, so hooks are slower and bridges larger. Install it";
        report.add("link", Status::Warn, cost);
    }
    let spawner = Spawner::install()?;
    let node = node(&mut report, places, &config, &spawner).await;
    if Support::detect().is_available() {
        try_sandbox(&mut report, &config, &spawner, node.as_deref(), &guarantees).await;
    }
    for problem in &problems {
        report.add("configuration", Status::Fail, problem);
    }
    if problems.is_empty() {
        report.add(
            "configuration",
            Status::Ok,
            format!("valid, in {}; MCP servers: {}", places.config.display(), config.servers().len()),
        );
    }
    database(&mut report, places);
    if let Err(error) = setup::check(&mut report, places, &config) {
        report.outcome("set-up", Err(error));
    }
    if let Err(error) = daemon(&mut report, places, &problems).await {
        report.outcome("daemon", Err(error));
    }

    report.agent_plugins = bundles::health(places);
    if json {
        output::json(&report)?;
    } else {
        let mut table = Table::new(&["CHECK", "RESULT", ""]);
        for Check { name, status, detail } in &report.checks {
            table.row([(PLAIN, name.clone()), status.cell(), (PLAIN, detail.clone())]);
        }
        output::print(table.render(false) + &bundles::health_section(&report.agent_plugins))?;
    }
    if report.has_failure() {
        bail!(Reported);
    }
    Ok(())
}

fn database(report: &mut Report, places: &Places) {
    match damaged_rows(places) {
        Ok(damaged) if !damaged.is_empty() => {
            let named = damaged.iter().take(MOST_ROWS_NAMED).cloned().collect::<Vec<_>>().join("; ");
            let detail = format!(
                "rows that cannot be read, and are left out: {}. {named}. A backup of {} may have them whole",
                damaged.len(),
                places.database().display()
            );
            report.add("database", Status::Warn, detail);
        }
        checked => report.outcome("database", checked.map(|_| places.database().display().to_string())),
    }
    if let Err(error) = Ledger::peek(&places.ledger()) {
        let advice = "Restore it from a backup, or move it away to count again from the transcripts that are left";
        report.add("spend", Status::Fail, format!("{error:#}. {advice}"));
    }
}

fn sandbox(report: &mut Report, places: &Places, config: &Config) -> Vec<Guarantee> {
    let support = Support::detect();
    if support.is_available() {
        let guarantees = support.guarantees();
        for part in &guarantees {
            let status = if part.holds { Status::Ok } else { Status::Warn };
            report.add(format!("sandbox {}", part.name), status, &part.detail);
        }
        return guarantees;
    }
    let lack = Support::LACK;
    if config.settings.allow_unsandboxed_plugins {
        let detail = format!("{lack}, and allow_unsandboxed_plugins lets plugins run with all your rights");
        report.add("sandbox", Status::Warn, detail);
    } else {
        let fix = format!("set allow_unsandboxed_plugins = true in {}", places.settings().display());
        report.add(
            "sandbox",
            Status::Fail,
            format!("{lack}, so plugins will not start. To run them unconfined, {fix}"),
        );
    }
    Vec::new()
}

async fn try_sandbox(
    report: &mut Report,
    config: &Config,
    spawner: &Spawner,
    node: Option<&Path>,
    guarantees: &[Guarantee],
) {
    const NAME: &str = "sandbox trial";
    let Some(node) = node else { return report.add(NAME, Status::Warn, "it was not tried, since that takes Node") };
    let outcome = Support::detect().try_out(spawner, node, config.plugin_environment(&[]), guarantees).await;
    report.outcome(NAME, outcome.map(|()| "Node ran in the sandbox, and was refused what it should be".into()));
}

/// Looks where the daemon does. With none running, `serve` would use this environment and `start` the login shell's.
async fn node(report: &mut Report, places: &Places, config: &Config, spawner: &Spawner) -> Option<PathBuf> {
    if let Ok(Some(client)) = Client::find(places) {
        return report.node(client.get("/node").await);
    }
    let runtime = Runtime::new(places.clone().into(), spawner.clone());
    let within = async |environment| {
        let mut config = config.clone();
        config.environment = environment;
        runtime.node(&config).await
    };
    let path = report.node(within(std::env::vars_os().collect()).await);
    let login = login_shell::environment(spawner, &launch::base_environment()).await.map_err(|why| anyhow!(why));
    if let Err(error) = async { within(login?).await }.await {
        report.add(
            "login shell",
            Status::Warn,
            format!("a daemon in the background takes its environment from there: {error:#}"),
        );
    }
    path
}

async fn daemon(report: &mut Report, places: &Places, reported: &[String]) -> Result<()> {
    let Some(client) = Client::find(places)? else {
        check_server_directory(&places.run)?;
        report.add("daemon", Status::Ok, "not running; commands that need it start it");
        return Ok(());
    };
    let Overview { daemon, children, problems, .. } = client.get("/supervisor").await?;
    report.add("daemon", Status::Ok, format!("version {}, pid {}, {}", daemon.version, daemon.pid, daemon.endpoint));
    if let Some(notice) = super::lifecycle::outdated(places) {
        report.add("version", Status::Warn, notice);
    }
    for problem in problems.iter().filter(|problem| !reported.contains(problem)) {
        report.add("daemon", Status::Warn, problem);
    }
    let mut troubled: Vec<_> =
        children.iter().filter(|child| child.state == State::Failed || child.attention.is_some()).collect();
    // A server is named once, by the instance that is worst off.
    troubled.sort_by_key(|child| (child.known_as(), child.state != State::Failed, child.last_exit.is_none()));
    troubled.dedup_by_key(|child| child.known_as());
    for child in troubled {
        // A probe is an extra, whose last good reading stays, and a first start may only be slow.
        let is_mild = child.kind == "probe" || child.state == State::Starting && child.recent_failures.is_empty();
        report.add(child.known_as().as_str(), if is_mild { Status::Warn } else { Status::Fail }, child.trouble());
    }
    Ok(())
}
