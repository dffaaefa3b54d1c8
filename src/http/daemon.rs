//! Routes about the daemon as a whole.

use actix_web::web::Data;

use super::Api;
use super::input::Query;
use super::output::{Answer, Json};
use super::reply::{self, ApiError};
use crate::actors::configuration::{self, Reload};
use crate::actors::events::PROTOCOL_VERSION;
use crate::actors::lifeline::Reason;
use crate::actors::mcp_server;
use crate::actors::plugin;
use crate::actors::{blocking, registry};
use crate::config::mode::Mode;
use crate::config::token;
use crate::domain::supervision::State;
use crate::util::ids;
use crate::util::refusal::Refusable;
use crate::wire::Empty;
use crate::wire::daemon::{Health, Identity, Node, Overview, Readiness, Reloaded, ShutdownQuery, Stopping};
use crate::wire::models::ModelCatalog;
use crate::wire::supervisor::Child;

/// How long a shutdown waits to learn whether all is stored.
const STORE_PATIENCE: std::time::Duration = std::time::Duration::from_secs(5);

pub async fn health(api: Data<Api>) -> Answer<Health> {
    Ok(Json(Health {
        status: Readiness::Ready,
        ready: true,
        healthy: true,
        protocol_version: PROTOCOL_VERSION,
        identity: Identity { version: crate::VERSION.into() },
        catalog: ModelCatalog::new(&api.models.drivable_offers().await?),
        durable_global_event_queue: false,
    }))
}

pub async fn overview(api: Data<Api>) -> Answer<Overview> {
    let config = api.services.config();
    let (_, (cursor, children)) = tokio::try_join!(super::problems::review(&api), api.services.supervisor.snapshot())?;
    let default_mode = config.default_mode().ok().map(|chosen| chosen.unwrap_or(Mode::Auto));
    Ok(Json(Overview {
        cursor: cursor.to_string(),
        daemon: api.about.clone(),
        home: api.services.places.home.to_string_lossy().into_owned(),
        default_mode,
        children: children.iter().map(Child::from).collect(),
        scoped_servers: super::supervisor::scoped_servers(&api).await?,
        // Read after the cursor was taken, so that no change falls between the two.
        problems: api.problems.current(),
    }))
}

/// The Node that plugins get.
pub async fn node(api: Data<Api>) -> Answer<Node> {
    let node = api.runtime.node(&api.services.config()).await.map_err(ApiError::refused)?;
    Ok(Json(node.into()))
}

pub async fn reload(api: Data<Api>) -> Answer<Reloaded> {
    let before = api.services.config();
    let invalid = api.configuration.send(Reload::Everything).await?;
    api.services.kinds.reload().await?;
    // A missing variable or command is the usual reason for a failure, and this its usual repair.
    if api.services.config().environment != before.environment {
        let registry = &api.services.supervisor.registry;
        let (_, children) = registry.send(registry::List).await?;
        for child in children.into_iter().filter(|child| child.state == State::Failed) {
            registry.do_send(registry::Control(child.id, registry::Verb::Start));
        }
    }
    // Each of these has acted on the change by the time that it answers.
    api.plugins.send(plugin::owner::Problems).await?;
    api.servers.send(mcp_server::owner::Problems).await?;
    api.services.supervisor.caught_up().await;
    if invalid.is_empty() {
        let problems = api.services.kinds.current().problems();
        let shell_problem = api.configuration.send(configuration::ShellProblem).await?;
        return Ok(Json(Reloaded { problems, shell_problem }));
    }
    Err(ApiError::refused(format!("{}\nThe last valid configuration stays in force.", invalid.join("\n"))))
}

/// A shutdown is carried out whatever is lost by it, since it may be the way to make room.
pub async fn shutdown(api: Data<Api>, query: Query<ShutdownQuery>) -> Answer<Stopping> {
    let ShutdownQuery { restart } = query.read()?;
    let stored = tokio::time::timeout(STORE_PATIENCE, api.services.journal.settled()).await;
    let is_losing = !matches!(stored, Ok(Ok(())));
    let why = || api.services.journal.refusal().unwrap_or_else(|| "it does not answer".into());
    if restart && is_losing {
        let refusal = format!("A restart would lose changes that the disk has not taken ({}). Make room first.", why());
        return Err(ApiError::refused(refusal));
    }
    api.lifeline.end(if restart { Reason::Restarting } else { Reason::Asked });
    let lost = is_losing.then(|| format!("changes that the disk had not taken are lost ({})", why()));
    Ok(Json(Stopping { pid: api.about.pid, lost }))
}

/// Event streams end, and all other streams on TCP, since they were opened with the old token.
pub async fn rotate_token(api: Data<Api>) -> Answer<Empty> {
    reply::detached(replace_token(api)).await?;
    Ok(Json(Empty {}))
}

async fn replace_token(api: Data<Api>) -> Refusable {
    let token = ids::secret();
    let places = api.services.places.clone();
    // One at a time, so that the files and the daemon end with the same token.
    let _only = api.token_files.lock().await;
    let old = api.token.borrow().clone();
    let new = token.clone();
    let saved = blocking(move || {
        // One of the two copies may have been replaced, and its readers would be locked out.
        token::save(&places, &new).or_else(|error| token::save(&places, &old).and(Err(error)))
    });
    saved.await?;
    api.gateway.record.conceal_token(&token);
    api.token.replace(token);
    api.browsers.dismiss_all();
    api.token_life.replace(api.closing.child_token()).cancel();
    drop(api.services.events.close());
    Ok(())
}
