//! The steps by which the cost of a turn is counted.

use actix::Message;

use super::Pending;
use crate::domain::spend::sum::Sum;
use crate::protocol::acp::messages::Usage;

/// Has the cost of a turn counted. The answer comes once that is in the ledger, and the session has been told of it.
#[derive(Message)]
#[rtype(result = "Pending<()>")]
pub struct CountTurn {
    /// It neither failed nor was cancelled.
    pub is_answered: bool,
    pub usage: Option<Usage>,
}

/// What the transcripts of one of the agent's own sessions come to.
#[derive(Message)]
#[rtype(result = "()")]
pub struct CostCounted {
    pub agent_session: String,
    pub whole: Sum,
}

/// Whether nothing is known yet of what this turn has cost.
#[derive(Message)]
#[rtype(result = "bool")]
pub struct IsMeterSilent;

/// All that will be known of a turn's cost is.
#[derive(Message)]
#[rtype(result = "()")]
pub struct CloseTurn {
    /// It asked a model, as far as can be told.
    pub has_spent: bool,
}

/// A count that nobody waited for is over.
#[derive(Message)]
#[rtype(result = "()")]
pub struct CountEnded;
