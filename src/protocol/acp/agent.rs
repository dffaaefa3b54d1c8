//! An agent that has been greeted, and the one session that is open in it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Peer;
use super::messages::{ContentBlock, OpenSession, PromptAnswer, SystemPrompt, Update};
use super::options::{self, Choice, DEFAULT, Options};
use super::work::{Work, WorkExtension};
use crate::config::mode::Mode;
use crate::protocol::mcp::jsonrpc::{self, Object};
use crate::util::json::Lenient;
use crate::util::time;

/// The names under which agents offer to compact their context.
const COMPACT_COMMANDS: [&str; 2] = ["compact", "compress"];
/// Agents list their commands just after a session has opened, or never.
const COMMANDS_PATIENCE: Duration = Duration::from_secs(1);

/// What an agent is told whenever a session is opened or set up.
pub struct Terms {
    pub servers: Vec<Value>,
    pub modes: BTreeMap<Mode, String>,
    pub meta: Option<Value>,
    pub work: Option<WorkExtension>,
    /// The lowest mode that this process can be held to. Below Auto, it must have been started to ask about everything.
    pub lowest_mode: Mode,
}

pub struct Agent {
    pub peer: Peer,
    terms: Terms,
    cwd: PathBuf,
    /// For each request that sets a session up.
    patience: Duration,
    state: Mutex<State>,
    /// Touched when the session gets its id or the agent lists its commands.
    news: watch::Sender<()>,
    /// Settings are changed by one caller at a time.
    configuring: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    /// The answer to `initialize`.
    greeting: Value,
    session: Option<String>,
    options: Options,
    /// The effort that the session began with, to go back to.
    first_effort: String,
    /// Whether the settings have been sent since the session was opened. Agents forget them in a crash.
    is_configured: bool,
    /// Unknown until the agent has listed its commands.
    compact_command: Option<Option<&'static str>>,
}

#[derive(Clone)]
pub struct Wanted {
    pub model: String,
    pub effort: Option<String>,
    pub mode: Mode,
}

impl Agent {
    pub fn new(peer: Peer, terms: Terms, cwd: PathBuf, patience: Duration) -> Self {
        Self {
            peer,
            terms,
            cwd,
            patience,
            state: Mutex::default(),
            news: watch::Sender::default(),
            configuring: tokio::sync::Mutex::default(),
        }
    }

    async fn ask(&self, method: &'static str, params: impl Serialize) -> Result<Value> {
        let late = || format!("The agent did not answer {method} within {}", time::seconds(self.patience));
        tokio::time::timeout(self.patience, self.peer.request(method, jsonrpc::raw(&params)))
            .await
            .with_context(late)?
    }

    pub async fn greet(&self) -> Result<()> {
        let capabilities = json!({"elicitation": {"form": {}}, "session": {"compaction": {}, "notices": {}}});
        let info = crate::protocol::mcp::protocol::identity();
        let params = json!({"protocolVersion": 1, "clientCapabilities": capabilities, "clientInfo": info});
        let greeting = self.ask("initialize", params).await?;
        let version = &greeting["protocolVersion"];
        ensure!(*version == 1, "The agent speaks version {version} of ACP, and Mainstay speaks version 1");
        self.state.lock().greeting = greeting;
        Ok(())
    }

    fn can(&self, pointer: &str) -> bool {
        self.state.lock().greeting.pointer(pointer).is_some_and(|value| value.is_object() || *value == true)
    }

    pub fn takes_system_prompt(&self) -> bool {
        self.can("/agentCapabilities/sessionCapabilities/systemPrompt")
    }

    pub fn can_be_held_to(&self, mode: Mode) -> bool {
        mode >= self.terms.lowest_mode
    }

    pub fn takes_images(&self) -> bool {
        self.can("/agentCapabilities/promptCapabilities/image")
    }

    pub fn takes_steering(&self) -> bool {
        self.can("/_meta/steering/supported")
    }

    pub fn session(&self) -> Option<String> {
        self.state.lock().session.clone()
    }

    pub fn options(&self) -> Options {
        self.state.lock().options.clone()
    }

    /// Waits until a session is open, and returns its id.
    pub async fn named(&self) -> String {
        // The sender is part of this agent, so the wait cannot fail.
        let _ = self.news.subscribe().wait_for(|()| self.session().is_some()).await;
        self.session().unwrap_or_default()
    }

    pub async fn compact_command(&self) -> Option<&'static str> {
        let known = || self.state.lock().compact_command;
        let mut news = self.news.subscribe();
        // An agent that lists no commands has none.
        let _ = tokio::time::timeout(COMMANDS_PATIENCE, news.wait_for(|()| known().is_some())).await;
        known().flatten().filter(|_| self.session().is_some())
    }

    /// Opens a new session, or the earlier one with this id, and returns its id.
    pub async fn open(&self, earlier: Option<&str>, instructions: &str) -> Result<String> {
        let has_system_prompt = self.takes_system_prompt() && !instructions.is_empty();
        let params = OpenSession {
            session_id: earlier,
            cwd: &self.cwd,
            mcp_servers: &self.terms.servers,
            system_prompt: has_system_prompt
                .then(|| SystemPrompt::Append { content: vec![ContentBlock::Text { text: instructions.to_owned() }] }),
            meta: self.terms.meta.as_ref(),
        };
        let method = match earlier {
            None => "session/new",
            Some(_) if self.can("/agentCapabilities/sessionCapabilities/resume") => "session/resume",
            Some(_) => {
                ensure!(self.can("/agentCapabilities/loadSession"), "The agent cannot load sessions");
                "session/load"
            }
        };
        let opened = self.ask(method, params).await?;
        let id = earlier.or(opened["sessionId"].as_str()).context("The agent did not name its new session")?;
        let mut state = self.state.lock();
        state.options.absorb(&opened);
        state.session = Some(id.to_owned());
        state.first_effort = state.options.effort.current.clone();
        drop(state);
        self.news.send_replace(());
        Ok(id.to_owned())
    }

    /// Takes note of an update about the agent's own state.
    pub fn take_update(&self, update: &Update) {
        match update {
            Update::Options(options) => self.state.lock().options.absorb(options),
            Update::Commands { available_commands } => {
                let is_offered = |name: &&str| {
                    available_commands.iter().flatten().any(|command| command.name.as_deref() == Some(name))
                };
                self.state.lock().compact_command = Some(COMPACT_COMMANDS.into_iter().find(is_offered));
                self.news.send_replace(());
            }
            _ => {}
        }
    }

    pub fn read_work(&self, method: &str, params: &Value) -> Option<Work> {
        (self.terms.work?.read)(method, params)
    }

    pub fn is_being_configured(&self) -> bool {
        self.configuring.try_lock().is_err()
    }

    /// The model goes first, since the other choices depend on it.
    pub async fn configure(&self, Wanted { model, effort, mode }: &Wanted) -> Result<()> {
        ensure!(
            self.can_be_held_to(*mode),
            "The agent was started with allow rules of its own, which {mode} overrides only in a new process. \
             The next message starts one"
        );
        let _turn = self.configuring.lock().await;
        let offered = self.options().model;
        options::require("model", model, offered.ids())?;
        self.set(|options| &mut options.model, ("session/set_model", "modelId"), &[model, &offered.current]).await?;

        let effort = effort.as_deref().unwrap_or(DEFAULT);
        let first = self.state.lock().first_effort.clone();
        options::require("effort", effort, self.options().effort.ids())?;
        self.set(|options| &mut options.effort, ("session/set_config_option", "value"), &[effort, &first]).await?;

        let offered = self.options().mode;
        let mapped = self.terms.modes.get(mode).map(String::as_str);
        ensure!(
            mapped.is_none_or(|mapped| offered.has(mapped)),
            "The agent does not offer the mode {:?}, which its manifest names for {mode}",
            mapped.unwrap_or_default()
        );
        let own = mode.to_string();
        let hyphenated = own.replace('_', "-");
        let names = [mapped.unwrap_or(&own), &hyphenated, DEFAULT];
        self.set(|options| &mut options.mode, ("session/set_mode", "modeId"), &names).await?;
        self.state.lock().is_configured = true;
        Ok(())
    }

    /// Sets the first of the values that is on offer. `older` is the method for an agent without configuration options.
    async fn set(
        &self,
        which: fn(&mut Options) -> &mut Choice,
        older: (&'static str, &str),
        values: &[&str],
    ) -> Result<()> {
        let choice = which(&mut self.state.lock().options).clone();
        let Some(&value) = values.iter().find(|value| choice.has(value)) else { return Ok(()) };
        if choice.current == value && self.state.lock().is_configured {
            return Ok(());
        }
        let (method, params) = match choice.option {
            Some(id) => ("session/set_config_option", self.params().with("configId", id).with("value", value)),
            None => (older.0, self.params().with(older.1, value)),
        };
        let answer = self.ask(method, params).await.with_context(|| format!("Cannot choose {value:?}"))?;
        let options = &mut self.state.lock().options;
        which(options).current = value.to_owned();
        options.absorb(&answer);
        Ok(())
    }

    /// The start of the params of any request about the open session.
    fn params(&self) -> Object {
        Object::default().with("sessionId", self.session())
    }

    /// Sent at once. The answer comes when the turn is over.
    pub fn prompt(&self, blocks: Vec<ContentBlock>) -> impl Future<Output = Result<PromptAnswer>> + use<> {
        let answer = self.peer.request("session/prompt", jsonrpc::raw(&self.params().with("prompt", blocks)));
        async { Ok(PromptAnswer::read(&answer.await?)) }
    }

    /// Adds to the turn that is under way, and says whether there still was one. `None` if the agent did not say.
    pub async fn steer(&self, blocks: Vec<ContentBlock>) -> Option<bool> {
        if self.peer.is_closed() {
            return Some(false);
        }
        let meta = json!({"steering": {"idleBehavior": "promptRequired"}});
        match self.ask("_session/steering", self.params().with("prompt", blocks).with("_meta", meta)).await {
            Ok(answer) => Some(matches!(answer["outcome"].text(), "injected" | "startedNewTurn")),
            Err(error) if self.is_unanswered(&error) => None,
            Err(_) => Some(false),
        }
    }

    /// Whether a request failed by a timeout or the agent's end, and not by its refusal.
    pub fn is_unanswered(&self, error: &anyhow::Error) -> bool {
        self.peer.is_closed() || error.is::<tokio::time::error::Elapsed>()
    }

    pub fn cancel(&self) {
        self.peer.notify("session/cancel", self.params());
    }
}
