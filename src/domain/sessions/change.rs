//! What a session asks to have stored.

use std::sync::Arc;

use serde_json::Value;

use super::external::ExternalCall;
use super::timeline::Span;
use super::transcript::{Message, PastTurn, Review};
use super::{Facts, Observation, Row, Setup};
use crate::domain::rules::Adopted;
use crate::util::time::Millis;

/// A client has one request under way for a session, and repeats only that one.
pub const MUTATIONS_KEPT: usize = 256;

pub enum Change {
    State(Box<State>),
    Setup(Arc<Setup>),
    Turn {
        turn: PastTurn,
        first_event: String,
    },
    /// The turn of this run goes, with all later ones.
    RemoveTurns {
        first_run: String,
    },
    Entry(Box<Entry>),
    /// It replaces any span of its kind and start.
    Span(Span),
    ExternalCall(Box<ExternalCall>),
    /// The answer that a repeat of this mutation is to get.
    Remember {
        key: String,
        answer: Value,
    },
    Forget {
        key: String,
    },
    /// The answer to a review has made it.
    Rule(Box<Adopted>),
    Delete,
}

/// The part of a session that is written with every event.
pub struct State {
    pub row: Row,
    pub facts: Facts,
    pub observation: Option<Observation>,
}

/// A part of the transcript. One that is stored again keeps its first time and its place.
pub struct Entry {
    /// Empty for a notice, which belongs to no turn.
    pub run: String,
    pub body: EntryBody,
    pub at: Millis,
    /// The id of the event that told of it.
    pub event: String,
    pub steered_at: Option<Millis>,
}

pub enum EntryBody {
    Message(Message),
    Review(Review),
    Notice(Message),
}
