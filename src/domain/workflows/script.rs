//! What the process that runs a script is told and says, one line of JSON at a time, and what its calls mean.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Call;
use crate::util::time::Millis;
use crate::util::validation::Schema;
use crate::util::{ids, text};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Told<'a> {
    Start {
        file: &'a Path,
        source: &'a str,
        args: &'a Value,
        seed: &'a str,
        now: Millis,
    },
    Answer {
        id: Option<u64>,
        at: Option<Millis>,
        #[serde(skip_serializing_if = "Option::is_none")]
        value: Option<&'a Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<&'a str>,
    },
}

impl<'a> Told<'a> {
    /// `id` is the script's own for the call.
    pub fn answer(id: Option<u64>, call: &'a Call) -> Self {
        Self::Answer {
            id,
            at: call.ended_at,
            value: call.error.is_none().then_some(&call.value),
            error: call.error.as_deref(),
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Said {
    Call(Box<Request>),
    Chore(Box<Chore>),
    /// It can go no further, and takes one answer.
    Idle,
    Phase {
        title: String,
    },
    Log {
        text: String,
    },
    Done {
        #[serde(default)]
        result: Value,
    },
    Failed {
        error: String,
    },
}

/// One `agent(…)`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub id: u64,
    prompt: String,
    pub provider: String,
    pub model: String,
    pub effort: String,
    label: Option<String>,
    schema: Option<Value>,
    #[serde(default)]
    pub read_only: bool,
    pub phase: Option<String>,
    worktree: Option<Worktree>,
    /// The name of a workspace that exists.
    pub workspace: Option<String>,
}

/// A call's wish for a new workspace.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Worktree {
    Named(String),
    /// Named by the call's label.
    Wanted(bool),
}

/// One `diff(…)` or `merge(…)`.
#[derive(Deserialize)]
pub struct Chore {
    pub id: u64,
    pub workspace: String,
    pub phase: Option<String>,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum Action {
    Diff,
    Merge { squash: bool, message: Option<String> },
}

/// What a script waits for, and the journal keeps the answer to.
pub enum Work {
    Agent(Box<Request>),
    Chore(Box<Chore>),
}

impl Work {
    /// The script's own id for it.
    pub fn id(&self) -> u64 {
        match self {
            Self::Agent(request) => request.id,
            Self::Chore(chore) => chore.id,
        }
    }

    /// Equal for calls that ask for the same. It is stored, so a change here would have every run pay again.
    pub fn digest(&self) -> String {
        let asked = match self {
            Self::Agent(request) => request.asked(),
            Self::Chore(chore) => json!([chore.workspace, chore.action]),
        };
        ids::digest(asked.to_string())[..32].to_owned()
    }

    /// The name of the workspace that it needs, if that exists before it does.
    pub fn workspace(&self) -> Option<&str> {
        match self {
            Self::Agent(request) => request.workspace.as_deref(),
            Self::Chore(chore) => Some(&chore.workspace),
        }
    }

    /// Its place in the journal, before it has begun.
    pub fn call(&self, key: String) -> Call {
        let (label, phase, worktree) = match self {
            Self::Agent(request) => (request.label(), &request.phase, request.worktree()),
            Self::Chore(chore) => {
                let verb = if matches!(chore.action, Action::Diff) { "diff" } else { "merge" };
                (format!("{verb} {}", text::shorten(&text::one_line(&chore.workspace), 80)), &chore.phase, None)
            }
        };
        let phase = phase.as_ref().map(|phase| text::shorten(phase, 200));
        Call { key, label, phase, worktree, ..Call::default() }
    }
}

impl Request {
    fn asked(&self) -> Value {
        let Self { prompt, provider, model, effort, schema, read_only, worktree, workspace, .. } = self;
        match (worktree, workspace) {
            (None, None) => json!([prompt, provider, model, effort, schema, read_only]),
            _ => json!([prompt, provider, model, effort, schema, read_only, worktree, workspace]),
        }
    }

    fn worktree(&self) -> Option<String> {
        match self.worktree.as_ref()? {
            Worktree::Named(name) => Some(name.clone()),
            Worktree::Wanted(is_wanted) => is_wanted.then(|| self.label()),
        }
    }

    fn label(&self) -> String {
        text::shorten(&text::one_line(self.label.as_ref().unwrap_or(&self.prompt)), 80)
    }

    pub fn schema(&self) -> Result<Option<Schema>> {
        self.schema.as_ref().map(Schema::new).transpose().context("its schema")
    }

    pub fn task(&self) -> String {
        match &self.schema {
            Some(schema) => {
                format!(
                    "{}\n\nYour final message must be one JSON value and nothing else. Its JSON Schema: {schema}",
                    self.prompt
                )
            }
            None => self.prompt.clone(),
        }
    }
}

/// What the script is given for an agent's final text.
pub fn value(answer: String, schema: Option<&Schema>) -> Result<Value> {
    let Some(schema) = schema else { return Ok(answer.into()) };
    let value = crate::domain::sessions::prompt::json_in(&answer);
    let value =
        value.with_context(|| format!("its answer is not JSON: {}", text::shorten(&text::one_line(&answer), 200)))?;
    schema.check("answer", &value).context("its answer does not fit the schema").map(|()| value)
}
