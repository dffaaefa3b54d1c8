//! Where sessions' changes go: to the journal, to the event stream, and to the plugins that take traces.

use std::sync::Arc;

use tokio::sync::broadcast;
use uuid::Uuid;

use super::models::Models;
use crate::actors::Services;
use crate::actors::events::About;
use crate::domain::sessions::change::Change;
use crate::domain::sessions::event::Event;
use crate::domain::sessions::trace::Trace;
use crate::domain::sessions::{Outlet, Session};
use crate::protocol::mcp::jsonrpc;
use crate::util::time::Millis;
use crate::wire::Empty;
use crate::wire::events::RULES_CHANGED;
use crate::wire::models::Model;
use crate::wire::session_events::{Announcement, Echoing};
use crate::wire::sessions::{self as wire, SessionAnswer};

/// For whoever follows changes. One that falls further behind is told so.
const CHANGES_QUEUED: usize = 128;

pub struct SessionOutlet {
    services: Services,
    models: Models,
    pub(super) changes: broadcast::Sender<String>,
}

impl SessionOutlet {
    pub fn new(services: Services, models: Models) -> Arc<Self> {
        Arc::new(Self { services, models, changes: broadcast::Sender::new(CHANGES_QUEUED) })
    }

    pub(super) fn models_of(&self, session: &Session) -> Vec<Model> {
        Model::all_of(&self.models.offer(&session.row().provider_id))
    }

    pub(super) fn describe(&self, session: &Session) -> wire::Session {
        wire::Session::new(session, self.models_of(session))
    }

    fn publish(&self, session: &Session, at: Millis, event: Event, mutation_id: Option<&str>) -> String {
        let about = About { session_id: Some(&session.row().id), ..About::default() };
        let events = &self.services.events;
        let id = match Announcement::new(event, session.run_id(), mutation_id) {
            Announcement::Encoded { event_type, data } => events.publish_about(about, event_type, at, |_| data),
            Announcement::WholeSession(event_type) => {
                let mut session = self.describe(session);
                events.publish_about(about, event_type.echoing(), at, |id: Uuid| {
                    session.row.last_event_id = id.to_string();
                    Echoing { data: SessionAnswer { session }, mutation_id }
                })
            }
        };
        id.to_string()
    }
}

impl Outlet for SessionOutlet {
    fn announce(&self, session: &Session, at: Millis, event: Event, mutation: Option<String>) -> String {
        self.services.journal.begin();
        self.publish(session, at, event, mutation.as_deref())
    }

    fn stream(&self, session: &Session, at: Millis, event: Event) -> String {
        self.publish(session, at, event, None)
    }

    fn store(&self, session: &str, change: Change) {
        // Every other change comes with one of the state.
        if self.changes.receiver_count() > 0 && matches!(change, Change::State(_) | Change::Delete) {
            // The last follower may have just left.
            let _ = self.changes.send(session.to_owned());
        }
        let session = session.to_owned();
        let is_rule = matches!(change, Change::Rule(_));
        self.services.journal.write(Box::new(move |database| database.change_session(&session, &change)));
        if is_rule {
            self.services.events.publish(RULES_CHANGED, |_| Empty {});
        }
    }

    fn trace(&self, trace: &dyn Fn() -> Trace) {
        if self.services.traces.receiver_count() > 0 {
            // The last subscriber may have just left.
            let _ = self.services.traces.send(format!("{}\n", jsonrpc::raw(&trace())).into());
        }
    }
}
