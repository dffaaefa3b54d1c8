//! Applications that a plugin registers while it runs, and the calls to their actions.

use std::sync::Arc;

use actix::prelude::*;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::oneshot;

use super::messages::ApplicationRegistered;
use super::{Invoke, Plugin, event_line};
use crate::actors::outbox::{Drain, Outbox};
use crate::actors::{health, unique};
pub use crate::domain::plugins::apps::ACTION_SERVER;
use crate::domain::plugins::apps::{App, MOST_APPS};
use crate::domain::sessions::input::text_block;
use crate::protocol::mcp::jsonrpc::{self, Object, Raw};
use crate::protocol::mcp::protocol;
use crate::util::refusal::{Refusable, Refusal, require};

pub const MOST_ACTIONS: usize = 64;
const BACKLOG_LIMIT: usize = MOST_ACTIONS << 20;

pub(super) struct Application {
    id: String,
    app: Arc<App>,
    stream: Option<Outbox>,
    /// The actions that are under way, by the ids of their requests.
    requests: Vec<(String, oneshot::Sender<Raw>)>,
}

/// What a plugin reads on an application's stream.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Event<'a> {
    Request { request_id: &'a str, action: &'a str, input: &'a Value },
    Cancel { request_id: &'a str },
}

/// The result that a plugin's completion of an action stands for.
fn action_result(completion: Object) -> Refusable<Raw> {
    match (completion.raw("result"), completion.get::<String>("error"), completion.iter().count()) {
        (Some(output), _, 1) => {
            let result = Object::default().with("content", [text_block(output.get())]);
            Ok(jsonrpc::raw(&result.with("structuredContent", output)))
        }
        (_, Some(error), 1) if !error.is_empty() => Ok(protocol::error_result(&error)),
        _ => Err(Refusal::invalid("The completion must have exactly one of `result` and a non-empty `error`.")),
    }
}

impl Application {
    fn is_open(&self) -> bool {
        self.stream.as_ref().is_some_and(|stream| !stream.is_closed())
    }

    /// Says whether the event was queued.
    fn send(&self, event: &Event) -> bool {
        let line = event_line(event);
        line.len() < super::EVENT_LIMIT && self.stream.as_ref().is_some_and(|stream| stream.push(line).is_ok())
    }
}

impl Plugin {
    /// Those of the manifest, and those whose streams are open.
    pub(super) fn apps(&self) -> Vec<Arc<App>> {
        let live = self
            .applications
            .iter()
            .filter(|application| application.stream.is_some())
            .map(|application| &application.app);
        self.installation.package.apps.iter().chain(live).cloned().collect()
    }

    pub(super) fn has_actions(&self) -> bool {
        self.applications.iter().any(|application| !application.requests.is_empty())
    }

    fn application(&mut self, id: &str) -> Refusable<&mut Application> {
        self.applications
            .iter_mut()
            .find(|application| application.id == id)
            .ok_or_else(|| Refusal::unknown("application registration", id))
    }

    pub(super) fn register_application(&mut self, app: App) -> Refusable<ApplicationRegistered> {
        // One whose stream was never opened, or has just closed, gives way to the plugin's next try.
        self.applications.retain(|application| application.app.entry.id != app.entry.id || application.is_open());
        let others =
            self.installation.package.apps.iter().chain(self.applications.iter().map(|application| &application.app));
        require!(
            others.clone().all(|other| other.entry.id != app.entry.id),
            Conflict,
            "The plugin has an application {:?} already.",
            app.entry.id
        );
        require!(others.count() < MOST_APPS, Invalid, "A plugin may have at most {MOST_APPS} applications.");
        let id = unique().to_string();
        self.applications.push(Application { id: id.clone(), app: Arc::new(app), stream: None, requests: Vec::new() });
        Ok(ApplicationRegistered { generation: self.handle.clone(), registration_id: id })
    }

    pub(super) fn attach_application(&mut self, id: String, ctx: &mut Context<Self>) -> Refusable<Drain> {
        let application = self.application(&id)?;
        require!(application.stream.is_none(), Conflict, "That registration's stream is open already.");
        let (outbox, drain) = Outbox::new(BACKLOG_LIMIT);
        application.stream = Some(outbox.clone());
        ctx.spawn(
            async move { outbox.closed().await }
                .into_actor(self)
                .map(move |(), plugin, _| plugin.unregister_application(&id)),
        );
        self.show_change();
        Ok(drain)
    }

    pub(super) fn unregister_application(&mut self, id: &str) {
        self.applications.retain(|application| application.id != id);
        self.show_change();
    }

    pub(super) fn complete_action(&mut self, id: &str, request: &str, completion: Refusable<Object>) -> Refusable {
        self.health.answered();
        let waiting = self.application(id)?.requests.extract_if(.., |(id, _)| id == request).next();
        let (_, answer) =
            waiting.ok_or_else(|| Refusal::Unknown("That action is no longer waiting for a result.".into()))?;
        let (result, acknowledgement) = match completion.and_then(action_result) {
            Ok(result) => (result, Ok(())),
            Err(why) => (protocol::error_result(&format!("The action gave an invalid result. {why}")), Err(why)),
        };
        // The caller may have left this instant, which is no fault of the plugin's.
        let _ = answer.send(result);
        acknowledgement
    }

    pub(super) fn invoke(
        &mut self,
        Invoke { app, action, input }: Invoke,
        ctx: &mut Context<Self>,
    ) -> Option<oneshot::Receiver<Raw>> {
        if self.applications.iter().map(|application| application.requests.len()).sum::<usize>() >= MOST_ACTIONS {
            return None;
        }
        let (mut caller, result) = oneshot::channel();
        let request = unique().to_string();
        let Some(application) = self.applications.iter_mut().find(|application| application.app.entry.id == app) else {
            return Some(result);
        };
        if !application.send(&Event::Request { request_id: &request, action: &action, input: &input }) {
            // Cannot fail, since `result` is still here.
            let _ = caller.send(protocol::error_result(
                "The input is larger than 1 MiB, or the plugin is not reading its actions.",
            ));
            return Some(result);
        }
        let (answer, answered) = oneshot::channel();
        let id = application.id.clone();
        application.requests.push((request.clone(), answer));
        health::at_work(self, ctx);
        let relay = async move {
            tokio::select! {
                answered = answered => drop(answered.map(|result| caller.send(result))),
                () = caller.closed() => {}
            }
        };
        ctx.spawn(relay.into_actor(self).map(move |(), plugin, ctx| {
            if let Ok(application) = plugin.application(&id)
                && application.requests.extract_if(.., |(id, _)| *id == request).next().is_some()
            {
                application.send(&Event::Cancel { request_id: &request });
            }
            health::between_calls(plugin, ctx);
        }));
        Some(result)
    }
}
