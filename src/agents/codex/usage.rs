//! What Codex's rollouts say was used.
//!
//! Codex writes a record of each response, and then an event with the session's running count. Older versions wrote
//! only the event.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::agents::native::usage::{Line, LineReader, Sign, has};
use crate::domain::spend::ledger::{Entry, Response, Session, Speed, Tokens};
use crate::util::time::{Millis, parse_time};

/// The types of the lines that matter, and of their payloads.
const WANTED: [&str; 5] =
    ["\"token_count\"", "\"token_usage_record\"", "\"turn_context\"", "\"session_meta\"", "\"web_search_call\""];
/// Both types stand before any text of the session's.
const HEAD: usize = 256;

#[derive(Default, Serialize, Deserialize)]
pub struct Reader {
    session: Option<String>,
    folder: Option<String>,
    /// The first of the sessions that this one is a fork of, or else itself.
    ancestor: Option<String>,
    turn: Option<String>,
    model: Option<String>,
    service_tier: Option<String>,
    /// Since the last response.
    searches: u64,
    /// The last running count.
    count: Usage,
    /// The next running count that differs has been counted already.
    is_counted: bool,
}

#[derive(Deserialize)]
struct Record<'a> {
    r#type: &'a str,
    timestamp: &'a str,
    #[serde(borrow)]
    payload: Payload<'a>,
}

#[derive(Deserialize)]
struct Payload<'a> {
    r#type: Option<&'a str>,
    id: Option<String>,
    session_id: Option<String>,
    forked_from_id: Option<String>,
    history_base: Option<IgnoredAny>,
    cwd: Option<String>,
    turn_id: Option<String>,
    response_id: Option<String>,
    model: Option<String>,
    service_tier: Option<String>,
    usage: Option<Usage>,
    info: Option<Counts>,
}

#[derive(Deserialize)]
struct Counts {
    total_token_usage: Usage,
    last_token_usage: Option<Usage>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Usage {
    /// Includes the two below.
    input_tokens: u64,
    #[serde(default)]
    cached_input_tokens: u64,
    #[serde(default)]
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

    fn since(&self, earlier: &Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_sub(earlier.input_tokens),
            cached_input_tokens: self.cached_input_tokens.saturating_sub(earlier.cached_input_tokens),
            cache_write_input_tokens: self.cache_write_input_tokens.saturating_sub(earlier.cache_write_input_tokens),
            output_tokens: self.output_tokens.saturating_sub(earlier.output_tokens),
        }
    }
}

impl LineReader for Reader {
    fn read(&mut self, line: &[u8], entries: &mut Vec<Entry>) -> Line {
        let head = &line[..line.len().min(HEAD)];
        if !WANTED.iter().any(|sort| has(head, sort)) {
            return Line::Other;
        }
        let Ok(Record { r#type, timestamp, payload }) = serde_json::from_slice(line) else { return Line::Unreadable };
        let entry = match (r#type, payload.r#type) {
            ("token_usage_record", _) => parse_time(timestamp).and_then(|at| self.recorded(at, payload)).map(Some),
            ("event_msg", Some("token_count")) => {
                // One without counts only tells of limits.
                let Some(counts) = payload.info else { return Line::Other };
                parse_time(timestamp).map(|at| self.counted(at, &counts))
            }
            _ => {
                self.note(r#type, payload);
                return Line::Other;
            }
        };
        let Some(entry) = entry else { return Line::Unreadable };
        entries.extend(entry);
        Line::Usage
    }

    fn classify(line: &[u8]) -> Sign {
        if has(line, "\"assistant\"") || has(line, "\"output_tokens\"") {
            Sign::Answer
        } else if has(line, "\"payload\"") {
            Sign::Familiar
        } else {
            Sign::Foreign
        }
    }
}

impl Reader {
    fn note(&mut self, sort: &str, payload: Payload) {
        match (sort, payload.r#type) {
            // A fork that copies its parent's lines has that one's, too, after its own.
            ("session_meta", _) => {
                self.ancestor = payload.forked_from_id.or(payload.id.clone());
                if self.session.is_none() {
                    self.session = payload.session_id.or(payload.id);
                    self.folder = payload.cwd;
                    // A fork that copies nothing still begins with its parent's count.
                    self.is_counted = payload.history_base.is_some();
                }
            }
            ("turn_context", _) => {
                self.turn = payload.turn_id;
                self.model = payload.model;
                self.service_tier = payload.service_tier;
            }
            ("response_item", Some("web_search_call")) => self.searches += 1,
            _ => {}
        }
    }

    fn recorded(&mut self, at: Millis, payload: Payload) -> Option<Entry> {
        let mut response = self.response(at, &payload.usage?, payload.service_tier.as_deref());
        response.model = payload.model.or(response.model);
        self.is_counted = true;
        let session = Session { id: payload.session_id.or(self.session.clone()), folder: self.folder.clone() };
        Some(Entry::Response { id: payload.response_id.or_else(|| Some(response.made_up_id())), session, response })
    }

    /// The event is repeated whenever the limits change, so only a count that differs is a response.
    fn counted(&mut self, at: Millis, counts: &Counts) -> Option<Entry> {
        let count = counts.total_token_usage;
        let before = std::mem::replace(&mut self.count, count);
        if count == before || std::mem::take(&mut self.is_counted) {
            return None;
        }
        let usage = counts.last_token_usage.unwrap_or_else(|| count.since(&before));
        let response = Some(self.response(at, &usage, None)).filter(|response| response.tokens.total() > 0)?;
        // A fork's copy has a new time, and the same count.
        let scope = self.turn.clone().or(self.ancestor.clone()).unwrap_or_else(|| at.to_string());
        let id = format!("{scope} {} {} {}", count.input_tokens, count.cached_input_tokens, count.output_tokens);
        let session = Session { id: self.session.clone(), folder: self.folder.clone() };
        Some(Entry::Response { id: Some(id), session, response })
    }

    fn response(&mut self, at: Millis, usage: &Usage, service_tier: Option<&str>) -> Response {
        let speed = match service_tier.or(self.service_tier.as_deref()) {
            Some("priority" | "fast") => Speed::Fast,
            Some("ultrafast") => Speed::Ultrafast,
            Some("flex") => Speed::Flex,
            _ => Speed::Standard,
        };
        let searches = std::mem::take(&mut self.searches);
        Response { at, model: self.model.clone(), tokens: usage.tokens(), searches, speed, ..Response::default() }
    }
}
