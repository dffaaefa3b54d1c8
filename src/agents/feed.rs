//! From what a hook hands over to what is spooled. Whether that is a valid envelope is decided later,
//! because this runs on every tool call of the user's agent.

use std::borrow::Cow;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::BuiltIn;
use super::native::{Adapter, PAYLOAD_LIMIT};
use crate::domain::bundles::envelope;
use crate::protocol::mcp::jsonrpc::{self, Raw};
use crate::util::text;

#[derive(Deserialize)]
struct Named<'a> {
    #[serde(borrow)]
    hook_event_name: Cow<'a, str>,
    protocol: Option<u8>,
}

fn adapter(kind: &str) -> Option<&'static dyn Adapter> {
    BuiltIn::named(kind)?.adapter
}

pub fn size_limit(kind: &str) -> usize {
    if adapter(kind).is_some() { PAYLOAD_LIMIT } else { envelope::SIZE_LIMIT }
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
    Ok(match (named, adapter(kind)) {
        (None, _) => None,
        (Some(Named { protocol: None, .. }), Some(adapter)) => {
            adapter.translate(input).map(|envelope| jsonrpc::raw(&envelope))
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
