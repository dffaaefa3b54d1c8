//! The two ways of keeping hold of all that a program starts.

use std::sync::LazyLock;

use super::os::adoption::Adoption;

/// Set to `tracking`, it has a system that could adopt keep trees as macOS does.
pub const VARIABLE: &str = "MAINSTAY_KEEPING";

#[derive(Clone, Copy)]
pub enum Keeping {
    /// The kernel hands each orphan to its keeper, and kills a program whose keeper dies.
    Adopting(Adoption),
    /// Orphans go to the system, and are searched for when their tree is to end: see [`super::tracking`].
    Tracking,
}

impl Keeping {
    /// The way of this process. A keeper has no environment, and is told its daemon's.
    pub fn here() -> Self {
        static IS_TRACKED: LazyLock<bool> =
            LazyLock::new(|| std::env::var_os(VARIABLE).is_some_and(|way| way == "tracking"));
        Self::new(*IS_TRACKED)
    }

    pub fn new(is_tracked: bool) -> Self {
        Adoption::offered().filter(|_| !is_tracked).map_or(Self::Tracking, Self::Adopting)
    }

    pub fn is_tracking(self) -> bool {
        matches!(self, Self::Tracking)
    }
}
