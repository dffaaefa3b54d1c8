//! The steps of a call's permission check, and questions for the user.

use actix::Message;
use serde_json::Value;
use tokio::sync::oneshot;

use crate::actors::session::permission::Ticket;
use crate::config::mode::Mode;
use crate::domain::rules::Rule;
use crate::domain::sessions::external::{Resolution, Target};
use crate::domain::sessions::permission::{Case, Verdict};
use crate::domain::sessions::proposal::Proposal;
use crate::domain::sessions::questions::{Answers, Question};
use crate::util::refusal::Refusable;

/// Adds to a case what a reviewer should know of the session. The answer has the session's mode too.
#[derive(Message)]
#[rtype(result = "(Case, Mode)")]
pub struct CompleteCase(pub Case);

/// A call has reached the gateway. With `or_add`, it is put in the transcript even if the agent has not reported it.
#[derive(Message)]
#[rtype(result = "Arrival")]
pub struct CallArrived {
    pub tool: String,
    pub arguments: Value,
    pub or_add: bool,
}

pub enum Arrival {
    Found(Ticket),
    NotReported,
    NoRun,
}

/// The gateway is done with a call.
#[derive(Message)]
#[rtype(result = "()")]
pub struct CallLeft {
    pub call: String,
    pub result: Option<Value>,
}

/// The receiver ends when the review does, however that is. The answer is `None` if the call is over.
#[derive(Message)]
#[rtype(result = "Option<oneshot::Receiver<()>>")]
pub struct BeginReview {
    pub call: String,
    pub action: String,
}

/// Puts the review of a call to the user. The receiver fails if the question is cancelled, and is absent if the review is over.
#[derive(Message)]
#[rtype(result = "Option<oneshot::Receiver<Answers>>")]
pub struct AskPermission {
    pub call: String,
    pub action: String,
    pub proposal: Option<Box<Proposal>>,
    /// The rules that the answer can make.
    pub offer: Vec<Rule>,
}

/// Questions that are not the agent's. The receiver fails if they are cancelled, or there is no run.
#[derive(Message)]
#[rtype(result = "oneshot::Receiver<Answers>")]
pub struct AskUser {
    pub request_id: String,
    pub questions: Vec<Question>,
}

/// Cancels the request with this id, if it is still open.
#[derive(Message)]
#[rtype(result = "()")]
pub struct WithdrawQuestion(pub String);

/// A line for the user in the transcript.
#[derive(Message)]
#[rtype(result = "()")]
pub struct AddNotice(pub String);

/// The answer is `None` if the review was over already.
#[derive(Message)]
#[rtype(result = "Option<Verdict>")]
pub struct SettleReview {
    pub call: String,
    pub verdict: Verdict,
}

/// Shows as a review that the mode has refused a call.
#[derive(Message)]
#[rtype(result = "()")]
pub struct RecordRefusal {
    pub call: String,
    pub action: String,
    pub verdict: Verdict,
}

/// A request of the agent's has been judged under `mode`. The answer is whether the agent may go ahead now, and `None`
/// if the run is being stopped.
#[derive(Message)]
#[rtype(result = "Option<bool>")]
pub struct PermissionJudged {
    pub mode: Mode,
    pub outcome: Result<(), String>,
}

/// Asks the application to run one of its tools. The receiver fails if the call is cancelled.
#[derive(Message)]
#[rtype(result = "Refusable<oneshot::Receiver<Resolution>>")]
pub struct CallOut {
    pub call: String,
    pub target: Target,
    pub arguments: Value,
}
