//! The HTTP API. A route parses its request, asks an actor, and encodes the answer.

mod agents;
mod daemon;
mod events;
mod guard;
mod listen;
mod mcp;
pub mod plugin_socket;
mod plugins;
mod reply;
mod servers;
mod supervisor;
mod tools;
mod tunnel;
mod usage;

use std::rc::Rc;
use std::sync::Arc;

use actix::Addr;
use actix_web::web::{self, Data, ServiceConfig};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::actors::Services;
use crate::actors::agents::Agents;
use crate::actors::agents::intake::Intake;
use crate::actors::configuration::Configuration;
use crate::actors::lifeline::Lifeline;
use crate::actors::plugins::Plugins;
use crate::actors::plugins::manage::Manager;
use crate::actors::servers::Servers;
use crate::endpoint::Endpoint;
use crate::endpoint::sessions::Sessions;
use crate::plugins::runtime::Runtime;
use crate::time::Millis;
pub use agents::Launch;
pub use daemon::Overview;
pub use listen::Listener;

/// The running daemon, as `status` shows it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct About {
    pub pid: u32,
    pub version: String,
    pub started_at: Millis,
    pub endpoint: String,
}

/// All that routes can reach.
pub struct Api {
    pub about: About,
    /// Something about the start that the user should know, such as a port that was taken.
    pub notice: Option<String>,
    pub services: Services,
    pub configuration: Addr<Configuration>,
    pub plugins: Addr<Plugins>,
    pub manager: Manager,
    pub servers: Addr<Servers>,
    pub endpoint: Rc<Endpoint>,
    pub sessions: Sessions,
    pub agents: Addr<Agents>,
    pub intake: Intake,
    pub runtime: Arc<Runtime>,
    pub lifeline: Lifeline,
    /// Cancelled when the children have stopped. Streams end then.
    pub closing: CancellationToken,
}

/// Connections at once on one listener: every subscriber that the hub takes, and as many again.
const MOST_CONNECTIONS: usize = 32_768;

/// Serves the API until `api.closing`, and then until the open requests have been answered.
pub async fn serve(listener: Listener, api: Data<Api>, token: String) {
    let (guard, closing) = (guard::Guard { token, port: listener.port() }, api.closing.clone());
    listen::serve(listener, guard, MOST_CONNECTIONS, closing, Some(api.clone()), move |config| {
        routes(config.app_data(api))
    })
    .await;
}

fn routes(config: &mut ServiceConfig) {
    config
        .service(web::resource("/mcp").post(mcp::post).get(mcp::get).delete(mcp::delete))
        .service(web::resource("/mcp/{server}").post(mcp::post).get(mcp::get).delete(mcp::delete))
        .service(web::resource("/mcp-servers").get(servers::list))
        .service(web::resource("/mcp-servers/trust").post(servers::trust))
        .service(web::resource("/skills").get(tools::skills))
        .service(web::resource("/node").get(daemon::node))
        .service(web::resource("/health").get(daemon::health))
        .service(web::resource("/reload").post(daemon::reload))
        .service(web::resource("/shutdown").post(daemon::shutdown))
        .service(web::resource("/events/live").get(events::live))
        .service(web::resource("/supervisor").get(daemon::overview))
        .service(web::resource("/supervisor/{id:.+}/logs").get(supervisor::logs))
        .service(web::resource("/supervisor/{id:.+}/{verb:start|stop|restart}").post(supervisor::command))
        .service(web::resource("/hooks/{kind}").post(agents::hook))
        .service(web::resource("/agents").get(agents::list).post(agents::launch))
        .service(web::resource("/agents/{id}").get(agents::show))
        .service(web::resource("/agents/{id}/terminal").get(agents::terminal))
        .service(web::resource("/agents/{id}/input").post(agents::input))
        .service(web::resource("/agents/{id}/send").post(agents::send))
        .service(web::resource("/agents/{id}/compact").post(agents::compact))
        .service(web::resource("/agents/{id}/stop").post(agents::stop))
        .service(web::resource("/spend").get(usage::spend))
        .service(web::resource("/providers").get(usage::providers))
        .service(web::resource("/provider-usage").get(usage::provider_usage))
        .service(web::resource("/tools").get(tools::list))
        .service(web::resource("/tools/call").post(tools::call))
        .service(web::resource("/plugins").get(plugins::list).post(plugins::install))
        .service(web::resource("/plugins/{name}").delete(plugins::uninstall))
        .service(web::resource("/plugins/{name}/log").get(plugins::log))
        .service(web::resource("/plugins/{folder}/generations/{generation}/icon").get(plugins::icon));
}
