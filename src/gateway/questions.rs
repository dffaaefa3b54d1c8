//! A server's questions, across the two generations of the protocol.
//!
//! A legacy server sends a request and keeps the call open. A modern one ends the call with
//! `input_required` and expects it again with the answers. Each can be made to look like the other.
//! In a driven session a form goes to the user and not to the agent, which might decline it unseen.

use std::cell::RefCell;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::Exchange;
use super::methods::is_own;
use crate::actors::calls::{Call, Failure, QUESTION_TIMEOUT};
use crate::actors::directory::Provider;
use crate::domain::servers::plan::Audience;
use crate::domain::sessions::forms::Form;
use crate::domain::supervision::ChildId;
use crate::protocol::mcp::jsonrpc::{self, Error, Object, Outcome, Raw};
use crate::protocol::mcp::protocol::{self, Era};
use crate::util::{ids, text, time};

/// Marks a `requestState` as ours rather than the server's.
const STATE_PREFIX: &str = "mainstay:";

#[derive(Serialize, Deserialize)]
enum State {
    Parked(String),
    /// The server also asked for roots under these keys, which are not the client's to answer.
    Roots {
        keys: Vec<String>,
        state: Option<Raw>,
    },
}

/// A legacy server's request to the client.
pub(super) struct Question {
    pub id: Raw,
    pub method: String,
    pub params: Object,
}

/// A legacy server's open call, while its questions are with a modern client.
pub(super) struct Parked {
    child: ChildId,
    call: Option<Call>,
    /// Those that have no answer yet, by the keys that the client knows them by.
    open: Vec<(String, Question)>,
    /// A client without a session would go after a short silence, and take this along.
    _client: Option<Rc<super::Client>>,
}

impl Parked {
    fn result(&self, key: String) -> Raw {
        let mut requests = Object::default();
        for (key, question) in &self.open {
            requests.set(key, Object::default().with("method", &question.method).with("params", &question.params));
        }
        input_required(&requests, &State::Parked(key))
    }
}

pub(super) enum Resumed {
    Nothing,
    Call(Box<Call>),
    /// The client came back without every answer.
    AskAgain(Raw),
}

fn input_required(requests: &Object, state: &State) -> Raw {
    let state = format!("{STATE_PREFIX}{}", jsonrpc::raw(state));
    jsonrpc::raw(
        &Object::default()
            .with("resultType", "input_required")
            .with("inputRequests", requests)
            .with("requestState", state),
    )
}

fn set_or_remove(params: &mut Object, key: &str, value: Option<impl Serialize>) {
    match value {
        Some(value) => params.set(key, value),
        None => drop(params.remove(key)),
    }
}

impl Exchange<'_> {
    pub(super) fn is_for_user(&self, method: &str, params: &Object) -> bool {
        self.caller.session.is_some() && method == "elicitation/create" && params.get::<&str>("mode") != Some("url")
    }

    /// Puts a server's question to the session's user, or else to a legacy client. Dropping this withdraws it.
    pub(super) async fn ask(&self, provider: &Provider, method: &str, params: &Object) -> Outcome {
        if !self.is_for_user(method, params) {
            return self.client.ask(&self.outbox, method, params).await;
        }
        let Ok(Some(session)) = self.client.session().await else { return protocol::unanswered(method) };
        let fields = serde_json::from_str(&text::whole_characters(jsonrpc::raw(params).get()));
        let form = Form::of_server(&provider.name, fields.map_err(|error| Error::invalid_params(error.to_string()))?);
        let answers = self.patiently(session.ask_user(form.questions())).await;
        Ok(protocol::with_form_defaults(params, jsonrpc::raw(&form.result(answers))))
    }

    pub(super) fn park(&self, provider: &Provider, call: Call, questions: Vec<Question>) -> Raw {
        let open = (1..).map(|number| format!("question-{number}")).zip(questions).collect();
        let _client = self.client.is_shared.get().then(|| self.client.clone());
        let key = ids::secret();
        let parked = Parked { child: provider.target.child.id().clone(), call: Some(call), open, _client };
        self.client.parked.keep(key.clone(), Rc::new(RefCell::new(parked))).borrow().result(key)
    }

    /// Takes up a request that comes with a state of ours.
    pub(super) fn resume(&self, provider: &Provider, params: &mut Object) -> Result<Resumed, Failure> {
        let state = params.get::<String>("requestState");
        let Some(state) = state.as_deref().and_then(|state| state.strip_prefix(STATE_PREFIX)) else {
            return Ok(Resumed::Nothing);
        };
        let expired = || {
            Failure::Refused(Error::invalid_params(
                "That requestState is not valid, or has expired. Make the request afresh.",
            ))
        };
        let mut answers: Object = params.get("inputResponses").unwrap_or_default();
        match serde_json::from_str(state).map_err(|_| expired())? {
            State::Roots { keys, state } => {
                for key in &keys {
                    answers.set(key, self.roots_for(provider));
                }
                params.set("inputResponses", answers);
                set_or_remove(params, "requestState", state);
                Ok(Resumed::Nothing)
            }
            State::Parked(key) => {
                let parked =
                    self.client.parked.get(&key).filter(|parked| parked.borrow().child == *provider.target.child.id());
                let parked = parked.ok_or_else(expired)?;
                let mut parked = parked.borrow_mut();
                let mut open = Vec::new();
                let mut call = parked.call.take().ok_or_else(expired)?;
                for (key, question) in parked.open.drain(..) {
                    match answers.remove(&key).filter(|answer| answer.get().starts_with('{')) {
                        Some(answer) => {
                            call.answer(question.id, Ok(protocol::with_form_defaults(&question.params, answer)))
                        }
                        None => open.push((key, question)),
                    }
                }
                if open.is_empty() {
                    self.client.parked.remove(&key);
                    return Ok(Resumed::Call(call.into()));
                }
                parked.call = Some(call);
                parked.open = open;
                Ok(Resumed::AskAgain(parked.result(key)))
            }
        }
    }

    /// Deals with a modern server's `input_required`. Either the answers are put in `params` for
    /// another round, or the result is returned with which a modern client goes to get them.
    pub(super) async fn gather_input(
        &self,
        provider: &Provider,
        result: Object,
        params: &mut Object,
    ) -> Result<Option<Raw>, Failure> {
        let mut answers = Object::default();
        let mut for_client = Object::default();
        for (key, request) in result.get::<Object>("inputRequests").unwrap_or_default().iter() {
            let question = Object::parse(request).unwrap_or_default();
            let method: String = question.get("method").unwrap_or_default();
            let asked = question.get("params").unwrap_or_default();
            let is_able = protocol::capability_for(&method).is_some_and(|needs| self.caller.capabilities.has(needs));
            if method == "roots/list" && !(is_able && is_own(provider)) {
                answers.set(key, self.roots_for(provider));
            } else if self.era == Era::Modern && !self.is_for_user(&method, &asked) {
                for_client.set(key, request);
            } else if is_able {
                let answer = tokio::time::timeout(QUESTION_TIMEOUT, self.ask(provider, &method, &asked)).await;
                let late = |_| {
                    Failure::Unanswered(format!(
                        "The client did not answer {method} within {}.",
                        time::seconds(QUESTION_TIMEOUT)
                    ))
                };
                answers.set(key, answer.map_err(late)?.map_err(Failure::Refused)?);
            } else {
                let unable = |_| {
                    Failure::Unanswered(format!(
                        "{} needs {method}, which this client does not offer.",
                        provider.target.child.id()
                    ))
                };
                answers.set(key, protocol::unasked(&method).map_err(unable)?);
            }
        }
        let state = result.raw("requestState").map(ToOwned::to_owned);
        if self.era == Era::Modern && answers.is_empty() {
            return Ok(Some(jsonrpc::raw(&result)));
        }
        if !for_client.is_empty() {
            let keys = answers.iter().map(|(key, _)| key.to_owned()).collect();
            return Ok(Some(input_required(&for_client, &State::Roots { keys, state })));
        }
        set_or_remove(params, "inputResponses", Some(answers).filter(|answers| !answers.is_empty()));
        set_or_remove(params, "requestState", state);
        Ok(None)
    }

    fn roots_for(&self, provider: &Provider) -> Raw {
        let settings = &self.client.gateway.services.config().settings;
        let has_project = match provider.audience {
            // A modern server keeps nothing between requests, so one that is shared can have each caller's.
            Audience::Everyone => settings.server(&provider.name).scope.is_none(),
            Audience::Project(_) => true,
            Audience::WithoutProject | Audience::Session(_) => false,
        };
        protocol::roots(self.caller.project.as_deref().filter(|_| has_project))
    }
}
