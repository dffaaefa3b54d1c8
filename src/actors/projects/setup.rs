//! Making a workspace ready: its checkout, the files that are copied in, and the user's commands.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use tokio_util::sync::CancellationToken;

use super::Projects;
use crate::actors::blocking;
use crate::config::secrets;
use crate::config::servers::project_file;
use crate::config::workspace::Setup;
use crate::domain::projects::git::Git;
use crate::domain::projects::git::merge::named;
use crate::domain::projects::setup::{self, Step};
use crate::domain::projects::{Presence, Project, Stage, Workspace};
use crate::util::refusal::{Refusable, Refusal, require};

/// For commands that take something from the main checkout.
const ROOT_VARIABLE: &str = "MAINSTAY_PROJECT_ROOT";

/// Who has asked for a workspace.
#[derive(Clone, Copy, PartialEq)]
pub enum Maker {
    Trusted,
    /// A plugin that may not run commands outside its sandbox. Set-up commands run there, and obey the branch's files.
    Sandboxed,
}

/// What a project's own file asks for.
pub struct ProjectSetup {
    pub file: PathBuf,
    pub setup: Setup,
    pub is_trusted: bool,
}

impl Projects {
    /// It is read in the main checkout, so a branch cannot change what runs.
    pub async fn project_setup(&self, project: &Project) -> Result<ProjectSetup> {
        let folders = [project.group.path.clone(), self.git().main_checkout(&project.group.path).await?];
        let (file, setup) = blocking(move || {
            let [own, checked_out] = folders.map(|folder| project_file(&folder));
            let file = if own.exists() { own } else { checked_out };
            Setup::read(&file).map(|setup| (file, setup)).map_err(|problem| anyhow!(problem))
        })
        .await?;
        Ok(ProjectSetup { is_trusted: setup.fingerprint() == project.trusted_setup, file, setup })
    }

    /// Trusts the version of the project's set-up that has this fingerprint, or with `None` no version.
    pub fn trust_setup(&self, project: &str, fingerprint: Option<String>) -> Refusable {
        let mut project = self.project(project)?;
        project.trusted_setup = fingerprint;
        project.group.touch();
        self.put_project(project, None);
        Ok(())
    }

    /// Runs set-up again. A workspace that has no folder is checked out again, on its branch if that is still there.
    pub fn set_up_again(&self, project: &str, id: &str) -> Refusable {
        let workspace = self.workspace(Some(project), id)?;
        let name = &workspace.group.name;
        require!(workspace.group.archived_at.is_none(), Impossible, "The workspace {name} is archived.");
        if workspace.status == Stage::Initializing {
            return Ok(());
        }
        let has_folder = !workspace.is_partial() && workspace.group.path.is_dir();
        require!(
            has_folder || workspace.origin.is_some() || workspace.status == Stage::Failed,
            Impossible,
            "The branch of {name} is not on record. Make a new workspace, with that branch as its base."
        );
        self.change_workspace(id, |workspace| {
            workspace.status = Stage::Initializing;
            workspace.step = Some(if has_folder { Step::Copy } else { Step::Checkout });
            workspace.error = None;
            workspace.warnings.clear();
        });
        self.begin_setup(id, Maker::Trusted);
        Ok(())
    }

    pub(super) fn begin_setup(&self, id: &str, maker: Maker) {
        let cancel = CancellationToken::new();
        self.0.setups.lock().insert(id.to_owned(), cancel.clone());
        actix::spawn(self.clone().see_setup_through(id.to_owned(), maker, cancel));
    }

    async fn see_setup_through(self, id: String, maker: Maker, cancel: CancellationToken) -> Result<()> {
        let _turn = self.0.turns.at_workspace(&id).await;
        let outcome = self.set_up(&id, maker, &cancel).await;
        if outcome.is_err()
            && let Err(why) = self.clear_partial_checkout(&id).await
        {
            tracing::warn!("what is left of the workspace {id} cannot be removed: {why:#}");
        }
        let path = self.workspace(None, &id)?.group.path;
        let position = if self.git_folders(&id).await.is_ok() { self.git().position(&path).await } else { None };
        self.0.setups.lock().remove(&id);
        self.change_workspace(&id, |workspace| {
            workspace.group.git = position;
            workspace.group.presence = Presence::of(&path);
            if workspace.status != Stage::Initializing {
                return;
            }
            match outcome {
                Ok(()) => {
                    workspace.status = Stage::Ready;
                    workspace.step = None;
                }
                Err(why) => {
                    workspace.status = Stage::Failed;
                    workspace.error = Some(format!("{why:#}"));
                }
            }
        });
        Ok(())
    }

    async fn set_up(&self, id: &str, maker: Maker, cancel: &CancellationToken) -> Result<()> {
        let _place = cancel.run_until_cancelled(self.0.setup_places.acquire()).await.context("it was cancelled")??;
        let workspace = self.workspace(None, id)?;
        let project = self.project(&workspace.project_id)?;
        let path = &workspace.group.path;
        let git = self.git().until(cancel.clone());
        let main = git.main_checkout(&project.group.path).await?;
        let setup = self.setup_in_force(&project, id).await?;
        if workspace.is_partial() {
            self.check_out(&git, &project, &workspace, &main).await?;
        }
        self.reach(id, Step::Copy).await?;
        self.git_folders(id).await?;
        self.copy_files(&git, &main, &workspace, &setup.copy_files.unwrap_or_default()).await?;

        let services = &self.0.services;
        let commands = setup.commands.unwrap_or_default();
        if maker == Maker::Sandboxed && !commands.is_empty() && !git.mirrors(&main, path).await? {
            let warning = format!(
                "The set-up commands were left out, since a plugin chose files other than those that you have checked \
                 out. `mainstay workspaces setup {id}` runs them."
            );
            self.warn(id, warning);
            return Ok(());
        }
        for (index, command) in commands.iter().enumerate() {
            ensure!(!cancel.is_cancelled(), "it was cancelled");
            self.reach(id, Step::Command { number: index + 1, count: commands.len(), command: command.clone() })
                .await?;
            let mut environment = services.user_environment();
            environment.insert(ROOT_VARIABLE.into(), main.clone().into());
            setup::run_command(&services.spawner, environment, path, command, cancel).await?;
        }
        Ok(())
    }

    async fn reach(&self, id: &str, step: Step) -> Refusable {
        self.change_workspace(id, |workspace| workspace.step = Some(step));
        self.0.services.journal.settled().await
    }

    /// Plugins can read a workspace, so what their sandbox hides stays out of it.
    async fn copy_files(&self, git: &Git, main: &Path, workspace: &Workspace, patterns: &[String]) -> Result<()> {
        if patterns.is_empty() {
            return Ok(());
        }
        let config = self.0.services.config();
        let places = self.0.services.places.clone();
        let hidden = blocking(move || Ok(secrets::stores(&places.home, &config, &[]))).await?;
        let left_out = git.copy_ignored(main, &workspace.group.path, patterns, hidden).await?;
        if !left_out.is_empty() {
            let warning = format!(
                "Not copied: {}. Plugins could read the copy of a server's env_file, or of another store of secrets.",
                named(&left_out)
            );
            self.warn(&workspace.group.id, warning);
        }
        Ok(())
    }

    fn warn(&self, id: &str, warning: String) {
        self.change_workspace(id, |workspace| workspace.warnings.push(warning));
    }

    async fn setup_in_force(&self, project: &Project, workspace: &str) -> Result<Setup> {
        let users = self.0.services.config().workspace_setup();
        let left_out = match self.project_setup(project).await {
            Ok(own) if own.is_trusted || own.setup.fingerprint().is_none() => return Ok(own.setup.or(users)),
            Ok(own) => format!(
                "The set-up in {} was left out, since it is not trusted. Run `mainstay workspaces trust` in the \
                 project, and then `mainstay workspaces setup {workspace}`.",
                own.file.display()
            ),
            // The user counts on what the file says.
            Err(why) if project.trusted_setup.is_some() => return Err(why),
            Err(why) => format!("The project's own set-up was left out: {why:#}"),
        };
        self.warn(workspace, left_out);
        Ok(users)
    }

    async fn check_out(&self, git: &Git, project: &Project, workspace: &Workspace, main: &Path) -> Result<()> {
        let Workspace { group, base_ref, .. } = workspace;
        let repository = &project.group.path;
        {
            let _turn = self.0.turns.at_project(&project.group.id).await;
            // An earlier attempt, or a folder that was deleted by hand, may still be on Git's record.
            git.remove_worktree(repository, &group.path).await?;
            match &workspace.origin {
                Some(origin) if git.has_branch(repository, &origin.branch).await? => {
                    git.add_worktree(repository, &group.path, &origin.branch, None).await?;
                }
                _ => {
                    let origin = git.choose_origin(repository, &group.name, base_ref.as_deref()).await?;
                    self.change_workspace(&group.id, |workspace| workspace.origin = Some(origin.clone()));
                    self.0.services.journal.settled().await?;
                    git.add_worktree(repository, &group.path, &origin.branch, Some(&origin.commit)).await?;
                }
            }
        }
        git.fill_worktree(repository, &group.path).await.context("its files cannot be checked out")?;
        for warning in git.copy_submodules(main, &group.path).await? {
            self.warn(&group.id, warning);
        }
        // Such a hook often needs what the set-up commands have yet to install.
        if let Err(why) = git.run_checkout_hook(repository, &group.path).await {
            self.warn(&group.id, format!("The post-checkout hook failed: {why:#}"));
        }
        Ok(())
    }

    /// Removes the folder and the branch of a checkout that did not finish. The caller has the workspace's turn.
    pub(super) async fn clear_partial_checkout(&self, id: &str) -> Result<()> {
        let workspace = self.workspace(None, id)?;
        let Some(origin) = workspace.origin.as_ref().filter(|_| workspace.is_partial()) else { return Ok(()) };
        let project = self.project(&workspace.project_id)?.group;
        let _turn = self.0.turns.at_project(&project.id).await;
        let git = self.git();
        git.remove_worktree(&project.path, &workspace.group.path).await?;
        git.remove_unused_branch(&project.path, &origin.branch, &origin.commit).await?;
        // Its name is free again, and may become someone else's.
        if !git.has_branch(&project.path, &origin.branch).await? {
            self.change_workspace(id, |workspace| workspace.origin = None);
        }
        Ok(())
    }

    /// Waits until set-up has ended, and returns the workspace's path.
    pub async fn ready(&self, id: &str) -> Refusable<PathBuf> {
        let is_made = |_: &()| !self.workspace(None, id).is_ok_and(|workspace| workspace.status == Stage::Initializing);
        // The sender lives as long as `self`, so the wait cannot fail.
        let _ = self.0.changes.subscribe().wait_for(is_made).await;
        let Workspace { group, status, error, .. } = self.workspace(None, id)?;
        let name = &group.name;
        match status {
            Stage::Ready => Ok(group.path),
            Stage::Failed => Err(Refusal::Impossible(format!(
                "The workspace {name} could not be made: {}",
                error.unwrap_or_default()
            ))),
            _ => Err(Refusal::Impossible(format!("The workspace {name} is archived."))),
        }
    }
}
