//! All that a plugin's generation can be asked.
//!
//! Besides these it takes the two messages that other kinds of child take too: an `Instruction` about a call to one
//! of its tools, and `Gone` when its process has ended.

use actix::prelude::*;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::oneshot;

use super::Plugin;
use super::hooks::{Prompts, Traces};
use crate::actors::health;
use crate::actors::outbox::Drain;
use crate::domain::plugins::apps::App;
use crate::domain::plugins::tools;
use crate::protocol::mcp::jsonrpc::{Object, Raw};
use crate::util::refusal::Refusable;

// The plugin's own requests, from its socket. A registration is named by the id that registering answered with.

/// `happy.ready(text)`. It is refused the second time.
#[derive(Message)]
#[rtype(result = "Refusable")]
pub struct Ready(pub String);

/// `happy.status.set(text)`. Before the plugin is ready nothing shows the text, and [`Ready`] replaces it.
#[derive(Message)]
#[rtype(result = "()")]
pub struct SetStatus(pub String);

/// Claims a server's names, before the plugin is ready. Answers with the registration's id.
#[derive(Message)]
#[rtype(result = "Refusable<String>")]
pub struct RegisterServer(pub tools::Server);

/// Opens a server's stream of calls. The generation fails if that stream is lost.
#[derive(Message)]
#[rtype(result = "Refusable<Drain>")]
pub struct AttachServer {
    pub registration: String,
    /// Whether each call is to say who makes it.
    pub with_caller: bool,
}

/// Ends a call. It is refused if the call is no longer waiting.
#[derive(Message)]
#[rtype(result = "Refusable")]
pub struct CompleteCall {
    pub registration: String,
    pub call: String,
    /// The result, or why the plugin's completion could not be read.
    pub result: Result<Raw, String>,
}

/// Gives up a server. If its stream is open, that ends the generation.
#[derive(Message)]
#[rtype(result = "Refusable")]
pub struct UnregisterServer(pub String);

/// Adds the one hook on the system prompt, before the plugin is ready. Answers with the registration's id.
#[derive(Message)]
#[rtype(result = "Refusable<String>")]
pub struct RegisterHook;

/// Opens the hook's stream of prompts. The generation fails if that stream is lost.
#[derive(Message)]
#[rtype(result = "Refusable<Drain>")]
pub struct AttachHook(pub String);

/// Answers a [`Rewrite`]. It is refused if the session is no longer waiting.
#[derive(Message)]
#[rtype(result = "Refusable")]
pub struct CompleteHook {
    pub registration: String,
    pub call: String,
    /// `None` leaves the prompt as it is.
    pub replacement: Option<String>,
}

/// Gives up the hook. If its stream is open, that ends the generation.
#[derive(Message)]
#[rtype(result = "()")]
pub struct UnregisterHook(pub String);

/// Begins the one subscription to what sessions do. Answers with the registration's id.
#[derive(Message)]
#[rtype(result = "Refusable<String>")]
pub struct SubscribeToTraces;

/// Opens that subscription's stream. A reader that falls behind loses the oldest events.
#[derive(Message)]
#[rtype(result = "Refusable<Traces>")]
pub struct AttachTraces(pub String);

/// Ends that subscription, and its stream.
#[derive(Message)]
#[rtype(result = "()")]
pub struct UnsubscribeFromTraces(pub String);

/// Adds an application, at any time. It is shown once its stream is open.
#[derive(Message)]
#[rtype(result = "Refusable<ApplicationRegistered>")]
pub struct RegisterApplication(pub App);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationRegistered {
    /// The generation as clients name it.
    pub generation: String,
    pub registration_id: String,
}

/// Opens an application's stream of actions. The application goes when that stream does.
#[derive(Message)]
#[rtype(result = "Refusable<Drain>")]
pub struct AttachApplication(pub String);

/// Answers an [`Invoke`]. A completion that cannot be read is refused, and still ends its action.
#[derive(Message)]
#[rtype(result = "Refusable")]
pub struct CompleteAction {
    pub registration: String,
    pub request: String,
    pub completion: Refusable<Object>,
}

/// Takes an application out of the catalog.
#[derive(Message)]
#[rtype(result = "()")]
pub struct UnregisterApplication(pub String);

// What the rest of the daemon asks of the plugin.

/// Begins an application's action. The answer is `None` if too many are under way, and dropping it cancels the action.
#[derive(Message)]
#[rtype(result = "Option<oneshot::Receiver<Raw>>")]
pub struct Invoke {
    pub app: String,
    pub action: String,
    pub input: Value,
}

/// Puts a session's system prompt to the hook. `answer` is dropped if the prompt is to stay as it is.
#[derive(Message)]
#[rtype(result = "()")]
pub struct Rewrite {
    pub(super) prompts: Prompts,
    pub(super) answer: oneshot::Sender<String>,
}

/// Whether the generation is on its way out, so that its end explains a call that failed.
#[derive(Message)]
#[rtype(result = "bool")]
pub struct IsEnding;

impl Handler<Ready> for Plugin {
    type Result = Refusable;

    fn handle(&mut self, Ready(text): Ready, ctx: &mut Context<Self>) -> Self::Result {
        self.ready(text, ctx)
    }
}

impl Handler<SetStatus> for Plugin {
    type Result = ();

    fn handle(&mut self, SetStatus(text): SetStatus, ctx: &mut Context<Self>) {
        self.set_status(text);
        // For a plugin that takes no calls, this is the only sign of work.
        if self.present.is_some() {
            health::at_work(self, ctx);
        }
    }
}

impl Handler<RegisterServer> for Plugin {
    type Result = Refusable<String>;

    fn handle(&mut self, RegisterServer(server): RegisterServer, _: &mut Context<Self>) -> Self::Result {
        self.register_server(server)
    }
}

impl Handler<AttachServer> for Plugin {
    type Result = Refusable<Drain>;

    fn handle(
        &mut self,
        AttachServer { registration, with_caller }: AttachServer,
        ctx: &mut Context<Self>,
    ) -> Self::Result {
        self.attach_server(&registration, with_caller, ctx)
    }
}

impl Handler<CompleteCall> for Plugin {
    type Result = Refusable;

    fn handle(&mut self, message: CompleteCall, ctx: &mut Context<Self>) -> Self::Result {
        let completed = self.complete_call(&message.registration, &message.call, message.result);
        health::between_calls(self, ctx);
        completed
    }
}

impl Handler<UnregisterServer> for Plugin {
    type Result = Refusable;

    fn handle(&mut self, UnregisterServer(id): UnregisterServer, ctx: &mut Context<Self>) -> Self::Result {
        self.unregister_server(&id, ctx)
    }
}

impl Handler<RegisterHook> for Plugin {
    type Result = Refusable<String>;

    fn handle(&mut self, _: RegisterHook, _: &mut Context<Self>) -> Self::Result {
        self.register_hook()
    }
}

impl Handler<AttachHook> for Plugin {
    type Result = Refusable<Drain>;

    fn handle(&mut self, AttachHook(id): AttachHook, ctx: &mut Context<Self>) -> Self::Result {
        self.attach_hook(&id, ctx)
    }
}

impl Handler<CompleteHook> for Plugin {
    type Result = Refusable;

    fn handle(&mut self, message: CompleteHook, ctx: &mut Context<Self>) -> Self::Result {
        let completed = self.complete_hook(&message.registration, &message.call, message.replacement);
        health::at_work(self, ctx);
        health::between_calls(self, ctx);
        completed
    }
}

impl Handler<UnregisterHook> for Plugin {
    type Result = ();

    fn handle(&mut self, UnregisterHook(id): UnregisterHook, ctx: &mut Context<Self>) {
        self.unregister_hook(&id, ctx);
    }
}

impl Handler<SubscribeToTraces> for Plugin {
    type Result = Refusable<String>;

    fn handle(&mut self, _: SubscribeToTraces, _: &mut Context<Self>) -> Self::Result {
        self.subscribe_to_traces()
    }
}

impl Handler<AttachTraces> for Plugin {
    type Result = Refusable<Traces>;

    fn handle(&mut self, AttachTraces(id): AttachTraces, _: &mut Context<Self>) -> Self::Result {
        self.attach_traces(&id)
    }
}

impl Handler<UnsubscribeFromTraces> for Plugin {
    type Result = ();

    fn handle(&mut self, UnsubscribeFromTraces(id): UnsubscribeFromTraces, _: &mut Context<Self>) {
        self.unsubscribe_from_traces(&id);
    }
}

impl Handler<RegisterApplication> for Plugin {
    type Result = Refusable<ApplicationRegistered>;

    fn handle(&mut self, RegisterApplication(app): RegisterApplication, _: &mut Context<Self>) -> Self::Result {
        self.register_application(app)
    }
}

impl Handler<AttachApplication> for Plugin {
    type Result = Refusable<Drain>;

    fn handle(&mut self, AttachApplication(id): AttachApplication, ctx: &mut Context<Self>) -> Self::Result {
        self.attach_application(id, ctx)
    }
}

impl Handler<CompleteAction> for Plugin {
    type Result = Refusable;

    fn handle(&mut self, message: CompleteAction, _: &mut Context<Self>) -> Self::Result {
        self.complete_action(&message.registration, &message.request, message.completion)
    }
}

impl Handler<UnregisterApplication> for Plugin {
    type Result = ();

    fn handle(&mut self, UnregisterApplication(id): UnregisterApplication, _: &mut Context<Self>) {
        self.unregister_application(&id);
    }
}

impl Handler<Invoke> for Plugin {
    type Result = Option<oneshot::Receiver<Raw>>;

    fn handle(&mut self, invocation: Invoke, ctx: &mut Context<Self>) -> Self::Result {
        self.invoke(invocation, ctx)
    }
}

impl Handler<Rewrite> for Plugin {
    type Result = ();

    fn handle(&mut self, Rewrite { prompts, answer }: Rewrite, _: &mut Context<Self>) {
        self.ask_hook(&prompts, answer);
    }
}

impl Handler<IsEnding> for Plugin {
    type Result = bool;

    fn handle(&mut self, _: IsEnding, _: &mut Context<Self>) -> Self::Result {
        self.link.is_ending() || self.link.is_dying()
    }
}
