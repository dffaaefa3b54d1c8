//! Listing and withdrawing rules. No route makes one: only the answer to a review does.

use actix_web::web::{Data, Path};

use super::Api;
use super::output::{Answer, Json};
use crate::domain::rules::Setting;
use crate::util::refusal::{Refusal, require};
use crate::wire::Empty;
use crate::wire::events::RULES_CHANGED;
use crate::wire::rules::{Rule, RuleList};

pub async fn list(api: Data<Api>) -> Answer<RuleList> {
    let adopted = api.services.journal.snapshot(|database, _| database.rules()).await?;
    let config = api.services.config();
    let configured = config.servers();
    let settings = Setting::all(&config.settings.rules).map(Rule::from);
    let rules = settings.chain(adopted.into_iter().rev().map(|adopted| Rule::new(adopted, &configured))).collect();
    Ok(Json(RuleList { rules }))
}

pub async fn withdraw(api: Data<Api>, id: Path<String>) -> Answer<Empty> {
    let services = &api.services;
    let is_setting = Setting::all(&services.config().settings.rules).any(|setting| setting.id() == *id);
    require!(!is_setting, Impossible, "That rule is in {}. Remove it there.", services.places.settings().display());
    // A rule that the disk has yet to take would come back after its withdrawal.
    services.journal.settled().await?;
    let wanted = id.clone();
    if !services.store.run(move |database| database.withdraw_rule(&wanted)).await? {
        return Err(Refusal::unknown("rule", &id).into());
    }
    services.events.publish(RULES_CHANGED, |_| Empty {});
    Ok(Json(Empty {}))
}
