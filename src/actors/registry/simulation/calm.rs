//! Nothing stuck: once the faults cease, everything comes to rest, and where it should.

use anyhow::{Result, bail, ensure};

use super::children::CAST;
use super::daemon::Life;
use super::history::{Line, Work};
use super::steps::Step;
use crate::actors::registry::Held;
use crate::domain::supervision::{Ending, Restart, State};

/// Far more than the longest life leaves to do.
const MOST_STEPS: usize = 10_000;

impl Life {
    pub async fn calm(&mut self) -> Result<()> {
        self.take(Step::FreeDisk, 0)?;
        self.come_to_rest().await?;
        let unstored = self.world.disk.unstored();
        ensure!(unstored.is_empty(), "nothing stuck: the changes {unstored:?} are never stored");
        ensure!(self.unannounced.is_empty(), "nothing stuck: the changes {:?} are never announced", self.unannounced);
        ensure!(self.supervisor.journal.refusal().is_none(), "nothing stuck: the disk is still said to refuse");

        let held = self.supervisor.registry.send(Held).await?;
        let stored = self.world.disk.held()?;
        for (child, (id, _)) in CAST.into_iter().enumerate() {
            let is_stop = self.world.wishes[child].is_stop;
            ensure!(held.contains(id) == is_stop, "the last to ask decides: the registry is wrong about {id}");
            ensure!(stored.contains(id) == is_stop, "the last to ask decides: the store is wrong about {id}");
            self.check_at_rest(child)?;
            if matches!(self.children[child].state(), Some(State::Running | State::Idle)) {
                let answered = self.world.history.tally.done(Work::CallAnswered);
                self.take(Step::Call, child)?;
                self.come_to_rest().await?;
                let is_answered = self.world.history.tally.done(Work::CallAnswered) > answered;
                ensure!(is_answered, "nothing stuck: {id} is up, but a call to it fails");
            }
        }
        self.world.note(Line::Work(Work::Calm, "", 0));
        Ok(())
    }

    /// Goes on until there is nothing to do, and no timer is set.
    async fn come_to_rest(&mut self) -> Result<()> {
        for _ in 0..MOST_STEPS {
            self.pace.until_idle().await;
            self.take_effects()?;
            let Some((step, child)) = self.due_step() else {
                let waiting: Vec<_> = self.clients.iter().map(|client| client.asked).collect();
                ensure!(waiting.is_empty(), "nothing stuck: {waiting:?} is never answered");
                return Ok(());
            };
            self.take(step, child)?;
        }
        bail!("nothing stuck: the daemon never comes to rest")
    }

    fn check_at_rest(&self, child: usize) -> Result<()> {
        let (id, policy) = CAST[child];
        let slot = &self.children[child];
        let is_alive = slot.generation.is_some();
        let Some(state) = slot.state() else {
            ensure!(!is_alive, "none after a stop: {id} has outlived its removal");
            return Ok(());
        };
        ensure!(is_alive == (state == State::Running), "nothing stuck: {id} is {state}, but its generation differs");
        if self.is_closing || self.world.wishes[child].is_stop {
            ensure!(state == State::Stopped, "none after a stop: {id} is {state}");
            return Ok(());
        }
        let is_right = match (state, slot.last_ending) {
            (State::Running, _) | (State::Idle, Some(Ending::Idle)) | (State::Stopped, Some(Ending::Final)) => true,
            (State::Idle, _) => policy.lazy,
            (State::Stopped, Some(Ending::Normal)) => policy.restart != Restart::Permanent,
            _ => false,
        };
        ensure!(is_right, "nothing stuck: {id} is wanted, but stays {state}");
        Ok(())
    }
}
