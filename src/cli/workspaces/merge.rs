//! `workspaces merge`.

use anyhow::{Context, Result, bail};
use hyper::Method;
use serde::Deserialize;

use super::can_ask;
use crate::cli::client::{Client, Refused};
use crate::cli::output::{self, WARN};
use crate::cli::projects::{self, HasFolder};
use crate::cli::sessions;
use crate::util::text;
use crate::wire::actions::NewMessage;
use crate::wire::projects::Workspace;
use crate::wire::sessions::{NewSession, SessionAnswer};
use crate::wire::workspaces::{MergeObstacle, MergeRefusal, MergeRequest, Merged, WorkspaceSummaries};

#[derive(clap::Args)]
pub struct Merge {
    /// Its id, name or path
    workspace: String,
    /// Make one commit of it all
    #[arg(long)]
    squash: bool,
    /// First commit what is uncommitted, without asking
    #[arg(long)]
    commit: bool,
    /// The message for that commit, and for a squash
    #[arg(short, long)]
    message: Option<String>,
    /// Merge into this branch [default: the one that it came from]
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// On a conflict, ask the workspace's agent to resolve it
    #[arg(long)]
    resolve: bool,
}

pub async fn run(client: &Client, merge: Merge, json: bool) -> Result<()> {
    let Merge { workspace, squash, commit, message, into, resolve } = merge;
    let list = projects::list(client).await?;
    let workspace = projects::live_or_kept(&list, &workspace)?;
    let name = &workspace.folder.name;
    let agrees = |refusal: &MergeRefusal, question| {
        if !can_ask(json) {
            return Ok(false);
        }
        output::aside(WARN, &refusal.error);
        output::confirmed(question)
    };

    let mut request = MergeRequest { into, squash, commit, message };
    let mut outcome = ask(client, workspace, &request).await?;
    if let Err(refusal) = &outcome
        && refusal.reason == MergeObstacle::Uncommitted
        && agrees(refusal, "Commit it, and merge?")?
    {
        request.commit = true;
        outcome = ask(client, workspace, &request).await?;
    }
    let refusal = match outcome {
        Ok(merged) if merged.changed => {
            let done =
                format!("Merged {name} into {}, which is at {} now.", merged.into, text::head(&merged.commit, 10));
            return output::report(json, &merged, done);
        }
        Ok(merged) => return output::report(json, &merged, format!("{} has all of {name} already.", merged.into)),
        Err(refusal) => refusal,
    };
    if json {
        output::json(&refusal)?;
    }
    let error = &refusal.error;
    let Some(prompt) = &refusal.prompt else { bail!("{error} Add --commit to commit it first") };
    if !resolve && !agrees(&refusal, "Ask the workspace's agent to resolve it?")? {
        bail!("{error} Add --resolve to hand the conflict to the workspace's agent");
    }
    let session = hand_over(client, workspace, prompt).await.with_context(|| format!("{error} No agent was asked"))?;
    bail!("{error} The session {session} is resolving it. Merge again when that has finished")
}

async fn ask(client: &Client, workspace: &Workspace, request: &MergeRequest) -> Result<Result<Merged, MergeRefusal>> {
    let error = match client.submit(&format!("{}/merge", workspace.route()), request).await {
        Ok(merged) => return Ok(Ok(merged)),
        Err(error) => error,
    };
    let refusal = error.downcast_ref::<Refused>().and_then(|refused| MergeRefusal::deserialize(&refused.body).ok());
    refusal.map(Err).ok_or(error)
}

/// Sends the prompt to the session that worked there last, or else to a new one. Returns that session's id.
async fn hand_over(client: &Client, Workspace { folder, .. }: &Workspace, prompt: &str) -> Result<String> {
    let list: WorkspaceSummaries = client.ask(Method::GET, &format!("/workspaces?id={}", folder.id)).await?;
    let id = match list.workspaces.into_iter().find_map(|summary| summary.last_session_id) {
        Some(id) => id,
        None => {
            let new = NewSession {
                cwd: folder.path.clone(),
                workspace_id: Some(folder.id.clone()),
                permission_mode: sessions::chosen_mode(None, &folder.path)?,
                track_unread: true,
                ..NewSession::default()
            };
            client.submit::<SessionAnswer>("/sessions", &new).await?.session.row.id
        }
    };
    sessions::send(client, &id, NewMessage { text: prompt.to_owned(), ..NewMessage::default() }).await?;
    Ok(id)
}
