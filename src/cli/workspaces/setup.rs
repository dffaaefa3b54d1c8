//! Making a workspace, and setting one up again.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::{can_ask, discard, see_through, trust};
use crate::cli::client::Client;
use crate::cli::output::{self, DIM, WARN};
use crate::cli::projects::{self, HasFolder};
use crate::domain::projects::setup::Step;
use crate::domain::projects::slugs;
use crate::util::{branch, ids, text};
use crate::wire::Empty;
use crate::wire::projects::{NewWorkspace, Workspace, WorkspaceAnswer, WorkspaceStatus};

/// How much of a task names its workspace.
const NAME_WORDS: usize = 5;
const NAME_LENGTH: usize = 40;

#[derive(clap::Args)]
pub struct New {
    name: String,
    /// Begin at this commit or branch [default: HEAD]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Its id, name or path [default: the one that you are in]
    #[arg(long)]
    project: Option<String>,
}

pub async fn new(client: &Client, New { name, base, project }: New, json: bool) -> Result<()> {
    let project = projects::project_id(client, project.as_deref(), &std::env::current_dir()?).await?;
    let workspace = make(client, &project, name, base, json).await?;
    // One that has no folder has nothing to look into, and would make its name ambiguous after the next try.
    if workspace.status == WorkspaceStatus::Failed && workspace.setup_step == Some(Step::Checkout) {
        discard(client, &workspace).await?;
        bail!("cannot make the workspace: {}", workspace.error.unwrap_or_default());
    }
    report(workspace, json)
}

pub async fn again(client: &Client, word: &str, json: bool) -> Result<()> {
    let list = projects::list(client).await?;
    let workspace = projects::live_workspace(&list, word)?;
    if can_ask(json) {
        trust::offer(client, &workspace.project_id).await?;
    }
    let workspace = see_through(client, &format!("{}/setup", workspace.route()), &Empty {}).await?;
    warn(&workspace);
    report(workspace, json)
}

/// A workspace that is ready, from what is checked out in a folder. If set-up fails, nothing is left of it.
pub async fn make_for_task(
    client: &Client,
    folder: &Path,
    name: Option<String>,
    task: &str,
    json: bool,
) -> Result<Workspace> {
    let folder = folder.canonicalize().with_context(|| format!("cannot open {}", folder.display()))?;
    let project = projects::project_id(client, None, &folder).await?;
    let is_in_workspace = projects::workspace_around(&projects::list(client).await?, &folder).is_some();
    let base = if is_in_workspace { branch::of(&folder) } else { None };
    let name = name.unwrap_or_else(|| name_for(task));
    let workspace = make(client, &project, name, base, json).await?;
    if workspace.status != WorkspaceStatus::Ready {
        discard(client, &workspace).await?;
        bail!("cannot make the workspace: {}", workspace.error.as_deref().unwrap_or("it was archived"));
    }
    Ok(workspace)
}

pub fn say_where_the_work_is(Workspace { folder, .. }: &Workspace) {
    let id = &folder.id;
    let path = folder.path.display();
    output::aside(DIM, format!("The work is in {path}. Next: `mainstay workspaces diff {id}`, and then `merge`."));
}

/// The first words of a task, in a form that needs no quotes.
fn name_for(task: &str) -> String {
    let words: Vec<_> = task.split_whitespace().take(NAME_WORDS).collect();
    slugs(&text::shorten(&words.join(" "), NAME_LENGTH)).next().unwrap_or_default()
}

/// Ctrl-C ends set-up, and leaves no branch or folder.
async fn make(client: &Client, project: &str, name: String, base_ref: Option<String>, json: bool) -> Result<Workspace> {
    if can_ask(json) {
        trust::offer(client, project).await?;
    }
    let id = ids::fresh();
    let new = NewWorkspace { id: Some(id.clone()), name, base_ref };
    let route = format!("/projects/{project}/workspaces");
    tokio::select! {
        made = see_through(client, &route, &new) => return made.inspect(warn),
        interrupted = tokio::signal::ctrl_c() => interrupted?,
    }
    if let Some(begun) = projects::list(client).await?.workspaces.iter().find(|other| other.folder.id == id) {
        discard(client, begun).await?;
    }
    bail!("cancelled. No workspace was made")
}

fn warn(workspace: &Workspace) {
    for warning in workspace.warnings.iter().flatten() {
        output::aside(WARN, warning);
    }
}

fn report(workspace: Workspace, json: bool) -> Result<()> {
    let path = workspace.folder.path.to_string_lossy().into_owned();
    match (workspace.status, &workspace.error) {
        (WorkspaceStatus::Ready, _) => output::report(json, &WorkspaceAnswer { workspace }, path),
        (WorkspaceStatus::Failed, Some(why)) => {
            let id = &workspace.folder.id;
            bail!("set-up failed in {path}: {why}\nMend the cause, and run `mainstay workspaces setup {id}`")
        }
        _ => bail!("the workspace was archived before it was ready"),
    }
}
