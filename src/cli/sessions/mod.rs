//! `exec`, and the `sessions` commands.

mod follow;
pub mod questions;
mod set;
mod show;
mod shown;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hyper::Method;

use super::client::{Client, absolute, encode};
use super::events::Follower;
use super::pick::{self, Candidate};
use super::{launch, output, projects, spend, workspaces};
use crate::config::Places;
use crate::config::defaults::{self, Defaults};
use crate::config::mode::Mode;
use crate::wire::Empty;
use crate::wire::actions::{Aborted, NewMessage, Sent};
use crate::wire::events::{RUN_ERROR, RUN_FINISHED};
use crate::wire::sessions::{Deleted, NewSession, Session, SessionAnswer, SessionList};

const STDIN_LIMIT: u64 = 16 << 20;

// What a new session is to be like. A doc comment would become the command's description.
#[derive(clap::Args)]
#[group(id = "settings", multiple = true)]
pub struct Settings {
    /// The kind of agent [default: sessions.provider, or the first that is installed]
    #[arg(long, value_name = "KIND")]
    provider: Option<String>,
    /// One of those in `mainstay sessions models` [default: the agent's own]
    #[arg(long)]
    model: Option<String>,
    #[arg(long)]
    effort: Option<String>,
    /// How much it may do [default: RIG_PERMISSION_MODE, your configuration's, or auto]
    #[arg(long)]
    mode: Option<Mode>,
    /// Work in this folder [default: the current one]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Work in this workspace
    #[arg(long, conflicts_with = "cwd")]
    workspace: Option<String>,
    /// Add this to its instructions
    #[arg(long, value_name = "TEXT")]
    append_system_prompt: Option<String>,
}

#[derive(clap::Args)]
pub struct Exec {
    /// What to ask, or - to read it from stdin
    prompt: String,
    /// Go on in this session
    #[arg(long, value_name = "ID", conflicts_with = "settings")]
    session: Option<String>,
    /// Stop it, its subagents and its workflows when they have cost this many dollars
    #[arg(long, value_name = "USD", value_parser = spend::parse_dollars)]
    max_cost: Option<f64>,
    /// Work in a new workspace, which is named after the prompt unless you write --worktree=NAME
    #[arg(long, value_name = "NAME", require_equals = true, conflicts_with_all = ["session", "workspace"])]
    worktree: Option<Option<String>>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the sessions, those that need you first
    List {
        /// Include archived ones
        #[arg(short, long)]
        all: bool,
    },
    /// Create a session, and print its id
    New(Settings),
    /// Show a session's latest turns, and what it is asking
    Show { id: String },
    /// Send a message; a session that is working is steered
    Send {
        id: String,
        /// The message, or - to read it from stdin
        text: String,
        /// Show the answer as it comes
        #[arg(short, long)]
        wait: bool,
    },
    /// Answer the oldest question that a session is asking
    Answer {
        id: String,
        /// One for each of its parts: an option, its number, or your own words; commas part several options
        #[arg(required_unless_present = "decline")]
        answers: Vec<String>,
        /// Decline a form in place of filling it in
        #[arg(long, conflicts_with = "answers")]
        decline: bool,
        /// Answer this request, and fail if it no longer waits
        #[arg(long, value_name = "ID")]
        request: Option<String>,
    },
    /// Change a session's model, effort or mode
    Set {
        id: String,
        #[command(flatten)]
        changes: set::Changes,
    },
    /// Stop a session's run, and its subagents
    Stop { id: String },
    /// Hide a session; a message brings it back
    Archive { id: String },
    /// List an archived session again
    Unarchive { id: String },
    /// Delete a session for good, with its subagents and workflows; its spend is kept
    Delete { id: String },
    /// Show the kinds of agent that can be driven, or ask one for its models
    Models { kind: Option<String> },
}

pub async fn exec(places: &Places, exec: Exec, json: bool) -> Result<()> {
    let Exec { prompt, session, max_cost, worktree, settings } = exec;
    let prompt = NewMessage { text: message(prompt)?, max_cost_usd: max_cost, ..NewMessage::default() };
    let client = launch::daemon(places)?;
    if let Some(name) = worktree {
        return exec_in_worktree(&client, name, settings, prompt, json).await;
    }
    let id = match session {
        Some(word) => find_id(&client, &word).await?,
        None => create(&client, settings, false).await?.session.row.id,
    };
    follow::run(&client, &id, prompt, json).await
}

async fn exec_in_worktree(
    client: &Client,
    name: Option<String>,
    settings: Settings,
    prompt: NewMessage,
    json: bool,
) -> Result<()> {
    let folder = settings.cwd.as_deref().unwrap_or(".".as_ref());
    let workspace = workspaces::make_for_task(client, folder, name, &prompt.text, json).await?;
    let settings = Settings { workspace: Some(workspace.folder.id.clone()), cwd: None, ..settings };
    let id = match create(client, settings, false).await {
        Ok(answer) => answer.session.row.id,
        Err(error) => return workspaces::discard(client, &workspace).await.and(Err(error)),
    };
    let outcome = follow::run(client, &id, prompt, json).await;
    workspaces::say_where_the_work_is(&workspace);
    outcome
}

pub async fn run(places: &Places, command: Command, json: bool) -> Result<()> {
    let client = &launch::daemon(places)?;
    match command {
        Command::List { all } => show::list(places, client, all, json).await,
        Command::Show { id } => show::one(client, &find_id(client, &id).await?, json).await,
        Command::Models { kind: Some(kind) } => show::models(client, &kind, json).await,
        Command::Models { kind: None } => show::kinds(client, json).await,
        Command::New(settings) => {
            let answer = create(client, settings, true).await?;
            output::report(json, &answer, &answer.session.row.id)
        }
        Command::Send { id, text, wait } => {
            let message = NewMessage { text: message(text)?, ..NewMessage::default() };
            let id = find_id(client, &id).await?;
            if wait {
                return follow::run(client, &id, message, json).await;
            }
            output::report(json, &send(client, &id, message).await?, "Sent.")
        }
        Command::Answer { id, answers, decline, request } => {
            let session = describe(client, &find_id(client, &id).await?).await?;
            let open = &session.pending_user_inputs;
            let request = match request {
                Some(id) => open.iter().find(|open| open.request_id == id).context("that question no longer waits")?,
                None => open.first().context("that session is not asking a question")?,
            };
            if decline {
                return output::report(json, &questions::decline(client, &session.row.id, request).await?, "Declined.");
            }
            output::report(json, &questions::answer(client, &session.row.id, request, &answers).await?, "Answered.")
        }
        Command::Set { id, changes } => set::run(client, &find_id(client, &id).await?, changes, json).await,
        Command::Stop { id } => {
            let answer = stop(client, &find_id(client, &id).await?).await?;
            let done = if answer.aborted {
                "Stopped."
            } else {
                "It has no run. Any subagents and workflows of it are being stopped."
            };
            output::report(json, &answer, done)
        }
        Command::Archive { id } => {
            let answer: Empty = client.submit(&route(&find_id(client, &id).await?, "archive"), &Empty {}).await?;
            output::report(json, &answer, "Archived.")
        }
        Command::Unarchive { id } => {
            let answer: Empty = client.submit(&route(&find_id(client, &id).await?, "unarchive"), &Empty {}).await?;
            output::report(json, &answer, "It is listed again.")
        }
        Command::Delete { id } => delete(client, &id, json).await,
    }
}

pub async fn send(client: &Client, id: &str, message: NewMessage) -> Result<Sent> {
    client.submit(&route(id, "messages"), &message).await
}

/// Returns when the run has ended. The daemon bounds that wait, by killing an agent that does not yield.
async fn stop(client: &Client, id: &str) -> Result<Aborted> {
    let mut follower = Follower::open(client).await?;
    let answer: Aborted = client.submit(&route(id, "abort"), &Empty {}).await?;
    let mut has_ended = !answer.aborted;
    while !has_ended {
        let event = follower.next().await.context("the daemon ended before the run did")?;
        let is_end = event.r#type == RUN_FINISHED.name || event.r#type == RUN_ERROR.name;
        has_ended = is_end && event.session_id.as_deref() == Some(id);
    }
    Ok(answer)
}

async fn delete(client: &Client, word: &str, json: bool) -> Result<()> {
    let remove = async |id: &str| client.ask::<Deleted>(Method::DELETE, &format!("/sessions/{}", encode(id))).await;
    let (id, answer) = match find_id(client, word).await {
        Ok(id) => {
            let answer = remove(&id).await?;
            (id, answer)
        }
        // A session whose record is damaged may be neither shown nor listed, but its whole id still deletes it.
        Err(not_found) => (word.to_owned(), remove(word).await.map_err(|_| not_found)?),
    };
    let subagents = match answer.deleted.len().saturating_sub(1) {
        0 => String::new(),
        1 => " and its subagent".to_owned(),
        count => format!(" and its {count} subagents"),
    };
    output::report(json, &answer, format!("Deleted the session {id}{subagents}. Its spend is kept."))
}

fn route(id: &str, rest: &str) -> String {
    format!("/sessions/{}/{rest}", encode(id))
}

fn message(mut text: String) -> Result<String> {
    if text == "-" {
        text = std::io::read_to_string(std::io::stdin().take(STDIN_LIMIT + 1)).context("cannot read stdin as text")?;
        ensure!(
            text.len() as u64 <= STDIN_LIMIT,
            "the message is larger than {}",
            crate::util::text::size(STDIN_LIMIT)
        );
        text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim().to_owned();
    }
    ensure!(!text.trim().is_empty(), "the message is empty");
    Ok(text)
}

/// By its id or the agent's own id for it, or by a start of either that only one session has.
async fn find_id(client: &Client, word: &str) -> Result<String> {
    if let Ok(session) = describe(client, word).await {
        return Ok(session.row.id);
    }
    let SessionList { sessions, .. } = client.get("/sessions?archived=true").await?;
    pick::one("session", word, sessions.into_iter().map(|row| Candidate { id: row.id, alias: row.agent_session_id }))
}

async fn describe(client: &Client, id: &str) -> Result<Session> {
    let SessionAnswer { session } = client.get(&format!("/sessions/{}", encode(id))).await?;
    Ok(session)
}

/// The mode to ask for: that of the flag, or of this command's own environment, which the daemon does not share.
pub fn chosen_mode(flag: Option<Mode>, cwd: &Path) -> Result<Option<Mode>> {
    if flag.is_some() {
        return Ok(flag);
    }
    let variable = std::env::var_os(defaults::MODE_VARIABLE);
    let Some(mode) = defaults::mode_in_variable(variable.as_deref()).map_err(anyhow::Error::msg)? else {
        return Ok(None);
    };
    let lower = Defaults::of_project(cwd).map_err(anyhow::Error::msg)?.mode;
    Ok(Some(mode.min(lower.unwrap_or(mode))))
}

async fn create(client: &Client, settings: Settings, track_unread: bool) -> Result<SessionAnswer> {
    let Settings { provider, model, effort, mode, cwd, workspace, append_system_prompt } = settings;
    let mut new = NewSession {
        provider_id: provider,
        model_id: model,
        effort,
        append_system_prompt,
        track_unread,
        ..NewSession::default()
    };
    if let Some(name) = workspace {
        let folder = projects::live_workspace(&projects::list(client).await?, &name)?.folder.clone();
        new.cwd = folder.path;
        new.workspace_id = Some(folder.id);
    } else {
        new.cwd = absolute(cwd.as_deref().unwrap_or(".".as_ref()))?.into();
    }
    new.permission_mode = chosen_mode(mode, &new.cwd)?;
    client.submit("/sessions", &new).await
}
