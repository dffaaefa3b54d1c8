//! Panics and exact orders of events cannot be caused from outside, so they are tested here, with kinds made for the
//! purpose.

use futures_util::FutureExt;

use super::supervisor::Supervisor;
use super::*;
use crate::actors::lifeline::{Lifeline, Reason};
use crate::actors::store::Store;
use crate::actors::store::journal::Journal;
use crate::store::Database;
use crate::wire::Empty;
use crate::wire::events::{EventType, TOOLS_CHANGED};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    InStartFunction,
    InStarted,
    InFuture,
    InHandler,
}

/// Panics in its first generation, in the chosen place.
struct Fragile(Link, Fault);

#[derive(Message)]
#[rtype(result = "()")]
struct Poke;

impl Actor for Fragile {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.0.on_stop(ctx, |_, ctx| ctx.stop());
        let fault = self.1;
        assert_ne!(fault, Fault::InStarted);
        self.0.ready();
        ctx.spawn(async move { assert_ne!(fault, Fault::InFuture) }.into_actor(self));
        ctx.address().do_send(Poke);
    }
}

impl Handler<Poke> for Fragile {
    type Result = ();

    fn handle(&mut self, _: Poke, _: &mut Context<Self>) {
        assert_ne!(self.1, Fault::InHandler);
    }
}

fn start_registry(home: &tempfile::TempDir, lifeline: &Lifeline) -> (Addr<Registry>, Store) {
    let (supervisor, store) = start_supervisor(home, lifeline);
    (supervisor.registry, store)
}

fn start_supervisor(home: &tempfile::TempDir, lifeline: &Lifeline) -> (Supervisor, Store) {
    let store =
        Store::start(Database::open(&home.path().join("db")).unwrap(), home.path().join("db"), lifeline.vital("store"));
    let (_, config) = watch::channel(Arc::default());
    let events = Events::start(0, store.clone(), config.clone(), lifeline.vital("hub"));
    let registry = Registry::new(HashSet::new(), events.clone(), config, lifeline.vital("registry")).start();
    (Supervisor { registry, journal: Journal::new(store.clone(), events) }, store)
}

fn supervise(registry: &Addr<Registry>, fault: Fault) -> Child {
    let child = Child::new(ChildId::new("fragile", &format!("{fault:?}")), registry.clone());
    let start = move |link: Link| {
        let fault = if link.generation() == 1 { fault } else { Fault::None };
        assert_ne!(fault, Fault::InStartFunction);
        Fragile(link, fault).start();
    };
    let policy = Policy { restart: Restart::Permanent, lazy: false, revive_on_demand: false };
    registry.do_send(Supervise(Spec { child: child.clone(), policy, start: Box::new(start), observer: None }));
    child
}

async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), future).await.expect("it happens")
}

#[actix::test]
async fn a_panic_costs_one_generation_of_one_child() {
    let home = tempfile::tempdir().unwrap();
    let (registry, _) = start_registry(&home, &Lifeline::default());
    let bystander = supervise(&registry, Fault::None);
    for fault in [Fault::InStartFunction, Fault::InStarted, Fault::InFuture, Fault::InHandler] {
        let child = supervise(&registry, fault);
        let status = soon(child.wait_until(|status| status.generation == 2 && status.state == State::Running)).await;
        assert_eq!(status.restarts, 1, "{fault:?}");
        assert!(status.last_exit.unwrap().reason.contains("panic"), "{fault:?}");
    }
    assert_eq!((bystander.status().state, bystander.status().generation), (State::Running, 1));
    soon(registry.send(Close)).await.unwrap();
    assert_eq!(bystander.status().state, State::Stopped);
}

#[actix::test]
async fn the_death_of_the_store_ends_the_daemon() {
    let home = tempfile::tempdir().unwrap();
    let lifeline = Lifeline::default();
    let (_registry, store) = start_registry(&home, &lifeline);
    assert!(store.run::<(), _>(|_| panic!("a bug in a query")).await.is_err());
    assert!(matches!(soon(lifeline.ended()).await, Reason::Lost("store")));
}

#[actix::test]
async fn a_start_is_an_error_for_as_long_as_the_disk_says_stopped() {
    let home = tempfile::tempdir().unwrap();
    let (supervisor, store) = start_supervisor(&home, &Lifeline::default());
    let child = supervise(&supervisor.registry, Fault::None);
    soon(supervisor.command(child.clone(), Verb::Stop)).await.unwrap();
    for (is_full, is_acknowledged) in [(true, false), (true, false), (false, true), (true, true)] {
        store.run(move |database| database.refuse_writes(is_full)).await.unwrap();
        assert_eq!(soon(supervisor.command(child.clone(), Verb::Start)).await.is_ok(), is_acknowledged);
        assert_eq!(child.status().state, State::Running);
    }
}

#[actix::test]
async fn a_release_that_follows_a_stop_closely_wins_in_the_store_too() {
    let home = tempfile::tempdir().unwrap();
    let (supervisor, _) = start_supervisor(&home, &Lifeline::default());
    let child = supervise(&supervisor.registry, Fault::None);
    let release = async {
        tokio::task::yield_now().await;
        supervisor.release(child.id());
    };
    let (stopped, ()) = soon(futures_util::future::join(supervisor.command(child.clone(), Verb::Stop), release)).await;
    stopped.unwrap();
    assert_eq!(supervisor.registry.send(Held).await.unwrap(), HashSet::new());
    assert_eq!(supervisor.journal.read(Database::held_children).await.unwrap(), HashSet::new());
}

#[actix::test]
async fn a_stop_is_answered_although_its_child_is_removed_and_added_again_meanwhile() {
    let home = tempfile::tempdir().unwrap();
    let (supervisor, _) = start_supervisor(&home, &Lifeline::default());
    let id = ChildId::new("slow", "one");
    let (launched, mut links) = tokio::sync::mpsc::unbounded_channel();
    let add = || {
        let child = supervisor.new_child(id.clone());
        let launched = launched.clone();
        let start = Box::new(move |link| drop(launched.send(link)));
        let policy = Policy { restart: Restart::Permanent, lazy: false, revive_on_demand: false };
        supervisor.supervise(Spec { child: child.clone(), policy, start, observer: None });
        child
    };
    let mut stop = Box::pin(supervisor.command(add(), Verb::Stop));
    let generation = soon(links.recv()).await;
    assert!((&mut stop).now_or_never().is_none());
    drop(supervisor.remove(&id));
    add();
    drop(generation);
    assert_eq!(soon(stop).await.unwrap().state, State::Stopped);
}

struct Shown {
    state: &'static str,
    has_news: bool,
}

impl View for Shown {
    type Data = Empty;

    const EVENT: EventType<Empty> = TOOLS_CHANGED;

    fn digest(&self) -> String {
        self.state.into()
    }

    fn has_news(&self) -> bool {
        self.has_news
    }

    fn into_data(self, _: Uuid) -> Empty {
        Empty {}
    }
}

#[actix::test]
async fn a_view_is_broadcast_only_if_it_differs_or_has_news() {
    let home = tempfile::tempdir().unwrap();
    let (registry, _) = start_registry(&home, &Lifeline::default());
    let mut last = Uuid::nil();
    for (state, has_news, is_broadcast) in
        [("a", false, true), ("a", false, false), ("a", true, true), ("b", false, true)]
    {
        let (announced, answer) = oneshot::channel();
        registry.do_send(announce::Announce { view: Shown { state, has_news }, announced });
        let Announced { version, cursor } = soon(answer).await.unwrap();
        assert_eq!((version > last, cursor), (is_broadcast, version), "{state} {has_news}");
        last = version;
    }
}
