//! What the watch on a server's health needs of its generation.

use std::time::Duration;

use actix::Context;

use super::outbound::Ask;
use super::{McpServer, Wire};
use crate::actors::calls::Reply;
use crate::actors::health::{Health, Watched};
use crate::actors::registry::Link;
use crate::domain::supervision::Probe;
use crate::protocol::mcp::jsonrpc::Object;

impl Watched for McpServer {
    fn health(&mut self) -> &mut Health {
        &mut self.health
    }

    fn link(&self) -> &Link {
        &self.link
    }

    fn hang_timeout(&self) -> Duration {
        self.instance.services.config().settings.supervision.hang_timeout
    }

    fn has_calls(&self) -> bool {
        self.calls().next().is_some() || !self.held.is_empty()
    }

    fn may_be_serving(&self, horizon: u64) -> bool {
        let consumed = if let Some(Wire::Pipe(pipe)) = &self.wire { pipe.consumed() } else { u64::MAX };
        self.calls().any(|call| call < horizon && self.pending[&call].offset < consumed)
    }

    fn is_asking(&self) -> bool {
        !self.questions.is_empty()
    }

    fn probe(&mut self, probe: Probe) -> u64 {
        let method = match probe {
            Probe::Ping => {
                self.forget_probes();
                self.ping_method()
            }
            Probe::ListTools => "tools/list",
        };
        // Any answer counts, so nothing waits for this one.
        let (reply, _) = Reply::awaited();
        let id = self.ask(Ask { era: self.era(), method, params: Object::default(), reply });
        self.probes.push(id);
        id
    }

    fn abort(&mut self, reason: String, ctx: &mut Context<Self>) {
        self.fail(reason, ctx);
    }

    fn retire(&mut self, ctx: &mut Context<Self>) {
        self.stop(ctx);
    }
}

impl McpServer {
    /// A server that ignores probes would otherwise collect them.
    fn forget_probes(&mut self) {
        for id in self.probes.drain(..) {
            self.pending.remove(&id);
            if let Some(Wire::Remote(remote)) = &mut self.wire {
                remote.hang_up(id);
            }
        }
    }
}
