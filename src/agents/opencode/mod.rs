//! opencode.

mod asking;
mod client;
mod plugin;
mod usage;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::BuiltIn;
use super::feed::Feed;
use super::native::hooks::Layout;
use super::native::usage::{End, Sink};
use super::native::{Adapter, Asking, Seen, folder_in};
use crate::platform::Environment;

pub const KIND: BuiltIn = BuiltIn {
    name: NAME,
    title: NAME,
    is_reserved: true,
    adapter: Some(&Opencode),
    feed: Some(Feed { process: Some("opencode"), ..Feed::ENVELOPES }),
    client: Some(&Opencode),
};

const NAME: &str = "opencode";

struct Opencode;

impl Adapter for Opencode {
    fn kind(&self) -> &'static str {
        NAME
    }

    fn manifest(&self) -> &'static str {
        include_str!("../../../agents/opencode/agent.toml")
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        folder_in("XDG_DATA_HOME", home, environment).unwrap_or_else(|| home.join(".local/share")).join(NAME)
    }

    fn settings_folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        folder_in("XDG_CONFIG_HOME", home, environment).unwrap_or_else(|| home.join(".config")).join(NAME)
    }

    fn hooks(&self) -> Layout {
        plugin::LAYOUT
    }

    fn read_usage(&self, transcript: &Path, cursor: Value, sink: Sink) -> Result<End> {
        usage::read(transcript, cursor, sink)
    }

    /// The plugin reports all of it, and names no transcript.
    fn read_state(&self, _line: &str, _seen: &mut Seen) {}

    fn asking(&self) -> Option<Asking> {
        Some(asking::ASKING)
    }

    /// By the corner of the prompt's frame.
    fn shows_prompt(&self, screen: &str) -> bool {
        screen.contains('╹')
    }
}
