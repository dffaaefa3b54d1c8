//! The cost of a session or a workflow.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::spend::budget::Cost;

/// What it has cost, with all below it. These are left out while none of that is known.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KnownCost {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// Set if some of the cost is worked out from list prices, and was not reported by the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_is_list_price: Option<bool>,
    /// Set if some of what it used has no known cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_is_partial: Option<bool>,
}

impl From<Cost> for KnownCost {
    fn from(Cost { usd, is_list_price, is_partial }: Cost) -> Self {
        let mark = |is: bool| (is && usd.is_some()).then_some(true);
        Self { cost_usd: usd, cost_is_list_price: mark(is_list_price), cost_is_partial: mark(is_partial) }
    }
}

impl From<KnownCost> for Cost {
    fn from(known: KnownCost) -> Self {
        Self {
            usd: known.cost_usd,
            is_list_price: known.cost_is_list_price.is_some(),
            is_partial: known.cost_is_partial.is_some(),
        }
    }
}
