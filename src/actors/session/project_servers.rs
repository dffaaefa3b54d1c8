//! Asking a session's user to trust the servers of its project. That comes before the agent is woken, since some
//! agents list their tools only once.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::try_join_all;

use super::SessionHandle;
use super::messages::{AddNotice, Brief, GetBrief, GetOwner};
use crate::actors::calls::QUESTION_TIMEOUT;
use crate::actors::mcp_server::owner::Visit;
use crate::actors::mcp_server::trust::{Trust, Untrusted};
use crate::config::mode::Mode;
use crate::domain::servers::summary::{describe, word};
use crate::domain::sessions::permission::LONGEST_SHOWN;
use crate::domain::sessions::questions::{self, Question};
use crate::util::text;

/// Before one run. The rest are asked about before the next.
const MOST_ASKED: usize = 8;

/// The visits keep the servers that it has started running until the agent has connected.
pub(super) async fn seek_trust(session: &SessionHandle) -> Result<Vec<Arc<Visit>>> {
    let Brief { cwd, wanted, agent_session, is_unattended, .. } = session.ask(GetBrief).await?;
    // The lower modes could not call such a server, and a workflow's hundred agents must not each ask.
    if wanted.mode < Mode::Auto || session.ask(GetOwner).await?.is_some() {
        return Ok(Vec::new());
    }
    let trust = &session.sessions.surroundings().trust;
    let untrusted = trust.untrusted_in(cwd.clone()).await?;
    let open: Vec<_> = untrusted.iter().filter(|server| !server.is_declined).take(MOST_ASKED).collect();
    if untrusted.is_empty() || open.is_empty() && agent_session.is_some() {
        return Ok(Vec::new());
    }
    let ask_each = async {
        for server in &open {
            tokio::select! {
                biased;
                decided = decided_elsewhere(trust, server) => decided?,
                answer = ask(session, server) => match answer {
                    Some(true) => {
                        let fingerprints = [(server.entry.name.clone(), Some(server.fingerprint()))];
                        trust.set(server.project.clone(), fingerprints.into()).await?;
                    }
                    Some(false) => trust.decline(server).await?,
                    None => {}
                },
            }
        }
        anyhow::Ok(())
    };
    // With nobody there to answer, the run goes on without the servers.
    if !is_unattended {
        tokio::time::timeout(QUESTION_TIMEOUT, ask_each).await.unwrap_or(Ok(()))?;
    }

    let absent: Vec<_> = trust.untrusted_in(cwd.clone()).await?.iter().map(|server| word(&server.entry.name)).collect();
    if !absent.is_empty() {
        let names = text::shorten(&absent.join(", "), 1000);
        session.tell(AddNotice(format!(
            "The agent does not have these servers of the project, which are not trusted: {names}. \
             To trust them, run `mainstay mcp trust` in {}",
            cwd.display()
        )));
    }
    try_join_all(open.iter().map(|server| trust.start_if_trusted(server))).await
}

/// `None` for an answer that is neither of the two options, and for an entry that is too long to be shown.
async fn ask(session: &SessionHandle, Untrusted { project, entry, .. }: &Untrusted) -> Option<bool> {
    let question = text::reveal(&format!(
        "Trust this project's server {}? It would run with all your rights and the daemon's environment.\n{}",
        word(&entry.name),
        describe(entry, project).join("\n")
    ));
    if question.len() > LONGEST_SHOWN {
        return None;
    }
    let question =
        Question::consent(&question, "Trust it until its entry changes.", "Go on without it, and do not ask again.");
    let answers = session.ask_user(vec![question]).await?;
    [(questions::ALLOW, true), (questions::DENY, false)]
        .into_iter()
        .find_map(|(label, is_trusted)| questions::has_chosen(&answers, label).then_some(is_trusted))
}

/// As in another session, on the page or with `mcp trust`.
async fn decided_elsewhere(trust: &Trust, server: &Untrusted) -> Result<()> {
    let mut changes = trust.follow();
    loop {
        let untrusted = trust.untrusted_in(server.project.to_path_buf()).await?;
        if !untrusted.iter().any(|other| other.entry == server.entry && !other.is_declined) {
            return Ok(());
        }
        changes.changed().await?;
    }
}
