//! From what a hook hands over to what is spooled. Whether that is a valid envelope is decided later,
//! because this runs on every tool call of the user's agent.

use std::borrow::Cow;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::BUILT_IN;
use super::native::{PAYLOAD_LIMIT, status};
use crate::domain::bundles::envelope;
use crate::protocol::mcp::jsonrpc::{self, Raw};
use crate::util::text;

#[derive(Deserialize)]
struct Named<'a> {
    #[serde(borrow)]
    hook_event_name: Cow<'a, str>,
    protocol: Option<u8>,
}

/// All that a hook needs of a built-in kind.
#[derive(Clone, Copy)]
pub struct Feed {
    /// The envelope for a hook's payload, if it means anything to us.
    pub translate: fn(&str) -> Option<Value>,
    /// What decodes the input of the agent's status line, if it has one.
    pub read_status: Option<status::Reader>,
    /// What the agent's process is usually called, which spares a hook the reading of those above it.
    pub process: Option<&'static str>,
}

/// Picked out at compile time. Through [`BUILT_IN`] itself, `mainstay-link` would link all else that the kinds can do,
/// SQLite included, and every hook would pay for loading that.
const FEEDS: [(&str, Option<Feed>); BUILT_IN.len()] = {
    let mut feeds = [("", None); BUILT_IN.len()];
    let mut at = 0;
    while at < feeds.len() {
        feeds[at] = (BUILT_IN[at].name, BUILT_IN[at].feed);
        at += 1;
    }
    feeds
};

impl Feed {
    /// For a kind whose hooks send envelopes themselves.
    pub const ENVELOPES: Self = Self { translate: |_| None, read_status: None, process: None };

    pub fn of(kind: &str) -> Option<Self> {
        FEEDS.iter().find(|(name, _)| *name == kind)?.1
    }
}

pub fn status_reader(kind: &str) -> Option<status::Reader> {
    Feed::of(kind)?.read_status
}

pub fn size_limit(kind: &str) -> usize {
    if Feed::of(kind).is_some() { PAYLOAD_LIMIT } else { envelope::SIZE_LIMIT }
}

/// `None` for input that is dropped without complaint. `event` is what the hook says that it is.
pub fn envelope(kind: &str, input: &[u8], event: Option<&str>) -> Result<Option<Raw>> {
    within(size_limit(kind), input.len())?;
    let input = String::from_utf8_lossy(input);
    let input = input.trim_start_matches('\u{feff}').trim();
    if input.is_empty() {
        return Ok(None);
    }
    let json: &RawValue = serde_json::from_str(input).map_err(|error| anyhow!("the event is not JSON: {error}"))?;
    let named = serde_json::from_str::<Named>(input)
        .ok()
        .filter(|named| input.starts_with('{') && event.is_none_or(|event| named.hook_event_name == event));
    Ok(match (named, Feed::of(kind)) {
        (None, _) => None,
        (Some(Named { protocol: None, .. }), Some(feed)) => {
            (feed.translate)(input).map(|envelope| jsonrpc::raw(&envelope))
        }
        (Some(_), _) => {
            within(envelope::SIZE_LIMIT, input.len())?;
            Some(json.to_owned())
        }
    })
}

fn within(limit: usize, length: usize) -> Result<()> {
    ensure!(length <= limit, "the event is larger than {}, and has been dropped", text::size(limit as u64));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::bundles::manifest::Manifest;

    #[test]
    fn a_hook_stops_only_at_a_process_that_the_daemon_takes_for_the_agent() {
        for kind in BUILT_IN {
            let Some(process) = kind.feed.and_then(|feed| feed.process) else { continue };
            let manifest = Manifest::parse(kind.adapter.unwrap().manifest()).unwrap();
            assert!(manifest.process_names.iter().any(|name| name == process), "{}", kind.name);
            assert!(kind.is_reserved, "a bundle could give {} other names", kind.name);
        }
    }
}
