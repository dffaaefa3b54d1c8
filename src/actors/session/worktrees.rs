//! Where sessions meet workspaces: making one for a subagent, and merging one in which sessions work.

use std::path::PathBuf;

use anyhow::Result;

use super::{Sessions, archiving};
use crate::actors::projects::Projects;
use crate::actors::projects::merging::MergeOutcome;
use crate::actors::projects::setup::Maker;
use crate::config::mode::Mode;
use crate::domain::projects::Stage;
use crate::domain::sessions::Row;
use crate::domain::sessions::tree::{Parent, Site};
use crate::store::sessions::Among;
use crate::util::refusal::{Refusable, Refusal, require};
use crate::util::text;
use crate::wire::workspaces::MergeRequest;

const NAME_LENGTH: usize = 40;

impl Sessions {
    pub fn projects(&self) -> &Projects {
        &self.surroundings().projects
    }
}

/// The id for a workspace that is about to be made. Unless it is kept, dropping this removes the workspace with its
/// branch. So an attempt that fails or is cancelled at any point leaves nothing.
pub struct Attempt {
    sessions: Sessions,
    workspace: Option<String>,
}

impl Attempt {
    /// It does nothing for a workspace that is there already, which may hold work.
    pub fn at(sessions: &Sessions, site: &Site) -> Self {
        let workspace = match site {
            Site::Worktree { id, .. } if sessions.projects().workspace(None, id).is_err() => Some(id),
            _ => None,
        };
        Self { sessions: sessions.clone(), workspace: workspace.cloned() }
    }

    pub fn keep(mut self) {
        self.workspace = None;
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        let surroundings = self.sessions.surroundings();
        // The next daemon lists it as failed, and a workflow goes on with it.
        if surroundings.lifeline.is_ending() {
            return;
        }
        if let Some(Ok(made)) = self.workspace.as_ref().map(|id| surroundings.projects.workspace(None, id))
            && let Err(why) = archiving::discard_workspace(&self.sessions, &made.project_id, &made.group.id, None)
        {
            tracing::warn!("the workspace {} cannot be discarded: {why}", made.group.id);
        }
    }
}

/// The folder for a subagent, once it is ready.
pub(super) async fn folder(sessions: &Sessions, parent: &Parent, site: &Site) -> Refusable<PathBuf> {
    let projects = sessions.projects();
    match site {
        Site::Parents => Ok(parent.cwd.clone()),
        Site::Workspace(id) => projects.ready(id).await,
        Site::Worktree { id, name } => {
            require!(parent.mode > Mode::ReadOnly, Impossible, "A worktree cannot be made in Read only mode.");
            let project = projects.locate(parent.cwd.clone(), None).await?.project;
            let name = text::shorten(&text::one_line(name), NAME_LENGTH);
            let base = projects.head(&parent.cwd).await;
            if projects.create_workspace(&project, Some(id.clone()), &name, base, Maker::Trusted, None)?.status
                == Stage::Failed
            {
                projects.set_up_again(&project, id)?;
            }
            projects.ready(id).await
        }
    }
}

pub async fn sessions_in(sessions: &Sessions, workspace: &str) -> Result<Vec<Row>> {
    let workspace = workspace.to_owned();
    sessions.services().journal.read(move |database| database.session_rows(Among::Workspace(&workspace))).await
}

/// Files that an agent is still writing are not committed. An agent in a terminal may be the one that asks.
pub async fn merge(sessions: &Sessions, workspace: &str, request: MergeRequest) -> Refusable<MergeOutcome> {
    let is_writing = |row: &Row| row.is_driven() && row.status.has_run() && row.permission_mode > Mode::ReadOnly;
    if request.commit
        && let Some(row) = sessions_in(sessions, workspace).await?.into_iter().find(is_writing)
    {
        let why = format!("The session {} is still working there. Wait for it or stop it, and then merge.", row.id);
        return Err(Refusal::Impossible(why));
    }
    sessions.projects().merge(workspace, request).await
}
