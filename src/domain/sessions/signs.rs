//! What an agent shows of its work apart from its hooks.

use crate::domain::bundles::envelope::Ask;
use crate::util::time::Millis;

/// What an agent's process is doing, by its own account or by the look of it.
pub struct Stance {
    pub doing: Doing,
    pub since: Millis,
}

pub enum Doing {
    Nothing,
    Work,
    /// With what it is about, unless a hook says that better.
    Wait(Ask, Option<String>),
}

/// The end of a turn for which the agent runs no hook.
#[derive(Debug, PartialEq)]
pub struct Failure {
    pub at: Millis,
    pub why: String,
}
