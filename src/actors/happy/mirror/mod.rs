//! One session on the phone. While it is connected, three loops run side by side: [`outbound`] sends what the session
//! has stored, [`inbound`] takes the phone's messages, and [`calls`] answers the phone's calls.

mod calls;
mod inbound;
mod outbound;

use std::cell::{Cell, RefCell};

use serde_json::Value;
use tokio::sync::{Mutex, Notify, mpsc};
use tokio_util::sync::CancellationToken;

use super::generation::{CALLS_QUEUED, Shared};
use super::survey::Surveyor;
use crate::domain::happy::metadata::SessionView;
use crate::domain::happy::transcript::{self, TO_PHONE};
use crate::domain::happy::{self, Duty, Mirror, Progress, Stage, Tree};
use crate::protocol::happy::Trouble;
use crate::protocol::happy::crypto::Cipher;
use crate::protocol::happy::messages::SESSION_METHODS;
use crate::protocol::happy::relay::{MOST_IN_BATCH, NewMessage};
use crate::protocol::happy::socket::{self, Incoming, Scope, Socket, Versioned};
use crate::util::time;

/// What the roster tells a session's task.
pub struct Cues {
    pub changed: Notify,
    /// Cancelled when it is to end, once it has sent what there is.
    pub leave: CancellationToken,
}

/// A session that is connected.
struct Connection<'a> {
    shared: &'a Shared,
    session: &'a str,
    remote: String,
    cues: &'a Cues,
    cipher: Cipher,
    socket: Socket,
    mirror: RefCell<Mirror>,
    /// The relay has messages that have not been read.
    unread: Notify,
    /// Held from the choice of envelopes' times until they are sent, so that they arrive in the order of their times.
    sending: Mutex<()>,
    /// Held while a call is being answered. One that archives the session would otherwise cut its own answer off.
    answering: Mutex<()>,
    /// A pick of the phone's has been refused.
    resets_picks: Cell<bool>,
}

/// Takes the session's line off the board however its task ends.
struct Listing<'a>(&'a Shared, &'a str);

impl Drop for Listing<'_> {
    fn drop(&mut self) {
        self.0.surroundings.board.set_session(self.1, None);
    }
}

/// Ends when nothing more has to be done about the session, and fails only if the relay refuses the pairing.
pub async fn run(shared: &Shared, session: &str, cues: &Cues) -> Result<(), Trouble> {
    let _listing = Listing(shared, session);
    let attempt = async || match attend(shared, session, cues).await {
        Err(Trouble::SessionGone) => give_up(shared, session).await,
        outcome => outcome,
    };
    let report = |trouble: Trouble| {
        let line = format!("The session {session} waits, because {trouble}.");
        if shared.surroundings.board.set_session(session, Some(Err(trouble))) {
            shared.link.remark(&line);
        }
    };
    shared.persist(attempt, report).await
}

/// The session as the phone may see it now, with its stored mirror.
async fn read(shared: &Shared, session: &str) -> anyhow::Result<(Option<Tree>, Option<Mirror>)> {
    let surveyor = Surveyor::new(&shared.surroundings);
    let session = session.to_owned();
    let read = shared.surroundings.services.journal.snapshot(move |database, _| {
        let mirror = database.mirror(&session)?;
        Ok((surveyor.tree(database, &session, mirror.as_ref())?, mirror))
    });
    read.await
}

async fn attend(shared: &Shared, session: &str, cues: &Cues) -> Result<(), Trouble> {
    if cues.leave.is_cancelled() {
        return Ok(());
    }
    let (tree, mirror) = read(shared, session).await?;
    match (happy::duty(tree.as_ref(), mirror.as_ref(), time::now()), tree, mirror) {
        (Duty::Follow | Duty::Archive, Some(tree), mirror) => connect(shared, tree, mirror, cues).await,
        (Duty::Withdraw, _, Some(mirror)) => withdraw(shared, session, &mirror).await,
        _ => Ok(()),
    }
}

async fn withdraw(shared: &Shared, session: &str, mirror: &Mirror) -> Result<(), Trouble> {
    match shared.relay.delete_session(&mirror.remote).await {
        Ok(()) | Err(Trouble::SessionGone) => {}
        Err(trouble) => return Err(trouble),
    }
    let session = session.to_owned();
    Ok(shared.surroundings.services.store.run(move |database| database.delete_mirror(&session)).await?)
}

async fn give_up(shared: &Shared, session: &str) -> Result<(), Trouble> {
    let id = session.to_owned();
    let mark = shared.surroundings.services.store.run(move |database| {
        let mirror = database.mirror(&id)?.ok_or(Trouble::SessionGone)?;
        database.save_mirror(&id, &Mirror { stage: Stage::Deleted, sent: Progress::default(), ..mirror }, None)
    });
    mark.await?;
    shared.link.remark(&format!("The session {session} has been deleted on the phone, and is no longer mirrored."));
    Ok(())
}

fn view<'a>(shared: &'a Shared, tree: &'a Tree) -> SessionView<'a> {
    let projects = &shared.surroundings.projects;
    let row = &tree.top.row;
    SessionView {
        host: &shared.host,
        tree,
        provider: shared.provider(&row.provider_id),
        project: projects.project(&row.project_id).ok(),
        workspace: row.workspace_id.as_ref().and_then(|id| projects.workspace(None, id).ok()),
        max_mode: shared.surroundings.services.config().settings.happy.max_mode,
        is_archived: false,
        resets_picks: false,
    }
}

async fn connect(shared: &Shared, tree: Tree, known: Option<Mirror>, cues: &Cues) -> Result<(), Trouble> {
    let row = &tree.top.row;
    let store = &shared.surroundings.services.store;
    // Opening a session that the phone has deleted would make it anew.
    if let Some(known) = &known {
        shared.relay.require_session(&known.remote).await?;
    }
    let encryption = shared.pairing.encryption(row);
    let metadata = view(shared, &tree).metadata(&Value::Null);
    let record = shared.relay.open_session(&shared.pairing.tag(row), &encryption, &metadata).await?;
    let mirror = match known {
        Some(known) if known.remote != record.id => return Err(Trouble::SessionGone),
        Some(known) => Mirror { stage: Stage::Open, ..known },
        None => {
            let id = row.id.clone();
            let since = store.run(move |database| database.start_of_history(&id)).await?;
            Mirror::new(record.id.clone(), row.created_at, since)
        }
    };
    let session = row.id.clone();
    drop(tree);
    let saved = (session.clone(), mirror.clone());
    store.run(move |database| database.save_mirror(&saved.0, &saved.1, None)).await?;

    let scope = Scope::Session(&record.id);
    let (socket, wire) = socket::connect(&shared.relay, scope, &SESSION_METHODS).await?;
    let (metadata, state) = Versioned::of(scope, &record, &encryption.cipher);
    let connection = Connection {
        shared,
        session: &session,
        remote: record.id,
        cues,
        cipher: encryption.cipher,
        socket,
        mirror: RefCell::new(mirror),
        unread: Notify::new(),
        sending: Mutex::default(),
        answering: Mutex::default(),
        resets_picks: Cell::new(false),
    };
    let (calls, called) = mpsc::channel(CALLS_QUEUED);
    let wire = wire.run(|incoming| match incoming {
        Incoming::Call(call) => shared.queue_call(&calls, call),
        Incoming::Message { local_id } if local_id.starts_with(TO_PHONE) => {}
        Incoming::Message { .. } => connection.unread.notify_one(),
        Incoming::Unreadable => shared.surroundings.board.count_skipped(),
    });
    let work = async {
        shared.surroundings.board.set_session(&session, Some(Ok(connection.remote.clone())));
        tokio::select! {
            outcome = outbound::follow(&connection, metadata, state) => outcome?,
            outcome = inbound::follow(&connection) => outcome?,
            outcome = calls::answer(&connection, called) => outcome?,
        }
        connection.socket.leave().await
    };
    tokio::try_join!(wire, work).map(drop)
}

impl Connection<'_> {
    /// Changes the mirror, and returns once that is stored. `done` is the fingerprint of the message that it deals with.
    async fn save(&self, done: Option<String>, change: impl FnOnce(&mut Mirror)) -> anyhow::Result<()> {
        change(&mut self.mirror.borrow_mut());
        let mirror = self.mirror.borrow().clone();
        let session = self.session.to_owned();
        let store = &self.shared.surroundings.services.store;
        store.run(move |database| database.save_mirror(&session, &mirror, done.as_deref())).await
    }

    /// The caller holds `sending`. `time` is that of the last envelope.
    async fn send(&self, messages: &[NewMessage], time: time::Millis) -> Result<(), Trouble> {
        self.save(None, |mirror| mirror.time = time).await?;
        for batch in messages.chunks(MOST_IN_BATCH) {
            for seq in self.shared.relay.send(&self.remote, batch).await? {
                // Those that follow on what has been read need not be fetched back.
                let mut mirror = self.mirror.borrow_mut();
                if seq.checked_sub(1) == Some(mirror.read) {
                    mirror.read = seq;
                } else if seq > mirror.read {
                    self.unread.notify_one();
                }
            }
        }
        Ok(())
    }

    /// Tells the user on the phone of something that they did there. `key` says what, and one key gives one remark.
    async fn remark(&self, key: &str, text: String) -> Result<(), Trouble> {
        let _sending = self.sending.lock().await;
        let time = time::now().max(self.mirror.borrow().time + 1);
        let remark = transcript::remark(key, text, &self.mirror.borrow().sent, time);
        self.send(&[remark.seal(&self.cipher)], time).await
    }
}
