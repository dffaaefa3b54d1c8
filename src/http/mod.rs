//! The HTTP API. A route decodes a wire type, asks an actor, and encodes a wire type.

mod actions;
mod agents;
mod apps;
mod browsers;
mod calls;
mod catalog;
mod daemon;
mod events;
mod files;
mod guard;
mod happy;
mod input;
mod listen;
mod mcp;
#[cfg(test)]
mod openapi;
mod origin;
mod output;
mod page;
pub mod plugin_socket;
mod plugins;
mod problems;
mod projects;
mod proxy;
mod reply;
mod routes;
mod rules;
mod servers;
mod sessions;
mod supervisor;
mod tools;
mod tunnel;
mod usage;
mod websocket;
mod workflows;
mod workspaces;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use actix::Addr;
use actix_web::dev::RequestHead;
use actix_web::web::Data;
use tokio_util::sync::CancellationToken;

use crate::actors::Services;
use crate::actors::configuration::Configuration;
use crate::actors::happy::owner::Happy;
use crate::actors::lifeline::Lifeline;
use crate::actors::mcp_server::owner::Servers;
use crate::actors::mcp_server::trust::Trust;
use crate::actors::plugin::owner::Plugins;
use crate::actors::plugin::owner::manage::Manager;
use crate::actors::probe::owner::Probes;
use crate::actors::projects::Projects;
use crate::actors::session::Sessions;
use crate::actors::session::models::Models;
use crate::actors::session::observed::intake::Intake;
use crate::actors::session::observed::owner::ObservedSessions;
use crate::actors::workflow::owner::Workflows;
use crate::domain::plugins::runtime::Runtime;
use crate::gateway::Gateway;
use crate::gateway::http_clients::HttpClients;
pub use crate::wire::daemon::{About, Overview};
pub use browsers::Browsers;
pub use listen::Listener;
pub use problems::follow_problems;

/// All that routes can reach.
pub struct Api {
    pub about: About,
    /// Something about the start that the user should know, such as a port that was taken.
    pub notice: Option<String>,
    pub problems: problems::Problems,
    pub services: Services,
    pub configuration: Addr<Configuration>,
    pub plugins: Addr<Plugins>,
    pub manager: Manager,
    pub servers: Addr<Servers>,
    pub trust: Trust,
    pub gateway: Rc<Gateway>,
    pub http_clients: HttpClients,
    pub sessions: Sessions,
    pub projects: Projects,
    pub models: Models,
    pub observed: Addr<ObservedSessions>,
    pub probes: Addr<Probes>,
    pub workflows: Arc<Workflows>,
    pub happy: Happy,
    pub token: Rc<RefCell<String>>,
    /// Held while the token is being written.
    pub token_files: tokio::sync::Mutex<()>,
    pub browsers: Rc<Browsers>,
    pub intake: Intake,
    pub runtime: Arc<Runtime>,
    pub lifeline: Lifeline,
    /// Cancelled when the children have stopped. Streams end then.
    pub closing: CancellationToken,
    /// Cancelled then too, and when the token is replaced.
    pub token_life: RefCell<CancellationToken>,
}

impl Api {
    /// When a stream has to end. On TCP only a credential let it in, but the socket is its user's alone.
    fn tenure(&self, request: &RequestHead, line: Option<&listen::Line>) -> CancellationToken {
        if !line.is_some_and(|line| line.is_tcp) {
            return self.closing.clone();
        }
        self.browsers.tenure_of(request).unwrap_or_else(|| self.token_life.borrow().clone())
    }
}

/// Connections at once on one listener, not counting subscribers to events.
const MOST_CONNECTIONS: usize = 32_768;

/// Serves the API until `api.closing`, and then until the open requests have been answered.
pub async fn serve(listener: Listener, api: Data<Api>) {
    let guard = guard::Guard {
        token: api.token.clone(),
        port: listener.port(),
        grants: Some(api.services.grants.clone()),
        browsers: listener.port().map(|_| api.browsers.clone()),
    };
    let closing = api.closing.clone();
    listen::serve(listener, guard, MOST_CONNECTIONS, closing, Some(api.clone()), move |config| {
        routes::register(config.app_data(api))
    })
    .await;
}
