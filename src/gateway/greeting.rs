//! What Mainstay says of itself in `initialize` and `server/discover`.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use super::Exchange;
use super::methods::is_own;
use crate::actors::calls::Caller;
use crate::actors::directory::{Kind, Provider};
use crate::domain::skills::{Skill, index};
use crate::protocol::mcp::catalog::{Catalog, List};
use crate::protocol::mcp::jsonrpc::{self, Error, Object, Outcome};
use crate::protocol::mcp::protocol::{self, Era, LEGACY, MODERN, meta};
use crate::util::text;

/// Claude passes on this much of the instructions, and others more.
const INSTRUCTIONS_ROOM: usize = 4096;
/// Codex passes on this much of the first line, and then repeats all of it with every tool.
const CODEX_ROOM: usize = 250;
/// The clients that are known to send `initialize` once `server/discover` is refused. Another may speak nothing older.
const FALLING_BACK: [&str; 2] = ["claude-code", "codex-mcp-client"];
const ABOUT_SKILLS: &str = "Before a task that a skill covers, call read_skill with its name and follow it. Skills:";
const ABOUT_COMPACT: &str = "Find tools with search_tools and run them, read_skill too, with call_tool. ";

/// What a legacy client said in `initialize`.
pub struct Greeting {
    pub caller: Arc<Caller>,
    /// The revision that was agreed on.
    pub version: &'static str,
    pub info: Option<Object>,
    /// From `logging/setLevel`.
    pub log_level: Cell<Option<usize>>,
}

impl Exchange<'_> {
    pub(super) async fn initialize(&self, params: Object) -> Outcome {
        let asked: String = params
            .get("protocolVersion")
            .ok_or_else(|| Error::invalid_params("initialize needs a protocolVersion."))?;
        let caller = self.client.caller(self.client.id, params.get("capabilities").unwrap_or_default());
        let version = LEGACY.into_iter().find(|version| *version == asked).unwrap_or(LEGACY[0]);
        self.client.view.visit.introduce(|| params.get("clientInfo"));
        // Before any wait, since a client may send its next request without waiting for this answer.
        self.client.greeted(Rc::new(Greeting {
            caller,
            version,
            info: params.get("clientInfo"),
            log_level: Cell::default(),
        }));
        let about = self.introduce(params.get("clientInfo")).await;
        self.client.announced.set(self.client.first_fingerprints());
        Ok(describe(Object::default().with("protocolVersion", version).with("serverInfo", &about.info), about))
    }

    pub(super) async fn discover(&self) -> Outcome {
        let refusal = || Err(Error::unknown_method("server/discover"));
        // Any stored catalog tells the server's era. A server that must start is then greeted with the `initialize`.
        self.client.view.recalled().await;
        if self.is_better_off_with_initialize() {
            return refusal();
        }
        let about = self.introduce(self.meta.get(meta::CLIENT)).await;
        if self.is_better_off_with_initialize() {
            return refusal();
        }
        let fields = Object::default().with("supportedVersions", [MODERN]);
        Ok(describe(fields.with("_meta", Object::default().with(meta::SERVER, &about.info)), about))
    }

    /// A legacy server of one client would refuse the probe itself. If Mainstay does too, the two speak the revision
    /// that they would without it, in which the server can ask for roots and send notifications outside any call.
    fn is_better_off_with_initialize(&self) -> bool {
        let name = self.meta.get::<Object>(meta::CLIENT).and_then(|info| info.get::<String>("name"));
        let is_legacy =
            |provider: &Provider| provider.offer().is_some_and(|offer| offer.about.era == Some(Era::Legacy));
        self.client.view.stood_in_for().is_some_and(|provider| is_own(&provider) && is_legacy(&provider))
            && name.is_some_and(|name| FALLING_BACK.contains(&name.as_str()))
    }

    async fn introduce(&self, client: Option<Object>) -> Catalog {
        let view = &self.client.view;
        let info = Object::parse(&jsonrpc::raw(&protocol::identity())).unwrap_or_default();
        let mut about = Catalog { info, capabilities: own_capabilities(), ..Catalog::default() };
        if view.only().is_none() {
            let is_codex =
                client.and_then(|info| info.get::<String>("name")).is_some_and(|name| name.starts_with("codex"));
            about.instructions = Some(self.instructions(if is_codex { CODEX_ROOM } else { INSTRUCTIONS_ROOM }).await);
            return about;
        }
        view.settled(|_| true).await;
        // Of a server that has never started nothing is known, so everything stays possible.
        let Some(offer) = view.stood_in_for().and_then(|provider| provider.offer().cloned()) else { return about };
        let mut own = offer.about.clone();
        for (key, value) in about.info.iter() {
            own.info.set_default(key, value);
        }
        own.capabilities.set_default("tools", Object::default());
        // A new generation or a changed entry can change any list, whatever the server says of itself.
        for capability in List::ALL.map(List::capability) {
            if let Some(flags) = own.capabilities.get::<Object>(capability) {
                own.capabilities.set(capability, flags.with("listChanged", true));
            }
        }
        own
    }

    /// The skills first, and then the instructions of as many servers as fit whole.
    async fn instructions(&self, room: usize) -> String {
        let view = &self.client.view;
        let snapshot = view.settled(|provider| matches!(provider.kind, Kind::Plugin(_))).await;
        let mut text = format!("{}{ABOUT_SKILLS}", if self.client.compact { ABOUT_COMPACT } else { "" });
        let with_index = move |skills: Vec<Skill>| {
            // The first line is all that some agents pass on, so it has the names, and the descriptions follow.
            text += &index::names(&skills, CODEX_ROOM - text.len());
            text += &index::described(&skills, room - text.len()).unwrap_or_default();
            text
        };
        let mut text = self.with_skills(with_index).await;
        for provider in view.providers(&snapshot).filter(|provider| provider.is_listed()) {
            let own = provider.offer().and_then(|offer| offer.about.instructions.as_deref());
            let section =
                own.map(|own| format!("\n\nAbout the tools of {}:\n{}", provider.name, own.trim())).unwrap_or_default();
            if text::utf16_len(&text) + text::utf16_len(&section) <= room {
                text += &section;
            }
        }
        text
    }
}

fn own_capabilities() -> Object {
    let changing = Object::default().with("listChanged", true);
    Object::default()
        .with("tools", &changing)
        .with("prompts", &changing)
        .with("resources", changing.with("subscribe", true))
        .with("completions", Object::default())
        .with("logging", Object::default())
}

fn describe(mut fields: Object, about: Catalog) -> jsonrpc::Raw {
    fields.set("capabilities", about.capabilities);
    if let Some(instructions) = about.instructions {
        fields.set("instructions", instructions);
    }
    jsonrpc::raw(&fields)
}
