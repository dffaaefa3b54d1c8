//! Whether a server is told that there are roots, and what it is answered when it asks for them.
//!
//! A server of one client has that client's, or none. A project's server has the project. A server with no
//! `scope` is shared until it asks: a server keeps the roots that it was given, so from then on each
//! project has an instance of its own.

use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;

use super::McpServer;
use crate::actors::calls::Caller;
use crate::config::ServerEntry;
use crate::domain::servers::plan::Audience;
use crate::domain::supervision::Ending;
use crate::protocol::mcp::jsonrpc::{Object, Raw};
use crate::protocol::mcp::protocol::{self, Era};
use crate::protocol::mcp::roots::ClientRoots;

/// How long a server's question waits for the client's first answer. After that the server is told of
/// no roots, and later that they have changed.
const ANSWER_PATIENCE: Duration = Duration::from_secs(5);

/// The shared instance of this entry has asked for roots.
#[derive(Message)]
#[rtype(result = "()")]
pub struct AskedForRoots(pub Arc<ServerEntry>);

impl McpServer {
    /// Whether Mainstay offers this server a project as its root, whatever its callers are capable of.
    pub(super) fn is_offered_project(&self) -> bool {
        let plan = &self.instance.plan;
        !self.may_be_confined && (matches!(plan.audience, Audience::Project(_)) || plan.is_shared_by_default())
    }

    /// Sets `roots` in the capabilities that a modern server is shown.
    pub(super) fn declare_roots(&self, capabilities: &mut Object) {
        if self.is_offered_project() {
            capabilities.set_default("roots", Object::default());
        } else if !self.is_private() {
            capabilities.remove("roots");
        }
    }

    /// Answers a `roots/list` that is not put to a client. `call` is the request that it belongs to, if that is known.
    pub(super) fn answer_roots(&mut self, id: Raw, call: Option<u64>, ctx: &mut Context<Self>) {
        if let Some(mut roots) = self.instance.roots.clone() {
            let answer = async move {
                let answered = roots.wait_for(|roots| !matches!(roots, ClientRoots::Awaited));
                match tokio::time::timeout(ANSWER_PATIENCE, answered).await {
                    Ok(Ok(roots)) => roots.clone(),
                    _ => ClientRoots::Absent,
                }
            };
            ctx.spawn(answer.into_actor(self).map(|roots, server, _| server.respond(id, &Ok(roots.answer()))));
            return;
        }
        let mut project = self.instance.plan.project.clone();
        if self.instance.plan.is_shared_by_default() {
            self.instance.owner.do_send(AskedForRoots(self.instance.plan.entry.clone()));
            project = call.and_then(|call| self.pending.get(&call)?.caller.as_ref()?.project.clone());
            self.knows_a_project |= project.is_some();
        }
        self.respond(id, &Ok(protocol::roots(project.as_deref())));
    }

    /// The lists of a server that asks its one client for roots may depend on them, so its catalog says which they were.
    pub(super) fn note_asked_for_roots(&mut self, ctx: &mut Context<Self>) {
        let Some(mut roots) = self.instance.roots.clone() else { return };
        let answered = async move {
            // The instance ends with its client's connection, and so does this wait.
            let _ = roots.wait_for(|roots| !matches!(roots, ClientRoots::Awaited)).await;
        };
        ctx.spawn(answered.into_actor(self).map(|(), server, ctx| {
            server.asked_roots = server.instance.roots_digest();
            server.publish_roots(ctx);
        }));
    }

    pub(super) fn publish_roots(&mut self, ctx: &mut Context<Self>) {
        if let Some(catalog) = self.catalog.as_mut().filter(|catalog| catalog.roots != self.asked_roots) {
            Arc::make_mut(catalog).roots.clone_from(&self.asked_roots);
            let catalog = catalog.clone();
            ctx.spawn(self.publish_change(catalog));
        }
    }

    /// A modern client names its capabilities with each request, and a legacy server is told of them only once.
    /// One that is at work is not ended for that.
    pub(super) fn has_missed_roots(&self, caller: &Caller) -> bool {
        !self.was_told_of_roots
            && self.instance.roots.as_ref().is_some_and(|roots| roots.borrow().are_offered())
            && caller.capabilities.has("roots")
            && self.era() == Era::Legacy
            && self.calls().next().is_none()
    }

    pub(super) fn start_over_with_roots(&mut self, ctx: &mut Context<Self>) {
        self.link.conclude(Ending::Idle, "is to be told that its client now has roots");
        self.stop(ctx);
    }

    /// A shared server that nobody has used would only hold memory, or a port that a project's instance needs.
    pub(super) fn make_way(&mut self, ctx: &mut Context<Self>) {
        if !self.has_had_a_caller {
            self.link.conclude(Ending::Idle, "asked for roots, so each project now has its own");
            self.stop(ctx);
        }
    }

    /// A shared server that has been told one caller's project serves nobody else, and ends with its last call.
    pub(super) fn retire_if_it_knows_a_project(&mut self, ctx: &mut Context<Self>) {
        if self.knows_a_project && self.calls().next().is_none() && self.held.is_empty() && !self.link.is_ending() {
            self.link.conclude(Ending::Idle, "asked for roots, so each project now has its own");
            self.stop(ctx);
        }
    }
}
