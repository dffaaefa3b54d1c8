//! One request: which generation of the protocol it is in, who is asking, and how its answer is dressed.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::Client;
use super::methods::EMPTY_LIST;
use crate::actors::calls::Caller;
use crate::actors::outbox::Outbox;
use crate::actors::record::Recording;
use crate::actors::unique;
use crate::protocol::mcp::jsonrpc::{self, Error, Object, Outcome, Raw};
use crate::protocol::mcp::protocol::{self, Era, code, meta};

const LOG_LEVELS: [&str; 8] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

pub struct Exchange<'a> {
    pub(super) client: &'a Rc<Client>,
    pub(super) id: &'a Raw,
    pub(super) era: Era,
    pub(super) caller: Arc<Caller>,
    pub(super) meta: Object,
    /// For what belongs to this request and comes before its answer.
    pub(super) outbox: Outbox,
    /// Set while it is a call that is under way.
    pub(super) recording: RefCell<Option<Recording>>,
}

/// A log level's place in the order of severity.
pub(super) fn severity(level: &str) -> Option<usize> {
    LOG_LEVELS.iter().position(|known| *known == level)
}

impl<'a> Exchange<'a> {
    pub(super) async fn answer(
        client: &'a Rc<Client>,
        id: &'a Raw,
        method: &str,
        mut params: Object,
        outbox: Outbox,
    ) -> Outcome {
        let keys = params.remove("_meta").and_then(|keys| Object::parse(&keys)).unwrap_or_default();
        let is_modern = keys.has(meta::VERSION) && method != "initialize" || method == "server/discover";
        let exchange =
            if is_modern { Self::modern(client, id, keys, outbox)? } else { Self::legacy(client, id, keys, outbox) };
        let outcome = exchange.dispatch(method, params).await;
        if is_modern { dress_modern(method, outcome) } else { outcome }
    }

    /// For a caller that does not speak MCP, and so gets nothing but the result.
    pub fn plain(client: &'a Rc<Client>, id: &'a Raw) -> Self {
        Self::legacy(client, id, Object::default(), Outbox::new(0).0)
    }

    fn legacy(client: &'a Rc<Client>, id: &'a Raw, mut keys: Object, outbox: Outbox) -> Self {
        let greeting = client.greeting();
        if let Some(level) = greeting.as_ref().and_then(|greeting| greeting.log_level.get()) {
            keys.set(meta::LOG_LEVEL, LOG_LEVELS[level]);
        }
        let caller = greeting.map_or_else(|| caller(client, Object::default()), |greeting| greeting.caller.clone());
        Self { client, id, era: Era::Legacy, caller, meta: keys, outbox, recording: RefCell::default() }
    }

    fn modern(client: &'a Rc<Client>, id: &'a Raw, keys: Object, outbox: Outbox) -> Result<Self, Error> {
        let capabilities = protocol::modern_capabilities(&keys)?;
        client.view.visit.introduce(|| keys.get(meta::CLIENT));
        client.note_modern_capabilities(&capabilities, &keys);
        Ok(Self {
            client,
            id,
            era: Era::Modern,
            caller: caller(client, capabilities),
            meta: keys,
            outbox,
            recording: RefCell::default(),
        })
    }

    /// Passes on a notification that a server sent about this request.
    pub(super) fn notify(&self, method: &str, mut params: Object) {
        match method {
            "notifications/progress" => match self.meta.raw(meta::PROGRESS) {
                Some(token) => params.set(meta::PROGRESS, token),
                None => return,
            },
            "notifications/message" => {
                // A modern client gets no log unless it asks; a legacy one gets all until it does.
                let least = self.meta.get::<String>(meta::LOG_LEVEL).and_then(|level| severity(&level));
                let least = least.or((self.era == Era::Legacy).then_some(0));
                if least.is_none() || params.get::<String>("level").and_then(|level| severity(&level)) < least {
                    return;
                }
            }
            _ => {}
        }
        // A client that has gone, or is past its limit, does without.
        let _ = self.outbox.push(jsonrpc::notification(method, params));
    }
}

fn caller(client: &Client, capabilities: Object) -> Arc<Caller> {
    client.caller(if client.session_name().is_empty() { unique() } else { client.id }, capabilities)
}

/// Adds what the modern revision requires of a result, where a legacy server or we ourselves left it out.
fn dress_modern(method: &str, outcome: Outcome) -> Outcome {
    let result = outcome.map_err(|error| match error.code() {
        code::LEGACY_RESOURCE_NOT_FOUND if method == "resources/read" => error.with_code(Error::INVALID_PARAMS),
        _ => error,
    })?;
    let Some(mut fields) = Object::parse(&result) else { return Ok(result) };
    fields.set_default("resultType", "complete");
    let is_cacheable = method.ends_with("/list") || matches!(method, "resources/read" | "server/discover");
    if is_cacheable && fields.get::<&str>("resultType") == Some("complete") {
        fields.set_default("ttlMs", 0);
        fields.set_default("cacheScope", "private");
    }
    Ok(jsonrpc::raw(&fields))
}

/// Takes out of a modern server's result what a legacy client would refuse.
pub(super) fn dress_legacy(mut fields: Object) -> Raw {
    for key in ["resultType", "ttlMs", "cacheScope"] {
        fields.remove(key);
    }
    if let Some(value) = fields.raw("structuredContent").filter(|value| !value.get().starts_with('{')) {
        let wrapped = Object::default().with("result", value);
        fields.set_default("content", EMPTY_LIST);
        fields.set("structuredContent", wrapped);
    }
    jsonrpc::raw(&fields)
}
