//! What passes between a session and its subagents.

use std::collections::BTreeMap;

use actix::Message;
use futures_util::FutureExt;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio_util::sync::CancellationToken;

use super::SessionActor;
use crate::actors::session::handle::Receive;
use crate::actors::session::messages::*;
use crate::actors::session::subagents::{self, NEWS_LENGTH};
use crate::domain::sessions::input::Submission;
use crate::domain::sessions::tree::Parent;
use crate::domain::sessions::{RunEnd, RunOutcome};
use crate::util::refusal::Refusable;
use crate::util::text;
use crate::wire::sessions::Subagent;

/// As many as a session keeps for its next message.
const MOST_NEWS_STORED: usize = 64;

/// A session's part in its tree, which lasts only as long as the daemon.
#[derive(Default)]
pub(super) struct Family {
    place: Option<OwnedSemaphorePermit>,
    /// How many of its calls are waiting for children. It holds no place meanwhile, or a tree of
    /// waiting parents would leave none for the children that they wait for.
    waits: usize,
    /// What children that have ended said, by their ids, until the agent has had it.
    news: BTreeMap<String, String>,
    /// How many children, set to work in this run, it stays open for.
    awaited: usize,
    /// It was stopped from above, so its parent needs no news of it.
    was_stopped_quietly: bool,
}

impl SessionActor {
    pub(super) fn tell_parent<M>(&self, message: M)
    where
        M: Message<Result: Send> + Send + 'static,
        Self: Receive<M>,
    {
        let Some(parent) = self.session.row().parent_session_id.clone() else { return };
        // A parent that is waiting is loaded, and must have this before it can go on.
        if let Some(parent) = self.sessions.if_loaded(&parent) {
            return parent.tell(message);
        }
        let sessions = self.sessions.clone();
        actix::spawn(async move {
            if let Ok(parent) = sessions.open(&parent).await {
                parent.tell(message);
            }
        });
    }

    /// Adds to this session's tokens, and to those of every tree that it is in.
    pub(super) fn spend(&mut self, tokens: u64) {
        self.session.count_tokens(None, tokens);
        if tokens > 0 {
            self.tell_parent(SubagentSpent(tokens));
        }
    }

    pub(super) fn tell_parent_of_start(&mut self) {
        // The agent of a workflow is the workflow's to wait for.
        if self.session.row().parent_session_id.is_some() && self.session.row().workflow_id.is_none() {
            let ended = self.follow().map(drop).boxed();
            self.tell_parent(ChildBegan(ended));
        }
    }

    /// News that has come is passed on first, without waiting for the other children.
    pub(super) fn awaits_children(&self) -> bool {
        self.family.awaited > 0 && self.family.news.is_empty()
    }

    pub(super) fn tell_parent_of_end(&mut self, RunEnd { outcome, answer, .. }: &RunEnd) {
        self.family.awaited = 0;
        self.family.place = None;
        if *outcome == RunOutcome::Interrupted {
            self.keep_news_for_next_message();
        }
        let row = self.session.row();
        if std::mem::take(&mut self.family.was_stopped_quietly) || row.workflow_id.is_some() {
            return;
        }
        let ending = match outcome.error() {
            Some(why) => format!("failed: {why}"),
            None if *outcome == RunOutcome::Stopped => "was stopped.".into(),
            None => format!(
                "has finished. Its answer, which wait_agent gives whole:\n\n{}",
                text::shorten(answer, NEWS_LENGTH)
            ),
        };
        let news = format!("Your subagent {} ({}) {ending}", row.id, row.title.as_deref().unwrap_or_default());
        // A daemon's start is no reason to begin a run.
        if *outcome == RunOutcome::Interrupted {
            self.tell_parent(KeepNews(news));
        } else {
            self.tell_parent(AddNews { about: row.id.clone(), news });
        }
    }

    /// Makes a message of the news that the agent has not fetched by the end of its turn.
    pub(super) fn pass_on_news(&mut self) {
        if self.family.news.is_empty() || self.session.is_closed() {
            return;
        }
        if self.sessions.surroundings().lifeline.is_ending() {
            return self.keep_news_for_next_message();
        }
        let news: Vec<_> = std::mem::take(&mut self.family.news).into_values().collect();
        self.store_news();
        // A session that takes no message, as one that went with its workspace, has no use for news.
        let _ = self.session.submit(Submission::of(news.join("\n\n")));
    }

    fn keep_news_for_next_message(&mut self) {
        let news = self.session.facts().news.clone();
        self.family.news.clear();
        self.store_news();
        self.session.keep_for_next_message(news);
    }

    fn store_news(&mut self) {
        self.session.set_news(self.family.news.values().take(MOST_NEWS_STORED).cloned().collect());
    }

    pub(super) fn stop_children(&mut self) {
        self.stop_background_between_runs();
        self.family.news.clear();
        self.store_news();
        self.sessions.announce_stop(self.id());
        let sessions = self.sessions.clone();
        let id = self.id().to_owned();
        actix::spawn(async move {
            match subagents::children(&sessions, &id).await {
                Ok(children) => {
                    for child in children {
                        child.tell(StopQuietly);
                    }
                }
                Err(why) => tracing::warn!("the subagents of session {id} cannot be stopped: {why}"),
            }
        });
    }

    fn needs_place(&self) -> bool {
        self.session.run_id().is_some() && self.family.waits == 0 && self.family.place.is_none()
    }
}

impl Receive<AsParent> for SessionActor {
    fn receive(&mut self, _: AsParent) -> Parent {
        Parent::of_session(self.session.row(), self.session.facts())
    }
}

impl Receive<AsSubagent> for SessionActor {
    fn receive(&mut self, _: AsSubagent) -> Subagent {
        Subagent::from(&self.session)
    }
}

impl Receive<GetOwner> for SessionActor {
    fn receive(&mut self, _: GetOwner) -> Option<String> {
        self.session.facts().lineage.as_ref().map(|lineage| lineage.owner.clone())
    }
}

impl Receive<WatchRun> for SessionActor {
    fn receive(&mut self, _: WatchRun) -> Option<CancellationToken> {
        self.session.run_over().filter(|_| !self.session.is_stopping())
    }
}

impl Receive<Assign> for SessionActor {
    fn receive(&mut self, Assign(task): Assign) -> Refusable<oneshot::Receiver<RunEnd>> {
        self.session.submit(Submission::of(task))?;
        Ok(self.follow())
    }
}

impl Receive<ChildBegan> for SessionActor {
    fn receive(&mut self, ChildBegan(ended): ChildBegan) {
        let run_id = self.session.run_id().filter(|_| self.awaits_background).map(str::to_owned);
        let Some((run_id, session)) = run_id.zip(self.own_handle()) else { return };
        self.family.awaited += 1;
        actix::spawn(ended.map(move |()| session.tell(InRun { run_id, message: AwaitedChildEnded })));
    }
}

impl Receive<AwaitedChildEnded> for SessionActor {
    fn receive(&mut self, _: AwaitedChildEnded) {
        self.family.awaited -= 1;
    }
}

impl Receive<AddNews> for SessionActor {
    fn receive(&mut self, AddNews { about, news }: AddNews) {
        self.family.news.insert(about, news);
        self.store_news();
    }
}

impl Receive<KeepNews> for SessionActor {
    fn receive(&mut self, KeepNews(news): KeepNews) {
        self.session.keep_for_next_message(vec![news]);
    }
}

impl Receive<ForgetNews> for SessionActor {
    fn receive(&mut self, ForgetNews(about): ForgetNews) {
        self.family.news.remove(&about);
        self.store_news();
    }
}

impl Receive<SubagentSpent> for SessionActor {
    fn receive(&mut self, SubagentSpent(tokens): SubagentSpent) {
        self.session.count_subagent_tokens(tokens);
        self.tell_parent(SubagentSpent(tokens));
    }
}

impl Receive<StopQuietly> for SessionActor {
    fn receive(&mut self, _: StopQuietly) {
        if self.session.run_id().is_some() {
            self.family.was_stopped_quietly = true;
            self.session.stop(None);
        }
        self.stop_children();
    }
}

impl Receive<BeginWaiting> for SessionActor {
    fn receive(&mut self, _: BeginWaiting) {
        self.family.waits += 1;
        self.family.place = None;
    }
}

impl Receive<EndWaiting> for SessionActor {
    fn receive(&mut self, _: EndWaiting) {
        self.family.waits -= 1;
    }
}

impl Receive<NeedsPlace> for SessionActor {
    fn receive(&mut self, _: NeedsPlace) -> Option<String> {
        self.session.facts().lineage.as_ref().filter(|_| self.needs_place()).map(|lineage| lineage.root.clone())
    }
}

impl Receive<GivePlace> for SessionActor {
    fn receive(&mut self, GivePlace(place): GivePlace) {
        if self.needs_place() {
            self.family.place = Some(place);
        }
    }
}
