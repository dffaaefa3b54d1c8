//! The monotonic clock of the registry, the journal and calls. It is Tokio's, unless a test has put a fake in its place.

#[cfg(test)]
pub mod fake;

#[cfg(test)]
pub use fake::{now, sleep, timeout_at};
#[cfg(not(test))]
pub use tokio::time::{sleep, timeout_at};

#[cfg(not(test))]
pub fn now() -> tokio::time::Instant {
    tokio::time::Instant::now()
}
