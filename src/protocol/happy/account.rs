//! The user's account at a relay, and the pairing that gives access to it.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};

use super::crypto::{Cipher, Key, VERSION};

/// What the Happy CLI keeps in `access.key`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    pub token: String,
    #[serde(flatten)]
    pub keys: Keys,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Keys {
    /// Each session and machine has its own key, which is wrapped for the phone's public one.
    #[serde(rename = "encryption", rename_all = "camelCase")]
    DataKey { public_key: Key, machine_key: Key },
    /// The account's master secret, which encrypts everything.
    #[serde(rename = "secret")]
    Legacy(Key),
}

/// How one record is encrypted, and what the relay has to keep for the phone to read it.
pub struct Encryption {
    pub cipher: Cipher,
    pub wrapped_key: Option<String>,
}

impl Account {
    /// `None` unless it has a token, and the keys of exactly one variant.
    pub fn parse(json: &str) -> Option<Self> {
        let fields: serde_json::Map<_, _> = serde_json::from_str(json).ok()?;
        let is_ambiguous = fields.contains_key("encryption") && fields.contains_key("secret");
        let account: Self = serde_json::from_value(fields.into()).ok()?;
        (!is_ambiguous && !account.token.is_empty()).then_some(account)
    }
}

impl Keys {
    /// Whether the same phone reads what is encrypted with either.
    pub fn is_of_same_account(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::DataKey { public_key: own, .. }, Self::DataKey { public_key: other, .. }) => own == other,
            _ => self == other,
        }
    }

    /// `own` is the record's key, which a legacy account has no use for.
    pub fn for_record(&self, own: Key) -> Encryption {
        match self {
            Self::DataKey { public_key, .. } => {
                Encryption { wrapped_key: Some(own.wrap_for(public_key)), cipher: Cipher::DataKey(own) }
            }
            Self::Legacy(secret) => Encryption { wrapped_key: None, cipher: Cipher::Legacy(secret.clone()) },
        }
    }

    pub fn for_machine(&self) -> Encryption {
        let (Self::DataKey { machine_key: key, .. } | Self::Legacy(key)) = self;
        self.for_record(key.clone())
    }
}

/// The one-time key of one pairing.
pub struct Invitation(Key);

impl Invitation {
    pub fn fresh() -> Self {
        Self(Key::random())
    }

    pub fn public_key(&self) -> Key {
        self.0.public()
    }

    /// What the phone scans. Once the phone has answered, the relay gives a token to anyone who knows this.
    pub fn link(&self) -> String {
        format!("happy://terminal?{}", URL_SAFE_NO_PAD.encode(self.public_key().bytes()))
    }

    /// The keys in the phone's answer.
    pub fn open(&self, response: &str) -> Option<Keys> {
        let answer = self.0.unbox(&STANDARD.decode(response).ok()?)?;
        if let Some(secret) = Key::from_slice(&answer) {
            return Some(Keys::Legacy(secret));
        }
        let public_key = Key::from_slice(answer.strip_prefix(&[VERSION])?)?;
        Some(Keys::DataKey { public_key, machine_key: Key::random() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::vectors::{self, key};
    use super::*;
    use crate::util::json::{Lenient, merged};

    #[test]
    fn the_phones_answer_gives_the_keys_of_its_variant() {
        let pairing = &vectors::crypto()["pairing"];
        let invitation = Invitation(key(&pairing["secretHex"]));
        assert_eq!(invitation.link(), pairing["url"]);
        assert_eq!(json!(invitation.public_key()), pairing["publicKeyB64"]);
        for answer in pairing["answers"].items() {
            let expected = Account::parse(&pairing["credentials"][answer["variant"].text()].to_string()).unwrap();
            assert!(invitation.open(answer["responseB64"].text()).unwrap().is_of_same_account(&expected.keys));
            assert!(Invitation::fresh().open(answer["responseB64"].text()).is_none());
        }
    }

    #[test]
    fn credentials_have_a_token_and_the_keys_of_one_variant() {
        let credentials = &vectors::crypto()["pairing"]["credentials"];
        let legacy = &credentials["legacy"];
        for valid in [legacy, &credentials["dataKey"]] {
            assert_eq!(json!(Account::parse(&valid.to_string()).unwrap()), *valid);
        }
        for change in [credentials["dataKey"].clone(), json!({"token": ""}), json!({"secret": "AAEC"})] {
            assert!(Account::parse(&merged(legacy.clone(), change).to_string()).is_none());
        }
    }
}
