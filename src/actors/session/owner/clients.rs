//! What clients ask of a session, and do to it.

use actix::Message;
use futures_util::FutureExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

use super::SessionActor;
use crate::actors::session::Mutation;
use crate::actors::session::handle::Receive;
use crate::actors::session::messages::*;
use crate::config::mode::Mode;
use crate::domain::sessions::input::Submission;
use crate::domain::sessions::transcript::{Transcript, Window};
use crate::domain::sessions::{Receipt, Row, RunEnd};
use crate::domain::spend::budget::Budget;
use crate::domain::supervision::ChildId;
use crate::util::refusal::{Refusable, Refusal, require};
use crate::wire::Empty;
use crate::wire::actions::{Aborted, CallResolved, Sent};
use crate::wire::sessions::{self as wire, SessionSnapshot};

impl SessionActor {
    fn once<T: Serialize + DeserializeOwned>(
        &mut self,
        echo: Mutation,
        key: Mutation,
        action: impl FnOnce(&mut Self) -> Refusable<T>,
    ) -> Refusable<T> {
        if let Some(answer) = key.as_deref().and_then(|key| self.session.answer_to(key)) {
            return T::deserialize(answer)
                .map_err(|_| Refusal::impossible("Another kind of action has had that mutation id."));
        }
        self.session.set_echo(echo);
        let outcome = action(self);
        self.session.set_echo(None);
        let answer = outcome?;
        if let Some(key) = key {
            self.session.remember(key, serde_json::to_value(&answer).map_err(anyhow::Error::from)?);
        }
        Ok(answer)
    }

    fn submit(&mut self, submission: Submission) -> Refusable<Sent> {
        let budget = submission.max_cost_usd.map(Budget::of).transpose()?;
        let begins_run = self.session.run_id().is_none();
        let Submission { is_unattended, awaits_background, .. } = submission;
        let Receipt { run_id, event_id, delivery } = self.session.submit(submission)?;
        self.is_unattended = is_unattended;
        self.awaits_background |= awaits_background;
        if begins_run || budget.is_some() {
            self.session.set_budget(budget);
        }
        Ok(Sent { session_id: self.id().to_owned(), run_id, event_id, delivery })
    }
}

impl<M, T> Receive<Once<M>> for SessionActor
where
    M: Message<Result = Refusable<T>>,
    T: Serialize + DeserializeOwned,
    Self: Receive<M>,
{
    fn receive(&mut self, Once { echo, key, message }: Once<M>) -> Refusable<T> {
        self.once(echo, key, |actor| <Self as Receive<M>>::receive(actor, message))
    }
}

impl Receive<GetRow> for SessionActor {
    fn receive(&mut self, _: GetRow) -> Row {
        self.session.row().clone()
    }
}

impl Receive<GetMode> for SessionActor {
    fn receive(&mut self, _: GetMode) -> Mode {
        self.session.row().permission_mode
    }
}

impl Receive<Describe> for SessionActor {
    fn receive(&mut self, _: Describe) -> wire::Session {
        self.sessions.surroundings().outlet.describe(&self.session)
    }
}

impl Receive<TakeSnapshot> for SessionActor {
    fn receive(&mut self, TakeSnapshot { reader, window }: TakeSnapshot) -> Pending<Refusable<SessionSnapshot>> {
        let services = self.sessions.services();
        let models = self.sessions.surroundings().outlet.models_of(&self.session);
        let is_append = matches!(window, Window::Since(_));
        let snapshot = SessionSnapshot::new(services.events.head().to_string(), &self.session, models, is_append);
        let id = self.id().to_owned();
        let transcript = services.journal.read_on(reader, move |database| database.transcript(&id, &window));
        async move { Ok(SessionSnapshot { transcript: transcript.await?.unwrap_or_default(), ..snapshot }) }.boxed()
    }
}

impl Receive<Follow> for SessionActor {
    fn receive(&mut self, _: Follow) -> oneshot::Receiver<RunEnd> {
        self.follow()
    }
}

impl Receive<IsRepeat> for SessionActor {
    fn receive(&mut self, IsRepeat(key): IsRepeat) -> bool {
        self.session.answer_to(&key).is_some()
    }
}

impl Receive<Act> for SessionActor {
    fn receive(&mut self, Act { action, mutation }: Act) -> Refusable {
        self.session.apply(action, mutation)
    }
}

impl Receive<Submit> for SessionActor {
    fn receive(&mut self, message: Submit) -> Submitted {
        if self.session.is_stopping() {
            return Submitted::AfterStop(Box::new(message), self.follow());
        }
        let Submit { mut submission, echo, key } = message;
        if key.as_ref().is_some_and(|key| self.session.take_back(key, &submission)) {
            // The first try has that id in the transcript.
            submission.client_submission_id = None;
        }
        Submitted::Done(self.once(echo, key, |actor| actor.submit(submission)))
    }
}

impl Receive<MarkUnacknowledged> for SessionActor {
    fn receive(&mut self, MarkUnacknowledged(key): MarkUnacknowledged) {
        self.session.mark_unacknowledged(&key);
    }
}

impl Receive<Abort> for SessionActor {
    fn receive(&mut self, Abort { expected_run }: Abort) -> Refusable<Aborted> {
        let aborted = self.session.stop(expected_run.as_deref());
        if aborted || expected_run.is_none() {
            self.stop_children();
        }
        Ok(Aborted { aborted })
    }
}

impl Receive<Halt> for SessionActor {
    fn receive(&mut self, _: Halt) -> oneshot::Receiver<RunEnd> {
        if self.session.run_id().is_some() {
            self.session.stop(None);
        }
        self.stop_children();
        self.follow()
    }
}

impl Receive<LimitMode> for SessionActor {
    fn receive(&mut self, LimitMode(mode): LimitMode) -> bool {
        self.session.limit_mode(mode)
    }
}

impl Receive<SwitchModel> for SessionActor {
    fn receive(&mut self, SwitchModel { provider, model, effort }: SwitchModel) -> Refusable<Empty> {
        let is_other_kind = provider != self.session.row().provider_id;
        self.session.switch_model(provider, model, effort)?;
        if is_other_kind {
            self.let_agent_go();
        } else {
            self.receive(Reconfigure);
        }
        Ok(Empty {})
    }
}

impl Receive<SetEffort> for SessionActor {
    fn receive(&mut self, SetEffort(effort): SetEffort) -> Refusable<Empty> {
        self.session.set_effort(effort);
        self.receive(Reconfigure);
        Ok(Empty {})
    }
}

impl Receive<PrepareRewind> for SessionActor {
    fn receive(
        &mut self,
        PrepareRewind(reader): PrepareRewind,
    ) -> Refusable<(u64, Pending<anyhow::Result<Option<Transcript>>>)> {
        self.session.require_rest("be rewound")?;
        let id = self.id().to_owned();
        let journal = &self.sessions.services().journal;
        let whole = journal.read_on(reader, move |database| database.transcript(&id, &Window::Newest(u32::MAX)));
        Ok((self.session.revision(), whole.boxed()))
    }
}

impl Receive<Rewind> for SessionActor {
    fn receive(&mut self, Rewind { message_id, revision, transcript }: Rewind) -> Refusable<Empty> {
        require!(self.session.revision() == revision, Conflict, "The transcript has changed.");
        self.session.rewind(message_id, transcript)?;
        self.stop_children();
        self.let_agent_go();
        Ok(Empty {})
    }
}

impl Receive<ResolveCall> for SessionActor {
    fn receive(&mut self, ResolveCall { id, resolution }: ResolveCall) -> Refusable<CallResolved> {
        let call =
            self.session.resolve_call(&id, &resolution)?.ok_or_else(|| Refusal::unknown("external call", &id))?;
        Ok(CallResolved { accepted: true, call })
    }
}

impl Receive<Close> for SessionActor {
    fn receive(&mut self, _: Close) -> Refusable {
        require!(self.session.run_id().is_none(), Impossible, "The session {} has a run.", self.id());
        self.session.set_closed(true);
        Ok(())
    }
}

impl Receive<Reopen> for SessionActor {
    fn receive(&mut self, _: Reopen) {
        self.session.set_closed(false);
    }
}

impl Receive<Delete> for SessionActor {
    fn receive(&mut self, _: Delete) -> Pending<()> {
        self.sessions.note_deleted(self.id());
        self.session.delete();
        let gone = self.dismiss();
        self.sessions.services().supervisor.release(&ChildId::new("session", self.id()));
        gone
    }
}
