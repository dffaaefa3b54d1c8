//! What a session is shown to be doing.

use super::Session;
use crate::domain::sessions::Status;
use crate::domain::sessions::activity::{Activity, ActivityKind};
use crate::domain::sessions::event::Event;

impl Session {
    fn current_activity(&self) -> Activity {
        let Some(run) = &self.run else { return self.facts.activity.clone() };
        let tool_calls = run.running_calls();
        let reviewing_tool_calls = run.reviewed_calls();
        let pending_input_request_ids: Vec<_> = self.row.open_requests().map(|item| item.request_id.clone()).collect();
        let kind = if run.is_stopping {
            ActivityKind::Stopped
        } else if self.row.status == Status::Queued {
            ActivityKind::Queued
        } else if run.compaction.is_some() {
            ActivityKind::Compacting
        } else if !pending_input_request_ids.is_empty() {
            ActivityKind::AwaitingInput
        } else if !reviewing_tool_calls.is_empty() {
            ActivityKind::ReviewingToolCall
        } else if !tool_calls.is_empty() {
            ActivityKind::ExecutingToolCall
        } else if run.partial.as_ref().is_some_and(|partial| !partial.is_thought) {
            ActivityKind::GeneratingMessage
        } else {
            ActivityKind::Thinking
        };
        let activity = Activity::new(kind, self.next_time());
        Activity {
            // Clients know no kind for this, and the agent may take its time.
            label: if run.is_stopping { "Stopping".into() } else { activity.label },
            run_id: self.run_id().map(str::to_owned),
            tool_calls,
            reviewing_tool_calls,
            pending_input_request_ids,
            ..activity
        }
    }

    pub(super) fn announce_activity(&mut self) {
        self.set_activity(self.current_activity());
    }

    pub fn announce_activity_if_changed(&mut self) {
        let activity = self.current_activity();
        if !activity.is_like(&self.facts.activity) {
            self.set_activity(activity);
        }
    }

    pub(super) fn set_resting_activity(&mut self, kind: ActivityKind) {
        self.set_activity(Activity::new(kind, self.next_time()));
    }

    fn set_activity(&mut self, activity: Activity) {
        self.facts.activity = activity.clone();
        self.emit(Event::ActivityChanged(activity));
    }
}
