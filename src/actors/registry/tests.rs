//! Panics cannot be caused from outside, so they are tested here, with a kind made for the purpose.

use super::*;
use crate::actors::lifeline::{Lifeline, Reason};
use crate::actors::store::Store;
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
    let store =
        Store::start(Database::open(&home.path().join("db")).unwrap(), home.path().join("db"), lifeline.vital("store"));
    let (_, config) = watch::channel(Arc::default());
    let events = Events::start(0, store.clone(), config.clone(), lifeline.vital("hub"));
    (Registry::new(HashSet::new(), events, config, lifeline.vital("registry")).start(), store)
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
