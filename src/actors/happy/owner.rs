//! The owner of sync. It holds the pairing, and keeps a child under the registry while there is one and nothing turns
//! sync off. An unpaired daemon has no child, no connection and no timer for it.

use std::sync::Arc;

use actix::Actor;
use parking_lot::Mutex;

use super::board::Board;
use super::generation::{Generation, Surroundings};
use super::invitation::Inviting;
use crate::actors::projects::Projects;
use crate::actors::registry::{Child, Spec};
use crate::actors::session::Sessions;
use crate::actors::session::models::Models;
use crate::actors::{Services, blocking};
use crate::domain::happy::pairing::{self, Pairing};
use crate::domain::supervision::{ChildId, Policy, Restart};
use crate::protocol::happy::account::Account;
use crate::store::Database;
use crate::util::refusal::{Refusable, Refusal};

#[derive(Clone)]
pub struct Happy(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub surroundings: Surroundings,
    pub state: Mutex<State>,
    /// Held while the pairing or the child is being changed.
    pub turn: tokio::sync::Mutex<()>,
}

pub(super) struct State {
    /// The error says why the file cannot be used.
    pub pairing: Result<Option<Arc<Pairing>>, String>,
    pub child: Option<Child>,
    pub inviting: Inviting,
}

pub(super) fn child_id() -> ChildId {
    ChildId::new("happy", "sync")
}

impl Happy {
    pub fn launch(services: Services, sessions: Sessions, projects: Projects, models: Models) -> Self {
        let pairing = Pairing::load(&services.places).map(|found| found.map(Arc::new));
        let pairing = pairing.map_err(|error| format!("{error:#}"));
        let mut config = services.config.clone();
        let board = Board::new(services.events.clone());
        let happy = Self(Arc::new(Shared {
            surroundings: Surroundings { services, sessions, projects, models, board },
            state: Mutex::new(State { pairing, child: None, inviting: Inviting::No }),
            turn: tokio::sync::Mutex::default(),
        }));
        happy.start_if_wanted();
        let follower = happy.clone();
        actix::spawn(async move {
            while config.changed().await.is_ok() {
                follower.follow_settings().await;
            }
        });
        happy
    }

    /// Why the user's settings keep sync off, if they do.
    pub(super) fn veto(&self) -> Option<String> {
        let services = &self.0.surroundings.services;
        services.config().veto_on_happy(&services.places)
    }

    pub(super) fn require_no_veto(&self) -> Refusable {
        self.veto().map_or(Ok(()), |why| Err(Refusal::Impossible(why)))
    }

    async fn follow_settings(&self) {
        let _turn = self.0.turn.lock().await;
        if let Some(why) = self.veto() {
            self.end_invitation(why);
            self.stop().await;
        }
        self.start_if_wanted();
    }

    fn start_if_wanted(&self) {
        let mut state = self.0.state.lock();
        let Ok(Some(pairing)) = state.pairing.clone() else { return };
        if state.child.is_some() || self.veto().is_some() {
            return;
        }
        let surroundings = self.0.surroundings.clone();
        let supervisor = surroundings.services.supervisor.clone();
        let child = state.child.insert(supervisor.new_child(child_id())).clone();
        let start = Box::new(move |link| {
            Generation::new(link, surroundings.clone(), pairing.clone()).start();
        });
        let policy = Policy { restart: Restart::Transient, lazy: false, revive_on_demand: false };
        supervisor.supervise(Spec { child, policy, start, observer: None });
    }

    /// Returns once no generation is left.
    async fn stop(&self) {
        let Surroundings { services, board, .. } = &self.0.surroundings;
        if self.0.state.lock().child.take().is_some() {
            services.supervisor.remove(&child_id()).await;
            board.set_machine(None);
        }
    }

    /// Pairs with the Happy CLI's sign-in. That is copied once, and the CLI's files are never written.
    pub async fn import(&self, relay: Option<String>) -> Refusable {
        self.require_no_veto()?;
        let services = self.0.surroundings.services.clone();
        let found = blocking(move || pairing::cli_sign_in(relay, &services.places, &services.config().environment));
        let (relay, account) = found.await.map_err(Refusal::impossible)?;
        let _turn = self.0.turn.lock().await;
        self.adopt(relay, account).await?;
        self.0.state.lock().inviting = Inviting::No;
        Ok(())
    }

    /// The caller has the turn. If this fails, the earlier pairing goes on.
    pub(super) async fn adopt(&self, relay: String, account: Account) -> Refusable {
        let services = &self.0.surroundings.services;
        let earlier = self.0.state.lock().pairing.clone().ok().flatten();
        let renewed = earlier.and_then(|earlier| earlier.renewed(&relay, &account));
        let is_new = renewed.is_none();
        let pairing = Arc::new(renewed.unwrap_or_else(|| Pairing::new(relay, account)));
        self.stop().await;
        let store = async {
            // First, so that a crash leaves no pairing with the mirrors of another.
            if is_new {
                services.store.run(Database::delete_mirrors).await?;
            }
            let places = services.places.clone();
            blocking(move || pairing.save(&places).map(|()| pairing)).await
        };
        let stored = store.await.map(|pairing| {
            self.0.state.lock().pairing = Ok(Some(pairing));
            services.supervisor.release(&child_id());
        });
        self.start_if_wanted();
        self.0.surroundings.board.announce();
        Ok(stored?)
    }

    pub async fn unpair(&self) -> Refusable {
        let services = &self.0.surroundings.services;
        let _turn = self.0.turn.lock().await;
        self.end_invitation("Pairing was cancelled.".into());
        self.stop().await;
        let places = services.places.clone();
        blocking(move || Pairing::forget(&places)).await?;
        self.0.state.lock().pairing = Ok(None);
        self.0.surroundings.board.announce();
        Ok(services.store.run(Database::delete_mirrors).await?)
    }
}
