//! The secrets that this process has handled. One server's key can come back in another's answer, so there is one list.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

/// Shorter values are too likely to occur in ordinary text.
pub const SHORTEST: usize = 8;
/// Those that nobody holds any more may still be valid, so the latest are remembered.
const MOST_UNHELD: usize = 256;

/// The oldest first.
static KNOWN: Mutex<Vec<Secret>> = Mutex::new(Vec::new());
static EDITION: AtomicU64 = AtomicU64::new(0);

/// It is known for at least as long as this is held.
pub type Secret = Arc<str>;

/// `None` for a value that is too short to mask.
pub fn learn(value: &str) -> Option<Secret> {
    if value.len() < SHORTEST {
        return None;
    }
    let mut known = KNOWN.lock();
    if let Some(position) = known.iter().position(|secret| **secret == *value) {
        known[position..].rotate_left(1);
        return known.last().cloned();
    }
    let is_unheld = |secret: &Secret| Arc::strong_count(secret) == 1;
    let excess = known.iter().filter(|secret| is_unheld(secret)).count().saturating_sub(MOST_UNHELD);
    known.extract_if(.., |secret| is_unheld(secret)).take(excess).for_each(drop);
    known.push(value.into());
    EDITION.fetch_add(1, Ordering::Release);
    known.last().cloned()
}

/// Changes whenever [`all`] does.
pub fn edition() -> u64 {
    EDITION.load(Ordering::Acquire)
}

pub fn all() -> Vec<Secret> {
    KNOWN.lock().clone()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_is_held_outlasts_any_number_that_are_not() {
        let held = learn("held by a server").unwrap();
        for number in 0..2 * MOST_UNHELD {
            learn(&format!("token number {number}"));
        }
        let is_known = |value: &str| all().iter().any(|secret| **secret == *value);
        assert!(is_known(&held) && is_known(&format!("token number {}", 2 * MOST_UNHELD - 1)));
        assert!(!is_known("token number 0"));
    }
}
