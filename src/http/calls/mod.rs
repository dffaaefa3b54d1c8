//! The record of calls: lists, one call, and a stream.

pub mod stats;

use actix_web::HttpRequest;
use actix_web::web::{Bytes, Data, Path};
use futures_util::{StreamExt, stream};
use tokio::sync::broadcast::error::RecvError;

use super::Api;
use super::input::Query;
use super::output::{Answer, Json, LongAnswer, Prepared, TextStream};
use super::reply::ApiError;
use crate::actors::blocking;
use crate::actors::registry::Records;
use crate::domain::calls::{Entry, Filter, parse_id};
use crate::domain::supervision::ChildId;
use crate::store::record::encoding;
use crate::util::text;
use crate::wire::calls::{CallDetails, CallList, CallNews, CallQuery, MOST_CALLS, RecordedCall};

const USUAL_CALLS: usize = 100;
const EMPTY_LINE: &[u8] = b"\n";

/// The filter and the limit.
async fn read(api: &Api, query: Query<CallQuery>) -> Result<(Filter, Option<usize>), ApiError> {
    let CallQuery { server, tool, agent, session, outcome, failed, search, since, before, limit } = query.read()?;
    if limit.is_some_and(|limit| !(1..=MOST_CALLS).contains(&limit)) {
        return Err(ApiError::bad_request(format!("limit must be from 1 to {MOST_CALLS}.")));
    }
    let before = before.map(|id| parse_id(&id).ok_or_else(|| ApiError::bad_request("before must be a call's id.")));
    let session = match session {
        Some(id) => Some(own_id(api, id).await?),
        None => None,
    };
    let search = search.map(|words| words.to_lowercase());
    let since = since.unwrap_or(0);
    Ok((Filter { server, tool, agent, session, outcome, failed, search, since, before: before.transpose()? }, limit))
}

/// Mainstay's id for a session, which the user may know by its agent's.
async fn own_id(api: &Api, id: String) -> anyhow::Result<String> {
    let given = id.clone();
    let found = api.services.journal.read(move |database| database.observed_like(&given)).await?;
    Ok(found.iter().find(|session| session.key.id == id).map_or(id.clone(), |session| session.key.session_id()))
}

pub async fn list(api: Data<Api>, query: Query<CallQuery>) -> LongAnswer<CallList> {
    let (filter, limit) = read(&api, query).await?;
    let limit = limit.unwrap_or(USUAL_CALLS);
    let record = &api.gateway.record;
    let mut calls = record.newest(filter, limit + 1, RecordedCall::of).await?;
    let more = calls.len() > limit;
    calls.truncate(limit);
    let list = CallList { calls, more, problems: record.problem().into_iter().collect() };
    Ok(blocking(move || Ok(Prepared::new(&list))).await?)
}

pub async fn show(api: Data<Api>, id: Path<String>) -> Answer<CallDetails> {
    let view = |call: &Entry| (CallDetails::of(call), call.child_serial, call.log_end);
    let found = match parse_id(&id) {
        Some(id) => api.gateway.record.find(id, view).await?,
        None => None,
    };
    let (mut details, serial, log_end) = found.ok_or_else(|| {
        let id = text::shorten(&id, 200);
        ApiError::not_found(format!("The record has no call {id:?}. `mainstay calls` lists those that it keeps."))
    })?;
    // A log is in memory, so only this daemon's calls can have more of it than the record kept.
    if let RecordedCall { child: Some(child), generation: Some(generation), at, .. } = &details.call
        && *at >= api.about.started_at
    {
        let (records, _) = api.services.supervisor.registry.send(Records(ChildId::given(child))).await?;
        let history = records.iter().find(|record| record.serial == serial).map(|record| record.history.borrow());
        if let Some(log) = history.as_ref().and_then(|history| history.of(*generation)).map(|it| &it.log) {
            let masked = |lines| api.gateway.record.mask(lines);
            let is_held = log.holds(log_end);
            details.contents.log = details.contents.log.take().or(is_held.then(|| masked(log.before(log_end))));
            details.contents.later_log = Some(masked(log.after(log_end))).filter(|lines| is_held && !lines.is_empty());
        }
    }
    Ok(Json(details))
}

pub async fn follow(api: Data<Api>, request: HttpRequest, query: Query<CallQuery>) -> Result<TextStream, ApiError> {
    let (filter, limit) = read(&api, query).await?;
    let silence = api.services.config().settings.streams.keep_alive;
    let lines = stream::unfold((api.gateway.record.follow(), filter), move |(mut batches, filter)| async move {
        let wanted = filter.clone();
        let lines = match batches.recv().await {
            Ok(batch) => blocking(move || lines_of(&batch, &wanted, limit)).await.ok()?,
            Err(RecvError::Lagged(_)) => line_of(&CallNews::Gap { gap: true }).ok()?,
            Err(RecvError::Closed) => return None,
        };
        Some((Bytes::from(lines), (batches, filter)))
    });
    let lines = lines.filter(|lines| std::future::ready(!lines.is_empty()));
    // An empty line says that the stream is open, and breaks a long silence, which Node's `fetch` takes for a failure.
    let lines = stream::unfold(lines.boxed_local(), move |mut lines| async move {
        let next = tokio::time::timeout(silence, lines.next()).await;
        Some((next.unwrap_or(Some(EMPTY_LINE.into()))?, lines))
    });
    let lines = stream::iter([Bytes::from(EMPTY_LINE)]).chain(lines);
    Ok(TextStream::new(lines.take_until(api.tenure(request.head(), request.conn_data()).cancelled_owned())))
}

/// The newest calls of a batch, oldest first.
fn lines_of(batch: &[u8], filter: &Filter, limit: Option<usize>) -> anyhow::Result<Vec<u8>> {
    let mut calls = Vec::new();
    encoding::read(batch, |call| calls.extend(filter.admits(call).then(|| (call.id, RecordedCall::of(call)))))?;
    calls.sort_by_key(|(id, _)| *id);
    let skipped = limit.map_or(0, |limit| calls.len().saturating_sub(limit));
    let lines = calls.into_iter().skip(skipped).map(|(_, call)| line_of(&CallNews::Call(call.into())));
    Ok(lines.collect::<Result<Vec<_>, _>>()?.concat())
}

fn line_of(news: &CallNews) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(news)?;
    line.push(b'\n');
    Ok(line)
}
