//! What the user is told of sync.

use super::board::News;
use super::invitation::Inviting;
use super::owner::{Happy, child_id};
use super::survey::Surveyor;
use crate::config::happy::HappySettings;
use crate::domain::happy::{Duty, RECENT};
use crate::domain::supervision::State;
use crate::protocol::happy::Trouble;
use crate::util::refusal::Refusable;
use crate::util::text;
use crate::util::time::{self, DAY};
use crate::wire::happy::{HappyBacklog, HappyState, HappyStatus};

const PAIR: &str = "Run `mainstay happy pair`.";

impl Happy {
    pub async fn status(&self) -> Refusable<HappyStatus> {
        let services = &self.0.surroundings.services;
        let news = self.0.surroundings.board.read();
        let (state, reason) = self.state(&news);
        let mut status = HappyStatus {
            state,
            reason,
            relay: None,
            sessions: news.sessions.values().filter(|connection| connection.is_ok()).count(),
            waiting: Vec::new(),
            skipped: news.skipped,
            terms: terms(&services.config().settings.happy),
            invitation: None,
            pairing_error: None,
        };
        {
            let state = self.0.state.lock();
            status.relay = state.pairing.iter().flatten().next().map(|pairing| pairing.relay.clone());
            match &state.inviting {
                Inviting::No => {}
                Inviting::Open { shown, .. } => status.invitation = Some(shown.clone()),
                Inviting::Failed(why) => status.pairing_error = Some(why.clone()),
            }
        }
        if status.relay.is_some() {
            for session_id in self.backlog().await? {
                let reason = match news.sessions.get(&session_id) {
                    _ if state != HappyState::Connected => "sync is not connected".to_owned(),
                    Some(Err(trouble)) => trouble.to_string(),
                    Some(Ok(_)) => "it is being sent".to_owned(),
                    None => "it waits for a connection of its own".to_owned(),
                };
                status.waiting.push(HappyBacklog { session_id, reason });
            }
        }
        Ok(status)
    }

    fn state(&self, news: &News) -> (HappyState, Option<String>) {
        let owned = self.0.state.lock();
        let child = owned.child.as_ref().map(|child| child.status().clone());
        let (state, reason) = match (self.veto(), &owned.pairing, &news.machine) {
            (Some(why), ..) => (HappyState::Off, why),
            (_, Ok(None), _) => (HappyState::Unpaired, PAIR.to_owned()),
            (_, Err(why), _) => (HappyState::NeedsPairing, format!("The pairing cannot be used: {why}. {PAIR}")),
            _ if child.as_ref().is_none_or(|child| child.state == State::Stopped) => {
                (HappyState::Off, format!("It has been stopped. `mainstay start {}` starts it.", child_id()))
            }
            (.., Some(Err(Trouble::Refused))) => {
                (HappyState::NeedsPairing, format!("The relay no longer takes this pairing. {PAIR}"))
            }
            (.., Some(Err(trouble))) => (HappyState::Offline, format!("It is being tried again, because {trouble}.")),
            (.., Some(Ok(()))) => return (HappyState::Connected, None),
            (.., None) => return (HappyState::Connecting, None),
        };
        (state, Some(reason))
    }

    /// The sessions of which the relay lacks something.
    async fn backlog(&self) -> anyhow::Result<Vec<String>> {
        let surroundings = &self.0.surroundings;
        let surveyor = Surveyor::new(surroundings);
        let read = surroundings.services.journal.snapshot(move |database, _| {
            let found = surveyor.survey(database, database.sessions_to_mirror(time::now() - RECENT)?)?;
            Ok(found
                .into_iter()
                .filter(|found| found.duty != Duty::Nothing && found.is_behind)
                .map(|found| found.id)
                .collect())
        });
        read.await
    }
}

fn terms(HappySettings { max_mode, start_anywhere, exclude, .. }: &HappySettings) -> Vec<String> {
    let left_out = match &exclude[..] {
        [] => "No project is left out. `exclude` under [happy] in mainstay.toml leaves some out.".to_owned(),
        folders => format!("Left out: {}.", text::listed(folders, "and")),
    };
    let place = if *start_anywhere { "in any folder" } else { "in known projects" };
    vec![
        format!(
            "The phone gets every session that has been active in the last {} days, also those in your terminals: \
             titles, folders, messages, thoughts, tool calls and their output.",
            RECENT / DAY
        ),
        "All of that is encrypted for the phone. The relay sees only ids, sizes and times.".to_owned(),
        left_out,
        format!(
            "The phone can message agents, answer reviews, start sessions {place}, and choose modes up to {max_mode}."
        ),
    ]
}
