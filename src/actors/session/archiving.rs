//! Archiving a workspace. Its agents go first, so that none writes to the folder after it has been found clean.

use anyhow::{Result, ensure};
use futures_util::future::join_all;

use super::directory::{Owner, Surroundings};
use super::messages::Dismiss;
use super::{Mutation, Sessions, worktrees};
use crate::actors::registry::Verb;
use crate::domain::projects::Stage;
use crate::domain::sessions::{Action, Observed, Row};
use crate::domain::supervision::ChildId;
use crate::util::refusal::Refusable;
use crate::util::text;

/// `version` is checked if it is given. Returns once the workspace is hidden; the rest follows.
pub fn archive_workspace(
    sessions: &Sessions,
    project: &str,
    id: &str,
    version: Option<u64>,
    echo: Mutation,
) -> Refusable {
    if sessions.surroundings().projects.begin_archiving(project, id, version, false, echo)? {
        actix::spawn(empty_workspace(sessions.clone(), id.to_owned()));
    }
    Ok(())
}

/// The same, but uncommitted work does not keep the folder, and a branch with no commits of its own goes too.
pub fn discard_workspace(sessions: &Sessions, project: &str, id: &str, echo: Mutation) -> Refusable {
    if sessions.surroundings().projects.begin_archiving(project, id, None, true, echo)? {
        actix::spawn(empty_workspace(sessions.clone(), id.to_owned()));
    }
    Ok(())
}

/// Takes up what the last daemon had begun.
pub fn resume(sessions: &Sessions) {
    let (_, workspaces) = sessions.surroundings().projects.all();
    for workspace in workspaces.into_iter().filter(|workspace| workspace.status == Stage::Archiving) {
        actix::spawn(empty_workspace(sessions.clone(), workspace.group.id));
    }
}

async fn empty_workspace(sessions: Sessions, id: String) -> Refusable {
    let rows = worktrees::sessions_in(&sessions, &id).await?;
    let in_terminals = rows.iter().filter(|row| !row.is_driven());
    let cleared = join_all(in_terminals.map(|row| clear_terminal(sessions.surroundings(), row))).await;
    join_all(rows.iter().map(|row| retire(&sessions, &row.id))).await;
    let obstacle = cleared.into_iter().find_map(Result::err).map(|why| format!("{why:#}"));
    sessions.surroundings().projects.finish_archiving(&id, obstacle).await
}

async fn retire(sessions: &Sessions, id: &str) -> Refusable {
    let owner = sessions.owner(id).await?;
    let Owner::Actor(session) = &owner else { return sessions.act(&owner, Action::Retire, None).await };
    session.halt().await?;
    let retired = sessions.act(&owner, Action::Retire, None).await;
    session.ask(Dismiss).await?.await;
    retired
}

/// Stops an agent that runs detached. One in a terminal of the user's is not ours to stop, so it is an error.
async fn clear_terminal(Surroundings { services, intake, .. }: &Surroundings, row: &Row) -> Result<()> {
    let Some(Observed { key, observation, .. }) = intake.review_tree(row.id.clone()).await?.into_iter().next() else {
        return Ok(());
    };
    if let Some(launch) = observation.detached_launch()
        && let Some(child) = services.supervisor.find(ChildId::new("session", &launch.id).as_str()).await?
    {
        return services.supervisor.command(child, Verb::Stop).await.map(drop);
    }
    let is_running = observation.is_live() && observation.process.is_some();
    ensure!(!is_running, "{} is still running in it, in the session {}", key.kind, text::shorten(&key.id, 100));
    Ok(())
}
