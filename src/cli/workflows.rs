//! The `workflows` commands.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::Value;
use tokio::signal::unix::{SignalKind, signal};

use super::client::{Client, absolute, encode};
use super::events::Follower;
use super::output::{self, BAD, BOLD, DIM, GOOD, PLAIN, Table, WARN, styled, word};
use super::pick::{self, Candidate};
use super::sessions::{chosen_mode, questions};
use super::{launch, spend};
use crate::config::Places;
use crate::config::mode::Mode;
use crate::domain::workflows::{Counts, LogLine, Status};
use crate::wire::Empty;
use crate::wire::cost::KnownCost;
use crate::wire::events::{self as types, Envelope};
use crate::wire::workflows::{NewWorkflow, Workflow, WorkflowAnswer, WorkflowCall, WorkflowDetails, WorkflowList};

/// After this much silence the run is read again, in case its end fell into a gap of the stream.
const SILENCE: Duration = Duration::from_secs(30);
/// How often in a row the daemon may be lost before it has said anything of the run.
const MOST_LOSSES: usize = 5;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a script that hands work to agents, and print its result
    Run {
        file: PathBuf,
        /// JSON for the script
        #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Value>(text))]
        args: Option<Value>,
        /// Reuse the calls of this earlier run that have not changed
        #[arg(long, value_name = "RUN")]
        resume: Option<String>,
        /// How much its agents may do [default: that of a new session, or of the workflow that is resumed]
        #[arg(long)]
        mode: Option<Mode>,
        /// Stop it and all of its agents when they have cost this many dollars
        #[arg(long, value_name = "USD", value_parser = spend::parse_dollars)]
        max_cost: Option<f64>,
        /// Print the run's id, and leave it running
        #[arg(short, long)]
        detach: bool,
    },
    /// Show the latest runs
    List,
    /// Show a run's agents, log and result
    Show { id: String },
    /// Stop a run and its agents
    Stop { id: String },
}

/// What `run --json` prints.
#[derive(Serialize)]
struct Report<'a> {
    id: &'a str,
    status: Status,
    /// Left out with `--detach`.
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    #[serde(flatten)]
    cost: KnownCost,
}

pub async fn run(places: &Places, command: Command, json: bool) -> Result<()> {
    let client = launch::daemon(places)?;
    match command {
        Command::List => list(&client.get("/workflows").await?, json),
        Command::Show { id } => show(&client.get(&route(&find(&client, &id).await?)).await?, json),
        Command::Stop { id } => {
            let answer = stop(&client, &find(&client, &id).await?).await?;
            output::report(json, &answer, format!("The run has ended as {}.", word(answer.workflow.status)))
        }
        Command::Run { file, args, resume, mode, max_cost, detach } => {
            let resume = match resume {
                Some(id) => Some(find(&client, &id).await?),
                None => None,
            };
            // A resumed workflow keeps its mode.
            let permission_mode = if resume.is_some() { mode } else { chosen_mode(mode, &std::env::current_dir()?)? };
            let file = absolute(&file)?.into();
            let cwd = Some(absolute(".".as_ref())?.into());
            let new = NewWorkflow { file, cwd, args, resume, permission_mode, max_cost_usd: max_cost };
            let WorkflowAnswer { workflow } = client.submit("/workflows", &new).await?;
            if detach {
                let report = Report {
                    id: &workflow.id,
                    status: workflow.status,
                    result: None,
                    error: None,
                    cost: workflow.cost,
                };
                return output::report(json, &report, &workflow.id);
            }
            let progress = Progress { id: workflow.id, ..Progress::default() };
            conclude(&progress.follow(places, client).await?, json)
        }
    }
}

fn route(id: &str) -> String {
    format!("/workflows/{}", encode(id))
}

/// A workflow that is too old to be listed is still found by its whole id.
async fn find(client: &Client, id: &str) -> Result<String> {
    if client.get::<WorkflowDetails>(&route(id)).await.is_ok() {
        return Ok(id.to_owned());
    }
    let WorkflowList { workflows, .. } = client.get("/workflows").await?;
    pick::one("workflow", id, workflows.into_iter().map(|workflow| Candidate { id: workflow.id, alias: None }))
}

async fn stop(client: &Client, id: &str) -> Result<WorkflowAnswer> {
    client.submit(&format!("{}/stop", route(id)), &Empty {}).await
}

fn result_text(workflow: &Workflow) -> Result<String> {
    match &workflow.result {
        Some(Value::String(text)) => Ok(text.clone()),
        other => Ok(serde_json::to_string_pretty(other)?),
    }
}

fn conclude(workflow: &Workflow, json: bool) -> Result<()> {
    let is_completed = workflow.status == Status::Completed;
    let error = workflow.error.as_deref();
    if json || is_completed {
        let result = Some(workflow.result.as_ref().unwrap_or(&Value::Null));
        let report = Report { id: &workflow.id, status: workflow.status, result, error, cost: workflow.cost };
        output::report(json, &report, result_text(workflow)?)?;
    }
    if is_completed {
        return Ok(());
    }
    let why = error.unwrap_or("the run was stopped");
    if workflow.agents.done + workflow.agents.reused > 0 {
        bail!("{why}\n`--resume {}` reuses the calls that have finished.", workflow.id);
    }
    bail!("{why}")
}

fn list(answer: &WorkflowList, json: bool) -> Result<()> {
    if json || answer.workflows.is_empty() {
        return output::report(json, answer, "No workflow has run. `mainstay workflows run FILE` runs one.");
    }
    let mut table = Table::new(&["ID", "NAME", "STATUS", "AGENTS", "TOKENS", "COST", "AGE", ""]);
    for workflow in &answer.workflows {
        let status = word(workflow.status);
        let note = if workflow.status == Status::Running { &workflow.phase } else { &workflow.error };
        table.row([
            (PLAIN, workflow.id.clone()),
            (PLAIN, workflow.name.clone()),
            (output::tone(&status), status),
            (PLAIN, counts(workflow.agents)),
            (PLAIN, workflow.total_tokens.to_string()),
            (PLAIN, spend::marked(workflow.cost)),
            (PLAIN, output::age(workflow.created_at)),
            (DIM, note.clone().unwrap_or_default()),
        ]);
    }
    output::print(table.render(true))
}

fn counts(Counts { done, running, failed, reused }: Counts) -> String {
    let mut text = format!("{done} done");
    for (count, state) in [(running, "running"), (failed, "failed"), (reused, "reused")] {
        if count > 0 {
            text += &format!(", {count} {state}");
        }
    }
    text
}

fn call_line(call: &WorkflowCall) -> (anstyle::Style, String) {
    let status = word(call.status);
    let (style, state) = if call.reused == Some(true) {
        (DIM, "reused")
    } else if call.status == Status::Completed {
        (GOOD, "done")
    } else {
        (output::tone(&status), status.as_str())
    };
    (style, format!("{state:8}{}", call.label))
}

fn show(details: &WorkflowDetails, json: bool) -> Result<()> {
    if json {
        return output::json(details);
    }
    let workflow = &details.workflow;
    let status = word(workflow.status);
    let mut facts = vec![counts(workflow.agents), format!("{} tokens", workflow.total_tokens)];
    facts.extend(workflow.cost.cost_usd.map(|_| spend::marked(workflow.cost)));
    facts.push(workflow.file.display().to_string());
    output::print(format!(
        "{}  {}  {}\n",
        styled(BOLD, &workflow.name),
        styled(output::tone(&status), &status),
        styled(DIM, facts.join(" · "))
    ))?;
    let mut table = Table::new(&["PHASE", "SESSION", "AGENT"]);
    for call in &details.calls {
        table.row([
            (PLAIN, call.phase.clone().unwrap_or_default()),
            (DIM, call.session_id.clone().unwrap_or_default()),
            call_line(call),
        ]);
    }
    output::print(format!("\n{}\n", table.render(true)))?;
    for line in &details.log {
        output::say(&line.text)?;
    }
    if workflow.status == Status::Completed {
        output::say(format!("\n{}", result_text(workflow)?))?;
    } else if let Some(error) = &workflow.error {
        output::print(styled(BAD, error) + "\n")?;
    }
    Ok(())
}

/// What has been shown of a workflow, so that a new daemon's account of it adds only what is new.
#[derive(Default)]
struct Progress {
    id: String,
    phase: String,
    lines: usize,
    calls: HashMap<String, String>,
    /// Its agents and their subagents, whose questions are the user's to answer.
    sessions: HashSet<String>,
    losses: usize,
}

impl Progress {
    fn enter(&mut self, phase: Option<&str>) {
        if let Some(phase) = phase.filter(|phase| *phase != self.phase) {
            self.phase = phase.to_owned();
            output::aside(BOLD, phase);
        }
    }

    fn call(&mut self, call: &WorkflowCall) {
        let is_running = call.status == Status::Running;
        if let Some(session) = &call.session_id {
            self.sessions.insert(session.clone());
        } else if is_running {
            // It has not begun.
            return;
        }
        let (style, line) = call_line(call);
        if self.calls.insert(call.key.clone(), line.clone()).as_ref() != Some(&line) {
            output::aside(if is_running { DIM } else { style }, format!("  {line}"));
        }
    }

    fn log(&mut self, line: &LogLine) {
        self.lines += 1;
        output::aside(PLAIN, format!("  {}", line.text));
    }

    /// Returns the workflow once it has ended.
    async fn follow(mut self, places: &Places, mut client: Client) -> Result<Workflow> {
        let mut interrupts = signal(SignalKind::interrupt())?;
        output::aside(DIM, format!("Run {}", self.id));
        loop {
            let seen = tokio::select! {
                seen = self.watch(&client) => seen,
                _ = interrupts.recv() => return Ok(stop(&client, &self.id).await?.workflow),
            };
            match seen {
                Ok(Some(workflow)) => return Ok(workflow),
                Err(error) if self.losses >= MOST_LOSSES => return Err(error),
                // The pointer outlasts a crash, and not a shutdown.
                _ if !places.socket_pointer().exists() => {
                    bail!("the daemon was shut down. The run goes on when it starts again")
                }
                _ => {
                    self.losses += 1;
                    client = launch::daemon(places)?;
                }
            }
        }
    }

    /// Catches up, and follows the stream. `None` asks for another round.
    async fn watch(&mut self, client: &Client) -> Result<Option<Workflow>> {
        let WorkflowDetails { cursor, workflow, calls, log } = client.get(&route(&self.id)).await?;
        self.losses = 0;
        for call in &calls {
            if !self.calls.contains_key(&call.key) {
                self.enter(call.phase.as_deref());
            }
            self.call(call);
        }
        self.enter(workflow.phase.as_deref());
        for line in log.iter().skip(self.lines) {
            self.log(line);
        }
        if workflow.status != Status::Running {
            return Ok(Some(workflow));
        }
        let mut follower = Follower::after(client, &cursor).await?;
        let events = async {
            while let Some(event) = follower.next().await {
                match event.data_of(types::WORKFLOW_CHANGED) {
                    Some(WorkflowAnswer { workflow }) if workflow.id == self.id => {
                        if workflow.status != Status::Running {
                            return;
                        }
                        self.enter(workflow.phase.as_deref());
                    }
                    _ => self.show(&event),
                }
            }
            output::aside(WARN, "The daemon has ended.");
        };
        // However the wait ends, the next round reads the workflow again.
        let _ = tokio::time::timeout(SILENCE, events).await;
        Ok(None)
    }

    /// Shows an event, if it is about the workflow's calls, its log or its sessions.
    fn show(&mut self, event: &Envelope<Value>) {
        if let Some(change) = event.data_of(types::WORKFLOW_CALL)
            && change.workflow_id == self.id
        {
            self.call(&change.call);
        } else if let Some(logged) = event.data_of(types::WORKFLOW_LOG)
            && logged.workflow_id == self.id
        {
            self.log(&logged.line);
        } else if let Some(created) = event.data_of(types::SESSION_CREATED)
            && created.session.row.parent_session_id.as_ref().is_some_and(|parent| self.sessions.contains(parent))
        {
            self.sessions.insert(created.session.row.id);
        } else if let Some(request) = event.data_of(types::USER_INPUT_REQUESTED)
            && let Some(session) = &event.session_id
            && self.sessions.contains(session)
        {
            questions::hint(session, &request);
        }
    }
}
