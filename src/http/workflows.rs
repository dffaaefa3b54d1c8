//! Starting, reading and stopping workflows.

use std::path::PathBuf;

use actix_web::web::{Data, Path};

use super::Api;
use super::input::{Body, Query};
use super::output::{ACCEPTED, Answer, Json};
use super::reply::ApiError;
use crate::actors::workflow::owner::StartRequest;
use crate::config::mode::Mode;
use crate::domain::sessions::tree::Parent;
use crate::util::refusal::require;
use crate::wire::paging::PageQuery;
use crate::wire::workflows::{NewWorkflow, WorkflowAnswer, WorkflowDetails, WorkflowList};

const BODY_LIMIT: usize = 4 << 20;

/// Whoever holds the token.
fn user() -> Parent {
    Parent::outsider("user".into(), Mode::FullAccess, PathBuf::new())
}

pub async fn start(api: Data<Api>, body: Body<NewWorkflow, BODY_LIMIT>) -> Answer<WorkflowAnswer, ACCEPTED> {
    let NewWorkflow { file, cwd, args, resume, permission_mode: mode, max_cost_usd } = body.read().await?;
    require!(file.is_absolute(), Invalid, "file must be an absolute path.");
    let beside = file.ancestors().skip(1).find(|folder| folder.is_dir()).map(PathBuf::from);
    let cwd = crate::gateway::project(cwd.or(beside)).await.map_err(ApiError::bad_request)?;
    let caller = Parent { cwd: cwd.as_deref().map(PathBuf::from).unwrap_or_default(), ..user() };
    let id = api.workflows.start(caller, StartRequest { file, args, resume, mode, max_cost_usd }).await?;
    Ok(Json(WorkflowAnswer { workflow: api.workflows.show(&user(), &id).await?.workflow }))
}

pub async fn list(api: Data<Api>, paging: Query<PageQuery>) -> Answer<WorkflowList> {
    Ok(Json(api.workflows.list(&user(), paging.read()?.page()?).await?))
}

pub async fn show(api: Data<Api>, id: Path<String>) -> Answer<WorkflowDetails> {
    Ok(Json(api.workflows.show(&user(), &id).await?))
}

pub async fn stop(api: Data<Api>, id: Path<String>) -> Answer<WorkflowAnswer> {
    api.workflows.stop(&user(), &id).await?;
    Ok(Json(WorkflowAnswer { workflow: api.workflows.show(&user(), &id).await?.workflow }))
}
