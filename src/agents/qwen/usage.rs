//! What Qwen's chats say was used.
//!
//! A response is there twice, as a message and as an event of telemetry. Only the events are read, since they also
//! cover subagents and compaction.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agents::native::usage::{End, Line, LineReader, Sign, Sink, has, read_lines};
use crate::domain::spend::ledger::{Entry, Response, Session, Tokens};
use crate::util::time::parse_time;

const RESPONSE: &str = "\"qwen-code.api_response\"";

#[derive(Default, Serialize, Deserialize)]
struct Reader {}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    /// A fork's copy has the same.
    uuid: String,
    timestamp: String,
    session_id: Option<String>,
    cwd: Option<String>,
    forked_from: Option<Origin>,
    system_payload: Payload,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Origin {
    session_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload {
    ui_event: Event,
}

#[derive(Deserialize)]
struct Event {
    model: Option<String>,
    subagent_name: Option<String>,
    /// Includes the cached ones. Writes to a cache are not told apart.
    input_token_count: u64,
    output_token_count: u64,
    cached_content_token_count: Option<u64>,
    thoughts_token_count: Option<u64>,
    total_token_count: Option<u64>,
}

impl Event {
    fn tokens(&self) -> Tokens {
        let cache_read = self.cached_content_token_count.unwrap_or(0);
        let input = self.input_token_count.saturating_sub(cache_read);
        let tokens = Tokens { input, output: self.output_token_count, cache_read, cache_write: 0 };
        tokens.with_reasoning(self.thoughts_token_count.unwrap_or(0), self.total_token_count)
    }
}

pub fn read(chat: &Path, cursor: Value, sink: Sink) -> Result<End> {
    // `qwen serve` keeps a list of a session's prompts beside its chat.
    if chat.to_string_lossy().ends_with(".ledger.jsonl") {
        return Ok(End { cursor, problem: None });
    }
    read_lines::<Reader>(chat, cursor, sink)
}

impl LineReader for Reader {
    fn read(&mut self, line: &[u8], entries: &mut Vec<Entry>) -> Line {
        if !has(line, RESPONSE) || !has(line, "\"ui_telemetry\"") {
            return Line::Other;
        }
        let Ok(record) = serde_json::from_slice::<Record>(line) else { return Line::Unreadable };
        let Some(at) = parse_time(&record.timestamp) else { return Line::Unreadable };
        let event = record.system_payload.ui_event;
        let tokens = event.tokens();
        // Qwen writes zeros for a provider that gives no counts.
        if tokens.total() == 0 {
            return Line::Other;
        }
        let is_aside = event.subagent_name.is_some();
        let response = Response { at, model: event.model, tokens, is_aside, ..Response::default() };
        let id = record.forked_from.map(|origin| origin.session_id).or(record.session_id);
        entries.push(Entry::Response { id: Some(record.uuid), session: Session { id, folder: record.cwd }, response });
        Line::Usage
    }

    fn classify(line: &[u8]) -> Sign {
        if has(line, "\"type\":\"assistant\"") {
            Sign::Answer
        } else if has(line, "\"sessionId\"") {
            Sign::Familiar
        } else {
            Sign::Foreign
        }
    }
}
