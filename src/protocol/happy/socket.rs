//! One Socket.IO connection to the relay. The relay replays nothing, so each connection starts from what is stored.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use reqwest::Upgraded;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::Trouble;
use super::crypto::Cipher;
use super::packet::{self, Packet};
use super::relay::{self, Record, Relay};
use crate::util::json::{Lenient, merged};
use crate::util::time;

/// Twice what the relay takes in a frame.
const LARGEST_FRAME: usize = 2 << 20;
/// There is a connection for each session, and most frames are short.
const READ_BUFFER: usize = 4 << 10;
const COMMANDS_QUEUED: usize = 16;
/// The relay pings every 15 s.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(15);
/// How often a write is tried while the phone's come first.
const WRITE_TRIES: usize = 3;

/// What a connection is about. That decides which updates it gets.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Machine(&'a str),
    Session(&'a str),
}

/// A call from the phone.
pub struct Call {
    /// Without the id of the machine or the session.
    pub method: String,
    pub sealed: String,
    pub ack: u64,
}

pub enum Incoming {
    Call(Call),
    /// The session has a new message, from either side.
    Message {
        local_id: String,
    },
    Unreadable,
}

enum Command {
    Send(String),
    Ask { event: &'static str, argument: Value, answer: oneshot::Sender<Value> },
    Leave,
}

/// The way to send. Nothing is sent unless the connection's [`Wire`] is being run.
pub struct Socket(mpsc::Sender<Command>);

pub struct Wire {
    stream: WebSocketStream<Upgraded>,
    commands: mpsc::Receiver<Command>,
    /// Each as the argument that registers it.
    methods: Vec<Value>,
}

fn lost() -> Trouble {
    Trouble::Failed("the connection to the relay was lost".into())
}

fn silent() -> Trouble {
    Trouble::Failed("the relay does not answer".into())
}

/// Connects, and offers the phone these methods.
pub async fn connect(relay: &Relay, scope: Scope<'_>, methods: &[&str]) -> Result<(Socket, Wire), Trouble> {
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER)
        .max_frame_size(Some(LARGEST_FRAME))
        .max_message_size(Some(LARGEST_FRAME));
    let stream = WebSocketStream::from_raw_socket(relay.upgrade().await?, Role::Client, Some(config)).await;
    let (sender, commands) = mpsc::channel(COMMANDS_QUEUED);
    let mut wire = Wire { stream, commands, methods: Vec::new() };
    let (id, about) = match scope {
        Scope::Machine(id) => (id, json!({"clientType": "machine-scoped", "machineId": id})),
        Scope::Session(id) => (id, json!({"clientType": "session-scoped", "sessionId": id})),
    };
    let credentials = merged(about, json!({"token": relay.token(), "happyClient": relay::client_name()}));
    timeout(PATIENCE, wire.join(&credentials)).await.map_err(|_| silent())??;
    for method in methods {
        let method = json!({"method": format!("{id}:{method}")});
        wire.send(packet::event("rpc-register", &method, None)).await?;
        wire.methods.push(method);
    }
    Ok((Socket(sender), wire))
}

impl Wire {
    async fn send(&mut self, frame: String) -> Result<(), Trouble> {
        let sent = timeout(LONGEST_SILENCE, self.stream.send(Message::text(frame))).await;
        sent.map_err(|_| silent())?.map_err(|_| lost())
    }

    async fn join(&mut self, credentials: &Value) -> Result<(), Trouble> {
        loop {
            match next_packet(&mut self.stream).await? {
                Some(Packet::Open) => self.send(packet::join(credentials)).await?,
                Some(Packet::Admitted) => return Ok(()),
                Some(Packet::Refused) => return Err(Trouble::Refused),
                Some(Packet::Ping) => self.send(packet::PONG.into()).await?,
                _ => {}
            }
        }
    }

    /// Carries frames both ways. It ends well only after [`Socket::leave`].
    pub async fn run(mut self, mut receive: impl FnMut(Incoming)) -> Result<(), Trouble> {
        let mut awaited = HashMap::new();
        let mut next_ack = 0;
        let mut deadline = Instant::now() + LONGEST_SILENCE;
        loop {
            tokio::select! {
                command = self.commands.recv() => match command {
                    Some(Command::Send(frame)) => self.send(frame).await?,
                    Some(Command::Ask { event, argument, answer }) => {
                        awaited.insert(next_ack, answer);
                        self.send(packet::event(event, &argument, Some(next_ack))).await?;
                        next_ack += 1;
                    }
                    Some(Command::Leave) | None => return self.leave().await,
                },
                packet = timeout_at(deadline, next_packet(&mut self.stream)) => {
                    deadline = Instant::now() + LONGEST_SILENCE;
                    match packet.map_err(|_| silent())?? {
                        Some(Packet::Ping) => self.send(packet::PONG.into()).await?,
                        Some(Packet::Closed | Packet::Refused) => return Err(lost()),
                        Some(Packet::Ack { id, argument }) => {
                            if let Some(answer) = awaited.remove(&id) {
                                // Whoever asked may have given up.
                                let _ = answer.send(argument);
                            }
                        }
                        Some(Packet::Event { name, argument, ack }) => {
                            if let Some(incoming) = Incoming::of(&name, &argument, ack) {
                                receive(incoming);
                            }
                        }
                        Some(Packet::Open | Packet::Admitted) => {}
                        None => receive(Incoming::Unreadable),
                    }
                }
            }
        }
    }

    /// A Socket.IO server drops the events that arrive together with a leave. So this first withdraws the methods, and
    /// waits until the relay confirms that, and with it all that was sent before.
    async fn leave(mut self) -> Result<(), Trouble> {
        let methods = std::mem::take(&mut self.methods);
        for method in &methods {
            self.send(packet::event("rpc-unregister", method, None)).await?;
        }
        let mut unconfirmed = methods.len();
        let deadline = Instant::now() + PATIENCE;
        while unconfirmed > 0 {
            let packet = timeout_at(deadline, next_packet(&mut self.stream)).await.map_err(|_| silent())??;
            if matches!(packet, Some(Packet::Event { name, .. }) if name == "rpc-unregistered") {
                unconfirmed -= 1;
            }
        }
        self.send(packet::LEAVE.into()).await
    }
}

/// `None` for a frame that is no packet.
async fn next_packet(stream: &mut WebSocketStream<Upgraded>) -> Result<Option<Packet>, Trouble> {
    loop {
        return match stream.next().await {
            Some(Ok(Message::Text(frame))) => Ok(Packet::parse(&frame)),
            Some(Ok(Message::Ping(_) | Message::Pong(_))) => continue,
            Some(Ok(Message::Binary(_) | Message::Frame(_))) => Ok(None),
            Some(Err(Error::Capacity(_))) => Err(Trouble::TooLarge),
            Some(Ok(Message::Close(_)) | Err(_)) | None => Err(lost()),
        };
    }
}

impl Incoming {
    /// `None` for an event that is of no use here.
    fn of(event: &str, argument: &Value, ack: Option<u64>) -> Option<Self> {
        match event {
            "rpc-request" => Some(match (argument["method"].text().rsplit_once(':'), ack) {
                (Some((_, method)), Some(ack)) => {
                    Self::Call(Call { method: method.to_owned(), sealed: argument["params"].text().to_owned(), ack })
                }
                _ => Self::Unreadable,
            }),
            "update" if argument["body"]["t"] == "new-message" => {
                Some(Self::Message { local_id: argument["body"]["message"]["localId"].text().to_owned() })
            }
            _ => None,
        }
    }
}

impl Socket {
    async fn command(&self, command: Command) -> Result<(), Trouble> {
        self.0.send(command).await.map_err(|_| lost())
    }

    async fn emit(&self, event: &str, argument: Value) -> Result<(), Trouble> {
        self.command(Command::Send(packet::event(event, &argument, None))).await
    }

    async fn ask(&self, event: &'static str, argument: Value) -> Result<Value, Trouble> {
        let (answer, answered) = oneshot::channel();
        self.command(Command::Ask { event, argument, answer }).await?;
        timeout(PATIENCE, answered).await.map_err(|_| silent())?.map_err(|_| lost())
    }

    pub async fn answer(&self, call: &Call, cipher: &Cipher, answer: &Value) -> Result<(), Trouble> {
        self.command(Command::Send(packet::ack(call.ack, &cipher.seal(answer)))).await
    }

    pub async fn machine_alive(&self, machine: &str) -> Result<(), Trouble> {
        self.emit("machine-alive", json!({"machineId": machine, "time": time::now()})).await
    }

    pub async fn session_alive(&self, session: &str, is_working: bool) -> Result<(), Trouble> {
        self.emit("session-alive", json!({"sid": session, "time": time::now(), "thinking": is_working})).await
    }

    pub async fn session_end(&self, session: &str) -> Result<(), Trouble> {
        self.emit("session-end", json!({"sid": session, "time": time::now()})).await
    }

    /// Has the wire end, once all that was sent before has gone.
    pub async fn leave(&self) -> Result<(), Trouble> {
        self.command(Command::Leave).await
    }
}

/// A value that the relay keeps with a version, and that the phone may write too.
pub struct Versioned {
    event: &'static str,
    field: &'static str,
    /// What names the record in a write.
    address: Value,
    cipher: Cipher,
    version: u64,
    /// Null if there is none, or if it cannot be read.
    value: Value,
}

impl Versioned {
    /// A record's metadata and its state.
    pub fn of(scope: Scope, record: &Record, cipher: &Cipher) -> (Self, Self) {
        let (address, metadata_event, state_event, state_field) = match scope {
            Scope::Machine(id) => {
                (json!({"machineId": id}), "machine-update-metadata", "machine-update-state", "daemonState")
            }
            Scope::Session(id) => (json!({"sid": id}), "update-metadata", "update-state", "agentState"),
        };
        let new = |event, field, version, sealed: &str| Self {
            event,
            field,
            address: address.clone(),
            cipher: cipher.clone(),
            version,
            value: cipher.open(sealed).unwrap_or_default(),
        };
        (
            new(metadata_event, "metadata", record.metadata_version, &record.metadata),
            new(state_event, state_field, record.state_version, record.state.as_deref().unwrap_or_default()),
        )
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    /// Replaces the value with what `next` makes of it, unless that is the same.
    pub async fn update(&mut self, socket: &Socket, next: impl Fn(&Value) -> Value) -> Result<(), Trouble> {
        if next(&self.value) == self.value { Ok(()) } else { self.write(socket, next).await }
    }

    /// Writes in any case, and so also over a change of the phone's that is not known here yet.
    pub async fn write(&mut self, socket: &Socket, next: impl Fn(&Value) -> Value) -> Result<(), Trouble> {
        for _ in 0..WRITE_TRIES {
            let value = next(&self.value);
            let sealed = (!value.is_null()).then(|| self.cipher.seal(&value));
            let write = json!({self.field: sealed, "expectedVersion": self.version});
            let answer = socket.ask(self.event, merged(self.address.clone(), write)).await?;
            let Some(version) = answer["version"].as_u64() else { break };
            self.version = version;
            if answer["result"] == "success" {
                self.value = value;
                return Ok(());
            }
            self.value = self.cipher.open(answer[self.field].text()).unwrap_or_default();
        }
        Err(Trouble::Failed(format!("the relay has not taken the {}", self.field)))
    }
}
