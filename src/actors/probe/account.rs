//! Changing what is known of an account, and the run of a built-in kind's account probe.

use std::sync::Arc;

use anyhow::Result;

use super::owner::check_account;
use crate::actors::notices::{self, Notice};
use crate::actors::{Services, blocking};
use crate::agents::feed;
use crate::agents::kinds::Kind;
use crate::agents::native::account::{Reader, Sources};
use crate::domain::spend::provider::Provider;
use crate::domain::spend::windows::Warning;
use crate::util::time;

/// The one way in which readings reach a provider, and so what tells the user of a limit that is nearly used.
/// The change is queued at once, so a later query sees it.
pub fn update<R: Send + 'static, F: FnOnce(&mut Provider) -> R + Send + 'static>(
    services: &Services,
    kind: String,
    change: F,
) -> impl Future<Output = Result<R>> + use<R, F> {
    let name = kind.clone();
    let stored = services.store.run(move |database| {
        database.update_provider(&name, |provider| (change(provider), provider.windows.take_warnings(time::now())))
    });
    let services = services.clone();
    async move {
        let (outcome, warnings) = stored.await?;
        let kinds = services.kinds.current();
        for Warning { label, used_percentage, resets_at } in warnings {
            notices::raise(&services, Notice::limit(&kind, &kinds, &label, used_percentage, resets_at));
        }
        Ok(outcome)
    }
}

/// No hook reports a driven agent's limits, but its transcript has them unless they go to a status line.
pub fn after_driven_run(services: &Services, kind: &str) {
    let adapter = services.kinds.current().get(kind).and_then(|kind| kind.adapter);
    if adapter.is_some_and(|adapter| adapter.account_reader().is_some()) && feed::status_reader(kind).is_none() {
        check_account(&services.supervisor, kind);
    }
}

/// Returns why the agent's files could not be read, if they could not.
pub(super) async fn read_files(services: &Services, kind: Arc<Kind>, read: Reader) -> Result<Option<String>> {
    let name = kind.name().to_owned();
    let places = services.places.clone();
    let config = services.config();
    let found =
        blocking(move || Ok(read(&Sources { kind: &kind, home: &places.home, environment: &config.environment })));
    let found = found.await?;
    let failure = found.as_ref().err().cloned();
    update(services, name, |provider| provider.take_findings(found, time::now())).await?;
    Ok(failure)
}
