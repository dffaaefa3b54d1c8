//! The life of a workspace: its beginning, its archiving, and what a daemon that died has left of it.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::setup::Maker;
use super::{MOST_GROUPS, Projects};
use crate::domain::projects::setup::Step;
use crate::domain::projects::{self, Group, Presence, Stage, Workspace};
use crate::util::refusal::{Refusable, Refusal, require};
use crate::util::worktree::GitFolders;
use crate::util::{files, ids, time};

impl Projects {
    pub fn create_workspace(
        &self,
        project: &str,
        id: Option<String>,
        name: &str,
        base_ref: Option<String>,
        maker: Maker,
        mutation_id: Option<String>,
    ) -> Refusable<Workspace> {
        let project = self.project(project)?;
        let name = projects::check_name(name)?;
        let id = id.unwrap_or_else(ids::fresh);
        ids::check_chosen("id", &id)?;
        if let Ok(known) = self.workspace(None, &id) {
            require!(
                known.project_id == project.group.id,
                Conflict,
                "A workspace of another project has the id {id:?}."
            );
            return Ok(known);
        }
        let base_ref = base_ref.filter(|base| !base.trim().is_empty());
        let is_plain = |base: &String| !base.starts_with('-') && base.len() <= 1024 && !base.contains(char::is_control);
        require!(base_ref.iter().all(is_plain), Invalid, "baseRef must name a commit, and cannot begin with \"-\".");
        require!(
            projects::is_repository(&project.group.path),
            Impossible,
            "{} is not a Git repository.",
            project.group.path.display()
        );
        require!(
            self.0.state.lock().workspaces.len() < MOST_GROUPS,
            Impossible,
            "There are {MOST_GROUPS} workspaces already."
        );

        let parent = self.0.services.places.workspaces.join(&project.storage_key);
        let parent = files::create_folder(&parent).and_then(|()| parent.canonicalize());
        let parent =
            parent.map_err(|error| Refusal::Impossible(format!("Cannot create the folder for worktrees: {error}.")))?;
        let mut paths = projects::slugs(&name).map(|slug| parent.join(slug));
        let path =
            paths.find(|path| self.known(path).is_none() && path.symlink_metadata().is_err()).unwrap_or_default();
        let workspace = Workspace {
            group: Group::new(id, name, path, Presence::Missing),
            project_id: project.group.id,
            status: Stage::Initializing,
            base_ref,
            error: None,
            origin: None,
            step: Some(Step::Checkout),
            warnings: Vec::new(),
            merging: None,
            squashed: None,
            is_discarded: false,
        };
        let workspace = self.put_workspace(workspace, mutation_id);
        self.begin_setup(&workspace.group.id, maker);
        Ok(workspace)
    }

    /// Fails each set-up that the last daemon had begun, and clears away its unfinished checkouts and merges.
    pub(super) fn recover(&self) {
        for workspace in self.all().1 {
            let id = workspace.group.id.clone();
            if workspace.status == Stage::Initializing {
                self.change_workspace(&id, |workspace| {
                    workspace.status = Stage::Failed;
                    workspace.error = Some("The daemon ended while it was being set up.".into());
                });
            }
            let is_half_made = workspace.is_partial() && workspace.origin.is_some();
            if workspace.merging.is_some() || is_half_made && workspace.group.archived_at.is_none() {
                let projects = self.clone();
                actix::spawn(async move {
                    if let Err(why) = projects.tidy(&workspace).await {
                        tracing::warn!("what was begun in the workspace {id} cannot be undone yet: {why:#}");
                    }
                });
            }
        }
    }

    async fn tidy(&self, workspace: &Workspace) -> Result<()> {
        let _own_turn = self.0.turns.at_workspace(&workspace.group.id).await;
        self.clear_partial_checkout(&workspace.group.id).await?;
        let _turn = self.0.turns.at_project(&workspace.project_id).await;
        self.settle_merges(&workspace.project_id).await.map(drop)
    }

    /// Fails if the workspace no longer leads to its project's repository.
    pub async fn git_folders(&self, id: &str) -> anyhow::Result<GitFolders> {
        let workspace = self.workspace(None, id)?;
        let project = self.project(&workspace.project_id)?;
        self.git().folders(&project.group.path, &workspace.group.path).await
    }

    /// For as long as the result lives, archiving keeps the workspace's folder.
    pub fn occupy(&self, id: &str) -> Arc<str> {
        let hold = Arc::from(id);
        let mut occupied = self.0.occupied.lock();
        occupied.retain(|other| other.strong_count() > 0);
        occupied.push(Arc::downgrade(&hold));
        hold
    }

    /// Says whether [`Self::finish_archiving`] has a folder to deal with. One that was kept gets another try.
    pub fn begin_archiving(
        &self,
        project: &str,
        id: &str,
        version: Option<u64>,
        is_discarded: bool,
        mutation_id: Option<String>,
    ) -> Refusable<bool> {
        let mut workspace = self.workspace(Some(project), id)?;
        let current = workspace.group.version;
        let is_current = version.is_none_or(|version| version == current);
        if workspace.group.archived_at.is_some() {
            let is_still_its =
                self.known(&workspace.group.path).is_some_and(|owner| owner.workspace.as_deref() == Some(id));
            if !(workspace.is_kept() && is_still_its && is_current) {
                return Ok(false);
            }
        }
        require!(is_current, Conflict, "The workspace has changed, and is at version {current} now.");
        if let Some(setup) = self.0.setups.lock().get(id) {
            setup.cancel();
        }
        workspace.status = Stage::Archiving;
        workspace.is_discarded = is_discarded;
        workspace.group.archived_at.get_or_insert_with(time::now);
        workspace.group.touch();
        self.put_workspace(workspace, mutation_id);
        Ok(true)
    }

    /// With an `obstacle`, the folder is kept for that reason.
    pub async fn finish_archiving(&self, id: &str, obstacle: Option<String>) -> Refusable {
        let _turn = self.0.turns.at_workspace(id).await;
        // Or the next daemon could find it ready, with no folder. A disk that is too full for this needs the room.
        let _ = self.0.services.journal.settled().await;
        let is_occupied = self.0.occupied.lock().iter().any(|hold| hold.upgrade().as_deref() == Some(id));
        let obstacle = obstacle.or(is_occupied.then(|| "a plugin's command is still running in it".into()));
        let workspace = self.workspace(None, id)?;
        let removed = self.remove(&workspace, obstacle).await;
        let path = workspace.group.path;
        self.change_workspace(id, |workspace| {
            workspace.status = Stage::Archived;
            workspace.group.presence = Presence::of(&path);
            workspace.error =
                removed.err().map(|why| format!("The folder {} was kept, because {why:#}.", path.display()));
        });
        Ok(())
    }

    async fn remove(&self, workspace: &Workspace, obstacle: Option<String>) -> Result<()> {
        let project = self.project(&workspace.project_id)?.group;
        let path = &workspace.group.path;
        let git = self.git();
        if let Some(obstacle) = obstacle.filter(|_| path.exists()) {
            bail!(obstacle);
        }
        if !workspace.is_partial() {
            git.require_unlocked(&project.path, path).await?;
            if path.exists() && !workspace.is_discarded {
                git.require_no_work(&project.path, path).await?;
            }
        }
        let _turn = self.0.turns.at_project(&project.id).await;
        git.remove_worktree(&project.path, path).await?;
        let is_abandoned = workspace.is_discarded || workspace.step.is_some();
        if let Some(origin) = workspace.origin.as_ref().filter(|_| is_abandoned && project.path.is_dir()) {
            git.remove_unused_branch(&project.path, &origin.branch, &origin.commit).await?;
        }
        Ok(())
    }
}
