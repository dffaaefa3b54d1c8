//! Sending a message and showing its run: the answer on stdout, and all else on stderr.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::Value;
use tokio::signal::unix::{SignalKind, signal};

use super::questions::{self, Asking};
use super::route;
use super::shown::Shown;
use crate::cli::client::Client;
use crate::cli::events::Follower;
use crate::cli::output::{self};
use crate::domain::sessions::transcript::Outcome;
use crate::platform::terminal;
use crate::wire::Empty;
use crate::wire::actions::{Aborted, NewMessage};
use crate::wire::cost::KnownCost;
use crate::wire::events::{self as types, Envelope};
use crate::wire::session_events::StopReason;
use crate::wire::sessions::SessionSnapshot;

/// After this much silence the session is asked, in case its end fell into a gap of the stream.
const SILENCE: Duration = Duration::from_secs(10);

enum Ending {
    Completed,
    Aborted,
    Failed(Option<String>),
}

impl Ending {
    /// Of a run that ended by itself. One that the model refused, or could not finish, has failed.
    fn by_itself(cut_short: Option<String>) -> Self {
        if cut_short.is_some() { Self::Failed(cut_short) } else { Self::Completed }
    }

    /// `None` unless this event ends the run.
    fn in_event(event: &Envelope<Value>, run_id: &str) -> Option<Self> {
        if let Some(failure) = event.data_of(types::RUN_ERROR).filter(|failure| failure.run_id == run_id) {
            return Some(Self::Failed(Some(failure.error_message)));
        }
        let finished = event.data_of(types::RUN_FINISHED).filter(|finished| finished.run_id == run_id)?;
        Some(match finished.stop_reason {
            StopReason::Stop => Self::by_itself(finished.cut_short),
            StopReason::Aborted => Self::Aborted,
        })
    }

    /// `None` while the run goes on.
    fn in_snapshot(state: SessionSnapshot, run_id: &str) -> Option<Self> {
        if state.session.active_turn.is_some_and(|turn| turn.run_id == run_id) {
            return None;
        }
        let Some(turn) = state.transcript.turns.into_iter().find(|turn| turn.run_id == run_id) else {
            return Some(Self::Failed(None));
        };
        Some(match turn.outcome {
            Some(Outcome::Success) => Self::by_itself(turn.cut_short),
            Some(Outcome::Stopped) => Self::Aborted,
            Some(Outcome::Error) | None => Self::Failed(turn.error_message),
        })
    }
}

/// What `--json` prints.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    session_id: &'a str,
    run_id: &'a str,
    status: &'static str,
    text: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    /// Of the whole session.
    #[serde(flatten)]
    cost: KnownCost,
}

pub async fn run(client: &Client, id: &str, prompt: NewMessage, json: bool) -> Result<()> {
    let mut interrupts = signal(SignalKind::interrupt())?;
    let mut follower = Follower::open(client).await?;
    let prompt = NewMessage { unattended: !terminal::is_in_foreground(), await_background: true, ..prompt };
    let run_id = super::send(client, id, prompt).await?.run_id;
    let mut shown = Shown::new(json);
    let mut asking = Asking::default();
    let mut tree = HashSet::from([id.to_owned()]);
    let mut is_stopping = false;
    let ending = loop {
        let next = tokio::select! {
            next = tokio::time::timeout(SILENCE, next_in_tree(&mut follower, &mut tree)) => next,
            () = asking.converse(client) => continue,
            _ = interrupts.recv() => {
                if is_stopping {
                    break Ending::Aborted;
                }
                is_stopping = true;
                client.submit::<Aborted>(&route(id, &format!("abort?expectedRunId={run_id}")), &Empty {}).await?;
                continue;
            }
        };
        let event = match next {
            Ok(Some(event)) => event,
            Ok(None) => break Ending::Failed(Some("The daemon ended during the run.".into())),
            Err(_silence) => match Ending::in_snapshot(client.get(&route(id, "state")).await?, &run_id) {
                Some(ending) => break ending,
                None => continue,
            },
        };
        let session = event.session_id.as_deref().unwrap_or_default();
        if let Some(request) = event.data_of(types::USER_INPUT_REQUESTED) {
            shown.end_line()?;
            if terminal::is_in_foreground() {
                asking.add(session, request);
            } else {
                questions::hint(session, &request);
            }
        } else if let Some(resolved) = event.data_of(types::USER_INPUT_RESOLVED) {
            asking.remove(&resolved.request_id);
        } else if session == id {
            if let Some(ending) = Ending::in_event(&event, &run_id) {
                break ending;
            }
            shown.show(&event)?;
        }
    };

    shown.finish()?;
    if json {
        let (status, error) = match &ending {
            Ending::Completed => ("completed", None),
            Ending::Aborted => ("aborted", None),
            Ending::Failed(why) => ("error", why.as_deref()),
        };
        // The daemon may be what has ended.
        let cost = super::describe(client, id).await.map(|session| session.row.cost).unwrap_or_default();
        output::json(&Report { session_id: id, run_id: &run_id, status, text: shown.text(), error, cost })?;
    }
    match ending {
        Ending::Completed => Ok(()),
        Ending::Aborted => bail!("the run was stopped"),
        Ending::Failed(why) => bail!("{}", why.as_deref().unwrap_or("the run failed")),
    }
}

/// The next event of one of these sessions. A subagent of one of them joins them.
async fn next_in_tree(follower: &mut Follower<'_>, tree: &mut HashSet<String>) -> Option<Envelope<Value>> {
    loop {
        let event = follower.next().await?;
        if let Some(whole) = event.data_of(types::SESSION_CREATED).or_else(|| event.data_of(types::SESSION_UPDATED))
            && whole.session.row.parent_session_id.as_ref().is_some_and(|parent| tree.contains(parent))
        {
            tree.insert(whole.session.row.id);
        }
        if event.session_id.as_ref().is_some_and(|session| tree.contains(session)) {
            return Some(event);
        }
    }
}
