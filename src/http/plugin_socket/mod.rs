//! The API that one generation of a plugin sees on its private socket.

mod registrations;
mod work;

use std::cell::RefCell;
use std::os::unix::net::UnixListener;
use std::rc::Rc;
use std::sync::Arc;

use actix::Addr;
use actix_web::web::{self, Data, ServiceConfig};
use futures_util::future::LocalBoxFuture;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::guard::Guard;
use super::listen::{self, Listener};
use crate::actors::plugin::generation::{Installation, Plugin};

const BODY_LIMIT: usize = 1 << 20;
/// The SDK opens one for each request, and a plugin can have 1,024 calls to complete.
const MOST_CONNECTIONS: usize = 2048;
const MOST_COMMANDS: usize = 8;

/// All that these routes can reach. Nothing in it is another plugin's.
struct Site {
    plugin: Addr<Plugin>,
    installation: Arc<Installation>,
    commands: Semaphore,
}

pub fn serve(
    listener: UnixListener,
    plugin: Addr<Plugin>,
    installation: Arc<Installation>,
    token: String,
) -> LocalBoxFuture<'static, ()> {
    Box::pin(async move {
        let Ok(listener) = tokio::net::UnixListener::from_std(listener) else { return };
        let guard = Guard { token: Rc::new(RefCell::new(token)), port: None, grants: None, browsers: None };
        let site = Data::new(Site { plugin, installation, commands: Semaphore::new(MOST_COMMANDS) });
        let routes = |config: &mut ServiceConfig| routes(config.app_data(site));
        listen::serve(Listener::Unix(listener), guard, MOST_CONNECTIONS, CancellationToken::new(), None, routes).await;
    })
}

/// Registered by method, so that a wrong method is an unknown route, as the SDK expects.
fn routes(config: &mut ServiceConfig) {
    use registrations as own;
    config
        .route("/ready", web::post().to(own::ready))
        .route("/status", web::post().to(own::status))
        .route("/mcp/servers", web::post().to(own::register_server))
        .route("/mcp/servers/{id}", web::delete().to(own::unregister_server))
        .route("/mcp/servers/{id}/events", web::get().to(own::attach_server))
        .route("/mcp/servers/{id}/calls/{call}", web::post().to(own::complete_call))
        .route("/hooks/system-prompt", web::post().to(own::register_hook))
        .route("/hooks/system-prompt/{id}", web::delete().to(own::unregister_hook))
        .route("/hooks/system-prompt/{id}/events", web::get().to(own::attach_hook))
        .route("/hooks/system-prompt/{id}/calls/{call}", web::post().to(own::complete_hook))
        .route("/tracing/subscriptions", web::post().to(own::subscribe))
        .route("/tracing/subscriptions/{id}", web::delete().to(own::unsubscribe))
        .route("/tracing/subscriptions/{id}/events", web::get().to(own::attach_traces))
        .route("/ui/applications", web::post().to(own::register_application))
        .route("/ui/applications/{id}", web::delete().to(own::unregister_application))
        .route("/ui/applications/{id}/events", web::get().to(own::attach_application))
        .route("/ui/applications/{id}/actions/{request}", web::post().to(own::complete_action))
        .route("/projects", web::get().to(work::projects))
        .route("/workspaces", web::get().to(work::workspaces))
        .route("/projects/{project}/workspaces", web::post().to(work::create_workspace))
        .route("/projects/{project}/workspaces/{workspace}", web::patch().to(work::rename_workspace))
        .route("/projects/{project}/workspaces/{workspace}/archive", web::post().to(work::archive_workspace))
        .route("/workspaces/{workspace}/exec", web::post().to(work::exec))
        .route("/workspaces/{workspace}/files/read", web::post().to(work::read_file))
        .route("/workspaces/{workspace}/files/write", web::post().to(work::write_file))
        .route("/sessions", web::get().to(work::sessions))
        .route("/sessions", web::post().to(work::create_session))
        .route("/agents/{agent}/messages", web::post().to(work::send_message))
        .route("/provider-usage", web::get().to(work::provider_usage))
        .route("/plugins", web::get().to(work::plugins));
}
