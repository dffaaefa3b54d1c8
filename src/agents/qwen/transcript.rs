//! What a line of Qwen's transcript says of the session.

use serde::Deserialize;

use crate::agents::native::Seen;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    model: Option<String>,
    usage_metadata: Usage,
    context_window_size: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Usage {
    total_token_count: Option<u64>,
}

pub fn read_state(line: &str, seen: &mut Seen) {
    if line.contains("\"usageMetadata\"")
        && let Ok(answer) = serde_json::from_str::<Answer>(line)
    {
        seen.model = answer.model;
        seen.context_tokens = answer.usage_metadata.total_token_count;
        seen.context_window = answer.context_window_size;
    }
}
