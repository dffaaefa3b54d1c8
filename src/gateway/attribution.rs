//! Whom the record names as the maker of a client's calls.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use tokio::sync::watch;

use super::{Client, Exchange};
use crate::actors::record::Caller;
use crate::actors::session::observed::processes::SessionsByProcess;
use crate::domain::servers::naming;
use crate::platform::tree;
use crate::protocol::mcp::jsonrpc::Object;
use crate::protocol::mcp::protocol::meta;

/// An agent starts its bridge itself, or through one shell. One further up only started that agent.
const BRIDGE_DEPTH: usize = 2;

pub(super) struct Attribution {
    bridge: Option<u32>,
    above_bridge: OnceCell<Vec<u32>>,
    sessions: RefCell<watch::Receiver<SessionsByProcess>>,
    /// Worked out at the first call, and again when a session in a terminal begins or ends.
    known: RefCell<Option<Rc<Caller>>>,
}

impl Attribution {
    pub fn new(bridge: Option<u32>, sessions: watch::Receiver<SessionsByProcess>) -> Self {
        Self { bridge, above_bridge: OnceCell::new(), sessions: sessions.into(), known: RefCell::default() }
    }

    /// The kind and the id of the session whose agent started the bridge.
    fn terminal_session(&self) -> Option<(String, String)> {
        let mut sessions = self.sessions.borrow_mut();
        let sessions = sessions.borrow_and_update();
        let bridge = self.bridge.filter(|_| !sessions.is_empty())?;
        let above = self.above_bridge.get_or_init(|| tree::ancestors(bridge).unwrap_or_default());
        let key = above.iter().skip(1).take(BRIDGE_DEPTH).find_map(|pid| sessions.get(pid))?;
        Some((key.kind.clone(), key.session_id()))
    }
}

impl Client {
    /// `name` is what it calls itself. The kind of its session takes the place of that.
    pub fn as_caller(&self, name: Option<&str>) -> Rc<Caller> {
        let (kind, session) = match &self.grant {
            Some(grant) => {
                (grant.known_as.get().map(|(kind, _)| kind.clone()), grant.session.as_ref().map(|(id, _)| id.clone()))
            }
            None => self.attribution.terminal_session().unzip(),
        };
        let project = self.view.visit.visitor.project.as_deref();
        Rc::new(Caller {
            kind: kind.or(name.map(str::to_owned)).unwrap_or_default(),
            session: session.unwrap_or_default(),
            cwd: project.map(|folder| folder.to_string_lossy().into_owned()).unwrap_or_default(),
        })
    }
}

impl Exchange<'_> {
    pub(super) fn recorded_caller(&self) -> Rc<Caller> {
        let Client { attribution, is_shared, view, .. } = &**self.client;
        // Each request of such a client may be another's.
        if is_shared.get() {
            let claimed = self.meta.get::<Object>(meta::CLIENT).and_then(|info| info.get::<String>("name"));
            return self.client.as_caller(claimed.and_then(|name| naming::agent(&name)).as_deref());
        }
        let mut known = attribution.known.borrow_mut();
        if self.client.grant.is_none() && attribution.sessions.borrow().has_changed().unwrap_or(false) {
            *known = None;
        }
        known.get_or_insert_with(|| self.client.as_caller(view.visit.client.agent())).clone()
    }
}
