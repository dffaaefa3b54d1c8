//! What the watch on a plugin's health needs of its generation.

use std::time::Duration;

use actix::Context;

use super::Plugin;
use crate::actors::health::{Health, Watched};
use crate::actors::registry::Link;
use crate::domain::supervision::Probe;

impl Watched for Plugin {
    fn health(&mut self) -> &mut Health {
        &mut self.health
    }

    fn link(&self) -> &Link {
        &self.link
    }

    fn hang_timeout(&self) -> Duration {
        self.installation.host.services.config().settings.supervision.hang_timeout
    }

    fn has_calls(&self) -> bool {
        !self.calls.is_empty() || self.has_actions() || self.has_hook_calls()
    }

    fn may_be_serving(&self, horizon: u64) -> bool {
        self.calls.keys().any(|call| *call < horizon) || self.has_actions()
    }

    fn is_asking(&self) -> bool {
        false
    }

    fn probe(&mut self, _: Probe) -> u64 {
        self.ping()
    }

    fn abort(&mut self, reason: String, _: &mut Context<Self>) {
        self.kill(reason);
    }

    fn retire(&mut self, ctx: &mut Context<Self>) {
        self.stop(ctx);
    }
}
