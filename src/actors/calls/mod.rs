//! How a request reaches a plugin or server: straight to the actor of its running generation, with
//! no other actor on the way.

mod call;
mod subscriptions;
mod target;

use std::sync::Arc;
use std::time::Duration;

use actix::Message;
use tokio::sync::{mpsc, oneshot};

use crate::protocol::mcp::catalog::List;
use crate::protocol::mcp::jsonrpc::{Error, Object, Outcome, Raw};
use crate::protocol::mcp::protocol::Era;
pub use call::Call;
pub use subscriptions::{ResourceUpdate, Subscription, Subscriptions, UPDATED};
pub use target::{Target, Timeouts};

/// How long a server's question may wait for a person.
pub const QUESTION_TIMEOUT: Duration = Duration::from_secs(600);
/// Progress and log messages beyond this many unread are dropped.
const UPDATES_QUEUED: usize = 256;

/// Who is asking.
#[derive(Default)]
pub struct Caller {
    /// The same for all requests of one client, and for no other's.
    pub id: u64,
    pub capabilities: Object,
    pub project: Option<crate::domain::servers::plan::Project>,
    /// The id of the driven session whose agent it is.
    pub session: Option<String>,
}

#[derive(Clone)]
pub struct Request {
    pub method: String,
    /// Without `_meta`.
    pub params: Object,
    pub meta: Object,
    pub caller: Arc<Caller>,
    /// Which of a plugin's servers is meant.
    pub server: Option<Arc<str>>,
    /// Arguments that the tool wants repeated in HTTP headers.
    pub mirrors: Vec<(reqwest::header::HeaderName, String)>,
}

pub struct Answer {
    pub result: Raw,
    /// The generation of the protocol in which the result is written.
    pub era: Era,
}

pub enum Failure {
    /// The server's own error.
    Refused(Error),
    /// No answer came, for the reason in this sentence.
    Unanswered(String),
}

impl Failure {
    pub fn into_error(self) -> Error {
        match self {
            Self::Refused(error) => error,
            Self::Unanswered(sentence) => Error::internal(sentence),
        }
    }
}

/// What a caller is told while its request is under way.
pub enum Update {
    /// A notification that belongs to this request: progress, or a log message.
    Notice {
        method: String,
        params: Object,
    },
    /// The server needs something of the client. Give it to [`Call::answer`].
    Question {
        id: Raw,
        method: String,
        params: Object,
    },
    /// The server no longer needs an answer to a question.
    Withdrawn {
        id: Raw,
    },
    Done(Result<Answer, Failure>),
}

enum Signal {
    Update(Update),
    /// The child never saw the request, so its next generation may have it.
    Undelivered,
    /// The child may be waiting for an answer to a question that went with another call.
    Paused,
    Resumed,
    /// The outcome, which counts once the reply is dropped.
    Held(Box<Result<Answer, Failure>>),
}

/// What the actor of a plugin or server is asked to do.
#[derive(Message)]
#[rtype(result = "()")]
pub enum Instruction {
    Relay {
        id: u64,
        request: Arc<Request>,
        reply: Reply,
    },
    Cancel {
        id: u64,
        timed_out: bool,
    },
    Answer {
        question: Raw,
        outcome: Outcome,
    },
    /// The set of resources that clients follow has shrunk.
    Resubscribe,
    /// A client needs a list that has expired, and waits until `done` is dropped.
    Refresh {
        list: List,
        done: oneshot::Sender<()>,
    },
    /// A project's instance of this shared server is starting.
    MakeWay,
}

/// The actor's end of a call. However it is dropped, the caller is told.
pub struct Reply {
    updates: mpsc::Sender<Signal>,
    /// Room kept for the last word, so that a flood of progress cannot crowd it out.
    last: Option<mpsc::OwnedPermit<Signal>>,
    delivered: bool,
}

impl Reply {
    /// A reply for a request that an actor makes on its own account, and the end of that request.
    pub fn awaited() -> (Self, impl Future<Output = Result<Answer, Failure>>) {
        let (reply, mut signals) = Self::new();
        (reply, async move {
            while let Some(signal) = signals.recv().await {
                if let Signal::Update(Update::Done(outcome)) = signal {
                    return outcome;
                }
            }
            Err(Failure::Unanswered("it ended".into()))
        })
    }

    fn new() -> (Self, mpsc::Receiver<Signal>) {
        let (updates, receiver) = mpsc::channel(UPDATES_QUEUED);
        (Self { last: updates.clone().try_reserve_owned().ok(), updates, delivered: false }, receiver)
    }

    /// Marks the request as handed to the child. From here on it is never sent again.
    pub fn delivered(mut self) -> Self {
        self.delivered = true;
        self
    }

    /// Takes [`Reply::delivered`] back, for a request that the child is known not to have read.
    pub fn undeliver(mut self) {
        self.delivered = false;
    }

    pub fn is_unwanted(&self) -> bool {
        self.updates.is_closed()
    }

    /// Says whether the update was queued.
    pub fn send(&self, update: Update) -> bool {
        self.updates.try_send(Signal::Update(update)).is_ok()
    }

    pub fn finish(mut self, outcome: Result<Answer, Failure>) {
        if let Some(last) = self.last.take() {
            last.send(Signal::Update(Update::Done(outcome)));
        }
    }

    /// Until then the caller goes on with the questions that it has. It keeps the outcome whatever happens.
    pub fn finish_when_dropped(mut self, outcome: Result<Answer, Failure>) -> Self {
        if let Some(last) = self.last.take() {
            last.send(Signal::Held(outcome.into()));
        }
        self
    }

    /// Stops the call's clock until [`Reply::resume`]. Either is lost on a caller that has gone, or is flooded.
    pub fn pause(&self) {
        let _ = self.updates.try_send(Signal::Paused);
    }

    pub fn resume(&self) {
        let _ = self.updates.try_send(Signal::Resumed);
    }

    pub fn fail(self, sentence: impl Into<String>) {
        self.finish(Err(Failure::Unanswered(sentence.into())));
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        if let Some(last) = self.last.take().filter(|_| !self.delivered) {
            last.send(Signal::Undelivered);
        }
    }
}
