//! Happy sync: sessions on the user's phone, through a relay that reads none of it.
//!
//! [`owner`] pairs, and keeps one child under the registry while the daemon is paired. A generation of that child holds
//! the machine's connection (`machine`), and a task with a connection of its own for each session (`roster`, `mirror`).
//! Sessions never wait for any of this. It reads what they have stored, and asks of them only what any client may.
//!
//! Every task here may be dropped at any await, as it is when a connection is lost. What must not be lost or repeated
//! is therefore stored in an order that would also survive a kill.

mod board;
mod generation;
mod invitation;
mod machine;
mod mirror;
pub mod owner;
mod roster;
mod spawning;
mod status;
mod survey;
