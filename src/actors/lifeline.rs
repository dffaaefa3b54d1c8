//! How the daemon learns that it is to stop: because it was asked to, or because an actor that it
//! cannot do without has died.

use tokio::sync::watch;

#[derive(Clone, Copy)]
pub enum Reason {
    Asked,
    /// Another daemon is to follow.
    Restarting,
    Lost(&'static str),
}

#[derive(Clone, Default)]
pub struct Lifeline(watch::Sender<Option<Reason>>);

impl Lifeline {
    /// The first reason stands.
    pub fn end(&self, reason: Reason) {
        self.0.send_modify(|known| *known = known.or(Some(reason)));
    }

    pub fn is_ending(&self) -> bool {
        self.0.borrow().is_some()
    }

    pub async fn ended(&self) -> Reason {
        let mut reasons = self.0.subscribe();
        reasons.wait_for(Option::is_some).await.ok().and_then(|reason| *reason).unwrap_or(Reason::Asked)
    }

    /// A guard for an actor to hold. However the actor goes, by panic too, the daemon follows.
    pub fn vital(&self, name: &'static str) -> Vital {
        Vital { name, lifeline: self.clone() }
    }
}

pub struct Vital {
    name: &'static str,
    lifeline: Lifeline,
}

impl Drop for Vital {
    fn drop(&mut self) {
        self.lifeline.end(Reason::Lost(self.name));
    }
}
