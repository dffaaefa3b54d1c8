//! The record of calls, as the daemon has it: those under way, and those that wait for the disk.
//!
//! A call pays for no message, no system call and no other thread. It ends by appending its bytes to a buffer, which one
//! task hands to the blocking pool a moment later. Nothing is decoded until someone asks.

mod policy;
mod query;
mod recording;
mod saving;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use tokio::sync::{Mutex, Notify, Semaphore, broadcast, watch};

use crate::config::{Config, Places};
use crate::domain::calls::{CallId, Entry, Method, Outcome};
use crate::store::record::{Folder, Shelf, encoding};
use crate::util::time::Millis;
use policy::Policy;
use recording::Call;
pub use recording::{Caller, Ending, Recording};
use saving::Disk;

/// This much is written without waiting for more.
const BATCH: usize = 64 << 10;
/// For each shelf. Past it, a disk that does not keep up costs calls their record.
const MOST_WAITING: usize = 4 << 20;
/// A follower that is further behind than this misses the oldest.
const BATCHES_QUEUED: usize = 64;
/// Further ones wait their turn.
const READERS_AT_ONCE: usize = 2;

pub struct Recorder {
    folder: Folder,
    config: watch::Receiver<Arc<Config>>,
    policy: RefCell<Policy>,
    next_id: Cell<CallId>,
    under_way: RefCell<BTreeMap<CallId, Rc<RefCell<Call>>>>,
    /// Encoded calls, for each shelf.
    waiting: RefCell<[Vec<u8>; 2]>,
    /// Something has happened since the last save, and the task that saves has been told.
    is_due: Cell<bool>,
    became_due: Notify,
    became_full: Notify,
    disk: Arc<Mutex<Disk>>,
    loss: RefCell<Loss>,
    readers: Arc<Semaphore>,
    followers: broadcast::Sender<Bytes>,
    /// Followers have been told of the calls under way below this id.
    announced: Cell<CallId>,
}

/// The calls that this daemon could not record.
#[derive(Default)]
struct Loss {
    calls: u64,
    why: String,
}

impl Recorder {
    pub fn start(places: &Places, config: watch::Receiver<Arc<Config>>) -> Rc<Self> {
        let folder = Folder(places.calls());
        let recorder = Rc::new(Self {
            policy: Policy::new(config.clone(), places.settings()).into(),
            config,
            next_id: Cell::default(),
            under_way: RefCell::default(),
            waiting: RefCell::default(),
            is_due: Cell::default(),
            became_due: Notify::new(),
            became_full: Notify::new(),
            disk: Arc::new(Disk::new(folder.clone()).into()),
            folder,
            loss: RefCell::default(),
            readers: Arc::new(Semaphore::new(READERS_AT_ONCE)),
            followers: broadcast::Sender::new(BATCHES_QUEUED),
            announced: Cell::default(),
        });
        actix::spawn(recorder.clone().keep_saving());
        recorder
    }

    /// The call is under way until the result is ended, or dropped, which counts as cancelling it.
    pub fn begin(self: &Rc<Self>, caller: Rc<Caller>, method: Method, tool: &str, arguments: &str) -> Recording {
        let (id, at) = self.take_id();
        let call = Rc::new(RefCell::new(Call::new(id, at, caller)));
        self.under_way.borrow_mut().insert(id, call.clone());
        self.make_due();
        let recording = Recording::new(self.clone(), call);
        recording.is_for(method, tool, arguments);
        recording
    }

    /// The daemon's own token, which is masked from now on.
    pub fn conceal_token(&self, token: &str) {
        self.policy.borrow_mut().token = crate::util::secrets::learn(token);
    }

    /// For a text that is shown with a call.
    pub fn mask(&self, text: &str) -> String {
        self.policy().mask().apply(text, false).into_owned()
    }

    /// Batches of encoded calls: each when it ends, and before that as running if it outlasts a save.
    pub fn follow(&self) -> broadcast::Receiver<Bytes> {
        self.followers.subscribe()
    }

    /// A sentence, if calls are missing from the record.
    pub fn problem(&self) -> Option<String> {
        let Loss { calls, why } = &*self.loss.borrow();
        (*calls > 0).then(|| format!("The record lacks {calls} of the calls since the daemon started: {why}."))
    }

    /// Ends what is still under way, and saves it all.
    pub async fn close(&self) {
        let calls = self.under_way.borrow().clone();
        for call in calls.values() {
            self.end(&call.borrow(), Ending::failed(Outcome::Cancelled, "The daemon stopped."));
        }
        self.save().await;
    }

    fn take_id(&self) -> (CallId, Millis) {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let micros = now.as_secs() * 1_000_000 + u64::from(now.subsec_micros());
        let id = micros.max(self.next_id.get());
        self.next_id.set(id + 1);
        (id, micros / 1000)
    }

    fn policy(&self) -> std::cell::RefMut<'_, Policy> {
        let mut policy = self.policy.borrow_mut();
        policy.refresh();
        policy
    }

    /// Does nothing for a call that has ended.
    fn end(&self, call: &Call, ending: Ending) {
        if self.under_way.borrow_mut().remove(&call.id).is_some() {
            call.describe(&ending, &mut self.policy(), |entry| self.keep(entry));
        }
    }

    fn keep(&self, entry: &Entry) {
        let waiting = &mut self.waiting.borrow_mut()[Shelf::of(entry.outcome) as usize];
        let before = waiting.len();
        if before >= MOST_WAITING {
            return self.lose(1, "the disk did not keep up".into());
        }
        encoding::append(entry, waiting);
        self.make_due();
        if before < BATCH && waiting.len() >= BATCH {
            self.became_full.notify_one();
        }
    }

    fn make_due(&self) {
        if !self.is_due.replace(true) {
            self.became_due.notify_one();
        }
    }

    fn lose(&self, calls: u64, why: String) {
        let mut loss = self.loss.borrow_mut();
        if loss.why != why {
            tracing::warn!("calls are missing from the record: {why}");
        }
        *loss = Loss { calls: loss.calls + calls, why };
    }

    /// The calls under way that have this id or a higher one, encoded.
    fn running_from(&self, id: CallId) -> Vec<u8> {
        let mut encoded = Vec::new();
        for (_, call) in self.under_way.borrow().range(id..) {
            call.borrow()
                .describe(&Ending::default(), &mut self.policy(), |entry| encoding::append(entry, &mut encoded));
        }
        encoded
    }
}
