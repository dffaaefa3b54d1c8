//! Projects and their workspaces.

use std::convert::Infallible;
use std::future::{Ready, ready};

use actix_web::web::Data;
use actix_web::{Either, FromRequest, HttpRequest, dev};

use super::Api;
use super::input::{Action, Body, IfMatch};
use super::output::{ACCEPTED, Answer, CONFLICT, Json};
use super::reply::{self, ApiError};
use crate::actors::projects::Location;
use crate::actors::projects::setup::Maker;
use crate::actors::session::archiving;
use crate::util::refusal::{Refusable, Refusal};
use crate::wire::projects::{
    GitSnapshots, NewProject, NewWorkspace, Project, ProjectAnswer, ProjectConflict, ProjectList, Rename, Workspace,
    WorkspaceAnswer, WorkspaceConflict,
};
use crate::wire::workspaces::WorkspaceArchival;

const BODY_LIMIT: usize = 64 << 10;

/// The project or workspace that a route names.
pub fn place(request: &HttpRequest) -> Location {
    Location {
        project: reply::segment(request, "project"),
        workspace: request.match_info().get("workspace").map(str::to_owned),
    }
}

impl FromRequest for Location {
    type Error = Infallible;
    type Future = Ready<Result<Self, Self::Error>>;

    fn from_request(request: &HttpRequest, _: &mut dev::Payload) -> Self::Future {
        ready(Ok(place(request)))
    }
}

fn workspace_at(api: &Api, location: &Location) -> Refusable<Workspace> {
    let id = location.workspace.as_deref().unwrap_or_default();
    Ok(Workspace::from(&api.projects.workspace(Some(&location.project), id)?))
}

/// Answers once the change is on disk.
async fn stored<T, const STATUS: u16>(api: &Api, answer: T) -> Answer<T, STATUS> {
    api.services.journal.settled().await?;
    Ok(Json(answer))
}

pub async fn list(api: Data<Api>) -> Answer<ProjectList> {
    api.projects.check_presence().await?;
    let (projects, workspaces) = api.projects.all();
    Ok(Json(ProjectList {
        projects: projects.iter().map(Project::from).collect(),
        workspaces: workspaces.iter().map(Workspace::from).collect(),
    }))
}

pub async fn register(api: Data<Api>, body: Body<NewProject, BODY_LIMIT>) -> Answer<ProjectAnswer> {
    let NewProject { path, project_id } = body.read().await.map_err(|error| error.coded("invalid_request"))?;
    let registered = api.projects.register(path, project_id).await;
    let project = registered.map_err(|(code, refusal)| ApiError::from(refusal).coded(code))?;
    stored(&api, ProjectAnswer { project: Project::from(&project) }).await
}

/// Renames, or else says why the client's version is not the current one.
async fn rename(
    api: &Api,
    location: &Location,
    version: IfMatch,
    action: Action<Rename, BODY_LIMIT>,
) -> Result<Option<String>, ApiError> {
    api.projects.group(location)?;
    let (Rename { name }, mutation_id) = action.read().await?;
    match api.projects.rename(location, &name, version.read()?, mutation_id) {
        Ok(()) => Ok(None),
        Err(Refusal::Conflict(why)) => Ok(Some(why)),
        Err(other) => Err(other.into()),
    }
}

pub async fn rename_project(
    api: Data<Api>,
    location: Location,
    version: IfMatch,
    action: Action<Rename, BODY_LIMIT>,
) -> Result<Either<Json<ProjectAnswer>, Json<ProjectConflict, CONFLICT>>, ApiError> {
    let conflict = rename(&api, &location, version, action).await?;
    let project = Project::from(&api.projects.project(&location.project)?);
    Ok(match conflict {
        None => Either::Left(stored(&api, ProjectAnswer { project }).await?),
        Some(error) => Either::Right(Json(ProjectConflict { error, project })),
    })
}

pub async fn rename_workspace(
    api: Data<Api>,
    location: Location,
    version: IfMatch,
    action: Action<Rename, BODY_LIMIT>,
) -> Result<Either<Json<WorkspaceAnswer>, Json<WorkspaceConflict, CONFLICT>>, ApiError> {
    let conflict = rename(&api, &location, version, action).await?;
    let workspace = workspace_at(&api, &location)?;
    Ok(match conflict {
        None => Either::Left(stored(&api, WorkspaceAnswer { workspace }).await?),
        Some(error) => Either::Right(Json(WorkspaceConflict { error, workspace })),
    })
}

pub async fn create_workspace(
    api: Data<Api>,
    location: Location,
    action: Action<NewWorkspace, BODY_LIMIT>,
) -> Answer<WorkspaceAnswer, ACCEPTED> {
    let (NewWorkspace { id, name, base_ref }, mutation_id) = action.read().await?;
    let workspace =
        api.projects.create_workspace(&location.project, id, &name, base_ref, Maker::Trusted, mutation_id)?;
    stored(&api, WorkspaceAnswer { workspace: Workspace::from(&workspace) }).await
}

pub async fn archive_workspace(
    api: Data<Api>,
    request: HttpRequest,
    location: Location,
    action: Action<WorkspaceArchival, BODY_LIMIT>,
) -> Answer<WorkspaceAnswer, ACCEPTED> {
    let (WorkspaceArchival { discard }, mutation_id) = action.read().await?;
    let id = reply::segment(&request, "workspace");
    if discard {
        archiving::discard_workspace(&api.sessions, &location.project, &id, mutation_id)?;
    } else {
        archiving::archive_workspace(&api.sessions, &location.project, &id, None, mutation_id)?;
    }
    stored(&api, WorkspaceAnswer { workspace: workspace_at(&api, &location)? }).await
}

/// Rig's client asks for this by itself. Mainstay reads a branch when a run ends, and watches nothing.
pub async fn watch() -> Json<GitSnapshots> {
    Json(GitSnapshots { snapshots: Vec::new() })
}
