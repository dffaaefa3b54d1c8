//! The caller's end of a request: waiting out a restart, timing out, and cancelling when dropped.

use std::sync::Arc;
use std::time::Duration;

use actix::Recipient;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::Instant;

use super::{Answer, Failure, Order, QUESTION_TIMEOUT, Reply, Request, Signal, Target, Timeouts, Update};
use crate::actors::unique;
use crate::mcp::jsonrpc::{Outcome, Raw};
use crate::time;

/// Progress restarts the timeout, until the call has taken this many times as long.
const PROGRESS_CAP: u32 = 10;

pub struct Call {
    target: Arc<Target>,
    request: Arc<Request>,
    timeouts: Timeouts,
    began: Instant,
    /// The last generation that was tried.
    generation: u64,
    flight: Option<Flight>,
    _room: OwnedSemaphorePermit,
}

/// A request that an actor has been given.
struct Flight {
    id: u64,
    actor: Recipient<Order>,
    signals: mpsc::Receiver<Signal>,
    deadline: Instant,
    cap: Instant,
    /// When the server began to wait for the client. That time is not the server's to answer for.
    asked: Option<Instant>,
    open_questions: usize,
    /// The same for questions that other calls carry, whose timeout is theirs.
    paused: Option<Instant>,
    pauses: usize,
    held: Option<Box<Result<Answer, Failure>>>,
}

impl Call {
    pub fn new(target: Arc<Target>, request: Arc<Request>) -> Result<Self, Failure> {
        let (room, timeouts) = (target.admit().map_err(Failure::Unanswered)?, *target.timeouts.lock());
        Ok(Self { target, request, timeouts, began: Instant::now(), generation: 0, flight: None, _room: room })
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
            let signal = tokio::time::timeout_at(flight.due(), flight.signals.recv()).await;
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
                        Update::Question { .. } => flight.open_question(),
                        Update::Withdrawn { .. } => flight.close_question(self.timeouts.call),
                        Update::Done(_) => self.flight = None,
                    }
                    return update;
                }
                Some(Signal::Undelivered) => self.flight = None,
                Some(Signal::Paused) => flight.pause(),
                Some(Signal::Resumed) => flight.resume(self.timeouts.call),
                Some(Signal::Held(outcome)) => flight.held = Some(outcome),
                None => return unanswered(format!("{} was lost to a panic in its actor.", self.target.child.id())),
            }
        }
    }

    /// Answers an [`Update::Question`].
    pub fn answer(&mut self, question: Raw, outcome: Outcome) {
        let Some(flight) = &mut self.flight else { return };
        flight.close_question(self.timeouts.call);
        flight.actor.do_send(Order::Answer { question, outcome });
    }

    async fn dispatch(&mut self) -> Result<(), String> {
        self.generation = self.target.running(self.generation, self.began + self.timeouts.startup).await?;
        if let Some(actor) = self.target.actor() {
            let (id, now, (reply, signals)) = (unique(), Instant::now(), Reply::new());
            actor.do_send(Order::Relay { id, request: self.request.clone(), reply });
            let (deadline, cap) = (now + self.timeouts.call, now + self.timeouts.call * PROGRESS_CAP);
            self.flight = Some(Flight {
                id,
                actor,
                signals,
                deadline,
                cap,
                asked: None,
                open_questions: 0,
                paused: None,
                pauses: 0,
                held: None,
            });
        }
        Ok(())
    }

    fn time_out(&mut self) -> String {
        let (child, mut limit) = (self.target.child.id(), self.timeouts.call);
        if let Some(flight) = self.flight.take() {
            flight.actor.do_send(Order::Cancel { id: flight.id, timed_out: true });
            if flight.asked.is_some() {
                return format!(
                    "The request timed out: a question of {child} got no answer within {}.",
                    time::seconds(QUESTION_TIMEOUT)
                );
            }
            limit *= if flight.deadline == flight.cap { PROGRESS_CAP } else { 1 };
        }
        format!("The request timed out: {child} did not answer within {}.", time::seconds(limit))
    }
}

impl Flight {
    fn due(&self) -> Instant {
        let own = self.deadline + self.paused.map_or(Duration::ZERO, |_| QUESTION_TIMEOUT);
        self.asked.map_or(own, |asked| asked + QUESTION_TIMEOUT)
    }

    fn pause(&mut self) {
        self.pauses += 1;
        self.paused.get_or_insert_with(Instant::now);
    }

    fn resume(&mut self, timeout: Duration) {
        self.pauses = self.pauses.saturating_sub(1);
        self.cap += self.paused.take_if(|_| self.pauses == 0).map_or(Duration::ZERO, |paused| paused.elapsed());
        self.extend(timeout);
    }

    fn open_question(&mut self) {
        self.open_questions += 1;
        self.asked.get_or_insert_with(Instant::now);
    }

    fn close_question(&mut self, timeout: Duration) {
        self.open_questions = self.open_questions.saturating_sub(1);
        self.cap += self.asked.take_if(|_| self.open_questions == 0).map_or(Duration::ZERO, |asked| asked.elapsed());
        self.extend(timeout);
    }

    fn extend(&mut self, timeout: Duration) {
        self.deadline = self.cap.min(Instant::now() + timeout);
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if let Some(flight) = &self.flight {
            flight.actor.do_send(Order::Cancel { id: flight.id, timed_out: false });
        }
    }
}
