//! From the phone to the session: messages, with their images and the choice of mode and model.
//!
//! The relay is the queue. A message is given to the session under an id that its bundle determines, and only then is
//! the place moved past it. So a kill between the two repeats nothing, and neither does a relay that stores it twice.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::Connection;
use crate::actors::blocking;
use crate::actors::session::messages::GetRow;
use crate::actors::session::{SessionHandle, modes};
use crate::domain::happy::reach;
use crate::domain::happy::transcript::FROM_PHONE;
use crate::domain::sessions::input::{Content, Submission};
use crate::protocol::acp::options::DEFAULT;
use crate::protocol::happy::Trouble;
use crate::protocol::happy::crypto;
use crate::protocol::happy::messages::{self, Picks, Stored};
use crate::protocol::happy::relay::{MOST_IN_BATCH, Message, Page};
use crate::util::refusal::{Refusable, Refusal, require};
use crate::util::text;
use crate::util::time::{self, DAY, Millis};

/// Whoever sent a message longer ago no longer expects an agent to act on it.
const OLDEST: Millis = DAY;
const MOST_IMAGES: usize = 20;
const IMAGES_TOGETHER: usize = 16 << 20;
const LONGEST_REFERENCE: usize = 512;

/// A message of the relay's, opened.
struct Received {
    seq: u64,
    created_at: Millis,
    fingerprint: String,
    /// `None` if it cannot be read.
    stored: Option<Stored>,
}

/// Ends only with trouble.
pub async fn follow(connection: &Connection<'_>) -> Result<(), Trouble> {
    // Only the first message can be one that was given to the session just before a connection or a daemon ended.
    let mut is_in_doubt = true;
    loop {
        let before = connection.mirror.borrow().read;
        let (messages, has_more) = next_page(connection, before).await?;
        for message in messages {
            if message.seq > connection.mirror.borrow().read {
                take(connection, message, &mut is_in_doubt).await?;
            }
        }
        let has_moved = connection.mirror.borrow().read > before;
        if has_moved {
            connection.save(None, |_| {}).await?;
        }
        if !has_more || !has_moved {
            connection.unread.notified().await;
        }
    }
}

/// Asks for fewer messages while the answer is too large. One that is too large by itself counts as unreadable.
async fn next_page(connection: &Connection<'_>, after: u64) -> Result<(Vec<Received>, bool), Trouble> {
    for limit in [MOST_IN_BATCH, 10, 1] {
        let Page { messages, has_more } =
            match connection.shared.relay.messages_after(&connection.remote, after, limit).await {
                Err(Trouble::TooLarge) => continue,
                page => page?,
            };
        let cipher = connection.cipher.clone();
        let open = move |message: Message| Received {
            seq: message.seq,
            created_at: message.created_at,
            fingerprint: crypto::fingerprint(message.sealed()),
            stored: cipher.open::<Value>(message.sealed()).as_ref().and_then(Stored::parse),
        };
        return Ok((blocking(move || Ok(messages.into_iter().map(open).collect())).await?, has_more));
    }
    Ok((vec![Received { seq: after.saturating_add(1), created_at: 0, fingerprint: String::new(), stored: None }], true))
}

async fn take(connection: &Connection<'_>, message: Received, is_in_doubt: &mut bool) -> Result<(), Trouble> {
    let Received { seq, created_at, fingerprint, stored } = message;
    let shared = connection.shared;
    let mut images = connection.mirror.borrow().images.clone();
    match stored {
        Some(Stored::Image(reference)) if !shared.is_done(&fingerprint).await? => {
            // One more than may be sent is enough to refuse the message.
            if images.len() <= MOST_IMAGES {
                images.push(text::shorten(&reference, LONGEST_REFERENCE));
            }
        }
        Some(Stored::Text(text, picks)) if !shared.is_done(&fingerprint).await? => {
            let id = format!("{FROM_PHONE}{fingerprint}");
            let images = std::mem::take(&mut images);
            if !(std::mem::take(is_in_doubt) && has_message(connection, &id).await?) {
                deliver(connection, Typed { id, text, picks, images, created_at }).await?;
            }
        }
        passed => {
            if passed.is_none() {
                shared.surroundings.board.count_skipped();
            }
            let mut mirror = connection.mirror.borrow_mut();
            mirror.read = mirror.read.max(seq);
            return Ok(());
        }
    }
    let saved = connection.save(Some(fingerprint), |mirror| {
        mirror.read = mirror.read.max(seq);
        mirror.images = images;
    });
    Ok(saved.await?)
}

/// A session knows the ids of only its latest messages, and a long time may have passed.
async fn has_message(connection: &Connection<'_>, id: &str) -> anyhow::Result<bool> {
    let session = connection.session.to_owned();
    let id = id.to_owned();
    let journal = &connection.shared.surroundings.services.journal;
    journal.snapshot(move |database, _| database.has_message(&session, &id)).await
}

/// A message that the user has written on the phone.
struct Typed {
    id: String,
    text: String,
    picks: Picks,
    images: Vec<String>,
    created_at: Millis,
}

/// What the session refuses is said on the phone. Only what may work later is trouble.
async fn deliver(connection: &Connection<'_>, typed: Typed) -> Result<(), Trouble> {
    let id = typed.id.clone();
    match try_to_deliver(connection, typed).await {
        Ok(()) => Ok(()),
        Err(Undelivered::Later(trouble)) => Err(trouble),
        Err(Undelivered::Never(why)) => connection.remark(&id, format!("That message was not delivered. {why}")).await,
    }
}

enum Undelivered {
    Later(Trouble),
    Never(String),
}

impl From<Refusal> for Undelivered {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Failed(why) => Self::Later(Trouble::Failed(why)),
            refusal => Self::Never(refusal.to_string()),
        }
    }
}

async fn try_to_deliver(connection: &Connection<'_>, typed: Typed) -> Result<(), Undelivered> {
    let Typed { id, text, picks, images, created_at } = typed;
    let session = connection.shared.surroundings.sessions.open(connection.session).await?;
    require!(
        time::now().saturating_sub(created_at) < OLDEST,
        Impossible,
        "It has waited for more than a day. Send it again."
    );
    let mut content = download(connection, &images).await?;
    if !text.trim().is_empty() {
        content.push(Content::Text { text: text.clone() });
    }
    let outcomes = [
        ("mode", choose_mode(connection, &session, &picks).await),
        ("model", choose_model(connection, &session, picks).await),
    ];
    for (what, outcome) in outcomes {
        if let Err(why) = outcome {
            connection.resets_picks.set(true);
            connection.cues.changed.notify_one();
            let remark = connection.remark(&format!("{id} {what}"), format!("The {what} stays as it is. {why}")).await;
            remark.map_err(Undelivered::Later)?;
        }
    }
    let submission =
        Submission { text, content: Some(content), client_submission_id: Some(id), ..Submission::default() };
    Ok(submit(&session, submission).await?)
}

/// A run takes only so many steers. The rest wait at the relay until it has ended.
async fn submit(session: &SessionHandle, submission: Submission) -> Refusable {
    let mut was_at_rest = false;
    loop {
        match session.send(submission.clone(), None).await {
            Err(Refusal::Impossible(_)) if !was_at_rest => was_at_rest = session.run_ended().await?.is_none(),
            outcome => return outcome.map(drop),
        }
    }
}

/// The message may be about an image, so it is not sent without one.
async fn download(connection: &Connection<'_>, references: &[String]) -> Result<Vec<Content>, Undelivered> {
    require!(references.len() <= MOST_IMAGES, TooLarge, "A message may have at most {MOST_IMAGES} images.");
    let mut images = Vec::new();
    let mut bytes = 0;
    for reference in references {
        let sealed = match connection.shared.relay.download(&connection.remote, reference).await {
            Ok(sealed) => sealed,
            Err(trouble @ (Trouble::Rejected(_) | Trouble::TooLarge)) => {
                return Err(Undelivered::Never(format!("An image cannot be fetched: {trouble}.")));
            }
            Err(trouble) => return Err(Undelivered::Later(trouble)),
        };
        bytes += sealed.len();
        require!(
            bytes <= IMAGES_TOGETHER,
            TooLarge,
            "Its images may have {} together.",
            text::size(IMAGES_TOGETHER as u64)
        );
        let cipher = connection.cipher.clone();
        let open = move || {
            let image = cipher.open_attachment(&sealed)?;
            Some(Content::Image { media_type: messages::image_type(&image)?.to_owned(), data: STANDARD.encode(image) })
        };
        let image = blocking(move || Ok(open())).await.map_err(Refusal::from)?;
        images.push(
            image.ok_or_else(|| {
                Refusal::invalid("An attachment is damaged, or is not a PNG, JPEG, GIF or WebP image.")
            })?,
        );
    }
    Ok(images)
}

async fn choose_mode(connection: &Connection<'_>, session: &SessionHandle, picks: &Picks) -> Refusable {
    let current = session.ask(GetRow).await?.permission_mode.to_string();
    // The mode that the session has is no choice of the phone's, however high it is.
    let Some(name) = picks.permission_mode.as_ref().filter(|name| **name != current) else { return Ok(()) };
    let mode = reach::chosen_mode(name, &connection.shared.surroundings.services.config().settings.happy)?;
    let session = session.clone();
    // In a task of its own, so that a lost connection cannot keep a lower mode from the subagents.
    actix::spawn(async move { modes::change(&session, mode, None).await }).await.map_err(anyhow::Error::from)?
}

async fn choose_model(connection: &Connection<'_>, session: &SessionHandle, picks: Picks) -> Refusable {
    let row = session.ask(GetRow).await?;
    let provider = picks.model_provider_id.unwrap_or_else(|| row.provider_id.clone());
    // The app also says `default` when nothing has been picked. That is a choice only where a model has this id.
    let is_listed =
        |id: &str| connection.shared.surroundings.models.offer(&provider).models.iter().any(|model| model.id == id);
    let model = picks.model.filter(|model| model != DEFAULT || is_listed(model));
    if let Some(model) = model.filter(|model| *model != row.model_id || provider != row.provider_id) {
        session.switch_model(model, Some(provider), None).await?;
    }
    let Some(effort) = picks.effort else { return Ok(()) };
    if effort != session.ask(GetRow).await?.effort.as_deref().unwrap_or(DEFAULT) {
        session.set_effort(Some(effort).filter(|effort| effort != DEFAULT), None).await?;
    }
    Ok(())
}
