//! Happy's relay and its phone app: the encryption, the HTTP routes, the Socket.IO link, and what the app reads and writes.
//!
//! The daemon only dials out. The relay stores ciphertext, and is trusted with nothing but delivery.

pub mod account;
pub mod crypto;
pub mod messages;
pub mod packet;
pub mod relay;
pub mod socket;

use crate::util::refusal::Refusal;

/// Why something could not be done with the relay. Each text is a phrase that may be shown and logged.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Trouble {
    #[error("the relay has refused the token")]
    Refused,
    /// The user has deleted it on the phone.
    #[error("the relay no longer has the session")]
    SessionGone,
    #[error("the relay has sent more than is allowed")]
    TooLarge,
    /// The relay has understood the request, and the same one would be turned down again.
    #[error("the relay has answered {0}")]
    Rejected(reqwest::StatusCode),
    /// The same may work later.
    #[error("{0}")]
    Failed(String),
}

impl From<anyhow::Error> for Trouble {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(format!("{error:#}"))
    }
}

impl From<Refusal> for Trouble {
    fn from(refusal: Refusal) -> Self {
        Self::Failed(refusal.to_string())
    }
}

impl From<reqwest::Error> for Trouble {
    fn from(error: reqwest::Error) -> Self {
        let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
        Self::Failed(format!("the relay cannot be reached: {cause}"))
    }
}

/// The vectors that the tests' phone is held to as well.
#[cfg(test)]
pub mod vectors {
    use serde_json::Value;

    use super::crypto::Key;

    pub fn crypto() -> Value {
        serde_json::from_str(include_str!("../../../tests/happy/vectors/crypto.json")).unwrap()
    }

    pub fn shapes() -> Value {
        serde_json::from_str(include_str!("../../../tests/happy/vectors/shapes.json")).unwrap()
    }

    pub fn bytes(hex: &Value) -> Vec<u8> {
        hex::decode(hex.as_str().unwrap()).unwrap()
    }

    pub fn key(hex: &Value) -> Key {
        Key::from_slice(&bytes(hex)).unwrap()
    }
}
