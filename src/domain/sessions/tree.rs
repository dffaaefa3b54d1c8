//! Subagents and whoever starts them.

use std::path::PathBuf;

use super::{Facts, Lineage, Row};
use crate::config::mode::Mode;
use crate::util::text;

/// Whoever starts subagents: a session, a workflow or an outside agent.
#[derive(Clone)]
pub struct Parent {
    /// What its children know it by.
    pub key: String,
    pub root: String,
    /// The session that it is, or on whose behalf it runs.
    pub session: Option<String>,
    pub workflow: Option<String>,
    pub depth: u8,
    pub mode: Mode,
    pub cwd: PathBuf,
}

impl Parent {
    /// A parent that is no session of ours.
    pub fn outsider(key: String, mode: Mode, cwd: PathBuf) -> Self {
        Self { root: key.clone(), key, session: None, workflow: None, depth: 0, mode, cwd }
    }

    pub fn of_session(row: &Row, facts: &Facts) -> Self {
        Self {
            key: row.id.clone(),
            root: facts.lineage.as_ref().map_or(&row.id, |lineage| &lineage.root).clone(),
            session: Some(row.id.clone()),
            workflow: None,
            depth: row.depth,
            mode: row.permission_mode,
            cwd: row.cwd.clone(),
        }
    }

    /// Makes a new session this parent's subagent.
    pub fn adopt(self, row: &mut Row, facts: &mut Facts, label: Option<&str>) {
        row.order_key = None;
        row.parent_session_id = self.session;
        row.workflow_id = self.workflow;
        row.depth = self.depth + 1;
        row.title = label.map(|label| text::shorten(&text::one_line(label), 200)).filter(|label| !label.is_empty());
        facts.lineage = Some(Lineage { owner: self.key, root: self.root, ceiling: row.permission_mode });
    }
}

/// What a new subagent is to do, and with what.
pub struct Assignment {
    pub task: String,
    pub label: Option<String>,
    pub provider: String,
    pub model: String,
    pub effort: String,
    pub is_read_only: bool,
    pub site: Site,
}

/// Where a subagent works.
pub enum Site {
    /// In its parent's folder.
    Parents,
    /// In the workspace with this id, which is made from the parent's `HEAD` unless an earlier try has made it.
    Worktree { id: String, name: String },
    /// In the workspace with this id.
    Workspace(String),
}

/// The sessions of a tree that are below `top`, parents before their children.
pub fn descendants<'a>(top: &str, tree: &'a [Row]) -> Vec<&'a Row> {
    let mut by_depth: Vec<_> = tree.iter().collect();
    by_depth.sort_by_key(|row| row.depth);
    let mut parents = std::collections::HashSet::from([top]);
    let mut below = Vec::new();
    for row in by_depth {
        if row.parent_session_id.as_deref().is_some_and(|parent| parents.contains(parent)) {
            parents.insert(&row.id);
            below.push(row);
        }
    }
    below
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descendants_leave_out_ancestors_and_cousins() {
        let row = |id: &str, parent: Option<&str>, depth| Row {
            id: id.into(),
            parent_session_id: parent.map(Into::into),
            depth,
            ..Row::default()
        };
        let tree = [
            row("grandchild", Some("child"), 2),
            row("top", None, 0),
            row("child", Some("top"), 1),
            row("cousin", Some("top"), 1),
        ];
        let below = |top| descendants(top, &tree).iter().map(|row| row.id.as_str()).collect::<Vec<_>>();
        assert_eq!(below("top"), ["child", "cousin", "grandchild"]);
        assert_eq!(below("child"), ["grandchild"]);
        assert!(below("cousin").is_empty());
    }
}
