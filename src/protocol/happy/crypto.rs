//! Keys, and the layouts of encrypted bundles.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crypto_box::{PublicKey, SalsaBox, SecretKey};
use crypto_secretbox::XSalsa20Poly1305;
use crypto_secretbox::aead::{Aead, KeyInit};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::util::{ids, text};

/// The first byte of a bundle that has a version.
pub const VERSION: u8 = 0;
const NACL_NONCE: usize = 24;
const GCM_NONCE: usize = 12;
const FITS: &str = "what is encrypted is far below the cipher's limit";

/// It has no `Debug`, so that it cannot reach a log. In JSON it is base64.
#[derive(Clone, PartialEq)]
pub struct Key([u8; 32]);

fn random<const LENGTH: usize>() -> [u8; LENGTH] {
    let mut bytes = [0; LENGTH];
    getrandom::fill(&mut bytes).expect("the kernel provides random bytes");
    bytes
}

impl Key {
    pub fn random() -> Self {
        Self(random())
    }

    pub fn from_slice(bytes: &[u8]) -> Option<Self> {
        bytes.try_into().ok().map(Self)
    }

    pub fn bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// The child of this seed that has a name, in the tree of keys for one usage.
    pub fn derive(&self, usage: &str, name: &str) -> Self {
        let sign = |key: &[u8], data: &[u8]| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA512, key), data);
        let root = sign(format!("{usage} Master Seed").as_bytes(), &self.0);
        let child = sign(&root.as_ref()[32..], &[&[0], name.as_bytes()].concat());
        Self::from_slice(&child.as_ref()[..32]).expect("that is the length of a key")
    }

    /// The X25519 public key of this secret one.
    pub fn public(&self) -> Self {
        Self(SecretKey::from(self.0).public_key().to_bytes())
    }

    fn box_with(&self, public: &Self) -> SalsaBox {
        SalsaBox::new(&PublicKey::from(public.0), &SecretKey::from(self.0))
    }

    /// This key as only the holder of the recipient's secret can read it.
    pub fn wrap_for(&self, recipient: &Self) -> String {
        self.wrap_with(recipient, &Self::random(), random())
    }

    fn wrap_with(&self, recipient: &Self, one_time: &Self, nonce: [u8; NACL_NONCE]) -> String {
        let boxed = one_time.box_with(recipient).encrypt(&nonce.into(), &self.0[..]).expect(FITS);
        STANDARD.encode([&[VERSION][..], &one_time.public().0, &nonce, &boxed].concat())
    }

    /// Opens what has been boxed to this secret key: the sender's public key, a nonce and the box.
    pub fn unbox(&self, bundle: &[u8]) -> Option<Vec<u8>> {
        let (sender, rest) = bundle.split_first_chunk()?;
        let (nonce, boxed) = rest.split_first_chunk::<NACL_NONCE>()?;
        self.box_with(&Self(*sender)).decrypt(nonce.into(), boxed).ok()
    }

    fn seal_secretbox(&self, plaintext: &[u8], nonce: [u8; NACL_NONCE]) -> Vec<u8> {
        let sealed = XSalsa20Poly1305::new(&self.0.into()).encrypt(&nonce.into(), plaintext).expect(FITS);
        [&nonce[..], &sealed].concat()
    }

    fn open_secretbox(&self, bundle: &[u8]) -> Option<Vec<u8>> {
        let (nonce, sealed) = bundle.split_first_chunk::<NACL_NONCE>()?;
        XSalsa20Poly1305::new(&self.0.into()).decrypt(nonce.into(), sealed).ok()
    }

    fn gcm(&self) -> LessSafeKey {
        LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &self.0).expect("a key has 256 bits"))
    }

    fn seal_gcm(&self, plaintext: &[u8], nonce: [u8; GCM_NONCE]) -> Vec<u8> {
        let mut sealed = plaintext.to_vec();
        self.gcm()
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut sealed)
            .expect(FITS);
        [&[VERSION][..], &nonce, &sealed].concat()
    }

    fn open_gcm(&self, bundle: &[u8]) -> Option<Vec<u8>> {
        let (nonce, sealed) = bundle.strip_prefix(&[VERSION])?.split_first_chunk::<GCM_NONCE>()?;
        let mut buffer = sealed.to_vec();
        let opened = self.gcm().open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), &mut buffer);
        let length = opened.ok()?.len();
        buffer.truncate(length);
        Some(buffer)
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(self.0))
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = STANDARD.decode(String::deserialize(deserializer)?).unwrap_or_default();
        Self::from_slice(&bytes).ok_or_else(|| D::Error::custom("a key is the base64 of 32 bytes"))
    }
}

/// What encrypts all that is said of one session, or of the machine.
#[derive(Clone)]
pub enum Cipher {
    /// AES-256-GCM, under a key of its own.
    DataKey(Key),
    /// NaCl's secretbox, under the account's master secret.
    Legacy(Key),
}

impl Cipher {
    pub fn seal(&self, value: &impl Serialize) -> String {
        let json = serde_json::to_vec(value).expect("our own values have only strings as keys");
        STANDARD.encode(match self {
            Self::DataKey(key) => key.seal_gcm(&json, random()),
            Self::Legacy(key) => key.seal_secretbox(&json, random()),
        })
    }

    /// `None` for a bundle that is damaged, is under another key, or holds something else.
    pub fn open<T: DeserializeOwned>(&self, sealed: &str) -> Option<T> {
        // The decoder takes only the one canonical form, so a bundle cannot be given a second `fingerprint`.
        let bundle = STANDARD.decode(sealed).ok()?;
        let json = match self {
            Self::DataKey(key) => key.open_gcm(&bundle),
            Self::Legacy(key) => key.open_secretbox(&bundle),
        };
        serde_json::from_str(&text::whole_characters(str::from_utf8(&json?).ok()?)).ok()
    }

    fn blob_key(&self) -> Key {
        match self {
            Self::DataKey(key) => key.derive("Happy Blobs", "session"),
            Self::Legacy(key) => key.derive("Happy Blobs", "master"),
        }
    }

    pub fn open_attachment(&self, bundle: &[u8]) -> Option<Vec<u8>> {
        self.blob_key().open_secretbox(bundle)
    }
}

/// Tells one act of the phone's from any other. Every nonce is random, so only a repeat has the same bundle.
pub fn fingerprint(sealed: &str) -> String {
    ids::digest(sealed)[..32].to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::super::vectors::{self, bytes, key};
    use super::*;
    use crate::util::json::Lenient;

    fn cases(name: &str) -> Vec<Value> {
        let cases = vectors::crypto()[name].items().to_vec();
        assert!(!cases.is_empty());
        cases
    }

    fn cipher(case: &Value, field: &str) -> Cipher {
        let key = key(&case[field]);
        if case["variant"] == "legacy" { Cipher::Legacy(key) } else { Cipher::DataKey(key) }
    }

    fn nonce<const LENGTH: usize>(case: &Value) -> [u8; LENGTH] {
        bytes(&case["nonceHex"]).try_into().unwrap()
    }

    #[test]
    fn keys_are_derived_as_the_app_derives_them() {
        for case in cases("derive") {
            assert!(key(&case["seedHex"]).derive(case["usage"].text(), case["name"].text()) == key(&case["keyHex"]));
        }
        let account = &vectors::crypto()["account"];
        assert!(key(&account["contentSecretHex"]).public() == key(&account["contentPublicHex"]));
    }

    #[test]
    fn a_key_is_wrapped_for_the_phone() {
        for case in cases("wraps") {
            let recipient = key(&case["recipientPublicHex"]);
            let wrapped = key(&case["keyHex"]).wrap_with(&recipient, &key(&case["ephemeralSecretHex"]), nonce(&case));
            assert_eq!(wrapped, case["wrappedB64"]);
        }
    }

    #[test]
    fn payloads_are_sealed_and_opened_in_both_variants() {
        for case in cases("payloads") {
            let cipher = cipher(&case, "keyHex");
            let plaintext = case["plaintext"].text();
            let sealed = match &cipher {
                Cipher::DataKey(key) => key.seal_gcm(plaintext.as_bytes(), nonce(&case)),
                Cipher::Legacy(key) => key.seal_secretbox(plaintext.as_bytes(), nonce(&case)),
            };
            assert_eq!(STANDARD.encode(sealed), case["bundleB64"]);
            assert_eq!(cipher.open::<Value>(case["bundleB64"].text()).unwrap().to_string(), plaintext);
            assert_ne!(cipher.seal(&1), cipher.seal(&1));
        }
    }

    #[test]
    fn a_damaged_bundle_is_unreadable() {
        for case in cases("rejects") {
            assert_eq!(cipher(&case, "keyHex").open::<Value>(case["bundleB64"].text()), None, "{}", case["why"]);
        }
    }

    #[test]
    fn a_bundle_has_only_one_spelling() {
        let case = &cases("payloads")[3];
        let sealed = case["bundleB64"].text();
        for respelt in [sealed.replace("==", ""), sealed.replace("g==", "h=="), format!("{sealed}\n")] {
            assert_eq!(cipher(case, "keyHex").open::<Value>(&respelt), None, "{respelt}");
        }
    }

    #[test]
    fn attachments_are_opened_with_the_blob_key() {
        for case in cases("blobs") {
            let cipher = cipher(&case, "sessionKeyHex");
            assert!(cipher.blob_key() == key(&case["blobKeyHex"]));
            let bundle = STANDARD.decode(case["bundleB64"].text()).unwrap();
            assert_eq!(cipher.open_attachment(&bundle), Some(bytes(&case["plaintextHex"])));
        }
    }
}
