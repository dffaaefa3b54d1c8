//! What an exchange tells the record of calls. A request is one call there, however many tools pass it on.

use std::rc::Rc;

use super::relay::needs_input;
use super::view::Found;
use super::{Exchange, builtin};
use crate::actors::calls::Failure;
use crate::actors::directory::Provider;
use crate::actors::record::{Caller, Ending, Recording};
use crate::actors::session::permission::{Permit, Ticket};
use crate::domain::calls::{Method, OWN_SERVER, Outcome};
use crate::protocol::mcp::catalog::List;
use crate::protocol::mcp::jsonrpc::{self, Object, Raw};
use crate::protocol::mcp::names;
use crate::protocol::mcp::protocol::Era;

/// A tool on offer, and how much of a prompt its definition takes.
pub struct Offered {
    pub server: String,
    pub tool: String,
    pub bytes: usize,
    /// `None` for a built-in tool.
    pub provider: Option<std::sync::Arc<Provider>>,
}

fn arguments(params: &Object) -> &str {
    params.raw("arguments").map_or("", |arguments| arguments.get())
}

impl Exchange<'_> {
    /// Does nothing if this request is no call.
    pub(super) fn note(&self, tell: impl FnOnce(&Recording)) {
        if let Some(recording) = &*self.recording.borrow() {
            tell(recording);
        }
    }

    /// [`Exchange::call_tool`] for a caller that does not speak MCP, and so has not said who it is.
    pub async fn call_tool_as(
        &self,
        caller: Rc<Caller>,
        name: &str,
        params: Object,
    ) -> Result<Result<Raw, Failure>, String> {
        self.recording.replace(Some(self.client.gateway.record.begin(caller, Method::Tool, name, "")));
        self.call_tool(name, params).await
    }

    /// Begins the call, or goes on with the one that this request passes on, or comes back to.
    pub(super) fn note_call(&self, method: Method, name: &str, params: &Object) {
        let mut recording = self.recording.borrow_mut();
        if recording.is_none()
            && self.era == Era::Modern
            && (params.has("requestState") || params.has("inputResponses"))
        {
            let state = params.get("requestState").unwrap_or_default();
            *recording = self.client.suspended.remove(&state).and_then(Rc::into_inner);
        }
        match &*recording {
            Some(recording) => recording.is_for(method, name, arguments(params)),
            None => {
                let record = &self.client.gateway.record;
                *recording = Some(record.begin(self.recorded_caller(), method, name, arguments(params)));
            }
        }
    }

    /// The same for a request that may be no call.
    pub(super) fn note_request(&self, method: &str, params: &Object) {
        if let Some(method) = Method::named(method) {
            self.note_call(method, &params.get::<String>(method.subject_key()).unwrap_or_default(), params);
        }
    }

    pub(super) fn note_found(&self, Found { provider, own, .. }: &Found) {
        self.note(|recording| {
            recording.is_named(own);
            recording.goes_to(&provider.name, &provider.target.child);
        });
    }

    /// A built-in tool that only asks a server for a list stays Mainstay's own call.
    pub(super) fn note_relayed(&self, provider: &Provider, method: &str) {
        self.note(|recording| {
            if Method::named(method) == Some(recording.method()) {
                recording.goes_to(&provider.name, &provider.target.child);
                recording.is_sent(&provider.target.child);
            }
        });
    }

    /// Notes the rule that has allowed the call, if one has, and hands on the rest.
    pub(super) fn note_permit(&self, Permit { ticket, rule }: Permit) -> Option<Ticket> {
        if let Some(rule) = rule {
            self.note(|recording| recording.is_allowed_by(rule));
        }
        ticket
    }

    pub(super) fn note_denied(&self, why: &str) {
        self.note_meant_server("");
        if let Some(recording) = self.recording.take() {
            recording.end(Ending::failed(Outcome::Denied, why));
        }
    }

    /// For a name that nobody has, which is often because its server is down.
    pub(super) fn note_unknown(&self, name: &str, sentence: &str) {
        self.note_meant_server(name);
        if let Some(recording) = self.recording.take() {
            recording.end(Ending::failed(Outcome::Error, sentence));
        }
    }

    fn note_meant_server(&self, name: &str) {
        let view = &self.client.view;
        let snapshot = view.directory.snapshot();
        let is_meant = |provider: &Provider| view.only().is_some() || names::could_belong_to(&provider.name, name);
        let meant = view.providers(&snapshot).filter(|it| is_meant(it)).max_by_key(|provider| provider.name.len());
        self.note(|recording| {
            if let Some(provider) = meant.filter(|_| !recording.has_server()) {
                recording.goes_to(&provider.name, &provider.target.child);
            }
        });
    }

    /// Ends the call, unless the client is only being sent to ask its user.
    pub(super) fn note_outcome(&self, outcome: Result<&Raw, &Failure>) {
        let Some(recording) = self.recording.take() else { return };
        let may_ask = |result: &&Raw| self.era == Era::Modern && result.get().contains("input_required");
        match outcome.ok().filter(may_ask).and_then(|result| Object::parse(result)).filter(needs_input) {
            Some(question) => {
                self.client.suspended.keep(question.get("requestState").unwrap_or_default(), Rc::new(recording));
            }
            None => recording.end_with(outcome),
        }
    }

    pub(super) fn note_answer(&self, outcome: &jsonrpc::Outcome) {
        match outcome {
            Ok(result) => self.note_outcome(Ok(result)),
            Err(error) => self.note(|recording| recording.end_with_error(error)),
        }
    }

    /// Every tool that this client is listed.
    pub async fn offered(&self) -> Vec<Offered> {
        // Agents give a model these, and leave out the rest.
        let size = |definition: &Object| {
            let parts = ["name", "description", "inputSchema"].into_iter().filter_map(|key| definition.raw(key));
            parts.map(|part| part.get().len()).sum()
        };
        let view = &self.client.view;
        let snapshot = view.settled(|_| true).await;
        let built_in = builtin::definitions(self, &snapshot).await;
        let built_in = built_in.iter().filter_map(|tool| Object::parse(tool)).map(|tool| Offered {
            server: OWN_SERVER.into(),
            tool: tool.get("name").unwrap_or_default(),
            bytes: size(&tool),
            provider: None,
        });
        let of_servers = view.items(&snapshot, List::Tools).map(|(provider, tool)| Offered {
            server: provider.name.clone(),
            tool: tool.own.clone(),
            bytes: size(&Object::parse(tool.listing()).unwrap_or_default()),
            provider: Some(provider.clone()),
        });
        of_servers.chain(built_in).collect()
    }
}
