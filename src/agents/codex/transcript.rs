//! What a line of Codex's transcript says of the session and its limits.

use serde_json::Value;

use crate::agents::native::Seen;
use crate::agents::native::usage::has;
use crate::domain::spend::windows::{Reading, Time};
use crate::util::time::parse_time;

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
    let observed_at = line["timestamp"].as_str().and_then(parse_time).map(Time);
    let limits = ["primary", "secondary"].map(|which| &count["rate_limits"][which]);
    let windows: Vec<_> = limits.into_iter().filter_map(|limit| window(limit, observed_at)).collect();
    if !windows.is_empty() {
        seen.windows = windows;
    }
}

fn window(limit: &Value, observed_at: Option<Time>) -> Option<Reading> {
    Some(Reading {
        used_percentage: Some(limit["used_percent"].as_f64()?.clamp(0.0, 100.0) as u8),
        duration_mins: limit["window_minutes"].as_u64().and_then(|minutes| minutes.try_into().ok()),
        resets_at: limit["resets_at"].as_u64().map(|seconds| Time(seconds.saturating_mul(1000))),
        observed_at,
        ..Reading::default()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
