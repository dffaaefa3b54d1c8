//! The project to which a folder's spend counts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::domain::projects::{Project, Workspace};
use crate::util::worktree;

pub struct ProjectFinder {
    home: PathBuf,
    /// The folder of each workspace's project. An archived workspace has no files left that would say so.
    by_workspace: HashMap<PathBuf, PathBuf>,
}

impl ProjectFinder {
    /// Projects and workspaces come with their ids.
    pub fn new(home: PathBuf, projects: Vec<(String, Project)>, workspaces: Vec<(String, Workspace)>) -> Self {
        let projects: HashMap<_, _> = projects.into_iter().collect();
        let with_project = |(_, workspace): (_, Workspace)| {
            Some((workspace.group.path, projects.get(&workspace.project_id)?.group.path.clone()))
        };
        Self { home, by_workspace: workspaces.into_iter().filter_map(with_project).collect() }
    }

    /// The top of its repository's main checkout, or else the folder itself.
    pub fn project_of(&self, folder: &Path) -> PathBuf {
        let folder = folder.ancestors().find_map(|above| self.by_workspace.get(above)).map_or(folder, PathBuf::as_path);
        // A home directory that is a repository, for its dot files, is not the project of all below it.
        let Some(top) = worktree::top(folder).filter(|top| top.is_absolute() && *top != self.home) else {
            return folder.to_owned();
        };
        let Some(git) = worktree::git_folders(top) else { return top.to_owned() };
        // A bare repository is often hidden in the project's folder, as `.git` is.
        let is_hidden = git.common.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        git.common.parent().filter(|_| is_hidden).unwrap_or(&git.common).to_owned()
    }
}
