//! What one session cost, by the quarter of an hour and the model.
//!
//! A response costs what its agent says, or else its list price. Where the agent gives only a running cost, what that
//! has grown by is shared among the responses in between, so that it counts on the days when it was spent.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ledger::{Response, RunningCost, Speed, Tokens};
use super::prices::{Model, Prices};
use super::sum::Sum;
use crate::util::time::{MINUTE, Millis};

/// Every time zone's days begin at a multiple of this.
const SLICE: Millis = 15 * MINUTE;

/// What a session spent on one model in a quarter of an hour.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slice {
    pub at: Millis,
    pub model: Option<Arc<str>>,
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
    pub is_list_price: bool,
    /// Set if some of it has no cost: the model, and its speed if only that has no price.
    pub unpriced: Option<String>,
}

impl Slice {
    pub fn sum(&self) -> Sum {
        Sum {
            cost_usd: self.cost_usd,
            cost_is_partial: self.unpriced.is_some(),
            cost_is_list_price: self.is_list_price,
            ..Sum::of(self.tokens)
        }
    }

    fn charge(&mut self, usd: f64) {
        *self.cost_usd.get_or_insert(0.0) += usd;
    }
}

type Slices = BTreeMap<(Millis, Option<Arc<str>>), Slice>;

/// The responses that one running cost is the first to include.
struct Stretch {
    cost: RunningCost,
    slices: Slices,
    /// The time of the session's own first response after the running cost before it.
    begins_at: Option<Millis>,
    /// Of its responses so far.
    tokens: u64,
}

/// What a fork has from the sessions that it copies.
#[derive(Default)]
pub struct Ancestry {
    /// The time of the last response that it copied.
    pub forked_at: Option<Millis>,
    /// Their running costs until then, newest first.
    pub costs: Vec<RunningCost>,
}

pub struct Costing<'a> {
    prices: &'a Prices,
    by_spelling: BTreeMap<String, Model>,
    stretches: Vec<Stretch>,
    /// What follows the last running cost, and what none includes.
    others: Slices,
    others_begin_at: Option<Millis>,
    /// Subagents' responses, whose stretch is known only when all of the session's own are.
    asides: Vec<Response>,
}

impl<'a> Costing<'a> {
    /// `costs` are the session's, oldest first.
    pub fn new(prices: &'a Prices, costs: Vec<RunningCost>) -> Self {
        let stretches =
            costs.into_iter().map(|cost| Stretch { cost, slices: Slices::new(), begins_at: None, tokens: 0 }).collect();
        Self {
            prices,
            by_spelling: BTreeMap::new(),
            stretches,
            others: Slices::new(),
            others_begin_at: None,
            asides: Vec::new(),
        }
    }

    pub fn add(&mut self, response: Response) {
        let stretch = self.stretch_at(response.at);
        if response.is_aside && stretch > 0 {
            return self.asides.push(response);
        }
        let begins_at = self.beginning_of(stretch);
        *begins_at = Some(begins_at.unwrap_or(response.at).min(response.at));
        self.count(&response, stretch);
    }

    /// The number of the first running cost that is not before a time.
    fn stretch_at(&self, at: Millis) -> usize {
        self.stretches.partition_point(|stretch| stretch.cost.at < at)
    }

    /// Whether a running cost has grown by this many tokens more than its stretch has.
    fn has_room(&self, stretch: usize, tokens: u64) -> bool {
        let Stretch { cost, tokens: seen, .. } = &self.stretches[stretch];
        let before = self.stretches[..stretch].last().filter(|before| before.cost.since == cost.since);
        let grown = cost.tokens.saturating_sub(before.map_or(0, |before| before.cost.tokens));
        cost.tokens == 0 || grown >= seen.saturating_add(tokens)
    }

    fn beginning_of(&mut self, stretch: usize) -> &mut Option<Millis> {
        self.stretches.get_mut(stretch).map_or(&mut self.others_begin_at, |stretch| &mut stretch.begins_at)
    }

    fn count(&mut self, response: &Response, stretch: usize) {
        let model = response.model.as_deref().map(|spelling| self.model(spelling));
        let stretch = self.stretches.get_mut(stretch).filter(|stretch| stretch.cost.since <= response.at);
        let slices = stretch.map_or(&mut self.others, |stretch| {
            stretch.tokens = stretch.tokens.saturating_add(response.tokens.total());
            &mut stretch.slices
        });
        let slice = slice_for(slices, response.at, model.as_ref().map(|model| model.name.clone()));
        slice.tokens.add(&response.tokens);
        if let Some(usd) = response.cost_usd {
            slice.charge(usd);
        } else if let Some(usd) = model.as_ref().and_then(|model| model.cost(response)) {
            slice.charge(usd);
            slice.is_list_price = true;
        } else if slice.unpriced.is_none() {
            slice.unpriced = Some(unpriced_name(model.as_ref(), response.speed));
        }
    }

    fn model(&mut self, spelling: &str) -> Model {
        if let Some(model) = self.by_spelling.get(spelling) {
            return model.clone();
        }
        let model = self.prices.model(spelling);
        self.by_spelling.insert(spelling.to_owned(), model.clone());
        model
    }

    pub fn finish(mut self, ancestry: &Ancestry) -> Vec<Slice> {
        for response in std::mem::take(&mut self.asides) {
            // A subagent that outlived its session's last response is in the same running cost.
            let stretch = self.stretch_at(response.at);
            let has_begun = self.beginning_of(stretch).is_some_and(|at| at <= response.at);
            let is_late = !has_begun && self.has_room(stretch - 1, response.tokens.total());
            self.count(&response, stretch - usize::from(is_late));
        }
        let mut all = Vec::from_iter(self.others.into_values());
        let mut previous: Option<RunningCost> = None;
        for Stretch { cost, mut slices, tokens: seen, .. } in self.stretches {
            let can_follow = |earlier: &RunningCost| {
                let has_room = cost.tokens == 0 || cost.tokens >= earlier.tokens.saturating_add(seen);
                earlier.since == cost.since && earlier.usd() <= cost.usd() && has_room
            };
            let zero = RunningCost { since: cost.since, ..RunningCost::default() };
            let own = previous.as_ref().filter(|previous| previous.since == cost.since);
            let inherited = || ancestry.costs.iter().find(|earlier| can_follow(earlier));
            // One that began before the fork includes some of what was copied.
            let begins_here = ancestry.forked_at.is_none_or(|forked_at| forked_at < cost.since);
            let before = own.or_else(inherited).or(begins_here.then_some(&zero));
            // Otherwise it cannot be told what it adds, as after a run that was killed, and list prices are nearer.
            if let Some(before) = before.filter(|before| can_follow(before)) {
                share_out(growth(self.prices, before, &cost), cost.at, &mut slices);
            }
            all.extend(slices.into_values());
            previous = Some(cost);
        }
        all
    }
}

fn slice_for(slices: &mut Slices, at: Millis, model: Option<Arc<str>>) -> &mut Slice {
    let at = at - at % SLICE;
    slices.entry((at, model.clone())).or_insert_with(|| Slice { at, model, ..Slice::default() })
}

/// Empty if the agent did not name the model.
fn unpriced_name(model: Option<&Model>, speed: Speed) -> String {
    model.map(|model| model.unpriced_name(speed)).unwrap_or_default()
}

/// By the model's name.
fn growth(prices: &Prices, before: &RunningCost, after: &RunningCost) -> BTreeMap<Arc<str>, f64> {
    let mut grown = BTreeMap::new();
    for (spelling, usd) in &after.usd_by_model {
        let added = usd - before.usd_by_model.get(spelling).unwrap_or(&0.0);
        if added > 0.0 {
            *grown.entry(prices.model(spelling).name).or_default() += added;
        }
    }
    grown
}

fn share_out(grown: BTreeMap<Arc<str>, f64>, at: Millis, slices: &mut Slices) {
    if grown.is_empty() {
        return;
    }
    // Behind a gateway, the name that was asked for need not be the one that answered.
    let do_names_match = slices.values().all(|slice| slice.model.as_ref().is_some_and(|name| grown.contains_key(name)));
    if !do_names_match {
        return share(grown.values().sum(), slices.values_mut().collect());
    }
    for (model, usd) in grown {
        let of_model: Vec<_> = slices.values_mut().filter(|slice| slice.model.as_ref() == Some(&model)).collect();
        if of_model.is_empty() {
            // Requests that the agent made on the side, as for a title.
            slice_for(slices, at, Some(model)).charge(usd);
        } else {
            share(usd, of_model);
        }
    }
}

/// In proportion to their list prices, or else to their tokens.
fn share(usd: f64, slices: Vec<&mut Slice>) {
    let are_priced = slices.iter().all(|slice| slice.unpriced.is_none() && slice.cost_usd > Some(0.0));
    let weight = |slice: &Slice| slice.cost_usd.filter(|_| are_priced).unwrap_or(slice.tokens.total().max(1) as f64);
    let whole: f64 = slices.iter().map(|slice| weight(slice)).sum();
    for slice in slices {
        slice.cost_usd = Some(usd * weight(slice) / whole);
        slice.is_list_price = false;
        slice.unpriced = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its output costs $5 a million.
    const PRICED: &str = "claude-haiku-4-5";

    fn response(slice: u64, model: &str, millions: u64) -> Response {
        let tokens = Tokens { output: millions * 1_000_000, ..Tokens::default() };
        Response { at: slice * SLICE, model: Some(model.into()), tokens, ..Response::default() }
    }

    fn running(since: u64, at: u64, millions: u64, costs: &[(&str, f64)]) -> RunningCost {
        let usd_by_model = costs.iter().map(|(model, usd)| ((*model).to_owned(), *usd)).collect();
        RunningCost { since: since * SLICE, at: at * SLICE, tokens: millions * 1_000_000, usd_by_model }
    }

    /// Each slice is written as its number and its cost, with `~` for a list price.
    #[track_caller]
    fn check(responses: &[Response], costs: &[RunningCost], inherited: &[RunningCost], expected: &str) {
        let prices = Prices::new(&BTreeMap::new());
        let mut costing = Costing::new(&prices, costs.to_vec());
        for response in responses {
            costing.add(response.clone());
        }
        let mut slices =
            costing.finish(&Ancestry { forked_at: inherited.first().map(|last| last.at), costs: inherited.to_vec() });
        slices.sort_by_key(|slice| slice.at);
        let written = slices.iter().map(|slice| {
            let cost = slice.cost_usd.map_or("?".to_owned(), |usd| usd.to_string());
            format!("{}:{}{cost}", slice.at / SLICE, if slice.is_list_price { "~" } else { "" })
        });
        assert_eq!(written.collect::<Vec<_>>().join(" "), expected);
    }

    #[test]
    fn a_response_costs_what_its_agent_says_or_else_its_list_price() {
        let reported = Response { cost_usd: Some(1.0), ..response(1, PRICED, 1) };
        check(&[reported, response(2, PRICED, 1), response(3, "own", 1)], &[], &[], "1:1 2:~5 3:?");
    }

    #[test]
    fn a_running_cost_counts_when_it_was_spent_and_what_follows_has_its_list_price() {
        let responses = [1, 3, 2, 1].into_iter().zip(1..).map(|(millions, slice)| response(slice, PRICED, millions));
        let costs = [running(1, 2, 4, &[(PRICED, 8.0)]), running(1, 3, 6, &[(PRICED, 9.0)])];
        check(&responses.collect::<Vec<_>>(), &costs, &[], "1:2 2:6 3:1 4:~5");
    }

    #[test]
    fn a_running_cost_prices_an_unknown_model_and_requests_on_the_side() {
        let costs = [running(1, 2, 5, &[("own", 8.0), ("titles", 0.5)])];
        check(&[response(1, "own", 3), response(2, "own", 1)], &costs, &[], "1:6 2:2 2:0.5");
    }

    #[test]
    fn a_model_that_answers_under_another_name_is_not_paid_twice() {
        check(&[response(1, PRICED, 1)], &[running(1, 1, 1, &[("gateway-fast", 3.0)])], &[], "1:3");
    }

    #[test]
    fn a_subagent_that_outlives_the_last_response_is_not_paid_twice() {
        let aside = Response { is_aside: true, ..response(2, PRICED, 1) };
        check(&[response(1, PRICED, 1), aside], &[running(1, 1, 2, &[(PRICED, 4.0)])], &[], "1:2 2:2");
    }

    #[test]
    fn a_subagent_that_begins_a_resumed_run_is_in_that_runs_cost() {
        let responses =
            [response(1, PRICED, 1), Response { is_aside: true, ..response(2, PRICED, 1) }, response(3, PRICED, 1)];
        check(
            &responses,
            &[running(1, 1, 1, &[(PRICED, 1.0)]), running(1, 3, 3, &[(PRICED, 3.0)])],
            &[],
            "1:1 2:1 3:1",
        );
    }

    #[test]
    fn a_run_that_was_killed_keeps_its_list_price() {
        let responses = [response(1, PRICED, 1), response(2, PRICED, 1), response(3, PRICED, 1)];
        check(&responses, &[running(3, 3, 1, &[(PRICED, 1.0)])], &[], "1:~5 2:~5 3:1");
        let resumed = [running(1, 1, 1, &[(PRICED, 1.0)]), running(1, 3, 2, &[(PRICED, 2.0)])];
        check(&responses, &resumed, &[], "1:1 2:~5 3:~5");
    }

    #[test]
    fn a_fork_pays_from_the_running_cost_that_it_began_with() {
        // Its parent reported the first of these only after the fork had begun.
        let inherited = [running(1, 4, 3, &[(PRICED, 3.0)]), running(1, 2, 1, &[(PRICED, 1.0)])];
        check(&[response(5, PRICED, 4)], &[running(1, 5, 5, &[(PRICED, 5.0)])], &inherited, "5:4");
    }
}
