//! Workflows, with their scripts, calls and logs.

use anyhow::Result;
use rusqlite::params;
use serde_json::Value;

use super::formats::Format;
use super::{Database, Page, Paged, decode};
use crate::domain::spend::budget::Cost;
use crate::domain::workflows::{Call, LogLine, Script, Workflow};

impl Database {
    pub fn add_workflow(&self, id: &str, owner: &str, script: &Script) -> Result<()> {
        self.change("INSERT INTO workflows VALUES (?, ?, 1, '{}', NULL, ?)", [id, owner, &script.encode()?])
    }

    pub fn save_workflow(&self, workflow: &Workflow, result: Option<&Value>) -> Result<()> {
        self.change(
            "UPDATE workflows SET is_running = ?, run = ?, result = ? WHERE id = ?",
            params![workflow.ended_at.is_none(), workflow.encode()?, result.map(Value::to_string), workflow.id],
        )
    }

    pub fn running_workflows(&self) -> Result<Vec<String>> {
        self.texts("SELECT id FROM workflows WHERE is_running ORDER BY rowid", [])
    }

    pub fn owners_of_running_workflows(&self) -> Result<Vec<String>> {
        self.texts("SELECT owner FROM workflows WHERE is_running", [])
    }

    /// Newest first. With an owner, only that one's.
    pub fn workflows(&self, owner: Option<&str>, page: Page) -> Result<Paged<Workflow>> {
        let query = "SELECT rowid, run FROM workflows WHERE :key IN ('', owner) AND rowid < :before
                     ORDER BY rowid DESC LIMIT :limit";
        self.page(query, owner.unwrap_or_default(), page, |columns| decode(columns, 1))
    }

    pub fn workflow(&self, owner: Option<&str>, id: &str) -> Result<Option<Workflow>> {
        self.record("SELECT run FROM workflows WHERE id = ? AND coalesce(owner = ?, 1)", params![id, owner])
    }

    pub fn workflow_script(&self, id: &str) -> Result<Option<Script>> {
        self.record("SELECT script FROM workflows WHERE id = ?", [id])
    }

    pub fn workflow_result(&self, id: &str) -> Result<Option<Value>> {
        self.record("SELECT result FROM workflows WHERE id = ? AND result IS NOT NULL", [id])
    }

    pub fn save_workflow_call(&self, workflow: &str, call: &Call) -> Result<()> {
        let statement = "INSERT INTO workflow_calls VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET call = ?3";
        self.change(statement, [workflow, &call.key, &call.encode()?])
    }

    /// In the order in which the script made them.
    pub fn workflow_calls(&self, workflow: &str) -> Result<Vec<Call>> {
        self.records("SELECT call FROM workflow_calls WHERE workflow = ? ORDER BY +rowid", [workflow])
    }

    /// The calls of this workflow and of all that it resumed, those of the oldest first.
    pub fn inherited_calls(&self, mut next: Option<String>) -> Result<Vec<Call>> {
        let mut calls = Vec::new();
        while let Some(id) = next {
            calls.splice(0..0, self.workflow_calls(&id)?);
            next = self.workflow(None, &id)?.and_then(|workflow| workflow.resumed_from);
        }
        Ok(calls)
    }

    /// For a cost that is known only after the workflow has ended.
    pub fn charge_workflow(&self, id: &str, cost: Cost) -> Result<()> {
        let Some(mut workflow) = self.workflow(None, id)? else { return Ok(()) };
        workflow.cost.add(cost);
        self.change("UPDATE workflows SET run = ? WHERE id = ?", [&workflow.encode()?, id])
    }

    pub fn add_workflow_line(&self, workflow: &str, line: &LogLine) -> Result<()> {
        self.change("INSERT INTO workflow_log VALUES (?, ?)", [workflow, &line.encode()?])
    }

    pub fn workflow_log(&self, workflow: &str) -> Result<Vec<LogLine>> {
        self.records("SELECT line FROM workflow_log WHERE workflow = ? ORDER BY rowid", [workflow])
    }

    /// A call has its session's prompt and answer, in its own workflow and in those that reused it.
    pub(super) fn delete_calls_answered_by(&self, session: &str) -> Result<()> {
        self.change(
            "WITH RECURSIVE line (id) AS (
                SELECT owner FROM conversations WHERE id = ?1 AND owner IN (SELECT id FROM workflows)
                UNION SELECT workflows.id FROM line, workflows WHERE json_valid(run) AND run ->> 'resumedFrom' = line.id
             )
             DELETE FROM workflow_calls
             WHERE workflow IN line AND instr(call, ?1) AND json_valid(call) AND call ->> 'sessionId' = ?1",
            [session],
        )
    }

    pub(super) fn delete_workflows_of(&self, owner: &str) -> Result<()> {
        for table in ["workflow_calls", "workflow_log"] {
            let statement = format!("DELETE FROM {table} WHERE workflow IN (SELECT id FROM workflows WHERE owner = ?)");
            self.change(&statement, [owner])?;
        }
        self.change("DELETE FROM workflows WHERE owner = ?", [owner])
    }
}
