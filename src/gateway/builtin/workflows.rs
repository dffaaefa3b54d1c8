//! The tools with which an agent runs workflows.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::agents::{LONGEST_WAIT, caller, delegator, stand_aside};
use super::{Argument, Exchange, Needs, Object, Ran, Tool, arguments, failed, json_result};
use crate::actors::session::messages::ForgetNews;
use crate::actors::workflow::owner::StartRequest;
use crate::domain::workflows::Status;
use crate::store::Page;
use crate::util::files;
use crate::wire::workflows::WorkflowDetails;

const RUN: Argument = ("id", "string", "The run's id.");
/// A model needs the end of the log, and not the list of a thousand calls.
const LINES_SHOWN: usize = 50;

pub static TOOLS: [Tool; 4] = [
    Tool {
        name: "workflow_run",
        description: "Run a workflow: a TypeScript or JavaScript file whose default export is async ({args, agent, parallel, \
            pipeline, phase, log}) => result. agent(prompt, {provider, model, effort, label?, schema?, readOnly?}) gives a \
            subagent's answer; parallel([{prompt, ...options}]) gives many; pipeline(items, [(previous, item) => ...]) takes each \
            item through the stages. A failed item is null. The script has no network, timers or writable files, and survives crashes.",
        arguments: &[
            ("path", "string", "The file: absolute, or relative to the project."),
            ("args?", "any", "JSON for the script."),
            ("resume?", "string", "An earlier run, whose unchanged calls are reused."),
            ("background?", "boolean", "False waits for the result."),
        ],
        needs: Needs::REVIEW_TO_DELEGATE,
        forwards: false,
        run: |exchange, params| Box::pin(start(exchange, params)),
    },
    Tool {
        name: "workflow_list",
        description: "List the runs of workflows, newest first.",
        arguments: &[],
        needs: Needs::NOTHING,
        forwards: false,
        run: |exchange, _| Box::pin(list(exchange)),
    },
    Tool {
        name: "workflow_show",
        description: "Show a workflow's status, the end of its log, and its result.",
        arguments: &[RUN, ("wait_sec?", "number", "First wait up to this long for it to end.")],
        needs: Needs::NOTHING,
        forwards: false,
        run: |exchange, params| Box::pin(show(exchange, params)),
    },
    Tool {
        name: "workflow_stop",
        description: "Stop a workflow and its agents.",
        arguments: &[RUN],
        needs: Needs::OWN,
        forwards: false,
        run: |exchange, params| Box::pin(stop(exchange, params)),
    },
];

#[derive(Deserialize)]
struct Start {
    path: String,
    args: Option<Value>,
    resume: Option<String>,
    background: Option<bool>,
}

#[derive(Deserialize)]
struct Named {
    id: String,
    #[serde(default)]
    wait_sec: f64,
}

async fn start(exchange: &Exchange<'_>, params: Object) -> Ran {
    let Start { path, args, resume, background } = arguments(&params)?;
    let gateway = &exchange.client.gateway;
    let (parent, _) = delegator(exchange).await?;
    let file = parent.cwd.join(files::expand_home(&path, &gateway.services.places.home));
    let mode = resume.is_none().then_some(parent.mode);
    let id = gateway
        .workflows
        .start(parent, StartRequest { file, args, resume, mode, max_cost_usd: None })
        .await
        .map_err(failed)?;
    report(exchange, Named { id, wait_sec: if background == Some(false) { LONGEST_WAIT } else { 0.0 } }).await
}

async fn list(exchange: &Exchange<'_>) -> Ran {
    let all = exchange.client.gateway.workflows.list(&caller(exchange).await?.0, Page::WHOLE).await.map_err(failed)?;
    json_result(&Object::default().with("workflows", all.workflows))
}

async fn show(exchange: &Exchange<'_>, params: Object) -> Ran {
    report(exchange, arguments(&params)?).await
}

async fn stop(exchange: &Exchange<'_>, params: Object) -> Ran {
    let named: Named = arguments(&params)?;
    exchange.client.gateway.workflows.stop(&caller(exchange).await?.0, &named.id).await.map_err(failed)?;
    report(exchange, named).await
}

async fn report(exchange: &Exchange<'_>, Named { id, wait_sec }: Named) -> Ran {
    let (parent, session) = caller(exchange).await?;
    let workflows = &exchange.client.gateway.workflows;
    if wait_sec > 0.0 {
        let end = stand_aside(exchange, session.as_ref(), workflows.wait(&parent, &id));
        let _ = tokio::time::timeout(Duration::from_secs_f64(wait_sec.min(LONGEST_WAIT)), end).await;
    }
    let WorkflowDetails { workflow, log, .. } = workflows.show(&parent, &id).await.map_err(failed)?;
    if let Some(session) = session.filter(|_| workflow.status != Status::Running) {
        workflows.wait(&parent, &id).await.map_err(failed)?;
        session.tell(ForgetNews(id));
    }
    let end_of_log = &log[log.len().saturating_sub(LINES_SHOWN)..];
    json_result(&Object::default().with("workflow", workflow).with("log", end_of_log))
}
