//! When a server gives up its process because nobody needs it. The next call starts it again.

use std::time::Duration;

use actix::prelude::*;

use super::McpServer;
use crate::domain::supervision::Ending;
use crate::util::time;

/// Whether an agent sends this request to each of its servers, whatever it is going to use.
pub(super) fn is_part_of_opening(method: &str) -> bool {
    method.ends_with("/list") || method == "logging/setLevel"
}

impl McpServer {
    /// Gives up the process once nobody has needed it for the idle timeout.
    pub(super) fn rest_when_idle(&mut self, idle_for: Duration, ctx: &mut Context<Self>) {
        let Some(timeout) = self.instance.plan.settings.idle_timeout else { return };
        ctx.run_later(timeout - idle_for, move |server, ctx| {
            let is_busy = server.calls().next().is_some() || server.is_listened_to();
            let idle_for = if is_busy { Duration::ZERO } else { server.last_used.elapsed() };
            if idle_for < timeout {
                return server.rest_when_idle(idle_for, ctx);
            }
            server.link.conclude(Ending::Idle, format!("was not needed for {}", time::seconds(timeout)));
            server.stop(ctx);
        });
    }

    /// Gives up a process that was started for its lists, once those have stopped changing. Some servers add tools a
    /// while after they are ready, and the catalog has to have those too.
    pub(super) fn rest_once_listed(&mut self, quiet_for: Duration, ctx: &mut Context<Self>) {
        if !self.is_only_listed {
            return;
        }
        let patience = self.instance.services.config().settings.supervision.listed_server;
        ctx.run_later(patience.saturating_sub(quiet_for), move |server, ctx| {
            if !server.is_only_listed || server.is_listened_to() || server.link.is_ending() {
                return;
            }
            let unchanged_for = server.following.last_change.map_or(patience, |change| change.elapsed());
            let quiet_for = if server.calls().next().is_some() { Duration::ZERO } else { unchanged_for };
            if quiet_for < patience {
                return server.rest_once_listed(quiet_for, ctx);
            }
            server.link.conclude(Ending::Idle, "was started to be listed, and has not been called");
            server.stop(ctx);
        });
    }

    /// Whether a client is waiting for what it may say at any time.
    fn is_listened_to(&self) -> bool {
        !self.instance.target.subscriptions.uris().is_empty()
            || self.catalog.as_ref().is_some_and(|catalog| self.instance.speaks_unasked(catalog))
    }
}
