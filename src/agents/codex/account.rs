//! Codex's account, plan, version and limits, all from its newest transcripts.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};
use std::path::Path;

use serde::Deserialize;

use super::limits::Bucket;
use crate::agents::native::{self, account::Sources, usage::has};
use crate::domain::spend::provider::{Account, Findings};
use crate::util::json::Keyed;
use crate::util::time;

/// Enough to get past a few long outputs of tools.
const TAIL: u64 = 2 << 20;
/// The first line holds the system prompt too.
const FIRST_LINE_LIMIT: u64 = 1 << 20;
/// Read even if the first has the account's limits, since sessions run side by side and on different models.
const LEAST_TRANSCRIPTS: usize = 8;

#[derive(Deserialize)]
struct FirstLine {
    payload: Origin,
}

#[derive(Default, Deserialize)]
struct Origin {
    cli_version: Option<String>,
    creator_account_id: Option<String>,
}

pub fn read(sources: &Sources) -> Result<Findings, String> {
    let mut version = None;
    let mut account_id = None;
    let mut latest = BTreeMap::<Option<String>, Bucket>::new();
    for (count, transcript) in sources.newest_transcripts().iter().enumerate() {
        if count >= LEAST_TRANSCRIPTS && latest.contains_key(&None) {
            break;
        }
        let origin = origin(transcript).unwrap_or_default();
        version = version.or(origin.cli_version);
        // The newest transcript that has limits says whose account is in use.
        if latest.is_empty() {
            account_id = origin.creator_account_id;
        } else if origin.creator_account_id.is_some_and(|other| account_id.as_ref().is_some_and(|id| *id != other)) {
            continue;
        }
        for bucket in buckets(transcript) {
            if latest.get(&bucket.model).is_none_or(|known| known.observed_at <= bucket.observed_at) {
                latest.insert(bucket.model.clone(), bucket);
            }
        }
    }
    let account = (!latest.is_empty()).then(|| account(account_id, latest.into_values().collect()));
    Ok(Findings { account, version })
}

fn account(account_id: Option<String>, buckets: Vec<Bucket>) -> Account {
    let with_plan = buckets.iter().filter(|bucket| bucket.plan.is_some());
    let plan = with_plan.max_by_key(|bucket| bucket.observed_at).and_then(|bucket| bucket.plan.clone());
    let now = time::now();
    // A model that has not been used in its present period may never be used again.
    let windows = buckets.into_iter().flat_map(|bucket| bucket.windows);
    let windows = windows.filter(|window| window.scope.is_none() || !window.has_reset(now));
    Account { plan, account_id, rate_limit_windows: Some(windows.map(Keyed).collect()), ..Account::default() }
}

fn origin(transcript: &Path) -> Option<Origin> {
    let mut line = String::new();
    native::read_from_start(transcript).ok()?.take(FIRST_LINE_LIMIT).read_line(&mut line).ok()?;
    serde_json::from_str::<FirstLine>(&line).ok().map(|line| line.payload)
}

fn buckets(transcript: &Path) -> Vec<Bucket> {
    let tail = native::tail(transcript, TAIL).unwrap_or_default();
    let lines = tail.lines().filter(|line| has(line.as_bytes(), "\"used_percent\""));
    lines.filter_map(|line| Bucket::of(&serde_json::from_str(line).ok()?)).collect()
}
