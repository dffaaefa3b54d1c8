//! One generation of a workflow's script: its process, and the answers that it is fed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use actix::prelude::*;
use anyhow::{Context as _, Result, bail, ensure};
use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::oneshot;
use tokio_util::codec::FramedRead;

use super::execution::{End, Execution};
use crate::actors::program::{Gone, Program, Stdio};
use crate::actors::registry::Link;
use crate::config::WorkflowSettings;
use crate::domain::supervision::Ending;
use crate::domain::workflows::script::{Said, Told, Work};
use crate::platform::Termination;
use crate::protocol::mcp::framing::{Line, Lines};
use crate::util::{text, time};

const MOST_AGENTS: usize = 1000;
/// After so many lines the script waits for the hub, so that it cannot flood subscribers.
const BURST: u64 = 64;

pub struct WorkflowGeneration {
    link: Link,
    execution: Arc<Execution>,
    gone: Option<oneshot::Sender<Termination>>,
}

impl WorkflowGeneration {
    pub fn new(link: Link, execution: Arc<Execution>) -> Self {
        Self { link, execution, gone: None }
    }
}

impl Actor for WorkflowGeneration {
    type Context = Context<Self>;

    /// Stopping the actor drops its program, which kills it: a script has nothing to save.
    fn started(&mut self, ctx: &mut Context<Self>) {
        self.link.on_stop(ctx, |_, ctx| ctx.stop());
        let (gone, exit) = oneshot::channel();
        self.gone = Some(gone);
        let script = run_script(self.execution.clone(), self.link.clone(), ctx.address().recipient(), exit);
        ctx.spawn(script.into_actor(self).map(|outcome, generation, ctx| {
            match outcome.unwrap_or_else(|error| Outcome::Ended(End::Failed(format!("{error:#}")))) {
                Outcome::Ended(end) => {
                    generation.link.conclude(Ending::Normal, "finished");
                    generation.execution.end(end);
                }
                Outcome::Killed(end) => generation.link.conclude(Ending::Failure, end.to_string()),
            }
            ctx.stop();
        }));
    }
}

enum Outcome {
    Ended(End),
    /// By someone else, so the script is worth another try.
    Killed(Termination),
}

async fn run_script(
    execution: Arc<Execution>,
    link: Link,
    actor: Recipient<Gone>,
    exit: oneshot::Receiver<Termination>,
) -> Result<Outcome> {
    let config = execution.services().config();
    let caps = config.settings.workflows;
    let command = execution.owner.runtime.prepare_workflow(&execution.script.parent.cwd, &config).await;
    let command = command.context("The script could not start")?;
    let (_program, pipes) = Program::start(&link, &execution.services().spawner, command, Stdio::Piped, actor)?;
    let (stdin, stdout) = pipes.context("The script has no pipes")?;
    link.ready();
    let replay = Replay { execution: &execution, stdin, caps, used: Duration::ZERO };
    if let Some(end) = replay.run(stdout).await? {
        return Ok(Outcome::Ended(end));
    }
    let end = tokio::time::timeout(caps.script_timeout, exit).await.context("The script closed its stdout")??;
    judge(end, link.logs().read().current.log.text(), caps).map(Outcome::Killed)
}

impl Handler<Gone> for WorkflowGeneration {
    type Result = ();

    fn handle(&mut self, Gone(end): Gone, _: &mut Context<Self>) {
        if let Some(gone) = self.gone.take() {
            // Nobody waits for the exit of a script that has given its result.
            let _ = gone.send(end);
        }
    }
}

/// Fails unless the end was someone else's doing, in which case the script is worth another try.
fn judge(end: Termination, output: &str, caps: WorkflowSettings) -> Result<Termination> {
    let is_memory =
        ["out of memory", "allocation failed", "bad_alloc"].iter().any(|sign| output.to_lowercase().contains(sign));
    match end {
        _ if end.is_from_outside() => Ok(end),
        _ if end.is_out_of_cpu_time() => bail!(overtime(caps)),
        _ if is_memory => {
            bail!("The script needed more than its {} MB of memory (workflows.memory_mb).", caps.memory_mb)
        }
        _ => bail!("The script {end} before it returned. {}", text::one_line(text::tail(output, 1000))),
    }
}

fn overtime(caps: WorkflowSettings) -> String {
    let limit = time::seconds(caps.script_timeout);
    format!("The script ran for more than {limit}, not counting its waits for agents (workflows.script_timeout_sec).")
}

/// The calls that this generation's script has made.
#[derive(Default)]
struct Calls {
    count: usize,
    /// The script's ids for those that it has no answer to, by key.
    waiting: HashMap<String, u64>,
    /// How often each has been made before, by its digest.
    repeats: HashMap<String, usize>,
}

impl Calls {
    fn begin(&mut self, execution: &Arc<Execution>, work: Work) -> Result<()> {
        self.count += 1;
        ensure!(self.count <= MOST_AGENTS, "A run may have at most {MOST_AGENTS} agents.");
        let digest = work.digest();
        let repeats = self.repeats.entry(digest.clone()).or_default();
        let key = format!("{digest}-{repeats}");
        *repeats += 1;
        self.waiting.insert(key.clone(), work.id());
        execution.request(key, work);
        Ok(())
    }
}

struct Replay<'a> {
    execution: &'a Arc<Execution>,
    stdin: pipe::Sender,
    caps: WorkflowSettings,
    /// The script's own time so far.
    used: Duration,
}

impl Replay<'_> {
    /// Waits for something that is up to the script.
    async fn on_its_time<T>(used: &mut Duration, caps: WorkflowSettings, wait: impl Future<Output = T>) -> Result<T> {
        let began = Instant::now();
        let left = caps.script_timeout.checked_sub(*used).with_context(|| overtime(caps))?;
        let outcome = tokio::time::timeout(left, wait).await.ok().with_context(|| overtime(caps));
        *used += began.elapsed();
        outcome
    }

    /// A broken pipe is not reported here: the exit will be, and says more.
    async fn send(&mut self, message: Told<'_>) -> Result<()> {
        let line = format!("{}\n", serde_json::to_string(&message)?);
        Self::on_its_time(&mut self.used, self.caps, self.stdin.write_all(line.as_bytes())).await.map(drop)
    }

    /// `None` if the script's output ends before it has.
    async fn run(mut self, stdout: pipe::Receiver) -> Result<Option<End>> {
        let execution = self.execution;
        let script = &execution.script;
        let file = execution.progress.lock().workflow.file.clone();
        let mut finishes = execution.finishes.subscribe();
        self.send(Told::Start {
            file: &file,
            source: &script.source,
            args: &script.args,
            seed: &script.seed,
            now: script.epoch,
        })
        .await?;
        let mut lines = FramedRead::new(stdout, Lines::default());
        let mut calls = Calls::default();
        let mut is_idle = false;
        let mut lines_given = 0;
        let mut messages = 0;
        loop {
            if is_idle && let Some(call) = execution.first_finished(calls.waiting.keys()) {
                self.send(Told::answer(calls.waiting.remove(&call.key), &call)).await?;
                is_idle = false;
            }
            let line = if is_idle && !calls.waiting.is_empty() {
                tokio::select! {
                    line = lines.next() => line,
                    _ = finishes.changed() => continue,
                }
            } else {
                Self::on_its_time(&mut self.used, self.caps, lines.next()).await?
            };
            let Some(line) = line.transpose()? else { return Ok(None) };
            let Line::Whole(line) = line else { bail!("The script made a call or gave a result that is too large.") };
            if line.trim_ascii().is_empty() {
                continue;
            }
            let line = text::whole_characters(&String::from_utf8_lossy(&line));
            match serde_json::from_str(&line).unwrap_or(Said::Log { text: line }) {
                Said::Idle => is_idle = true,
                Said::Call(request) => calls.begin(execution, Work::Agent(request))?,
                Said::Chore(chore) => calls.begin(execution, Work::Chore(chore))?,
                Said::Phase { title } => {
                    lines_given += 1;
                    execution.take_line(lines_given, &title, true);
                }
                Said::Log { text } => {
                    lines_given += 1;
                    execution.take_line(lines_given, &text, false);
                }
                Said::Done { result } => return Ok(Some(End::Returned(result))),
                Said::Failed { error } => return Ok(Some(End::Failed(error))),
            }
            messages += 1;
            if messages % BURST == 0 {
                execution.services().events.flushed().await;
            }
        }
    }
}
