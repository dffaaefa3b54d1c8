//! What `uninstall` cannot finish for the user: agents that are still open, and worktrees with work in them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use crate::agents::spool;
use crate::config::Places;
use crate::domain::projects::git::Git;
use crate::domain::projects::{Project, Workspace};
use crate::domain::sessions::Observed;
use crate::platform::Spawner;
use crate::store::Database;
use crate::store::documents::Collection;
use crate::util::text;

#[derive(Default)]
pub struct LooseEnds {
    /// Sessions in the user's own terminals.
    pub open_agents: Vec<Observed>,
    /// Every event that hooks have sent is accounted for, so `open_agents` lacks no session that has hooks.
    is_up_to_date: bool,
    /// A sentence for each. After a purge, nothing else says where they are.
    worktrees: BTreeSet<String>,
}

impl LooseEnds {
    pub async fn find(places: &Places) -> Result<Self> {
        let spool = places.spool();
        let is_up_to_date =
            !spool::current(&spool).exists() && spool::sealed(&spool).is_ok_and(|segments| segments.is_empty());
        if !places.database().exists() {
            return Ok(Self { is_up_to_date, ..Self::default() });
        }
        let database = Database::peek(&places.database())?;
        let worktrees = worktrees_with_work(&database).await?;
        // A database that no daemon of this version has opened has its sessions elsewhere.
        if !database.is_current()? {
            return Ok(Self { worktrees, ..Self::default() });
        }
        let mut open_agents = database.observed_unended()?;
        open_agents.retain(|Observed { observation, .. }| {
            observation.is_live() && !observation.has_lost_process() && observation.detached_launch().is_none()
        });
        Ok(Self { open_agents, is_up_to_date, worktrees })
    }

    /// `changed` are the kinds whose settings have just been changed, and `observed` those whose hooks were working.
    pub fn sentences(self, changed: &BTreeSet<String>, observed: &BTreeSet<String>) -> Vec<String> {
        let mut sentences = Vec::new();
        // A kind without hooks may have a session open that Mainstay has not heard of.
        let is_none_open = self.open_agents.is_empty() && self.is_up_to_date && changed.is_subset(observed);
        let kinds: BTreeSet<_> =
            changed.iter().chain(self.open_agents.iter().map(|session| &session.key.kind)).cloned().collect();
        if !is_none_open && !kinds.is_empty() {
            let kinds = Vec::from_iter(kinds).join(", ");
            sentences.push(format!(
                "Restart any open session of {kinds}: it keeps the hooks and servers that it began with."
            ));
        }
        let mut by_folder = BTreeMap::<_, Vec<_>>::new();
        for Observed { key, observation, .. } in &self.open_agents {
            if let Some(cwd) = &observation.cwd {
                by_folder.entry((&key.kind, cwd)).or_default().push(observation.process.map(|process| process.pid));
            }
        }
        sentences.extend(by_folder.into_iter().map(|((kind, cwd), pids)| open_in(kind, cwd, &pids)));
        sentences.extend(self.worktrees);
        sentences
    }
}

/// The sentence on one kind's sessions in one folder. `pids` has an item for each, and is shown if all are known.
fn open_in(kind: &str, cwd: &str, pids: &[Option<u32>]) -> String {
    let sessions = match pids.len() {
        1 => format!("A session of {kind} is"),
        count => format!("{count} sessions of {kind} are"),
    };
    let known: Option<BTreeSet<u32>> = pids.iter().copied().collect();
    let known: Vec<_> = known.iter().flatten().map(u32::to_string).collect();
    let processes = match known.as_slice() {
        [] => String::new(),
        [pid] => format!(" (pid {pid})"),
        pids => format!(" (pids {})", text::listed(pids, "and")),
    };
    format!("{sessions} open in {}{processes}.", text::one_line(cwd))
}

async fn worktrees_with_work(database: &Database) -> Result<BTreeSet<String>> {
    let projects: HashMap<String, Project> = database.documents(Collection::Projects)?.into_iter().collect();
    let git = Git::new(Spawner::install()?, std::env::vars_os().collect());
    let mut sentences = BTreeSet::new();
    for (_, workspace) in database.documents::<Workspace>(Collection::Workspaces)? {
        let path = &workspace.group.path;
        let Some(project) = projects.get(&workspace.project_id).filter(|_| path.is_dir()) else { continue };
        let checked = async {
            git.require_no_work(&project.group.path, path).await?;
            git.require_merged(&project.group.path, path).await
        };
        if let Err(why) = checked.await {
            sentences.insert(format!("Look at the worktree {}: {why:#}.", path.display()));
        }
    }
    Ok(sentences)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sessions_in_one_folder_are_counted_and_told_apart_by_their_processes() {
        for (pids, sentence) in [
            (&[None][..], "A session of claude is open in /shop."),
            (&[Some(7)], "A session of claude is open in /shop (pid 7)."),
            (&[Some(12), Some(7), Some(9)], "3 sessions of claude are open in /shop (pids 7, 9 and 12)."),
            (&[Some(7), None], "2 sessions of claude are open in /shop."),
        ] {
            assert_eq!(open_in("claude", "/shop", pids), sentence);
        }
    }
}
