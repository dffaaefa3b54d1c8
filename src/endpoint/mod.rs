//! The MCP server that Mainstay is to agents, whatever carries the messages.

mod lingering;
mod view;

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use actix::Addr;
use anyhow::{Context, Result, ensure};

use crate::actors::servers::{Servers, Visit};
use crate::actors::{Services, blocking, unique};
use crate::mcp::plan::{Project, Visitor};
use lingering::Lingering;
pub use view::View;

/// How long the servers of a project outlive a request that belongs to no connection.
const SESSIONLESS_LINGER: Duration = Duration::from_secs(60);

pub struct Endpoint {
    services: Services,
    servers: Addr<Servers>,
    sessionless: Lingering<Option<PathBuf>, View>,
}

impl Endpoint {
    pub fn new(services: Services, servers: Addr<Servers>) -> Self {
        Self { services, servers, sessionless: Lingering::default() }
    }

    pub async fn view(&self, cwd: Option<PathBuf>) -> Result<Rc<View>> {
        if let Some(view) = self.sessionless.get(&cwd) {
            return Ok(view);
        }
        let visitor = Visitor { session: unique(), project: project(cwd.clone()).await?, only: None };
        let view = View::new(Visit::begin(&self.servers, visitor).await?, self.services.directory.clone());
        Ok(self.sessionless.keep(cwd, Rc::new(view), |_| SESSIONLESS_LINGER))
    }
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
