//! The configured MCP servers as a project sees them, and trust in a project's own.

use actix_web::HttpRequest;
use actix_web::web::Data;

use super::input::{Body, Query};
use super::output::{Answer, Json};
use super::reply::{self, ApiError};
use super::{Api, tools};
use crate::actors::directory::{Kind, Provider, Snapshot};
use crate::actors::mcp_server::owner::AwaitingTrust;
use crate::actors::registry;
use crate::actors::{blocking, configuration};
use crate::config::servers::{self, project_file};
use crate::config::{Layer, ServerEntry};
use crate::domain::servers::plan::{self, Audience, Project};
use crate::domain::servers::summary::{Summary, describe};
use crate::domain::supervision::ChildId;
use crate::domain::supervision::State;
use crate::gateway::{self, Options};
use crate::protocol::mcp::catalog::List;
use crate::wire::Empty;
use crate::wire::servers::{Server, ServerList, ServerStatus, Trial, Trust, TrustQuery};
use crate::wire::tools::ProjectQuery;

const TRIAL_LIMIT: usize = 4 << 20;
const TRUST_LIMIT: usize = 1 << 20;

pub async fn list(api: Data<Api>, query: Query<ProjectQuery>) -> Answer<ServerList> {
    let project = tools::project(query.read()?.cwd).await?;
    let visitor = gateway::visitor_in(project.clone()).await?;
    let mut problems = api.configuration.send(configuration::Problems).await?;
    let file = project.as_deref().map(project_file);
    let read = blocking(move || Ok(file.map(|file| servers::read(&file, Layer::Project)))).await?;
    let own = match read.transpose() {
        Ok(own) => own.unwrap_or_default(),
        Err(problem) => {
            problems.push(problem);
            Default::default()
        }
    };
    let trusted = api.services.store.run(|database| database.trusted_servers()).await?;

    api.services.directory.await_starts("mcp").await;
    let held = api.services.supervisor.registry.send(registry::Held).await?;
    let config = api.services.config();
    let snapshot = api.services.directory.snapshot();
    let configured = config.servers();
    let summarise = |entry: &ServerEntry| {
        let mut server = Server::from(Summary::new(entry, plan::scope(&config, entry)));
        if let Some(project) = project.as_ref().filter(|_| entry.layer == Layer::Project) {
            server.trusted = Some(entry.is_trusted(project, visitor.original.as_deref(), &trusted));
            server.fingerprint = Some(entry.fingerprint(project));
            server.runs = describe(entry, project);
        }
        server.project_shadowed = entry.layer != Layer::Project && own.contains_key(&entry.name);
        if entry.layer == Layer::Project && configured.contains_key(&entry.name) {
            server.name += " (project configuration)";
            server.block("A server of this name in your own configuration takes its place.");
        } else if !entry.enabled {
            server.status = ServerStatus::Disabled;
        } else if server.trusted == Some(false) {
            server.block("It is not trusted, or has changed since it was. Run `mainstay mcp trust`.");
        } else if let Some(provider) = instance(&snapshot, entry, project.as_ref()) {
            observe(&mut server, provider);
        } else if held.contains(ChildId::new("mcp", &entry.name).as_str()) {
            server.status = ServerStatus::Stopped;
        }
        server
    };
    let (here, elsewhere): (Vec<_>, Vec<_>) = configured
        .values()
        .chain(own.values())
        .partition(|entry| project.is_none() || visitor.is_offered(config.settings.server(&entry.name)));
    let elsewhere = elsewhere.into_iter().map(|entry| entry.name.clone()).collect();
    let mut servers: Vec<_> = here.into_iter().map(|entry| summarise(entry)).collect();
    servers.sort_by(|a, b| a.name.cmp(&b.name));
    let awaiting_trust = api.servers.send(AwaitingTrust).await?;
    Ok(Json(ServerList { servers, elsewhere, awaiting_trust, problems }))
}

/// One instance of an entry that could serve this project. Sessions' instances are alike enough.
fn instance<'a>(snapshot: &'a Snapshot, entry: &ServerEntry, project: Option<&Project>) -> Option<&'a Provider> {
    snapshot.providers.values().flatten().map(AsRef::as_ref).find(|provider| {
        matches!(&provider.kind, Kind::Server(running) if **running == *entry)
            && !matches!(&provider.audience, Audience::Project(other) if Some(other) != project)
    })
}

fn observe(server: &mut Server, provider: &Provider) {
    let child = provider.target.child.status();
    let failure = child.last_exit.as_ref().filter(|exit| exit.failed && child.state != State::Running);
    server.error_message = failure.map(|exit| format!("It {}", exit.cause()));
    server.status = match child.state {
        State::Running => ServerStatus::Connected,
        State::Idle => ServerStatus::Idle,
        State::Stopping | State::Stopped => ServerStatus::Stopped,
        State::Starting if failure.is_none() => ServerStatus::Starting,
        State::Starting | State::Backoff | State::Failed => ServerStatus::Failed,
    };
    if let Some(offer) = provider.offer() {
        server.tool_count = offer.list(List::Tools).all.len();
        server.prompt_support = Some(offer.about.capabilities.has("prompts"));
        server.resource_support = Some(offer.about.capabilities.has("resources"));
        server.withheld.clone_from(&offer.withheld);
    }
}

/// Starts a server as an agent's first call would.
pub async fn check(
    api: Data<Api>,
    request: HttpRequest,
    query: Query<ProjectQuery>,
    body: Body<Trial, TRIAL_LIMIT>,
) -> Answer<Empty> {
    let Trial { env } = body.read().await?;
    let environment = env.map(|env| env.into_iter().map(|(name, value)| (name.into(), value.into())).collect());
    let cwd = tools::project(query.read()?.cwd).await?.as_deref().map(Into::into);
    let server = Some(reply::segment(&request, "name"));
    let client = api
        .gateway
        .open(&Options { cwd, server, environment, ..Options::default() })
        .await
        .map_err(super::mcp::not_opened)?;
    client.view.visit.assume_no_roots();
    let target = client
        .view
        .stood_in_for()
        .ok_or_else(|| ApiError::not_found("That server has just been removed."))?
        .target
        .clone();
    let deadline = tokio::time::Instant::now() + target.timeouts.lock().startup;
    let Err(trouble) = target.running(0, deadline).await else { return Ok(Json(Empty {})) };
    // The instance may end with this request, so its log is no place to be sent to.
    Err(ApiError::refused(
        target.child.status().last_exit.as_ref().map_or(trouble, |exit| format!("it {}", exit.cause())),
    ))
}

pub async fn trust(api: Data<Api>, query: Query<TrustQuery>, body: Body<Trust, TRUST_LIMIT>) -> Answer<Empty> {
    let Trust { servers } = body.read().await?;
    let project = tools::project(query.read()?.cwd)
        .await?
        .ok_or_else(|| ApiError::bad_request("The query needs cwd, the project's directory."))?;
    api.trust.check(&project, &servers).await?;
    api.trust.set(project, servers).await?;
    Ok(Json(Empty {}))
}
