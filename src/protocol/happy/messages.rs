//! The plaintext of messages and calls, as the app reads and writes it. The app drops what it cannot read without a word.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::util::json::Lenient;
use crate::util::time::Millis;

/// The app offers pickers and honours `capabilities` only for a client that has Rig's name.
pub const CLIENT_ID: &str = "rig";

/// One item of a transcript.
#[derive(Serialize)]
pub struct Envelope {
    /// The app shows an id once.
    pub id: String,
    /// The app orders by this.
    pub time: Millis,
    #[serde(flatten)]
    pub author: Author,
    #[serde(rename = "ev")]
    pub event: Event,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Author {
    User,
    Agent {
        turn: String,
        /// The `sessionSubagent` of the card in which this is nested.
        #[serde(skip_serializing_if = "Option::is_none")]
        subagent: Option<String>,
    },
}

#[derive(Serialize)]
#[serde(tag = "t", rename_all = "kebab-case")]
pub enum Event {
    Text {
        text: String,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        thinking: bool,
    },
    /// A remark that is not the agent's own. The app has no other way to show a failure.
    Service {
        text: String,
    },
    ToolCallStart {
        call: String,
        name: String,
        title: String,
        description: String,
        args: Map<String, Value>,
    },
    ToolCallEnd {
        call: String,
    },
    TurnStart,
    TurnEnd {
        status: TurnStatus,
    },
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TurnStatus {
    Completed,
    Failed,
    Cancelled,
}

/// The app takes `input_tokens` for the size of the context.
#[derive(Serialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_window: Option<u64>,
}

impl Envelope {
    pub fn record(&self, local_id: &str) -> Value {
        json!({"role": "session", "content": self, "localId": local_id, "meta": {"sentFrom": CLIENT_ID}})
    }
}

/// An envelope cannot carry a call's output, but this older record can. It has to come before the call's end.
pub fn tool_output(id: &str, kind: &str, call: &str, output: &str, is_error: bool) -> Value {
    // The app knows only these.
    let provider = if matches!(kind, "codex" | "gemini" | "opencode") { kind } else { "claude" };
    let data = json!({"type": "tool-result", "id": id, "callId": call, "output": output, "isError": is_error});
    json!({"role": "agent", "content": {"type": "acp", "provider": provider, "data": data}, "meta": {"sentFrom": CLIENT_ID}})
}

/// A stored message, as far as it concerns the daemon.
#[derive(Debug, PartialEq)]
pub enum Stored {
    /// One that the daemon has sent.
    Own,
    /// The reference of an attachment, which belongs to the next text.
    Image(String),
    Text(String, Picks),
}

/// What the app's pickers show. Every message has all of it, since there is no call to change any.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Picks {
    pub permission_mode: Option<String>,
    #[serde(alias = "modelId")]
    pub model: Option<String>,
    #[serde(alias = "providerId")]
    pub model_provider_id: Option<String>,
    pub effort: Option<String>,
}

impl Stored {
    /// `None` for one of an unknown kind.
    pub fn parse(record: &Value) -> Option<Self> {
        if record["meta"]["sentFrom"] == CLIENT_ID {
            return Some(Self::Own);
        }
        let text = |text: &Value| {
            Some(Self::Text(text.as_str()?.to_owned(), Picks::deserialize(&record["meta"]).unwrap_or_default()))
        };
        let content = &record["content"];
        if record["role"] == "user" && content["type"] == "text" {
            return text(&content["text"]);
        }
        let envelope = if content["type"] == "session" { &content["data"] } else { content };
        let event = &envelope["ev"];
        match (record["role"].text(), envelope["role"].text(), event["t"].text()) {
            ("session", "user", "text") => text(&event["text"]),
            ("session", "user", "file") => Some(Self::Image(event["ref"].as_str()?.to_owned())),
            _ => None,
        }
    }
}

/// The app does not say what an attachment is. These are the types that agents take.
pub fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

pub const SPAWN_METHOD: &str = "spawn-happy-session";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spawn {
    pub agent: String,
    pub directory: String,
    /// The app repeats it with each try.
    pub client_request_id: String,
    #[serde(default)]
    pub approved_new_directory_creation: bool,
    #[serde(flatten)]
    pub picks: Picks,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Spawned {
    Success { session_id: String },
    RequestToApproveDirectoryCreation { directory: String },
    Pending { client_request_id: String, retry_after_ms: u64 },
    Error { error_message: String },
}

/// All that the phone can call in a session. Happy's methods for files and the shell are left out, as they would act
/// with no review and leave no trace.
pub const SESSION_METHODS: [&str; 4] = ["abort", "communication", "permission", "killSession"];

pub enum SessionCall {
    Abort,
    Archive,
    Verdict(Verdict),
    Reply(Reply),
}

/// The app's wider buttons also send a mode or a list of tools. An answer here is for one call, so those are not read.
#[derive(Deserialize)]
pub struct Verdict {
    pub id: String,
    pub approved: bool,
}

#[derive(Deserialize)]
pub struct Reply {
    pub id: String,
    pub status: ReplyStatus,
    /// By the id of the question.
    #[serde(default)]
    pub answers: BTreeMap<String, Chosen>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReplyStatus {
    Answered,
    Cancelled,
}

#[derive(Deserialize)]
pub struct Chosen {
    #[serde(default)]
    pub options: Vec<String>,
    pub custom: Option<String>,
}

impl SessionCall {
    pub fn parse(method: &str, params: &Value) -> Option<Self> {
        // Nothing binds a bundle to its use, so the relay could pass any other off as one of the calls without params.
        let is_bare = params.as_object()?.keys().all(|key| key == "reason");
        match method {
            "abort" if is_bare => Some(Self::Abort),
            "killSession" if is_bare => Some(Self::Archive),
            "permission" => Verdict::deserialize(params).ok().map(Self::Verdict),
            "communication" => Reply::deserialize(params).ok().map(Self::Reply),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::vectors;
    use super::*;

    fn picks() -> Picks {
        let some = |text: &str| Some(text.to_owned());
        Picks {
            permission_mode: some("auto"),
            model: some("default"),
            model_provider_id: some("claude"),
            effort: some("default"),
        }
    }

    #[test]
    fn what_the_phone_sends_is_told_from_what_the_daemon_has_sent() {
        let shapes = vectors::shapes();
        let image = Stored::Image("sessions/SID/attachments/a.enc".into());
        assert_eq!(Stored::parse(&shapes["fromPhone"]["file"]), Some(image));
        assert_eq!(Stored::parse(&shapes["fromPhone"]["text"]), Some(Stored::Text("Go on".into(), picks())));
        for own in shapes["turn"].items().iter().chain([&shapes["toolOutput"]]) {
            assert_eq!(Stored::parse(own), Some(Stored::Own));
        }
        assert_eq!(Stored::parse(&shapes["droppedByTheApp"]["noTurn"]), None);
        assert_eq!(Spawn::deserialize(&shapes["spawnRequest"]).unwrap().picks, picks());
    }

    #[test]
    fn records_have_the_shapes_that_the_app_reads() {
        let shapes = vectors::shapes();
        let envelope = Envelope {
            id: "m6".into(),
            time: 1_700_000_000_006,
            author: Author::Agent { turn: "t1".into(), subagent: Some("sub1a2b3c".into()) },
            event: Event::Text { text: "A header is missing.".into(), thinking: false },
            usage: None,
        };
        assert_eq!(envelope.record("rig:m6"), shapes["turn"][6]);
        assert_eq!(tool_output("m4b", "qwen", "call1", "zlib.h: not found", true), shapes["toolOutput"]);
    }
}
