//! The daemon's life: the order in which things start, and the order in which they stop.

mod home;
mod logging;
pub mod revival;

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix::Actor;
use actix_web::web::Data;
use anyhow::{Context, Result, bail};
use tokio::net::{TcpListener, UnixListener};
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::actors::agent_kinds::AgentKinds;
use crate::actors::configuration::{Configuration, Inherit};
use crate::actors::events::Events;
use crate::actors::happy::owner::Happy;
use crate::actors::lifeline::{Lifeline, Reason};
use crate::actors::mcp_server::owner::Servers;
use crate::actors::mcp_server::trust::Trust;
use crate::actors::notices::Popups;
use crate::actors::plugin::generation::{Claims, Host};
use crate::actors::plugin::owner::Plugins;
use crate::actors::plugin::owner::manage::Manager;
use crate::actors::probe::owner::Probes;
use crate::actors::projects::Projects;
use crate::actors::record::Recorder;
use crate::actors::registry::supervisor::Supervisor;
use crate::actors::registry::{self, Registry};
use crate::actors::session::models::Models;
use crate::actors::session::observed::owner::ObservedSessions;
use crate::actors::session::outlet::SessionOutlet;
use crate::actors::session::reviewer::Reviewer;
use crate::actors::session::{Sessions, Surroundings, archiving};
use crate::actors::spending::Spending;
use crate::actors::store::Store;
use crate::actors::store::journal::Journal;
use crate::actors::workflow::owner::Workflows;
use crate::actors::{Services, blocking, rules};
use crate::config::Places;
use crate::config::watch::{Saves, Watcher};
use crate::domain::plugins::install;
use crate::domain::plugins::runtime::Runtime;
use crate::gateway::Gateway;
use crate::gateway::http_clients::HttpClients;
use crate::http::{self, About, Api, Listener};
use crate::platform::{Spawner, beacon, service, system};
use crate::store::Database;
use crate::util::time;
use home::Home;
pub use home::{AlreadyRunning, Published, check_server_directory, is_running};

const DEFAULT_PORT: u16 = 4517;
/// The grace period, and time for a keeper that does not do its part.
const STOP_PATIENCE: Duration = Duration::from_secs(8);
/// For each plugin that subscribes. One that falls further behind loses the oldest.
const TRACES_QUEUED: usize = 128;
/// For the last events and answers to reach their clients.
const FLUSH_PATIENCE: Duration = Duration::from_millis(500);
/// After a try that failed, whose own writes may call for the next.
const REPUBLISH_PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Options {
    pub port: Option<u16>,
    /// Started in the background: stderr is a pipe to whoever is waiting for the start.
    pub detached: bool,
    /// Started by the service manager, whose environment is not the user's.
    pub is_service: bool,
}

/// Runs the daemon until it is told to stop.
pub fn run(places: Places, options: Options) -> Result<()> {
    system::share_heaps();
    let home = match Home::claim(Arc::new(places)) {
        // It would be tried again for as long as the other daemon runs, and would undo that one's shutdown.
        Err(error) if options.is_service && service::RETRIES_FOR_EVER && error.is::<AlreadyRunning>() => return Ok(()),
        claimed => Arc::new(claimed?),
    };
    let database = Database::open(&home.places.database())?;
    let logs = logging::start(home.places.daemon_log(), !options.detached);
    // A thread of the pool ends when it has been idle for a while, which shows that a burst of work is over.
    let runtime = Builder::new_current_thread().enable_all().on_thread_stop(system::release_free_memory).build()?;
    let system = actix::System::with_tokio_rt(|| runtime);
    let outcome = system.block_on(serve(&home, database, options));
    match &outcome {
        Ok(()) => tracing::info!("stopped"),
        Err(error) => tracing::error!("{error:#}"),
    }
    logs.flush();
    // Dropping the runtime would wait for the blocking pool, which a stuck disk can hold for ever.
    std::mem::forget(system);
    outcome
}

async fn serve(home: &Arc<Home>, database: Database, options: Options) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let (tcp, notice) = bind(options.port).await?;
    let endpoint = format!("http://{}", tcp.local_addr()?);
    let about = About { pid: std::process::id(), version: crate::VERSION.into(), started_at: time::now(), endpoint };
    // From here clients can connect. They wait in the backlog until there is something to answer them.
    let (unix, token) = home.publish(&about)?;
    let unix = UnixListener::from_std(unix)?;
    let _beacon = beacon::light(&home.places.beacon())
        .inspect_err(|error| tracing::warn!("idle bridges will not hear of this daemon: {error}"));
    if let Err(error) = revival::record(&home.places, options.port) {
        tracing::warn!("no hook will bring this daemon back if it dies: {error:#}");
    }

    let api = Data::new(start_actors(home.places.clone(), database, about, notice, token, options).await?);
    actix::spawn(http::follow_problems(api.clone()));
    actix::spawn(api.services.kinds.clone().follow_manifests());
    let listeners = TaskTracker::new();
    let listen = |listener| drop(listeners.spawn_local(http::serve(listener, api.clone())));
    listen(Listener::Unix(unix));
    listen(Listener::Tcp(tcp));
    tracing::info!(version = crate::VERSION, endpoint = api.about.endpoint, socket = %home.places.socket.display(), "listening");
    if options.detached {
        system::release_stderr()?;
    }

    service::announce_ready();
    let reason = tokio::select! {
        reason = api.lifeline.ended() => reason,
        _ = terminate.recv() => Reason::Asked,
        _ = interrupt.recv() => Reason::Asked,
        never = stay_reachable(home, &api, listen) => match never {},
    };
    api.lifeline.end(reason);
    tracing::info!("stopping");
    service::announce_stopping();
    home.withdraw(matches!(reason, Reason::Asked));
    // Should this fail, the keepers stop their trees when the daemon exits.
    let _ = api.services.supervisor.registry.send(registry::Close).timeout(STOP_PATIENCE).await;
    // Any answer shows that the catalog has announced the last changes.
    let _ = api.plugins.send(crate::actors::plugin::owner::Problems).await;
    api.services.supervisor.caught_up().await;
    // Not an error of the process, which a service manager would answer with a restart.
    if !matches!(tokio::time::timeout(STOP_PATIENCE, api.services.journal.settled()).await, Ok(Ok(()))) {
        tracing::error!("changes that the disk has not taken are lost");
    }
    let streams = api.services.events.close();
    api.closing.cancel();
    listeners.close();
    let flushed = async { tokio::join!(streams, listeners.wait(), api.services.store.run(Database::checkpoint)) };
    let _ = tokio::time::timeout(FLUSH_PATIENCE, flushed).await;
    // Last, since the end of the streams ends their calls.
    let _ = tokio::time::timeout(STOP_PATIENCE, api.gateway.record.close()).await;
    match reason {
        Reason::Asked | Reason::Restarting => Ok(()),
        Reason::Lost(actor) => bail!(
            "the {actor} actor died, so the daemon has stopped. This is a bug; see {}",
            home.places.daemon_log().display()
        ),
    }
}

/// Publishes again whatever is deleted. Without its socket the daemon could not even be told to stop.
async fn stay_reachable(home: &Arc<Home>, api: &Api, listen: impl Fn(Listener)) -> Infallible {
    let saves = Saves::default();
    let mut watcher = Watcher::of_closed_files(saves.clone()).ok();
    loop {
        // Watched first, so that no deletion is missed. What this then writes brings one more round.
        let _ = watcher.as_mut().map(|watcher| watcher.watch(home.published()));
        match republish(home, api).await {
            Ok(Some(listener)) => listen(Listener::Unix(listener)),
            Ok(None) => {}
            Err(error) => {
                tracing::warn!("clients cannot find the daemon: {error:#}");
                tokio::time::sleep(REPUBLISH_PAUSE).await;
            }
        }
        saves.next().await;
    }
}

async fn republish(home: &Arc<Home>, api: &Api) -> Result<Option<UnixListener>> {
    if home.is_published() {
        return Ok(None);
    }
    // Otherwise the old token could be written over a new one.
    let _only = api.token_files.lock().await;
    let home = home.clone();
    let about = api.about.clone();
    let token = api.token.borrow().clone();
    let listener = blocking(move || home.republish(&about, &token)).await?;
    Ok(listener.map(UnixListener::from_std).transpose()?)
}

async fn bind(port: Option<u16>) -> Result<(TcpListener, Option<String>)> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    if let Some(port) = port {
        let context =
            || format!("cannot listen on port {port} (choose another with --port or MAINSTAY_PORT; 0 picks one)");
        return Ok((bind(port).await.with_context(context)?, None));
    }
    if let Ok(listener) = bind(DEFAULT_PORT).await {
        return Ok((listener, None));
    }
    let listener = bind(0).await.context("cannot listen on 127.0.0.1")?;
    let notice = format!("Port {DEFAULT_PORT} was taken, so the daemon is on port {}.", listener.local_addr()?.port());
    Ok((listener, Some(notice)))
}

async fn start_actors(
    places: Arc<Places>,
    database: Database,
    about: About,
    notice: Option<String>,
    token: String,
    options: Options,
) -> Result<Api> {
    let lifeline = Lifeline::default();
    let lock = places.keepers_lock();
    let spawner = Spawner::install()?
        .succeed(&lock, &places.keepers())
        .await
        .with_context(|| format!("cannot use {}", lock.display()))?;
    let held = database.held_children()?;
    let trusted = database.trusted_servers()?;
    let lease = database.id_lease()?;
    let found =
        install::discover(&places.plugins).with_context(|| format!("cannot read {}", places.plugins.display()))?;
    let inherit = if options.detached || options.is_service { Inherit::LoginShell } else { Inherit::Own };
    let configuration = Configuration::load(
        places.clone(),
        spawner.clone(),
        inherit,
        database.trusted_projects()?,
        lifeline.vital("configuration"),
    )
    .await;

    let store = Store::start(database, places.database(), lifeline.vital("store"));
    let events = Events::start(lease, store.clone(), configuration.current(), lifeline.vital("event hub"));
    let registry = Registry::new(held, events.clone(), configuration.current(), lifeline.vital("registry")).start();
    let journal = Journal::new(store.clone(), events.clone());
    let supervisor = Supervisor { registry, journal: journal.clone() };
    let runtime = Arc::new(Runtime::new(places.clone(), spawner.clone()));
    let services = Services {
        journal,
        grants: Default::default(),
        agent_processes: Default::default(),
        desktop: Default::default(),
        popups: Popups::start(),
        review_problems: Default::default(),
        traces: broadcast::Sender::new(TRACES_QUEUED),
        kinds: AgentKinds::load(places.clone(), configuration.current()).await?,
        spending: Spending::new(places.clone(), configuration.current(), store.clone()),
        places,
        config: configuration.current(),
        spawner,
        events,
        store,
        supervisor,
        directory: Default::default(),
    };

    actix::spawn(rules::follow_settings(services.clone()));
    let projects = Projects::load(services.clone()).await?;
    let probes = Probes::launch(&services, lifeline.vital("probe catalog"));
    let models = Models::load(services.clone()).await?;
    let reviewer = Reviewer::new(services.clone());
    let trust = Trust::new(services.clone());
    let outlet = SessionOutlet::new(services.clone(), models.clone());
    let (observed, intake) =
        ObservedSessions::launch(services.clone(), projects.clone(), outlet.clone(), probes.clone(), lifeline.clone())
            .await?;
    let (workflow_charges, charges) = tokio::sync::mpsc::unbounded_channel();
    let sessions = Sessions::launch(Surroundings {
        probes: probes.clone(),
        workflow_charges,
        services: services.clone(),
        projects: projects.clone(),
        models: models.clone(),
        reviewer: reviewer.clone(),
        trust: trust.clone(),
        intake: intake.clone(),
        outlet,
        lifeline: lifeline.clone(),
    })
    .await?;
    archiving::resume(&sessions);
    let workflows =
        Workflows::launch(services.clone(), sessions.clone(), runtime.clone(), charges, lifeline.clone()).await?;

    let happy = Happy::launch(services.clone(), sessions.clone(), projects.clone(), models.clone());

    let host = Host {
        services: services.clone(),
        sessions: sessions.clone(),
        projects: projects.clone(),
        intake: intake.clone(),
        probes: probes.clone(),
        runtime: runtime.clone(),
        claims: Claims::default(),
        serve: http::plugin_socket::serve,
    };
    let plugins = Plugins::launch(host, found, lifeline.vital("plugin catalog"));
    crate::actors::mcp_server::owner::catch_up(&services).await;
    let servers = Servers::launch(services.clone(), trusted, lifeline.vital("server catalog"));
    let configuration = configuration.launch(vec![plugins.clone().recipient(), servers.clone().recipient()]);
    trust.attach(configuration.clone(), servers.clone());
    // So that the first request finds every child under the registry.
    plugins.send(crate::actors::plugin::owner::Problems).await?;
    servers.send(crate::actors::mcp_server::owner::Problems).await?;

    let manager = Manager::new(services.clone(), plugins.clone(), configuration.clone());
    let record = Recorder::start(&services.places, services.config.clone());
    record.conceal_token(&token);
    let gateway = Rc::new(Gateway {
        record,
        backlog: crate::actors::outbox::Budget::for_clients(),
        services: services.clone(),
        servers: servers.clone(),
        plugins: plugins.clone(),
        manager: manager.clone(),
        sessions: sessions.clone(),
        models: models.clone(),
        reviewer,
        workflows: workflows.clone(),
    });
    let closing = CancellationToken::new();
    let browsers = Rc::new(crate::http::Browsers::load(&services.store, &token, closing.clone()).await?);
    Ok(Api {
        about,
        notice,
        problems: Default::default(),
        services,
        configuration,
        plugins,
        manager,
        servers,
        trust,
        http_clients: HttpClients::new(gateway.clone()),
        gateway,
        projects,
        sessions,
        models,
        observed,
        probes,
        workflows,
        happy,
        token_files: Default::default(),
        token: Rc::new(token.into()),
        browsers,
        intake,
        runtime,
        lifeline,
        token_life: closing.child_token().into(),
        closing,
    })
}
