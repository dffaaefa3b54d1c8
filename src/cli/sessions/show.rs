//! `sessions list`, `show` and `models`.

use std::cmp::Reverse;

use anstyle::Style;
use anyhow::Result;
use serde_json::Value;

use super::questions;
use crate::cli::client::{Client, encode};
use crate::cli::output::{self, BAD, BOLD, DIM, GOOD, PLAIN, Table, WARN, styled, word};
use crate::config::Places;
use crate::domain::sessions::questions::{ItemStatus, PastQuestion};
use crate::domain::sessions::transcript::{Block, Message, PastTurn, Presentation, Role};
use crate::domain::sessions::{Origin, Status};
use crate::util::text;
use crate::wire::Empty;
use crate::wire::models::{AgentKindList, ModelList};
use crate::wire::sessions::{SessionList, SessionRow, SessionSnapshot};

fn is_waiting(session: &SessionRow) -> bool {
    session.inbox_items.iter().any(|item| item.status == ItemStatus::Pending)
}

fn status(session: &SessionRow) -> (Style, String) {
    if is_waiting(session) {
        return (WARN.bold(), "waiting".into());
    }
    if session.archived {
        return (DIM, "archived".into());
    }
    let status = word(session.status);
    (output::tone(&status), status)
}

pub async fn list(places: &Places, client: &Client, all: bool, json: bool) -> Result<()> {
    let answer: SessionList = client.get(&format!("/sessions?archived={all}")).await?;
    if json || answer.sessions.is_empty() {
        return output::report(json, &answer, "There are no sessions. `mainstay exec PROMPT` begins one.");
    }
    let mut sessions = answer.sessions;
    sessions
        .sort_by_key(|session| Reverse((is_waiting(session), session.status == Status::Running, session.updated_at)));
    let mut table = Table::new(&["ID", "STATUS", "AGENT", "MODEL", "DIRECTORY", "AGE", "TITLE"]);
    for session in sessions {
        let status = status(&session);
        table.row([
            (PLAIN, session.id),
            status,
            (PLAIN, session.provider_id),
            (PLAIN, session.model_id),
            (PLAIN, output::tilde(&session.cwd.to_string_lossy(), &places.home)),
            (PLAIN, output::age(session.updated_at)),
            (PLAIN, session.title.unwrap_or_default()),
        ]);
    }
    output::print(table.render(true))
}

pub fn call(name: &str, arguments: &Value, presentation: Option<&Presentation>) -> String {
    let line = match presentation {
        Some(Presentation::ExecCommand { command, .. }) => command.clone(),
        _ if arguments.as_object().is_some_and(|members| members.is_empty()) => name.to_owned(),
        _ => format!("{name} {arguments}"),
    };
    text::shorten(&text::one_line(&line), 200)
}

pub fn result(display: &str) -> String {
    format!("← {}", text::shorten(&text::one_line(display), 200))
}

pub async fn one(client: &Client, id: &str, json: bool) -> Result<()> {
    let state: SessionSnapshot = client.get(&super::route(id, "state?lead=false")).await?;
    if json {
        return output::json(&state);
    }
    let SessionSnapshot { session, transcript, partial, .. } = state;
    print_heading(&session.row)?;
    if !transcript.complete {
        output::print(styled(DIM, "Earlier turns are in `mainstay open`.") + "\n")?;
    }
    for message in &transcript.messages {
        // The daemon passes a stored message on without reading it.
        match message.decode() {
            Ok(message) => print_message(&message, &transcript.turns)?,
            Err(_) => output::aside(WARN, "A message cannot be read."),
        }
    }
    if let Some(partial) = partial {
        print_message(&partial.message, &transcript.turns)?;
    }
    for request in &session.pending_user_inputs {
        for question in &request.questions {
            output::say(format!("\n{}", questions::lines(question).join("\n")))?;
        }
        if session.row.origin == Origin::Driven {
            output::print(styled(DIM, questions::how_to_answer(&session.row.id, request)) + "\n")?;
        }
    }
    Ok(())
}

fn print_heading(session: &SessionRow) -> Result<()> {
    let title = styled(BOLD, session.title.as_deref().unwrap_or("Untitled"));
    let (style, status) = status(session);
    let mut facts = vec![session.id.clone(), session.provider_id.clone(), session.model_id.clone()];
    facts.extend(session.effort.clone());
    facts.push(session.permission_mode.to_string());
    facts.extend(session.cost.cost_usd.map(|_| crate::cli::spend::marked(session.cost)));
    facts.push(session.cwd.display().to_string());
    output::print(format!("{title}  {}\n{}\n", styled(style, status), styled(DIM, facts.join(" · "))))
}

/// The last message of a turn that failed is followed by the error.
fn print_message(message: &Message, turns: &[PastTurn]) -> Result<()> {
    for block in &message.blocks {
        if let Some(shown) = render_block(&message.role, block) {
            output::print(shown + "\n")?;
        }
    }
    let closed = turns.iter().find(|turn| turn.message_ids.last() == Some(&message.id));
    if let Some(error) = closed.and_then(|turn| turn.error_message.as_ref()) {
        output::print(styled(BAD, error) + "\n")?;
    }
    Ok(())
}

fn render_block(role: &Role, block: &Block) -> Option<String> {
    match block {
        Block::Text { text } => {
            let said = text::printable(text);
            Some(match role {
                Role::User => format!("\n{BOLD}> {}{BOLD:#}", said.replace('\n', "\n> ")),
                Role::Error { .. } => styled(BAD, said),
                Role::Agent | Role::System { .. } | Role::Compaction { .. } => said,
            })
        }
        Block::ToolCall { name, arguments, presentation, .. } => {
            Some(styled(DIM, format!("→ {}", call(name, arguments, presentation.as_ref()))))
        }
        Block::ToolResult { display, is_error, .. } => {
            Some(styled(if *is_error == Some(true) { WARN } else { DIM }, result(display)))
        }
        Block::Question { questions, .. } => {
            let line = |past: &PastQuestion| text::printable(&format!("? {}\n  {}", past.question, past.answer()));
            Some(questions.iter().map(line).collect::<Vec<_>>().join("\n"))
        }
        Block::Image { .. } | Block::Thinking { .. } => None,
    }
}

pub async fn models(client: &Client, kind: &str, json: bool) -> Result<()> {
    let answer: ModelList = client.submit(&format!("/agent-kinds/{}/models", encode(kind)), &Empty {}).await?;
    if json {
        return output::json(&answer);
    }
    let mut table = Table::new(&["MODEL", "NAME", "EFFORTS"]);
    for model in answer.models {
        table.row([(PLAIN, model.id), (PLAIN, model.name), (PLAIN, model.thinking_levels.join(", "))]);
    }
    output::print(table.render(false))
}

pub async fn kinds(client: &Client, json: bool) -> Result<()> {
    let answer: AgentKindList = client.get("/agent-kinds").await?;
    if json {
        return output::json(&answer);
    }
    let mut table = Table::new(&["KIND", "INSTALLED", ""]);
    for kind in answer.kinds.into_iter().filter(|kind| kind.drivable) {
        if kind.installed {
            let next = format!("mainstay sessions models {}", kind.kind);
            table.row([(PLAIN, kind.kind), (GOOD, "yes".to_owned()), (DIM, next)]);
        } else {
            table.row([(PLAIN, kind.kind), (DIM, "no".to_owned()), (DIM, kind.install.unwrap_or_default())]);
        }
    }
    output::print(table.render(false))
}
