//! Pairing by a QR code: showing it, and waiting for the phone's answer.

use std::time::Duration;

use qrcode::{Color, EcLevel, QrCode};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::owner::Happy;
use crate::actors::blocking;
use crate::domain::happy::pairing;
use crate::protocol::happy::account::{Account, Invitation};
use crate::protocol::happy::relay::{Approval, Relay};
use crate::util::refusal::{Refusable, Refusal};
use crate::util::time;
use crate::wire::happy::HappyInvitation;

/// The relay itself lets a code be scanned for ever.
const LIFETIME: Duration = Duration::from_secs(5 * 60);
const POLL: Duration = Duration::from_secs(1);

pub(super) enum Inviting {
    No,
    Open {
        shown: HappyInvitation,
        /// Dropping it ends the wait.
        _waiting: DropGuard,
    },
    /// The latest invitation has ended without a pairing, for this reason.
    Failed(String),
}

fn qr_rows(link: &str) -> Vec<String> {
    let code =
        QrCode::with_error_correction_level(link, EcLevel::L).expect("a link is far shorter than a code's limit");
    let row = |modules: &[Color]| modules.iter().map(|module| module.select('1', '0')).collect();
    code.to_colors().chunks(code.width()).map(row).collect()
}

impl Happy {
    /// Returns once the relay has the invitation, which takes the place of any other. A pairing that there is goes on
    /// until a phone has answered.
    pub async fn invite(&self, named: Option<String>) -> Refusable {
        self.require_no_veto()?;
        let services = self.0.surroundings.services.clone();
        let prepare = blocking(move || {
            let environment = &services.config().environment;
            let address = pairing::choose_relay(named, &services.places, environment)?;
            Ok((Relay::new(&address, "", environment)?, address))
        });
        let (relay, address) = prepare.await.map_err(Refusal::impossible)?;
        let invitation = Invitation::fresh();
        let asked = relay.ask_for_access(&invitation.public_key()).await;
        asked.map_err(|trouble| Refusal::Impossible(format!("Cannot pair through {address}: {trouble}.")))?;

        let link = invitation.link();
        let expires_at = time::now() + time::millis(LIFETIME);
        let shown = HappyInvitation { qr: qr_rows(&link), link, relay: address.clone(), expires_at };
        let ended = CancellationToken::new();
        let _turn = self.0.turn.lock().await;
        self.set_inviting(Inviting::Open { shown, _waiting: ended.clone().drop_guard() });
        let happy = self.clone();
        actix::spawn(async move {
            let Some(answer) = ended.run_until_cancelled(await_phone(&relay, &invitation, &address)).await else {
                return;
            };
            let _turn = happy.0.turn.lock().await;
            if ended.is_cancelled() {
                return;
            }
            let paired = async { happy.adopt(address, answer?).await }.await;
            happy.set_inviting(paired.map_or_else(|why| Inviting::Failed(why.to_string()), |()| Inviting::No));
        });
        Ok(())
    }

    pub async fn withdraw_invitation(&self) {
        let _turn = self.0.turn.lock().await;
        self.end_invitation("Pairing was cancelled.".into());
    }

    /// The caller has the turn.
    pub(super) fn end_invitation(&self, why: String) {
        if matches!(self.0.state.lock().inviting, Inviting::Open { .. }) {
            self.set_inviting(Inviting::Failed(why));
        }
    }

    fn set_inviting(&self, inviting: Inviting) {
        self.0.state.lock().inviting = inviting;
        self.0.surroundings.board.announce();
    }
}

async fn await_phone(relay: &Relay, invitation: &Invitation, address: &str) -> Refusable<Account> {
    let public_key = invitation.public_key();
    let poll = async {
        loop {
            tokio::time::sleep(POLL).await;
            // A poll that fails is only a poll without an answer.
            if let Ok(Approval::Authorized { token, response }) = relay.ask_for_access(&public_key).await {
                return (token, response);
            }
        }
    };
    let late = format!("No phone has answered in time. Check that the app is set to {address}, and pair again.");
    let (token, response) = tokio::time::timeout(LIFETIME, poll).await.map_err(|_| Refusal::Impossible(late))?;
    let keys = invitation.open(&response).filter(|_| !token.is_empty());
    Ok(Account {
        token,
        keys: keys.ok_or_else(|| Refusal::impossible("The phone's answer cannot be read. Pair again."))?,
    })
}
