//! Getting a workspace's work back: what it has changed, and merging that.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::{Location, Projects};
use crate::domain::projects::git::changes::{Changes, Selection};
use crate::domain::projects::git::merge::{Forecast, Intent, Squash, named};
use crate::domain::projects::{Stage, Workspace};
use crate::util::refusal::{Refusable, Refusal, require};
use crate::wire::workspaces::{MergeObstacle, MergeRefusal, MergeRequest, Merged};

const LONGEST_MESSAGE: usize = 16 << 10;
const MOST_LISTED: usize = 1000;

/// A merge that was made, or what the caller can do something about.
pub type MergeOutcome = Result<Merged, MergeRefusal>;

/// One merge, once it is known what it is between.
struct Merge<'a> {
    projects: &'a Projects,
    workspace: &'a Workspace,
    repository: PathBuf,
    target: String,
    request: &'a MergeRequest,
}

impl Projects {
    /// The workspace, if Git can be run in its folder.
    async fn checked_out(&self, id: &str) -> Refusable<Workspace> {
        let workspace = self.workspace(None, id)?;
        let name = &workspace.group.name;
        let is_gone = workspace.group.archived_at.is_some() && !workspace.is_kept();
        require!(!is_gone, Impossible, "The workspace {name} is archived.");
        require!(!workspace.is_partial(), Impossible, "The workspace {name} has not been checked out.");
        require!(
            workspace.group.path.is_dir(),
            Impossible,
            "The folder of {name} is gone. `mainstay workspaces setup {id}` checks its branch out again."
        );
        self.git_folders(id).await.map_err(|why| Refusal::Impossible(format!("Cannot use {name}: {why:#}.")))?;
        Ok(workspace)
    }

    /// The branch that a workspace came from. One from before that was recorded goes by what its base names now.
    pub async fn target(&self, workspace: &Workspace) -> Result<Option<String>> {
        if let Some(origin) = &workspace.origin {
            return Ok(origin.target.clone());
        }
        let project = self.project(&workspace.project_id)?.group.path;
        self.git().branch_behind(&project, workspace.base_ref.as_deref()).await
    }

    async fn base(&self, workspace: &Workspace) -> Result<String> {
        let git = self.git();
        let start = match &workspace.origin {
            Some(origin) => origin.commit.clone(),
            None => {
                let project = self.project(&workspace.project_id)?.group.path;
                git.commit(&project, workspace.base_ref.as_deref().unwrap_or("HEAD")).await?
            }
        };
        let target = self.target(workspace).await?;
        let mut known = vec![start];
        if let Some(target) = &target {
            known.extend(self.squashed_into(workspace, target).await);
        }
        git.base(&workspace.group.path, target.as_deref(), known).await
    }

    /// The workspace's commit that a branch has taken in as a squash.
    async fn squashed_into(&self, workspace: &Workspace, branch: &str) -> Option<String> {
        let squash = workspace.squashed.as_ref()?;
        self.git().has_squash(&workspace.group.path, branch, squash).await.then(|| squash.source.clone())
    }

    pub async fn changes(&self, id: &str, selection: &Selection) -> Refusable<Changes> {
        let _place = self.0.readers.acquire().await.map_err(anyhow::Error::from)?;
        let workspace = self.checked_out(id).await?;
        let read = async { self.git().changes(&workspace.group.path, self.base(&workspace).await?, selection).await };
        let name = &workspace.group.name;
        read.await.map_err(|why| Refusal::Impossible(format!("Cannot read the changes of {name}: {why:#}")))
    }

    pub async fn merge(&self, id: &str, request: MergeRequest) -> Refusable<MergeOutcome> {
        let fits = |message: &String| {
            !message.trim().is_empty() && message.len() <= LONGEST_MESSAGE && !message.contains('\0')
        };
        require!(
            request.message.iter().all(fits),
            Invalid,
            "A message must have 1 to {LONGEST_MESSAGE} bytes, and no NUL."
        );
        let Workspace { group, status, .. } = self.workspace(None, id)?;
        require!(status != Stage::Initializing, Impossible, "The workspace {} is still being set up.", group.name);
        // In a task of its own, so that a caller that goes away cannot stop it half way.
        let projects = self.clone();
        let task = actix::spawn(async move { projects.merge_in_turn(&group.id, &request).await });
        task.await.map_err(anyhow::Error::from)?
    }

    async fn merge_in_turn(&self, id: &str, request: &MergeRequest) -> Refusable<MergeOutcome> {
        let _own_turn = self.0.turns.at_workspace(id).await;
        let workspace = &self.checked_out(id).await?;
        let project = self.project(&workspace.project_id)?.group;
        let _turn = self.0.turns.at_project(&project.id).await;
        let merge = async {
            self.settle_merges(&project.id)
                .await
                .context("an earlier merge was interrupted, and cannot be undone yet")?;
            let target = match &request.into {
                Some(branch) => branch.clone(),
                None => self.target(workspace).await?.context("it came from no branch. Name one with --into")?,
            };
            Merge { projects: self, workspace, repository: project.path, target, request }.run().await
        };
        let name = &workspace.group.name;
        merge.await.map_err(|why| Refusal::Impossible(format!("Cannot merge {name}: {why:#}")))
    }

    /// Finishes or undoes each merge in a project that was interrupted. The caller has the project's turn.
    /// Returns the files that could not be put back, since someone has changed them meanwhile.
    pub(super) async fn settle_merges(&self, project: &str) -> Result<Vec<PathBuf>> {
        let repository = self.project(project)?.group.path;
        let interrupted: Vec<_> = {
            let workspaces = &self.0.state.lock().workspaces;
            let own = workspaces.values().filter(|workspace| workspace.project_id == project);
            own.filter_map(|workspace| Some((workspace.group.id.clone(), workspace.merging.clone()?))).collect()
        };
        let mut left = Vec::new();
        for (id, intent) in interrupted {
            if intent.is_scratch {
                self.git().remove_worktree(&repository, &intent.checkout).await?;
            } else {
                left.extend(self.git().settle_merge(&intent).await?);
            }
            self.change_workspace(&id, |workspace| workspace.merging = None);
        }
        Ok(left)
    }
}

impl Merge<'_> {
    fn worktree(&self) -> &Path {
        &self.workspace.group.path
    }

    async fn run(self) -> Result<MergeOutcome> {
        let git = self.projects.git();
        let before = git.target_commit(&self.repository, &self.target).await?;
        let checkout = git.checkout_of(&self.repository, &self.target).await?;
        ensure!(checkout.as_deref() != Some(self.worktree()), "{} is its own branch", self.target);
        if let Some(checkout) = &checkout {
            self.require_usable(checkout).await?;
        }
        git.require_at_rest(self.worktree()).await?;

        let uncommitted = git.uncommitted(self.worktree()).await?;
        if !uncommitted.is_empty() {
            if !self.request.commit {
                return Ok(Err(self.refusal(MergeObstacle::Uncommitted, &uncommitted)));
            }
            // Tried with a draft first, so that a merge which cannot be made leaves the workspace as it was too.
            let draft = git.draft_commit(self.worktree(), &uncommitted).await?;
            if let Err(conflict) = self.plan(checkout.as_deref(), &before, &draft).await? {
                return Ok(Err(conflict));
            }
            let message = self.request.message.as_ref().unwrap_or(&self.workspace.group.name);
            git.commit_paths(self.worktree(), &uncommitted, message).await.context("its work cannot be committed")?;
        }

        let source = git.commit(self.worktree(), "HEAD").await?;
        let (commit, changed) = match self.plan(checkout.as_deref(), &before, &source).await? {
            Err(conflict) => return Ok(Err(conflict)),
            Ok(None) => (before, false),
            Ok(Some(intent)) => (self.carry_out(intent).await?, true),
        };
        if self.request.squash && self.projects.target(self.workspace).await?.is_none_or(|own| own == self.target) {
            let squash = Squash { source, result: commit.clone() };
            self.projects.change_workspace(&self.workspace.group.id, |workspace| workspace.squashed = Some(squash));
        }
        self.projects.refresh(&Location { project: self.workspace.project_id.clone(), workspace: None }).await?;
        self.projects.0.services.journal.settled().await?;
        Ok(Ok(Merged { into: self.target, commit, changed }))
    }

    async fn require_usable(&self, checkout: &Path) -> Result<()> {
        let shown = checkout.display();
        ensure!(
            checkout.is_dir(),
            "{} is checked out in {shown}, which is gone. Run `git worktree prune`",
            self.target
        );
        if let Some(other) = self.projects.known(checkout).and_then(|location| location.workspace) {
            self.projects.checked_out(&other).await?;
        }
        Ok(())
    }

    /// `None` if there is nothing to merge.
    async fn plan(
        &self,
        checkout: Option<&Path>,
        before: &str,
        source: &str,
    ) -> Result<Result<Option<Intent>, MergeRefusal>> {
        let git = self.projects.git();
        // Attributes, which may name a merge driver, are read where Git runs.
        let folder = checkout.unwrap_or(self.worktree());
        // Git would begin a second squash where the first began, and find conflicts with the first one's own lines.
        // So it is shown the target as if that had been a true merge, and then given the outcome to squash.
        let earlier = self.projects.squashed_into(self.workspace, &self.target).await.filter(|_| self.request.squash);
        let target = match &earlier {
            Some(earlier) => git.loose_commit(folder, &format!("{before}^{{tree}}"), &[before, earlier]).await?,
            None => before.to_owned(),
        };
        let tree = match git.forecast(folder, &target, source, self.request.squash).await? {
            Forecast::Nothing => return Ok(Ok(None)),
            Forecast::Conflicts(files) => return Ok(Err(self.refusal(MergeObstacle::Conflict, &files))),
            Forecast::Tree(tree) => tree,
        };
        let source =
            if earlier.is_some() { git.loose_commit(folder, &tree, &[before]).await? } else { source.to_owned() };
        let scratch = || self.worktree().with_file_name(format!(".merge-{}", self.workspace.group.id));
        let intent = Intent {
            checkout: checkout.map_or_else(scratch, Path::to_owned),
            is_scratch: checkout.is_none(),
            before: before.to_owned(),
            source,
            tree,
        };
        if !intent.is_scratch {
            git.require_room(&intent, self.request.squash).await?;
        }
        Ok(Ok(Some(intent)))
    }

    async fn message(&self) -> Result<String> {
        let git = self.projects.git();
        let name = &self.workspace.group.name;
        match &self.request.message {
            Some(message) if self.request.squash => Ok(message.clone()),
            None if self.request.squash => {
                git.squash_message(self.worktree(), &self.projects.base(self.workspace).await?, name).await
            }
            _ => Ok(match git.head(self.worktree()).await?.strip_prefix("refs/heads/") {
                Some(branch) => format!("Merge branch '{branch}'"),
                None => format!("Merge workspace '{name}'"),
            }),
        }
    }

    /// Returns the target's new commit.
    async fn carry_out(&self, intent: Intent) -> Result<String> {
        let Self { projects, workspace, repository, target, request } = self;
        let git = projects.git();
        let message = self.message().await?;
        projects.change_workspace(&workspace.group.id, |workspace| workspace.merging = Some(intent.clone()));
        let merge = async {
            projects.0.services.journal.settled().await?;
            if intent.is_scratch {
                git.add_worktree(repository, &intent.checkout, target, None).await?;
                git.fill_worktree(repository, &intent.checkout).await?;
            }
            git.merge(&intent, &message, request.squash).await
        };
        let merged = merge.await;
        let checkout = intent.checkout.display();
        match (merged, projects.settle_merges(&workspace.project_id).await) {
            // What is left to tidy stays on record, for the next merge or the next daemon.
            (Ok(commit), _) => Ok(commit),
            (Err(why), Ok(left)) if left.is_empty() => Err(why),
            (Err(why), Ok(left)) => {
                Err(anyhow!("{why:#}\nSomething else has changed {} in {checkout}, which is left so.", named(&left)))
            }
            (Err(why), Err(stuck)) => Err(anyhow!("{why:#}\nThe next merge will put {checkout} back, since {stuck:#}")),
        }
    }

    fn refusal(&self, reason: MergeObstacle, files: &[PathBuf]) -> MergeRefusal {
        let name = &self.workspace.group.name;
        let target = &self.target;
        let paths = named(files);
        let (error, prompt) = match reason {
            MergeObstacle::Uncommitted => (format!("{name} has uncommitted work, in {paths}."), None),
            MergeObstacle::Conflict => (
                format!("{name} conflicts with {target}, in {paths}. Nothing was changed."),
                Some(format!(
                    "The work in this worktree conflicts with the branch {target}, in {paths}. Commit anything that is \
                     uncommitted, merge {target} into this branch, resolve the conflicts so that the intent of both \
                     sides is kept, check the result, and commit it. Do not change {target} itself, and do not push."
                )),
            ),
        };
        let files = files.iter().take(MOST_LISTED).map(|path| path.to_string_lossy().into_owned()).collect();
        MergeRefusal { error, reason, files, prompt }
    }
}
