//! Coding agents: what Mainstay knows of each kind, and the machinery that all kinds share.
//!
//! A built-in kind has one folder or file here, and one line in [`BUILT_IN`]. Nothing else tells one kind from another.
//! A kind implements [`native::Adapter`] if it has hooks and transcripts, and [`clients::McpClient`] if it has MCP
//! servers in its settings.

pub mod acp;
pub mod clients;
pub mod coverage;
pub mod feed;
pub mod fold;
pub mod kinds;
pub mod launch;
pub mod native;
pub mod probes;
pub mod repeats;
pub mod rimz;
pub mod scaffold;
pub mod signs;
pub mod spool;
pub mod transcripts;

mod claude;
mod claude_desktop;
mod cline;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod goose;
mod opencode;
mod qwen;
mod vscode;
mod windsurf;
mod zed;

use clients::McpClient;
use feed::Feed;
use native::Adapter;

/// In the order in which commands list them.
#[rustfmt::skip]
pub static BUILT_IN: &[BuiltIn] = &[
    claude::KIND,
    codex::KIND,
    gemini::KIND,
    opencode::KIND,
    qwen::KIND,
    cursor::KIND,
    vscode::KIND,
    claude_desktop::KIND,
    windsurf::KIND,
    zed::KIND,
    goose::KIND,
    cline::KIND,
    copilot::KIND,
];

/// A kind of agent that Mainstay knows without a bundle.
pub struct BuiltIn {
    /// As it is typed and stored.
    pub name: &'static str,
    /// As it stands in a sentence.
    pub title: &'static str,
    /// No bundle may have its name. Any other built-in kind gives way to a bundle.
    pub is_reserved: bool,
    /// `None` if it is only an MCP client.
    pub adapter: Option<&'static dyn Adapter>,
    /// A kind has this if it has an adapter.
    pub feed: Option<Feed>,
    pub client: Option<&'static dyn McpClient>,
}

impl BuiltIn {
    const fn mcp_client(name: &'static str, title: &'static str, client: &'static dyn McpClient) -> Self {
        Self { name, title, is_reserved: false, adapter: None, feed: None, client: Some(client) }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        BUILT_IN.iter().find(|kind| kind.name == name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Config, secrets};
    use crate::domain::bundles::manifest::Manifest;

    #[test]
    fn a_kind_has_one_name_everywhere() {
        for kind in BUILT_IN {
            assert_eq!(BUILT_IN.iter().filter(|other| other.name == kind.name).count(), 1, "{}", kind.name);
            assert_eq!(kind.feed.is_some(), kind.adapter.is_some(), "{}", kind.name);
            let Some(adapter) = kind.adapter else { continue };
            assert_eq!(adapter.kind(), kind.name);
            assert_eq!(Manifest::parse(adapter.manifest()).unwrap().kind, kind.name);
        }
    }

    #[test]
    fn no_plugin_can_read_the_file_in_which_a_client_keeps_its_servers_keys() {
        let home = tempfile::tempdir().unwrap();
        let hidden = secrets::stores(home.path(), &Config::default(), &[]);
        for agent in clients::Agent::all() {
            let file = agent.user_file(home.path());
            // A variable of this process may have moved it, and that of the daemon is not known here.
            let is_moved = !file.starts_with(home.path());
            assert!(is_moved || hidden.iter().any(|store| file.starts_with(store)), "{agent}");
        }
    }
}
