//! JSON-RPC with an agent, over its stdin and stdout.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::{mpsc, oneshot};
use tokio_util::codec::FramedRead;
use tokio_util::sync::CancellationToken;

use super::messages::Update;
use crate::protocol::mcp::framing::{Line, Lines, MESSAGE_LIMIT};
use crate::protocol::mcp::jsonrpc::{self, Error, Raw};
use crate::util::json::Lenient;
use crate::util::text;

/// Messages that may wait for an agent that is not reading.
const MOST_UNSENT: usize = 1024;

#[derive(Clone)]
pub struct Peer(Arc<Mutex<State>>);

struct State {
    /// The way to its stdin, or why there is none any more.
    stdin: Result<mpsc::Sender<Vec<u8>>, String>,
    closed: CancellationToken,
    last_id: u64,
    waiting: HashMap<u64, oneshot::Sender<Result<Value>>>,
}

pub struct Inbound {
    peer: Peer,
    lines: FramedRead<pipe::Receiver, Lines>,
}

pub enum Incoming {
    /// The `update` of a `session/update`, and the session that it is about.
    Update {
        session: String,
        update: Update,
    },
    Request {
        id: Value,
        method: String,
        params: Value,
    },
    /// The agent no longer wants the answer to its request with this id.
    Withdrawal(Value),
    /// Any other one.
    Notification {
        method: String,
        params: Value,
    },
    /// A line that is no message.
    Junk(String),
}

impl Peer {
    pub fn connect(mut stdin: pipe::Sender, stdout: pipe::Receiver) -> (Self, Inbound) {
        let (sender, mut unsent) = mpsc::channel::<Vec<u8>>(MOST_UNSENT);
        tokio::spawn(async move {
            while let Some(line) = unsent.recv().await
                && stdin.write_all(&line).await.is_ok()
            {}
        });
        let state = State { stdin: Ok(sender), closed: CancellationToken::new(), last_id: 0, waiting: HashMap::new() };
        let peer = Self(Arc::new(Mutex::new(state)));
        (peer.clone(), Inbound { peer, lines: FramedRead::new(stdout, Lines::default()) })
    }

    /// The request is sent at once, whether or not its answer is awaited.
    pub fn request(&self, method: &'static str, params: Raw) -> impl Future<Output = Result<Value>> + use<> {
        let (answer, answered) = oneshot::channel();
        let mut state = self.0.lock();
        state.last_id += 1;
        let id = state.last_id;
        let sent = state.send(jsonrpc::request(id, method, params));
        if sent.is_ok() {
            state.waiting.insert(id, answer);
        }
        async {
            sent?;
            answered.await?
        }
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        self.send_unanswered(jsonrpc::notification(method, params));
    }

    pub fn respond(&self, id: &Value, outcome: Result<Raw, Error>) {
        self.send_unanswered(jsonrpc::response(id, &outcome));
    }

    fn send_unanswered(&self, line: Vec<u8>) {
        // An agent that has ended, or does not read, fails the request that it owes an answer to.
        let _ = self.0.lock().send(line);
    }

    /// Closes its stdin. Open and later requests fail with this sentence.
    pub fn close(&self, why: &str) {
        let mut state = self.0.lock();
        if state.stdin.is_ok() {
            state.stdin = Err(why.to_owned());
            state.closed.cancel();
            for (_, answer) in state.waiting.drain() {
                // Whoever asked may have stopped waiting.
                let _ = answer.send(Err(anyhow!("{why}")));
            }
        }
    }

    /// Waits until it is closed, and says why that was.
    pub async fn closed(&self) -> anyhow::Error {
        let closed = self.0.lock().closed.clone();
        closed.cancelled().await;
        anyhow!(self.0.lock().stdin.clone().err().unwrap_or_default())
    }

    pub fn is_closed(&self) -> bool {
        self.0.lock().stdin.is_err()
    }
}

impl State {
    fn send(&self, line: Vec<u8>) -> Result<()> {
        match self.stdin.as_ref().map(|stdin| stdin.try_send(line)) {
            Err(why) => bail!("{why}"),
            Ok(Err(mpsc::error::TrySendError::Full(_))) => bail!("The agent is not reading its input"),
            // A broken pipe is not reported here: the exit will be, and says more.
            Ok(_) => Ok(()),
        }
    }
}

impl Inbound {
    /// The next thing that needs attention, or `None` at the end of stdout. Answers go to those who wait for them.
    pub async fn next(&mut self) -> Result<Option<Incoming>> {
        while let Some(line) = self.lines.next().await {
            let Line::Whole(line) = line? else {
                bail!("sent a message larger than {}", text::size(MESSAGE_LIMIT as u64));
            };
            let line = String::from_utf8_lossy(&line);
            let line = line.trim_start_matches('\u{feff}').trim();
            let mut message = match serde_json::from_str(&text::whole_characters(line)) {
                Ok(message @ Value::Object(_)) => message,
                _ if line.is_empty() => continue,
                _ => return Ok(Some(Incoming::Junk(line.to_owned()))),
            };
            let id = message["id"].take();
            let mut params = message["params"].take();
            match (message["method"].as_str(), id.is_null()) {
                (Some("session/update"), true) if params["update"].is_object() => {
                    let session = params["sessionId"].text().to_owned();
                    let update = Update::deserialize(params["update"].take()).unwrap_or(Update::Unknown);
                    return Ok(Some(Incoming::Update { session, update }));
                }
                (Some("$/cancel_request"), true) => return Ok(Some(Incoming::Withdrawal(params["requestId"].clone()))),
                (Some(method), true) => return Ok(Some(Incoming::Notification { method: method.to_owned(), params })),
                (Some(method), false) => return Ok(Some(Incoming::Request { id, method: method.to_owned(), params })),
                (None, true) => return Ok(Some(Incoming::Junk(line.to_owned()))),
                (None, false) => {
                    let waiting = id.as_u64().and_then(|id| self.peer.0.lock().waiting.remove(&id));
                    if let Some(answer) = waiting {
                        // Whoever asked may have stopped waiting.
                        let _ = answer.send(outcome(message));
                    }
                    // Whoever waited acts on the answer before the agent's next words are heard.
                    tokio::task::yield_now().await;
                }
            }
        }
        Ok(None)
    }
}

fn outcome(mut response: Value) -> Result<Value> {
    let error = &response["error"];
    if error.is_null() {
        return Ok(response["result"].take());
    }
    // "Internal error" alone helps nobody, and agents differ in where they put the rest.
    let data = &error["data"];
    let detail = [&data["details"], &data["message"], data].into_iter().find_map(Value::as_str);
    let detail = detail.filter(|detail| !error["message"].text().contains(detail));
    let said = [error["message"].text()].into_iter().chain(detail).collect::<Vec<_>>().join(": ");
    bail!("The agent answered: {}", text::shorten(&said, 2000))
}
