//! What Claude's transcripts say was used.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use crate::agents::native::usage::{Line, LineReader, Sign, has};
use crate::domain::spend::ledger::{Entry, Response, RunningCost, Session, Speed, Tokens};
use crate::util::time::{Millis, parse_time};

/// The model of messages that Claude makes up itself, such as errors.
pub const NO_MODEL: &str = "<synthetic>";
/// The steps of a response that its own counts leave out.
const EXTRA_STEPS: [&str; 2] = ["advisor_message", "compaction"];

/// Most lines are prompts and tools' output, and looking for a word is far cheaper than parsing them.
static WANTED: LazyLock<[Finder; 2]> = LazyLock::new(|| ["\"usage\"", "\"cost-state\""].map(Finder::new));

#[derive(Default, Serialize, Deserialize)]
pub struct Reader {
    /// The id of the last response.
    last: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    r#type: &'a str,
    timestamp: Option<&'a str>,
    session_id: Option<String>,
    cwd: Option<String>,
    #[serde(default)]
    is_sidechain: bool,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    /// Of a `cost-state`. A resumed or forked session keeps the time, and the totals, of the one it came from.
    start_time: Option<Millis>,
    #[serde(default)]
    model_usage: BTreeMap<String, ModelUsage>,
    /// Claude has then guessed a price.
    #[serde(default)]
    has_unknown_model_cost: bool,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<String>,
    model: Option<String>,
    #[serde(borrow)]
    usage: Option<Box<Usage<'a>>>,
}

/// Of a response, or of one of its steps.
#[derive(Deserialize)]
pub struct Usage<'a> {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_creation: Option<CacheCreation>,
    server_tool_use: Option<ServerToolUse>,
    speed: Option<&'a str>,
    service_tier: Option<&'a str>,
    inference_geo: Option<&'a str>,
    iterations: Option<Vec<Usage<'a>>>,
    /// Of a step.
    r#type: Option<&'a str>,
    #[serde(borrow)]
    model: Option<Cow<'a, str>>,
}

#[derive(Deserialize)]
struct CacheCreation {
    ephemeral_5m_input_tokens: Option<u64>,
    ephemeral_1h_input_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct ServerToolUse {
    web_search_requests: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ModelUsage {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
    #[serde(rename = "costUSD")]
    cost_usd: Option<f64>,
}

impl Usage<'_> {
    /// `None` if it has no counts that we know.
    pub fn tokens(&self) -> Option<Tokens> {
        self.input_tokens.or(self.output_tokens)?;
        let by_lifetime = self.cache_creation.as_ref().map(|written| {
            written
                .ephemeral_5m_input_tokens
                .unwrap_or(0)
                .saturating_add(written.ephemeral_1h_input_tokens.unwrap_or(0))
        });
        Some(Tokens {
            input: self.input_tokens.unwrap_or(0),
            output: self.output_tokens.unwrap_or(0),
            cache_read: self.cache_read_input_tokens.unwrap_or(0),
            cache_write: self.cache_creation_input_tokens.max(by_lifetime).unwrap_or(0),
        })
    }

    fn response(&self, at: Millis, model: Option<String>, is_aside: bool) -> Option<Response> {
        Some(Response {
            at,
            model,
            tokens: self.tokens()?,
            cache_write_1h: self
                .cache_creation
                .as_ref()
                .and_then(|written| written.ephemeral_1h_input_tokens)
                .unwrap_or(0),
            searches: self.server_tool_use.as_ref().and_then(|used| used.web_search_requests).unwrap_or(0),
            speed: match (self.speed, self.service_tier) {
                (Some("fast"), _) => Speed::Fast,
                (_, Some("batch")) => Speed::Batch,
                _ => Speed::Standard,
            },
            is_regional: self.inference_geo == Some("us"),
            is_aside,
            ..Response::default()
        })
    }
}

impl LineReader for Reader {
    fn read(&mut self, line: &[u8], entries: &mut Vec<Entry>) -> Line {
        if WANTED.iter().all(|word| word.find(line).is_none()) {
            return Line::Other;
        }
        let understood = match serde_json::from_slice::<Record>(line) {
            Ok(record) if record.r#type == "assistant" => self.read_response(record, entries),
            Ok(record) if record.r#type == "cost-state" => {
                entries.extend(self.running_cost(record));
                return Line::Other;
            }
            Err(_) if has(line, "\"assistant\"") => None,
            Ok(_) | Err(_) => return Line::Other,
        };
        understood.map_or(Line::Unreadable, |()| Line::Usage)
    }

    fn classify(line: &[u8]) -> Sign {
        if has(line, "\"assistant\"") {
            Sign::Answer
        } else if has(line, "\"type\"") {
            Sign::Familiar
        } else {
            Sign::Foreign
        }
    }
}

impl Reader {
    /// Each block of a response is a line, and a fork copies them all: the id makes them count once.
    fn read_response(&mut self, record: Record, entries: &mut Vec<Entry>) -> Option<()> {
        let Message { id, model, usage } = record.message?;
        if model.as_deref() == Some(NO_MODEL) {
            return Some(());
        }
        let (usage, at) = (usage?, parse_time(record.timestamp?)?);
        let response = usage.response(at, model, record.is_sidechain)?;
        let id = id.filter(|id| !id.is_empty()).unwrap_or_else(|| response.made_up_id());
        let session = Session { id: record.session_id, folder: record.cwd };
        let steps = usage.iterations.iter().flatten().enumerate();
        for (number, step) in steps.filter(|(_, step)| step.r#type.is_some_and(|sort| EXTRA_STEPS.contains(&sort))) {
            let model = step.model.as_deref().or(response.model.as_deref()).map(str::to_owned);
            let response = step.response(at, model, record.is_sidechain)?;
            entries.push(Entry::Response { id: Some(format!("{id}/{number}")), session: session.clone(), response });
        }
        self.last.get_or_insert_default().clone_from(&id);
        entries.push(Entry::Response { id: Some(id), session, response });
        Some(())
    }

    fn running_cost(&self, record: Record) -> Option<Entry> {
        let after = self.last.clone().filter(|_| !record.has_unknown_model_cost)?;
        let mut cost = RunningCost { since: record.start_time.unwrap_or(0), ..RunningCost::default() };
        for (model, usage) in record.model_usage {
            let counts = [
                usage.input_tokens,
                usage.output_tokens,
                usage.cache_read_input_tokens,
                usage.cache_creation_input_tokens,
            ];
            cost.tokens = counts.into_iter().fold(cost.tokens, u64::saturating_add);
            cost.usd_by_model.insert(model, usage.cost_usd?);
        }
        Some(Entry::RunningCost { after, cost })
    }
}
