//! A plugin's part in sessions: its hook on the system prompt, and its subscription to traces.

use std::time::Duration;

use actix::prelude::*;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use serde::Serialize;
use tokio::sync::{broadcast, oneshot};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Plugin, Rewrite, event_line};
use crate::actors::directory::Snapshot;
use crate::actors::outbox::{Drain, Outbox};
use crate::actors::unique;
use crate::util::refusal::{Refusable, Refusal, require};

const EACH_HOOK: Duration = Duration::from_secs(2);
const ALL_HOOKS: Duration = Duration::from_secs(5);
const PROMPT_LIMIT: usize = 256 << 10;
const BACKLOG_LIMIT: usize = 8 << 20;

pub type Traces = BoxStream<'static, Bytes>;

/// What a hook is given.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Prompts {
    system_prompt: String,
    user_prompt: String,
}

/// What a plugin reads on its hook's stream.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Event<'a> {
    SystemPrompt { call_id: &'a str, input: &'a Prompts },
}

pub(super) struct Hook {
    id: String,
    stream: Option<Outbox>,
    calls: Vec<(String, oneshot::Sender<String>)>,
}

pub(super) struct Tracing {
    id: String,
    /// Cancelled when the stream has closed, and to close it.
    over: CancellationToken,
    is_attached: bool,
    _ends: DropGuard,
}

/// Passes a system prompt through every plugin's hook. One that is slow or fails changes nothing.
pub async fn rewrite(snapshot: &Snapshot, mut system_prompt: String, user_prompt: &str) -> String {
    let deadline = Instant::now() + ALL_HOOKS;
    for hook in snapshot.hooks.values() {
        if system_prompt.len() + user_prompt.len() > PROMPT_LIMIT || Instant::now() >= deadline {
            break;
        }
        let (answer, answered) = oneshot::channel();
        let prompts = Prompts { system_prompt: system_prompt.clone(), user_prompt: user_prompt.to_owned() };
        hook.do_send(Rewrite { prompts, answer });
        if let Ok(Ok(replacement)) = timeout_at(deadline.min(Instant::now() + EACH_HOOK), answered).await {
            system_prompt = replacement;
        }
    }
    system_prompt
}

impl Plugin {
    pub(super) fn ask_hook(&mut self, input: &Prompts, answer: oneshot::Sender<String>) {
        let Some(Hook { stream: Some(stream), calls, .. }) = &mut self.hook else { return };
        let id = unique().to_string();
        let event = event_line(&Event::SystemPrompt { call_id: &id, input });
        calls.retain(|(_, answer)| !answer.is_closed());
        if event.len() < super::EVENT_LIMIT && stream.push(event).is_ok() {
            calls.push((id, answer));
        }
    }

    pub(super) fn has_hook_calls(&self) -> bool {
        self.hook.iter().flat_map(|hook| &hook.calls).any(|(_, answer)| !answer.is_closed())
    }

    pub(super) fn has_hook(&self) -> bool {
        self.hook.as_ref().is_some_and(|hook| hook.stream.is_some())
    }

    fn hook(&mut self, id: &str) -> Refusable<&mut Hook> {
        self.hook.as_mut().filter(|hook| hook.id == id).ok_or_else(|| Refusal::unknown("hook", id))
    }

    pub(super) fn register_hook(&mut self) -> Refusable<String> {
        self.require_starting("A hook")?;
        require!(self.hook.is_none(), Conflict, "The plugin has a system-prompt hook already.");
        Ok(self.hook.insert(Hook { id: unique().to_string(), stream: None, calls: Vec::new() }).id.clone())
    }

    pub(super) fn attach_hook(&mut self, id: &str, ctx: &mut Context<Self>) -> Refusable<Drain> {
        self.hook(id)?;
        self.require_starting("A hook")?;
        require!(!self.has_hook(), Conflict, "That registration's stream is open already.");
        let (outbox, drain) = Outbox::new(BACKLOG_LIMIT);
        self.hook(id)?.stream = Some(outbox.clone());
        self.depend_on(outbox, "its system-prompt hook".into(), ctx);
        Ok(drain)
    }

    pub(super) fn complete_hook(&mut self, id: &str, call: &str, replacement: Option<String>) -> Refusable {
        let waiting = self.hook(id)?.calls.extract_if(.., |(id, _)| id == call).find(|(_, answer)| !answer.is_closed());
        let (_, answer) =
            waiting.ok_or_else(|| Refusal::Conflict("That call is no longer waiting for a result.".into()))?;
        if let Some(text) = replacement.filter(|text| text.len() <= PROMPT_LIMIT) {
            // The session was seen to be waiting just above.
            let _ = answer.send(text);
        }
        Ok(())
    }

    pub(super) fn unregister_hook(&mut self, id: &str, ctx: &mut Context<Self>) {
        match self.hook(id).map(|hook| hook.stream.is_some()) {
            Ok(true) => self.close_for_good("its system-prompt hook", ctx),
            Ok(false) => self.hook = None,
            Err(_) => {}
        }
    }

    pub(super) fn subscribe_to_traces(&mut self) -> Refusable<String> {
        require!(
            self.tracing.as_ref().is_none_or(|tracing| tracing.over.is_cancelled()),
            Conflict,
            "The plugin has a tracing subscription already."
        );
        let over = CancellationToken::new();
        let tracing = Tracing { id: unique().to_string(), _ends: over.clone().drop_guard(), over, is_attached: false };
        Ok(self.tracing.insert(tracing).id.clone())
    }

    /// The channel drops the oldest events of a reader that falls behind, so no session waits for one.
    pub(super) fn attach_traces(&mut self, id: &str) -> Refusable<Traces> {
        let tracing = self.tracing.as_mut().filter(|tracing| tracing.id == id && !tracing.over.is_cancelled());
        let tracing = tracing.ok_or_else(|| Refusal::unknown("tracing subscription", id))?;
        require!(!tracing.is_attached, Conflict, "That registration's stream is open already.");
        tracing.is_attached = true;
        let reader = (self.installation.host.services.traces.subscribe(), tracing.over.clone().drop_guard());
        Ok(Box::pin(futures_util::stream::unfold(reader, |(mut traces, open)| async {
            loop {
                match open.token().run_until_cancelled(traces.recv()).await? {
                    Err(broadcast::error::RecvError::Lagged(_)) => {}
                    event => return Some((event.ok()?, (traces, open))),
                }
            }
        })))
    }

    pub(super) fn unsubscribe_from_traces(&mut self, id: &str) {
        self.tracing.take_if(|tracing| tracing.id == id);
    }
}
