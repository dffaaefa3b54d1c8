//! `agents attach`: this terminal becomes the agent's, escape codes and all.

use std::io::{self, IsTerminal, Read, Write};

use anyhow::Result;
use futures_util::StreamExt;
use http_body_util::BodyExt;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use crate::cli::client::encode;
use crate::cli::{launch, signals};
use crate::config::Places;
use crate::platform::terminal::{RawMode, Size};
use crate::wire::Empty;
use crate::wire::agents::{Agent, AgentAnswer, TerminalInput, TerminalSize};

/// Ctrl-], as a plain terminal sends it and as one does whose extended keys the agent has switched on.
const DETACH_KEYS: [&[u8]; 3] = [b"\x1d", b"\x1b[93;5u", b"\x1b[27;5;93~"];
/// Undoes what a full-screen program switches on: extended keys, mouse and focus reports, marked pastes, its own screen, a hidden cursor.
const RESTORE: &str =
    "\x1b[<u\x1b[>4m\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l\x1b[?1047l\x1b[?25h\x1b[0m";

pub async fn run(places: &Places, id: &str) -> Result<()> {
    let client = launch::daemon(places)?;
    let route = format!("/agents/{}", encode(id));
    // A launch can have a terminal before it has a row. For any other failure, the next request says what is wrong.
    if let Ok(AgentAnswer { agent: Agent { tmux: Some(pane), detached: false, pid, .. }, .. }) =
        client.get(&route).await
    {
        return super::tmux::go_to(&pane, pid).await;
    }
    let mut output = client.stream(&format!("{route}/terminal")).await?.into_data_stream();
    let mut resized = signal(SignalKind::window_change())?;
    let told_to_end = signals::told_to_end()?;
    let raw = RawMode::enter();
    let mut keyboard = read_keys();

    let show = async {
        while let Some(Ok(bytes)) = output.next().await
            && io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush()).is_ok()
        {}
    };
    let type_in = async {
        let mut keys = Vec::new();
        loop {
            let leave = DETACH_KEYS.iter().filter_map(|key| memchr::memmem::find(&keys, key)).min();
            keys.truncate(leave.unwrap_or(keys.len()));
            let size = Size::of_stdout().map(|Size { columns, rows }| TerminalSize { columns, rows });
            let input = TerminalInput { keys, size };
            // Keys that come while the agent is being restarted are lost, as they would be at its own terminal.
            let _ = client.submit::<Empty>(&format!("{route}/input"), &input).await;
            if leave.is_some() {
                return;
            }
            keys = tokio::select! {
                Some(keys) = keyboard.recv() => keys,
                _ = resized.recv() => Vec::new(),
            };
        }
    };
    let farewell = tokio::select! {
        () = show => "The agent's terminal has closed.",
        () = type_in => "Detached. The agent keeps running.",
        () = told_to_end => "Detached. The agent keeps running.",
    };
    if io::stdout().is_terminal() {
        let _ = io::stdout().write_all(RESTORE.as_bytes()).and_then(|()| io::stdout().flush());
    }
    drop(raw);
    // The terminal may be gone.
    let _ = writeln!(io::stderr(), "\n{farewell}");
    Ok(())
}

/// On a thread that nobody joins, since a read of a terminal cannot be cancelled.
fn read_keys() -> mpsc::Receiver<Vec<u8>> {
    let (sender, keys) = mpsc::channel(16);
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = io::stdin().read(&mut buffer)
            && sender.blocking_send(buffer[..length].to_vec()).is_ok()
        {}
    });
    keys
}
