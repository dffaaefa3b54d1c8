//! What the agent has had. No message is sent twice, and one that was certainly not sent goes with the next.

use std::ops::Range;

use serde_json::Map;

use super::Session;
use super::run::MOST_STEERS;
use crate::domain::sessions::change::{Entry, EntryBody};
use crate::domain::sessions::event::Event;
use crate::domain::sessions::input::{Input, Submission};
use crate::domain::sessions::transcript::{GroupEndReason, Outcome};
use crate::domain::sessions::{Facts, Setup, Undelivered, prompt};
use crate::util::refusal::{Refusable, Refusal};
use crate::util::{ids, text};

const LONGEST_UNDELIVERED: usize = 8000;
const DROPPED_KEPT: usize = 256;

/// What is kept of a message that does not reach the agent.
pub(super) fn gist(input: &Input) -> Undelivered {
    Undelivered::Message { id: input.id.clone(), text: text::shorten(&input.text(), LONGEST_UNDELIVERED) }
}

/// The key of the mark that is remembered beside a message's answer.
fn unacknowledged(key: &str) -> String {
    format!("unacknowledged {key}")
}

impl Session {
    /// Stores the run's first message and the oldest `steers` as sent. A crash from here on sends none of them again.
    pub fn about_to_send(&mut self, steers: usize) {
        self.facts_mut().steers_under_way = steers;
        let first = self.facts.unsent.take();
        if let Some(run) = &mut self.run {
            run.outgoing = first.into_iter().chain(self.setup.steers.iter().take(steers).map(gist)).collect();
        }
    }

    /// The same for a prompt, which also takes along what was not delivered earlier. Returns those messages.
    pub fn about_to_prompt(&mut self, steers: usize) -> Vec<String> {
        self.about_to_send(steers);
        let undelivered = std::mem::take(&mut self.facts.undelivered);
        if let Some(run) = &mut self.run {
            run.outgoing.splice(..0, undelivered.iter().cloned());
        }
        if undelivered.iter().any(|kept| kept.message_id().is_some()) {
            self.restate();
        }
        undelivered.iter().map(|kept| kept.text().to_owned()).collect()
    }

    /// What [`Self::about_to_send`] announced is now on its way.
    pub fn sent(&mut self) {
        if let Some(run) = &mut self.run {
            run.outgoing.clear();
        }
    }

    /// The agent has said that it did not take the steers, so they wait again.
    pub fn steers_declined(&mut self) {
        self.facts_mut().steers_under_way = 0;
    }

    /// Marks the oldest `count` steers as handed to the agent.
    pub fn apply_steers(&mut self, count: usize) {
        self.finish_block();
        self.announce_steers(count);
        self.close_group(Outcome::Success, GroupEndReason::Steering, None);
        if let Some(run) = &mut self.run {
            run.answer.clear();
        }
        self.open_group();
    }

    fn announce_steers(&mut self, count: usize) {
        let mut setup = Setup::clone(&self.setup);
        let steers: Vec<_> = setup.steers.drain(..count.min(setup.steers.len())).collect();
        self.set_setup(setup);
        self.facts.steers_under_way = 0;
        let steered_at = self.emit(Event::SteersApplied(steers.iter().map(|input| input.id.clone()).collect()));
        for input in steers {
            let entry = self.entry(EntryBody::Message(input.message()));
            self.record(Entry { at: input.at, event: input.event, steered_at: Some(steered_at), ..entry });
        }
    }

    /// The agent gets these ahead of its next message.
    pub fn keep_for_next_message(&mut self, news: Vec<String>) {
        self.keep(news.into_iter().map(Undelivered::News).collect());
    }

    fn keep(&mut self, undelivered: Vec<Undelivered>) {
        self.facts_mut().undelivered.extend(undelivered);
        self.drop_undelivered(0..self.facts.undelivered.len().saturating_sub(MOST_STEERS));
    }

    /// The user does not want the agent to get this message after all.
    pub(super) fn drop_message(&mut self, id: &str) -> Refusable {
        let at = self.facts.undelivered.iter().position(|kept| kept.message_id() == Some(id));
        let at = at.ok_or_else(|| Refusal::impossible("That message is no longer waiting for the agent."))?;
        self.drop_undelivered(at..at + 1);
        Ok(())
    }

    pub(super) fn drop_undelivered(&mut self, positions: Range<usize>) {
        let Facts { undelivered, dropped, .. } = self.facts_mut();
        let before = dropped.len();
        dropped.extend(undelivered.drain(positions).filter_map(|kept| kept.message_id().map(str::to_owned)));
        if dropped.len() > before {
            dropped.drain(..dropped.len().saturating_sub(DROPPED_KEPT));
            self.restate();
        }
    }

    /// Stores the news of subagents that the agent has yet to fetch.
    pub fn set_news(&mut self, news: Vec<String>) {
        if news != self.facts.news {
            self.facts_mut().news = news;
        }
    }

    /// The sender of the message with this key was told that it could not be stored.
    pub fn mark_unacknowledged(&mut self, key: &str) {
        self.remember(unacknowledged(key), Map::new().into());
    }

    /// For a repeat of such a message. If the agent never got it, this forgets the first try, so that the repeat is
    /// sent in its place, and says so.
    pub fn take_back(&mut self, key: &str, repeat: &Submission) -> bool {
        if self.answer_to(&unacknowledged(key)).is_none() {
            return false;
        }
        let Ok((input, _)) = repeat.clone().check(&self.setup) else { return false };
        let repeated = gist(&input);
        let Some(at) = self.facts.undelivered.iter().rposition(|kept| kept.text() == repeated.text()) else {
            return false;
        };
        self.facts_mut().undelivered.remove(at);
        self.forget(key);
        self.forget(&unacknowledged(key));
        true
    }

    /// For the end of a run. Says whether it has left any.
    pub(super) fn keep_undelivered(&mut self) -> bool {
        let mut undelivered = Vec::from_iter(self.facts.unsent.take());
        if let Some(run) = &mut self.run {
            undelivered.append(&mut run.outgoing);
        }
        undelivered.extend(self.setup.steers.iter().skip(self.facts.steers_under_way).map(gist));
        let is_any_left = !undelivered.is_empty();
        self.keep(undelivered);
        if !self.setup.steers.is_empty() {
            self.announce_steers(usize::MAX);
        }
        is_any_left
    }

    /// The agent has opened a session that knows nothing of this conversation but these instructions.
    pub fn opened(&mut self, agent_session: String, system_prompt: Option<&str>) {
        let facts = self.facts_mut();
        facts.agent_session = Some(agent_session);
        facts.instructions_digest = system_prompt.map(ids::digest);
        let opened_with = system_prompt.unwrap_or_default().to_owned();
        self.set_setup(Setup { opened_with, ..Setup::clone(&self.setup) });
    }

    /// A prompt is on its way, with any recap that was needed. Returns what has to go ahead of it
    /// if the agent does not have these instructions.
    pub fn give_instructions(&mut self, instructions: &str) -> Option<String> {
        let digest = ids::digest(instructions);
        let facts = self.facts_mut();
        facts.needs_recap = false;
        match facts.instructions_digest.replace(digest.clone()) {
            Some(earlier) if earlier == digest => None,
            None if instructions.is_empty() => None,
            earlier => Some(prompt::ahead(instructions, earlier.is_some())),
        }
    }

    /// After a compaction, whose summary may leave out instructions that went ahead of a message.
    pub fn forget_later_instructions(&mut self) {
        let has_system_prompt = self.facts.agent_session.is_some() && !self.setup.opened_with.is_empty();
        self.facts_mut().instructions_digest = has_system_prompt.then(|| ids::digest(&self.setup.opened_with));
    }

    /// The next message goes to a new session of the agent's, with or without the transcript.
    pub fn start_afresh(&mut self, with_recap: bool) {
        let facts = self.facts_mut();
        facts.agent_session = None;
        facts.instructions_digest = None;
        facts.needs_recap = with_recap;
    }
}
