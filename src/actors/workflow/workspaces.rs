//! The workspaces of a workflow: which one a script means by a name, and reading or merging its changes.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;

use super::execution::Execution;
use crate::actors::projects::Projects;
use crate::actors::session::messages::GetMode;
use crate::actors::session::worktrees;
use crate::config::mode::Mode;
use crate::domain::projects::git::changes::Selection;
use crate::domain::sessions::tree::Site;
use crate::domain::workflows::Call;
use crate::domain::workflows::script::{Action, Chore, Request};
use crate::util::ids;
use crate::wire::workspaces::{MergeRequest, WorkspaceDiff};

/// A patch is kept in the journal, and is meant for a prompt.
const PATCH_LIMIT: usize = 512 << 10;

impl Execution {
    fn projects(&self) -> &Projects {
        self.owner.sessions.projects()
    }

    /// The ids of the workspaces that this workflow's calls have made under a name.
    pub(super) fn made_as(&self, name: &str) -> Vec<String> {
        let progress = self.progress.lock();
        let makers = progress.calls.values().filter(|call| call.worktree.as_deref() == Some(name));
        makers.filter_map(|call| call.workspace_id.clone()).collect()
    }

    fn own_workspace(&self, name: &str) -> Result<String> {
        match &self.made_as(name)[..] {
            [id] => Ok(id.clone()),
            [] => bail!("no call of this workflow has made a worktree named {name:?}"),
            _ => bail!("several calls have made a worktree named {name:?}"),
        }
    }

    /// One of the workflow's own, or else any other of its project's, by id or name.
    async fn find_workspace(&self, name: &str) -> Result<String> {
        if !self.made_as(name).is_empty() {
            return self.own_workspace(name);
        }
        let project = self.projects().locate(self.script.parent.cwd.clone(), None).await?.project;
        let (_, mut others) = self.projects().all();
        others.retain(|other| other.project_id == project && other.group.archived_at.is_none());
        others.retain(|other| other.group.id == name || other.group.name == name);
        match &others[..] {
            [only] => Ok(only.group.id.clone()),
            [] => bail!("this project has no workspace {name:?}"),
            _ => bail!("this project has several workspaces named {name:?}. Give the id"),
        }
    }

    /// Where a call's agent is to work. The workspace goes into `call`, so that another try finds the same one.
    pub(super) async fn site(&self, call: &mut Call, request: &Request) -> Result<Site> {
        if let Some(name) = &request.workspace {
            let id = self.find_workspace(name).await?;
            call.workspace_id = Some(id.clone());
            return Ok(Site::Workspace(id));
        }
        let Some(name) = call.worktree.clone() else { return Ok(Site::Parents) };
        let is_archived = |id: &String| {
            self.projects().workspace(None, id).is_ok_and(|workspace| workspace.group.archived_at.is_some())
        };
        let id = call.workspace_id.take().filter(|id| !is_archived(id)).unwrap_or_else(ids::fresh);
        call.workspace_id = Some(id.clone());
        self.record(call.clone(), 0);
        Ok(Site::Worktree { id, name })
    }

    /// Both are safe to do again after a crash: a second merge finds nothing left to merge.
    pub(super) async fn do_chore(&self, call: &mut Call, chore: &Chore) -> Result<Value> {
        match &chore.action {
            Action::Diff => {
                let id = call.workspace_id.insert(self.find_workspace(&chore.workspace).await?);
                let selection = Selection { paths: Vec::new(), patch_bytes: PATCH_LIMIT };
                Ok(serde_json::to_value(WorkspaceDiff::from(self.projects().changes(id, &selection).await?))?)
            }
            Action::Merge { squash, message } => {
                // It runs the repository's hooks, outside any sandbox.
                let mode = self.current_mode().await?;
                ensure!(mode >= Mode::Auto, "only a workflow in auto or full_access mode may merge");
                let own = self.own_workspace(&chore.workspace).context("a workflow merges only its own worktrees")?;
                let id = call.workspace_id.insert(own);
                let request = MergeRequest { into: None, squash: *squash, commit: true, message: message.clone() };
                let merged = worktrees::merge(&self.owner.sessions, id, request).await?;
                Ok(serde_json::to_value(merged.map_err(|refusal| anyhow!(refusal.error))?)?)
            }
        }
    }

    /// The session that started the workflow may have been lowered since.
    async fn current_mode(&self) -> Result<Mode> {
        let parent = &self.script.parent;
        let Some(session) = &parent.session else { return Ok(parent.mode) };
        let session = self.owner.sessions.open(session).await?;
        Ok(parent.mode.min(session.ask(GetMode).await?))
    }
}
