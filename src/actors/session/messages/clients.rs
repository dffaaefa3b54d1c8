//! What anyone may ask of a session, and what clients do to it.

use actix::Message;
use tokio::sync::oneshot;

use super::Pending;
use crate::actors::session::Mutation;
use crate::actors::store::Reader;
use crate::config::mode::Mode;
use crate::domain::sessions::external::Resolution;
use crate::domain::sessions::input::Submission;
use crate::domain::sessions::transcript::{Transcript, Window};
use crate::domain::sessions::{Action, Row, RunEnd};
use crate::util::refusal::Refusable;
use crate::wire::Empty;
use crate::wire::actions::{Aborted, CallResolved, Sent};
use crate::wire::sessions::{self as wire, SessionSnapshot};

#[derive(Message)]
#[rtype(result = "Row")]
pub struct GetRow;

#[derive(Message)]
#[rtype(result = "Mode")]
pub struct GetMode;

#[derive(Message)]
#[rtype(result = "wire::Session")]
pub struct Describe;

/// The session and a window of its transcript, as they are at this moment.
#[derive(Message)]
#[rtype(result = "Pending<Refusable<SessionSnapshot>>")]
pub struct TakeSnapshot {
    pub reader: Reader,
    pub window: Window,
}

/// The receiver gets the end of the active run, and fails at once if there is none.
#[derive(Message)]
#[rtype(result = "oneshot::Receiver<RunEnd>")]
pub struct Follow;

// What clients do.

/// Carries out the message within. Its first event has `echo`, and a repeat of `key` only gets the first answer.
pub struct Once<M> {
    pub echo: Mutation,
    pub key: Mutation,
    pub message: M,
}

impl<M: Message> Message for Once<M> {
    type Result = M::Result;
}

/// Whether an action with this key has been carried out.
#[derive(Message)]
#[rtype(result = "bool")]
pub struct IsRepeat(pub String);

#[derive(Message)]
#[rtype(result = "Refusable")]
pub struct Act {
    pub action: Action,
    pub mutation: Mutation,
}

/// Starts a run, or steers the one under way. `echo` and `key` are those of [`Once`].
#[derive(Message)]
#[rtype(result = "Submitted")]
pub struct Submit {
    pub submission: Submission,
    pub echo: Mutation,
    pub key: Mutation,
}

pub enum Submitted {
    Done(Refusable<Sent>),
    /// A message that follows a stop is meant for a new run. It is to be sent again when the old one has ended.
    AfterStop(Box<Submit>, oneshot::Receiver<RunEnd>),
}

/// The sender of the message with this key was told that it could not be stored.
#[derive(Message)]
#[rtype(result = "()")]
pub struct MarkUnacknowledged(pub String);

/// Stops the run, if it is the expected one or none is named, and all that the session has started.
#[derive(Message)]
#[rtype(result = "Refusable<Aborted>")]
pub struct Abort {
    pub expected_run: Option<String>,
}

/// Stops whatever is going on. The answer is that of [`Follow`].
#[derive(Message)]
#[rtype(result = "oneshot::Receiver<RunEnd>")]
pub struct Halt;

/// The choice must have been checked against what the agent offers.
#[derive(Message)]
#[rtype(result = "Refusable<Empty>")]
pub struct SwitchModel {
    pub provider: String,
    pub model: String,
    pub effort: Option<String>,
}

#[derive(Message)]
#[rtype(result = "Refusable<Empty>")]
pub struct SetEffort(pub Option<String>);

/// Reads the whole transcript of a session that can be rewound, and gives its revision.
#[derive(Message)]
#[rtype(result = "Refusable<(u64, Pending<anyhow::Result<Option<Transcript>>>)>")]
pub struct PrepareRewind(pub Reader);

/// Fails with a conflict if the transcript is no longer at that revision.
#[derive(Message)]
#[rtype(result = "Refusable<Empty>")]
pub struct Rewind {
    pub message_id: Option<String>,
    pub revision: u64,
    pub transcript: Transcript,
}

/// Gives a pending external call its result.
#[derive(Message)]
#[rtype(result = "Refusable<CallResolved>")]
pub struct ResolveCall {
    pub id: String,
    pub resolution: Resolution,
}

/// Takes the session's child out of the registry. The wait lasts until its process is gone.
#[derive(Message)]
#[rtype(result = "Pending<()>")]
pub struct Dismiss;

/// Keeps the session from beginning a run, ahead of its deletion. One that has a run refuses.
#[derive(Message)]
#[rtype(result = "Refusable")]
pub struct Close;

/// The deletion has been called off.
#[derive(Message)]
#[rtype(result = "()")]
pub struct Reopen;

/// Deletes a session that is closed, and ends its actor. The wait is that of [`Dismiss`].
#[derive(Message)]
#[rtype(result = "Pending<()>")]
pub struct Delete;
