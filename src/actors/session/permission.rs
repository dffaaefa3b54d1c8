//! The permission check for a driven session's calls, and the other things that its agent asks for.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, ready};
use serde::Serialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::SessionHandle;
use super::messages::*;
use crate::actors::blocking;
use crate::actors::rules::{self, Standing};
use crate::domain::rules::Subject;
use crate::domain::sessions::external::{Target, ToolResult};
use crate::domain::sessions::forms::Form;
use crate::domain::sessions::permission::{Case, Needs, Ruling, Verdict};
use crate::domain::sessions::proposal::Proposal;
use crate::domain::sessions::questions;
use crate::protocol::acp::Agent;
use crate::protocol::acp::messages::PermissionAnswer;
use crate::protocol::acp::tool::Report;
use crate::protocol::mcp::jsonrpc::{self, Error, Outcome};
use crate::util::ids;
use crate::util::refusal::{Refusable, Refusal};

/// An agent reports a call over ACP and makes it over MCP, and the second can arrive first.
const REPORT_PATIENCE: Duration = Duration::from_millis(25);
const REPORT_TRIES: usize = 10;

/// A call that is in the transcript. Dropping it tells the session that the call is over.
pub struct Ticket {
    session: SessionHandle,
    call: String,
    /// A review has allowed it already.
    is_cleared: bool,
    result: Option<Value>,
}

impl Ticket {
    pub(super) fn new(session: SessionHandle, call: String, is_cleared: bool) -> Self {
        Self { session, call, is_cleared, result: None }
    }

    /// Takes the call's MCP result. Without one, the call has failed.
    pub fn set_result(&mut self, result: &impl Serialize) {
        self.result = serde_json::to_value(result).ok();
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.session.tell(CallLeft { call: std::mem::take(&mut self.call), result: self.result.take() });
    }
}

/// What a call has when it has passed its check.
#[derive(Default)]
pub struct Permit {
    pub ticket: Option<Ticket>,
    /// Names the rule that has allowed it, if one has.
    pub rule: Option<String>,
}

/// For a call that has reached the gateway, and that the mode wants reviewed. The refusal is what the model is told.
pub async fn pass_review(
    session: &SessionHandle,
    tool: &str,
    needs: Needs,
    arguments: Value,
    subject: Option<&Subject>,
) -> Refusable<Permit> {
    let mut ticket = find_in_transcript(session, tool, &arguments).await?;
    let (case, _) = session.ask(CompleteCase(Case::new(PathBuf::new(), tool, needs, arguments))).await?;
    let standing = standing(session, subject, &case).await?;
    let rule = standing.rule().map(str::to_owned);
    let verdict = match &ticket {
        Some(ticket) if ticket.is_cleared => Verdict::of_person(true),
        Some(ticket) => review(session, &ticket.call, case, standing).await?,
        None => {
            let nobody = || Verdict::deny("It came while the session had no run, so nobody could be asked.");
            session.sessions.surroundings().reviewer.review(&case, &standing).await.unwrap_or_else(nobody)
        }
    };
    if let Err(why) = verdict.into_result() {
        if let Some(ticket) = &mut ticket {
            ticket.set_result(&ToolResult::error(&why));
        }
        return Err(Refusal::Forbidden(why));
    }
    // The mode may have been lowered before the review was open, and so without denying it.
    match session.ask(GetMode).await?.rule(tool, needs) {
        Ruling::Refuse(why) => Err(Refusal::Forbidden(why)),
        Ruling::Allow | Ruling::Review => Ok(Permit { ticket, rule }),
    }
}

async fn standing(session: &SessionHandle, subject: Option<&Subject>, case: &Case) -> Refusable<Standing> {
    Ok(rules::standing(session.sessions.services(), subject, Some(&session.id), Some(case.cwd.clone())).await?)
}

/// `None` outside a run.
async fn find_in_transcript(session: &SessionHandle, tool: &str, arguments: &Value) -> Refusable<Option<Ticket>> {
    for tries_left in (0..REPORT_TRIES).rev() {
        match session
            .ask(CallArrived { tool: tool.to_owned(), arguments: arguments.clone(), or_add: tries_left == 0 })
            .await?
        {
            Arrival::Found(ticket) => return Ok(Some(ticket)),
            Arrival::NotReported => tokio::time::sleep(REPORT_PATIENCE).await,
            Arrival::NoRun => break,
        }
    }
    Ok(None)
}

async fn review(session: &SessionHandle, call: &str, case: Case, standing: Standing) -> Refusable<Verdict> {
    let too_late = || Verdict::unanswered("Its review was called off.");
    let Some(called_off) = session.ask(BeginReview { call: call.to_owned(), action: case.action.clone() }).await?
    else {
        return Ok(too_late());
    };
    let judge = async {
        if let Some(verdict) = session.sessions.surroundings().reviewer.review(&case, &standing).await {
            return Some(verdict);
        }
        let offer = standing.offer();
        let question = AskPermission {
            call: call.to_owned(),
            action: case.action.clone(),
            proposal: case.proposal.clone(),
            offer: offer.to_vec(),
        };
        let answers = session.ask(question).await.ok()??.await.ok()?;
        Some(match questions::chosen_rule(&answers, offer) {
            Some(rule) => Verdict::allowed_by_rule(&rule.cite()),
            None => Verdict::of_person(questions::has_chosen(&answers, questions::ALLOW)),
        })
    };
    let verdict = tokio::select! {
        verdict = judge => verdict.unwrap_or_else(too_late),
        _ = called_off => too_late(),
    };
    Ok(session.ask(SettleReview { call: call.to_owned(), verdict }).await?.unwrap_or_else(too_late))
}

/// Has the application run one of its tools.
pub async fn call_out(session: &SessionHandle, target: Target, arguments: Value) -> Refusable<ToolResult> {
    let tool = &target.tool.name;
    let needs = Needs::ACCESS_AND_REVIEW;
    let ticket = match session.ask(GetMode).await?.rule(tool, needs) {
        Ruling::Allow => find_in_transcript(session, tool, &arguments).await?,
        Ruling::Review => {
            let subject = Subject::Application { tool: tool.clone() };
            pass_review(session, tool, needs, arguments.clone(), Some(&subject)).await?.ticket
        }
        Ruling::Refuse(why) => return Err(Refusal::Forbidden(why)),
    };
    let mut ticket =
        ticket.ok_or_else(|| Refusal::impossible("An application's tools can be called only during a run."))?;
    let resolved = session.ask(CallOut { call: ticket.call.clone(), target, arguments }).await??;
    let result = resolved.await.map_err(|_| Refusal::impossible("The call was cancelled."))?.result();
    ticket.set_result(&result);
    Ok(result)
}

/// Answers one of the agent's own requests. The session has it before this returns, so
/// it keeps its place among the agent's updates. One that is withdrawn is answered as cancelled.
pub(super) fn answer_agent(
    session: &SessionHandle,
    agent: Arc<Agent>,
    method: &str,
    mut params: Value,
    withdrawn: CancellationToken,
) -> LocalBoxFuture<'static, Outcome> {
    let call = params.get_mut("toolCall").map(Value::take);
    match (method, call) {
        ("session/request_permission", Some(Value::Object(call))) => {
            let reported = session.ask(PermissionRequested { agent, call });
            let session = session.clone();
            Box::pin(async move {
                let is_allowed = match reported.await {
                    Ok(Some((call, report))) => {
                        let judged =
                            withdrawn.run_until_cancelled(judge_own_tool(&session, call.clone(), report)).await;
                        if judged.is_none() {
                            session
                                .tell(SettleReview { call, verdict: Verdict::deny("The agent withdrew its request.") });
                        }
                        judged.and_then(Result::ok).flatten()
                    }
                    Ok(None) | Err(_) => None,
                };
                Ok(jsonrpc::raw(&PermissionAnswer::choose(&params, is_allowed)))
            })
        }
        ("elicitation/create", _) if params["mode"] != "url" => {
            let form = Form::of_agent(params);
            let request_id = ids::fresh();
            let asked =
                session.ask(FormRequested { agent, request_id: request_id.clone(), questions: form.questions() });
            let session = session.clone();
            Box::pin(async move {
                let answers = match asked.await {
                    Ok(Some(answered)) => withdrawn.run_until_cancelled(answered).await.and_then(Result::ok),
                    Ok(None) | Err(_) => None,
                };
                if withdrawn.is_cancelled() {
                    session.tell(WithdrawQuestion(request_id));
                }
                Ok(jsonrpc::raw(&form.result(answers)))
            })
        }
        _ => ready(Err(Error::unknown_method(method))).boxed_local(),
    }
}

/// Whether the agent may use one of its own tools. `None` if the run has been stopped.
async fn judge_own_tool(session: &SessionHandle, call: String, report: Report) -> Refusable<Option<bool>> {
    let (case, mode) = session.ask(CompleteCase(Case::of_report(PathBuf::new(), &report))).await?;
    let cwd = case.cwd.clone();
    let settings = session.sessions.services().places.settings();
    let examine = move || {
        let ruling = mode.rule_for_agent(&report, &cwd);
        let subject = (ruling == Ruling::Review).then(|| Subject::of_report(&report, &cwd, &settings)).flatten();
        let proposal = (ruling == Ruling::Review).then(|| Proposal::of(&report, &cwd)).flatten().map(Box::new);
        Ok((ruling, subject, proposal))
    };
    let (ruling, subject, proposal) = blocking(examine).await?;
    let outcome = match ruling {
        Ruling::Allow => Ok(()),
        Ruling::Review => {
            let standing = standing(session, subject.as_ref(), &case).await?;
            review(session, &call, Case { proposal, ..case }, standing).await?.into_result()
        }
        Ruling::Refuse(why) => {
            let verdict = Verdict::deny(why);
            session.tell(RecordRefusal { call, action: case.action, verdict: verdict.clone() });
            verdict.into_result()
        }
    };
    session.ask(PermissionJudged { mode, outcome }).await
}
