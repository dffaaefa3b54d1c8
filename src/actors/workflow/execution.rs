//! One workflow while it runs: its state, its journal, and the order in which it ends.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use actix::Actor;
use indexmap::IndexMap;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::generation::WorkflowGeneration;
use super::owner::Workflows;
use crate::actors::Services;
use crate::actors::notices::{self, Notice};
use crate::actors::registry::{Child, Spec};
use crate::actors::session::messages::AddNews;
use crate::actors::session::subagents::{AT_ONCE, NEWS_LENGTH};
use crate::domain::spend::budget::Cost;
use crate::domain::supervision::{ChildId, Policy, Restart, State};
use crate::domain::workflows::{Call, Counts, LogLine, Script, Status, Workflow};
use crate::util::{text, time};
use crate::wire::events::{WORKFLOW_CALL, WORKFLOW_CHANGED, WORKFLOW_LOG};
use crate::wire::workflows::{WorkflowAnswer, WorkflowCallChanged, WorkflowLogged};

const POLICY: Policy = Policy { restart: Restart::Transient, lazy: false, revive_on_demand: false };
const MOST_LINES: u64 = 2000;
const LONGEST_LINE: usize = 4000;

pub struct Execution {
    pub owner: Arc<Workflows>,
    pub script: Script,
    pub progress: Mutex<Progress>,
    /// Touched when a call has finished.
    pub finishes: watch::Sender<()>,
    /// A call gets its session only when it has one of these.
    pub places: Semaphore,
    pub tasks: TaskTracker,
    pub ending: CancellationToken,
    pub over: CancellationToken,
    child: Child,
}

pub struct Progress {
    pub workflow: Workflow,
    pub calls: IndexMap<String, Call>,
    /// The calls that this daemon is working on.
    pub active: HashSet<String>,
    /// The successful calls of the workflow that this one resumes.
    pub reusable: HashMap<String, Call>,
    /// The worktrees of its calls that did not succeed, by key. Each is taken up where it was left.
    pub left_behind: HashMap<String, String>,
}

pub enum End {
    Returned(Value),
    Failed(String),
    Stopped,
    /// Stopped by the session that started it, which needs no news of that.
    Recalled,
}

impl Execution {
    pub fn begin(owner: Arc<Workflows>, workflow: Workflow, script: Script, calls: Vec<Call>, inherited: Vec<Call>) {
        let id = workflow.id.clone();
        let is_stopping = workflow.is_stopping;
        let supervisor = owner.services.supervisor.clone();
        let child = supervisor.new_child(ChildId::new("workflow", &id));
        let keyed = |call: Call| (call.key.clone(), call);
        let (succeeded, others): (Vec<_>, Vec<_>) =
            inherited.into_iter().partition(|call| call.status == Status::Completed);
        let worktree = |call: Call| Some((call.key, call.worktree.and(call.workspace_id)?));
        let progress = Progress {
            workflow,
            calls: calls.into_iter().map(keyed).collect(),
            active: HashSet::new(),
            reusable: succeeded.into_iter().map(keyed).collect(),
            left_behind: others.into_iter().filter_map(worktree).collect(),
        };
        let execution = Arc::new(Self {
            owner,
            script,
            progress: Mutex::new(progress),
            finishes: watch::Sender::default(),
            places: Semaphore::new(AT_ONCE),
            tasks: TaskTracker::new(),
            ending: CancellationToken::new(),
            over: CancellationToken::new(),
            child: child.clone(),
        });
        execution.owner.running.lock().insert(id, execution.clone());
        execution.store_and_announce(None);
        if is_stopping {
            return execution.end(End::Recalled);
        }
        // The last daemon may have died while it was ending the workflow at its budget.
        execution.charge(Cost::default());
        actix::spawn(execution.clone().follow_child());
        let start = Box::new(move |link| drop(WorkflowGeneration::new(link, execution.clone()).start()));
        supervisor.supervise(Spec { child, policy: POLICY, start, observer: None });
    }

    pub fn services(&self) -> &Services {
        &self.owner.services
    }

    fn id(&self) -> &str {
        self.child.id().name()
    }

    /// A workflow whose script is stopped, or killed too often, ends. One whose daemon is stopping goes on under the next.
    async fn follow_child(self: Arc<Self>) {
        let status = self.child.wait_until(|status| matches!(status.state, State::Stopped | State::Failed)).await;
        match status.last_exit.filter(|_| status.state == State::Failed) {
            _ if self.owner.lifeline.is_ending() => {}
            Some(exit) => self.end(End::Failed(format!("The script kept dying, and last {}", exit.cause()))),
            None => self.end(End::Stopped),
        }
    }

    fn store(&self, result: Option<Value>) {
        let workflow = self.progress.lock().workflow.clone();
        self.services().journal.write(Box::new(move |database| database.save_workflow(&workflow, result.as_ref())));
    }

    fn store_and_announce(&self, result: Option<Value>) {
        self.store(result);
        let workflow = self.progress.lock().workflow.clone().into();
        self.services().events.publish(WORKFLOW_CHANGED, |_| WorkflowAnswer { workflow });
    }

    /// Puts a call in the journal, in place of its earlier state.
    pub fn record(&self, mut call: Call, tokens: u64) {
        let mut progress = self.progress.lock();
        if matches!(call.status, Status::Completed | Status::Failed) {
            call.order.get_or_insert(progress.workflow.agents.finished());
            self.finishes.send_replace(());
        }
        progress.calls.insert(call.key.clone(), call.clone());
        progress.workflow.agents = Counts::of(progress.calls.values());
        progress.workflow.total_tokens += tokens;
        drop(progress);
        let id = self.id().to_owned();
        let event = WorkflowCallChanged { workflow_id: id.clone(), call: (&call).into() };
        self.services().journal.write(Box::new(move |database| database.save_workflow_call(&id, &call)));
        self.services().events.publish(WORKFLOW_CALL, |_| event);
        self.store_and_announce(None);
    }

    /// Adds what one of its agents has cost, and ends at its budget.
    pub fn charge(self: &Arc<Self>, cost: Cost) {
        let mut progress = self.progress.lock();
        let before = progress.workflow.cost;
        progress.workflow.cost.add(cost);
        let has_changed = progress.workflow.cost != before;
        let why_to_stop = progress.workflow.budget.as_mut().and_then(|budget| budget.charge(cost));
        drop(progress);
        if has_changed {
            self.store_and_announce(None);
        }
        if let Some(why) = why_to_stop {
            self.end(End::Failed(why));
        }
    }

    pub fn log(&self, text: &str) {
        let id = self.id().to_owned();
        let line = LogLine { at: time::now(), text: text::shorten(text, LONGEST_LINE) };
        let event = WorkflowLogged { workflow_id: id.clone(), line: line.clone() };
        self.services().journal.write(Box::new(move |database| database.add_workflow_line(&id, &line)));
        self.services().events.publish(WORKFLOW_LOG, |_| event);
    }

    /// Takes in the script's line or phase with this number, unless an earlier generation has given it.
    pub fn take_line(&self, number: u64, text: &str, is_phase: bool) {
        let mut progress = self.progress.lock();
        if number <= progress.workflow.lines_given || number > MOST_LINES + 1 && !is_phase {
            return;
        }
        progress.workflow.lines_given = number;
        if is_phase {
            progress.workflow.phase = Some(text::shorten(&text::one_line(text), 200));
        }
        drop(progress);
        if number == MOST_LINES + 1 {
            self.log(&format!("The script has given {MOST_LINES} lines and phases. Later lines are left out."));
        } else if !is_phase {
            self.log(text);
        }
        if is_phase { self.store_and_announce(None) } else { self.store(None) }
    }

    /// The first end stands. It is announced once the script and every agent are gone.
    pub fn end(self: &Arc<Self>, end: End) {
        if self.ending.is_cancelled() {
            return;
        }
        self.ending.cancel();
        // A replay would come to any other end by itself.
        if matches!(end, End::Stopped | End::Recalled) {
            self.progress.lock().workflow.is_stopping = true;
            self.store(None);
        }
        actix::spawn(self.clone().wind_up(end));
    }

    async fn wind_up(self: Arc<Self>, end: End) {
        let supervisor = &self.services().supervisor;
        self.tasks.close();
        tokio::join!(supervisor.remove(self.child.id()), self.tasks.wait());
        supervisor.release(self.child.id());
        let unfinished: Vec<_> =
            self.progress.lock().calls.values().filter(|call| call.status == Status::Running).cloned().collect();
        for call in unfinished {
            self.record(Call { status: Status::Stopped, ..call }, 0);
        }
        let news = end.news();
        self.finish(end);
        // Before anyone who waits learns of the end, so that a session which has seen it can forget the news.
        if let Some((session, news)) = self.script.parent.session.as_ref().zip(news)
            && let Ok(session) = self.owner.sessions.open(session).await
        {
            let news = format!("Your workflow {} {}", self.id(), text::shorten(&news, NEWS_LENGTH));
            session.tell(AddNews { about: self.id().to_owned(), news });
        }
        self.owner.running.lock().remove(self.id());
        self.over.cancel();
    }

    fn finish(&self, end: End) {
        let mut result = None;
        let mut progress = self.progress.lock();
        progress.workflow.ended_at = Some(time::now());
        progress.workflow.status = match end {
            End::Returned(value) => {
                result = Some(value);
                Status::Completed
            }
            End::Failed(why) => {
                progress.workflow.error = Some(text::shorten(&why, LONGEST_LINE));
                Status::Failed
            }
            End::Stopped | End::Recalled => Status::Stopped,
        };
        let workflow = progress.workflow.clone();
        drop(progress);
        self.store_and_announce(result);
        // A session that started it hears of the end, and the user hears of that session's turn.
        if workflow.status != Status::Stopped && workflow.parent_session_id.is_none() {
            notices::raise(self.services(), Notice::workflow(&workflow.into()));
        }
    }
}

impl End {
    /// What the session that started the workflow is told.
    fn news(&self) -> Option<String> {
        match self {
            Self::Returned(result) => {
                Some(format!("has finished. Its result, which workflow_show gives whole:\n\n{result}"))
            }
            Self::Failed(why) => Some(format!("failed: {why}")),
            Self::Stopped => Some("was stopped.".into()),
            Self::Recalled => None,
        }
    }
}
