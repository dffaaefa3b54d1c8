//! One daemon's life: the real actors, wired as `daemon/mod.rs` wires them, and what they do to the outside.

use std::collections::{HashSet, VecDeque};
use std::io;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{self, Poll};

use actix::prelude::*;
use anyhow::{Context as _, Result, ensure};
use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::watch;

use super::World;
use super::children::{CAST, Slot};
use super::clients::Client;
use super::history::{Fault, Line, Work};
use super::scheduler::Pace;
use crate::actors::calls::{Instruction, Target};
use crate::actors::events::{Events, Socket};
use crate::actors::lifeline::Lifeline;
use crate::actors::registry::supervisor::Supervisor;
use crate::actors::registry::{Link, Registry};
use crate::actors::store::journal::Journal;
use crate::actors::store::{Query, Store};
use crate::wire::Empty;
use crate::wire::events::{EventType, TOOLS_CHANGED};

/// Announces a change. The registry publishes none of this type.
pub const CHANGED: EventType<Empty> = TOOLS_CHANGED;

/// What the daemon does to the outside. The simulation takes these in order, before each step of its own.
pub enum Effect {
    Launched { child: usize, link: Link, target: Arc<Target> },
    Instructed { child: usize, launch: u64, instruction: Instruction },
    Queried(Query),
    Announced,
}

#[derive(Clone)]
pub struct Outside(mpsc::Sender<Effect>);

impl Outside {
    pub fn send(&self, effect: Effect) {
        // What a dead daemon does has no effect.
        let _ = self.0.send(effect);
    }
}

pub struct Life {
    pub world: World,
    pub pace: Pace,
    pub supervisor: Supervisor,
    pub events: Events,
    lifeline: Lifeline,
    pub outside: Outside,
    effects: mpsc::Receiver<Effect>,
    pub children: [Slot; CAST.len()],
    pub clients: Vec<Client>,
    /// Those that the store's thread has yet to run.
    pub queries: VecDeque<Query>,
    pub unannounced: VecDeque<u32>,
    /// The events of the changes up to this one may go out unstored, since the disk has refused them.
    refused_through: u32,
    pub calls_sent: HashSet<u64>,
    pub calls_read: HashSet<u64>,
    pub is_closing: bool,
    pub is_closed: bool,
}

impl Life {
    pub fn new(world: World, pace: Pace) -> Self {
        let (sender, effects) = mpsc::channel();
        let outside = Outside(sender);
        let lifeline = Lifeline::default();
        let (_, config) = watch::channel(Arc::default());
        let held = world.disk.held().expect("a full disk can still be read");
        let store = Store::served_by(StoreThread(outside.clone()).start().recipient(), PathBuf::new());
        let events = Events::start(0, store.clone(), config.clone(), lifeline.vital("event hub"));
        let registry = Registry::new(held, events.clone(), config, lifeline.vital("registry")).start();
        Self {
            world,
            pace,
            supervisor: Supervisor { registry, journal: Journal::new(store, events.clone()) },
            events,
            lifeline,
            outside,
            effects,
            children: Default::default(),
            clients: Vec::new(),
            queries: VecDeque::new(),
            unannounced: VecDeque::new(),
            refused_through: 0,
            calls_sent: HashSet::new(),
            calls_read: HashSet::new(),
            is_closing: false,
            is_closed: false,
        }
    }

    pub async fn begin(&mut self) -> Result<()> {
        let socket: Box<dyn Socket> = Box::new(Subscriber(self.outside.clone()));
        self.events.subscribe(None, Box::new(|| Some((socket, Bytes::new())))).await;
        self.recall_wishes()?;
        for child in 0..CAST.len() {
            self.adopt(child);
        }
        Ok(())
    }

    pub fn die(&mut self) {
        self.world.strike(Fault::DaemonDeath);
        for change in self.world.disk.take_unstored() {
            self.world.note(Line::Work(Work::ChangeLost, "", change.into()));
        }
    }

    pub fn take_effects(&mut self) -> Result<()> {
        ensure!(!self.lifeline.is_ending(), "nothing stuck: the registry or the hub has died");
        while let Ok(effect) = self.effects.try_recv() {
            match effect {
                Effect::Launched { child, link, target } => self.launched(child, link, target)?,
                Effect::Instructed { child, launch, instruction } => self.instructed(child, launch, instruction)?,
                Effect::Queried(query) => self.queries.push_back(query),
                Effect::Announced => self.announced()?,
            }
        }
        Ok(())
    }

    pub fn run_query(&mut self) -> Result<()> {
        let Some(query) = self.queries.pop_front() else { return Ok(()) };
        if self.world.disk.run(query)? {
            self.world.strike(Fault::RefusedWrite);
        }
        if self.supervisor.journal.refusal().is_some() {
            self.refused_through = self.world.disk.unstored().back().copied().unwrap_or_default();
        }
        Ok(())
    }

    fn announced(&mut self) -> Result<()> {
        let change = self.unannounced.pop_front().context("a change is announced once")?;
        self.world.note(Line::Work(Work::ChangeAnnounced, "", change.into()));
        ensure!(
            change <= self.refused_through || !self.world.disk.unstored().contains(&change),
            "stored before it is announced: change {change} is not stored, and the disk has not refused it"
        );
        Ok(())
    }
}

/// Stands in for the store's thread, so that the simulation chooses when each query runs.
struct StoreThread(Outside);

impl Actor for StoreThread {
    type Context = Context<Self>;
}

impl Handler<Query> for StoreThread {
    type Result = ();

    fn handle(&mut self, query: Query, _: &mut Context<Self>) {
        self.0.send(Effect::Queried(query));
    }
}

/// The socket of a client of the event stream, which reads all that it is sent at once.
struct Subscriber(Outside);

impl AsyncRead for Subscriber {
    fn poll_read(self: Pin<&mut Self>, _: &mut task::Context, _: &mut ReadBuf) -> Poll<io::Result<()>> {
        Poll::Pending
    }
}

impl AsyncWrite for Subscriber {
    fn poll_write(self: Pin<&mut Self>, _: &mut task::Context, frames: &[u8]) -> Poll<io::Result<usize>> {
        for _ in str::from_utf8(frames).map_err(io::Error::other)?.matches(CHANGED.name) {
            self.0.send(Effect::Announced);
        }
        Poll::Ready(Ok(frames.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut task::Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut task::Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
