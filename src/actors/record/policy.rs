//! What may be kept of a call: the settings in force, and the secrets that are known.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::watch;

use crate::config::calls::CallSettings;
use crate::config::{self, Config};
use crate::domain::calls::mask::Mask;
use crate::domain::calls::{OWN_SERVER, plugin_folder};
use crate::util::secrets::{self, Secret};

pub(super) struct Policy {
    config: watch::Receiver<Arc<Config>>,
    settings_file: PathBuf,
    pub settings: CallSettings,
    /// Held so that they stay known, as `token` is.
    configured: Vec<Secret>,
    pub token: Option<Secret>,
    /// With the edition of the secrets from which it was made.
    mask: Option<(u64, Mask)>,
}

impl Policy {
    pub fn new(config: watch::Receiver<Arc<Config>>, settings_file: PathBuf) -> Self {
        let settings = CallSettings::default();
        let mut policy = Self { config, settings_file, settings, configured: Vec::new(), token: None, mask: None };
        policy.read_config();
        policy
    }

    /// Asked at each call, so that a setting holds from the moment that `reload` returns.
    pub fn refresh(&mut self) {
        if self.config.has_changed().unwrap_or(false) {
            self.read_config();
        }
    }

    fn read_config(&mut self) {
        let config = self.config.borrow_and_update().clone();
        self.settings = config.settings.calls.clone();
        if config.has_never_read(&self.settings_file) {
            self.settings = CallSettings::cautious();
        }
        self.configured = config::secrets::values(&config).iter().filter_map(|value| secrets::learn(value)).collect();
    }

    pub fn mask(&mut self) -> &Mask {
        let edition = secrets::edition();
        self.mask.take_if(|(made_from, _)| *made_from != edition);
        &self.mask.get_or_insert_with(|| (edition, Mask::new(secrets::all()))).1
    }

    /// A call that reached no server may have been meant for one, which its name or its arguments then mention.
    pub fn withholds(&self, server: &str, child: &str, tool: &str, arguments: &str) -> bool {
        let is_meant = |name: &String| {
            server == name
                || plugin_folder(child) == Some(name)
                || server == OWN_SERVER && (tool.contains(name) || arguments.contains(name))
        };
        self.settings.payload_bytes == 0 || self.settings.no_payloads.iter().any(is_meant)
    }
}
