//! Running a command whose output is taken as it comes, and which is given time to tidy up if it has to end early.

use std::ops::ControlFlow;
use std::pin::pin;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;
use tokio_util::codec::{BytesCodec, FramedRead};

use super::log::Source;
use super::spawner::Pipes;
use super::{Command, DRAIN_PATIENCE, Spawner, Termination};

impl Spawner {
    /// Returns how the command ended, or `None` if `stop` completed or `take` broke off first. The command then gets
    /// SIGTERM before SIGKILL. Either way, all that it started is gone when this returns.
    pub async fn stream(
        &self,
        label: &str,
        command: Command,
        input: &[u8],
        stop: impl Future<Output = ()>,
        mut take: impl FnMut(Source, &[u8]) -> ControlFlow<()>,
    ) -> Option<Termination> {
        let (mut process, Pipes { mut stdin, stdout, stderr }) = match self.spawn(label, command) {
            Ok(spawned) => spawned,
            Err(error) => return Some(Termination::NotStarted(error.to_string())),
        };
        if let Err(end) = process.started().await {
            return Some(end);
        }
        // A pipe that fails has ended, and the program's exit says how things went.
        let pieces = |pipe, source| {
            FramedRead::new(pipe, BytesCodec::new())
                .map(move |piece| (source, piece.map(Bytes::from).unwrap_or_default()))
        };
        let mut output = stream::select(pieces(stdout, Source::Stdout), pieces(stderr, Source::Stderr));
        // A program is free to end without reading its input.
        let mut write = pin!(async move { stdin.write_all(input).await.is_ok() });
        let mut stop = pin!(stop);
        let mut is_writing = true;
        let end = loop {
            tokio::select! {
                Some((source, piece)) = output.next() => {
                    if take(source, &piece).is_break() {
                        break None;
                    }
                }
                _ = &mut write, if is_writing => is_writing = false,
                end = process.ended() => break Some(end),
                () = &mut stop => break None,
            }
        };
        process.stop().await;
        let end = end?;
        while let Ok(Some((source, piece))) = timeout(DRAIN_PATIENCE, output.next()).await {
            take(source, &piece).continue_value()?;
        }
        Some(end)
    }
}
