//! The owner of the configuration. It reads the files when one is saved or the user asks, and tells
//! the owners of children to compare notes.

use std::path::PathBuf;
use std::sync::Arc;

use actix::prelude::*;
use tokio::sync::watch;

use super::lifeline::Vital;
use crate::config::watch::{Saves, Watcher};
use crate::config::{Config, Places, ReadBy};
use crate::platform::{Environment, Spawner, login_shell};

/// Where the environment of children comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Inherit {
    /// The daemon's own.
    Own,
    /// The user's login shell, which starts from the daemon's own.
    LoginShell,
}

pub struct Configuration {
    reader: Option<Reader>,
    current: watch::Sender<Arc<Config>>,
    problems: Vec<String>,
    listeners: Vec<Recipient<Reconfigured>>,
    saves: Saves,
    _vital: Vital,
}

/// The slow part, which leaves the actor while it works.
struct Reader {
    places: Arc<Places>,
    spawner: Spawner,
    inherit: Inherit,
    watcher: notify::Result<Watcher>,
    shell_problem: Option<String>,
}

/// The configuration may have changed.
#[derive(Message)]
#[rtype(result = "()")]
pub struct Reconfigured;

impl Configuration {
    pub async fn load(
        places: Arc<Places>,
        spawner: Spawner,
        inherit: Inherit,
        trusted_projects: Vec<PathBuf>,
        vital: Vital,
    ) -> Self {
        let saves = Saves::default();
        let reader =
            Reader { places, spawner, inherit, watcher: Watcher::of_closed_files(saves.clone()), shell_problem: None };
        let mut config = Config::default();
        config.environment = std::env::vars_os().collect();
        config.trusted_projects = trusted_projects;
        let (reader, config, found) = reader.read(config, true).await;
        for problem in &found.problems {
            tracing::warn!("{problem}");
        }
        let current = watch::Sender::new(Arc::new(config));
        Self { reader: Some(reader), current, problems: found.problems, listeners: Vec::new(), saves, _vital: vital }
    }

    pub fn current(&self) -> watch::Receiver<Arc<Config>> {
        self.current.subscribe()
    }

    pub fn launch(self, listeners: Vec<Recipient<Reconfigured>>) -> Addr<Self> {
        let saves = self.saves.clone();
        let address = Self { listeners, ..self }.start();
        let this = address.clone();
        actix::spawn(async move {
            loop {
                saves.next().await;
                if this.send(Reload::Files).await.is_err() {
                    return;
                }
            }
        });
        address
    }
}

impl Actor for Configuration {
    type Context = Context<Self>;
}

struct Found {
    /// What is wrong with the files.
    invalid: Vec<String>,
    /// The same, and whatever else `status` should say of the configuration.
    problems: Vec<String>,
}

impl Reader {
    async fn read(mut self, mut config: Config, environment: bool) -> (Self, Config, Found) {
        if environment && self.inherit == Inherit::LoginShell {
            let own: Environment = std::env::vars_os().collect();
            match login_shell::environment(&self.spawner, &own).await {
                Ok(mut exported) => {
                    exported.extend(
                        own.into_iter().filter(|(name, _)| Places::VARIABLES.iter().any(|place| name == place)),
                    );
                    config.environment = exported;
                    self.shell_problem = None;
                }
                Err(why) => {
                    self.shell_problem =
                        Some(format!("{why}, so children may lack its variables. Mend it and run `mainstay reload`."))
                }
            }
        }
        let work = move || {
            // Watched first, so that a save during the read is not missed.
            let watched = match &mut self.watcher {
                Ok(watcher) => watcher.watch(self.places.config_files()).map_err(|error| error.to_string()),
                Err(error) => Err(error.to_string()),
            };
            let unwatched = watched.err().map(|why| {
                format!("Configuration files are not watched ({why}). Run `mainstay reload` after a change.")
            });
            let invalid = config.reread(&self.places, ReadBy::Daemon);
            let mut problems = invalid.clone();
            problems.extend(config.stand_ins(&self.places));
            problems.extend([config.default_mode().err(), unwatched, self.shell_problem.clone()].into_iter().flatten());
            (self, config, Found { invalid, problems })
        };
        tokio::task::spawn_blocking(work).await.expect("reading the configuration does not panic")
    }
}

/// Reads the configuration again, and answers with what is wrong with the files.
#[derive(Clone, Copy, PartialEq, Message)]
#[rtype(result = "Vec<String>")]
pub enum Reload {
    /// The files and the login shell's environment.
    Everything,
    Files,
    /// The files, for a caller that acts on the change itself.
    Quietly,
}

impl Handler<Reload> for Configuration {
    /// One at a time, so that an older reading cannot replace a newer one.
    type Result = AtomicResponse<Self, Vec<String>>;

    fn handle(&mut self, reload: Reload, _: &mut Context<Self>) -> Self::Result {
        let reader = self.reader.take().expect("reloads do not overlap");
        let read = reader.read(Config::clone(&self.current.borrow()), reload == Reload::Everything);
        AtomicResponse::new(Box::pin(read.into_actor(self).map(move |(reader, config, found), this, _| {
            for problem in found.problems.iter().filter(|problem| !this.problems.contains(problem)) {
                tracing::warn!("{problem}");
            }
            this.reader = Some(reader);
            this.problems = found.problems;
            this.current.send_replace(Arc::new(config));
            if reload != Reload::Quietly {
                for listener in &this.listeners {
                    listener.do_send(Reconfigured);
                }
            }
            found.invalid
        })))
    }
}

/// Takes effect at the next reload.
#[derive(Message)]
#[rtype(result = "()")]
pub struct TrustedProjects(pub Vec<PathBuf>);

impl Handler<TrustedProjects> for Configuration {
    type Result = ();

    fn handle(&mut self, TrustedProjects(projects): TrustedProjects, _: &mut Context<Self>) {
        self.current.send_modify(|config| Arc::make_mut(config).trusted_projects = projects);
    }
}

#[derive(Message)]
#[rtype(result = "Vec<String>")]
pub struct Problems;

impl Handler<Problems> for Configuration {
    type Result = Vec<String>;

    fn handle(&mut self, _: Problems, _: &mut Context<Self>) -> Vec<String> {
        self.problems.clone()
    }
}

/// Why the login shell's environment could not be read, if it could not.
#[derive(Message)]
#[rtype(result = "Option<String>")]
pub struct ShellProblem;

impl Handler<ShellProblem> for Configuration {
    type Result = Option<String>;

    fn handle(&mut self, _: ShellProblem, _: &mut Context<Self>) -> Option<String> {
        self.reader.as_ref()?.shell_problem.clone()
    }
}
