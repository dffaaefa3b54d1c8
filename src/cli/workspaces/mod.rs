//! The `workspaces` commands.

mod diff;
mod list;
mod merge;
mod setup;
mod trust;

use std::io::{self, IsTerminal};

use anyhow::{Context, Result};
use serde::Serialize;

use super::client::Client;
use super::events::Follower;
use super::launch;
use super::output::{self, DIM, WARN};
use super::projects::{self, HasFolder};
use crate::config::Places;
use crate::domain::projects::setup::Step;
use crate::wire::events::{WORKSPACE_CREATED, WORKSPACE_UPDATED};
use crate::wire::projects::{Workspace, WorkspaceAnswer, WorkspaceStatus};
use crate::wire::workspaces::WorkspaceArchival;
pub use setup::{make_for_task, say_where_the_work_is};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the workspaces, with their sessions, cost and changes
    List {
        /// Include archived ones
        #[arg(short, long)]
        all: bool,
    },
    /// Make a worktree on a new branch, set it up, and print its path
    New(setup::New),
    /// Run a workspace's set-up again, as after a failure
    #[command(visible_alias = "retry")]
    Setup {
        /// Its id, name or path
        workspace: String,
    },
    /// Let the set-up in a project's own file run
    Trust(trust::Trust),
    /// Show all that a workspace has changed, committed or not
    Diff(diff::Diff),
    /// Merge a workspace into the branch that it came from
    Merge(merge::Merge),
    /// Change the name that a workspace is shown under
    Rename {
        /// Its id, name or path
        workspace: String,
        name: String,
    },
    /// End its sessions and remove its folder, unless that holds uncommitted work; the branch stays
    Archive {
        /// Its id, name or path
        workspace: String,
        /// Delete uncommitted work too, and the branch if it has no commits of its own
        #[arg(long)]
        discard: bool,
    },
}

pub async fn run(places: &Places, command: Command, json: bool) -> Result<()> {
    let client = &launch::daemon(places)?;
    match command {
        Command::List { all } => list::run(client, all, &places.home, json).await,
        Command::New(new) => setup::new(client, new, json).await,
        Command::Setup { workspace } => setup::again(client, &workspace, json).await,
        Command::Trust(trust) => trust::run(client, trust, json).await,
        Command::Diff(diff) => diff::run(client, diff, json).await,
        Command::Merge(merge) => merge::run(client, merge, json).await,
        Command::Rename { workspace, name } => {
            let list = projects::list(client).await?;
            projects::rename(client, projects::live_workspace(&list, &workspace)?, name, json).await
        }
        Command::Archive { workspace, discard } => {
            let list = projects::list(client).await?;
            let workspace = archive(client, projects::live_or_kept(&list, &workspace)?, discard).await?;
            let done = format!("Archived {}.", workspace.folder.name);
            let why_kept = workspace.error.clone();
            output::report(json, &WorkspaceAnswer { workspace }, done)?;
            if let Some(why_kept) = why_kept {
                output::aside(WARN, why_kept);
            }
            Ok(())
        }
    }
}

fn can_ask(json: bool) -> bool {
    !json && io::stdin().is_terminal() && io::stderr().is_terminal()
}

async fn archive(client: &Client, workspace: &Workspace, discard: bool) -> Result<Workspace> {
    see_through(client, &format!("{}/archive", workspace.route()), &WorkspaceArchival { discard }).await
}

/// For one that this command has made, and that nobody has worked in.
pub async fn discard(client: &Client, workspace: &Workspace) -> Result<()> {
    archive(client, workspace, true).await.map(drop)
}

/// Posts a change to a workspace, shows each set-up command as it begins, and returns the workspace once it is at rest.
async fn see_through(client: &Client, route: &str, body: &impl Serialize) -> Result<Workspace> {
    let mut follower = Follower::open(client).await?;
    let WorkspaceAnswer { mut workspace } = client.submit(route, body).await?;
    while matches!(workspace.status, WorkspaceStatus::Initializing | WorkspaceStatus::Archiving) {
        let event = follower.next().await.context("the daemon ended before the work was done")?;
        let Some(change) = event.data_of(WORKSPACE_CREATED).or_else(|| event.data_of(WORKSPACE_UPDATED)) else {
            continue;
        };
        let changed = change.workspace;
        if changed.folder.id != workspace.folder.id || changed.folder.version <= workspace.folder.version {
            continue;
        }
        if let Some(step @ Step::Command { .. }) = &changed.setup_step
            && changed.setup_step != workspace.setup_step
        {
            output::aside(DIM, step.describe());
        }
        workspace = changed;
    }
    Ok(workspace)
}
