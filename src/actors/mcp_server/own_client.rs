//! What a server that has only one client knows of that client, and its way back to it.

use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::actors::outbox::{Drain, Outbox};
use crate::agents::clients::window;
use crate::domain::servers::naming;
use crate::domain::servers::plan::Plan;
use crate::platform::Environment;
use crate::protocol::mcp::jsonrpc::{self, Object};
use crate::protocol::mcp::protocol::LEGACY;
use crate::util::ids;

/// Notifications that wait for a client to finish its greeting, or to open its stream. Further ones are dropped.
const NOTICES_LIMIT: usize = 4 << 20;

/// What a client said of itself in `initialize`, or in its first modern request, as far as its servers are told.
#[derive(Clone)]
pub struct Hello {
    pub version: &'static str,
    pub capabilities: Object,
    pub info: Option<Object>,
}

pub struct OwnClient {
    /// As its bridge has shown it. It is only ever in memory.
    environment: Option<Environment>,
    /// The client would start the one server itself, if Mainstay did not stand in for it.
    is_stood_in_for: bool,
    /// A modern client over HTTP has none.
    hello: Mutex<Option<Hello>>,
    /// What it first called itself, for people to read.
    agent: OnceLock<String>,
    notices: Outbox,
    pub waiting_notices: tokio::sync::Mutex<Drain>,
}

impl OwnClient {
    pub fn new(environment: Option<Environment>, is_stood_in_for: bool) -> Self {
        let (notices, drain) = Outbox::new(NOTICES_LIMIT);
        Self {
            environment,
            is_stood_in_for,
            hello: Mutex::default(),
            agent: OnceLock::new(),
            notices,
            waiting_notices: drain.into(),
        }
    }

    pub fn greeted(&self, mut hello: Hello) {
        // A server would ask about a task outside any call, and such a request reaches no client.
        hello.capabilities.remove("tasks");
        // On the endpoint for all servers, Mainstay is their client in its own name.
        if !self.is_stood_in_for {
            hello.version = LEGACY[0];
            hello.info = None;
        }
        *self.hello.lock() = Some(hello);
    }

    /// Says whether this is news.
    pub(super) fn learn_agent(&self, info: impl FnOnce() -> Option<Object>) -> bool {
        let name = || naming::agent(&info()?.get::<String>("name")?);
        self.agent.get().is_none() && name().is_some_and(|name| self.agent.set(name).is_ok())
    }

    pub fn agent(&self) -> Option<&str> {
        self.agent.get().map(String::as_str)
    }

    /// Whether it is a bridge that has yet to say anything of itself. Modern requests over HTTP may be anyone's.
    pub fn awaits_hello(&self) -> bool {
        self.environment.is_some() && self.hello.lock().is_none()
    }

    pub(super) fn hello(&self) -> Option<Hello> {
        self.hello.lock().clone()
    }

    /// A digest of all that a server is given of this client, less what tells one window of an agent from the next.
    /// A caller that is no MCP client, such as the CLI, has none. This looks at the disk.
    pub(super) fn likeness(&self, plan: &Plan, has_roots: bool) -> Option<String> {
        // The revision follows from the client's own version, and a probe names another than the `initialize` after it.
        let hello = self.hello().map(|Hello { capabilities, info, .. }| (capabilities, info));
        if hello.is_none() && self.agent().is_none() {
            return None;
        }
        let mut variables = window::lasting_variables(self.environment.clone().unwrap_or_default());
        for value in variables.values_mut() {
            *value = plan.in_main_checkout(value.as_ref()).into();
        }
        let variables: Vec<_> = variables.iter().collect();
        Some(ids::digest(jsonrpc::raw(&(hello, has_roots, self.is_stood_in_for, variables)).get()))
    }

    /// Adds the client's variables to those that every server has.
    pub(super) fn add_variables(&self, environment: &mut Environment) {
        environment.extend(self.environment.clone().unwrap_or_default());
    }

    /// All that the process is to inherit, if it would have inherited that from its client.
    pub(super) fn exact_environment(&self) -> Option<&Environment> {
        self.environment.as_ref().filter(|_| self.is_stood_in_for)
    }

    /// For a notification that belongs to no call. A modern client gets it only if it goes on to `initialize`.
    pub(super) fn notify(&self, method: &str, params: Object) {
        if self.hello.lock().is_some() {
            // A client that has gone, or is past its limit, does without.
            let _ = self.notices.push(jsonrpc::notification(method, params));
        }
    }
}
