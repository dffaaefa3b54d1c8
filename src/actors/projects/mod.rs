//! The owner of projects and workspaces. Git runs in the background, and each outcome is a new version.

pub mod merging;
pub mod setup;
mod turns;
mod workspaces;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use anyhow::Result;
use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use super::events::About;
use super::{Services, blocking};
use crate::domain::projects::git::Git;
use crate::domain::projects::{self, Group, Presence, Project, Stage, Workspace};
use crate::store::documents::Collection;
use crate::util::refusal::{Refusable, Refusal, require};
use crate::util::{ids, time};
use crate::wire::events::{PROJECT_CREATED, PROJECT_UPDATED, WORKSPACE_CREATED, WORKSPACE_UPDATED};
use crate::wire::projects::{ProjectChanged, WorkspaceChanged};

const MOST_GROUPS: usize = 100_000;
/// How many workspaces have their changes read at once. Further ones wait their turn.
const READERS_AT_ONCE: usize = 4;
/// The same for set-ups, each of which may install or build a whole project.
const SETUPS_AT_ONCE: usize = 8;

#[derive(Clone)]
pub struct Projects(Arc<Shared>);

struct Shared {
    services: Services,
    state: Mutex<State>,
    changes: watch::Sender<()>,
    turns: turns::Turns,
    readers: Semaphore,
    setup_places: Semaphore,
    /// What stops each set-up that is under way, by its workspace's id.
    setups: Mutex<HashMap<String, CancellationToken>>,
    /// The ids of the workspaces in which plugins' commands run.
    occupied: Mutex<Vec<Weak<str>>>,
}

struct State {
    projects: IndexMap<String, Project>,
    workspaces: IndexMap<String, Workspace>,
}

/// A project, and perhaps a workspace of it.
#[derive(Clone)]
pub struct Location {
    pub project: String,
    pub workspace: Option<String>,
}

impl Location {
    fn of_project(project: &Project) -> Self {
        Self { project: project.group.id.clone(), workspace: None }
    }

    fn of_workspace(workspace: &Workspace) -> Self {
        Self { project: workspace.project_id.clone(), workspace: Some(workspace.group.id.clone()) }
    }
}

/// A refusal to register a folder, with the code that clients know it by.
pub type Coded = (&'static str, Refusal);

impl Projects {
    pub async fn load(services: Services) -> Result<Self> {
        let read = services.store.run(|database| {
            Ok((database.documents(Collection::Projects)?, database.documents(Collection::Workspaces)?))
        });
        let (projects, workspaces) = read.await?;
        let state = Mutex::new(State {
            projects: projects.into_iter().collect(),
            workspaces: workspaces.into_iter().collect(),
        });
        let this = Self(Arc::new(Shared {
            services,
            state,
            changes: watch::Sender::default(),
            turns: turns::Turns::default(),
            readers: Semaphore::new(READERS_AT_ONCE),
            setup_places: Semaphore::new(SETUPS_AT_ONCE),
            setups: Mutex::default(),
            occupied: Mutex::default(),
        }));
        this.recover();
        Ok(this)
    }

    fn git(&self) -> Git {
        Git::new(self.0.services.spawner.clone(), self.0.services.user_environment())
    }

    /// Archived ones too.
    pub fn all(&self) -> (Vec<Project>, Vec<Workspace>) {
        let state = self.0.state.lock();
        (state.projects.values().cloned().collect(), state.workspaces.values().cloned().collect())
    }

    pub fn project(&self, id: &str) -> Refusable<Project> {
        self.0.state.lock().projects.get(id).cloned().ok_or_else(|| Refusal::unknown("project", id))
    }

    /// With `project`, only one of that project's.
    pub fn workspace(&self, project: Option<&str>, id: &str) -> Refusable<Workspace> {
        let found = self.0.state.lock().workspaces.get(id).cloned();
        found
            .filter(|workspace| project.is_none_or(|project| workspace.project_id == project))
            .ok_or_else(|| Refusal::unknown("workspace", id))
    }

    pub fn group(&self, Location { project, workspace }: &Location) -> Refusable<Group> {
        Ok(match workspace {
            Some(workspace) => self.workspace(Some(project), workspace)?.group,
            None => self.project(project)?.group,
        })
    }

    fn put_project(&self, project: Project, mutation_id: Option<String>) -> Project {
        let services = &self.0.services;
        let id = project.group.id.clone();
        let stored = project.clone();
        let is_new = self.0.state.lock().projects.insert(id.clone(), project.clone()).is_none();
        services
            .journal
            .write(Box::new(move |database| database.save_document(Collection::Projects, &stored.group.id, &stored)));
        let data = ProjectChanged { project: (&project).into(), mutation_id };
        let event = if is_new { PROJECT_CREATED } else { PROJECT_UPDATED };
        let about = About { project_id: Some(&id), ..About::default() };
        services.events.publish_about(about, event, time::now(), |_| data);
        project
    }

    fn put_workspace(&self, workspace: Workspace, mutation_id: Option<String>) -> Workspace {
        let services = &self.0.services;
        let id = workspace.group.id.clone();
        let stored = workspace.clone();
        let is_new = self.0.state.lock().workspaces.insert(id.clone(), workspace.clone()).is_none();
        services
            .journal
            .write(Box::new(move |database| database.save_document(Collection::Workspaces, &stored.group.id, &stored)));
        let data = WorkspaceChanged { workspace: (&workspace).into(), mutation_id };
        let event = if is_new { WORKSPACE_CREATED } else { WORKSPACE_UPDATED };
        let about = About { project_id: Some(&workspace.project_id), workspace_id: Some(&id), ..About::default() };
        services.events.publish_about(about, event, time::now(), |_| data);
        self.0.changes.send_replace(());
        workspace
    }

    /// Makes a new version if `change` changed something.
    fn change_workspace(&self, id: &str, change: impl FnOnce(&mut Workspace)) {
        let Ok(before) = self.workspace(None, id) else { return };
        let mut after = before.clone();
        change(&mut after);
        if after != before {
            after.group.touch();
            self.put_workspace(after, None);
        }
    }

    /// `POST /projects`, which takes only the top of a Git repository.
    pub async fn register(&self, path: PathBuf, id: Option<String>) -> Result<Project, Coded> {
        let impossible = |code, what: &str| (code, Refusal::Impossible(format!("{} {what}.", path.display())));
        if !path.is_absolute() {
            return Err(("invalid_request", Refusal::invalid("path must be absolute.")));
        }
        if let Some(id) = &id {
            ids::check_chosen("projectId", id).map_err(|refusal| ("invalid_request", refusal))?;
        }
        let opened = async {
            let real = tokio::fs::canonicalize(&path).await?;
            tokio::fs::read_dir(&real).await.map(|_| real)
        };
        let real = opened.await.map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => {
                ("path_missing", Refusal::Unknown(format!("{} does not exist.", path.display())))
            }
            std::io::ErrorKind::NotADirectory => impossible("not_directory", "is not a folder"),
            std::io::ErrorKind::InvalidInput => ("invalid_request", Refusal::invalid("path must have no NUL.")),
            _ => ("path_inaccessible", Refusal::Forbidden(format!("{} cannot be read: {error}.", path.display()))),
        })?;
        match self.known(&real) {
            Some(Location { workspace: Some(_), .. }) => {
                let why = format!("{} is a workspace of another project.", path.display());
                return Err(("managed_workspace_unavailable", Refusal::Conflict(why)));
            }
            Some(_) => {}
            None => {
                let top = self.git().top_level(&real).await;
                let top = top
                    .map_err(|why| impossible("not_git_repository", &format!("is not in a Git repository ({why})")))?;
                if top != real {
                    return Err(impossible(
                        "not_git_top_level",
                        &format!("is inside a repository; add {}", top.display()),
                    ));
                }
            }
        }
        self.adopt(real, id).await.map_err(|refusal| ("project_id_conflict", refusal))
    }

    fn known(&self, root: &Path) -> Option<Location> {
        let state = self.0.state.lock();
        if let Some(workspace) = state.workspaces.values().rfind(|workspace| workspace.group.path == root) {
            return Some(Location::of_workspace(workspace));
        }
        state.projects.values().find(|project| project.group.path == root).map(Location::of_project)
    }

    /// The project at a real path, which is made if there is none.
    async fn adopt(&self, root: PathBuf, id: Option<String>) -> Refusable<Project> {
        let git = if self.known(&root).is_none() { self.git().position(&root).await } else { None };
        if let Some(known) = self.known(&root) {
            return self.project(&known.project);
        }
        let id = id.unwrap_or_else(ids::fresh);
        require!(self.project(&id).is_err(), Conflict, "Another project has the id {id:?}.");
        require!(root.to_str().is_some(), Invalid, "The folder's path is not UTF-8.");
        let name = root.file_name().unwrap_or(root.as_os_str()).to_string_lossy().into_owned();
        let storage_key = {
            let projects = &self.0.state.lock().projects;
            require!(projects.len() < MOST_GROUPS, Impossible, "There are {MOST_GROUPS} projects already.");
            let taken: std::collections::HashSet<_> = projects.values().map(|project| &project.storage_key).collect();
            projects::slugs(&name).find(|key| !taken.contains(key)).unwrap_or_default()
        };
        let project = Project {
            kind: if root == self.0.services.places.home { "home" } else { "regular" }.into(),
            name_source: "folder".into(),
            storage_key,
            worktree_support: if projects::is_repository(&root) { "supported" } else { "unsupported" }.into(),
            trusted_setup: None,
            group: Group { git, ..Group::new(id, name, root.clone(), Presence::of(&root)) },
        };
        Ok(self.put_project(project, None))
    }

    /// Where a session in this folder belongs. `id` names the project if one has to be made.
    pub async fn locate(&self, cwd: PathBuf, id: Option<String>) -> Refusable<Location> {
        let root = blocking(move || Ok(projects::root_of(&cwd).to_owned())).await?;
        if let Some(location) = self.known(&root) {
            return Ok(location);
        }
        let id = id.filter(|id| self.project(id).is_err());
        if let Some(id) = &id {
            ids::check_chosen("projectId", id)?;
        }
        Ok(Location::of_project(&self.adopt(root, id).await?))
    }

    /// Fails with a conflict if `version` is not the current one.
    pub fn rename(&self, location: &Location, name: &str, version: u64, mutation_id: Option<String>) -> Refusable {
        let mut group = self.group(location)?;
        let name = projects::check_name(name)?;
        // A client repeats a rename whose answer it lost.
        if mutation_id.is_some() && group.version != version && group.name == name {
            return Ok(());
        }
        require!(
            group.version == version,
            Conflict,
            "It has changed since version {version}, and is at version {} now.",
            group.version
        );
        group.name = name;
        group.touch();
        if let Some(id) = &location.workspace {
            self.put_workspace(Workspace { group, ..self.workspace(None, id)? }, mutation_id);
        } else {
            self.put_project(
                Project { group, name_source: "user".into(), ..self.project(&location.project)? },
                mutation_id,
            );
        }
        Ok(())
    }

    /// What is checked out in a folder, as the base for a workspace: its branch, or else its commit.
    pub async fn head(&self, folder: &Path) -> Option<String> {
        self.git().head(folder).await.ok()
    }

    /// Looks at the folder and its branch again.
    pub async fn refresh(&self, location: &Location) -> Refusable {
        let path = self.group(location)?.path;
        let is_astray = async |id| self.git_folders(id).await.is_err();
        let git = match &location.workspace {
            Some(id) if is_astray(id).await => None,
            _ => self.git().position(&path).await,
        };
        let presence = Presence::of(&path);
        match &location.workspace {
            Some(id) => self.change_workspace(id, |workspace| {
                workspace.group.git = git;
                workspace.group.presence = presence;
            }),
            None => {
                let mut project = self.project(&location.project)?;
                if project.group.git != git || project.group.presence != presence {
                    project.worktree_support = if git.is_some() { "supported" } else { "unsupported" }.into();
                    project.group.git = git;
                    project.group.presence = presence;
                    project.group.touch();
                    self.put_project(project, None);
                }
            }
        }
        Ok(())
    }

    /// Refreshes those whose folders have gone or come back.
    pub async fn check_presence(&self) -> Result<()> {
        let (projects, workspaces) = self.all();
        let changed = blocking(move || {
            let has_changed = |group: &Group| group.presence != Presence::of(&group.path);
            let is_at_rest =
                |workspace: &Workspace| matches!(workspace.status, Stage::Ready | Stage::Failed) || workspace.is_kept();
            let projects = projects.iter().filter(|project| has_changed(&project.group));
            let workspaces =
                workspaces.iter().filter(|workspace| is_at_rest(workspace) && has_changed(&workspace.group));
            Ok(projects.map(Location::of_project).chain(workspaces.map(Location::of_workspace)).collect::<Vec<_>>())
        });
        for location in changed.await? {
            self.refresh(&location).await?;
        }
        Ok(())
    }
}
