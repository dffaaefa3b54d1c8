//! Tokens and cost, added up.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ledger::Tokens;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sum {
    /// Null when nothing that was used has a known cost.
    pub cost_usd: Option<f64>,
    /// Some of what was used has no known cost, so the real cost is higher.
    pub cost_is_partial: bool,
    /// Some of the cost is worked out from list prices, and was not reported by the agent.
    pub cost_is_list_price: bool,
    /// Includes what was written to the cache.
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// `input` and `output` together.
    pub tokens: u64,
}

impl Sum {
    /// With no cost yet.
    pub fn of(Tokens { input, output, cache_read, cache_write }: Tokens) -> Self {
        let input = input.saturating_add(cache_write);
        Self { input, output, cache_read, cache_write, tokens: input.saturating_add(output), ..Self::default() }
    }

    pub fn add(&mut self, other: &Self) {
        self.cost_usd = add_dollars(self.cost_usd, other.cost_usd);
        self.cost_is_partial |= other.cost_is_partial;
        self.cost_is_list_price |= other.cost_is_list_price;
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.tokens = self.tokens.saturating_add(other.tokens);
    }
}

/// Rounded far below a cent, so that 0.1 and 0.2 make 0.3.
pub fn add_dollars(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    [a, b].into_iter().flatten().reduce(|a, b| a + b).map(|usd| (usd * 1e9).round() / 1e9)
}

/// An amount that is not nothing never reads `$0.00`.
pub fn dollars(usd: f64) -> String {
    format!("${usd:.*}", if usd != 0.0 && usd.abs() < 0.01 { 4 } else { 2 })
}
