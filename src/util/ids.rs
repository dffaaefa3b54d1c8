//! Event ids, secrets and digests.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use uuid::{Builder, Uuid};

use super::refusal::{Refusable, require};
use super::time::{self, Millis};

/// Mints UUIDv7 values that increase strictly, whatever the wall clock does.
pub struct Sequence {
    head: Uuid,
}

impl Sequence {
    /// A sequence whose values all sort after those minted before `floor`.
    pub fn after(floor: Millis) -> Self {
        let head = Builder::from_unix_timestamp_millis(floor, &[0; 10]).into_uuid();
        let mut sequence = Self { head };
        sequence.mint();
        sequence
    }

    pub fn mint(&mut self) -> Uuid {
        let next = Uuid::from_u128(self.head.as_u128() + 1);
        // A fresh one takes a system call for its random part, so a burst within a millisecond only counts on.
        self.head = if time::now() > minted_at(next) { Uuid::now_v7().max(next) } else { next };
        self.head
    }

    /// The newest value.
    pub fn head(&self) -> Uuid {
        self.head
    }
}

/// The time at the start of a UUIDv7.
pub fn minted_at(id: Uuid) -> Millis {
    id.as_u64_pair().0 >> 16
}

/// Reads a cursor, which is a UUIDv7 in its hyphenated form.
pub fn parse_cursor(text: &str) -> Option<Uuid> {
    let id = text.parse::<uuid::fmt::Hyphenated>().ok()?.into_uuid();
    (id.get_version_num() == 7).then_some(id)
}

/// 32 random bytes as base64url.
pub fn secret() -> String {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the kernel provides random bytes");
    URL_SAFE_NO_PAD.encode(bytes)
}

/// A new id for anything, in the form that clients may choose theirs in.
pub fn fresh() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the kernel provides random bytes");
    let character = |(at, byte): (usize, &u8)| {
        b"abcdefghijklmnopqrstuvwxyz0123456789"[usize::from(byte % if at == 0 { 26 } else { 36 })]
    };
    bytes.iter().enumerate().map(character).map(char::from).collect()
}

pub fn check_chosen(field: &str, id: &str) -> Refusable {
    let is_plain = id.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    let is_valid = is_plain && (2..=32).contains(&id.len()) && id.starts_with(char::is_alphabetic);
    require!(is_valid, Invalid, "{field} must be 2 to 32 characters of a-z and 0-9, and begin with a letter.");
    Ok(())
}

/// Sorts after every earlier one.
pub fn order_key() -> String {
    Uuid::now_v7().simple().to_string()
}

/// Compares in time that does not depend on where the two differ.
pub fn same_secret(shown: &[u8], real: &str) -> bool {
    shown.ct_eq(real.as_bytes()).into()
}

/// SHA-256 as lowercase hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_keep_rising_when_the_clock_is_behind_the_floor() {
        let floor = crate::util::time::now() + 3_600_000;
        let mut sequence = Sequence::after(floor);
        let mut last = sequence.head().to_string();
        for _ in 0..1000 {
            let id = sequence.mint();
            assert_eq!(minted_at(id), floor);
            assert_eq!(parse_cursor(&id.to_string()), Some(id));
            assert!(id.to_string() > last);
            last = id.to_string();
        }
    }
}
