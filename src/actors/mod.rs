//! The actors, and the handles through which the rest of the daemon reaches them.
//!
//! All but the store share one thread. File work that can be slow goes to the blocking pool and comes
//! back as a message; only small files of the daemon's own are read and written in place.

pub mod agent_kinds;
pub mod calls;
pub mod configuration;
pub mod directory;
pub mod events;
pub mod grants;
pub mod happy;
mod health;
pub mod lifeline;
pub mod mcp_server;
pub mod notices;
pub mod outbox;
pub mod plugin;
pub mod probe;
mod program;
pub mod projects;
pub mod record;
pub mod registry;
pub mod rules;
pub mod session;
pub mod spending;
pub mod store;
pub mod workflow;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::{Notify, Semaphore, broadcast, watch};

use crate::config::desktop::Desktop;
use crate::config::{Config, Places};
use crate::domain::servers::plan::Project;
use crate::domain::skills;
use crate::platform::{self, Command, Environment, Spawner};

/// What the actors that own children have in common.
#[derive(Clone)]
pub struct Services {
    pub places: Arc<Places>,
    pub config: watch::Receiver<Arc<Config>>,
    pub kinds: agent_kinds::AgentKinds,
    pub spawner: Spawner,
    pub events: events::Events,
    pub store: store::Store,
    pub spending: spending::Spending,
    pub supervisor: registry::supervisor::Supervisor,
    pub directory: directory::Directory,
    pub journal: store::journal::Journal,
    pub grants: grants::Grants,
    pub agent_processes: session::observed::processes::AgentProcesses,
    pub desktop: Arc<parking_lot::Mutex<Desktop>>,
    pub popups: notices::Popups,
    /// For an owner to say that the problems which `status` reports may have changed.
    pub review_problems: Arc<Notify>,
    /// What sessions do, one line of JSON an event, for the plugins that have subscribed.
    pub traces: broadcast::Sender<bytes::Bytes>,
}

impl Services {
    pub fn config(&self) -> Arc<Config> {
        self.config.borrow().clone()
    }

    /// For a program that works for the user, and may need their display or their keys.
    pub fn user_environment(&self) -> Environment {
        let mut environment = self.config().server_environment();
        self.desktop.lock().apply(&mut environment);
        environment
    }

    /// A command line from the user's settings, to be run in their home. `words` must not be empty.
    pub async fn users_command(&self, words: Vec<String>, environment: Environment) -> anyhow::Result<Command> {
        let home = self.places.home.clone();
        blocking(move || {
            let program =
                platform::find_configured(&words[0], &home, &environment, &home).map_err(anyhow::Error::msg)?;
            Ok(Command::new(program, environment, &home).arguments(&words[1..]))
        })
        .await
    }

    pub async fn skills(&self, project: Option<Project>) -> anyhow::Result<skills::Catalog> {
        let places = self.places.clone();
        let snapshot = self.directory.snapshot();
        let plugins: Vec<_> = snapshot.skills.values().cloned().collect();
        let config = self.config();
        blocking(move || Ok(skills::discover(&places.home, &config.environment, project.as_deref(), &plugins))).await
    }
}

/// A number that this daemon has not used before, for anything.
pub fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Runs file work off the actors' thread.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// The same for quick work that comes in bursts, as when hundreds of children start. The pool would otherwise make a thread
/// for nearly each. Work that turns out slow gives up its turn, so a stuck disk holds up no other child.
pub async fn blocking_in_turn<T: Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    const LONGEST_TURN: Duration = Duration::from_millis(50);
    static TURNS: Semaphore = Semaphore::const_new(2);

    let turn = TURNS.acquire().await?;
    let mut working = tokio::task::spawn_blocking(work);
    if let Ok(done) = tokio::time::timeout(LONGEST_TURN, &mut working).await {
        return done?;
    }
    drop(turn);
    working.await?
}
