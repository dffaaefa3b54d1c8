//! What transcripts say was used.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::util::time::{MINUTE, Millis};

/// A transcript can grow while it is read, and the clocks of two machines differ a little.
const CLOCK_SLACK: Millis = 15 * MINUTE;

/// How a file looked when it was read.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    pub size: u64,
    pub modified_nanos: i64,
}

/// These numbers are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speed {
    #[default]
    Standard = 0,
    /// OpenAI and Google call it priority.
    Fast = 1,
    Ultrafast = 2,
    Flex = 3,
    Batch = 4,
}

impl Speed {
    pub const ALL: [Self; 5] = [Self::Standard, Self::Fast, Self::Ultrafast, Self::Flex, Self::Batch];

    pub fn name(self) -> &'static str {
        match self {
            Self::Standard => "standard",
            Self::Fast => "fast",
            Self::Ultrafast => "ultrafast",
            Self::Flex => "flex",
            Self::Batch => "batch",
        }
    }
}

/// The four counts do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tokens {
    pub input: u64,
    /// Includes reasoning.
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Tokens {
    pub fn whole_input(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    pub fn total(&self) -> u64 {
        self.whole_input().saturating_add(self.output)
    }

    /// Some providers count reasoning within the output, and some beside it. The total tells which, if there is one.
    pub fn with_reasoning(self, reasoning: u64, total: Option<u64>) -> Self {
        let is_within = reasoning <= self.output && total.is_some_and(|total| total <= self.total());
        Self { output: self.output.saturating_add(if is_within { 0 } else { reasoning }), ..self }
    }

    pub fn add(&mut self, other: &Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
    }
}

/// One request to a model, and its answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Response {
    pub at: Millis,
    /// As the agent spells it.
    pub model: Option<String>,
    pub tokens: Tokens,
    /// The part of `tokens.cache_write` that is kept for an hour.
    pub cache_write_1h: u64,
    pub searches: u64,
    pub speed: Speed,
    /// It had to be served in one region, which costs more.
    pub is_regional: bool,
    /// It is a subagent's, which may go on after its session's last response.
    pub is_aside: bool,
    /// It is the sum of a turn's requests, so its input is not the size of a context.
    pub is_several: bool,
    /// What the agent says that it cost.
    pub cost_usd: Option<f64>,
}

impl Response {
    /// For one to which its agent gave no id. A copy gets the same.
    pub fn made_up_id(&self) -> String {
        let Tokens { input, output, cache_read, cache_write } = self.tokens;
        format!("{} {input} {output} {cache_read} {cache_write}", self.at)
    }
}

/// What an agent says that a session has cost so far. It can include requests that are in no transcript.
///
/// A session that is resumed or forked goes on from the last of these.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunningCost {
    /// When it was zero.
    pub since: Millis,
    /// The time of the last response before it.
    pub at: Millis,
    /// 0 if the agent does not say.
    pub tokens: u64,
    pub usd_by_model: BTreeMap<String, f64>,
}

impl RunningCost {
    pub fn usd(&self) -> f64 {
        self.usd_by_model.values().sum()
    }
}

#[derive(Debug, PartialEq)]
pub enum Entry {
    Response {
        /// Responses of one kind of agent with the same id count once, in whichever transcripts they are.
        id: Option<String>,
        session: Session,
        response: Response,
    },
    RunningCost {
        /// The id of the last response before it. It belongs to the same session.
        after: String,
        cost: RunningCost,
    },
}

impl Entry {
    /// What a wrong clock has dated in the future was spent by now. It would otherwise count in every period to come.
    pub fn read_at(mut self, now: Millis) -> Self {
        let time = match &mut self {
            Self::Response { response, .. } => &mut response.at,
            Self::RunningCost { cost, .. } => &mut cost.since,
        };
        if *time > now + CLOCK_SLACK {
            *time = now;
        }
        self
    }
}

/// What an entry says of its session.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Session {
    /// The agent's own id for it. Without one, it is named after the transcript.
    pub id: Option<String>,
    /// Where the agent worked. The first that is learned stays.
    pub folder: Option<String>,
}
