//! Finding out what has to be done about sessions. All of it runs on a reader.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::generation::Surroundings;
use crate::actors::projects::Projects;
use crate::config::{Config, Places};
use crate::domain::happy::{self, Duty, Mirror, Tree};
use crate::domain::sessions::Row;
use crate::store::Database;
use crate::util::time::{self, Millis};

/// Reads sessions as the settings of one moment let the phone see them.
pub struct Surveyor {
    config: Arc<Config>,
    places: Arc<Places>,
    projects: Projects,
}

/// One session at the top of a tree.
pub struct Found {
    pub id: String,
    pub duty: Duty,
    /// The relay lacks something of it.
    pub is_behind: bool,
    pub is_running: bool,
    pub changed_at: Millis,
}

impl Surveyor {
    pub fn new(Surroundings { services, projects, .. }: &Surroundings) -> Self {
        Self { config: services.config(), places: services.places.clone(), projects: projects.clone() }
    }

    fn is_left_out(&self, row: &Row) -> bool {
        let excludes = |path| self.config.settings.happy.excludes(path, &self.places.home);
        // A workspace is not below its project.
        let project = self.projects.project(&row.project_id).map(|project| project.group.path);
        excludes(&row.cwd) || project.as_ref().is_ok_and(|path| excludes(path))
    }

    /// `None` for a session that is gone or left out.
    pub fn tree(&self, database: &Database, id: &str, mirror: Option<&Mirror>) -> Result<Option<Tree>> {
        let tree = database.tree(id, mirror.map(|mirror| &mirror.sent))?;
        let Some(mut tree) = tree.filter(|tree| !self.is_left_out(&tree.top.row)) else { return Ok(None) };
        tree.subagents.retain(|subagent| !self.is_left_out(&subagent.row));
        Ok(Some(tree))
    }

    /// The trees that these sessions are in, each once.
    pub fn survey(&self, database: &Database, sessions: impl IntoIterator<Item = String>) -> Result<Vec<Found>> {
        let tops: BTreeSet<_> = sessions.into_iter().map(|id| database.top_of(&id)).collect::<Result<_>>()?;
        let mut found = Vec::new();
        for id in tops {
            let mirror = database.mirror(&id)?;
            let tree = self.tree(database, &id, mirror.as_ref())?;
            let duty = happy::duty(tree.as_ref(), mirror.as_ref(), time::now());
            let is_current = tree.as_ref().zip(mirror).is_some_and(|(tree, mirror)| !tree.is_ahead_of(&mirror.sent));
            found.push(Found {
                id,
                duty,
                is_behind: duty != Duty::Follow || !is_current,
                is_running: tree.as_ref().is_some_and(Tree::is_running),
                changed_at: tree.as_ref().map_or(0, Tree::changed_at),
            });
        }
        Ok(found)
    }
}
