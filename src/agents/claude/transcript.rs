//! What a line of Claude's transcript says of the session.

use serde::Deserialize;
use serde_json::Value;

use super::usage::{NO_MODEL, Usage};
use crate::agents::native::Seen;
use crate::util::time::parse_time;

/// How the message begins that Claude adds in the user's name after Esc.
const INTERRUPTED: &str = "[Request interrupted by user";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    r#type: &'a str,
    timestamp: Option<&'a str>,
    #[serde(default)]
    is_sidechain: bool,
    #[serde(borrow)]
    message: Option<Message<'a>>,
}

#[derive(Deserialize)]
struct Message<'a> {
    model: Option<String>,
    #[serde(borrow)]
    usage: Option<Usage<'a>>,
    #[serde(borrow)]
    content: Option<&'a serde_json::value::RawValue>,
}

impl Message<'_> {
    fn context_tokens(&self) -> Option<u64> {
        Some(self.usage.as_ref().filter(|_| self.model.as_deref() != Some(NO_MODEL))?.tokens()?.total())
    }

    fn is_interruption(&self) -> bool {
        let Some(content) = self.content.filter(|content| content.get().contains(INTERRUPTED)) else { return false };
        let content: Value = serde_json::from_str(content.get()).unwrap_or_default();
        let mut texts = content
            .as_str()
            .into_iter()
            .chain(content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str()));
        texts.any(|text| text.starts_with(INTERRUPTED))
    }
}

pub fn read_state(line: &str, seen: &mut Seen) {
    let Ok(Line { r#type, timestamp, is_sidechain: false, message: Some(message), .. }) = serde_json::from_str(line)
    else {
        return;
    };
    seen.interrupted_at = timestamp.and_then(parse_time).filter(|_| r#type == "user" && message.is_interruption());
    if let Some(tokens) = message.context_tokens() {
        seen.context_tokens = Some(tokens);
        seen.model = message.model;
    }
}
