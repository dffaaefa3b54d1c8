//! Running a command to its end for its output, whatever its exit code.

use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use super::{Command, Spawner, Termination};

const KEPT: u64 = 1 << 20;
/// The pipes end with the tree, unless it handed them to a process outside.
pub const DRAIN_PATIENCE: Duration = Duration::from_millis(250);

/// The beginning of a stream, and whether there was more.
pub type Output = (Vec<u8>, bool);

pub struct Captured {
    pub end: Termination,
    pub has_timed_out: bool,
    pub stdout: Output,
    pub stderr: Output,
}

impl Spawner {
    /// All that the command started is gone when this returns. The error is a sentence.
    pub async fn capture(&self, label: &str, command: Command, limit: Duration) -> Result<Captured, String> {
        let (mut process, pipes) =
            self.spawn(label, command).map_err(|error| format!("The command could not start: {error}"))?;
        drop(pipes.stdin);
        process.started().await.map_err(|end| format!("The command {end}"))?;
        let (mut stdout, mut stderr, mut outcome) = Default::default();
        let run = async {
            let in_time = tokio::time::timeout(limit, process.ended()).await.ok();
            process.stop().await;
            let has_timed_out = in_time.is_none();
            outcome = Some((if let Some(end) = in_time { end } else { process.ended().await }, has_timed_out));
        };
        let mut read =
            Box::pin(async { _ = tokio::join!(keep(pipes.stdout, &mut stdout), keep(pipes.stderr, &mut stderr)) });
        match futures_util::future::select(Box::pin(run), &mut read).await {
            futures_util::future::Either::Left(((), read)) => drop(tokio::time::timeout(DRAIN_PATIENCE, read).await),
            futures_util::future::Either::Right(((), run)) => run.await,
        }
        drop(read);
        let (end, has_timed_out) = outcome.unwrap_or((Termination::KeeperLost, false));
        Ok(Captured { end, has_timed_out, stdout, stderr })
    }
}

async fn keep(mut pipe: pipe::Receiver, (bytes, is_cut): &mut Output) {
    let _ = (&mut pipe).take(KEPT).read_to_end(bytes).await;
    *is_cut = pipe.read_u8().await.is_ok();
    let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
}

/// Keeps the first `limit` bytes and reads the rest away, so that the writer never blocks.
pub async fn read_start(mut pipe: pipe::Receiver, limit: u64, kept: &mut Vec<u8>) {
    let _ = (&mut pipe).take(limit).read_to_end(kept).await;
    let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
}
