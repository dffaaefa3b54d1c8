//! The live event stream: a hub that orders and remembers events, and a subscriber actor for each client.

mod hub;
mod lead;
mod subscriber;

use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use bytes::Bytes;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{oneshot, watch};
use uuid::Uuid;

use super::lifeline::Vital;
use super::store::Store;
use crate::config::Config;
use crate::util::ids::Sequence;
use crate::util::time::{self, Millis};
use crate::wire::events::EventType;
pub use subscriber::Socket;

/// The version of Rig's wire that clients insist on.
pub const PROTOCOL_VERSION: u32 = 5;

#[derive(Clone)]
pub struct Events {
    ids: Arc<Mutex<Sequence>>,
    hub: Addr<hub::Hub>,
}

#[derive(Serialize)]
struct Update<'a, T> {
    cursor: Uuid,
    event: Event<'a, T>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Event<'a, T> {
    id: Uuid,
    r#type: &'a str,
    created_at: Millis,
    #[serde(flatten)]
    about: About<'a>,
    data: T,
}

/// What an event is about, as its envelope names it.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct About<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace_id: Option<&'a str>,
}

impl Events {
    /// `lease` is a time later than every id that earlier daemons minted.
    pub fn start(lease: Millis, store: Store, config: watch::Receiver<Arc<Config>>, vital: Vital) -> Self {
        let ids = Sequence::after(lease);
        Self { hub: hub::Hub::new(ids.head(), store, config, vital).start(), ids: Arc::new(Mutex::new(ids)) }
    }

    /// The id of the newest event. An actor that reads it while handling a message gets a cursor
    /// that is exact for its own state.
    pub fn head(&self) -> Uuid {
        self.ids.lock().head()
    }

    /// Serialises an event, once for all subscribers. `data` is given the event's id.
    pub fn publish<T: Serialize>(&self, event_type: EventType<T>, data: impl FnOnce(Uuid) -> T) -> Uuid {
        self.publish_about(About::default(), event_type, time::now(), data)
    }

    pub fn publish_about<T: Serialize>(
        &self,
        about: About,
        event_type: EventType<T>,
        at: Millis,
        data: impl FnOnce(Uuid) -> T,
    ) -> Uuid {
        // Held until the hub has the event in its mailbox, so that it gets them in the order of their ids.
        let mut ids = self.ids.lock();
        let id = ids.mint();
        let session = about.session_id.map(str::to_owned);
        let update =
            Update { cursor: id, event: Event { id, r#type: event_type.name, created_at: at, about, data: data(id) } };
        let frame = format!("id: {id}\nevent: update\ndata: {}\n\n", crate::protocol::mcp::jsonrpc::raw(&update));
        self.hub.do_send(hub::Publish { id, session, frame: Bytes::from(frame) });
        id
    }

    /// Drops the events that are kept for resuming, since they may have a deleted session's text.
    pub fn forget_past(&self) {
        self.hub.do_send(hub::Forget);
    }

    /// Holds back every later event until the result is dropped.
    pub fn hold(&self) -> oneshot::Sender<()> {
        let (hold, released) = oneshot::channel();
        self.hub.do_send(hub::Hold(released));
        hold
    }

    /// Waits until every earlier event is with the subscribers, or is being gathered for them.
    pub async fn flushed(&self) {
        self.flush(None).await;
    }

    async fn flush(&self, session: Option<String>) -> Duration {
        let (done, owed) = oneshot::channel();
        self.hub.do_send(hub::Flush { session, done });
        owed.await.unwrap_or_default()
    }

    /// Gives the earlier events of a session, or of all sessions, time to reach their clients, unless they have had it.
    pub async fn let_lead(&self, session: Option<&str>) {
        let owed = self.flush(session.map(str::to_owned)).await;
        if !owed.is_zero() {
            tokio::time::sleep(owed).await;
        }
    }

    /// Hands a client's socket to a new subscriber, unless there are too many.
    pub async fn subscribe(&self, after: Option<Uuid>, take: hub::Take) {
        // A hub that has died drops `take`, which is how the route learns of a refusal.
        let _ = self.hub.send(hub::Subscribe { after, take }).await;
    }

    /// Ends every stream after the events that it is owed. Awaiting the result waits until they are written.
    pub fn close(&self) -> impl Future<Output = ()> + use<> {
        let hub = self.hub.clone();
        let closed = actix::spawn(async move { hub.send(hub::Close).await });
        async { drop(closed.await) }
    }
}
