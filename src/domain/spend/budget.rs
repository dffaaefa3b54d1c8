//! What a driven session or a workflow has cost so far, and the most that it may.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sum::{Sum, add_dollars, dollars};
use crate::util::refusal::{Refusable, require};

/// Of a session or a workflow, with all below it. Also a change to that.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// `None` while none of it is known.
    pub usd: Option<f64>,
    pub is_list_price: bool,
    pub is_partial: bool,
}

impl Cost {
    pub fn is_nothing(&self) -> bool {
        *self == Self::default()
    }

    pub fn add(&mut self, other: Self) {
        self.usd = add_dollars(self.usd, other.usd);
        self.is_list_price |= other.is_list_price;
        self.is_partial |= other.is_partial;
    }
}

impl From<Sum> for Cost {
    fn from(sum: Sum) -> Self {
        Self { usd: sum.cost_usd, is_list_price: sum.cost_is_list_price, is_partial: sum.cost_is_partial }
    }
}

/// This is stored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Budget {
    most_usd: f64,
    spent_usd: f64,
}

impl Budget {
    pub fn of(most_usd: f64) -> Refusable<Self> {
        require!(most_usd.is_finite() && most_usd > 0.0, Invalid, "maxCostUsd must be a number above 0.");
        Ok(Self { most_usd, spent_usd: 0.0 })
    }

    /// Returns why all work under it has to stop, if it has.
    pub fn charge(&mut self, cost: Cost) -> Option<String> {
        self.spent_usd = add_dollars(Some(self.spent_usd), cost.usd)?;
        let most = dollars(self.most_usd);
        if self.spent_usd >= self.most_usd {
            return Some(format!("Stopped at its cost limit of {most}, having spent {}.", dollars(self.spent_usd)));
        }
        cost.is_partial.then(|| {
            format!(
                "Stopped, because its cost limit of {most} cannot be kept: the cost of some use is unknown. \
                 `mainstay spend` names a model that has no price, and a transcript that it cannot read."
            )
        })
    }
}

/// Follows the cost of one of an agent's own sessions, of which there are two accounts. Each can lag, so the higher
/// counts. This is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Meter {
    pub agent_session: String,
    /// The running cost that the agent gave last.
    last_report: f64,
    /// All by which that has grown.
    reported: f64,
    /// The part of that which [`Meter::close_turn`] has handed out.
    closed: f64,
    /// What its tokens come to.
    counted: Option<f64>,
    tokens: u64,
    has_unpriced: bool,
    /// Nothing has been learned since [`Meter::close_turn`].
    is_silent: bool,
    /// It is not known from what the next running cost goes on.
    has_restarted: bool,
}

impl Meter {
    pub fn of(agent_session: String) -> Self {
        Self { agent_session, is_silent: true, ..Self::default() }
    }

    fn usd(&self) -> Option<f64> {
        if self.reported > self.counted.unwrap_or(0.0) { Some(self.reported) } else { self.counted }
    }

    /// Returns what this adds to the cost.
    fn after(&mut self, change: impl FnOnce(&mut Self)) -> Option<f64> {
        let before = self.usd();
        change(self);
        self.usd().filter(|usd| Some(*usd) != before).map(|usd| usd - before.unwrap_or(0.0))
    }

    /// A new process may go on from the last running cost, from an earlier one or from nothing. Where tokens are counted
    /// too, its first is therefore only a starting point.
    pub fn restart(&mut self) {
        self.has_restarted = self.reported > 0.0;
    }

    /// Takes the agent's running cost. One that has fallen has begun again. An agent gives 0 for no price.
    pub fn report(&mut self, running_usd: f64) -> Cost {
        if running_usd <= 0.0 {
            return Cost::default();
        }
        self.is_silent = false;
        let last = std::mem::replace(&mut self.last_report, running_usd);
        if std::mem::take(&mut self.has_restarted) {
            return Cost::default();
        }
        let grown = if running_usd >= last { running_usd - last } else { running_usd };
        Cost { usd: self.after(|meter| meter.reported += grown), ..Cost::default() }
    }

    /// Takes what all of its tokens so far come to.
    pub fn count(&mut self, whole: &Sum) -> Cost {
        let tokens = whole.tokens.saturating_add(whole.cache_read);
        let has_grown = tokens > std::mem::replace(&mut self.tokens, tokens);
        let had_unpriced = std::mem::replace(&mut self.has_unpriced, whole.cost_is_partial);
        let adds_unpriced = whole.cost_is_partial && (!had_unpriced || has_grown && whole.cost_usd <= self.counted);
        self.is_silent &= !has_grown;
        let usd = self.after(|meter| meter.counted = whole.cost_usd.or(meter.counted));
        Cost {
            usd,
            is_list_price: usd.is_some() && whole.cost_is_list_price,
            is_partial: adds_unpriced && self.reported == 0.0,
        }
    }

    /// Whether neither account has anything of this turn.
    pub fn is_silent(&self) -> bool {
        self.is_silent
    }

    /// What the agent has reported since the last call. `None` if it never reports.
    pub fn close_turn(&mut self) -> Option<f64> {
        self.is_silent = true;
        let closed = std::mem::replace(&mut self.closed, self.reported);
        (self.reported > 0.0).then_some(self.reported - closed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(usd: f64) -> Cost {
        Cost { usd: Some(usd), is_list_price: true, is_partial: false }
    }

    fn counted(tokens: u64, usd: f64) -> Sum {
        Sum { tokens, cost_usd: Some(usd), ..Sum::default() }
    }

    #[test]
    fn only_new_use_without_a_price_is_a_partial_charge() {
        let mut meter = Meter::default();
        let sums = [(1, 1.0), (1, 1.0), (2, 2.0), (3, 2.0)];
        let partial =
            sums.map(|(tokens, usd)| meter.count(&Sum { cost_is_partial: true, ..counted(tokens, usd) }).is_partial);
        assert_eq!(partial, [true, false, false, true]);
    }

    #[test]
    fn a_new_process_is_not_charged_for_the_running_cost_that_it_goes_on_from() {
        let mut meter = Meter::default();
        meter.report(5.0);
        meter.restart();
        assert_eq!([4.5, 5.0].map(|usd| meter.report(usd).usd), [None, Some(0.5)]);
    }

    #[test]
    fn the_two_accounts_of_a_cost_count_once() {
        let mut meter = Meter::default();
        let added =
            [meter.count(&counted(1, 1.0)), meter.report(0.5), meter.report(3.0), meter.count(&counted(3, 3.0))];
        assert_eq!(added.map(|cost| cost.usd), [Some(1.0), None, Some(2.0), None]);
    }

    #[test]
    fn a_running_cost_that_begins_again_is_added() {
        let mut meter = Meter::default();
        assert_eq!(
            [2.0, 2.0, 0.0, 0.5, 1.0].map(|usd| meter.report(usd).usd),
            [Some(2.0), None, None, Some(0.5), Some(0.5)]
        );
        assert_eq!([meter.close_turn(), meter.close_turn()], [Some(3.0), Some(0.0)]);
    }

    #[test]
    fn a_budget_ends_at_its_amount_or_at_a_cost_that_is_unknown() {
        let mut budget = Budget::of(0.3).unwrap();
        assert_eq!(budget.charge(listed(0.1)), None);
        assert!(budget.charge(Cost { is_partial: true, ..Cost::default() }).unwrap().contains("cannot be kept"));
        assert_eq!(budget.charge(listed(0.2)).unwrap(), "Stopped at its cost limit of $0.30, having spent $0.30.");
    }
}
