//! What a driven session has cost, and its budget.

use super::Session;
use crate::domain::spend::budget::{Budget, Cost, Meter};

impl Session {
    /// That of the agent's present session, if it has one.
    pub fn meter(&mut self) -> Option<&mut Meter> {
        let current = self.facts.agent_session.as_ref()?;
        self.facts.meter.take_if(|meter| meter.agent_session != *current);
        self.is_unsaved = true;
        Some(self.facts.meter.get_or_insert_with(|| Meter::of(current.clone())))
    }

    pub fn set_budget(&mut self, budget: Option<Budget>) {
        self.is_unsaved |= self.facts.budget != budget;
        self.facts.budget = budget;
    }

    /// Adds a cost of its own or of a subagent. Returns why it and all below it have to stop, if they have.
    pub fn charge(&mut self, cost: Cost) -> Option<String> {
        let before = self.row.cost;
        self.row.cost.add(cost);
        self.is_unsaved = true;
        // Clients are told of no cost until some of it is known.
        if self.row.cost != before && self.row.cost.usd.is_some() {
            self.restate();
        }
        self.facts.budget.as_mut()?.charge(cost)
    }
}
