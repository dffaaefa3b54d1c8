//! A workflow, which is one execution of a script, and its journal of agent calls.

pub mod script;

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::sessions::tree::Parent;
use crate::domain::spend::budget::{Budget, Cost};
use crate::util::time::Millis;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "WorkflowStatus")]
pub enum Status {
    #[default]
    Running,
    Completed,
    Failed,
    Stopped,
}

#[derive(Clone, Default)]
pub struct Workflow {
    pub id: String,
    pub name: String,
    pub file: PathBuf,
    pub cwd: PathBuf,
    pub status: Status,
    pub created_at: Millis,
    pub ended_at: Option<Millis>,
    pub phase: Option<String>,
    pub agents: Counts,
    pub total_tokens: u64,
    pub cost: Cost,
    pub budget: Option<Budget>,
    pub error: Option<String>,
    pub resumed_from: Option<String>,
    pub parent_session_id: Option<String>,
    /// How many lines and phases the script has given. A replay gives them again, and they are skipped.
    pub lines_given: u64,
    /// It has been told to stop, which its agents can take a while to do.
    pub is_stopping: bool,
}

/// All that a replay needs besides the journal.
#[derive(Clone)]
pub struct Script {
    /// As JavaScript.
    pub source: String,
    pub args: Value,
    pub seed: String,
    /// Where its clock begins.
    pub epoch: Millis,
    /// What its agents are the children of.
    pub parent: Parent,
}

/// How many of a workflow's calls are in each state.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "WorkflowCounts")]
pub struct Counts {
    pub running: usize,
    pub done: usize,
    pub failed: usize,
    pub reused: usize,
}

#[derive(Clone, Default)]
pub struct Call {
    /// What it asks for, and how many equal calls came before it.
    pub key: String,
    pub label: String,
    pub phase: Option<String>,
    pub status: Status,
    pub session_id: Option<String>,
    /// The workspace that it makes or uses.
    pub workspace_id: Option<String>,
    /// If it makes one, the name by which the script knows that.
    pub worktree: Option<String>,
    pub error: Option<String>,
    pub reused: bool,
    /// Its place among the calls that have finished. The script is answered in this order, every time.
    pub order: Option<usize>,
    /// What the script's clock says once it has this call's answer.
    pub ended_at: Option<Millis>,
    pub value: Value,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "WorkflowLogLine")]
pub struct LogLine {
    pub at: Millis,
    pub text: String,
}

impl Counts {
    pub fn of<'a>(calls: impl Iterator<Item = &'a Call> + Clone) -> Self {
        let count = |status| calls.clone().filter(|call| call.status == status).count();
        let reused = calls.clone().filter(|call| call.reused).count();
        Self { running: count(Status::Running), done: count(Status::Completed), failed: count(Status::Failed), reused }
    }

    pub fn finished(self) -> usize {
        self.done + self.failed
    }
}

/// Of these calls, the one that finished first. Those that are reused finished before this workflow began.
pub fn first_finished<'a>(calls: impl Iterator<Item = &'a Call>) -> Option<&'a Call> {
    let finished = calls.filter(|call| call.order.is_some());
    finished.min_by_key(|call| (!call.reused, call.ended_at.filter(|_| call.reused), call.order))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reused_calls_are_answered_first_and_in_the_order_in_which_they_once_ended() {
        let call = |key: &str, reused, ended_at, order| Call {
            key: key.into(),
            reused,
            ended_at: Some(ended_at),
            order,
            ..Call::default()
        };
        let mut calls = vec![
            call("unfinished", false, 0, None),
            call("second new", false, 1, Some(3)),
            call("first new", false, 2, Some(0)),
            call("second reused", true, 20, Some(1)),
            call("first reused", true, 10, Some(2)),
        ];
        for expected in ["first reused", "second reused", "first new", "second new"] {
            assert_eq!(first_finished(calls.iter()).unwrap().key, expected);
            calls.retain(|call| call.key != expected);
        }
        assert!(first_finished(calls.iter()).is_none());
    }
}
