//! Those who ask something of the daemon, and what each answer promises them.
//!
//! The simulation polls their requests itself. So a client can be slow or leave, and the order in which Tokio wakes the
//! watchers of one value, which is random, does not matter.

use std::sync::Arc;
use std::task::Poll;

use anyhow::{Result, anyhow, ensure};
use futures_util::future::LocalBoxFuture;

use super::children::CAST;
use super::daemon::{CHANGED, Life};
use super::history::{Fault, Line, Work};
use super::scheduler::Alarm;
use crate::actors::calls::{Call, Failure, Request, Update};
use crate::actors::registry::{Close, Verb};
use crate::domain::supervision::{ChildId, State};
use crate::wire::Empty;

pub struct Client {
    pub asked: Asked,
    /// Of its request, among all in the seed.
    number: u64,
    pub alarm: Arc<Alarm>,
    answer: LocalBoxFuture<'static, Result<()>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Asked {
    Call(usize),
    Start(usize),
    Stop(usize),
    Removal,
    Change(u32),
    Shutdown,
}

/// Whether a child is to stay stopped. The last to ask decides.
#[derive(Default)]
pub struct Wish {
    pub is_stop: bool,
    request: u64,
    /// It holds for this daemon.
    is_answered: bool,
    /// It was answered without an error, so it holds for the next daemon too.
    is_acknowledged: bool,
}

impl Wish {
    pub fn is_stop_in_force(&self) -> bool {
        self.is_stop && self.is_answered
    }
}

impl Life {
    /// A wish that was not acknowledged may or may not have been stored. From here on, the store's word counts.
    pub fn recall_wishes(&mut self) -> Result<()> {
        let held = self.world.disk.held()?;
        for ((id, _), wish) in CAST.iter().zip(&mut self.world.wishes) {
            let is_stop = held.contains(*id);
            ensure!(
                !wish.is_acknowledged || wish.is_stop == is_stop,
                "nothing acknowledged is lost: the next daemon does not know of request {} about {id}",
                wish.request
            );
            *wish = Wish { is_stop, request: wish.request, is_answered: true, is_acknowledged: true };
        }
        Ok(())
    }

    pub fn command(&mut self, child: usize, verb: Verb) -> Result<()> {
        let slot = &mut self.children[child];
        let Some(handle) = slot.target.as_ref().map(|target| target.child.clone()) else { return Ok(()) };
        let is_stop = verb == Verb::Stop;
        if is_stop && slot.state() == Some(State::Backoff) {
            self.world.strike(Fault::StopDuringBackoff);
        }
        slot.last_ending = None;
        self.world.wishes[child] = Wish { is_stop, request: self.next_request(), ..Wish::default() };
        let supervisor = self.supervisor.clone();
        let asked = if is_stop { Asked::Stop(child) } else { Asked::Start(child) };
        self.ask(asked, async move { supervisor.command(handle, verb).await.map(drop) })
    }

    pub fn remove(&mut self, child: usize) -> Result<()> {
        self.children[child].target = None;
        let gone = self.supervisor.remove(&ChildId::given(CAST[child].0));
        self.ask(Asked::Removal, async {
            gone.await;
            Ok(())
        })
    }

    /// A removal after which the child does not stay stopped if it comes back.
    pub fn uninstall(&mut self, child: usize) -> Result<()> {
        self.remove(child)?;
        self.supervisor.release(&ChildId::given(CAST[child].0));
        self.world.wishes[child] = Wish::default();
        Ok(())
    }

    pub fn call(&mut self, child: usize) -> Result<()> {
        let Some(target) = self.children[child].target.clone() else { return Ok(()) };
        let number = self.next_request().to_string();
        let request = Request {
            method: number.clone(),
            params: Default::default(),
            meta: Default::default(),
            caller: Arc::default(),
            server: None,
            mirrors: Vec::new(),
        };
        let failed = |failure: Failure| anyhow!(failure.into_error().message());
        self.ask(Asked::Call(child), async move {
            let mut call = Call::new(target, Arc::new(request)).map_err(failed)?;
            let Update::Done(outcome) = call.next().await else { panic!("no generation sends updates") };
            assert_eq!(outcome.map_err(failed)?.result.get(), number, "a call gets its own answer");
            Ok(())
        })
    }

    /// Changes something as a session does. Only a change that a client has asked for is waited for.
    pub fn change(&mut self, is_asked_for: bool) -> Result<()> {
        let (number, writes) = self.world.disk.change();
        let journal = self.supervisor.journal.clone();
        for write in writes {
            journal.write(write);
        }
        self.events.publish(CHANGED, |_| Empty {});
        self.unannounced.push_back(number);
        if !is_asked_for {
            return Ok(());
        }
        self.ask(Asked::Change(number), async move { Ok(journal.settled().await?) })
    }

    pub fn shut_down(&mut self) -> Result<()> {
        self.is_closing = true;
        // The daemon asks this itself, so it goes on if the client hangs up.
        let closed = actix::spawn(self.supervisor.registry.send(Close));
        self.ask(Asked::Shutdown, async { Ok(closed.await??) })
    }

    pub fn hang_up(&mut self, client: usize) {
        self.world.strike(Fault::HangUp);
        self.clients.remove(client);
    }

    fn next_request(&self) -> u64 {
        self.world.requests + 1
    }

    fn ask(&mut self, asked: Asked, answer: impl Future<Output = Result<()>> + 'static) -> Result<()> {
        self.world.requests += 1;
        let number = self.world.requests;
        self.clients.push(Client { asked, number, alarm: Arc::default(), answer: Box::pin(answer) });
        self.poll_client(self.clients.len() - 1)
    }

    pub fn poll_client(&mut self, position: usize) -> Result<()> {
        let client = &mut self.clients[position];
        let Poll::Ready(answer) = client.alarm.poll(client.answer.as_mut()) else { return Ok(()) };
        let Client { asked, number, .. } = self.clients.remove(position);
        match asked {
            Asked::Call(child) => {
                let work = if answer.is_ok() { Work::CallAnswered } else { Work::CallFailed };
                self.world.note(Line::Work(work, CAST[child].0, number));
            }
            Asked::Start(child) => {
                self.world.note(Line::Work(Work::StartAnswered, CAST[child].0, number));
                self.command_answered(child, number, answer)?;
            }
            Asked::Stop(child) => {
                self.world.note(Line::Work(Work::StopAnswered, CAST[child].0, number));
                self.command_answered(child, number, answer)?;
            }
            Asked::Change(change) if answer.is_ok() => {
                self.world.note(Line::Work(Work::ChangeAcknowledged, "", change.into()));
                let is_stored = !self.world.disk.unstored().contains(&change);
                ensure!(is_stored, "nothing acknowledged is lost: change {change} is not stored");
            }
            Asked::Shutdown => {
                self.world.note(Line::Work(Work::Shutdown, "", number));
                self.is_closed = true;
                let is_any_left = self.children.iter().any(|slot| slot.generation.is_some());
                ensure!(!is_any_left, "none after a stop: a generation has outlived the shutdown");
            }
            Asked::Change(_) | Asked::Removal => {}
        }
        Ok(())
    }

    fn command_answered(&mut self, child: usize, request: u64, answer: Result<()>) -> Result<()> {
        let id = CAST[child].0;
        if let Err(error) = &answer {
            ensure!(error.to_string().contains("cannot be stored yet"), "only the disk fails a command: {error:#}");
        }
        let wish = &mut self.world.wishes[child];
        if wish.request != request {
            return Ok(());
        }
        wish.is_answered = true;
        wish.is_acknowledged = answer.is_ok();
        ensure!(!wish.is_stop || self.children[child].generation.is_none(), "none after a stop: {id} is still alive");
        ensure!(
            !wish.is_acknowledged || self.world.disk.held()?.contains(id) == wish.is_stop,
            "nothing acknowledged is lost: request {request} about {id} is not stored"
        );
        Ok(())
    }
}
