//! The owner of workflows. It starts them, takes up those of the last daemon, and answers for them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::broadcast::error::RecvError;

use super::execution::{End, Execution};
use crate::actors::lifeline::Lifeline;
use crate::actors::session::messages::ChildBegan;
use crate::actors::session::{Sessions, modes};
use crate::actors::{Services, blocking};
use crate::config::mode::Mode;
use crate::domain::plugins::manifest::has_extension;
use crate::domain::plugins::runtime::Runtime;
use crate::domain::sessions::tree::Parent;
use crate::domain::spend::budget::{Budget, Cost};
use crate::domain::workflows::{Call, Script, Status, Workflow};
use crate::store::Page;
use crate::util::refusal::{Refusable, Refusal, require};
use crate::util::{files, ids, time};
use crate::wire::paging::next_page;
use crate::wire::workflows::{self as wire, WorkflowCall, WorkflowDetails, WorkflowList};
use tokio::sync::mpsc;

const SCRIPT_LIMIT: u64 = 512 << 10;
const MOST_RUNNING: usize = 64;
/// For a list that names no limit.
const MOST_LISTED: u32 = 200;

pub struct Workflows {
    pub(super) services: Services,
    pub(super) sessions: Sessions,
    pub(super) runtime: Arc<Runtime>,
    pub(super) lifeline: Lifeline,
    pub(super) running: Mutex<HashMap<String, Arc<Execution>>>,
}

pub struct StartRequest {
    pub file: PathBuf,
    pub args: Option<Value>,
    pub resume: Option<String>,
    /// By default that of the workflow that is resumed, or else that of a new session.
    pub mode: Option<Mode>,
    pub max_cost_usd: Option<f64>,
}

impl Workflows {
    /// Takes up the workflows that the last daemon left.
    pub async fn launch(
        services: Services,
        sessions: Sessions,
        runtime: Arc<Runtime>,
        charges: mpsc::UnboundedReceiver<(String, Cost)>,
        lifeline: Lifeline,
    ) -> Result<Arc<Self>> {
        let workflows = Arc::new(Self { services, sessions, runtime, lifeline, running: Mutex::default() });
        for id in workflows.services.store.run(|database| database.running_workflows()).await? {
            if let Err(why) = workflows.take_up(id.clone()).await {
                tracing::warn!("the workflow {id} cannot be taken up: {why:#}");
            }
        }
        actix::spawn(workflows.clone().follow_stops());
        actix::spawn(workflows.clone().follow_charges(charges));
        Ok(workflows)
    }

    async fn take_up(self: &Arc<Self>, id: String) -> Result<()> {
        let read = self.services.store.run(move |database| {
            let workflow = database.workflow(None, &id)?.context("a workflow has no record")?;
            let inherited = database.inherited_calls(workflow.resumed_from.clone())?;
            let script = database.workflow_script(&id)?.context("a workflow has no script")?;
            Ok((workflow, script, database.workflow_calls(&id)?, inherited))
        });
        let (workflow, script, calls, inherited) = read.await?;
        Execution::begin(self.clone(), workflow, script, calls, inherited);
        Ok(())
    }

    /// A session that is stopped takes its workflows with it.
    async fn follow_stops(self: Arc<Self>) {
        let mut stops = self.sessions.follow_stops();
        loop {
            let session = match stops.recv().await {
                Ok(session) => Some(session),
                Err(RecvError::Lagged(_)) => continue,
                Err(RecvError::Closed) => return,
            };
            let running: Vec<_> = self.running.lock().values().cloned().collect();
            for execution in running.iter().filter(|execution| execution.script.parent.session == session) {
                execution.end(End::Recalled);
            }
        }
    }

    /// The queue is short, since it is emptied on the thread that fills it.
    async fn follow_charges(self: Arc<Self>, mut charges: mpsc::UnboundedReceiver<(String, Cost)>) {
        while let Some((id, cost)) = charges.recv().await {
            let execution = self.running.lock().get(&id).cloned();
            match execution {
                Some(execution) => execution.charge(cost),
                None => self.services.journal.write(Box::new(move |database| database.charge_workflow(&id, cost))),
            }
        }
    }

    /// Returns the id of a new workflow, whose agents have no more permission than `caller`.
    pub async fn start(self: &Arc<Self>, caller: Parent, request: StartRequest) -> Refusable<String> {
        let StartRequest { file, args, resume, mode, max_cost_usd } = request;
        let budget = max_cost_usd.map(Budget::of).transpose()?;
        let is_off_here = modes::project_defaults(vec![caller.cwd.clone()]).await?.workflows == Some(false);
        require!(
            self.services.config().has_workflows() && !is_off_here,
            Impossible,
            "Workflows are turned off, by `workflows = false` under [features] in {}.",
            if is_off_here { "the project's rig.toml or happy.toml" } else { "happy.toml or runtime.toml" }
        );
        let source = self.read_script(file.clone()).await?;
        let (earlier, inherited) = match resume.clone() {
            Some(id) => self.read_earlier(&caller, id).await?,
            None => (None, Vec::new()),
        };
        let mode = match mode.or(earlier.as_ref().map(|script| script.parent.mode)) {
            Some(mode) => mode,
            None => modes::default_mode(&self.services, vec![caller.cwd.clone()], Mode::default()).await?,
        };
        require!(self.running.lock().len() < MOST_RUNNING, Impossible, "{MOST_RUNNING} workflows are running already.");
        let id = ids::fresh();
        let workflow = Workflow {
            id: id.clone(),
            name: file.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            file,
            cwd: caller.cwd.clone(),
            created_at: time::now(),
            budget,
            resumed_from: resume,
            parent_session_id: caller.session.clone(),
            ..Workflow::default()
        };
        let owner = caller.key;
        let root = if caller.session.is_some() { caller.root } else { id.clone() };
        let parent =
            Parent { key: id.clone(), root, workflow: Some(id.clone()), mode: mode.min(caller.mode), ..caller };
        let script = match earlier {
            // With the earlier seed and clock, calls that were made from them stay the same.
            Some(earlier) => Script { source, args: args.unwrap_or(earlier.args), parent, ..earlier },
            None => Script {
                source,
                args: args.unwrap_or_else(|| Map::new().into()),
                seed: ids::digest(ids::secret()),
                epoch: workflow.created_at,
                parent,
            },
        };
        let key = id.clone();
        let stored = script.clone();
        self.services.journal.write(Box::new(move |database| database.add_workflow(&key, &owner, &stored)));
        let session = script.parent.session.as_deref().and_then(|session| self.sessions.if_loaded(session));
        Execution::begin(self.clone(), workflow, script, Vec::new(), inherited);
        if let Some((session, execution)) = session.zip(self.running.lock().get(&id)) {
            session.tell(ChildBegan(Box::pin(execution.over.clone().cancelled_owned())));
        }
        self.services.journal.settled().await?;
        Ok(id)
    }

    /// As JavaScript.
    async fn read_script(&self, file: PathBuf) -> Refusable<String> {
        let is_module = has_extension(&file.to_string_lossy(), &[".ts", ".mts", ".js", ".mjs"]);
        require!(is_module, Impossible, "A workflow is a .ts, .mts, .js or .mjs file, and {} is not.", file.display());
        let path = file.clone();
        let read = blocking(move || {
            files::read_text(&path, SCRIPT_LIMIT).with_context(|| format!("Cannot read {}", path.display()))
        });
        let source = read.await.map_err(Refusal::impossible)?;
        self.runtime.strip(&file, &source).await.map_err(Refusal::impossible)
    }

    /// The script and the calls of a workflow that is to be resumed.
    async fn read_earlier(&self, caller: &Parent, id: String) -> Refusable<(Option<Script>, Vec<Call>)> {
        require!(self.find(caller, &id).await?.status != Status::Running, Impossible, "That run has not ended.");
        let read = self
            .services
            .journal
            .snapshot(move |database, _| Ok((database.workflow_script(&id)?, database.inherited_calls(Some(id))?)));
        Ok(read.await?)
    }

    async fn find(&self, asker: &Parent, id: &str) -> Refusable<Workflow> {
        let owner = asker.session.clone();
        let key = id.to_owned();
        let found = self.services.journal.read(move |database| database.workflow(owner.as_deref(), &key)).await?;
        found.ok_or_else(|| Refusal::unknown("workflow", id))
    }

    /// A driven session sees only its own workflows, and anyone else all.
    pub async fn list(&self, asker: &Parent, page: Page) -> Result<WorkflowList> {
        let owner = asker.session.clone();
        let read = self.services.journal.snapshot(move |database, cursor| {
            let found = database.workflows(owner.as_deref(), page.or_newest(MOST_LISTED))?;
            Ok(WorkflowList {
                cursor: cursor.to_string(),
                workflows: found.items.into_iter().map(Into::into).collect(),
                next_page: next_page(found.next),
            })
        });
        read.await
    }

    pub async fn show(&self, asker: &Parent, id: &str) -> Refusable<WorkflowDetails> {
        let owner = asker.session.clone();
        let id = id.to_owned();
        let read = self.services.journal.snapshot(move |database, cursor| {
            let workflow =
                database.workflow(owner.as_deref(), &id)?.ok_or_else(|| Refusal::unknown("workflow", &id))?;
            Ok(WorkflowDetails {
                cursor: cursor.to_string(),
                workflow: wire::Workflow { result: database.workflow_result(&id)?, ..workflow.into() },
                calls: database.workflow_calls(&id)?.iter().map(WorkflowCall::from).collect(),
                log: database.workflow_log(&id)?,
            })
        });
        Ok(read.await?)
    }

    async fn execution(&self, asker: &Parent, id: &str) -> Refusable<Option<Arc<Execution>>> {
        self.find(asker, id).await?;
        Ok(self.running.lock().get(id).cloned())
    }

    /// Returns when the workflow has ended.
    pub async fn wait(&self, asker: &Parent, id: &str) -> Refusable {
        if let Some(execution) = self.execution(asker, id).await? {
            execution.over.cancelled().await;
        }
        Ok(())
    }

    /// Returns when its script and its agents are gone.
    pub async fn stop(&self, asker: &Parent, id: &str) -> Refusable {
        if let Some(execution) = self.execution(asker, id).await? {
            execution.end(if asker.session.is_some() { End::Recalled } else { End::Stopped });
            execution.over.cancelled().await;
        }
        self.services.journal.settled().await
    }
}
