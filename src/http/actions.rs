//! What clients do to a session. A client hangs up as soon as it sees an action's echo, so each
//! action runs in a task of its own.

use actix_web::HttpRequest;
use actix_web::web::{Data, Path};
use serde::de::DeserializeOwned;

use super::Api;
use super::input::{self, Query};
use super::origin::Origin;
use super::output::{ACCEPTED, Answer, Json};
use super::reply;
use crate::actors::session::{Mutation, Owner, modes};
use crate::domain::sessions::external::Resolution;
use crate::domain::sessions::{Action, questions};
use crate::util::refusal::{Refusable, Refusal, require};
use crate::wire::Empty;
use crate::wire::actions::*;

const BODY_LIMIT: usize = 1 << 20;
/// Room for several screenshots.
const MESSAGE_LIMIT: usize = 24 << 20;

type Body<T> = input::Action<T, BODY_LIMIT>;

async fn carry_out<B, T, const LIMIT: usize, const STATUS: u16>(
    api: &Api,
    id: &str,
    body: input::Action<B, LIMIT>,
    work: impl AsyncFnOnce(Owner, B, Mutation) -> Refusable<T> + 'static,
) -> Answer<T, STATUS>
where
    B: DeserializeOwned + 'static,
    T: 'static,
{
    let owner = api.sessions.owner(id).await?;
    let (body, mutation) = body.read().await?;
    let is_marked = mutation.is_some();
    match reply::detached(work(owner, body, mutation)).await {
        Ok(answer) => Ok(Json(answer)),
        // Rig's client would repeat it for ever.
        Err(Refusal::Conflict(why)) if is_marked => Err(Refusal::Impossible(why).into()),
        Err(refusal) => Err(refusal.into()),
    }
}

/// For an action that is one step.
async fn apply<B: DeserializeOwned + 'static>(
    api: &Api,
    id: &str,
    body: Body<B>,
    action: impl FnOnce(B) -> Action + 'static,
) -> Answer<Empty> {
    let sessions = api.sessions.clone();
    carry_out(api, id, body, async move |owner, body, mutation| {
        sessions.act(&owner, action(body), mutation).await?;
        Ok(Empty {})
    })
    .await
}

pub async fn send(
    api: Data<Api>,
    id: Path<String>,
    body: input::Action<NewMessage, MESSAGE_LIMIT>,
) -> Answer<Sent, ACCEPTED> {
    let sent = carry_out(&api, &id, body, async |owner, message, mutation| {
        owner.driven()?.send(message.into(), mutation).await
    })
    .await?;
    api.services.events.let_lead(None).await;
    Ok(sent)
}

pub async fn abort(api: Data<Api>, id: Path<String>, query: Query<AbortQuery>, body: Body<Empty>) -> Answer<Aborted> {
    let AbortQuery { expected_run_id } = query.read()?;
    carry_out(&api, &id, body, async |owner, _, mutation| owner.driven()?.abort(expected_run_id, mutation).await).await
}

pub async fn drop_message(api: Data<Api>, path: Path<(String, String)>, body: Body<Empty>) -> Answer<Empty> {
    let (id, message_id) = path.into_inner();
    apply(&api, &id, body, |_| Action::DropMessage(message_id)).await
}

pub async fn draft(api: Data<Api>, id: Path<String>, body: Body<NewDraft>) -> Answer<Empty> {
    apply(&api, &id, body, |NewDraft { draft, updated_at, origin }| Action::SetDraft { draft, updated_at, origin })
        .await
}

pub async fn permissions(api: Data<Api>, id: Path<String>, body: Body<PermissionMode>) -> Answer<Empty> {
    carry_out(&api, &id, body, async |owner, body, mutation| {
        modes::change(&owner.driven()?, body.permission_mode, mutation).await?;
        Ok(Empty {})
    })
    .await
}

pub async fn model(api: Data<Api>, id: Path<String>, body: Body<NewModel>) -> Answer<Empty> {
    carry_out(&api, &id, body, async |owner, body, mutation| {
        owner.driven()?.switch_model(body.model_id, body.provider_id, mutation).await
    })
    .await
}

pub async fn effort(api: Data<Api>, id: Path<String>, body: Body<NewEffort>) -> Answer<Empty> {
    carry_out(&api, &id, body, async |owner, body, mutation| owner.driven()?.set_effort(body.effort, mutation).await)
        .await
}

pub async fn set_goal(api: Data<Api>, id: Path<String>, body: Body<NewGoal>) -> Answer<Empty> {
    apply(&api, &id, body, |body| Action::SetGoal(body.objective)).await
}

pub async fn goal_status(api: Data<Api>, id: Path<String>, body: Body<NewGoalStatus>) -> Answer<Empty> {
    apply(&api, &id, body, |body| Action::SetGoalStatus(body.status)).await
}

pub async fn clear_goal(api: Data<Api>, id: Path<String>, body: Body<Empty>) -> Answer<Empty> {
    apply(&api, &id, body, |_| Action::ClearGoal).await
}

pub async fn archive(api: Data<Api>, id: Path<String>, body: Body<Empty>) -> Answer<Empty> {
    apply(&api, &id, body, |_| Action::SetArchived(true)).await
}

pub async fn unarchive(api: Data<Api>, id: Path<String>, body: Body<Empty>) -> Answer<Empty> {
    apply(&api, &id, body, |_| Action::SetArchived(false)).await
}

pub async fn read(api: Data<Api>, id: Path<String>, body: Body<Empty>) -> Answer<Empty> {
    apply(&api, &id, body, |_| Action::MarkRead).await
}

pub async fn answer(
    api: Data<Api>,
    request: HttpRequest,
    path: Path<(String, String)>,
    body: Body<UserInput>,
) -> Answer<Empty> {
    let (id, request_id) = path.into_inner();
    let sessions = api.sessions.clone();
    let origin = request.conn_data::<Origin>().copied();
    let agents = api.services.agent_processes.pids();
    carry_out(&api, &id, body, async move |owner, UserInput { answers, decline }, mutation| {
        if let Some(origin) = origin.filter(|_| questions::would_make_rule(&answers)) {
            let why = "This comes from an agent, and only you can make a rule. Answer on the page, or in a terminal of your own.";
            require!(!origin.is_below(agents).await?, Impossible, "{why}");
        }
        let action = if decline { Action::Decline { request_id } } else { Action::Answer { request_id, answers } };
        sessions.act(&owner, action, mutation).await?;
        Ok(Empty {})
    })
    .await
}

pub async fn compact(api: Data<Api>, id: Path<String>, body: Body<Empty>) -> Answer<Empty> {
    apply(&api, &id, body, |_| Action::Compact).await
}

pub async fn reset(api: Data<Api>, id: Path<String>, body: Body<Empty>) -> Answer<Empty> {
    carry_out(&api, &id, body, async |owner, _, mutation| owner.driven()?.rewind(None, mutation).await).await
}

pub async fn rewind(api: Data<Api>, id: Path<String>, body: Body<RewindTo>) -> Answer<Empty> {
    carry_out(&api, &id, body, async |owner, body, mutation| {
        owner.driven()?.rewind(Some(body.message_id), mutation).await
    })
    .await
}

pub async fn resolve_call(
    api: Data<Api>,
    path: Path<(String, String)>,
    body: Body<Resolution>,
) -> Answer<CallResolved> {
    let (id, call) = path.into_inner();
    carry_out(&api, &id, body, async |owner, resolution, mutation| {
        owner.driven()?.resolve_call(call, resolution.checked()?, mutation).await
    })
    .await
}
