//! What hooks hand over, a line each, on its way through an adapter and the spool to a session.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use serde_json::Value;

use super::{from_windows, plain, seeds};
use crate::agents::feed::{self, Feed};
use crate::agents::{BUILT_IN, spool};
use crate::domain::bundles::envelope::{self, Dropped};
use crate::domain::bundles::manifest::Manifest;
use crate::domain::bundles::replay;
use crate::domain::sessions::Observed;
use crate::protocol::mcp::jsonrpc::{self, Object, Raw};
use crate::util::files::BOM;
use crate::util::text::whole_characters;

static KINDS: LazyLock<Vec<Manifest>> = LazyLock::new(|| {
    let adapters = BUILT_IN.iter().filter_map(|kind| kind.adapter);
    adapters.map(|adapter| Manifest::parse(adapter.manifest()).unwrap()).collect()
});

const STATUS_LINE: &str = r#"{"session_id":"s","model":{"id":"m"},"cost":{"total_cost_usd":0.5,"total_api_duration_ms":9},
"context_window":{"context_window_size":200,"used_percentage":5,"current_usage":{"input_tokens":10}},
"rate_limits":{"five_hour":{"used_percentage":42.5,"resets_at":1767229200}}}"#;

pub fn seeds() -> Vec<Vec<u8>> {
    let recorded = seeds::excerpts("tests/bundles/fixtures/recordings/hooks-[!o]*.jsonl");
    let replayed = seeds::excerpts("tests/bundles/fixtures/replay/*/events.jsonl");
    let status = format!("{}\n", STATUS_LINE.replace('\n', "")).repeat(3);
    seeds::bytes(recorded.into_iter().chain(replayed).chain([status]))
}

pub fn check(input: &[u8]) {
    let text = plain(input);
    let payloads: Vec<_> = text.lines().map(|line| without_transcript(line.trim())).collect();
    for manifest in KINDS.iter() {
        let envelopes: Vec<_> = payloads.iter().filter_map(|payload| fed(manifest, payload)).collect();
        if !envelopes.is_empty() {
            sessions_stay_sound(&through_the_spool(&envelopes), manifest);
        }
    }
    let replayed = |text: &str| {
        let replay::Report { rows, r#final } = replay::run(text.trim_start_matches(BOM), &KINDS[0]);
        (rows.into_iter().map(|row| (row.line, row.signal, row.state)).collect::<Vec<_>>(), r#final)
    };
    assert_eq!(replayed(&from_windows(&text)), replayed(&text));
}

/// An adapter reads the file that a payload names, and that must not be one of this machine's.
fn without_transcript(payload: &str) -> String {
    match serde_json::from_str::<Object>(payload) {
        Ok(object) if object.has("transcript_path") => jsonrpc::raw(&object.with("transcript_path", "")).to_string(),
        _ => payload.to_owned(),
    }
}

/// The envelope for a payload of a hook, or of a status line.
fn fed(manifest: &Manifest, payload: &str) -> Option<Raw> {
    let kind = &manifest.kind;
    let feed = |payload: &str| feed::envelope(kind, payload.as_bytes(), None).ok().flatten();
    let envelope = feed(payload);
    let again = feed(&from_windows(&format!("{payload}\n")));
    assert_eq!(again.as_ref().map(ToString::to_string), envelope.as_ref().map(ToString::to_string));

    let status = || Some(feed::status_reader(kind)?(&serde_json::from_str(payload).ok()?)?.envelope());
    let ours = (Feed::of(kind)?.translate)(payload).or_else(status);
    if let Some(Err(Dropped::Rejected(why))) = ours.as_ref().map(|ours| envelope::decode(ours, manifest)) {
        assert!(!why.starts_with("invalid"), "{kind} wrote an {why}");
    }
    envelope.or(ours.as_ref().map(jsonrpc::raw))
}

/// Each comes out as it went in, unless no `Value` can hold it. Such a one costs only itself.
fn through_the_spool(envelopes: &[Raw]) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    for envelope in envelopes {
        spool_one(folder.path(), envelope);
    }
    let batch = spool::read(&spool::current(folder.path()), 0).unwrap();
    let read: Vec<_> = batch.entries.into_iter().map(|entry| entry.envelope).collect();
    let held = |envelope: &Raw| serde_json::from_str::<[Value; 1]>(&whole_characters(&format!("[{envelope}]"))).ok();
    assert_eq!(read, envelopes.iter().filter_map(held).flatten().collect::<Vec<_>>());
    read
}

fn spool_one(folder: &Path, envelope: &Raw) {
    let entry = spool::Entry {
        at: 1,
        kind: "kind".to_owned(),
        envelope,
        ancestors: Vec::new(),
        process: None,
        launch: None,
        pane: None,
    };
    spool::append(folder, &entry).unwrap();
}

fn sessions_stay_sound(envelopes: &[Value], manifest: &Manifest) {
    let mut sessions = HashMap::new();
    for (at, envelope) in (1..).zip(envelopes) {
        let Ok(envelope) = envelope::decode(envelope, manifest) else { continue };
        let subject = envelope.subject.clone();
        assert!(!subject.trim().is_empty() && envelope.parent.as_ref() != Some(&subject));
        let Some(session) = Observed::after(sessions.get(&subject), envelope, manifest, at) else { continue };
        let observation = &session.observation;
        assert!(observation.context_pct.is_none_or(|percent| percent <= 100));
        assert!(observation.cost_usd.is_none_or(|usd| usd.is_finite() && usd >= 0.0), "{:?}", observation.cost_usd);
        for text in [&observation.task, &observation.question, &observation.error, &observation.last_message] {
            assert_eq!(text.as_deref().map(envelope::kept), *text);
        }
        sessions.insert(subject, session);
    }
}
