//! A session as Connect clients know it: its row, its turns, and the events that tell of both.

mod conversation;
pub mod external;
pub mod input;
pub mod permission;
pub mod prompt;
pub mod questions;
mod row;

pub use conversation::{Conversation, Ended, Outlet, Stored, Verdict as RunVerdict};
pub use row::{Facts, GoalStatus, Lineage, Origin, Row, Setup, Status};
