//! Changing what is known of an account, and the run of a built-in kind's account probe.

use std::sync::Arc;

use anyhow::Result;

use crate::actors::{Services, blocking};
use crate::agents::kinds::Kind;
use crate::agents::native::account::{Reader, Sources};
use crate::domain::spend::provider::Provider;
use crate::util::time;

/// The one way in which readings reach a provider. The change is queued at once, so a later query sees it.
pub fn update<R: Send + 'static, F: FnOnce(&mut Provider) -> R + Send + 'static>(
    services: &Services,
    kind: String,
    change: F,
) -> impl Future<Output = Result<R>> + use<R, F> {
    services.store.run(move |database| database.update_provider(&kind, change))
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
