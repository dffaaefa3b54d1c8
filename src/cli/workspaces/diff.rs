//! `workspaces diff`.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use hyper::Method;

use crate::cli::client::{Client, encode};
use crate::cli::output::{self, BAD, BOLD, DIM, GOOD, PLAIN, Table, WARN};
use crate::cli::projects::{self, HasFolder};
use crate::domain::projects::git::changes::LARGEST_FILE;
use crate::util::text;
use crate::wire::workspaces::{ChangeTotals, Omission, WorkspaceDiff};

#[derive(clap::Args)]
pub struct Diff {
    /// Its id, name or path
    workspace: String,
    /// Only this file or folder, from the top of the workspace
    path: Option<String>,
    /// List the files, without their lines
    #[arg(long)]
    stat: bool,
}

pub async fn run(client: &Client, Diff { workspace, path, stat }: Diff, json: bool) -> Result<()> {
    let list = projects::list(client).await?;
    let mut route = format!("{}/diff?patch={}", projects::live_or_kept(&list, &workspace)?.route(), !stat);
    if let Some(path) = path {
        route += &format!("&path={}", encode(&path));
    }
    let diff: WorkspaceDiff = client.ask(Method::GET, &route).await?;
    if json {
        return output::json(&diff);
    }
    if diff.files.is_empty() {
        output::aside(DIM, "There are no changes.");
        return Ok(());
    }
    if stat { show_files(&diff) } else { show_patch(&diff) }
}

fn show_files(diff: &WorkspaceDiff) -> Result<()> {
    let mut table = Table::new(&["STATUS", "LINES", "PATH"]);
    for file in &diff.files {
        let lines = match file.omitted {
            Some(Omission::Binary) => "binary".to_owned(),
            Some(Omission::TooLarge) => "too large".to_owned(),
            None => format!("+{} -{}", file.added.unwrap_or_default(), file.removed.unwrap_or_default()),
        };
        let path = file.from.as_ref().map_or_else(|| file.path.clone(), |from| format!("{from} → {}", file.path));
        table.row([(DIM, output::word(file.status)), (PLAIN, lines), (PLAIN, path)]);
    }
    output::print(table.render(false))?;
    let ChangeTotals { files, added, removed, .. } = diff.totals;
    if files > diff.files.len() {
        output::say(format!("And {} more.", files - diff.files.len()))?;
    }
    output::say(format!("{files} changed since {}: +{added} -{removed}", text::head(&diff.base, 10)))
}

fn show_patch(diff: &WorkspaceDiff) -> Result<()> {
    if io::stdout().is_terminal() {
        output::print(coloured(&diff.patch))?;
    } else {
        // Unchanged, so that `git apply` can take it.
        match io::stdout().write_all(diff.patch.as_bytes()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            written => written?,
        }
    }
    for file in diff.files.iter().filter(|file| file.omitted == Some(Omission::TooLarge)) {
        let status = output::word(file.status);
        output::aside(
            WARN,
            format!("{} was {status}, and is not shown: it is over {}.", file.path, text::size(LARGEST_FILE)),
        );
    }
    if diff.patch_is_cut {
        output::aside(WARN, "The patch is too long, and ends here. Add --stat to list the files, or name a path.");
    }
    Ok(())
}

/// For a terminal, so characters that would act on it or hide text are spelled out.
fn coloured(patch: &str) -> String {
    let mut shown = String::with_capacity(patch.len());
    let mut is_in_heading = false;
    for line in patch.lines() {
        is_in_heading = line.starts_with("diff ") || is_in_heading && !line.starts_with('@');
        let style = match line.chars().next() {
            _ if is_in_heading => BOLD,
            Some('@') => DIM,
            Some('+') => GOOD,
            Some('-') => BAD,
            _ => PLAIN,
        };
        let pieces: Vec<_> = line.split('\t').map(text::reveal).collect();
        shown += &format!("{style}{}{style:#}\n", pieces.join("\t"));
    }
    shown
}
