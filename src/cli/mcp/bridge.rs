//! The bridge: a pipe between an agent's stdio and the daemon, which outlives the daemon.
//!
//! One thread a direction, each blocked in `read`: that adds the least to a call, and an agent that
//! is slow to read cannot stop its own requests from going out.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::BytesMut;
use parking_lot::{Condvar, Mutex};

use super::origin;
use super::replay::{Memory, request_ids};
use crate::cli::client::Client;
use crate::cli::launch;
use crate::config::Places;
use crate::platform::{beacon, system};
use crate::protocol::mcp::framing::{self, Line, Lines};
use crate::protocol::mcp::jsonrpc::{self, Error, Message};
use crate::wire::errors::ErrorAnswer;
use crate::wire::introduction;

/// In this, `mcp serve` hands its route to `mainstay-link`.
pub const ROUTE_VARIABLE: &str = "MAINSTAY_BRIDGE_ROUTE";
const READ_SIZE: usize = 64 << 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// A daemon that is dying can still accept a connection.
const CONNECT_TRIES: usize = 3;
/// After stdin has ended, how long answers are waited for, as `echo … | mainstay mcp serve` needs.
const LAST_ANSWERS: Duration = Duration::from_secs(10);
const READER_CHECK: Duration = Duration::from_millis(100);

struct Bridge {
    places: Places,
    /// The path and query of the tunnel.
    route: String,
    uplink: Mutex<Uplink>,
    memory: Mutex<Memory>,
    answered: Condvar,
}

#[derive(Default)]
struct Uplink {
    socket: Option<UnixStream>,
    /// The last line written, unless that was its second chance.
    last: Option<Vec<u8>>,
    /// Lines that could not be written, because the daemon had just gone.
    unsent: Vec<Vec<u8>>,
}

/// `route` is the path and query of the tunnel.
pub fn run(places: Places, route: &str) -> Result<()> {
    // By the session's name, a later daemon knows whose subagents are whose.
    let route = format!("{route}&session={}", crate::util::ids::fresh());
    let bridge = Arc::new(Bridge {
        places,
        route,
        uplink: Mutex::default(),
        memory: Mutex::default(),
        answered: Condvar::new(),
    });
    bridge.connect(&mut bridge.uplink.lock(), false)?;

    let mut lines = Lines::default();
    let mut buffer = BytesMut::new();
    let mut chunk = vec![0; READ_SIZE];
    let mut stdin = io::stdin().lock();
    let mut is_open = true;
    while is_open {
        let length = stdin.read(&mut chunk).context("cannot read stdin")?;
        is_open = length > 0;
        buffer.extend_from_slice(if is_open { &chunk[..length] } else { b"\n" });
        while let Some(line) = lines.next(&mut buffer) {
            bridge.take(line);
        }
    }
    bridge.await_last_answers();
    Ok(())
}

/// An agent that has stopped reading has gone, and so the bridge goes.
fn to_agent(line: &[u8]) {
    if io::stdout().lock().write_all(line).is_err() {
        std::process::exit(0);
    }
}

impl Bridge {
    fn take(self: &Arc<Self>, line: Line) {
        let line = match line {
            Line::Whole(line) if line.trim_ascii().is_empty() => return,
            Line::Whole(line) => [line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line), b"\n"].concat(),
            Line::TooLong(outline) => match framing::instead_of_too_long(&outline) {
                Ok(Message::Response { id, outcome }) => jsonrpc::response(id, &outcome),
                Ok(_) => return,
                Err(invalid) => return to_agent(&jsonrpc::response(invalid.id, &Err(invalid.error))),
            },
        };
        self.forward(&mut self.uplink.lock(), line);
    }

    fn forward(self: &Arc<Self>, uplink: &mut Uplink, line: Vec<u8>) {
        if uplink.socket.is_none()
            && !request_ids(&line).is_empty()
            && let Err(error) = self.connect(uplink, true)
        {
            let error = Err(Error::internal(format!("Mainstay cannot be reached: {error:#}")));
            for id in request_ids(&line) {
                to_agent(&jsonrpc::response(id, &error));
            }
            return;
        }
        self.memory.lock().sent(&line);
        match uplink.socket.as_ref().map(|mut socket| socket.write_all(&line)) {
            Some(Ok(())) => uplink.last = Some(line),
            // Part of it may have been written, so a reset no longer says anything of the line before.
            Some(Err(_)) => {
                uplink.last = None;
                uplink.unsent.push(line);
            }
            None => {}
        }
    }

    fn connect(self: &Arc<Self>, uplink: &mut Uplink, resumed: bool) -> Result<()> {
        let mut tries = 1..=CONNECT_TRIES;
        let reader = loop {
            // A driven agent ends with its daemon, so its bridge never starts one.
            if let Some(client) = Client::of_session() {
                break self.open_tunnel(&client, resumed)?;
            }
            // The pointer outlasts a crash, and not a shutdown.
            ensure!(
                !resumed || self.places.socket_pointer().exists(),
                "the daemon was shut down. `mainstay start` starts it again"
            );
            match self.open_tunnel(&launch::daemon(&self.places)?, resumed) {
                Err(error) if error.is::<io::Error>() && tries.next() != Some(CONNECT_TRIES) => {}
                opened => break opened?,
            }
        };
        self.adopt(uplink, reader)
    }

    /// Brings the daemon at the other end to where the last one was.
    fn adopt(self: &Arc<Self>, uplink: &mut Uplink, reader: BufReader<UnixStream>) -> Result<()> {
        let mut socket = reader.get_ref().try_clone()?;
        let replay = self.memory.lock().replay();
        socket.write_all(&replay)?;
        *uplink = Uplink { socket: Some(socket), ..Uplink::default() };
        let bridge = self.clone();
        std::thread::spawn(move || bridge.pass_back(reader));
        Ok(())
    }

    fn open_tunnel(&self, client: &Client, resumed: bool) -> Result<BufReader<UnixStream>> {
        let mut socket = client.connect()?;
        socket.set_read_timeout(Some(CONNECT_TIMEOUT))?;
        let request = format!(
            "CONNECT {}&resumed={resumed} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}\r\n{}: follows\r\n\r\n",
            self.route,
            client.token,
            introduction::HEADER
        );
        socket.write_all(&[request.as_bytes(), &introduction::encode(&origin::environment())].concat())?;
        let mut reader = BufReader::with_capacity(READ_SIZE, socket);
        let head = reader
            .by_ref()
            .lines()
            .take_while(|line| !line.as_ref().is_ok_and(String::is_empty))
            .collect::<io::Result<Vec<_>>>()?;
        let status = head.first().ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?;
        if !status.starts_with("HTTP/1.1 200") {
            let refusal: ErrorAnswer =
                serde_json::from_reader(reader).map_err(|_| anyhow!("the daemon answered {status}"))?;
            bail!("{}", refusal.into_message());
        }
        reader.get_ref().set_read_timeout(None)?;
        Ok(reader)
    }

    fn pass_back(self: Arc<Self>, mut reader: BufReader<UnixStream>) {
        let end = loop {
            let mut line = Vec::new();
            match reader.read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => {}
                end => break end,
            }
            // Locked until the line is out, so that the bridge does not exit between the two.
            let _stdout = io::stdout().lock();
            if self.memory.lock().received(&line) {
                to_agent(&line);
            }
            self.answered.notify_one();
        };
        self.recover(end.is_err_and(|error| error.kind() == io::ErrorKind::ConnectionReset));
        drop(reader);
        // Without a beacon, the agent's next request finds the daemon.
        let _ = self.rejoin();
    }

    /// Sleeps until there is a daemon again, so that an agent which asks nothing still hears of changes. It starts none.
    fn rejoin(self: &Arc<Self>) -> io::Result<()> {
        // A driven agent ends with its daemon.
        while Client::of_session().is_none() && self.uplink.lock().socket.is_none() {
            let lit = beacon::await_lit(&self.places.beacon())?;
            let mut uplink = self.uplink.lock();
            if uplink.socket.is_some() {
                break;
            }
            // It may be the old daemon, on its way out.
            let found = Client::find(&self.places).ok().flatten();
            if found.is_some_and(|client| {
                self.open_tunnel(&client, true).and_then(|reader| self.adopt(&mut uplink, reader)).is_ok()
            }) {
                break;
            }
            drop(uplink);
            lit.await_out()?;
        }
        Ok(())
    }

    /// Fails what the lost daemon may have acted on, and sends a new one what it cannot have. A reset
    /// means that it left bytes unread, so it never saw the end of the last line.
    fn recover(self: &Arc<Self>, was_reset: bool) {
        let mut uplink = self.uplink.lock();
        let Uplink { last, unsent, .. } = std::mem::take(&mut *uplink);
        let unseen: Vec<_> = last.filter(|_| was_reset).into_iter().chain(unsent).collect();
        let lost = {
            let mut memory = self.memory.lock();
            for id in unseen.iter().flat_map(|line| request_ids(line)) {
                memory.forget(id);
            }
            memory.take_unanswered()
        };
        let error = Err(Error::internal(
            "Mainstay's daemon ended during this request, which may or may not have taken effect. It was not sent again.",
        ));
        for id in &lost {
            to_agent(&jsonrpc::response(id, &error));
        }
        for line in unseen {
            self.forward(&mut uplink, line);
        }
        uplink.last = None;
    }

    fn await_last_answers(&self) {
        let deadline = Instant::now() + LAST_ANSWERS;
        let mut memory = self.memory.lock();
        while memory.is_waiting() && Instant::now() < deadline && system::has_reader(std::io::stdout()) {
            self.answered.wait_for(&mut memory, READER_CHECK);
        }
        drop(memory);
        // An agent that has stopped reading waits for no answer.
        let _ = io::stdout().lock().flush();
    }
}
