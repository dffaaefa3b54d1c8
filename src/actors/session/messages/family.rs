//! What passes between a session and its subagents.

use actix::Message;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio_util::sync::CancellationToken;

use super::Pending;
use crate::domain::sessions::RunEnd;
use crate::domain::sessions::tree::Parent;
use crate::domain::spend::budget::Cost;
use crate::util::refusal::Refusable;
use crate::wire::sessions::Subagent;

#[derive(Message)]
#[rtype(result = "Parent")]
pub struct AsParent;

#[derive(Message)]
#[rtype(result = "Subagent")]
pub struct AsSubagent;

/// Who started the session, if it is a subagent.
#[derive(Message)]
#[rtype(result = "Option<String>")]
pub struct GetOwner;

/// The token is cancelled when the run ends. The answer is `None` if there is no run, or it is being stopped.
#[derive(Message)]
#[rtype(result = "Option<CancellationToken>")]
pub struct WatchRun;

/// Starts a run with this text, and follows it.
#[derive(Message)]
#[rtype(result = "Refusable<oneshot::Receiver<RunEnd>>")]
pub struct Assign(pub String);

/// A subagent or a workflow has been set to work. The wait lasts until it has ended, and any news of that has been sent.
#[derive(Message)]
#[rtype(result = "()")]
pub struct ChildBegan(pub Pending<()>);

/// One for which the run stays open has ended.
#[derive(Message)]
#[rtype(result = "()")]
pub struct AwaitedChildEnded;

/// A subagent or a workflow has ended. The agent is told after its turn, unless it has looked by then.
#[derive(Message)]
#[rtype(result = "()")]
pub struct AddNews {
    pub about: String,
    pub news: String,
}

/// The same for news that is no reason to begin a run, and goes with the next message.
#[derive(Message)]
#[rtype(result = "()")]
pub struct KeepNews(pub String);

/// The agent has seen for itself how this subagent or workflow ended.
#[derive(Message)]
#[rtype(result = "()")]
pub struct ForgetNews(pub String);

#[derive(Message)]
#[rtype(result = "()")]
pub struct SubagentSpent(pub u64);

#[derive(Message)]
#[rtype(result = "()")]
pub struct SubagentCharged(pub Cost);

/// Stops a subagent, and all below it, for a parent that needs no news of that.
#[derive(Message)]
#[rtype(result = "()")]
pub struct StopQuietly;

/// One of the session's calls waits for its subagents, and gives up its place in the tree meanwhile.
#[derive(Message)]
#[rtype(result = "()")]
pub struct BeginWaiting;

#[derive(Message)]
#[rtype(result = "()")]
pub struct EndWaiting;

/// The root of the tree in which the session needs a place to go on, if it needs one.
#[derive(Message)]
#[rtype(result = "Option<String>")]
pub struct NeedsPlace;

#[derive(Message)]
#[rtype(result = "()")]
pub struct GivePlace(pub OwnedSemaphorePermit);
