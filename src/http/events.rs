//! `GET /events/live`.

use actix_web::HttpRequest;
use actix_web::http::StatusCode;
use actix_web::web::Data;
use serde::Deserialize;

use super::Api;
use super::listen::HangUp;
use super::reply::{self, ApiError, Reply};
use crate::ids;

#[derive(Deserialize)]
struct Query {
    after: Option<String>,
}

pub async fn live(api: Data<Api>, request: HttpRequest) -> Reply {
    let last_seen = request.headers().get("last-event-id").filter(|id| !id.is_empty());
    let after = last_seen
        .map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned())
        .or(reply::query::<Query>(&request)?.after);
    let invalid = || ApiError::bad_request("The cursor must be a UUIDv7 from this stream.");
    let after = after.map(|cursor| ids::parse_cursor(&cursor).ok_or_else(invalid)).transpose()?;
    let hang_up = request.conn_data::<HangUp>().cloned().unwrap_or_default();
    let feed = api.services.events.subscribe(after, hang_up.0).await;
    let feed =
        feed.ok_or_else(|| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "The stream has too many subscribers."))?;
    Ok(reply::stream("text/event-stream; charset=utf-8", feed))
}
