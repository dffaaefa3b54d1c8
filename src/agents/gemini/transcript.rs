//! What a line of Gemini's transcript says of the session.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::agents::native::Seen;
use crate::domain::bundles::envelope::kept;
use crate::domain::sessions::signs::Failure;
use crate::util::time::parse_time;

/// What Gemini notes after Esc, in a turn or at a dialog.
const CANCELLED: &str = "Request cancelled.";
/// How the note of a failed request begins. A mistyped command is an `error` too.
const FAILED: &str = "[API Error";

/// Lines that edit the conversation are not messages.
#[derive(Deserialize)]
struct Message<'a> {
    r#type: &'a str,
    timestamp: &'a str,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    model: Option<String>,
    tokens: Option<Tokens>,
}

#[derive(Deserialize)]
struct Tokens {
    total: Option<u64>,
}

pub fn read_state(line: &str, seen: &mut Seen) {
    let Ok(message) = serde_json::from_str::<Message>(line) else { return };
    let note = || message.content.and_then(|content| serde_json::from_str::<String>(content.get()).ok());
    match message.r#type {
        "user" => (seen.interrupted_at, seen.failed_turn) = (None, None),
        "info" if note().as_deref() == Some(CANCELLED) => seen.interrupted_at = parse_time(message.timestamp),
        "error" => {
            let why = note().filter(|note| note.starts_with(FAILED));
            if let Some((at, why)) = parse_time(message.timestamp).zip(why) {
                seen.failed_turn = Some(Failure { at, why: kept(&why) });
            }
        }
        // A cancelled tool's message is written again after the note, so this leaves the interruption.
        "gemini" => {
            seen.failed_turn = None;
            if let (Some(model), Some(tokens)) = (message.model, message.tokens) {
                seen.context_tokens = tokens.total;
                seen.context_window = Some(context_window(&model));
                seen.model = Some(model);
            }
        }
        _ => {}
    }
}

/// No file records it. These are the sizes by which Gemini itself shows how full the context is.
fn context_window(model: &str) -> u64 {
    if model.starts_with("gemma-4") { 256_000 } else { 1 << 20 }
}
