//! `workspaces list`.

use std::path::Path;

use anyhow::Result;
use hyper::Method;

use crate::cli::client::Client;
use crate::cli::output::{self, DIM, PLAIN, Table, WARN};
use crate::cli::spend;
use crate::wire::projects::{Presence, Workspace, WorkspaceStatus};
use crate::wire::workspaces::{WorkspaceSummaries, WorkspaceSummary};

pub async fn run(client: &Client, all: bool, home: &Path, json: bool) -> Result<()> {
    let list: WorkspaceSummaries = client.ask(Method::GET, &format!("/workspaces?archived={all}")).await?;
    if json || list.workspaces.is_empty() {
        return output::report(json, &list, "There are no workspaces. `mainstay workspaces new NAME` makes one.");
    }
    let mut table = Table::new(&["NAME", "ID", "STATUS", "BRANCH", "SESSIONS", "COST", "AHEAD", "LINES", "PATH"]);
    for WorkspaceSummary { workspace, sessions, working, cost, changes, .. } in &list.workspaces {
        let folder = &workspace.folder;
        let status = status(workspace);
        let branch = folder.git.as_ref().and_then(|git| git.branch.clone());
        let ahead = changes.as_ref().map(|changes| changes.commits.to_string());
        let lines = changes.as_ref().map(|changes| format!("+{} -{}", changes.added, changes.removed));
        let known = |text: Option<String>| (PLAIN, text.unwrap_or_else(|| "-".into()));
        table.row([
            (PLAIN, folder.name.clone()),
            (DIM, folder.id.clone()),
            (output::tone(&status), status),
            known(branch),
            (PLAIN, if *working > 0 { format!("{sessions} ({working} working)") } else { sessions.to_string() }),
            known((*sessions > 0).then(|| spend::marked(*cost))),
            known(ahead),
            known(lines),
            (PLAIN, output::tilde(&folder.path.to_string_lossy(), home)),
        ]);
    }
    output::print(table.render(false))?;
    for WorkspaceSummary { workspace, .. } in &list.workspaces {
        let name = &workspace.folder.name;
        if let Some(error) = &workspace.error {
            output::aside(WARN, format!("{name}: {}", error.lines().next().unwrap_or_default()));
        } else if let Some(step) = workspace.setup_step.as_ref().filter(|_| workspace.folder.archived_at.is_none()) {
            output::aside(DIM, format!("{name}: {}", step.describe()));
        }
    }
    Ok(())
}

fn status(workspace: &Workspace) -> String {
    match workspace.status {
        WorkspaceStatus::Ready if workspace.folder.presence == Presence::Missing => "missing".into(),
        WorkspaceStatus::Archived if workspace.error.is_some() => "kept".into(),
        other => other.to_string(),
    }
}
