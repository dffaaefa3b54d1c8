//! The tools with which any agent hands work to others.

use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use serde::{Deserialize, Serialize};

use super::{Argument, Exchange, Failure, Needs, Object, Ran, Tool, arguments, failed, json_result};
use crate::actors::session::messages::{AsParent, AsSubagent, ForgetNews, StopQuietly, WatchRun};
use crate::actors::session::subagents::{self, Waiting};
use crate::actors::session::worktrees::Attempt;
use crate::actors::session::{SessionHandle, modes};
use crate::domain::sessions::Status;
use crate::domain::sessions::input::Submission;
use crate::domain::sessions::tree::{Assignment, Parent, Site};
use crate::protocol::acp::options::{self, DEFAULT};
use crate::protocol::mcp::jsonrpc;
use crate::util::ids;
use crate::wire::sessions::Subagent;

const AGENT: Argument = ("agent_id", "string", "The subagent's agentId.");
const USUAL_WAIT: f64 = 600.0;
pub(super) const LONGEST_WAIT: f64 = 86_400.0;

pub static TOOLS: [Tool; 5] = [
    Tool {
        name: "spawn_agent",
        description: "Spawn a subagent: another coding agent, of any provider, that does one task and sees nothing of this \
                      conversation. It runs in the background; wait_agent gives its answer.",
        arguments: &[
            ("task", "string", "The whole task, with all the context that it needs."),
            ("provider", "string", "The kind of agent, such as claude or codex."),
            ("model", "string", "A model of that provider, or \"default\". A wrong one is refused with the choices."),
            ("effort", "string", "An effort of that model, or \"default\"."),
            ("label?", "string", "A few words that name the task."),
            ("background?", "boolean", "False waits for the answer."),
            ("read_only?", "boolean", "Let it change nothing."),
            ("worktree?", "boolean", "Let it work in a new Git worktree."),
        ],
        needs: Needs::REVIEW_TO_DELEGATE,
        forwards: false,
        run: |exchange, params| Box::pin(spawn(exchange, params)),
    },
    Tool {
        name: "wait_agent",
        description: "Wait until subagents have finished, and get their answers.",
        arguments: &[
            ("agent_ids?", "array", "Their agentIds; by default all of yours."),
            ("timeout_sec?", "number", "Give up waiting after this long; 600 by default."),
        ],
        needs: Needs::NOTHING,
        forwards: false,
        run: |exchange, params| Box::pin(wait(exchange, params)),
    },
    Tool {
        name: "send_message",
        description: "Send a message to a subagent. One that is working is steered, and one that has finished resumes with its context.",
        arguments: &[AGENT, ("message", "string", "What to tell it.")],
        needs: Needs::OWN,
        forwards: false,
        run: |exchange, params| Box::pin(send(exchange, params)),
    },
    Tool {
        name: "list_agents",
        description: "List your subagents with their status, and the providers and models that you can spawn.",
        arguments: &[],
        needs: Needs::NOTHING,
        forwards: false,
        run: |exchange, _| Box::pin(list(exchange)),
    },
    Tool {
        name: "stop_agent",
        description: "Stop a subagent, and all that it has spawned.",
        arguments: &[AGENT],
        needs: Needs::OWN,
        forwards: false,
        run: |exchange, params| Box::pin(stop(exchange, params)),
    },
];

/// The caller as a parent, with its session if it is a driven agent.
pub(super) async fn caller(exchange: &Exchange<'_>) -> Result<(Parent, Option<SessionHandle>), Failure> {
    let client = exchange.client;
    match client.session().await? {
        Some(session) => Ok((session.ask(AsParent).await.map_err(failed)?, Some(session))),
        None if client.grant.is_some() => Err(failed("This agent has no session, so it can start no others.")),
        None => Ok((Parent::outsider(client.parent_key(), client.mode, client.cwd()), None)),
    }
}

/// The same, for a caller that starts sessions. An outside agent gives them no more than the user's default mode.
pub(super) async fn delegator(exchange: &Exchange<'_>) -> Result<(Parent, Option<SessionHandle>), Failure> {
    let (mut parent, session) = caller(exchange).await?;
    if session.is_none() {
        let default = modes::default_mode(&exchange.client.gateway.services, vec![parent.cwd.clone()], parent.mode);
        parent.mode = parent.mode.min(default.await.map_err(failed)?);
    }
    Ok((parent, session))
}

/// Waits for something that other agents are doing, and leaves them the caller's place meanwhile.
pub(super) async fn stand_aside<T>(
    exchange: &Exchange<'_>,
    session: Option<&SessionHandle>,
    wait: impl Future<Output = T>,
) -> T {
    let waiting = session.map(Waiting::begin);
    let wait_and_return = async {
        let outcome = wait.await;
        if let Some(waiting) = waiting {
            waiting.end().await;
        }
        outcome
    };
    exchange.patiently(wait_and_return).await
}

fn is_unfinished(subagent: &Subagent) -> bool {
    matches!(subagent.status, Status::Running | Status::Queued)
}

/// Leaves out the answer.
async fn summary(child: &SessionHandle) -> Result<Subagent, Failure> {
    Ok(Subagent { result: None, ..child.ask(AsSubagent).await.map_err(failed)? })
}

/// Has the answer too. A parent that has seen it needs no message about it later.
async fn outcome(child: &SessionHandle, parent: Option<&SessionHandle>) -> Result<Subagent, Failure> {
    let subagent = child.ask(AsSubagent).await.map_err(failed)?;
    if let Some(parent) = parent.filter(|_| !is_unfinished(&subagent)) {
        parent.tell(ForgetNews(subagent.agent_id.clone()));
    }
    Ok(subagent)
}

/// A misspelt `read_only` must not start a subagent that can write.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Spawn {
    task: String,
    provider: Option<String>,
    model: Option<String>,
    effort: Option<String>,
    label: Option<String>,
    background: Option<bool>,
    #[serde(default, alias = "readOnly")]
    read_only: bool,
    #[serde(default)]
    worktree: bool,
}

async fn spawn(exchange: &Exchange<'_>, params: Object) -> Ran {
    let Spawn { task, provider, model, effort, label, background, read_only, worktree } = arguments(&params)?;
    let (parent, session) = delegator(exchange).await?;
    let (Some(provider), Some(model), Some(effort)) = (provider, model, effort) else {
        let choices = jsonrpc::raw(&choices(exchange).await?);
        return Err(failed(format!(
            "provider, model and effort are all required; nothing is inherited. The choices: {choices}"
        )));
    };
    let too_late = || failed("Your run has ended, so the subagent was not started.");
    let run = match &session {
        Some(session) => Some(session.ask(WatchRun).await.map_err(failed)?.ok_or_else(too_late)?),
        None => None,
    };
    let site = if worktree {
        Site::Worktree { id: ids::fresh(), name: label.as_ref().unwrap_or(&task).clone() }
    } else {
        Site::Parents
    };
    let sessions = &exchange.client.gateway.sessions;
    let attempt = Attempt::at(sessions, &site);
    let assignment = Assignment { task, label, provider, model, effort, is_read_only: read_only, site };
    // A worktree's set-up can take far longer than the run lasts.
    let run_end = run.clone().unwrap_or_default();
    let created = run_end.run_until_cancelled(subagents::create(sessions, &parent, &assignment));
    let child = exchange.patiently(created).await.ok_or_else(too_late)?.map_err(failed)?;
    if let Some((session, run)) = session.as_ref().zip(run) {
        let is_stopping = session.ask(WatchRun).await.map_err(failed)?.is_none();
        if is_stopping || run.is_cancelled() {
            return Err(too_late());
        }
    }
    attempt.keep();
    child.send(Submission::of(assignment.task), None).await.map_err(failed)?;
    if background == Some(false) {
        stand_aside(exchange, session.as_ref(), child.run_ended()).await.map_err(failed)?;
    }
    json_result(&outcome(&child, session.as_ref()).await?)
}

/// What `spawn_agent` can be given for one agent kind. The lists are text, and cut short if they are long.
#[derive(Serialize)]
struct Choice {
    provider: String,
    models: String,
    efforts: String,
}

async fn choices(exchange: &Exchange<'_>) -> Result<Vec<Choice>, Failure> {
    let mut choices = Vec::new();
    for (provider, offer) in exchange.client.gateway.models.drivable_offers().await.map_err(failed)? {
        let efforts = offer.model(DEFAULT).and_then(|model| model.efforts.as_deref()).unwrap_or_default();
        choices.push(Choice {
            provider,
            models: options::listed(offer.models.iter().map(|model| model.id.as_str())),
            efforts: options::listed(efforts.iter().map(String::as_str)),
        });
    }
    Ok(choices)
}

#[derive(Deserialize)]
struct Wait {
    agent_ids: Option<Vec<String>>,
    agent_id: Option<String>,
    timeout_sec: Option<f64>,
}

async fn wait(exchange: &Exchange<'_>, params: Object) -> Ran {
    let Wait { agent_ids, agent_id, timeout_sec } = arguments(&params)?;
    let (parent, session) = caller(exchange).await?;
    let sessions = &exchange.client.gateway.sessions;
    let children = match agent_ids.filter(|ids| !ids.is_empty()).or(agent_id.map(|id| vec![id])) {
        Some(ids) => try_join_all(ids.iter().map(|id| subagents::child(sessions, &parent.key, id))).await,
        None => subagents::children(sessions, &parent.key).await,
    };
    let children = children.map_err(failed)?;
    let limit = Duration::from_secs_f64(timeout_sec.unwrap_or(USUAL_WAIT).clamp(0.0, LONGEST_WAIT));
    // The limit covers the wait for a place too, or a parent could never stop the children that hold them all.
    let ends = stand_aside(exchange, session.as_ref(), join_all(children.iter().map(SessionHandle::run_ended)));
    let _ = tokio::time::timeout(limit, ends).await;
    let agents = try_join_all(children.iter().map(|child| outcome(child, session.as_ref()))).await?;
    json_result(&Object::default().with("timedOut", agents.iter().any(is_unfinished)).with("agents", agents))
}

#[derive(Deserialize)]
struct Message {
    agent_id: String,
    #[serde(default)]
    message: String,
}

async fn own_child(exchange: &Exchange<'_>, id: &str) -> Result<SessionHandle, Failure> {
    let (parent, _) = caller(exchange).await?;
    subagents::child(&exchange.client.gateway.sessions, &parent.key, id).await.map_err(failed)
}

async fn send(exchange: &Exchange<'_>, params: Object) -> Ran {
    let Message { agent_id, message } = arguments(&params)?;
    let child = own_child(exchange, &agent_id).await?;
    child.send(Submission::of(message), None).await.map_err(failed)?;
    json_result(&summary(&child).await?)
}

async fn list(exchange: &Exchange<'_>) -> Ran {
    let (parent, _) = caller(exchange).await?;
    let children = subagents::children(&exchange.client.gateway.sessions, &parent.key).await.map_err(failed)?;
    let agents = try_join_all(children.iter().map(summary)).await?;
    json_result(&Object::default().with("agents", agents).with("providers", choices(exchange).await?))
}

async fn stop(exchange: &Exchange<'_>, params: Object) -> Ran {
    let child = own_child(exchange, &arguments::<Message>(&params)?.agent_id).await?;
    child.tell(StopQuietly);
    child.run_ended().await.map_err(failed)?;
    json_result(&summary(&child).await?)
}
