//! From the session to the phone: its transcript, what waits for the user, its description, and the pushes.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::{Connection, view};
use crate::actors::happy::survey::Surveyor;
use crate::domain::happy::cards::Card;
use crate::domain::happy::metadata::SessionView;
use crate::domain::happy::transcript::{self, Composed, SETTLING};
use crate::domain::happy::waiting::{self, Kind};
use crate::domain::happy::{self, Duty, Stage, Tree};
use crate::domain::sessions::transcript::{Outcome, PastTurn};
use crate::protocol::happy::Trouble;
use crate::protocol::happy::relay::NewMessage;
use crate::protocol::happy::socket::Versioned;
use crate::util::time::{self, MINUTE, Millis};

/// The relay does not store that a session is working, so a phone that has just woken learns it from the next sign.
const SIGNS_AT_WORK: Duration = Duration::from_secs(2);
const SIGNS_AT_REST: Duration = Duration::from_secs(30);
/// An end that is sent later than this, as after a time offline, is no news.
const NEWS_LASTS: Millis = 5 * MINUTE;

/// One look at the session, with the next of what has to be sent.
struct Step {
    tree: Tree,
    duty: Duty,
    composed: Composed,
    sealed: Vec<NewMessage>,
    has_more: bool,
}

struct Outbound<'a> {
    connection: &'a Connection<'a>,
    metadata: Versioned,
    state: Versioned,
    /// The cards of the open calls, as this connection has sent them.
    cards: HashMap<String, Card>,
    /// When the last sign of life was sent, and whether it said that the session was working.
    last_sign: Option<(Instant, bool)>,
}

/// Ends well when the session no longer needs a connection.
pub async fn follow(connection: &Connection<'_>, metadata: Versioned, state: Versioned) -> Result<(), Trouble> {
    let mut outbound = Outbound { connection, metadata, state, cards: HashMap::new(), last_sign: None };
    loop {
        let is_leaving = connection.cues.leave.is_cancelled();
        let Some(step) = outbound.send_next().await? else { break };
        outbound.describe(&step).await?;
        outbound.show_life(step.tree.is_working()).await?;
        if step.has_more {
            continue;
        }
        if step.duty == Duty::Archive {
            return outbound.archive().await;
        }
        if is_leaving {
            break;
        }
        let (is_working, is_settling) = (step.tree.is_working(), step.composed.is_settling);
        drop(step);
        outbound.rest(is_working, is_settling).await?;
    }
    connection.socket.session_end(&connection.remote).await
}

impl Outbound<'_> {
    /// `None` if the session is no longer to be followed.
    async fn look(&self) -> anyhow::Result<Option<Step>> {
        let surroundings = &self.connection.shared.surroundings;
        let surveyor = Surveyor::new(surroundings);
        let session = self.connection.session.to_owned();
        let mirror = self.connection.mirror.borrow().clone();
        let cipher = self.connection.cipher.clone();
        let read = surroundings.services.journal.snapshot(move |database, _| {
            let tree = surveyor.tree(database, &session, Some(&mirror))?;
            let duty = happy::duty(tree.as_ref(), Some(&mirror), time::now());
            let (Some(tree), Duty::Follow | Duty::Archive) = (tree, duty) else { return Ok(None) };
            let stretch = database.stretch(&tree, &mirror.sent)?;
            let mut composed = transcript::compose(&tree, &stretch, mirror.sent, mirror.time, time::now());
            let sealed = composed.messages.drain(..).map(|message| message.seal(&cipher)).collect();
            Ok(Some(Step { tree, duty, composed, sealed, has_more: stretch.cut_at.is_some() }))
        });
        read.await
    }

    /// The place is stored only once the relay has the messages. If that is cut short, they are sent again, and the
    /// relay knows them by their ids.
    async fn send_next(&mut self) -> Result<Option<Step>, Trouble> {
        let connection = self.connection;
        let _sending = connection.sending.lock().await;
        let Some(mut step) = self.look().await? else { return Ok(None) };
        if !step.sealed.is_empty() {
            connection.send(&std::mem::take(&mut step.sealed), step.composed.time).await?;
        }
        let sent = std::mem::take(&mut step.composed.sent);
        self.cards.extend(step.composed.cards.drain(..));
        self.cards
            .retain(|call, _| sent.places.get(connection.session).is_some_and(|place| place.calls.contains(call)));
        if sent != connection.mirror.borrow().sent {
            connection.save(None, |mirror| mirror.sent = sent).await?;
        }
        Ok(Some(step))
    }

    async fn describe(&mut self, Step { tree, duty, composed, has_more, .. }: &Step) -> Result<(), Trouble> {
        let Connection { shared, socket, resets_picks, .. } = self.connection;
        let before = self.state.value().clone();
        let now = time::now();
        self.state.update(socket, |theirs| waiting::state(theirs, tree, &self.cards, now)).await?;
        match waiting::newly_open(&before, self.state.value()) {
            Some(Kind::Review) => self.push("permission", "An agent needs a permission.").await,
            Some(Kind::Form) => self.push("question", "An agent is waiting for you.").await,
            None => {}
        }
        if let Some(turn) = &composed.ended {
            self.push_end(turn).await;
        }

        let is_archived = *duty == Duty::Archive && !has_more;
        let view = SessionView { is_archived, resets_picks: resets_picks.take(), ..view(shared, tree) };
        if view.resets_picks {
            self.metadata.write(socket, |theirs| view.metadata(theirs)).await
        } else {
            self.metadata.update(socket, |theirs| view.metadata(theirs)).await
        }
    }

    async fn push_end(&self, turn: &PastTurn) {
        let config = self.connection.shared.surroundings.services.config();
        let ended_at = turn.ended_at.unwrap_or_default();
        let is_long = ended_at >= turn.started_at + time::millis(config.settings.notifications.long_turn);
        match turn.outcome.filter(|_| is_long && ended_at + NEWS_LASTS > time::now()) {
            Some(Outcome::Success) => self.push("done", "An agent has finished.").await,
            Some(Outcome::Error) => self.push("done", "An agent's run has failed.").await,
            Some(Outcome::Stopped) | None => {}
        }
    }

    /// The relay cannot tell a repeat, so a push follows what it is about, and is never tried again.
    async fn push(&self, kind: &str, text: &'static str) {
        let Connection { shared, remote, .. } = self.connection;
        if shared.surroundings.services.config().settings.happy.push
            && let Err(trouble) = shared.relay.push(remote, kind, text).await
        {
            shared.link.remark(&format!("A push may not have been sent, because {trouble}."));
        }
    }

    /// Sends a sign of life if one is due, and returns when the next is.
    async fn show_life(&mut self, is_working: bool) -> Result<Instant, Trouble> {
        let interval = if is_working { SIGNS_AT_WORK } else { SIGNS_AT_REST };
        let next = self.last_sign.filter(|(_, was_working)| *was_working == is_working).map(|(at, _)| at + interval);
        if let Some(next) = next.filter(|next| *next > Instant::now()) {
            return Ok(next);
        }
        self.connection.socket.session_alive(&self.connection.remote, is_working).await?;
        self.last_sign = Some((Instant::now(), is_working));
        Ok(Instant::now() + interval)
    }

    /// Returns when there is reason for another look.
    async fn rest(&mut self, is_working: bool, is_settling: bool) -> Result<(), Trouble> {
        let cues = self.connection.cues;
        let settled_at = Instant::now() + Duration::from_millis(SETTLING);
        loop {
            let next_sign = self.show_life(is_working).await?;
            tokio::select! {
                () = cues.changed.notified() => return Ok(()),
                () = cues.leave.cancelled() => return Ok(()),
                () = tokio::time::sleep_until(settled_at), if is_settling => return Ok(()),
                () = tokio::time::sleep_until(next_sign) => {}
            }
        }
    }

    async fn archive(&self) -> Result<(), Trouble> {
        let Connection { shared, socket, remote, answering, .. } = self.connection;
        drop(answering.lock().await);
        socket.session_end(remote).await?;
        shared.relay.archive_session(remote).await?;
        Ok(self.connection.save(None, |mirror| mirror.stage = Stage::Archived).await?)
    }
}
