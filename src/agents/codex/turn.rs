//! What a line of Codex's transcript says of how the latest turn has ended.

use serde_json::Value;

use crate::agents::native::Seen;
use crate::domain::bundles::envelope::kept;
use crate::domain::sessions::signs::Failure;
use crate::util::time::parse_time;

pub fn read(line: &str, seen: &mut Seen) {
    if !line.contains("\"task_") && !line.contains("\"Plan\"") {
        return;
    }
    let line: Value = serde_json::from_str(line).unwrap_or_default();
    let event = &line["payload"];
    match event["type"].as_str() {
        Some("task_started") => (seen.failed_turn, seen.has_plan) = (None, false),
        Some("item_completed") => seen.has_plan |= event["item"]["type"] == "Plan",
        Some("task_complete") => {
            let at = line["timestamp"].as_str().and_then(parse_time);
            let error = at.zip(event["error"]["message"].as_str());
            seen.failed_turn = error.map(|(at, message)| Failure { at, why: in_words(message) });
        }
        _ => {}
    }
}

/// Codex passes on a provider's refusal as the JSON in which it came.
fn in_words(message: &str) -> String {
    let body: Value = serde_json::from_str(message).unwrap_or_default();
    kept(body["error"]["message"].as_str().or(body["detail"].as_str()).unwrap_or(message))
}
