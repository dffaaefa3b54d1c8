//! The `projects` commands, and finding the project or workspace that a word names.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::client::{Client, absolute};
use super::launch;
use super::output::{self, DIM, PLAIN, Table};
use crate::config::Places;
use crate::domain::projects::root_of;
use crate::wire::projects::{
    Folder, NewProject, Presence, Project, ProjectAnswer, ProjectList, Rename, Workspace, WorkspaceAnswer,
};

#[derive(clap::Subcommand)]
pub enum Projects {
    /// Show the projects
    List,
    /// Register a Git repository
    Add {
        #[arg(default_value = ".")]
        path: PathBuf,
    },
    /// Change the name that a project is shown under
    Rename {
        /// Its id, name or path
        project: String,
        name: String,
    },
}

/// A project or a workspace.
pub trait HasFolder {
    const NOUN: &str;
    /// What the daemon answers a change with.
    type Answer: Serialize + DeserializeOwned;

    fn folder(&self) -> &Folder;
    fn route(&self) -> String;
}

impl HasFolder for Project {
    const NOUN: &str = "project";
    type Answer = ProjectAnswer;

    fn folder(&self) -> &Folder {
        &self.folder
    }

    fn route(&self) -> String {
        format!("/projects/{}", self.folder.id)
    }
}

impl HasFolder for Workspace {
    const NOUN: &str = "workspace";
    type Answer = WorkspaceAnswer;

    fn folder(&self) -> &Folder {
        &self.folder
    }

    fn route(&self) -> String {
        format!("/projects/{}/workspaces/{}", self.project_id, self.folder.id)
    }
}

/// The one with this id; or else the only one with this name, or whose id begins with the word.
/// Last comes the one at this path, in any spelling.
pub fn find<'a, T: HasFolder>(word: &str, items: impl IntoIterator<Item = &'a T>) -> Result<&'a T> {
    let items = Vec::from_iter(items);
    let matching = |matches: &dyn Fn(&Folder) -> bool| {
        let found: Vec<_> = items.iter().copied().filter(|item| matches(item.folder())).collect();
        (!found.is_empty()).then_some(found)
    };
    let named = matching(&|folder| folder.id == word)
        .or_else(|| matching(&|folder| folder.name == word))
        .or_else(|| matching(&|folder| !word.is_empty() && folder.id.starts_with(word)))
        .unwrap_or_default();
    if let [only] = named[..] {
        return Ok(only);
    }
    if let Ok(path) = Path::new(word).canonicalize()
        && let Some(item) = items.iter().find(|item| item.folder().path == path)
    {
        return Ok(item);
    }
    let noun = T::NOUN;
    match named[..] {
        [a, b, ..] => bail!("{word:?} could mean the {noun} {} or {}. Give the whole id", a.folder().id, b.folder().id),
        _ => bail!("there is no {noun} {word:?}. `mainstay {noun}s list` shows them"),
    }
}

pub async fn list(client: &Client) -> Result<ProjectList> {
    client.get("/projects").await
}

fn is_live(workspace: &Workspace) -> bool {
    workspace.folder.archived_at.is_none()
}

pub fn live_workspace<'a>(list: &'a ProjectList, word: &str) -> Result<&'a Workspace> {
    find(word, list.workspaces.iter().filter(|workspace| is_live(workspace)))
}

/// An archived one whose folder was kept can be named too, by a word that means no live workspace.
pub fn live_or_kept<'a>(list: &'a ProjectList, word: &str) -> Result<&'a Workspace> {
    let candidates = list.workspaces.iter().filter(|workspace| is_live(workspace) || workspace.error.is_some());
    live_workspace(list, word).or_else(|error| find(word, candidates).or(Err(error)))
}

pub async fn rename<T: HasFolder>(client: &Client, item: &T, name: String, json: bool) -> Result<()> {
    let folder = item.folder();
    let done = format!("Renamed {} to {}.", folder.name, name.trim());
    let answer: T::Answer = client.patch(&item.route(), folder.version, &Rename { name }).await?;
    output::report(json, &answer, done)
}

fn show(projects: &[Project], home: &Path) -> Result<()> {
    let mut table = Table::new(&["NAME", "ID", "STATUS", "BRANCH", "PATH"]);
    for Project { folder, .. } in projects {
        let status = if folder.presence == Presence::Missing { "missing" } else { "ready" };
        let branch = folder.git.as_ref().and_then(|git| git.branch.as_deref());
        table.row([
            (PLAIN, folder.name.clone()),
            (DIM, folder.id.clone()),
            (output::tone(status), status.to_owned()),
            (PLAIN, branch.unwrap_or("-").to_owned()),
            (PLAIN, output::tilde(&folder.path.to_string_lossy(), home)),
        ]);
    }
    output::print(table.render(false))
}

async fn register(client: &Client, path: String) -> Result<ProjectAnswer> {
    client.submit("/projects", &NewProject { path: path.into(), project_id: None }).await
}

pub async fn projects(places: &Places, command: Projects, json: bool) -> Result<()> {
    let client = &launch::daemon(places)?;
    match command {
        Projects::List => {
            let projects = list(client).await?.projects;
            if json || projects.is_empty() {
                let none = "There are no projects. Run `mainstay projects add` in a repository.";
                return output::report(json, &json!({"projects": projects}), none);
            }
            show(&projects, &places.home)
        }
        Projects::Add { path } => {
            let answer = register(client, absolute(&path)?).await?;
            output::report(json, &answer, format!("{} is a project.", answer.project.folder.path.display()))
        }
        Projects::Rename { project, name } => {
            rename(client, find(&project, &list(client).await?.projects)?, name, json).await
        }
    }
}

/// The project that a word names. Without one, the project that a folder is in, or is in a workspace of.
pub async fn project_id(client: &Client, word: Option<&str>, folder: &Path) -> Result<String> {
    let list = list(client).await?;
    if let Some(word) = word {
        return Ok(find(word, &list.projects)?.folder.id.clone());
    }
    match workspace_around(&list, folder) {
        Some(workspace) => Ok(workspace.project_id.clone()),
        None => Ok(register(client, absolute(root_of(folder))?).await?.project.folder.id),
    }
}

/// `folder` is a real path.
pub fn workspace_around<'a>(list: &'a ProjectList, folder: &Path) -> Option<&'a Workspace> {
    let root = root_of(folder);
    list.workspaces.iter().rfind(|workspace| workspace.folder.path == root)
}
