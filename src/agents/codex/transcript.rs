//! What a line of Codex's transcript says was spent, and what it says of the session and its limits.

use serde::Deserialize;
use serde_json::Value;

use super::limits::Bucket;
use crate::agents::native::{Seen, mentions};
use crate::domain::spend::ledger::{Entry, Tokens};
use crate::domain::spend::report;
use crate::util::time::parse_time;

#[derive(Deserialize)]
struct Line<'a> {
    r#type: &'a str,
    timestamp: &'a str,
    payload: Body,
}

#[derive(Deserialize)]
struct Body {
    cwd: Option<String>,
    session_id: Option<String>,
    response_id: Option<String>,
    model: Option<String>,
    usage: Option<Usage>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    /// Includes the two below.
    input_tokens: u64,
    cached_input_tokens: u64,
    cache_write_input_tokens: u64,
    output_tokens: u64,
}

impl Usage {
    fn tokens(&self) -> Tokens {
        let cache_read = self.cached_input_tokens;
        let cache_write = self.cache_write_input_tokens;
        let input = self.input_tokens.saturating_sub(cache_read).saturating_sub(cache_write);
        Tokens { input, output: self.output_tokens, cache_read, cache_write }
    }
}

/// Each response is also in a `token_count` event, as a running total that a fork inherits. Those are left alone.
pub fn read_usage(line: &str, reading: &mut report::Reading) {
    if !mentions(line, "\"token_usage_record\"") && !mentions(line, "\"session_meta\"") {
        return;
    }
    let Ok(Line { r#type, timestamp, payload }) = serde_json::from_str(line) else {
        // A line with no end may still be growing.
        if line.ends_with('\n') {
            reading.bad_lines += 1;
        }
        return;
    };
    if reading.origin.is_none() {
        reading.origin = payload.cwd;
    }
    if let ("token_usage_record", Some(usage), Some(at)) = (r#type, payload.usage, parse_time(timestamp)) {
        reading.entries.push(Entry {
            at,
            thread: payload.session_id,
            model: payload.model,
            tokens: usage.tokens(),
            response: payload.response_id,
            ..Entry::default()
        });
    }
}

/// Read without a type, so that one field of a new shape does not cost the others.
pub fn read_state(line: &str, seen: &mut Seen) {
    if !mentions(line, "\"token_count\"") {
        return;
    }
    let line: Value = serde_json::from_str(line).unwrap_or_default();
    let count = &line["payload"];
    if count["type"] != "token_count" {
        return;
    }
    seen.context_tokens = count["info"]["last_token_usage"]["total_tokens"].as_u64().or(seen.context_tokens);
    seen.context_window = count["info"]["model_context_window"].as_u64().or(seen.context_window);
    for window in Bucket::of(&line).into_iter().flat_map(|bucket| bucket.windows) {
        window.put_in(&mut seen.windows);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::spend::windows::Time;

    #[test]
    fn the_last_count_that_has_limits_gives_the_windows() {
        let count = |primary: Value| {
            let payload = json!({"type": "token_count", "rate_limits": {"primary": primary, "secondary": null}});
            json!({"timestamp": "2026-01-01T00:00:00Z", "type": "event_msg", "payload": payload}).to_string()
        };
        let mut seen = Seen::default();
        for primary in [json!({"used_percent": 42.9, "window_minutes": 300, "resets_at": 1_767_229_200}), Value::Null] {
            read_state(&count(primary), &mut seen);
        }
        let windows: Vec<_> = seen
            .windows
            .iter()
            .map(|window| (window.used_percentage, window.duration_mins, window.resets_at))
            .collect();
        assert_eq!(windows, [(Some(42), Some(300), Some(Time(1_767_229_200_000)))]);
    }
}
