//! Probes: the programs and built-in readers that report an agent kind's version, account and spend.

pub mod account;
mod generation;
pub mod owner;
mod scan;
