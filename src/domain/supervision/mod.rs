//! The rules of supervision, free of I/O: when a child is restarted, and what is said about it.

mod concern;
mod machine;
mod policy;
mod status;
mod vigil;

pub use concern::Concerns;
pub use machine::{Action, Event, Machine};
pub use policy::{Ending, Policy, Restart, Timings};
pub use status::{ChildId, Exit, State, Status, cause, trouble};
pub use vigil::{Probe, Verdict, Vigil};
