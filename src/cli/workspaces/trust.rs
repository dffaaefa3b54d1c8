//! `workspaces trust`. What is trusted is the very reading of the file that the user is shown.

use anyhow::{Result, ensure};

use super::can_ask;
use crate::cli::client::Client;
use crate::cli::output::{self, PLAIN};
use crate::cli::projects;
use crate::util::text;
use crate::wire::workspaces::{ProjectSetup, SetupTrust};

const QUESTION: &str = "Trust this set-up?";

#[derive(clap::Args)]
pub struct Trust {
    /// Its id, name or path [default: the one that you are in]
    #[arg(long)]
    project: Option<String>,
    /// Do not ask. Needed without a terminal
    #[arg(short, long)]
    yes: bool,
    /// Withdraw trust instead
    #[arg(long)]
    revoke: bool,
}

pub async fn run(client: &Client, Trust { project, yes, revoke }: Trust, json: bool) -> Result<()> {
    let project = projects::project_id(client, project.as_deref(), &std::env::current_dir()?).await?;
    if revoke {
        return output::report(json, &decide(client, &project, None).await?, "The project's set-up is not trusted.");
    }
    let setup = read(client, &project).await?;
    ensure!(setup.fingerprint.is_some(), "{} has no set-up under [workspace]", setup.file.display());
    output::aside(PLAIN, describe(&setup));
    ensure!(yes || can_ask(json) && output::confirmed(QUESTION)?, "nothing was trusted; --yes trusts without asking");
    decide(client, &project, setup.fingerprint.clone()).await?;
    output::report(json, &ProjectSetup { trusted: true, ..setup }, "Trusted until it changes.")
}

/// Asks about a set-up that waits for trust. A file that cannot be read is for set-up itself to report.
pub async fn offer(client: &Client, project: &str) -> Result<()> {
    let Ok(setup) = read(client, project).await else { return Ok(()) };
    if setup.fingerprint.is_some() && !setup.trusted {
        output::aside(PLAIN, describe(&setup));
        if output::confirmed(QUESTION)? {
            decide(client, project, setup.fingerprint).await?;
        }
    }
    Ok(())
}

async fn read(client: &Client, project: &str) -> Result<ProjectSetup> {
    client.get(&format!("/projects/{project}/setup")).await
}

async fn decide(client: &Client, project: &str, fingerprint: Option<String>) -> Result<SetupTrust> {
    client.submit(&format!("/projects/{project}/setup/trust"), &SetupTrust { fingerprint }).await
}

fn describe(setup: &ProjectSetup) -> String {
    let mut lines = vec![format!("{} asks that each new workspace", setup.file.display())];
    for (verb, items) in [("copy", &setup.copy_files), ("run ", &setup.commands)] {
        for item in items.iter().flatten() {
            lines.push(format!("  {verb}  {}", text::reveal(item).replace('\n', "\n        ")));
        }
        if items.as_ref().is_some_and(Vec::is_empty) {
            lines.push(format!("  {verb}  nothing"));
        }
    }
    lines.push("Commands run with all your rights, on the files of the workspace's branch.".into());
    lines.join("\n")
}
