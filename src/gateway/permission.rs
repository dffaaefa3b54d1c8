//! The one check that every call passes, whoever makes it.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::{Value, json};

use super::relay::needs_input;
use super::{Client, Exchange, builtin};
use crate::actors::calls::{Failure, QUESTION_TIMEOUT};
use crate::actors::rules;
use crate::actors::session::SessionHandle;
use crate::actors::session::messages::GetMode;
use crate::actors::session::permission::{self, Permit};
use crate::config::mode::Mode;
use crate::domain::rules::Subject;
use crate::domain::sessions::external::{READ_SKILL, Target, Tool};
use crate::domain::sessions::permission::{Case, Needs, Ruling, Verdict};
use crate::protocol::mcp::catalog::List;
use crate::protocol::mcp::jsonrpc::{self, Object, Raw};
use crate::protocol::mcp::protocol::{self, Era};
use crate::util::ids;

/// Clients give up on a call that is silent for a minute.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(15);
const MOST_ROUNDS: usize = 256;
const REVIEW_KEY: &str = "mainstay/review";

/// Calls that a modern client has been sent away from to answer a question, by their digests.
/// When it comes back with one, that is the same call and is not reviewed again.
#[derive(Default)]
pub(super) struct Rounds(VecDeque<(String, Round)>);

#[derive(PartialEq)]
enum Round {
    /// The question is our review, and the client must show this state with its answer.
    Reviewing(String),
    /// The question is the server's, so the review is over.
    Allowed,
}

impl Rounds {
    fn add(&mut self, digest: String, round: Round) {
        self.0.drain(..self.0.len().saturating_sub(MOST_ROUNDS));
        self.0.push_back((digest, round));
    }

    fn take(&mut self, digest: &str, round: &Round) -> bool {
        self.0
            .iter()
            .position(|known| known.0 == digest && known.1 == *round)
            .and_then(|at| self.0.remove(at))
            .is_some()
    }
}

/// What is being checked, by its name.
#[derive(Clone, Copy)]
enum Callee<'a> {
    Tool(&'a str),
    Method(&'a str),
}

pub(super) enum Check {
    Passed(Permit),
    Refused(String),
    /// The result with which a modern client is sent to ask its user.
    Ask(Raw),
}

impl Client {
    /// Whether anything that it asks for could be refused.
    pub(super) fn is_guarded(&self) -> bool {
        self.grant.is_some() || self.mode != Mode::FullAccess
    }

    /// The session whose agent it is.
    pub(super) async fn session(&self) -> Result<Option<SessionHandle>, Failure> {
        let Some((id, _)) = self.grant.as_ref().and_then(|grant| grant.session.as_ref()) else { return Ok(None) };
        self.gateway.sessions.open(id).await.map(Some).map_err(|refusal| Failure::Unanswered(refusal.to_string()))
    }

    pub(super) fn setup(&self) -> Option<std::sync::Arc<crate::domain::sessions::Setup>> {
        Some(self.grant.as_ref()?.session.as_ref()?.1.borrow().clone())
    }

    /// The application's tool or skill that a call is for.
    fn external(&self, name: &str, arguments: &Value) -> Option<Target> {
        let setup = self.setup().filter(|_| self.view.only().is_none())?;
        if let Some(skill) = setup.skills.iter().find(|skill| name == READ_SKILL && arguments["name"] == skill.name) {
            return Some(Target { tool: Tool::read_skill(), skill: Some(skill.clone()) });
        }
        let tool = setup.external_tools.iter().find(|tool| tool.name == name)?;
        Some(Target { tool: tool.clone(), skill: None })
    }
}

fn arguments(params: &Object) -> Result<Value, Failure> {
    let json = params.raw("arguments").map(|raw| raw.get()).filter(|json| *json != "null").unwrap_or("{}");
    serde_json::from_str(&crate::util::text::whole_characters(json))
        .map_err(|error| Failure::Unanswered(format!("Invalid arguments: {error}")))
}

impl Exchange<'_> {
    /// [`Exchange::call_tool`] for a client that has less than Full access, or has tools of its own.
    pub(super) async fn call_guarded(&self, name: &str, mut params: Object) -> Result<Result<Raw, Failure>, String> {
        let arguments = match arguments(&params) {
            Ok(arguments) => arguments,
            Err(failure) => return Ok(Err(failure)),
        };
        if let Some(target) = self.client.external(name, &arguments) {
            return Ok(self.call_out(target, arguments).await);
        }
        let needs = match builtin::find(self.client, name) {
            Some(tool) if tool.forwards => Needs::NOTHING,
            Some(tool) => tool.needs,
            None => self.find(List::Tools, name).await.map(|_| Needs::ACCESS_AND_REVIEW)?,
        };
        let digest = ids::digest(format!("{name} {arguments}"));
        let mut ticket = match self.check(Callee::Tool(name), needs, arguments, &digest, &mut params).await {
            Check::Passed(permit) => self.note_permit(permit),
            Check::Refused(why) => {
                self.note_denied(&why);
                return Ok(Ok(protocol::error_result(&why)));
            }
            Check::Ask(result) => return Ok(Ok(result)),
        };
        let outcome = self.call_permitted(name, params).await?;
        if let Ok(result) = &outcome {
            self.note_round(digest, result);
            if let Some(ticket) = &mut ticket {
                ticket.set_result(result);
            }
        }
        Ok(outcome)
    }

    /// For a method that reaches a server, and that a tool of ours with these needs stands for.
    pub(super) async fn dispatch_guarded(&self, method: &str, needs: Needs, mut params: Object) -> jsonrpc::Outcome {
        let mut asked = params.clone();
        asked.remove("inputResponses");
        asked.remove("requestState");
        let digest = ids::digest(format!("{method} {}", jsonrpc::raw(&asked)));
        let asked = serde_json::to_value(asked).map_err(|error| jsonrpc::Error::invalid_params(error.to_string()))?;
        let mut ticket = match self.check(Callee::Method(method), needs, asked, &digest, &mut params).await {
            Check::Passed(permit) => self.note_permit(permit),
            Check::Refused(why) => {
                self.note_denied(&why);
                return Err(jsonrpc::Error::new(jsonrpc::Error::INVALID_REQUEST, why));
            }
            Check::Ask(result) => return Ok(result),
        };
        let result = self.dispatch_permitted(method, params).await?;
        self.note_round(digest, &result);
        if let Some(ticket) = &mut ticket {
            ticket.set_result(&Object::default());
        }
        Ok(result)
    }

    fn note_round(&self, digest: String, result: &Raw) {
        if self.era == Era::Modern && Object::parse(result).is_some_and(|fields| needs_input(&fields)) {
            self.client.rounds.borrow_mut().add(digest, Round::Allowed);
        }
    }

    async fn call_out(&self, target: Target, arguments: Value) -> Result<Raw, Failure> {
        let session =
            self.client.session().await?.ok_or_else(|| Failure::Unanswered("The session has ended.".into()))?;
        let arguments = if target.skill.is_some() { json!({"name": arguments["name"]}) } else { arguments };
        let result = self.patiently(permission::call_out(&session, target, arguments)).await;
        result.map(|result| jsonrpc::raw(&result)).map_err(|refusal| Failure::Unanswered(refusal.to_string()))
    }

    /// Reports progress during a long wait, to a client that asked for it.
    pub(super) async fn patiently<T>(&self, wait: impl Future<Output = T>) -> T {
        let mut wait = std::pin::pin!(wait);
        let mut ticks = 0u64;
        loop {
            if let Ok(outcome) = tokio::time::timeout(PROGRESS_INTERVAL, &mut wait).await {
                return outcome;
            }
            ticks += 1;
            self.notify(
                "notifications/progress",
                Object::default().with("progress", ticks).with("message", "Still waiting"),
            );
        }
    }

    async fn check(
        &self,
        callee: Callee<'_>,
        needs: Needs,
        arguments: Value,
        digest: &str,
        params: &mut Object,
    ) -> Check {
        let (Callee::Tool(name) | Callee::Method(name)) = callee;
        let is_return = params.has("inputResponses") || params.has("requestState");
        let needs = if is_return && self.client.rounds.borrow_mut().take(digest, &Round::Allowed) {
            needs.reviewed()
        } else {
            needs
        };
        let checked = async {
            let session = self.client.session().await.map_err(|lost| lost.into_error().message())?;
            let mode = match &session {
                Some(session) => session.ask(GetMode).await.map_err(|refusal| refusal.to_string())?,
                None => self.client.mode,
            };
            match mode.rule(name, needs) {
                Ruling::Allow => return Ok(Check::Passed(Permit::default())),
                Ruling::Refuse(why) => return Err(why),
                Ruling::Review => {}
            }
            let subject = match callee {
                Callee::Tool(_) => self.subject(name, params).await?,
                Callee::Method(_) => None,
            };
            let check = match &session {
                Some(session) => {
                    let review = permission::pass_review(session, name, needs, arguments, subject.as_ref());
                    Check::Passed(self.patiently(review).await.map_err(|refusal| refusal.to_string())?)
                }
                None => {
                    self.review_outsider(
                        Case::new(self.client.cwd(), name, needs, arguments),
                        subject.as_ref(),
                        digest,
                        params,
                    )
                    .await
                }
            };
            // A review can take minutes, and what it allows is the server that had the name when it began.
            if subject.is_some()
                && matches!(check, Check::Passed(_))
                && self.subject(name, params).await?.is_some_and(|now| Some(now) != subject)
            {
                return Err(format!(
                    "The server of {name} changed while the call was being reviewed. Make the call again."
                ));
            }
            Ok(check)
        };
        checked.await.unwrap_or_else(Check::Refused)
    }

    /// An outside agent has no session in which to ask its user, so without a reviewer the client is asked.
    /// Its answer makes no rule, since nothing shows that a person gave it.
    async fn review_outsider(&self, case: Case, subject: Option<&Subject>, digest: &str, params: &mut Object) -> Check {
        let folder = self.caller.project.as_deref().map(Into::into);
        let standing = match rules::standing(&self.client.gateway.services, subject, None, folder).await {
            Ok(standing) => standing,
            Err(error) => return Check::Refused(format!("The rules cannot be read: {error:#}")),
        };
        let message = format!("{} Allow it?", case.action);
        let question = json!({"message": message, "requestedSchema": {"type": "object", "properties": {}}});
        let consent = |answer: Option<Object>| {
            Verdict::of_person(answer.is_some_and(|it| it.get::<&str>("action") == Some("accept")))
        };
        let verdict = match self.patiently(self.client.gateway.reviewer.review(&case, &standing)).await {
            Some(verdict) => verdict,
            None if !self.caller.capabilities.has("elicitation") => Verdict::deny(
                "It needs a review, but this client cannot ask its user and mainstay.toml names no reviewer.",
            ),
            None if self.era == Era::Legacy => {
                let question = Object::parse(&jsonrpc::raw(&question)).unwrap_or_default();
                let asked = tokio::time::timeout(
                    QUESTION_TIMEOUT,
                    self.client.ask(&self.outbox, "elicitation/create", &question),
                );
                consent(asked.await.ok().and_then(Result::ok).and_then(|answer| Object::parse(&answer)))
            }
            None => {
                let (mut rounds, shown) =
                    (self.client.rounds.borrow_mut(), params.get("requestState").unwrap_or_default());
                if !rounds.take(digest, &Round::Reviewing(shown)) {
                    let state = ids::secret();
                    rounds.add(digest.to_owned(), Round::Reviewing(state.clone()));
                    let requests = json!({REVIEW_KEY: {"method": "elicitation/create", "params": question}});
                    return Check::Ask(jsonrpc::raw(
                        &json!({"resultType": "input_required", "inputRequests": requests, "requestState": state}),
                    ));
                }
                params.remove("requestState");
                consent(params.remove("inputResponses").and_then(|answers| Object::parse(&answers)?.get(REVIEW_KEY)))
            }
        };
        verdict.into_result().map_or_else(Check::Refused, |()| {
            Check::Passed(Permit { ticket: None, rule: standing.rule().map(str::to_owned) })
        })
    }
}
