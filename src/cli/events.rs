//! `events`, and following the live stream for other commands.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::StreamExt;
use hyper::body::Incoming;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sse_stream::SseStream;
use tokio::time::timeout;

use super::agents::list;
use super::client::Client;
use super::output::{self, DIM, PLAIN, styled, word};
use super::{launch, status};
use crate::config::Places;
use crate::platform::system;
use crate::wire::agents::AgentChanged;
use crate::wire::events::{self as types, Envelope, Hello, Update};
use crate::wire::plugins::Plugin;
use crate::wire::session_events::AgentEvent;
use crate::wire::supervisor::SupervisorChanged;
use crate::wire::workflows::{WorkflowAnswer, WorkflowCallChanged};

/// On a terminal, ages and countdowns move without any event.
const TICK: Duration = Duration::from_secs(1);
/// Events come in bursts, and one drawing serves a burst.
const BURST: Duration = Duration::from_millis(50);
const HOME_AND_CLEAR: &str = "\x1b[H\x1b[J";

pub struct Follower<'a> {
    client: &'a Client,
    frames: SseStream<Incoming>,
    cursor: Option<String>,
}

impl<'a> Follower<'a> {
    pub async fn open(client: &'a Client) -> Result<Self> {
        Ok(Self { client, frames: SseStream::new(client.stream("/events/live").await?), cursor: None })
    }

    pub async fn after(client: &'a Client, cursor: &str) -> Result<Self> {
        Ok(Self {
            client,
            frames: SseStream::new(client.stream(&format!("/events/live?after={cursor}")).await?),
            cursor: None,
        })
    }

    /// The next event, or `None` when the daemon is gone. A reader that was dropped for being slow resumes.
    pub async fn next(&mut self) -> Option<Envelope<Value>> {
        loop {
            let Some(Ok(frame)) = self.frames.next().await else {
                *self = Self::after(self.client, &self.cursor.take()?).await.ok()?;
                continue;
            };
            let Some(data) = frame.data else { continue };
            if let Ok(Update { cursor, event }) = serde_json::from_str(&data) {
                self.cursor = Some(cursor);
                return Some(event);
            }
            if let Ok(Hello { cursor, gap, .. }) = serde_json::from_str(&data) {
                self.cursor = Some(cursor);
                if gap {
                    eprintln!("Some events were missed.");
                }
            }
        }
    }
}

/// Shows what a route answers: once, or with `watch` again after each event.
pub async fn show<T: Serialize + DeserializeOwned>(
    places: &Places,
    client: &Client,
    route: &str,
    watch: bool,
    json: bool,
    draw: impl Fn(&T) -> String,
) -> Result<()> {
    let show = async |prefix: &str| {
        let answer: T = client.get(route).await?;
        if json { output::json(&answer) } else { output::print(format_args!("{prefix}{}", draw(&answer))) }
    };
    if !watch {
        return show("").await;
    }
    let in_place = !json && std::io::stdout().is_terminal();
    let mut follower = Follower::open(client).await?;
    let mut prefix = if in_place { HOME_AND_CLEAR } else { "" };
    loop {
        match show(prefix).await {
            Err(_) if Client::find(places)?.is_none() => break,
            shown => shown?,
        }
        if !system::has_reader(std::io::stdout()) {
            return Ok(());
        }
        prefix = if in_place { HOME_AND_CLEAR } else { "\n" };
        if let Ok(None) = timeout(if in_place { TICK } else { Duration::MAX }, follower.next()).await {
            break;
        }
        // The timeout is the usual way out, and a stream that has ended is noticed in the next round.
        let _ = timeout(BURST, async { while follower.next().await.is_some() {} }).await;
    }
    stream_ended(places)
}

/// The end of a stream is a failure only if the daemon died.
pub fn stream_ended(places: &Places) -> Result<()> {
    if places.socket_pointer().exists() && Client::find(places)?.is_none() {
        bail!("the daemon died. `mainstay start` starts it again");
    }
    Ok(())
}

pub async fn run(places: &Places, json: bool) -> Result<()> {
    let client = launch::daemon(places)?;
    let mut follower = Follower::open(&client).await?;
    while let Some(event) = follower.next().await {
        if json {
            output::json(&event)?
        } else {
            output::print(line(&event))?
        }
        if !system::has_reader(std::io::stdout()) {
            return Ok(());
        }
    }
    stream_ended(places)
}

pub fn line(event: &Envelope<Value>) -> String {
    let at = jiff::Timestamp::from_millisecond(event.created_at.cast_signed()).unwrap_or_default();
    let at = at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%H:%M:%S%.3f").to_string();
    format!("{}  {DIM}{:18}{DIM:#}  {}\n", styled(DIM, at), event.r#type, summary(event))
}

fn summary(event: &Envelope<Value>) -> String {
    if let Some(change) = event.data_of(types::SUPERVISOR_CHANGED) {
        return match change {
            SupervisorChanged::Child { child } => status::summary(&child),
            SupervisorChanged::Removed { removed } => styled(PLAIN, format!("{removed} removed")),
        };
    }
    if let Some(change) = event.data_of(types::PLUGINS_CHANGED) {
        let describe = |plugin: &Plugin| format!("{} {}", plugin.folder, plugin.status);
        let plugins: Vec<_> = change.catalog.plugins.iter().map(describe).collect();
        return styled(PLAIN, if plugins.is_empty() { "no plugins".to_owned() } else { plugins.join(", ") });
    }
    if let Some(change) = event.data_of(types::PROBLEMS_CHANGED) {
        let added = change.added.iter().map(|problem| format!("new: {problem}"));
        let removed = change.removed.iter().map(|problem| format!("over: {problem}"));
        return styled(PLAIN, crate::util::text::one_line(&added.chain(removed).collect::<Vec<_>>().join(" ")));
    }
    if let Some(change) = event.data_of(types::AGENT_CHANGED) {
        return agent_summary(change);
    }
    if let Some(id) = event.session_id.as_ref().or(event.workspace_id.as_ref()).or(event.project_id.as_ref()) {
        return format!("{} {}", styled(DIM, id), styled(PLAIN, session_detail(event).unwrap_or_default()));
    }
    match workflow_detail(event) {
        Some((id, detail)) => format!("{} {}", styled(DIM, id), styled(PLAIN, detail)),
        None => styled(PLAIN, ""),
    }
}

fn agent_summary(change: AgentChanged) -> String {
    match change {
        AgentChanged::Agent(agent) => {
            let (style, state) = list::state(&agent);
            let kind = styled(list::brand(&agent), &agent.kind);
            let session = styled(PLAIN, &agent.session_id);
            format!("{kind} {session} {} {}", styled(style, state), styled(DIM, list::note(&agent)))
        }
        AgentChanged::Removed(removed) => styled(PLAIN, format!("{} removed", removed.session_id)),
    }
}

fn session_detail(event: &Envelope<Value>) -> Option<String> {
    if let Some(change) = event.data_of(types::SESSION_STATUS_CHANGED) {
        return Some(word(change.status));
    }
    if let Some(change) = event.data_of(types::SESSION_TITLE_CHANGED) {
        return Some(change.title);
    }
    if let Some(resolved) = event.data_of(types::USER_INPUT_RESOLVED) {
        return Some(word(resolved.status));
    }
    if let Some(step) = event.data_of(types::AGENT_EVENT) {
        return Some(step_name(&step.event).to_owned());
    }
    if let Some(change) = event.data_of(types::SESSION_ACTIVITY_CHANGED) {
        return Some(change.activity.label);
    }
    event.data_of(types::RUN_ERROR).map(|failure| failure.error_message)
}

fn step_name(step: &AgentEvent) -> &'static str {
    match step {
        AgentEvent::InferenceIterationStart { .. } => "inference_iteration_start",
        AgentEvent::TextDelta(_) => "text_delta",
        AgentEvent::ThinkingDelta(_) => "thinking_delta",
        AgentEvent::PermissionReview(_) => "permission_review",
        AgentEvent::ContextCompactionStarted { .. } => "context_compaction_started",
        AgentEvent::ContextCompactionFinished { .. } => "context_compaction_finished",
    }
}

/// The workflow's id, and what has happened in it.
fn workflow_detail(event: &Envelope<Value>) -> Option<(String, String)> {
    if let Some(WorkflowAnswer { workflow }) = event.data_of(types::WORKFLOW_CHANGED) {
        return Some((workflow.id, word(workflow.status)));
    }
    if let Some(WorkflowCallChanged { workflow_id, call }) = event.data_of(types::WORKFLOW_CALL) {
        return Some((workflow_id, format!("{} {}", call.label, word(call.status))));
    }
    event.data_of(types::WORKFLOW_LOG).map(|logged| (logged.workflow_id, logged.line.text))
}
