//! One client's state. All that it holds is released when it is dropped.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::attribution::Attribution;
use super::changes::Fingerprints;
use super::exchange::severity;
use super::expiring::Expiring;
use super::greeting::Greeting;
use super::permission::Rounds;
use super::questions::Parked;
use super::{Exchange, Gateway, Options, View};
use crate::actors::calls::{Caller, QUESTION_TIMEOUT, Subscription};
use crate::actors::directory::Snapshot;
use crate::actors::grants::Grant;
use crate::actors::mcp_server::own_client::Hello;
use crate::actors::outbox::Outbox;
use crate::actors::record::Recording;
use crate::config::mode::Mode;
use crate::domain::servers::plan::Audience;
use crate::protocol::mcp::jsonrpc::{self, Error, Message, Object, Outcome, Raw};
use crate::protocol::mcp::protocol;
use crate::protocol::mcp::roots::ClientRoots;

/// Requests of one client that may be under way.
const MOST_REQUESTS: usize = 4096;
const ROOTS_TIMEOUT: Duration = Duration::from_secs(30);

/// Where a legacy client is sent what belongs to none of its requests.
pub(super) type Standing = Arc<parking_lot::Mutex<Option<Outbox>>>;

pub struct Client {
    pub(super) gateway: Rc<Gateway>,
    pub view: View,
    pub(super) compact: bool,
    pub(super) resumed: bool,
    pub grant: Option<Grant>,
    /// For a client that has no session to take its mode from.
    pub(super) mode: Mode,
    pub(super) rounds: RefCell<Rounds>,
    /// What it calls itself across connections, if it does.
    name: Option<String>,
    /// Stands in for that.
    own_name: String,
    /// It stands for any number of real clients, whose request ids mean nothing to each other.
    pub(super) is_shared: Cell<bool>,
    /// Who it is to servers, on a connection that has no greeting.
    pub(super) id: u64,
    greeting: RefCell<Option<Rc<Greeting>>>,
    pub(super) standing: Standing,
    /// The lists as the client last knew them, and the task that tells it of changes.
    pub(super) announced: Rc<Cell<Fingerprints>>,
    announcer: RefCell<Option<AbortOnDropHandle<()>>>,
    /// The task that waits for a reason to ask for its roots.
    roots_asker: RefCell<Option<AbortOnDropHandle<()>>>,
    pub(super) subscriptions: RefCell<HashMap<String, Subscription>>,
    /// By the JSON of the request's id. Dropping the sender cancels it.
    under_way: RefCell<HashMap<String, oneshot::Sender<()>>>,
    /// Our requests to the client, by the JSON of their ids.
    asked: RefCell<HashMap<String, oneshot::Sender<Outcome>>>,
    /// Calls that wait for a modern client to come back with its answers.
    pub(super) parked: Expiring<String, RefCell<Parked>>,
    /// The record's hold on such calls, by their `requestState`.
    pub(super) suspended: Expiring<String, Recording>,
    pub(super) attribution: Attribution,
}

/// Removes a key when the wait for it is over, however that ends.
struct Forget<'a, V>(&'a RefCell<HashMap<String, V>>, String);

impl<V> Drop for Forget<'_, V> {
    fn drop(&mut self) {
        self.0.borrow_mut().remove(&self.1);
    }
}

impl Client {
    pub(super) fn new(gateway: Rc<Gateway>, view: View, options: &Options) -> Self {
        Self {
            attribution: Attribution::new(options.bridge, gateway.services.agent_processes.follow()),
            suspended: Expiring::new(QUESTION_TIMEOUT),
            gateway,
            id: view.visit.visitor.session,
            view,
            compact: options.compact,
            resumed: options.resumed,
            grant: options.grant.clone(),
            mode: if options.grant.is_some() { Mode::ReadOnly } else { options.mode.unwrap_or(Mode::FullAccess) },
            rounds: RefCell::default(),
            name: options.session.clone(),
            own_name: crate::util::ids::fresh(),
            is_shared: Cell::new(false),
            greeting: RefCell::default(),
            standing: Standing::default(),
            announced: Rc::default(),
            announcer: RefCell::default(),
            roots_asker: RefCell::default(),
            subscriptions: RefCell::default(),
            under_way: RefCell::default(),
            asked: RefCell::default(),
            parked: Expiring::new(QUESTION_TIMEOUT),
        }
    }

    pub(super) fn cwd(&self) -> std::path::PathBuf {
        self.view.visit.visitor.project.as_deref().unwrap_or(&self.gateway.services.places.home).to_owned()
    }

    /// What an outside agent's subagents know it by. Callers that cannot be told apart share theirs.
    pub(super) fn parent_key(&self) -> String {
        let whose = format!("{} {} {}", self.session_name(), self.mode, self.cwd().display());
        format!("outside-{}", &crate::util::ids::digest(whose)[..24])
    }

    pub(super) fn session_name(&self) -> &str {
        self.name.as_deref().unwrap_or(if self.is_shared.get() { "" } else { &self.own_name })
    }

    pub(super) fn greeting(&self) -> Option<Rc<Greeting>> {
        self.greeting.borrow().clone()
    }

    /// The session whose agent it is.
    pub(super) fn session_id(&self) -> Option<&str> {
        Some(&self.grant.as_ref()?.session.as_ref()?.0)
    }

    pub(super) fn caller(&self, id: u64, capabilities: Object) -> Arc<Caller> {
        Arc::new(Caller {
            id,
            capabilities: self.with_forms(capabilities),
            project: self.view.visit.visitor.project.clone(),
            session: self.session_id().map(str::to_owned),
        })
    }

    /// A session's user can fill in a server's form, whatever its agent can do.
    fn with_forms(&self, capabilities: Object) -> Object {
        if self.session_id().is_none() {
            return capabilities;
        }
        let modes: Object = capabilities.get("elicitation").unwrap_or_default();
        capabilities.with("elicitation", modes.with("form", Object::default()))
    }

    /// A modern client can be asked for its roots only during a call. Between calls its project stands for them.
    pub(super) fn note_modern_capabilities(&self, capabilities: &Object, keys: &Object) {
        let visit = &self.view.visit;
        // First, because its own servers are greeted as soon as its roots are no longer unknown.
        if visit.client.awaits_hello() {
            let info = keys.get(protocol::meta::CLIENT);
            visit.client.greeted(Hello {
                version: protocol::LEGACY[0],
                capabilities: self.with_forms(capabilities.clone()),
                info,
            });
        }
        let had_roots = visit.roots.borrow().are_offered();
        if !capabilities.has("roots") {
            visit.assume_no_roots();
        } else if !had_roots {
            visit.roots.send_replace(ClientRoots::Known(protocol::roots(visit.visitor.project.as_deref())));
        }
    }

    pub(super) fn greeted(&self, greeting: Rc<Greeting>) {
        let has_roots = greeting.caller.capabilities.has("roots");
        // First, because its own servers are greeted as soon as its roots are no longer unknown.
        self.view.visit.client.greeted(Hello {
            version: greeting.version,
            capabilities: greeting.caller.capabilities.clone(),
            info: greeting.info.clone(),
        });
        self.view.visit.roots.send_replace(if has_roots { ClientRoots::Awaited } else { ClientRoots::Absent });
        self.greeting.replace(Some(greeting));
        self.announced.set(self.first_fingerprints());
    }

    /// Gives the client's standing stream, in place of any earlier one.
    pub fn attach(self: &Rc<Self>, outbox: Outbox) {
        let earlier = self.standing.lock().replace(outbox);
        if earlier.is_some_and(|earlier| earlier.was_cut_off()) {
            // Notices of changes may have been among what it lost.
            self.announced.set(Fingerprints::default());
        }
        self.begin_telling();
    }

    /// Cancels all that is under way, and ends the standing stream.
    pub(super) fn close(&self) {
        self.under_way.borrow_mut().clear();
        self.announcer.take();
        self.roots_asker.take();
        self.standing.lock().take();
    }

    /// Answers a request. Messages that belong to it go to `outbox` meanwhile. `None` means that it was cancelled.
    pub async fn answer(self: &Rc<Self>, id: &Raw, method: &str, params: Object, outbox: Outbox) -> Option<Outcome> {
        let key = if self.is_shared.get() { crate::actors::unique().to_string() } else { id.get().to_owned() };
        if self.under_way.borrow().len() >= MOST_REQUESTS {
            return Some(Err(Error::internal(format!("{MOST_REQUESTS} requests are under way already."))));
        }
        if self.under_way.borrow().contains_key(&key) {
            return Some(Err(Error::new(Error::INVALID_REQUEST, "A request with this id is still under way.")));
        }
        let (keep, cancelled) = oneshot::channel();
        self.under_way.borrow_mut().insert(key.clone(), keep);
        let _forget = Forget(&self.under_way, key);
        tokio::select! {
            biased;
            _ = cancelled => None,
            outcome = Exchange::answer(self, id, method, params, outbox) => Some(outcome),
        }
    }

    pub fn notified(self: &Rc<Self>, method: &str, params: &Object) {
        match method {
            _ if self.is_shared.get() => {}
            "notifications/cancelled" => {
                // Swapped rather than removed, so that the id stays taken until its request has unwound.
                let mut under_way = self.under_way.borrow_mut();
                if let Some(keep) = params.raw("requestId").and_then(|id| under_way.get_mut(id.get())) {
                    *keep = oneshot::channel().0;
                }
            }
            "notifications/initialized" => self.begin_telling(),
            "notifications/roots/list_changed" => self.ask_for_roots(),
            _ => {}
        }
    }

    pub fn responded(&self, id: &Raw, outcome: Outcome) {
        if let Some(waiting) = self.asked.borrow_mut().remove(id.get()) {
            // The asker takes its entry along when it leaves, so it is still there.
            let _ = waiting.send(outcome);
        }
    }

    /// Sends a legacy client a request, and waits for its answer.
    pub(super) async fn ask(&self, outbox: &Outbox, method: &str, params: &Object) -> Outcome {
        // Random, so that a late answer to an earlier daemon's question matches nothing.
        let id = jsonrpc::raw(&format!("mainstay-{:016x}", fastrand::u64(..)));
        let (waiting, answered) = oneshot::channel();
        self.asked.borrow_mut().insert(id.get().to_owned(), waiting);
        let _withdraw = Withdraw { client: self, outbox, id: &id };
        let gone = || Error::internal("The client has gone.");
        outbox.push(jsonrpc::request(&id, method, params)).map_err(|_| gone())?;
        answered.await.map_err(|_| gone())?.map(|answer| protocol::with_form_defaults(params, answer))
    }

    fn begin_telling(self: &Rc<Self>) {
        let Some(outbox) = self.standing.lock().clone().filter(|_| self.greeting().is_some()) else { return };
        let notices = self.pass_on_notices(outbox.clone());
        let changes = self.announce_changes(outbox);
        let telling = actix::spawn(async move {
            tokio::join!(changes, notices);
        });
        self.announcer.replace(Some(AbortOnDropHandle::new(telling)));
        self.ask_for_roots();
    }

    /// Passes on what its own servers say outside any call.
    fn pass_on_notices(&self, outbox: Outbox) -> impl Future<Output = ()> + use<> {
        let own = self.view.visit.client.clone();
        let greeting = self.greeting();
        async move {
            let mut notices = own.waiting_notices.lock().await;
            while let Some(notice) = notices.next().await {
                let least = greeting.as_ref().and_then(|greeting| greeting.log_level.get());
                if !is_log_below(&notice, least) && outbox.push(notice).is_err() {
                    return;
                }
            }
        }
    }

    /// Only for servers that are this client's alone, so the question waits until there is one.
    fn ask_for_roots(self: &Rc<Self>) {
        let has_roots = self.greeting().is_some_and(|greeting| greeting.caller.capabilities.has("roots"));
        let Some(outbox) = self.standing.lock().clone().filter(|_| has_roots) else { return };
        let own = Audience::Session(self.id);
        let mut changes = self.view.directory.follow();
        // Held weakly, since the client owns this task.
        let client = Rc::downgrade(self);
        let asking = actix::spawn(async move {
            let has_own_server = |snapshot: &Arc<Snapshot>| {
                snapshot.providers.values().flatten().any(|provider| provider.audience == own)
            };
            if changes.wait_for(has_own_server).await.is_ok()
                && let Some(client) = client.upgrade()
            {
                client.fetch_roots(outbox);
            }
        });
        self.roots_asker.replace(Some(AbortOnDropHandle::new(asking)));
    }

    fn fetch_roots(self: Rc<Self>, outbox: Outbox) {
        actix::spawn(tokio::time::timeout(ROOTS_TIMEOUT, async move {
            let params = Object::default();
            let roots = &self.view.visit.roots;
            tokio::select! {
                answer = self.ask(&outbox, "roots/list", &params) => {
                    // After a refusal they stay as they were, and no server is kept waiting for them.
                    let answer = answer.unwrap_or_else(|_| roots.borrow().answer());
                    roots.send_replace(ClientRoots::Known(answer));
                    self.view.recalled().await;
                    self.view.visit.has_named_roots();
                }
                () = outbox.closed() => {}
            }
        }));
    }
}

fn is_log_below(notice: &[u8], least: Option<usize>) -> bool {
    let Ok(Message::Notification { method, params }) = Message::parse(notice) else { return false };
    method == "notifications/message" && params.get::<String>("level").and_then(|level| severity(&level)) < least
}

/// Tells the client when a question that it has not answered is no longer being asked.
struct Withdraw<'a> {
    client: &'a Client,
    outbox: &'a Outbox,
    id: &'a Raw,
}

impl Drop for Withdraw<'_> {
    fn drop(&mut self) {
        if self.client.asked.borrow_mut().remove(self.id.get()).is_some() {
            let params = Object::default().with("requestId", self.id);
            // A client that has gone needs no telling.
            let _ = self.outbox.push(jsonrpc::notification("notifications/cancelled", params));
        }
    }
}
