//! Sessions that run in a terminal. Mainstay learns of them through their agents' hooks.
//!
//! The [`intake`] makes every change to them. The [`owner`] keeps a child under the registry for each that is live, and
//! that child's generation looks out for what no hook reports.

pub mod detached;
mod generation;
pub mod intake;
mod notices;
pub mod owner;
pub mod processes;
mod screen;
mod status_files;
mod writer;
