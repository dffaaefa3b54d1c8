//! What agents have spent, and how much of their providers' limits is left.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use actix_web::web::Data;
use futures_util::future::join_all;

use super::Api;
use super::input::Query;
use super::output::{Answer, Json, LongAnswer, Prepared};
use super::reply::ApiError;
use crate::actors::probe::owner::{FindAccountReaders, FindProbes, Probes, freshen};
use crate::actors::session::observed::intake::Intake;
use crate::actors::{Services, blocking, configuration};
use crate::agents::feed;
use crate::agents::kinds::Kind;
use crate::agents::native::status_line;
use crate::agents::probes::Probe;
use crate::domain::spend::periods::Calendar;
use crate::domain::spend::provider::Provider;
use crate::domain::spend::report::{MOST_DAYS, Period, Report};
use crate::domain::spend::windows::Condition;
use crate::domain::supervision::{State, Status};
use crate::util::time;
use crate::wire::providers::{self as wire, ProviderList, ProviderQuery, ProviderUsage, ProviderUsageList};
use crate::wire::spend::{Spend, SpendQuery};
use actix::Addr;

const SCAN_REUSED: Duration = Duration::from_secs(15);
const TRANSCRIPTS_NAMED: usize = 5;
/// Longer than the page waits to ask again when a probe has finished, or the two would keep each other going.
const ACCOUNT_REUSED: Duration = Duration::from_secs(5);

async fn run_probes(
    services: &Services,
    probes: &Addr<Probes>,
    sorts: &'static [Probe],
    fresh: Duration,
) -> Result<Vec<Status>, ApiError> {
    let children = probes.send(FindProbes(sorts)).await?;
    Ok(join_all(children.into_iter().map(|child| freshen(&services.supervisor, child, fresh))).await)
}

pub async fn spend(api: Data<Api>, query: Query<SpendQuery>) -> LongAnswer<Spend> {
    let SpendQuery { refresh, days, by } = query.read()?;
    if days.is_some_and(|days| !(1..=MOST_DAYS).contains(&days)) {
        return Err(ApiError::bad_request(format!("days must be from 1 to {MOST_DAYS}.")));
    }
    // An agent that is built in may have been run for the first time since the last look.
    let kinds = api.services.kinds.look_again().await?;
    let fresh = if refresh { Duration::ZERO } else { SCAN_REUSED };
    let scans = run_probes(&api.services, &api.probes, &[Probe::Spend], fresh).await?;
    let unfinished = scans.iter().filter(|scan| matches!(scan.state, State::Failed | State::Stopped));
    let mut problems: Vec<_> = unfinished.map(Status::trouble).chain(kinds.problems()).collect();
    // The user's own prices are in this file.
    let settings = api.services.places.settings().display().to_string();
    let invalid = api.configuration.send(configuration::Problems).await?;
    problems.extend(invalid.into_iter().filter(|problem| problem.contains(&settings)));
    // The prices may have changed since the last scan.
    if let Err(error) = api.services.spending.settle().await {
        problems.push(format!("The sums could not be brought up to date: {error:#}"));
    }
    let now = time::now();
    let period = Period::new(Calendar::of_user(&api.services.config().environment), now, days, by);
    let report = api.services.spending.read(move |ledger| {
        let report = match ledger {
            Some(ledger) => {
                problems.extend(not_understood(ledger.problems(period.start)?));
                ledger.report(period, by)?
            }
            None => Report::new(period, HashMap::new()),
        };
        Ok(Prepared::new(&Spend::new(report, by, problems, now)))
    });
    Ok(report.await?)
}

/// A sentence for each of the first transcripts, which come with their problems.
fn not_understood(transcripts: Vec<(String, String)>) -> Vec<String> {
    let sentence = |(path, problem): &(String, String)| format!("Some use is not counted: {path} {problem}.");
    let mut sentences: Vec<_> = transcripts.iter().take(TRANSCRIPTS_NAMED).map(sentence).collect();
    if transcripts.len() > TRANSCRIPTS_NAMED {
        sentences.push(format!("{} transcripts in all are not understood.", transcripts.len()));
    }
    sentences
}

/// Every bundle, and each built-in kind that has been used and has an account to report.
async fn known(
    services: &Services,
    intake: &Intake,
    probes: &Addr<Probes>,
    refresh: bool,
) -> Result<Vec<(Arc<Kind>, Provider)>, ApiError> {
    let kinds = if refresh { services.kinds.look_again().await? } else { services.kinds.current() };
    let fresh = if refresh { Duration::ZERO } else { Duration::MAX };
    intake.drain().await?;
    if !refresh {
        let readers = probes.send(FindAccountReaders).await?;
        join_all(readers.into_iter().map(|child| freshen(&services.supervisor, child, ACCOUNT_REUSED))).await;
    }
    run_probes(services, probes, &[Probe::Account, Probe::Version], fresh).await?;
    let read = services.store.run(move |database| {
        let mut known = Vec::new();
        for kind in kinds.all() {
            let provider = database.provider(kind.name())?;
            if !kind.is_built_in() || provider.captured_at.or(provider.checked_at).is_some() {
                known.push((kind.clone(), provider));
            }
        }
        Ok(known)
    });
    Ok(read.await?)
}

pub async fn providers(api: Data<Api>, query: Query<ProviderQuery>) -> Answer<ProviderList> {
    let known = known(&api.services, &api.intake, &api.probes, query.read()?.refresh).await?;
    let providers = blocking(move || Ok(known.iter().map(|(kind, provider)| with_advice(kind, provider)).collect()));
    Ok(Json(ProviderList { providers: providers.await? }))
}

/// This reads the agent's settings.
fn with_advice(kind: &Kind, provider: &Provider) -> wire::Provider {
    let mut shown = wire::Provider::new(kind, provider, time::now());
    if let Some(adapter) = kind.adapter.filter(|adapter| feed::status_reader(adapter.kind()).is_some())
        && shown.windows.iter().all(|window| window.state == Condition::Unknown)
    {
        shown.advice = Some(status_line::advice(kind.name(), &kind.folder.join(adapter.hooks().file)));
    }
    shown
}

pub async fn provider_usage(api: Data<Api>) -> Answer<ProviderUsageList> {
    usage_list(&api.services, &api.intake, &api.probes).await
}

/// A plugin's socket gives this too.
pub async fn usage_list(services: &Services, intake: &Intake, probes: &Addr<Probes>) -> Answer<ProviderUsageList> {
    let known = known(services, intake, probes, false).await?;
    let providers = known.iter().map(|(kind, provider)| ProviderUsage::new(kind, provider, time::now()));
    Ok(Json(ProviderUsageList { providers: providers.collect() }))
}
