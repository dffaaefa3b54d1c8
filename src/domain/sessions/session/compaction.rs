//! A compaction of the agent's context, within a run.

use super::Session;
use crate::domain::sessions::event::{CompactionStatus, Event};
use crate::domain::sessions::transcript::{ContextSize, GroupEndReason, Message, Outcome, Role, Statistics};
use crate::util::ids;
use crate::util::time::Millis;

pub(super) struct Compaction {
    id: String,
    started_at: Millis,
    tokens_before: u64,
}

impl Session {
    pub(super) fn begin_compaction(&mut self, is_manual: bool) {
        if self.is_compacting() {
            return;
        }
        self.finish_block();
        let id = ids::fresh();
        let tokens_before = self.tokens().last_context_tokens;
        let started_at = self.emit(Event::CompactionStarted { id: id.clone(), tokens_before, is_manual });
        self.close_group(Outcome::Success, GroupEndReason::Compaction, None);
        if let Some(run) = &mut self.run {
            run.compaction = Some(Compaction { id, started_at, tokens_before });
        }
        self.announce_activity();
    }

    pub(super) fn is_compacting(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.compaction.is_some())
    }

    pub fn end_compaction(&mut self, status: CompactionStatus) {
        let compaction = self.run.as_mut().and_then(|run| run.compaction.take());
        let Some(Compaction { id, started_at, tokens_before }) = compaction else { return };
        if status == CompactionStatus::Completed {
            let statistics = Statistics {
                before: ContextSize { exact: true, tokens: tokens_before },
                after: ContextSize { exact: false, tokens: self.tokens().last_context_tokens },
            };
            let provider_id = self.row.provider_id.clone();
            let role = Role::Compaction { provider_id, replaced_message_ids: Vec::new(), statistics };
            self.send_message(Message::with_id(id.clone(), role, Vec::new()));
        }
        self.emit(Event::CompactionEnded { id, elapsed: self.next_time() - started_at, status });
    }
}
