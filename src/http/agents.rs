//! Sessions as their agents know them: feeding their events, listing them, and reaching those that run detached.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use actix_web::HttpRequest;
use actix_web::web::{Data, Path};
use futures_util::StreamExt;

use super::Api;
use super::input::{Body, Query};
use super::output::{ACCEPTED, Answer, ByteStream, CREATED, Json, LongAnswer, Prepared};
use super::reply::ApiError;
use crate::actors::blocking;
use crate::actors::registry::{Child, Verb};
use crate::actors::session::observed::detached::{Detached, FirstStart, Typed};
use crate::actors::session::observed::owner::{Detach, FindDetached};
use crate::agents::{feed, kinds, spool};
use crate::domain::bundles::envelope;
use crate::domain::sessions::Observed;
use crate::domain::sessions::launch::{Plan, Tag};
use crate::domain::sessions::observation::STILL_LISTED;
use crate::domain::supervision::State;
use crate::platform::terminal::Size;
use crate::store::sessions::Listed;
use crate::util::{branch, text, time};
use crate::wire::Empty;
use crate::wire::agents::*;
use crate::wire::paging::{PageQuery, next_page};

/// How many ended sessions a list has that is not paged.
const MOST_ENDED: u32 = 1000;
const LAUNCH_LIMIT: usize = 4 << 20;
const INPUT_LIMIT: usize = 1 << 20;
const RESTART_PATIENCE: Duration = Duration::from_secs(10);

pub async fn hook(
    api: Data<Api>,
    kind: Path<String>,
    query: Query<HookQuery>,
    body: Body<HookEvent, { envelope::SIZE_LIMIT }>,
) -> Answer<HookAnswer, ACCEPTED> {
    let kind = kind.into_inner();
    let HookQuery { event } = query.read()?;
    if !kinds::is_source(&api.services.places, &kind) {
        return Err(ApiError::not_found(kinds::no_bundle(&kind)));
    }
    let body = body.bytes(feed::size_limit(&kind)).await?;
    let envelope = feed::envelope(&kind, &body, event.as_deref()).map_err(ApiError::bad_request)?;
    let reason = match envelope.map(|envelope| serde_json::from_str(&text::whole_characters(envelope.get()))) {
        None => Some("it is empty, or is not the event that was named".to_owned()),
        Some(Err(error)) => Some(error.to_string()),
        Some(Ok(envelope)) => {
            let entry = spool::Entry {
                at: time::now(),
                kind,
                envelope,
                ancestors: Vec::new(),
                process: None,
                launch: None,
                pane: None,
            };
            api.intake.submit(entry).await?
        }
    };
    Ok(Json(HookAnswer { accepted: reason.is_none(), reason }))
}

pub async fn list(api: Data<Api>, query: Query<AgentQuery>, paging: Query<PageQuery>) -> LongAnswer<AgentList> {
    let AgentQuery { all } = query.read()?;
    let page = paging.read()?.page()?;
    let unended = api.intake.review(|database| database.observed_unended()).await?;
    let live: HashSet<_> =
        unended.into_iter().filter(|session| session.observation.is_live()).map(|session| session.key).collect();
    let kinds = api.services.kinds.current();
    let read = api.services.journal.snapshot(move |database, cursor| {
        let recently = time::now().saturating_sub(STILL_LISTED);
        let found = database.lively_sessions(if all { 0 } else { recently }, recently, MOST_ENDED, page)?;
        let (driven, observed): (Vec<_>, Vec<_>) = found.items.into_iter().partition(|listed| listed.row.is_driven());
        let mut observed: Vec<_> = observed.into_iter().filter_map(Listed::into_observed).collect();
        observed.retain(|session| !session.observation.unborn && (all || session.is_current(recently, &live)));
        observed.sort_by_key(|session| (session.started_at, session.key.clone()));
        let mut agents: Vec<_> = observed.iter().map(|session| Agent::observed(session, &kinds)).collect();
        for Listed { row, .. } in &driven {
            agents.push(Agent { branch: branch::of(&row.cwd), ..Agent::driven(row, &kinds) });
        }
        Ok(AgentList { cursor: cursor.to_string(), agents, next_page: next_page(found.next) })
    });
    let mut list = read.await?;
    list.agents = with_spend(&api, list.agents).await;
    Ok(blocking(move || Ok(Prepared::new(&list))).await?)
}

/// Adds what the ledger knows of observed sessions. A ledger that cannot be read costs only that, and `spend` says why.
async fn with_spend(api: &Api, mut agents: Vec<Agent>) -> Vec<Agent> {
    let observed = agents.iter().filter(|agent| agent.driven.is_none());
    let sessions: Vec<_> = observed.map(|agent| (agent.kind.clone(), agent.session_id.clone())).collect();
    let read = api.services.spending.read(move |ledger| {
        let Some(ledger) = ledger else { return Ok(Vec::new()) };
        sessions.iter().map(|(kind, session)| ledger.session_sum(kind, session)).collect()
    });
    let kinds = api.services.kinds.current();
    let observed = agents.iter_mut().filter(|agent| agent.driven.is_none());
    for (agent, sum) in observed.zip(read.await.unwrap_or_default()) {
        agent.take_spend(&sum, &kinds);
    }
    agents
}

/// By either id of a session, or by a launch's. The start of an agent's id or a launch's will do, if only one has it.
async fn find(api: &Api, id: &str) -> Result<Observed, ApiError> {
    let prefix = id.to_owned();
    let mut found = api.intake.review(move |database| database.observed_like(&prefix)).await?;
    found.retain(|session| session.observation.parent.is_none() && !session.observation.unborn);
    let Some((first, others)) = found.split_first() else {
        return Err(ApiError::not_found(format!(
            "No agent in a terminal has the session {:?}. `mainstay agents list --all` shows them, and \
             `mainstay sessions` reaches those that Mainstay drives.",
            text::shorten(id, 200)
        )));
    };
    let launch = |session: &Observed| session.observation.launch.as_ref().map(|launch| launch.id.clone());
    let is_exact = first.key.id == id || first.key.session_id() == id;
    if is_exact || others.iter().all(|other| launch(other).is_some() && launch(other) == launch(first)) {
        return Ok(first.clone());
    }
    Err(ApiError::refused(format!("Several sessions begin with {id:?}. Give more of the id.")))
}

pub async fn show(api: Data<Api>, id: Path<String>) -> Answer<AgentAnswer> {
    let session = find(&api, &id).await?;
    let agent = with_spend(&api, vec![Agent::observed(&session, &api.services.kinds.current())]).await.remove(0);
    Ok(Json(AgentAnswer { agent, profile: session.observation.launch.map(|launch| launch.profile) }))
}

pub async fn launch(api: Data<Api>, body: Body<NewLaunch, LAUNCH_LIMIT>) -> Answer<Launched, CREATED> {
    let NewLaunch { kind, cwd, prompt, resume, profile, env } = body.read().await?;
    let cwd = crate::gateway::project(Some(cwd)).await.map_err(ApiError::bad_request)?;
    let cwd = cwd.as_deref().map(PathBuf::from).unwrap_or_default();
    let kind = api.services.kinds.reload().await?.require(&kind).map_err(ApiError::refused)?.clone();
    if let Some(session) = &resume
        && detached(&api, session).await.is_ok_and(|(_, running)| running.plan.tag.kind == kind.name())
    {
        return Err(ApiError::refused("That session is still running. `mainstay agents attach` joins it."));
    }
    let environment = match env {
        Some(env) => env.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
        None => api.services.config().environment.clone(),
    };
    let first = match resume {
        Some(session) => FirstStart::Resume { session },
        None => FirstStart::Fresh { prompt },
    };
    let checked = blocking(move || {
        let tag = Tag::new(&kind, profile, true);
        tag.command(&kind, first.start(), environment.clone(), &cwd)?;
        Ok(Detached::new(Plan { tag, cwd }, environment, Some(first)))
    });
    let detached = checked.await.map_err(ApiError::refused)?;

    let id = detached.plan.tag.id.clone();
    let child = api.observed.send(Detach(detached)).await?.map_err(ApiError::refused)?;
    let status = child.wait_until(|status| status.state != State::Starting).await;
    if let Some(exit) = status.last_exit.filter(|exit| exit.failed && status.state == State::Stopped) {
        return Err(ApiError::refused(format!("The agent {}", exit.cause())));
    }
    api.intake.drain().await?;
    api.services.journal.settled().await?;
    Ok(Json(Launched { id }))
}

async fn detached(api: &Api, id: &str) -> Result<(Child, Arc<Detached>), ApiError> {
    if let Some(found) = api.observed.send(FindDetached(id.to_owned())).await? {
        return Ok(found);
    }
    let Observed { key, observation, .. } = find(api, id).await?;
    if let Some(launch) = observation.detached_launch()
        && let Some(found) = api.observed.send(FindDetached(launch.id.clone())).await?
    {
        return Ok(found);
    }
    Err(ApiError::refused(if observation.ended {
        format!("That session has ended. `mainstay agents resume {} --detach` starts it again.", key.id)
    } else {
        "That session runs in a terminal of yours. Only one that was started with --detach can be reached from here, \
         and `agents attach` also goes to one in tmux."
            .into()
    }))
}

/// Waits out a restart, so that what is typed reaches an agent.
async fn running(api: &Api, id: &str) -> Result<Arc<Detached>, ApiError> {
    let (child, detached) = detached(api, id).await?;
    // Its state is read below, whether or not it has settled.
    let _ = tokio::time::timeout(RESTART_PATIENCE, child.wait_until(|status| status.state.is_settled())).await;
    let status = child.status().clone();
    if status.state == State::Running { Ok(detached) } else { Err(ApiError::refused(status.trouble())) }
}

pub async fn terminal(api: Data<Api>, id: Path<String>, request: HttpRequest) -> Result<ByteStream, ApiError> {
    let (_, detached) = detached(&api, &id).await?;
    let output = detached.screen.watch().map_err(ApiError::refused)?;
    Ok(ByteStream::new(output.take_until(api.tenure(request.head(), request.conn_data()).cancelled_owned())))
}

pub async fn input(api: Data<Api>, id: Path<String>, body: Body<TerminalInput, INPUT_LIMIT>) -> Answer<Empty> {
    let TerminalInput { keys, size } = body.read().await?;
    let detached = running(&api, &id).await?;
    if let Some(TerminalSize { columns, rows }) = size {
        detached.screen.resize(Size { columns, rows }).map_err(ApiError::refused)?;
    }
    detached.screen.press(&keys).await.map_err(ApiError::refused)?;
    Ok(Json(Empty {}))
}

pub async fn send(api: Data<Api>, id: Path<String>, body: Body<TerminalMessage, INPUT_LIMIT>) -> Answer<Empty> {
    let TerminalMessage { text } = body.read().await?;
    if text::printable(&text).trim().is_empty() {
        return Err(ApiError::bad_request("The message is empty."));
    }
    running(&api, &id).await?.submit(&api.intake, Typed::Message(&text)).await.map_err(ApiError::refused)?;
    Ok(Json(Empty {}))
}

pub async fn compact(api: Data<Api>, id: Path<String>) -> Answer<Empty> {
    let detached = running(&api, &id).await?;
    let kinds = api.services.kinds.current();
    let manifest = &kinds.require(&detached.plan.tag.kind).map_err(ApiError::refused)?.manifest;
    let cannot = |why| ApiError::refused(format!("`{}` cannot be compacted: its manifest {why}.", manifest.kind));
    let command = manifest.launch.as_ref().and_then(|launch| launch.compact_command.as_ref());
    let command = command.ok_or_else(|| cannot("has no launch.compact-command"))?;
    if !manifest.emits("turn_start") {
        return Err(cannot("does not have turn_start in emits"));
    }
    detached.submit(&api.intake, Typed::Command(command)).await.map_err(ApiError::refused)?;
    Ok(Json(Empty {}))
}

pub async fn stop(api: Data<Api>, id: Path<String>) -> Answer<Empty> {
    let (child, detached) = detached(&api, &id).await?;
    api.services.supervisor.command(child, Verb::Stop).await?;
    api.intake.clone().end_launch(detached.plan.tag.id.clone(), None).await?;
    Ok(Json(Empty {}))
}
