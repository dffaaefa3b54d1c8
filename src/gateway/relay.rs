//! Seeing one request through a server, with all that the server sends on the way.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::{AbortHandle, Abortable};
use futures_util::stream::FuturesUnordered;
use tokio::time::Instant;

use super::Exchange;
use super::exchange::dress_legacy;
use super::methods::is_running;
use super::questions::{Question, Resumed};
use crate::actors::calls::{Answer, Call, Failure, Request, Update};
use crate::actors::directory::{Kind, Provider};
use crate::protocol::mcp::catalog::List;
use crate::protocol::mcp::jsonrpc::{Object, Raw};
use crate::protocol::mcp::protocol::Era;

/// How often a modern server may answer one request with another question.
const MOST_ROUNDS: usize = 32;
/// A legacy server's questions that come within this time go to a modern client in one round.
const TOGETHER: Duration = Duration::from_millis(25);

pub(super) fn needs_input(result: &Object) -> bool {
    result.get::<&str>("resultType") == Some("input_required")
}

impl Exchange<'_> {
    /// The result is in the client's generation of the protocol, whichever the server speaks.
    pub(super) async fn relay(&self, provider: &Provider, method: &str, mut params: Object) -> Result<Raw, Failure> {
        self.note_relayed(provider, method);
        let mut resumed = match self.resume(provider, &mut params)? {
            Resumed::Call(call) => Some(*call),
            Resumed::AskAgain(result) => return Ok(result),
            Resumed::Nothing => None,
        };
        let view = &self.client.view;
        view.visit.assume_no_roots();
        for _ in 0..MOST_ROUNDS {
            let request = self.request(provider, method, params);
            let call = match resumed.take() {
                Some(call) => call,
                None => {
                    let call = Call::new(provider.target.clone(), request.clone())?;
                    // Many servers ask for roots as they start.
                    if view.may_give_way(provider) && !is_running(provider) {
                        Box::pin(call.await_child()).await?;
                        if let Some(successor) = view.successor(provider) {
                            return Box::pin(self.relay(&successor, method, request.params.clone())).await;
                        }
                    }
                    call
                }
            };
            let Answer { result, era } = self.follow(provider, call).await?;
            let Some(fields) = (era == Era::Modern).then(|| Object::parse(&result)).flatten() else {
                return Ok(result);
            };
            if !needs_input(&fields) {
                return Ok(if self.era == Era::Legacy { dress_legacy(fields) } else { result });
            }
            params = request.params.clone();
            if let Some(for_client) = Box::pin(self.gather_input(provider, fields, &mut params)).await? {
                return Ok(for_client);
            }
        }
        Err(Failure::Unanswered(format!(
            "{} was still asking for input after {MOST_ROUNDS} rounds.",
            provider.target.child.id()
        )))
    }

    fn request(&self, provider: &Provider, method: &str, params: Object) -> Arc<Request> {
        let mirrors = mirrors(provider, method, &params);
        let server = if let Kind::Plugin(server) = &provider.kind { server.clone() } else { None };
        Arc::new(Request {
            method: method.to_owned(),
            params,
            meta: self.meta.clone(),
            caller: self.caller.clone(),
            server,
            mirrors,
        })
    }

    /// Runs a call to its end, or to a question that a modern client has to come back from.
    async fn follow(&self, provider: &Provider, mut call: Call) -> Result<Answer, Failure> {
        // The questions that are with a legacy client or a session's user, and the means to withdraw each.
        let mut asking: Option<FuturesUnordered<_>> = None;
        let mut open: Vec<(Raw, AbortHandle)> = Vec::new();
        // For a modern client: those that it is to come back from, and until when more may join them.
        let mut for_next_round: Vec<Question> = Vec::new();
        let mut park_at = None;
        loop {
            let update = match asking.as_mut().filter(|asking| !asking.is_empty()) {
                None if for_next_round.is_empty() => call.next().await,
                None => {
                    let deadline = *park_at.get_or_insert_with(|| Instant::now() + TOGETHER);
                    let Ok(update) = tokio::time::timeout_at(deadline, call.next()).await else {
                        return Ok(Answer { result: self.park(provider, call, for_next_round), era: Era::Legacy });
                    };
                    update
                }
                Some(asking) => tokio::select! {
                    update = call.next() => update,
                    Some(answered) = asking.next() => {
                        if let Ok((id, outcome)) = answered {
                            call.answer(id, outcome);
                        }
                        continue;
                    }
                },
            };
            match update {
                Update::Notice { method, params } => self.notify(&method, params),
                Update::Question { id, method, params }
                    if self.era == Era::Modern && !self.is_for_user(&method, &params) =>
                {
                    for_next_round.push(Question { id, method, params })
                }
                Update::Question { id, method, params } => {
                    let (withdraw, registration) = AbortHandle::new_pair();
                    open.push((id.clone(), withdraw));
                    let ask = async move { (id, self.ask(provider, &method, &params).await) };
                    asking.get_or_insert_default().push(Abortable::new(ask, registration));
                }
                Update::Withdrawn { id } => {
                    for_next_round.retain(|question| question.id.get() != id.get());
                    for (_, withdraw) in open.extract_if(.., |(open, _)| open.get() == id.get()) {
                        withdraw.abort();
                    }
                }
                Update::Done(outcome) => {
                    self.note(|recording| recording.was_served(&call));
                    return outcome;
                }
            }
        }
    }
}

/// The headers in which a tool wants some of its arguments repeated.
fn mirrors(provider: &Provider, method: &str, params: &Object) -> Vec<(reqwest::header::HeaderName, String)> {
    let offer = provider.offer().filter(|offer| method == "tools/call" && offer.about.era == Some(Era::Modern));
    let tool = offer.and_then(|offer| offer.list(List::Tools).by_own(&params.get::<String>("name")?));
    tool.into_iter()
        .flat_map(|tool| &tool.mirrors)
        .filter_map(|mirror| Some((mirror.header.clone(), mirror.value(params)?)))
        .collect()
}
