//! What each notice says.

use std::path::Path;

use serde::Serialize;

use crate::agents::kinds::Kinds;
use crate::config::notifications::Topic;
use crate::domain::bundles::envelope::Ask;
use crate::domain::sessions::{RunEnd, RunOutcome};
use crate::domain::supervision::{self, Status};
use crate::protocol::mcp::jsonrpc::{self, Raw};
use crate::util::text;
use crate::util::time::{self, Millis};
use crate::wire::agents::Agent;
use crate::wire::supervisor::Child;
use crate::wire::workflows::Workflow;

const LONGEST_TITLE: usize = 100;
const LONGEST_TEXT: usize = 300;

/// What a notice is about. The desktop shows only the latest notice of each.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Subject {
    /// By the id of the session: Mainstay's own, whoever drives it.
    Wait(String),
    /// By the id of the session or the workflow.
    Turn(String),
    Server(String),
    Limit {
        kind: String,
        window: String,
    },
}

pub struct Notice {
    pub(super) topic: Topic,
    pub(super) subject: Subject,
    /// Both are one line of plain text.
    pub(super) title: String,
    pub(super) text: String,
    /// The JSON that `notify_command` reads.
    pub(super) details: Raw,
    /// How long the work took, if only long work is worth telling of.
    pub(super) lasted: Option<Millis>,
}

/// How some work ended by itself.
pub struct Finish<'a> {
    pub lasted: Millis,
    /// Its answer, or its error.
    pub outcome: Result<&'a str, &'a str>,
}

impl<'a> Finish<'a> {
    /// `None` for a run that was stopped, which is no news to whoever stopped it.
    pub fn of(end: &'a RunEnd) -> Option<Self> {
        let outcome = match &end.outcome {
            RunOutcome::Completed => Ok(end.answer.as_str()),
            RunOutcome::Failed(why) => Err(why.as_str()),
            RunOutcome::Stopped | RunOutcome::Interrupted => return None,
        };
        Some(Self { lasted: end.at.saturating_sub(end.started_at), outcome })
    }
}

impl Notice {
    fn new(subject: Subject, title: &str, text: &str, details: &impl Serialize) -> Self {
        let topic = match subject {
            Subject::Wait(_) => Topic::Wait,
            Subject::Turn(_) => Topic::Turn,
            Subject::Server(_) => Topic::Server,
            Subject::Limit { .. } => Topic::Limit,
        };
        let title = text::shorten(&text::one_line(title), LONGEST_TITLE);
        let text = text::shorten(&text::one_line(text), LONGEST_TEXT);
        Self { topic, subject, title, text, details: jsonrpc::raw(details), lasted: None }
    }

    pub fn wait(session: &str, agent: &Agent, kinds: &Kinds) -> Self {
        let need = match agent.ask {
            Some(Ask::Permission) => "needs a permission",
            Some(Ask::PlanApproval) => "has a plan to approve",
            Some(Ask::Question) | None => "has a question",
        };
        let title = format!("{} {need}", name_of(agent, kinds));
        Self::new(Subject::Wait(session.into()), &title, agent.question.as_deref().unwrap_or_default(), agent)
    }

    pub fn turn(session: &str, agent: &Agent, kinds: &Kinds, finish: Finish) -> Self {
        let said = finish.outcome.map(|answer| if answer.is_empty() { agent.task.as_deref() } else { Some(answer) });
        let finish = Finish { outcome: said.map(Option::unwrap_or_default), ..finish };
        Self::finished(session, &name_of(agent, kinds), finish, agent)
    }

    /// It stands for the turns of all its agents.
    pub fn workflow(workflow: &Workflow) -> Self {
        let lasted = workflow.ended_at.unwrap_or_default().saturating_sub(workflow.created_at);
        let next_step = format!("See `mainstay workflows show {}`.", workflow.id);
        let outcome = workflow.error.as_deref().map_or(Ok(next_step.as_str()), Err);
        Self::finished(&workflow.id, &format!("The workflow {}", workflow.name), Finish { lasted, outcome }, workflow)
    }

    fn finished(id: &str, who: &str, Finish { lasted, outcome }: Finish, details: &impl Serialize) -> Self {
        let (verb, text) = outcome.map_or_else(|error| ("failed", error), |answer| ("finished", answer));
        let title = format!("{who} {verb} after {}", time::span(lasted));
        Self { lasted: Some(lasted), ..Self::new(Subject::Turn(id.into()), &title, text, details) }
    }

    /// What the server wrote is left out. It can hold a key, and a locked screen may show notifications.
    pub fn server(name: &str, status: &Status) -> Self {
        let reason = status.last_exit.as_ref().map(|exit| exit.reason.clone());
        let text = supervision::trouble(&status.id, status.state, reason);
        Self::new(Subject::Server(name.into()), &format!("The server {name} has failed"), &text, &Child::from(status))
    }

    /// `window` is the label of a window of the kind's account, such as `5h`.
    pub fn limit(kind: &str, kinds: &Kinds, window: &str, used_percentage: u8, resets_at: Option<Millis>) -> Self {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Details<'a> {
            kind: &'a str,
            window: &'a str,
            used_percentage: u8,
            resets_at: Option<Millis>,
        }
        let title = format!("{} has used {used_percentage}% of its {window} limit", display_name(kind, kinds));
        let text = resets_at.map(|at| format!("It resets in {}.", time::span(at.saturating_sub(time::now()))));
        let subject = Subject::Limit { kind: kind.into(), window: window.into() };
        Self::new(subject, &title, &text.unwrap_or_default(), &Details { kind, window, used_percentage, resets_at })
    }
}

fn display_name<'a>(kind: &'a str, kinds: &'a Kinds) -> &'a str {
    kinds.get(kind).map_or(kind, |kind| &kind.manifest.display_name)
}

/// "Codex in shop", which tells it from the user's other agents.
fn name_of(agent: &Agent, kinds: &Kinds) -> String {
    let kind = display_name(&agent.kind, kinds);
    match agent.first_cwd.as_ref().or(agent.cwd.as_ref()).and_then(|cwd| Path::new(cwd).file_name()) {
        Some(folder) => format!("{kind} in {}", folder.display()),
        None => kind.to_owned(),
    }
}
