//! Routes about one child, or about a server with all its instances: start, stop, restart, and the log.

mod follow;

use std::time::Duration;

use actix_web::web::{Data, Path};
use actix_web::{Either, HttpRequest};
use futures_util::StreamExt;

use super::Api;
use super::input::Query;
use super::output::{Answer, Json, TextStream};
use super::reply::ApiError;
use crate::actors::registry::{self, Child, Held, Members, Record, Records, Verb};
use crate::config::Scope;
use crate::domain::servers::{naming, plan};
use crate::domain::supervision::{ChildId, State, Status};
use crate::util::text;
use crate::wire::Empty;
use crate::wire::events::TOOLS_CHANGED;
use crate::wire::supervisor::{ChildAnswer, ChildLog, ChildLogs, GenerationLog, LogQuery, ScopedServer};

/// Instances whose logs are in one answer. Each may have a mebibyte.
const MOST_LOGS: usize = 32;

/// What a word of the user's stands for.
enum Subject {
    Child(Child),
    /// Anything that is no child, and the shared instance, which has its server's id. There may be no such server.
    Server(ChildId),
}

/// By id, or by a name that only one child or server has.
async fn find(api: &Api, word: &str) -> Result<Subject, ApiError> {
    let supervisor = &api.services.supervisor;
    let mut child = supervisor.find(word).await?;
    if child.is_none() {
        let (_, children) = supervisor.registry.send(registry::List).await?;
        let mut named: Vec<_> =
            children.iter().filter(|child| child.name == word).map(|child| child.id.as_str()).collect();
        let server = naming::server_id(word);
        let is_server = is_offered(api, &server) || children.iter().any(|child| child.group.as_ref() == Some(&server));
        if is_server && !named.contains(&server.as_str()) {
            named.push(server.as_str());
        }
        if named.len() > 1 {
            let ids = text::shorten(&named.join(", "), 1000);
            return Err(ApiError::not_found(format!("Several children are called {word:?}. Name one of them: {ids}")));
        }
        if let Some(only) = named.first() {
            child = supervisor.find(only).await?;
        }
    }
    Ok(match child {
        Some(child) if child.status().group.as_ref() == Some(child.id()) => Subject::Server(child.id().clone()),
        Some(child) => Subject::Child(child),
        None => Subject::Server(naming::server_id(word.strip_prefix("mcp/").unwrap_or(word))),
    })
}

fn is_offered(api: &Api, server: &ChildId) -> bool {
    api.services.config().servers().get(server.name()).is_some_and(|entry| entry.enabled)
}

async fn not_found(api: &Api, word: &str, server: &ChildId) -> ApiError {
    let configured = api.services.config().servers();
    if configured.contains_key(server.name()) {
        let name = shlex::try_quote(server.name()).unwrap_or_default();
        return ApiError::not_found(format!("{server} is disabled. Run `mainstay mcp enable {name}`."));
    }
    let (_, children) = api.services.supervisor.registry.send(registry::List).await.unwrap_or_default();
    let ids = children.iter().map(|child| child.group.as_ref().unwrap_or(&child.id).as_str());
    let mut hint = text::suggestion(word, ids.chain(configured.keys().map(String::as_str)));
    if hint.is_empty() {
        hint = ". `mainstay status` lists them.".into();
    }
    ApiError::not_found(format!("There is no child {:?}{hint}", text::shorten(word, 200)))
}

/// The configured servers that have instances only while they have clients.
pub async fn scoped_servers(api: &Api) -> Result<Vec<ScopedServer>, ApiError> {
    let config = api.services.config();
    let mut servers = Vec::new();
    for (name, entry) in config.servers() {
        let scope = plan::scope(&config, &entry);
        if entry.enabled && scope != Scope::Shared {
            servers.push(ScopedServer { id: naming::server_id(&name), name, scope, stopped: false });
        }
    }
    if !servers.is_empty() {
        let held = api.services.supervisor.registry.send(Held).await?;
        for server in &mut servers {
            server.stopped = held.contains(server.id.as_str());
        }
    }
    Ok(servers)
}

pub async fn command(api: Data<Api>, path: Path<(String, Verb)>) -> Answer<ChildAnswer> {
    let (word, verb) = path.into_inner();
    let child = match find(&api, &word).await? {
        Subject::Child(child) => child,
        Subject::Server(server) => return command_server(&api, &word, server, verb).await,
    };
    let status = api.services.supervisor.command(child, verb).await?;
    // A plugin may do its work and finish before this looks.
    let has_finished = status.state == State::Stopped
        && status.last_exit.as_ref().is_some_and(|exit| exit.code == Some(0) && !exit.failed);
    if verb == Verb::Stop || is_up(&status) || has_finished {
        return Ok(Json(ChildAnswer { child: (&status).into(), instances: None }));
    }
    Err(ApiError::refused(status.trouble()))
}

fn is_up(status: &Status) -> bool {
    matches!(status.state, State::Running | State::Idle)
}

async fn command_server(api: &Api, word: &str, server: ChildId, verb: Verb) -> Answer<ChildAnswer> {
    let supervisor = &api.services.supervisor;
    let mut held = supervisor.registry.send(Held).await?;
    held.retain(|id| id == server.as_str() || naming::is_instance_of(&server, id));
    // A project's own server is known only by its stop, once its last client has left.
    let is_known = is_offered(api, &server)
        || !held.is_empty()
        || !supervisor.registry.send(Members(server.clone())).await?.is_empty();
    if !is_known {
        return Err(not_found(api, word, &server).await);
    }
    let held = held.iter().map(|id| ChildId::given(id)).collect();
    let instances = supervisor.command_group(server.clone(), held, verb).await?;
    if instances.iter().all(Status::is_instance) {
        // Its `stopped` may have changed, which no child's event tells.
        api.services.events.publish(TOOLS_CHANGED, |_| Empty {});
    }
    let down: Vec<_> = instances.iter().filter(|status| verb != Verb::Stop && !is_up(status)).collect();
    if let Some(first) = down.first() {
        let share = format!("{} of {} instances did not come up. ", down.len(), instances.len());
        return Err(ApiError::refused(if instances.len() > 1 { share } else { String::new() } + &first.trouble()));
    }
    let absent = Status { state: if verb == Verb::Stop { State::Stopped } else { State::Idle }, ..Status::new(server) };
    let is_only_shared = matches!(&instances[..], [only] if !only.is_instance());
    Ok(Json(ChildAnswer {
        child: instances.first().unwrap_or(&absent).into(),
        instances: (!is_only_shared).then(|| instances.iter().map(Into::into).collect()),
    }))
}

pub async fn logs(
    api: Data<Api>,
    word: Path<String>,
    request: HttpRequest,
    query: Query<LogQuery>,
) -> Result<Either<Json<ChildLogs>, TextStream>, ApiError> {
    let registry = &api.services.supervisor.registry;
    let (id, records, text) = match find(&api, &word).await? {
        Subject::Child(child) => (child.id().clone(), vec![child.record()], follow::child(&child.record())),
        Subject::Server(server) => {
            let (records, _) = registry.send(Records(server.clone())).await?;
            if records.is_empty() && !is_offered(&api, &server) {
                return Err(not_found(&api, &word, &server).await);
            }
            (server.clone(), records, follow::group(registry.clone(), server))
        }
    };
    let query = query.read()?;
    if !query.follow {
        return Ok(Either::Left(Json(answer(id, records))));
    }
    let silence = if query.keepalive { api.services.config().settings.streams.keep_alive } else { Duration::MAX };
    let text = follow::with_filler(text, silence)
        .take_until(api.tenure(request.head(), request.conn_data()).cancelled_owned());
    Ok(Either::Right(TextStream::new(text)))
}

/// The log that leads is that of the child with this very id, or else of the newest instance that has run.
fn answer(id: ChildId, mut records: Vec<Record>) -> ChildLogs {
    let has_run = |record: &Record| record.status.borrow().generation > 0;
    let rank = |record: &Record| {
        let is_named = record.status.borrow().id == id;
        (is_named, has_run(record), record.removed_at.is_none(), record.serial)
    };
    records.sort_by_cached_key(rank);
    let log = records.pop().map_or_else(|| ChildLog::empty(id), |record| child_log(&record));
    records.retain(has_run);
    let omitted = records.len().saturating_sub(MOST_LOGS - 1);
    ChildLogs { log, others: records[omitted..].iter().map(child_log).collect(), omitted }
}

fn child_log(record: &Record) -> ChildLog {
    let status = record.status.borrow();
    let history = record.history.borrow();
    ChildLog {
        current: generation_log(&history.current),
        id: status.id.clone(),
        previous: history.previous.as_ref().map(generation_log),
        group: status.group.clone(),
        agents: status.agents.clone(),
        folder: status.folder.clone(),
        last_failure: history.last_failure.as_ref().map(|(_, exit)| exit.into()),
        removed_at: record.removed_at,
    }
}

fn generation_log(run: &registry::GenerationLog) -> GenerationLog {
    GenerationLog { generation: run.generation, text: run.log.text().to_owned(), truncated: run.log.is_truncated() }
}
