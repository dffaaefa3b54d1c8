//! What a line of Codex's transcript says of the session and its limits.

use serde_json::Value;

use super::limits::Bucket;
use crate::agents::native::Seen;
use crate::agents::native::usage::has;

/// Read without a type, so that one field of a new shape does not cost the others.
pub fn read_state(line: &str, seen: &mut Seen) {
    if !has(line.as_bytes(), "\"token_count\"") {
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
