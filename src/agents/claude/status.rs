//! What Claude gives its status line. It is read without a type, so that one field of a new shape does not cost the others.

use serde_json::Value;

use crate::agents::native::status::Status;
use crate::domain::bundles::envelope::kept;
use crate::domain::spend::windows::{Reading, Time};

const WINDOWS: [(&str, u32); 2] = [("five_hour", 5 * 60), ("seven_day", 7 * 24 * 60)];
/// The counts that fill the context, as Claude's own percentage has it.
const IN_CONTEXT: [&str; 3] = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

pub fn read(payload: &Value) -> Option<Status> {
    let text = |value: &Value| value.as_str().map(kept);
    let context = &payload["context_window"];
    let counts = IN_CONTEXT.iter().filter_map(|count| context["current_usage"][count].as_u64());
    let window = |(name, minutes): (&str, u32)| {
        let limit = &payload["rate_limits"][name];
        Some(Reading {
            used_percentage: Some(Reading::whole_percent(limit["used_percentage"].as_f64()?)),
            resets_at: limit["resets_at"].as_f64().and_then(Time::of_seconds),
            duration_mins: Some(minutes),
            ..Reading::default()
        })
    };
    Some(Status {
        session_id: text(&payload["session_id"])?,
        session_name: text(&payload["session_name"]),
        cwd: text(&payload["cwd"]),
        version: text(&payload["version"]),
        model_id: text(&payload["model"]["id"]),
        model_name: text(&payload["model"]["display_name"]),
        effort: text(&payload["effort"]["level"]),
        cost_usd: payload["cost"]["total_cost_usd"].as_f64().filter(|usd| *usd >= 0.0),
        api_millis: payload["cost"]["total_api_duration_ms"].as_u64(),
        context_window: context["context_window_size"].as_u64(),
        context_tokens: counts.reduce(u64::saturating_add),
        context_percent: context["used_percentage"].as_f64().map(Reading::whole_percent),
        windows: WINDOWS.into_iter().filter_map(window).collect(),
    })
}
