//! What an agent tells its status line about a session, and the envelope for that.

use serde_json::{Value, json};

use crate::domain::bundles::envelope::PASSIVE;
use crate::domain::spend::windows::Reading;
use crate::util::json::present;

/// `None` for a payload that names no session.
pub type Reader = fn(&Value) -> Option<Status>;

/// It has nothing that changes by the clock alone, so an idle session's status stays the same.
pub struct Status {
    pub session_id: String,
    pub session_name: Option<String>,
    pub cwd: Option<String>,
    pub version: Option<String>,
    pub model_id: Option<String>,
    pub model_name: Option<String>,
    pub effort: Option<String>,
    pub cost_usd: Option<f64>,
    /// The time spent waiting for the provider, which grows with each response.
    pub api_millis: Option<u64>,
    pub context_window: Option<u64>,
    pub context_tokens: Option<u64>,
    pub context_percent: Option<u8>,
    pub windows: Vec<Reading>,
}

impl Status {
    pub fn envelope(&self) -> Value {
        let group = |members: Value| Some(present(members)).filter(|members| *members != json!({}));
        // After `/clear`, the new session repeats the limits of the one before, which may be hours old.
        let has_own_limits = !self.windows.is_empty() && self.api_millis != Some(0);
        present(json!({
            "protocol": 1,
            "hook_event_name": "context",
            PASSIVE: true,
            "session_id": self.session_id,
            "session_name": self.session_name,
            "agent_version": self.version,
            "model_id": self.model_id,
            "model_display_name": self.model_name,
            "effort": self.effort,
            "context_window": self.context_window,
            "cost": group(json!({"total_cost_usd": self.cost_usd, "total_api_duration_ms": self.api_millis})),
            "tokens": group(json!({
                "current_context_tokens": self.context_tokens,
                "used_percentage": self.context_percent,
            })),
            "rate_limits": has_own_limits.then(|| json!({"windows": self.windows})),
        }))
    }
}
