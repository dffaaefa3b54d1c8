//! The daemon's handle on a program that runs under a keeper.

use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::time::timeout;

use super::control::{self, Report, Termination};
use super::reaper::Keeper;

/// How long a keeper may take beyond the grace period before the daemon does its work for it.
pub(super) const KEEPER_PATIENCE: Duration = Duration::from_secs(2);
/// In bytes. Every child has a buffer of this size, and a longer report only takes more reads.
const USUAL_REPORT: usize = 256;

/// A program and all that it starts. Dropping this stops them.
pub struct Process {
    keeper: Keeper,
    /// The command, until [`Process::started`] sends it.
    unsent: Vec<u8>,
    reports: Lines<BufReader<OwnedReadHalf>>,
    requests: OwnedWriteHalf,
}

impl Process {
    pub(super) fn new(keeper: Keeper, socket: UnixStream, unsent: Vec<u8>) -> Self {
        let (reports, requests) = socket.into_split();
        Self { keeper, unsent, reports: BufReader::with_capacity(USUAL_REPORT, reports).lines(), requests }
    }

    pub fn keeper(&self) -> u32 {
        self.keeper.pid
    }

    /// Has the keeper run the program, and returns the program's pid.
    pub async fn started(&mut self) -> Result<u32, Termination> {
        let command = std::mem::take(&mut self.unsent);
        self.requests.write_all(&command).await.map_err(|_| Termination::KeeperLost)?;
        match self.report().await {
            Report::Started(pid) => Ok(pid),
            Report::Ended(end) => Err(end),
        }
    }

    /// Waits for the program itself to end. Its descendants may outlive it by a moment.
    pub async fn ended(&mut self) -> Termination {
        loop {
            if let Report::Ended(end) = self.report().await {
                return end;
            }
        }
    }

    /// Sends the tree SIGTERM, then SIGKILL after the grace period, and waits until it is gone.
    pub async fn stop(&mut self) {
        // A keeper that cannot be told has ended, or is killed below.
        let _ = self.requests.shutdown().await;
        self.wait_until_gone(control::GRACE + KEEPER_PATIENCE).await;
    }

    /// Sends the tree SIGKILL and waits until it is gone.
    pub async fn kill(&mut self) {
        // A keeper that cannot be told has ended, or is killed below.
        let _ = self.requests.try_write(b"\n");
        self.wait_until_gone(KEEPER_PATIENCE).await;
    }

    async fn wait_until_gone(&mut self, patience: Duration) {
        if timeout(patience, self.keeper.tree_gone()).await.is_ok() {
            return;
        }
        self.keeper.kill();
        if timeout(KEEPER_PATIENCE, self.keeper.tree_gone()).await.is_err() {
            tracing::warn!(
                keeper = self.keeper.pid,
                "a process has outlived SIGKILL; it is stuck in the kernel or is another user's"
            );
        }
    }

    async fn report(&mut self) -> Report {
        let line = self.reports.next_line().await.ok().flatten();
        line.and_then(|line| serde_json::from_str(&line).ok()).unwrap_or(Report::Ended(Termination::KeeperLost))
    }
}
