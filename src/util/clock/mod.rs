//! The monotonic clock of the registry, the journal and calls, and the wall clock. A test can put a fake in their place.

#[cfg(test)]
pub mod fake;

#[cfg(test)]
pub use fake::{now, sleep, timeout_at, wall};
#[cfg(not(test))]
pub use tokio::time::{sleep, timeout_at};

#[cfg(not(test))]
pub fn now() -> tokio::time::Instant {
    tokio::time::Instant::now()
}

#[cfg(not(test))]
pub fn wall() -> std::time::SystemTime {
    std::time::SystemTime::now()
}
