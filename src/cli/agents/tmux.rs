//! `agents attach` for an agent that runs in tmux: this terminal goes to its pane.

use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::domain::sessions::pane::{self, Pane};
use crate::platform::tree;
use crate::util::text;

const PATIENCE: Duration = Duration::from_secs(5);

/// `agent` is the agent's process, if that is known.
pub async fn go_to(pane: &Pane, agent: Option<u32>) -> Result<()> {
    require_agent_in(pane, agent).await?;
    if Pane::own().is_some_and(|own| own.server_pid == pane.server_pid) {
        return ask(pane, &["switch-client", "-t", &pane.pane]).await.map(drop);
    }
    ensure!(
        io::stdin().is_terminal(),
        "that agent is in tmux's pane {}, and it takes a terminal to go there",
        pane.pane
    );
    let mut attach = tmux(pane, &["attach-session", "-t", &pane.pane]);
    // From inside another server, tmux would refuse to nest.
    for name in pane::VARIABLES {
        attach.env_remove(name);
    }
    Err(attach.exec()).context("cannot run tmux")
}

/// The variables that name a pane also reach programs that have left it, such as an editor that was opened from there.
async fn require_agent_in(pane: &Pane, agent: Option<u32>) -> Result<()> {
    let answer = ask(pane, &["display-message", "-p", "-t", &pane.pane, "#{pid} #{pane_pid}"]).await?;
    let pids: Vec<u32> = answer.split_whitespace().flat_map(str::parse).collect();
    let is_above_agent = |pid| agent.is_none_or(|agent| tree::ancestors(agent).is_some_and(|all| all.contains(&pid)));
    ensure!(
        matches!(pids[..], [server, shell] if server == pane.server_pid && is_above_agent(shell)),
        "that agent was started from tmux's pane {}, but does not run there",
        pane.pane
    );
    Ok(())
}

async fn ask(pane: &Pane, arguments: &[&str]) -> Result<String> {
    let mut command = tokio::process::Command::from(tmux(pane, arguments));
    let output = tokio::time::timeout(PATIENCE, command.kill_on_drop(true).output()).await;
    let output = output.ok().context("tmux does not answer")?.context("cannot run tmux")?;
    let complaint = text::one_line(&String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "cannot go to tmux's pane {}: {complaint}", pane.pane);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn tmux(pane: &Pane, arguments: &[&str]) -> Command {
    let mut command = Command::new("tmux");
    command.args(["-S", &pane.socket]).args(arguments);
    command
}
