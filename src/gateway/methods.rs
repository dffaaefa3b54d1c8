//! Which method is answered how.

use std::sync::Arc;

use super::exchange::severity;
use super::view::Found;
use super::{Exchange, builtin};
use crate::actors::calls::Failure;
use crate::actors::directory::{Kind, Provider};
use crate::domain::calls::Method;
use crate::domain::servers::plan::Audience;
use crate::domain::sessions::external;
use crate::domain::sessions::permission::Needs;
use crate::domain::skills::Skill;
use crate::domain::supervision::State;
use crate::protocol::mcp::aliases::Aliases;
use crate::protocol::mcp::catalog::List;
use crate::protocol::mcp::jsonrpc::{self, Error, Object, Outcome, Raw};
use crate::protocol::mcp::protocol::{self, Era};

const LEGACY_ONLY: [&str; 5] =
    ["initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"];

pub(super) const EMPTY_LIST: [(); 0] = [];

/// A string that a request cannot do without.
pub(super) fn required(params: &Object, key: &str) -> Result<String, Error> {
    params.get(key).ok_or_else(|| Error::invalid_params(format!("The request needs the string {key:?}.")))
}

pub(super) fn is_running(provider: &Provider) -> bool {
    provider.target.child.status().state == State::Running
}

impl Exchange<'_> {
    pub(super) async fn dispatch(&self, method: &str, params: Object) -> Outcome {
        if method == "tools/call" {
            let name = required(&params, "name")?;
            return match self.call_tool(&name, params).await.map_err(Error::invalid_params)? {
                // As a result, because that is what a model gets to read.
                Err(Failure::Unanswered(sentence)) => Ok(protocol::error_result(&sentence)),
                answered => answered.map_err(Failure::into_error),
            };
        }
        self.note_request(method, &params);
        // On the heap, so that the rest does not add to the size of every tool call's future.
        let outcome = Box::pin(self.dispatch_other(method, params)).await;
        self.note_answer(&outcome);
        outcome
    }

    async fn dispatch_other(&self, method: &str, params: Object) -> Outcome {
        let is_ours =
            ["initialize", "server/discover", "ping", "logging/setLevel", "resources/unsubscribe"].contains(&method);
        let needs = match method {
            _ if !self.client.is_guarded() || is_ours || method.ends_with("/list") => None,
            "subscriptions/listen"
                if !params.get::<Object>("notifications").is_some_and(|wanted| wanted.has("resourceSubscriptions")) =>
            {
                None
            }
            "resources/read" | "resources/subscribe" | "subscriptions/listen" | "completion/complete" => {
                Some(Needs::ACCESS)
            }
            _ if method == "prompts/get" || self.client.view.only().is_some() => Some(Needs::ACCESS_AND_REVIEW),
            _ => None,
        };
        match needs {
            Some(needs) => self.dispatch_guarded(method, needs, params).await,
            None => self.dispatch_permitted(method, params).await,
        }
    }

    pub(super) async fn dispatch_permitted(&self, method: &str, params: Object) -> Outcome {
        if let Some(list) = List::ALL.into_iter().find(|list| list.method() == method) {
            return self.list(list, params).await;
        }
        match method {
            _ if self.era == Era::Modern && LEGACY_ONLY.contains(&method) => Err(Error::unknown_method(method)),
            "initialize" => self.initialize(params).await,
            "server/discover" => self.discover().await,
            "ping" => Ok(protocol::empty_result()),
            "logging/setLevel" => self.set_log_level(params).await,
            "prompts/get" => {
                let found =
                    self.find(List::Prompts, &required(&params, "name")?).await.map_err(Error::invalid_params)?;
                self.relay(&found.provider, method, params.with("name", found.own)).await.map_err(Failure::into_error)
            }
            "completion/complete" => self.complete(params).await,
            "resources/read" => self.read_resource(params).await,
            "resources/subscribe" => self.subscribe(required(&params, "uri")?).await,
            "resources/unsubscribe" => {
                self.client.subscriptions.borrow_mut().remove(&required(&params, "uri")?);
                Ok(protocol::empty_result())
            }
            "subscriptions/listen" if self.era == Era::Modern => self.listen(params).await,
            _ => match self.client.view.stood_in_for() {
                // The tasks of a server that is shared are other clients' too.
                Some(provider) if method == "tasks/list" && !is_own(&provider) => {
                    Ok(jsonrpc::raw(&Object::default().with("tasks", EMPTY_LIST)))
                }
                Some(provider) => self.relay(&provider, method, params).await.map_err(Failure::into_error),
                None => Err(Error::unknown_method(method)),
            },
        }
    }

    /// Calls any tool that this client has. The outer error is a sentence about an unknown name.
    pub async fn call_tool(&self, name: &str, params: Object) -> Result<Result<Raw, Failure>, String> {
        self.note_call(Method::Tool, name, &params);
        let called = if self.client.is_guarded() {
            Box::pin(self.call_guarded(name, params)).await
        } else {
            self.call_permitted(name, params).await
        };
        match &called {
            Ok(outcome) => self.note_outcome(outcome.as_ref()),
            Err(sentence) => self.note_unknown(name, sentence),
        }
        called
    }

    pub(super) async fn call_permitted(&self, name: &str, params: Object) -> Result<Result<Raw, Failure>, String> {
        if let Some(tool) = builtin::find(self.client, name) {
            return Ok((tool.run)(self, params).await);
        }
        let found = self.find(List::Tools, name).await?;
        if let Some(why) = self.denial(&found.provider, &found.own) {
            self.note_denied(&why);
            return Ok(Ok(protocol::error_result(&why)));
        }
        let params = found.aliases.restore(params).with("name", found.own);
        Ok(self.relay(&found.provider, "tools/call", params).await)
    }

    /// A server that Mainstay stands in for gets to say for itself what it does not have.
    pub(super) async fn find(&self, list: List, name: &str) -> Result<Found, String> {
        let view = &self.client.view;
        let may_try = |provider: &Arc<Provider>| match &provider.kind {
            Kind::Server(entry) => list != List::Tools || entry.allows_tool(name),
            Kind::Plugin(_) => false,
        };
        let found = match view.stood_in_for().filter(may_try) {
            Some(provider) if provider.offer().is_some() => {
                Found { provider, own: name.to_owned(), aliases: Aliases::default() }
            }
            _ => view.find(list, name).await?,
        };
        self.note_found(&found);
        Ok(found)
    }

    /// Always one page, since some clients never ask for a second.
    async fn list(&self, list: List, params: Object) -> Outcome {
        let view = &self.client.view;
        let is_shown = list != List::Tools || !self.client.compact;
        view.settled(|_| is_shown).await;
        // Not every server announces changes to these, so one that is there to ask is asked.
        if let Some(provider) = view.stood_in_for().filter(|provider| list != List::Tools && is_running(provider))
            && provider.offer().is_some_and(|offer| offer.about.capabilities.has(list.capability()))
        {
            return self.relay(&provider, list.method(), params).await.map_err(Failure::into_error);
        }
        if params.get::<String>("cursor").is_some_and(|cursor| !cursor.is_empty()) {
            return Err(Error::invalid_params("That cursor did not come from this list, which has one page."));
        }
        view.refresh(list, |_| is_shown).await;
        let snapshot = view.directory.snapshot();
        let own = if list == List::Tools { builtin::definitions(self, &snapshot).await } else { Vec::new() };
        let items = view.items(&snapshot, list).filter(|_| is_shown);
        let definitions: Vec<_> = items.map(|(_, item)| view.shown(item).1).chain(&own).collect();
        Ok(jsonrpc::raw(&Object::default().with(list.key(), definitions)))
    }

    async fn complete(&self, params: Object) -> Outcome {
        let reference: Object =
            params.get("ref").ok_or_else(|| Error::invalid_params("The request needs the object \"ref\"."))?;
        let (provider, reference) = match reference.get::<String>("uri") {
            Some(uri) => (self.candidates(&uri).await?.remove(0), reference),
            None => {
                let found =
                    self.find(List::Prompts, &required(&reference, "name")?).await.map_err(Error::invalid_params)?;
                (found.provider, reference.with("name", found.own))
            }
        };
        match self
            .relay(&provider, "completion/complete", params.with("ref", reference))
            .await
            .map_err(Failure::into_error)
        {
            // Mainstay has said that it completes, for the sake of the servers that do.
            Err(error) if error.code() == Error::METHOD_NOT_FOUND => {
                let completion = Object::default().with("values", EMPTY_LIST);
                Ok(jsonrpc::raw(&Object::default().with("completion", completion)))
            }
            outcome => outcome,
        }
    }

    /// The level filters what this client is sent. Only a server that is the client's alone is told of it.
    async fn set_log_level(&self, params: Object) -> Outcome {
        let level =
            severity(&required(&params, "level")?).ok_or_else(|| Error::invalid_params("That is not a log level."))?;
        if let Some(greeting) = self.client.greeting() {
            greeting.log_level.set(Some(level));
        }
        let snapshot = self.client.view.directory.snapshot();
        for provider in self.client.view.providers(&snapshot) {
            let about = provider.offer().map(|offer| &offer.about);
            let takes_level =
                about.is_some_and(|about| about.era == Some(Era::Legacy) && about.capabilities.has("logging"));
            if takes_level && is_own(provider) && is_running(provider) {
                // If the server refuses, its messages are still filtered here.
                let _ = self.relay(provider, "logging/setLevel", params.clone()).await;
            }
        }
        Ok(protocol::empty_result())
    }

    /// Finds this client's skills, and gives what `digest` makes of them. There can be thousands, so that is
    /// done off the actors' thread too.
    pub(super) async fn with_skills<T: Send + 'static>(
        &self,
        digest: impl FnOnce(Vec<Skill>) -> T + Send + 'static,
    ) -> T {
        let found = self.client.gateway.services.skills(self.client.view.visit.visitor.project.clone()).await;
        let setup = self.client.setup();
        let work = move || {
            let mut skills = found.unwrap_or_default().skills;
            if let Some(setup) = setup {
                external::add_skills(&mut skills, &setup.skills);
            }
            digest(skills)
        };
        tokio::task::spawn_blocking(work).await.expect("describing skills does not panic")
    }
}

pub(super) fn is_own(provider: &Provider) -> bool {
    matches!(provider.audience, Audience::Session(_))
}
