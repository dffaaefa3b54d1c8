//! What the generations of servers and plugins share to notice that they have hung, or have grown too large.
//!
//! A call only tests and sets flags here. A timer is started if none runs, and ends once there are no calls, so an
//! idle child costs nothing.

mod hangs;
mod memory;

use std::time::Duration;

use actix::prelude::*;

use super::calls::Instruction;
use super::registry::Link;
use crate::domain::supervision::{Probe, Vigil};
pub use hangs::given_up;
pub use memory::{admit, between_calls};

/// The actor of a generation that takes calls.
pub trait Watched: Actor<Context = Context<Self>> + Handler<Instruction> {
    fn health(&mut self) -> &mut Health;

    fn link(&self) -> &Link;

    fn hang_timeout(&self) -> Duration;

    /// Whether any caller waits for it.
    fn has_calls(&self) -> bool;

    /// Whether it may be at work on one of those calls, of the ones with an id below this.
    fn may_be_serving(&self, horizon: u64) -> bool;

    /// Whether it waits for a client's answer, which is reason enough to be silent.
    fn is_asking(&self) -> bool;

    /// Sends a probe, and returns its id.
    fn probe(&mut self, probe: Probe) -> u64;

    /// Ends the generation at once, as a failure.
    fn abort(&mut self, reason: String, ctx: &mut Context<Self>);

    /// Ends the generation in good order.
    fn retire(&mut self, ctx: &mut Context<Self>);
}

pub struct Health {
    vigil: Vigil,
    /// The wait for the next look, or the look itself.
    looking: Option<SpawnHandle>,
    memory: Option<memory::Limit>,
}

impl Health {
    pub fn new(memory_limit_mb: Option<u64>) -> Self {
        Self { vigil: Vigil::default(), looking: None, memory: memory_limit_mb.map(memory::Limit::new) }
    }

    /// The child has answered a request, whether or not anyone still wanted that.
    pub fn answered(&mut self) {
        self.vigil.answered();
    }
}

/// The child has been given work, or has shown that it is doing some.
pub fn at_work<A: Watched>(actor: &mut A, ctx: &mut Context<A>) {
    hangs::keep_watch(actor, ctx);
    memory::measure_soon(actor, ctx);
}
