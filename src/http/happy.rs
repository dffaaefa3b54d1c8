//! Pairing with the Happy app, and the state of sync.

use actix_web::web::Data;

use super::Api;
use super::input::Body;
use super::output::{Answer, Json};
use super::reply;
use crate::wire::happy::{HappyStatus, NewHappyPairing};

const BODY_LIMIT: usize = 16 << 10;

pub async fn status(api: Data<Api>) -> Answer<HappyStatus> {
    Ok(Json(api.happy.status().await?))
}

pub async fn pair(api: Data<Api>, body: Body<NewHappyPairing, BODY_LIMIT>) -> Answer<HappyStatus> {
    let NewHappyPairing { relay, import } = body.read().await?;
    let happy = api.happy.clone();
    reply::detached(async move { if import { happy.import(relay).await } else { happy.invite(relay).await } }).await?;
    status(api).await
}

pub async fn cancel_pairing(api: Data<Api>) -> Answer<HappyStatus> {
    api.happy.withdraw_invitation().await;
    status(api).await
}

pub async fn unpair(api: Data<Api>) -> Answer<HappyStatus> {
    let happy = api.happy.clone();
    reply::detached(async move { happy.unpair().await }).await?;
    status(api).await
}
