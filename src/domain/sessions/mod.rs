//! A session: one conversation with an agent, whether Mainstay drives that agent or only observes it.
//!
//! [`Session`] is the one model. Its [`Row`], [`Facts`] and [`Observation`] are stored together, and every list,
//! catalog and timeline is a view of them.

pub mod activity;
pub mod background;
pub mod change;
pub mod event;
pub mod external;
pub mod forms;
pub mod input;
pub mod launch;
pub mod observation;
pub mod pane;
pub mod permission;
mod presentation;
pub mod prompt;
pub mod proposal;
pub mod questions;
mod row;
mod session;
pub mod signs;
pub mod timeline;
pub mod trace;
pub mod transcript;
pub mod tree;

pub use observation::{Observation, Observed};
pub use row::{
    Attention, Facts, Goal, GoalStatus, Lineage, Origin, Row, Setup, Status, Tokens, Turn, Undelivered, Unread,
};
pub use session::{Action, Outlet, Receipt, RunEnd, RunOutcome, Session, Stored};
