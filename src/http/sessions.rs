//! Creating, reading and deleting one session.

use actix_web::HttpRequest;
use actix_web::web::{Data, Path};

use super::Api;
use super::input::{Action, Query};
use super::output::{Answer, CREATED, Json};
use super::reply;
use crate::actors::session::creating::{self, Creator};
use crate::actors::session::deleting;
use crate::actors::session::messages::Describe;
use crate::domain::sessions::external::CallStatus;
use crate::domain::sessions::transcript::{Transcript, Window};
use crate::util::refusal::{Refusal, require};
use crate::wire::sessions::{
    Deleted, ExternalCallList, ExternalCallQuery, LeadQuery, NewSession, SessionAnswer, SessionSnapshot, StateQuery,
    TranscriptQuery,
};

const BODY_LIMIT: usize = 2 << 20;
const PAGE_TURNS: u32 = 20;
const USUAL_CALLS: u32 = 100;
const MOST_CALLS: u32 = 500;

pub async fn create(api: Data<Api>, action: Action<NewSession, BODY_LIMIT>) -> Answer<SessionAnswer, CREATED> {
    let (new, mutation) = action.read().await?;
    let session = reply::detached(async move {
        let echo = mutation.or(new.id.clone());
        let session = creating::create(&api.sessions, new, Creator::User, echo).await?.ask(Describe).await?;
        api.services.journal.settled().await?;
        Ok(session)
    });
    Ok(Json(SessionAnswer { session: session.await? }))
}

pub async fn show(api: Data<Api>, id: Path<String>) -> Answer<SessionAnswer> {
    let owner = api.sessions.owner(&id).await?;
    Ok(Json(SessionAnswer { session: api.sessions.describe(&owner).await? }))
}

pub async fn delete(api: Data<Api>, id: Path<String>) -> Answer<Deleted> {
    let deleting = reply::detached(async move {
        let deleted = deleting::delete(&api.sessions, &id).await?;
        api.gateway.record.forget(deleted.clone()).await?;
        Ok(deleted)
    });
    Ok(Json(Deleted { deleted: deleting.await? }))
}

pub async fn state(
    api: Data<Api>,
    id: Path<String>,
    query: Query<StateQuery>,
    lead: Query<LeadQuery>,
) -> Answer<SessionSnapshot> {
    let LeadQuery { lead } = lead.read()?;
    let StateQuery { turns, after } = query.read()?;
    let window = match after {
        Some(event) => Window::Since(event),
        None => Window::Newest(turns.map_or(PAGE_TURNS, |turns| turns.get().min(PAGE_TURNS))),
    };
    let owner = api.sessions.expected_owner(&id).await?;
    let snapshot = api.sessions.snapshot(&owner, window).await?;
    if lead != Some(false) {
        api.services.events.let_lead(Some(owner.session_id())).await;
    }
    Ok(Json(snapshot))
}

pub async fn transcript(api: Data<Api>, id: Path<String>, query: Query<TranscriptQuery>) -> Answer<Transcript> {
    let window = match query.read()? {
        TranscriptQuery { before: Some(run), .. } => Window::Before(run, PAGE_TURNS),
        TranscriptQuery { after: Some(event), .. } => Window::Since(event),
        TranscriptQuery { .. } => Window::Newest(PAGE_TURNS),
    };
    let session = api.sessions.owner(&id).await?.session_id().to_owned();
    let page = api.services.journal.snapshot(move |database, _| database.transcript(&session, &window)).await?;
    Ok(Json(page.ok_or_else(|| Refusal::Conflict("The session has no such run. It may have been rewound.".into()))?))
}

/// Without a status, the daemon's list has the pending calls and a session's has all.
pub async fn external_calls(
    api: Data<Api>,
    request: HttpRequest,
    query: Query<ExternalCallQuery>,
) -> Answer<ExternalCallList> {
    let ExternalCallQuery { status, limit } = query.read()?;
    let limit = limit.unwrap_or(USUAL_CALLS);
    require!((1..=MOST_CALLS).contains(&limit), Invalid, "limit must be from 1 to {MOST_CALLS}.");
    let (session, status) = match request.match_info().get("session") {
        Some(id) => (Some(api.sessions.owner(id).await?.session_id().to_owned()), status),
        None => (None, status.or(Some(CallStatus::Pending))),
    };
    let read =
        api.services.journal.snapshot(move |database, _| database.external_calls(session.as_deref(), status, limit));
    Ok(Json(ExternalCallList { calls: read.await? }))
}
