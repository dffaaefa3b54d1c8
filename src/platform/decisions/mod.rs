//! What a keeper, the reaper and a daemon's successor decide, apart from how they learn of things and act on them.
//!
//! Nothing here does I/O or reads a clock, so every order of events can be checked.

pub mod keeper;
pub mod reaper;
pub mod successor;
