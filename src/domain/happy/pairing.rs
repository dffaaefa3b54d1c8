//! What makes this daemon a machine of the user's Happy account. All of it is in one private file.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Builder;

use crate::config::Places;
use crate::domain::sessions::Row;
use crate::platform::Environment;
use crate::protocol::happy::account::{Account, Encryption};
use crate::protocol::happy::crypto::Key;
use crate::protocol::happy::relay::{self, PUBLIC_RELAY};
use crate::util::{files, ids, text};

const LARGEST_FILE: u64 = 1 << 20;
/// Each names a relay. The first outranks the second.
pub const RELAY_VARIABLES: [&str; 2] = ["RIG_HAPPY_SERVER_URL", "HAPPY_SERVER_URL"];

/// This is stored.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pairing {
    /// The token goes nowhere else, whatever the environment says later.
    #[serde(rename = "serverUrl")]
    pub relay: String,
    pub machine_id: String,
    /// The tag and the key of each session come from this, so the database holds no key.
    seed: Key,
    #[serde(flatten)]
    pub account: Account,
}

impl Pairing {
    /// The relay never replaces a machine's key, so new keys go with a new machine.
    pub fn new(relay: String, account: Account) -> Self {
        let random = Key::random().bytes().first_chunk().copied().expect("a key is longer than a UUID");
        let machine_id = Builder::from_random_bytes(random).into_uuid().to_string();
        Self { relay, machine_id, seed: Key::random(), account }
    }

    /// This pairing with a new token, if that is for the same account. The phone then keeps its machine and its sessions.
    pub fn renewed(&self, relay: &str, account: &Account) -> Option<Self> {
        if self.relay != relay || !self.account.keys.is_of_same_account(&account.keys) {
            return None;
        }
        let mut renewed = self.clone();
        renewed.account.token.clone_from(&account.token);
        Some(renewed)
    }

    pub fn load(places: &Places) -> Result<Option<Self>> {
        let path = places.happy_pairing();
        let read = files::optional(files::read_text(&path, LARGEST_FILE));
        let Some(json) = read.with_context(|| format!("cannot read {}", path.display()))? else { return Ok(None) };
        // The decoder's own complaint could quote a key.
        serde_json::from_str(&json).ok().map(Some).with_context(|| format!("{} is damaged", path.display()))
    }

    pub fn save(&self, places: &Places) -> Result<()> {
        files::write_private(&places.happy_pairing(), &serde_json::to_vec(self)?)
    }

    pub fn forget(places: &Places) -> Result<()> {
        let path = places.happy_pairing();
        files::optional(std::fs::remove_file(&path))
            .map(drop)
            .with_context(|| format!("cannot remove {}", path.display()))
    }

    fn derive(&self, usage: &str, session: &Row) -> Key {
        self.seed.derive(usage, &format!("{} {}", session.id, session.created_at))
    }

    /// What the relay finds a session by. It tells the relay nothing, not even the session's id.
    pub fn tag(&self, session: &Row) -> String {
        format!("mainstay:{}", hex::encode(&self.derive("Mainstay Tags", session).bytes()[..16]))
    }

    pub fn encryption(&self, session: &Row) -> Encryption {
        self.account.keys.for_record(self.derive("Mainstay Sessions", session))
    }
}

/// The id of the session that a request of the phone's starts, however often it is repeated.
pub fn spawned_id(machine: &str, request: &str) -> String {
    format!("h{}", &ids::digest(format!("{machine}\0{request}"))[..23])
}

fn variable(environment: &Environment, name: &str) -> Option<String> {
    text::unless_blank(environment.get(OsStr::new(name))?.to_str().map(str::to_owned))
}

fn cli_folder(places: &Places, environment: &Environment) -> PathBuf {
    let named = variable(environment, "HAPPY_HOME_DIR").unwrap_or_else(|| ".happy".into());
    places.home.join(files::expand_home(&named, &places.home))
}

/// A file that cannot be read is an error, since the public relay would otherwise stand in for the user's own.
fn relay_in_settings(folder: &Path) -> Result<Option<String>> {
    let path = folder.join("settings.json");
    let read = || {
        let Some(json) = files::optional(files::read_text(&path, LARGEST_FILE))? else { return Ok(None) };
        let settings: Value = serde_json::from_str(&json)?;
        anyhow::Ok(text::unless_blank(settings["serverUrl"].as_str().map(str::to_owned)))
    };
    read().with_context(|| format!("cannot read {}, which may name the relay", path.display()))
}

fn first_relay(named: Option<String>, folders: &[PathBuf]) -> Result<String> {
    let configured = || folders.iter().find_map(|folder| relay_in_settings(folder).transpose());
    let address = named.map(Ok).or_else(configured).transpose()?;
    relay::check_address(address.as_deref().unwrap_or(PUBLIC_RELAY))
}

/// The relay for a new pairing: the one that is named, or else the one that Rig would use.
pub fn choose_relay(named: Option<String>, places: &Places, environment: &Environment) -> Result<String> {
    let named = named.or_else(|| RELAY_VARIABLES.iter().find_map(|name| variable(environment, name)));
    first_relay(named, &[places.state.join("happy"), cli_folder(places, environment)])
}

/// The Happy CLI's sign-in, with the relay that the CLI sends it to unless another is named.
pub fn cli_sign_in(named: Option<String>, places: &Places, environment: &Environment) -> Result<(String, Account)> {
    let folder = cli_folder(places, environment);
    let path = folder.join("access.key");
    let json = files::read_text(&path, LARGEST_FILE)
        .with_context(|| format!("The Happy CLI is not signed in: cannot read {}", path.display()))?;
    let account = Account::parse(&json).with_context(|| format!("{} is not a valid sign-in.", path.display()))?;
    let named = named.or_else(|| variable(environment, RELAY_VARIABLES[1]));
    Ok((first_relay(named, &[folder])?, account))
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::URL_SAFE_NO_PAD;

    use super::*;
    use crate::protocol::happy::vectors;
    use crate::util::json::Lenient;

    #[test]
    fn a_spawned_session_is_named_by_the_digest_that_rig_uses() {
        let case = &vectors::crypto()["spawnId"];
        let id = spawned_id(case["machineId"].text(), case["clientRequestId"].text());
        let digest = URL_SAFE_NO_PAD.decode(case["sessionId"].text().trim_start_matches("happy-rig-")).unwrap();
        assert!(hex::encode(digest).starts_with(&id[1..]));
        ids::check_chosen("id", &id).unwrap();
    }

    #[test]
    fn the_relay_is_the_first_that_is_not_blank() {
        let root = tempfile::tempdir().unwrap();
        let places = Places::under(root.path());
        let mut environment = Environment::new();
        let chosen = |environment: &Environment| choose_relay(None, &places, environment).unwrap();
        assert_eq!(chosen(&environment), PUBLIC_RELAY);
        for (folder, address) in [(".happy", "http://cli.test"), ("state/happy", "http://rig.test")] {
            let settings = format!("\u{feff}{{\"serverUrl\": \"{address}/\"}}\r\n");
            files::write_private(&root.path().join(folder).join("settings.json"), settings.as_bytes()).unwrap();
            assert_eq!(chosen(&environment), address);
        }
        for (name, value, expected) in [
            ("HAPPY_SERVER_URL", "http://happy.test", "http://happy.test"),
            ("RIG_HAPPY_SERVER_URL", " ", "http://happy.test"),
            ("RIG_HAPPY_SERVER_URL", "http://own.test", "http://own.test"),
        ] {
            environment.insert(name.into(), value.into());
            assert_eq!(chosen(&environment), expected);
        }
    }
}
