//! All that the actor of a driven session can be asked, and what it answers. The handlers are in `owner/`.
//!
//! The actor handles one message at a time and never waits. What takes several steps, such as a run or a review, is a
//! task that sends it a message for each.

mod agent;
mod calls;
mod clients;
mod cost;
mod family;
mod run;

use futures_util::future::BoxFuture;

pub use agent::*;
pub use calls::*;
pub use clients::*;
pub use cost::*;
pub use family::*;
pub use run::*;

/// A wait that the actor has begun, and that the asker finishes.
pub type Pending<T> = BoxFuture<'static, T>;
