//! Subagents: how they are started and found, and how many run at once.

use super::creating::{self, Creator};
use super::directory::Owner;
use super::messages::{BeginWaiting, EndWaiting, GetMode, GetOwner, GivePlace, LimitMode, NeedsPlace};
use super::{SessionHandle, Sessions, worktrees};
use crate::config::mode::Mode;
use crate::domain::sessions::tree::{Assignment, Parent};
use crate::store::sessions::Among;
use crate::util::refusal::{Refusable, Refusal, require};
use crate::wire::sessions::NewSession;

const DEEPEST: u8 = 3;
const MOST_UNFINISHED: u32 = 1000;
/// In one tree.
pub const AT_ONCE: usize = 8;
/// How much of a child's answer its parent is told without asking.
pub const NEWS_LENGTH: usize = 4000;

/// Waits until a subagent with a run may go on. Any other session always may.
pub(super) async fn take_place(session: &SessionHandle) -> Refusable {
    let Some(root) = session.ask(NeedsPlace).await? else { return Ok(()) };
    let place = session.sessions.places_in_tree(root).acquire_owned().await.map_err(anyhow::Error::from)?;
    session.ask(GivePlace(place)).await
}

/// A parent's wait for its children. It takes a place again when this is ended or dropped.
pub struct Waiting(Option<SessionHandle>);

impl Waiting {
    pub fn begin(session: &SessionHandle) -> Self {
        session.tell(BeginWaiting);
        Self(Some(session.clone()))
    }

    pub async fn end(mut self) {
        if let Some(session) = self.0.take() {
            session.tell(EndWaiting);
            // A session that is gone needs no place.
            let _ = take_place(&session).await;
        }
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        if self.0.is_some() {
            actix::spawn(Self(self.0.take()).end());
        }
    }
}

/// The subagents of the parent with this key, oldest first. One that is deleted meanwhile is left out.
pub async fn children(sessions: &Sessions, parent: &str) -> Refusable<Vec<SessionHandle>> {
    let parent = parent.to_owned();
    let rows =
        sessions.services().journal.read(move |database| database.session_rows(Among::Children(&parent))).await?;
    let mut children = Vec::new();
    for row in rows {
        children.extend(sessions.open_if_there(&row.id).await?);
    }
    Ok(children)
}

pub async fn child(sessions: &Sessions, parent: &str, id: &str) -> Refusable<SessionHandle> {
    match sessions.find(id).await? {
        Some(Owner::Actor(child)) if child.ask(GetOwner).await?.as_deref() == Some(parent) => Ok(child),
        _ => Err(Refusal::unknown("subagent of yours", id)),
    }
}

/// Creates a subagent that has yet to be sent its task.
pub async fn create(sessions: &Sessions, parent: &Parent, assignment: &Assignment) -> Refusable<SessionHandle> {
    let Assignment { task, label, provider, model, effort, is_read_only, site } = assignment;
    let surroundings = sessions.surroundings();
    require!(
        parent.depth < DEEPEST,
        Impossible,
        "Subagents can be nested {DEEPEST} deep, and no deeper. Do this task yourself."
    );
    require!(!task.trim().is_empty(), Invalid, "The task is empty.");
    let root = parent.root.clone();
    let unfinished = sessions.services().journal.read(move |database| database.running_in_tree(&root)).await?;
    require!(
        unfinished < MOST_UNFINISHED,
        Impossible,
        "{MOST_UNFINISHED} subagents of this tree have not ended. Wait for some."
    );
    surroundings.models.drivable_kind(Some(provider)).await?;
    surroundings.models.check(provider, model, Some(effort), &parent.cwd).await?;
    let cwd = worktrees::folder(sessions, parent, site).await?;
    let new = NewSession {
        cwd,
        provider_id: Some(provider.clone()),
        model_id: Some(model.clone()),
        effort: Some(effort.clone()),
        permission_mode: Some(if *is_read_only { Mode::ReadOnly } else { parent.mode }),
        ..NewSession::default()
    };
    let child = creating::create(sessions, new, Creator::Parent(parent.clone(), label.clone()), None).await?;
    // The session's mode may have been lowered since it began this, or began its workflow. It is read only now
    // that the child exists, because any later lowering finds the child by itself.
    if let Some(session) = &parent.session {
        let ceiling = sessions.open(session).await?.ask(GetMode).await?;
        child.ask(LimitMode(ceiling)).await?;
    }
    Ok(child)
}
