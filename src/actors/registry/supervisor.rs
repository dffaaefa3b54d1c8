//! The way to the registry for everyone else. It does the I/O that the registry may not: storing
//! what the user stopped, and measuring memory.

use std::path::Path;

use actix::prelude::*;
use anyhow::Result;
use tokio::sync::oneshot;
use uuid::Uuid;

use super::announce::Announce;
use super::{Announced, Child, Registry, Spec, Verb, View};
use crate::actors::registry;
use crate::actors::store::journal::Journal;
use crate::domain::supervision::{ChildId, State, Status};
use crate::platform::tree::Family;
use crate::store::Database;

#[derive(Clone)]
pub struct Supervisor {
    pub registry: Addr<Registry>,
    pub journal: Journal,
}

impl Supervisor {
    pub fn new_child(&self, id: ChildId) -> Child {
        Child::new(id, self.registry.clone())
    }

    /// A child that belongs to a group, and works in a folder.
    pub fn new_member(&self, id: ChildId, group: ChildId, folder: Option<&Path>) -> Child {
        let folder = folder.map(|folder| folder.to_string_lossy().into_owned());
        Child::described(Status { group: Some(group), folder, ..Status::new(id) }, self.registry.clone())
    }

    pub async fn find(&self, id: &str) -> Result<Option<Child>> {
        Ok(self.registry.send(registry::Find(ChildId::given(id))).await?)
    }

    pub fn supervise(&self, spec: Spec) {
        self.registry.do_send(registry::Supervise(spec));
    }

    /// Gives the registry an owner's view to broadcast. The result need not be awaited.
    pub fn announce<V: View>(&self, view: V) -> oneshot::Receiver<Announced> {
        let (announced, answer) = oneshot::channel();
        // Not `send`, which waits for room in the mailbox, and so could let a later view overtake this one.
        self.registry.do_send(Announce { view, announced });
        answer
    }

    /// Waits until the registry has acted on all that it was sent before.
    pub async fn caught_up(&self) {
        // A registry that has died has nothing left to act on.
        let _ = self.find("").await;
    }

    /// Stops a child and forgets it. Awaiting the result waits until it is gone.
    pub fn remove(&self, id: &ChildId) -> impl Future<Output = ()> + use<> {
        self.registry.do_send(registry::Remove(id.clone()));
        let registry = self.registry.clone();
        let id = id.clone();
        async move { _ = registry.send(registry::AwaitStopped(id)).await }
    }

    /// Forgets that the user stopped a child.
    pub fn release(&self, id: &ChildId) {
        self.hold(id.clone(), false);
    }

    /// Carries out what the user asked, and returns the status that came of it. It is carried out on a full disk
    /// too, but is then an error, since the next daemon may not know of it.
    pub async fn command(&self, child: Child, verb: Verb) -> Result<Status> {
        let id = child.id().clone();
        // Without a wait between them, so that neither another command nor a client that hangs up can part them.
        self.hold(id.clone(), verb == Verb::Stop);
        self.registry.do_send(registry::Control(id.clone(), verb));
        let carried_out = async {
            self.caught_up().await;
            outcome(&child, verb).await
        };
        let (status, stored) = tokio::join!(carried_out, self.holds_stored(vec![id], verb == Verb::Stop));
        stored.map(|()| status)
    }

    /// [`Self::command`] for each member of a group. A stop also holds for members that come later. Anything else
    /// ends that hold, and those on the ids in `held`, whose children need not be here now.
    pub async fn command_group(&self, group: ChildId, held: Vec<ChildId>, verb: Verb) -> Result<Vec<Status>> {
        let mut ids: Vec<_> = held.into_iter().filter(|other| verb != Verb::Stop && *other != group).collect();
        ids.push(group.clone());
        for id in &ids {
            self.hold(id.clone(), verb == Verb::Stop);
        }
        let this = self.clone();
        let id = group.clone();
        // In a task of its own, so that a client that hangs up cannot part the members from their hold.
        let carried_out = actix::spawn(async move {
            // Listed after the hold, so that no newcomer escapes both.
            let members = this.registry.send(registry::Members(id)).await?;
            let is_idle = |member: &Child| member.status().state == State::Idle;
            // An idle member has no generation to replace. If all are idle, the user wants to see them come up.
            let spares_idle = verb == Verb::Restart && !members.iter().all(is_idle);
            for member in members.iter().filter(|member| !(spares_idle && is_idle(member))) {
                this.registry.do_send(registry::Control(member.id().clone(), verb));
            }
            this.caught_up().await;
            anyhow::Ok(members)
        });
        let members = carried_out.await??;
        let outcomes = futures_util::future::join_all(members.iter().map(|member| outcome(member, verb)));
        let (mut statuses, stored) = tokio::join!(outcomes, self.holds_stored(ids, verb == Verb::Stop));
        stored?;
        // One that has been removed meanwhile has not failed to come up.
        let present = self.registry.send(registry::Members(group)).await?;
        statuses.retain(|status| present.iter().any(|member| *member.id() == status.id));
        Ok(statuses)
    }

    /// Tells the registry and the store whether this is to stay stopped. Both are told at once, so they agree on what
    /// was asked last.
    fn hold(&self, id: ChildId, is_held: bool) {
        self.registry.do_send(registry::Hold(id.clone(), is_held));
        self.journal.write(Box::new(move |database| database.set_held(id.as_str(), is_held)));
    }

    /// Waits until the next daemon would know this of them. A full disk is no error if it says so already.
    async fn holds_stored(&self, ids: Vec<ChildId>, is_held: bool) -> Result<()> {
        let Err(refusal) = self.journal.settled().await else { return Ok(()) };
        let stored = self.journal.read(Database::held_children).await?;
        if ids.iter().all(|id| stored.contains(id.as_str()) == is_held) { Ok(()) } else { Err(refusal.into()) }
    }

    /// Every child's status with its memory, and the cursor at which that holds.
    pub async fn snapshot(&self) -> Result<(Uuid, Vec<Status>)> {
        let (cursor, mut children) = self.registry.send(registry::List).await?;
        let measure = move || {
            let family = Family::now();
            for child in &mut children {
                child.memory_bytes = child.pid.and_then(|pid| family.memory(pid));
            }
            children
        };
        Ok((cursor, tokio::task::spawn_blocking(measure).await?))
    }
}

async fn outcome(child: &Child, verb: Verb) -> Status {
    match verb {
        Verb::Stop => child.wait_until(|status| status.state != State::Stopping).await,
        _ => child.settled().await,
    }
}
