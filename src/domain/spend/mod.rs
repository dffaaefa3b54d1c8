//! What agents have spent, and how much of their providers' limits is left.
//!
//! Transcripts give [`ledger`] entries, which say what was used. [`costing`] prices those of one session, and sums them
//! by the quarter of an hour. A [`report`] adds such sums up.

pub mod budget;
pub mod costing;
pub mod ledger;
pub mod models;
pub mod periods;
pub mod prices;
pub mod projects;
pub mod provider;
pub mod reply;
pub mod report;
pub mod sum;
pub mod windows;
