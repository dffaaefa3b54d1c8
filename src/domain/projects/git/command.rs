//! Running Git.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use tokio_util::sync::CancellationToken;

use crate::domain::projects::tail::Tail;
use crate::platform::log::Source;
use crate::platform::{self, Command, Environment, Spawner, Termination};
use crate::util::{text, time};

/// A checkout of a large repository, with its hooks and filters, takes minutes.
const TIMEOUT: Duration = Duration::from_secs(600);
/// Enough to list the index of half a million files.
const OUTPUT_LIMIT: usize = 64 << 20;
/// An editor's `git status` locks the index for a moment, and Git gives up at once on a lock.
const LOCK_PATIENCE: Duration = Duration::from_secs(3);
const LOCK_PAUSE: Duration = Duration::from_millis(50);
/// They would send git to another repository than the one in the folder.
const REDIRECTS: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];
/// What Git leaves running in the background is killed when Git ends, and would leave its locks behind.
const NO_UPKEEP: [&str; 2] = ["gc.auto=0", "maintenance.auto=false"];

#[derive(Clone)]
pub struct Git {
    spawner: Spawner,
    environment: Environment,
    settings: Vec<String>,
    cancel: CancellationToken,
}

/// What a command has printed.
pub(super) struct Printed {
    /// `None` if it was stopped for printing too much.
    pub end: Option<Termination>,
    pub stdout: Vec<u8>,
    stderr: Tail,
}

impl Printed {
    pub fn code(&self) -> Option<i32> {
        self.end.as_ref()?.code()
    }

    fn has_met_locked_index(&self) -> bool {
        self.code() == Some(128) && self.stderr.text().contains("index.lock': File exists")
    }

    pub fn success(self) -> Result<Vec<u8>> {
        let Some(end) = self.end else { bail!("git printed more than {}", text::size(self.stdout.len() as u64)) };
        match (end, self.stderr.text()) {
            (Termination::Code(0), _) => Ok(self.stdout),
            (end, complaint) if complaint.is_empty() => bail!("git {end}"),
            (end, complaint) => bail!("git {end}: {complaint}"),
        }
    }
}

impl Git {
    pub fn new(spawner: Spawner, mut environment: Environment) -> Self {
        environment.retain(|name, _| !REDIRECTS.iter().any(|redirect| name == redirect));
        let git = Self { spawner, environment, settings: NO_UPKEEP.map(Into::into).into(), cancel: Default::default() };
        git.with_variable("GIT_TERMINAL_PROMPT", "0").with_variable("LANGUAGE", "en")
    }

    /// Its commands are stopped, and fail, once the token is cancelled.
    pub fn until(self, cancel: CancellationToken) -> Self {
        Self { cancel, ..self }
    }

    fn with_variable(mut self, name: &str, value: impl Into<std::ffi::OsString>) -> Self {
        self.environment.insert(name.into(), value.into());
        self
    }

    pub(super) fn with_setting(&self, setting: &str) -> Self {
        let mut git = self.clone();
        git.settings.push(setting.to_owned());
        git
    }

    /// For looking at a checkout in which others work: it takes no lock that it can do without, and runs no hook.
    pub(super) fn quietly(&self) -> Self {
        self.with_setting("core.hooksPath=/dev/null").with_variable("GIT_OPTIONAL_LOCKS", "0")
    }

    /// With this file in place of the checkout's own index.
    pub(super) fn on_index(&self, index: &Path) -> Self {
        self.quietly().with_setting("core.splitIndex=false").with_variable("GIT_INDEX_FILE", index)
    }

    /// Whatever its exit code. It is stopped when it has printed more than `limit` bytes.
    pub(super) async fn attempt(
        &self,
        folder: &Path,
        arguments: &[&str],
        input: &[u8],
        limit: usize,
    ) -> Result<Printed> {
        ensure!(!self.cancel.is_cancelled(), "it was cancelled");
        let git =
            platform::search_program("git", &self.environment, Path::new("/")).await.map_err(|why| anyhow!(why))?;
        let settings = self.settings.iter().flat_map(|setting| ["-c", setting]);
        let command = Command::new(git, self.environment.clone(), folder).arguments(settings).arguments(arguments);
        let mut stdout = Vec::new();
        let mut stderr = Tail::default();
        let take = |source, piece: &[u8]| {
            if source == Source::Stdout {
                stdout.extend_from_slice(piece)
            } else {
                stderr.add(piece)
            }
            if stdout.len() > limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let stop = async {
            self.cancel.run_until_cancelled(tokio::time::sleep(TIMEOUT)).await;
        };
        let end = self.spawner.stream("git", command, input, stop, take).await;
        if end.is_none() && stdout.len() <= limit {
            ensure!(!self.cancel.is_cancelled(), "it was cancelled");
            bail!("git did not finish within {}", time::seconds(TIMEOUT));
        }
        stdout.truncate(limit);
        Ok(Printed { end, stdout, stderr })
    }

    /// The output of a command that must succeed. Paths in it need not be UTF-8.
    pub(super) async fn pipe(&self, folder: &Path, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.attempt(folder, arguments, input, OUTPUT_LIMIT).await?.success()
    }

    /// For a command that locks a checkout's own index before it does anything. It waits for another Git to finish.
    pub(super) async fn write_index(&self, folder: &Path, arguments: &[&str], input: &[u8]) -> Result<()> {
        let began = Instant::now();
        loop {
            let printed = self.attempt(folder, arguments, input, OUTPUT_LIMIT).await?;
            if !printed.has_met_locked_index() || began.elapsed() >= LOCK_PATIENCE {
                return printed.success().map(drop);
            }
            tokio::time::sleep(LOCK_PAUSE).await;
        }
    }

    /// As [`Self::pipe`], as text, without its last line feed.
    pub(super) async fn run(&self, folder: &Path, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.pipe(folder, arguments, b"").await?).trim_end_matches('\n').to_owned())
    }

    /// For a command whose exit code 1 means "no": whether it said yes, and its output.
    pub(super) async fn test(&self, folder: &Path, arguments: &[&str], input: &[u8]) -> Result<(bool, Vec<u8>)> {
        let printed = self.attempt(folder, arguments, input, OUTPUT_LIMIT).await?;
        if printed.code() == Some(1) { Ok((false, printed.stdout)) } else { Ok((true, printed.success()?)) }
    }

    /// The answer of such a command, if it has one.
    pub(super) async fn find(&self, folder: &Path, arguments: &[&str]) -> Result<Option<String>> {
        let (is_found, answer) = self.test(folder, arguments, b"").await?;
        Ok(is_found.then(|| String::from_utf8_lossy(&answer).trim_end_matches('\n').to_owned()))
    }
}
