//! The MCP server that Mainstay is to agents, whatever carries the messages.
//!
//! A [`Client`] is one connection or session. It sees the directory through a [`View`], and each of
//! its requests is an `Exchange`, which is answered here or relayed.

mod attribution;
mod batch;
mod builtin;
mod changes;
mod client;
mod exchange;
mod expiring;
mod greeting;
pub mod http_clients;
mod methods;
mod permission;
mod questions;
mod recorded;
mod relay;
mod resources;
mod rules;
pub mod stream;
mod view;

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use actix::Addr;
use anyhow::{Context, Result, ensure};

use crate::actors::grants::Grant;
use crate::actors::mcp_server::own_client::OwnClient;
use crate::actors::mcp_server::owner::{Servers, Visit};
use crate::actors::outbox::Budget;
use crate::actors::plugin::owner::Plugins;
use crate::actors::plugin::owner::manage::Manager;
use crate::actors::record::Recorder;
use crate::actors::session::Sessions;
use crate::actors::session::models::Models;
use crate::actors::session::reviewer::Reviewer;
use crate::actors::workflow::owner::Workflows;
use crate::actors::{Services, blocking, unique};
use crate::config;
use crate::config::mode::Mode;
use crate::domain::servers::plan::{Project, Visitor};
use crate::platform::Environment;
use crate::util::{text, worktree};
pub use batch::Batch;
pub use client::Client;
pub use exchange::Exchange;
pub use recorded::Offered;
use view::View;

pub struct Gateway {
    pub services: Services,
    pub servers: Addr<Servers>,
    pub plugins: Addr<Plugins>,
    pub manager: Manager,
    pub sessions: Sessions,
    pub models: Models,
    pub reviewer: Reviewer,
    pub workflows: Arc<Workflows>,
    pub record: Rc<Recorder>,
    /// What the queues to all clients draw on.
    pub backlog: Budget,
}

/// What a client asks for when it connects.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub cwd: Option<PathBuf>,
    /// Stand in for this one server.
    pub server: Option<String>,
    /// Servers to leave out.
    pub except: Vec<String>,
    pub compact: bool,
    /// Tells apart clients that have no session of the protocol's.
    pub session: Option<String>,
    /// Keeps such a client that has roots from sharing its servers with one that has none.
    pub has_roots: bool,
    /// The client had a connection before this one, so its lists may be out of date.
    pub resumed: bool,
    /// For an outside agent that is to have less than Full access.
    pub mode: Option<Mode>,
    /// Set for a driven agent, whose directory and mode are then its session's.
    pub grant: Option<Grant>,
    /// That of a bridge.
    pub environment: Option<Environment>,
    /// The process at the other end of a tunnel on the socket.
    pub bridge: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "There is no MCP server {0:?} here. `mainstay mcp list` shows those of this directory, and any that is disabled or not trusted. One that runs in a project needs a client that is in one."
)]
pub struct NoSuchServer(String);

impl Gateway {
    pub async fn open(self: &Rc<Self>, options: &Options) -> Result<Rc<Client>> {
        let cwd = options.grant.as_ref().map(|grant| grant.cwd.to_path_buf()).or(options.cwd.clone());
        // A driven agent also starts the entries that `connect` wrote. Its session's own entry has those servers.
        let is_redundant = options.grant.is_some() && options.server.is_some() && options.environment.is_some();
        let visitor = Visitor {
            session: unique(),
            is_redundant,
            only: options.server.clone(),
            except: options.except.clone(),
            ..visitor_in(project(cwd).await?).await?
        };
        // A variable can make a server run any code, so a driven agent's would take it beyond its session's mode.
        let mut environment = options.environment.clone().filter(|_| options.grant.is_none());
        if let Some(environment) = &mut environment {
            environment.retain(|name, _| config::is_inherited(name));
            self.services.desktop.lock().learn(environment);
        }
        let client = OwnClient::new(environment, options.server.is_some());
        let view = View::new(Visit::begin(&self.servers, visitor, client).await?, self.services.directory.clone());
        if let Some(name) = &options.server {
            ensure!(is_redundant || view.stood_in_for().is_some(), NoSuchServer(text::shorten(name, 200)));
        }
        Ok(Rc::new(Client::new(self.clone(), view, options)))
    }
}

/// Any client in this project.
pub async fn visitor_in(project: Option<Project>) -> Result<Visitor> {
    let Some(project) = project else { return Ok(Visitor::default()) };
    blocking(move || {
        let original = worktree::original(&project).map(Project::from);
        Ok(Visitor { project: Some(project), original, ..Visitor::default() })
    })
    .await
}

/// The real path of the directory that a client named.
pub async fn project(cwd: Option<PathBuf>) -> Result<Option<Project>> {
    let Some(cwd) = cwd else { return Ok(None) };
    ensure!(cwd.is_absolute(), "cwd must be an absolute path");
    blocking(move || {
        let real = cwd.canonicalize().ok().filter(|real| real.is_dir());
        Ok(Some(real.with_context(|| format!("cwd {} is not a directory", cwd.display()))?.into()))
    })
    .await
}
