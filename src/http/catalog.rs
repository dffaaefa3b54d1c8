//! The views of many sessions. Each is read and encoded off the actors' thread.

use actix_web::web::{Data, Path};

use super::Api;
use super::input::{Body, Query};
use super::output::{Answer, Json, LongAnswer, Prepared};
use crate::actors::events::PROTOCOL_VERSION;
use crate::domain::sessions::Status;
use crate::store::sessions::{Among, Listed};
use crate::util::refusal::Refusal;
use crate::wire::catalog::{CatalogSnapshot, Lane, Timeline, TimelineRequest, TimelineScope, UserPresence};
use crate::wire::daemon::Identity;
use crate::wire::models::{AgentKind, AgentKindList, Model, ModelCatalog, ModelList};
use crate::wire::paging::{PageQuery, next_page};
use crate::wire::projects::{Project, Workspace};
use crate::wire::sessions::{LeadQuery, SessionList, SessionQuery, SessionRow};

const BODY_LIMIT: usize = 2 << 20;

fn listed_row(Listed { row, observation }: Listed) -> SessionRow {
    SessionRow::new(row, observation.as_ref())
}

pub async fn catalog(api: Data<Api>, paging: Query<PageQuery>) -> LongAnswer<CatalogSnapshot> {
    let page = paging.read()?.page()?;
    api.projects.check_presence().await?;
    let offers = api.models.drivable_offers().await?;
    let reader = api.services.store.reader().await?;
    // These three are of one moment.
    let cursor = api.services.events.head();
    let (projects, workspaces) = api.projects.all();
    let read = api.services.journal.read_on(reader, move |database| {
        let sessions = database.top_sessions(false, true, page, listed_row)?;
        let workspaces = workspaces.iter().filter(|workspace| workspace.group.archived_at.is_none());
        Ok(Prepared::new(&CatalogSnapshot {
            cursor: cursor.to_string(),
            protocol_version: PROTOCOL_VERSION,
            identity: Identity { version: crate::VERSION.into() },
            catalog: ModelCatalog::new(&offers),
            presence: UserPresence::online(),
            projects: projects.iter().map(Project::from).collect(),
            workspaces: workspaces.map(Workspace::from).collect(),
            sessions: sessions.items,
            sessions_complete: sessions.next.is_none() && page.before.is_none(),
            next_page: next_page(sessions.next),
            terminal_groups: Vec::new(),
        }))
    });
    Ok(read.await?)
}

pub async fn sessions(api: Data<Api>, query: Query<SessionQuery>, paging: Query<PageQuery>) -> LongAnswer<SessionList> {
    let SessionQuery { archived } = query.read()?;
    let page = paging.read()?.page()?;
    let read = api.services.journal.snapshot(move |database, cursor| {
        let found = database.top_sessions(archived, true, page, listed_row)?;
        Ok(Prepared::new(&SessionList {
            cursor: cursor.to_string(),
            sessions: found.items,
            next_page: next_page(found.next),
        }))
    });
    Ok(read.await?)
}

pub async fn timeline(
    api: Data<Api>,
    lead: Query<LeadQuery>,
    body: Body<TimelineRequest, BODY_LIMIT>,
) -> LongAnswer<Timeline> {
    let LeadQuery { lead } = lead.read()?;
    let TimelineRequest { scope, include_archived, since, paging } = body.read().await?;
    let page = paging.page()?;
    let read = api.services.journal.snapshot(move |database, cursor| {
        let among = match &scope {
            TimelineScope::Global => Among::All,
            TimelineScope::Project { project_id } => Among::Project(project_id),
            TimelineScope::Workspace { workspace_id, .. } => Among::Workspace(workspace_id),
            TimelineScope::Session { session_id } => Among::Tree(session_id),
        };
        let sessions = database.sessions(among, include_archived, page)?;
        let mut agents = Vec::new();
        for Listed { row, .. } in sessions.items {
            let spans = database.spans(&row.id, since.unwrap_or(0))?;
            // A subagent that is queued has no open span, however long it waits.
            if !spans.is_empty() || row.status == Status::Queued {
                agents.push(Lane::new(row, spans));
            }
        }
        Ok(Prepared::new(&Timeline { cursor: cursor.to_string(), scope, agents, next_page: next_page(sessions.next) }))
    });
    let timeline = read.await?;
    if lead != Some(false) {
        api.services.events.let_lead(None).await;
    }
    Ok(timeline)
}

pub async fn kinds(api: Data<Api>) -> Answer<AgentKindList> {
    let drivable = api.models.drivable_offers().await?;
    let mut kinds = Vec::new();
    for kind in api.services.kinds.current().all() {
        let is_installed = drivable.iter().any(|(name, _)| name == kind.name());
        kinds.push(AgentKind::new(kind, &api.models.offer(kind.name()), is_installed));
    }
    Ok(Json(AgentKindList { kinds }))
}

pub async fn models(api: Data<Api>, kind: Path<String>) -> Answer<ModelList> {
    api.services.kinds.reload().await?.require(&kind).map_err(|error| Refusal::Unknown(format!("{error:#}")))?;
    api.models.drivable_kind(Some(&kind)).await?;
    api.models.rediscover(&kind).await?;
    Ok(Json(ModelList { models: Model::all_of(&api.models.offer(&kind)) }))
}
