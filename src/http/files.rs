//! One file of a project or workspace, with its hash for optimistic writes.

use actix_web::web::Data;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Api;
use super::input::{Body, Query};
use super::output::{Answer, Json, LongAnswer, Prepared};
use super::reply::ApiError;
use crate::actors::blocking;
use crate::actors::projects::Location;
use crate::domain::projects::files::{self, Expected};
use crate::util::ids;
use crate::util::refusal::{Refusal, require};
use crate::wire::files::{FileContent, FileQuery, FileWritten, WriteFile};

const FILE_LIMIT: u64 = 32 << 20;
const BODY_LIMIT: usize = 44 << 20;

/// Here 404 means that there is no such project, so a missing file is 400.
fn refusal(error: anyhow::Error) -> ApiError {
    match error.into() {
        Refusal::Unknown(why) => ApiError::bad_request(why),
        other => other.into(),
    }
}

pub async fn read(api: Data<Api>, location: Location, query: Query<FileQuery>) -> LongAnswer<FileContent> {
    let root = api.projects.group(&location)?.path;
    let FileQuery { path } = query.read()?;
    let read = blocking(move || {
        let bytes = files::read(&root, &path, FILE_LIMIT)?;
        Ok(Prepared::new(&FileContent { content: STANDARD.encode(&bytes), hash: ids::digest(&bytes) }))
    });
    read.await.map_err(refusal)
}

pub async fn write(api: Data<Api>, location: Location, body: Body<WriteFile, BODY_LIMIT>) -> Answer<FileWritten> {
    let root = api.projects.group(&location)?.path;
    let WriteFile { path, content, expected_hash } = body.read().await?;
    let written = blocking(move || {
        let is_hash =
            |hash: &String| hash.len() == 64 && hash.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        require!(
            expected_hash.iter().all(is_hash),
            Invalid,
            "expectedHash must be null, or a SHA-256 in lowercase hex."
        );
        let bytes = STANDARD.decode(content).map_err(|_| Refusal::invalid("content must be padded base64."))?;
        files::write(&root, &path, &bytes, expected_hash.map_or(Expected::Nothing, Expected::Hash), FILE_LIMIT)?;
        Ok(ids::digest(bytes))
    });
    Ok(Json(FileWritten { hash: written.await.map_err(refusal)? }))
}
