//! The caller's end of a request: waiting out a restart, timing out, and cancelling when dropped.

use std::sync::Arc;
use std::time::Duration;

use actix::Recipient;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::Instant;

use super::{Answer, Failure, Instruction, QUESTION_TIMEOUT, Reply, Request, Signal, Target, Timeouts, Update};
use crate::actors::unique;
use crate::protocol::mcp::jsonrpc::{Outcome, Raw};
use crate::util::{clock, time};

/// Progress restarts the timeout, until the call has taken this many times as long.
const PROGRESS_CAP: u32 = 10;

pub struct Call {
    target: Arc<Target>,
    request: Arc<Request>,
    timeouts: Timeouts,
    began: Instant,
    /// When a generation first handed it back unread. A hung one may have kept it for longer than a start may take.
    returned: Option<Instant>,
    /// The last generation that was tried.
    generation: u64,
    flight: Option<Flight>,
    has_timed_out: bool,
    _room: OwnedSemaphorePermit,
}

/// A request that an actor has been given.
struct Flight {
    id: u64,
    actor: Recipient<Instruction>,
    signals: mpsc::Receiver<Signal>,
    deadline: Instant,
    cap: Instant,
    /// For the questions that this call carries.
    asked: Wait,
    /// For those that other calls carry, whose timeout is theirs.
    paused: Wait,
    held: Option<Box<Result<Answer, Failure>>>,
}

/// Time in which the server waits for the client, and which is not the server's to answer for.
#[derive(Default)]
struct Wait {
    since: Option<Instant>,
    questions: usize,
}

impl Call {
    pub fn new(target: Arc<Target>, request: Arc<Request>) -> Result<Self, Failure> {
        let room = target.admit().map_err(Failure::Unanswered)?;
        let timeouts = target.timeouts();
        Ok(Self {
            target,
            request,
            timeouts,
            began: clock::now(),
            returned: None,
            generation: 0,
            flight: None,
            has_timed_out: false,
            _room: room,
        })
    }

    /// Waits for what happens next. Do not call it again after [`Update::Done`].
    pub async fn next(&mut self) -> Update {
        let unanswered = |sentence| Update::Done(Err(Failure::Unanswered(sentence)));
        loop {
            let Some(flight) = &mut self.flight else {
                match self.dispatch().await {
                    Ok(()) => continue,
                    Err(sentence) => return unanswered(sentence),
                }
            };
            let signal = clock::timeout_at(flight.due(), flight.signals.recv()).await;
            if let Some(outcome) = flight.held.take_if(|_| !matches!(signal, Ok(Some(_)))) {
                return Update::Done(*outcome);
            }
            let Ok(signal) = signal else { return unanswered(self.time_out()) };
            match signal {
                Some(Signal::Update(update)) => {
                    match &update {
                        Update::Notice { method, .. } if method == "notifications/progress" => {
                            flight.extend(self.timeouts.call)
                        }
                        Update::Notice { .. } => {}
                        Update::Question { .. } => flight.asked.begin(),
                        Update::Withdrawn { .. } => flight.end_wait(|flight| &mut flight.asked, self.timeouts.call),
                        Update::Done(_) => self.flight = None,
                    }
                    return update;
                }
                Some(Signal::Undelivered) => {
                    self.flight = None;
                    self.returned.get_or_insert_with(clock::now);
                }
                Some(Signal::Paused) => flight.paused.begin(),
                Some(Signal::Resumed) => flight.end_wait(|flight| &mut flight.paused, self.timeouts.call),
                Some(Signal::Held(outcome)) => flight.held = Some(outcome),
                None => return unanswered(format!("{} was lost to a panic in its actor.", self.target.child.id())),
            }
        }
    }

    /// The last generation that was given it, or 0.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub fn has_timed_out(&self) -> bool {
        self.has_timed_out
    }

    /// Answers an [`Update::Question`].
    pub fn answer(&mut self, question: Raw, outcome: Outcome) {
        let Some(flight) = &mut self.flight else { return };
        flight.end_wait(|flight| &mut flight.asked, self.timeouts.call);
        flight.actor.do_send(Instruction::Answer { question, outcome });
    }

    /// Waits for a generation, and sends it nothing yet. The wait counts towards the call's own.
    pub async fn await_child(&self) -> Result<(), Failure> {
        let running = self.target.running(0, self.began + self.timeouts.startup).await;
        running.map(drop).map_err(Failure::Unanswered)
    }

    async fn dispatch(&mut self) -> Result<(), String> {
        let deadline = self.returned.unwrap_or(self.began) + self.timeouts.startup;
        self.generation = self.target.running(self.generation, deadline).await?;
        if let Some(actor) = self.target.actor() {
            let id = unique();
            let (reply, signals) = Reply::new();
            actor.do_send(Instruction::Relay { id, request: self.request.clone(), reply });
            let now = clock::now();
            self.flight = Some(Flight {
                id,
                actor,
                signals,
                deadline: now + self.timeouts.call,
                cap: now + self.timeouts.call * PROGRESS_CAP,
                asked: Wait::default(),
                paused: Wait::default(),
                held: None,
            });
        }
        Ok(())
    }

    fn time_out(&mut self) -> String {
        let child = self.target.child.id();
        let mut limit = self.timeouts.call;
        self.has_timed_out = true;
        if let Some(flight) = self.flight.take() {
            flight.actor.do_send(Instruction::Cancel { id: flight.id, timed_out: true });
            if flight.asked.since.is_some() {
                return format!(
                    "The request timed out: a question of {child} got no answer within {}.",
                    time::seconds(QUESTION_TIMEOUT)
                );
            }
            if flight.deadline == flight.cap {
                limit *= PROGRESS_CAP;
            }
        }
        format!("The request timed out: {child} did not answer within {}.", time::seconds(limit))
    }
}

impl Flight {
    fn due(&self) -> Instant {
        match (self.asked.since, self.paused.since) {
            (Some(asked), _) => asked + QUESTION_TIMEOUT,
            (None, Some(_)) => self.deadline + QUESTION_TIMEOUT,
            (None, None) => self.deadline,
        }
    }

    fn end_wait(&mut self, which: fn(&mut Self) -> &mut Wait, timeout: Duration) {
        let waited = which(self).end();
        self.cap += waited;
        self.extend(timeout);
    }

    fn extend(&mut self, timeout: Duration) {
        self.deadline = self.cap.min(clock::now() + timeout);
    }
}

impl Wait {
    fn begin(&mut self) {
        self.questions += 1;
        self.since.get_or_insert_with(clock::now);
    }

    /// Once the last question has closed, says how long it took.
    fn end(&mut self) -> Duration {
        self.questions = self.questions.saturating_sub(1);
        self.since.take_if(|_| self.questions == 0).map_or(Duration::ZERO, |since| clock::now() - since)
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if let Some(flight) = &self.flight {
            flight.actor.do_send(Instruction::Cancel { id: flight.id, timed_out: false });
        }
    }
}
