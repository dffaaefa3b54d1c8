//! The rate limits in Codex's `token_count` events. Each event has those of one bucket: the account's, or one model's.

use serde_json::Value;

use crate::domain::bundles::envelope::kept;
use crate::domain::spend::windows::{Reading, Source, Time};
use crate::util::time::parse_time;

/// The account's bucket. Older releases have no other, and do not name it.
const ACCOUNT: &str = "codex";

pub struct Bucket {
    /// `None` for the account's.
    pub model: Option<String>,
    pub observed_at: Option<Time>,
    pub plan: Option<String>,
    pub windows: Vec<Reading>,
}

impl Bucket {
    /// `None` for a line that has no windows, as with an API key.
    pub fn of(line: &Value) -> Option<Self> {
        let limits = Some(&line["payload"]).filter(|event| event["type"] == "token_count")?.get("rate_limits")?;
        let model = limits["limit_id"].as_str().filter(|id| *id != ACCOUNT).map(kept);
        let observed_at = line["timestamp"].as_str().and_then(parse_time).map(Time);
        let in_bucket = |window: Reading| match &model {
            Some(id) => window.into_quota(id, &limits["limit_name"].as_str().map_or_else(|| id.clone(), kept)),
            None => window,
        };
        let windows = ["primary", "secondary"].into_iter().filter_map(|which| window(&limits[which], observed_at));
        let windows: Vec<_> = windows.map(in_bucket).collect();
        let plan = limits["plan_type"].as_str().map(kept);
        (!windows.is_empty()).then_some(Self { model, observed_at, plan, windows })
    }
}

/// The figures are the provider's own, and are dated, so the latest is right whether it is higher or lower.
fn window(limit: &Value, observed_at: Option<Time>) -> Option<Reading> {
    let older_reset = || Time::of_seconds(observed_at?.0 as f64 / 1000.0 + limit["resets_in_seconds"].as_f64()?);
    Some(Reading {
        used_percentage: Some(Reading::whole_percent(limit["used_percent"].as_f64()?)),
        duration_mins: limit["window_minutes"].as_u64().and_then(|minutes| minutes.try_into().ok()),
        resets_at: limit["resets_at"].as_f64().and_then(Time::of_seconds).or_else(older_reset),
        observed_at,
        source: Source::Authoritative,
        ..Reading::default()
    })
}
