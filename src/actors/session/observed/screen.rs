//! The terminal of a detached agent: what it has shown, who is watching, and typing into it.

use std::collections::VecDeque;
use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use memchr::memmem;
use parking_lot::Mutex;

use crate::actors::blocking;
use crate::actors::outbox::{Drain, Outbox};
use crate::actors::registry::Link;
use crate::platform::log::{self, Source};
use crate::platform::terminal::{Size, Terminal};
use crate::util::text;

/// What someone who attaches is shown first.
const SCROLLBACK: usize = 128 << 10;
const VIEWER_BACKLOG: usize = 4 << 20;
const MOST_VIEWERS: usize = 16;
const WRITE_TIMEOUT: Duration = Duration::from_secs(5);
/// An Enter that comes right behind the text is taken for part of a paste.
const BEFORE_ENTER: Duration = Duration::from_millis(150);
/// What is typed before an agent has drawn its prompt is not submitted. So for this long after its
/// start, a message waits until it asks for pastes, or has drawn something and been still for `SETTLE`.
const START_UP: Duration = Duration::from_secs(5);
const SETTLE: Duration = Duration::from_millis(600);
/// How long a screen may lack a prompt at the start before a message is typed all the same.
const FIRST_SCREEN: Duration = Duration::from_secs(30);
/// Rows or columns that are laid out to read a screen.
const LONGEST_SIDE: u16 = 1000;
/// Questions that programs put to their terminal and wait on, with the answers given while nobody is attached.
const QUERIES: [(&[u8], &[u8]); 2] = [(b"\x1b[6n", b"\x1b[1;1R"), (b"\x1b[c", b"\x1b[?62c")];

/// Those that programs do not wait on: colours, extended keys, and the terminal's name.
const OTHER_QUERIES: [&[u8]; 8] = [
    b"\x1b]10;?\x07",
    b"\x1b]11;?\x07",
    b"\x1b]10;?\x1b\\",
    b"\x1b]11;?\x1b\\",
    b"\x1b[?u",
    b"\x1b[>q",
    b"\x1b[>0q",
    b"\x1b[>c",
];

#[derive(Clone, Copy)]
pub enum Typed<'a> {
    /// Pasted, where the program takes pastes.
    Message(&'a str),
    /// One of the agent's own, which it would not act on if it were pasted.
    Command(&'a str),
}

#[derive(Default)]
pub struct Screen {
    state: Mutex<State>,
    /// Held while a message is typed, so that two are not mixed.
    keyboard: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    terminal: Option<Arc<Terminal>>,
    size: Size,
    scrollback: VecDeque<u8>,
    /// How much this generation has shown at this size. A program draws everything again after a change of size.
    shown: usize,
    viewers: Vec<Outbox>,
    /// The program has asked for pasted text to be marked as such.
    brackets_paste: bool,
    /// When this generation started, and when it last showed anything.
    started: Option<Instant>,
    drew: Option<Instant>,
    /// A message has already waited for this generation's first screen.
    has_settled: bool,
}

impl Screen {
    pub fn size(&self) -> Size {
        self.state.lock().size
    }

    /// Passes on one generation's output until there is no more.
    pub(super) fn show(self: Arc<Self>, terminal: Terminal, link: Link) -> impl Future<Output = ()> {
        let terminal = {
            let mut state = self.state.lock();
            (state.started, state.drew, state.brackets_paste) = (Some(Instant::now()), None, false);
            (state.shown, state.has_settled) = (0, false);
            state.terminal.insert(Arc::new(terminal)).clone()
        };
        async move {
            let mut buffer = vec![0; 16 << 10];
            let mut unfinished = Vec::new();
            while let Some(length) = terminal.read(&mut buffer).await {
                let answers = self.state.lock().take(&buffer[..length]);
                let _ = tokio::time::timeout(WRITE_TIMEOUT, terminal.write(&answers)).await;
                unfinished.extend_from_slice(&buffer[..length]);
                link.log(Source::Stdout, &text::printable(&log::take_text(&mut unfinished)));
                tokio::task::yield_now().await;
            }
        }
    }

    /// The scrollback, and then all that follows, through restarts.
    pub fn watch(&self) -> Result<Drain> {
        let mut state = self.state.lock();
        let (outbox, drain) = Outbox::new(VIEWER_BACKLOG);
        state.viewers.retain(|viewer| !viewer.is_closed());
        anyhow::ensure!(state.viewers.len() < MOST_VIEWERS, "{MOST_VIEWERS} terminals are attached already");
        // Questions that were answered long ago would be answered again.
        let mut past: Vec<_> = state.scrollback.iter().copied().collect();
        for query in QUERIES.into_iter().map(|(query, _)| query).chain(OTHER_QUERIES) {
            let found: Vec<_> = memmem::rfind_iter(&past, query).collect();
            for at in found {
                past[at..at + query.len()].fill(0);
            }
        }
        past.retain(|byte| *byte != 0);
        if !past.is_empty() {
            let _ = outbox.push(past);
        }
        state.viewers.push(outbox);
        Ok(drain)
    }

    pub fn close(&self) {
        *self.state.lock() = State::default();
    }

    pub fn resize(&self, size: Size) -> Result<()> {
        let mut state = self.state.lock();
        if state.size != size {
            state.size = size;
            state.shown = 0;
        }
        Ok(state.terminal.as_ref().map_or(Ok(()), |terminal| terminal.resize(size))?)
    }

    /// Keys exactly as they were pressed.
    pub async fn press(&self, keys: &[u8]) -> Result<()> {
        let terminal = self.state.lock().terminal.clone().context("the agent is not running")?;
        let written = tokio::time::timeout(WRITE_TIMEOUT, terminal.write(keys)).await;
        written.context("the agent is not reading its terminal")?.context("the agent has just ended")
    }

    /// The text that a terminal would be showing now.
    pub async fn text(&self) -> Result<String> {
        let (size, output) = {
            let state = self.state.lock();
            let from = state.scrollback.len().saturating_sub(state.shown);
            (state.size, Vec::from_iter(state.scrollback.range(from..).copied()))
        };
        blocking(move || {
            let side = |length: u16| NonZeroU16::new(length.min(LONGEST_SIDE)).unwrap_or(NonZeroU16::MIN);
            let mut terminal = vt100::Parser::new(side(size.rows), side(size.columns), 0);
            terminal.process(&output);
            Ok(terminal.screen().contents())
        })
        .await
    }

    /// Waits until a program that has just started has drawn its first screen, which may be a dialog, and is still.
    pub async fn first_screen(&self, is_whole: impl AsyncFn(&str) -> Result<bool>) -> Result<()> {
        let is_new = || {
            let state = self.state.lock();
            !state.has_settled && state.started.is_some_and(|at| at.elapsed() < FIRST_SCREEN)
        };
        while is_new() && !is_whole(&self.text().await?).await? {
            tokio::time::sleep(SETTLE / 4).await;
        }
        let drawn = Instant::now();
        while is_new() && drawn.elapsed() < START_UP && self.state.lock().is_drawing() {
            tokio::time::sleep(SETTLE / 4).await;
        }
        self.state.lock().has_settled = true;
        Ok(())
    }

    /// Types a message and presses Enter. Nothing in the text can act as a key. `check` is asked before each of the two.
    pub async fn submit(&self, typed: Typed<'_>, check: impl AsyncFn() -> Result<()>) -> Result<()> {
        let _keyboard = self.keyboard.lock().await;
        while self.state.lock().is_starting_up() {
            tokio::time::sleep(SETTLE / 4).await;
        }
        check().await.context("Nothing was typed")?;
        let (text, is_paste) = match typed {
            Typed::Message(text) => (text::printable(text), self.state.lock().brackets_paste),
            Typed::Command(text) => (text::printable(text), false),
        };
        self.press(
            if is_paste { format!("\x1b[200~{text}\x1b[201~") } else { text.replace(['\n', '\t'], " ") }.as_bytes(),
        )
        .await?;
        tokio::time::sleep(BEFORE_ENTER).await;
        check().await.context("The text was typed, but not sent")?;
        self.press(b"\r").await
    }
}

impl State {
    fn is_starting_up(&self) -> bool {
        !self.brackets_paste && self.started.is_some_and(|at| at.elapsed() < START_UP) && self.is_drawing()
    }

    fn is_drawing(&self) -> bool {
        self.drew.is_none_or(|at| at.elapsed() < SETTLE)
    }

    /// Takes in output, and returns what a terminal would answer if none is attached.
    fn take(&mut self, output: &[u8]) -> Vec<u8> {
        self.viewers.retain(|viewer| viewer.push(output.to_vec()).is_ok());
        self.drew = Some(Instant::now());
        self.shown += output.len();
        self.scrollback.extend(output);
        self.scrollback.drain(..self.scrollback.len().saturating_sub(SCROLLBACK));
        let (on, off) = (memmem::rfind(output, b"\x1b[?2004h"), memmem::rfind(output, b"\x1b[?2004l"));
        self.brackets_paste = if on == off { self.brackets_paste } else { on > off };
        let asked =
            QUERIES.iter().filter(|(query, _)| self.viewers.is_empty() && memmem::find(output, query).is_some());
        asked.flat_map(|(_, answer)| answer.iter().copied()).collect()
    }
}
