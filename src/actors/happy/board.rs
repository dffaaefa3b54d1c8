//! How sync is doing, as its generations report it. It outlives them.

use std::collections::HashMap;

use tokio::sync::watch;

use crate::actors::events::Events;
use crate::protocol::happy::Trouble;
use crate::wire::Empty;
use crate::wire::events::HAPPY_CHANGED;

#[derive(Clone)]
pub struct Board {
    news: watch::Sender<News>,
    events: Events,
}

#[derive(Clone, Default)]
pub struct News {
    /// How the machine's connection is. `None` before the first try has ended.
    pub machine: Option<Result<(), Trouble>>,
    /// By the id of each session that has a task: the relay's id for it, or why it is not connected.
    pub sessions: HashMap<String, Result<String, Trouble>>,
    pub skipped: u64,
}

impl Board {
    pub fn new(events: Events) -> Self {
        Self { news: watch::Sender::default(), events }
    }

    pub fn read(&self) -> News {
        self.news.borrow().clone()
    }

    /// Has clients ask for the status again.
    pub fn announce(&self) {
        self.events.publish(HAPPY_CHANGED, |_| Empty {});
    }

    /// Says whether this is news.
    pub fn set_machine(&self, now: Option<Result<(), Trouble>>) -> bool {
        let is_news = self.news.send_if_modified(|news| std::mem::replace(&mut news.machine, now.clone()) != now);
        if is_news {
            self.announce();
        }
        is_news
    }

    /// Says whether this is news. With `None`, the session no longer has a task.
    pub fn set_session(&self, id: &str, now: Option<Result<String, Trouble>>) -> bool {
        let is_news = self.news.send_if_modified(|news| match &now {
            Some(state) => news.sessions.insert(id.to_owned(), state.clone()) != now,
            None => news.sessions.remove(id).is_some(),
        });
        if is_news {
            self.announce();
        }
        is_news
    }

    pub fn count_skipped(&self) {
        self.news.send_modify(|news| news.skipped += 1);
    }

    /// Waits until the phone can reach a session, and returns the relay's id for it.
    pub async fn connected(&self, session: &str) -> String {
        let mut news = self.news.subscribe();
        loop {
            if let Some(Ok(remote)) = news.borrow_and_update().sessions.get(session) {
                return remote.clone();
            }
            news.changed().await.expect("this board holds the sender");
        }
    }
}
