//! A workspace's set-up, its changes, and merging them.

use std::collections::HashSet;

use actix_web::Either;
use actix_web::web::Data;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::Api;
use super::input::{Body, Query};
use super::output::{ACCEPTED, Answer, CONFLICT, Json, LongAnswer, Prepared};
use super::reply::ApiError;
use crate::actors::blocking;
use crate::actors::projects::Location;
use crate::actors::session::worktrees;
use crate::config::mode::Mode;
use crate::domain::projects::Workspace;
use crate::domain::projects::git::changes::Selection;
use crate::domain::sessions::Row;
use crate::domain::spend::budget::Cost;
use crate::util::refusal::{Refusable, require};
use crate::wire::projects::WorkspaceAnswer;
use crate::wire::workspaces::{
    ChangeTotals, DiffQuery, MergeRefusal, MergeRequest, Merged, ProjectSetup, SetupTrust, SummaryQuery, WorkspaceDiff,
    WorkspaceSummaries, WorkspaceSummary,
};

const BODY_LIMIT: usize = 64 << 10;
const PATCH_LIMIT: usize = 8 << 20;
const SUMMARIES_AT_ONCE: usize = 4;

fn workspace_at(api: &Api, location: &Location) -> Refusable<Workspace> {
    api.projects.workspace(Some(&location.project), location.workspace.as_deref().unwrap_or_default())
}

pub async fn project_setup(api: Data<Api>, location: Location) -> Answer<ProjectSetup> {
    let own = api.projects.project_setup(&api.projects.project(&location.project)?).await.map_err(ApiError::refused)?;
    let fingerprint = own.setup.fingerprint();
    Ok(Json(ProjectSetup {
        file: own.file,
        trusted: own.is_trusted && fingerprint.is_some(),
        fingerprint,
        commands: own.setup.commands,
        copy_files: own.setup.copy_files,
    }))
}

pub async fn trust_setup(api: Data<Api>, location: Location, body: Body<SetupTrust, BODY_LIMIT>) -> Answer<SetupTrust> {
    let trust = body.read().await?;
    api.projects.trust_setup(&location.project, trust.fingerprint.clone())?;
    api.services.journal.settled().await?;
    Ok(Json(trust))
}

pub async fn set_up(api: Data<Api>, location: Location) -> Answer<WorkspaceAnswer, ACCEPTED> {
    api.projects.set_up_again(&location.project, &workspace_at(&api, &location)?.group.id)?;
    let workspace = (&workspace_at(&api, &location)?).into();
    api.services.journal.settled().await?;
    Ok(Json(WorkspaceAnswer { workspace }))
}

pub async fn summaries(api: Data<Api>, query: Query<SummaryQuery>) -> Answer<WorkspaceSummaries> {
    let SummaryQuery { archived, id } = query.read()?;
    api.projects.check_presence().await?;
    let (_, mut workspaces) = api.projects.all();
    workspaces.retain(|workspace| archived || workspace.group.archived_at.is_none() || workspace.is_kept());
    workspaces.retain(|workspace| id.as_ref().is_none_or(|id| *id == workspace.group.id));
    let summaries = stream::iter(&workspaces).map(|workspace| summary(&api, workspace));
    Ok(Json(WorkspaceSummaries { workspaces: summaries.buffered(SUMMARIES_AT_ONCE).try_collect().await? }))
}

async fn summary(api: &Api, workspace: &Workspace) -> anyhow::Result<WorkspaceSummary> {
    let id = &workspace.group.id;
    let rows = worktrees::sessions_in(&api.sessions, id).await?;
    let writers = rows.iter().filter(|row| row.is_driven() && row.permission_mode > Mode::ReadOnly);
    let changes = api.projects.changes(id, &Selection::default()).await;
    Ok(WorkspaceSummary {
        workspace: workspace.into(),
        sessions: rows.len(),
        working: rows.iter().filter(|row| row.status.has_run()).count(),
        last_session_id: writers
            .max_by_key(|row| row.last_message_at.unwrap_or(row.created_at))
            .map(|row| row.id.clone()),
        cost: cost(api, &rows).await?.into(),
        changes: changes.as_ref().ok().map(ChangeTotals::from),
    })
}

/// A driven session's cost has that of its subagents in it. An observed session's is in the ledger.
async fn cost(api: &Api, rows: &[Row]) -> anyhow::Result<Cost> {
    let ids: HashSet<_> = rows.iter().map(|row| &row.id).collect();
    let mut total = Cost::default();
    for row in rows.iter().filter(|row| row.parent_session_id.as_ref().is_none_or(|parent| !ids.contains(parent))) {
        let mut cost = match row.agent_session_id.clone().filter(|_| !row.is_driven()) {
            Some(session) => api.services.spending.session_sum(row.provider_id.clone(), session).await?.into(),
            None => row.cost,
        };
        cost.is_partial |= cost.usd.is_none() && row.last_message_at.is_some();
        total.add(cost);
    }
    Ok(total)
}

pub async fn diff(api: Data<Api>, location: Location, query: Query<DiffQuery>) -> LongAnswer<WorkspaceDiff> {
    let workspace = workspace_at(&api, &location)?;
    let DiffQuery { path, from, patch } = query.read()?;
    let paths: Vec<_> = path.into_iter().chain(from).collect();
    require!(
        paths.iter().all(|path| !path.is_empty() && !path.contains('\0')),
        Invalid,
        "A path must be given as text."
    );
    let selection = Selection { paths, patch_bytes: if patch == Some(false) { 0 } else { PATCH_LIMIT } };
    let changes = api.projects.changes(&workspace.group.id, &selection).await?;
    Ok(blocking(move || Ok(Prepared::new(&WorkspaceDiff::from(changes)))).await?)
}

pub async fn merge(
    api: Data<Api>,
    location: Location,
    body: Body<MergeRequest, BODY_LIMIT>,
) -> Result<Either<Json<Merged>, Json<MergeRefusal, CONFLICT>>, ApiError> {
    let workspace = workspace_at(&api, &location)?;
    Ok(match worktrees::merge(&api.sessions, &workspace.group.id, body.read().await?).await? {
        Ok(merged) => Either::Left(Json(merged)),
        Err(refusal) => Either::Right(Json(refusal)),
    })
}
