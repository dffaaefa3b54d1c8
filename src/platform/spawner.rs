//! Starting programs, each under a keeper of its own.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use rustix::process::{self as os, Resource, Rlimit};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;

use super::control::{self, Command};
use super::keeping::Keeping;
use super::leftovers::{Mark, Trail};
use super::os::{programs, system};
use super::process::Process;
use super::reaper::Reaper;
use super::terminal::{Size, Terminal};
use super::{keeper, link};
use crate::util::files;

#[derive(Clone)]
pub struct Spawner {
    reaper: Reaper,
    open_files: Option<u64>,
    /// Held open, so that an upgrade does not change what is run.
    small_keeper: Option<Arc<File>>,
    /// Each keeper gets this as its stdout, and so holds the lock on it for as long as it lives.
    lock: Option<Arc<File>>,
    trail: Option<Arc<Trail>>,
}

impl Spawner {
    /// Takes over reaping. Call it once, inside the runtime.
    pub fn install() -> io::Result<Self> {
        let Rlimit { current: open_files, maximum } = os::getrlimit(Resource::Nofile);
        let most = maximum.into_iter().chain(system::MOST_OPEN_FILES).min();
        // With the limit that it was given, the daemon only has room for fewer children.
        let _ = os::setrlimit(Resource::Nofile, Rlimit { current: most.max(open_files), maximum });
        // Asked before the reaper is there to collect the answer's process.
        let small_keeper = small_keeper().map(Arc::new);
        Ok(Self { reaper: Reaper::install()?, open_files, small_keeper, lock: None, trail: None })
    }

    /// Waits for the keepers of a daemon that was killed, whose programs still hold the ports and files that ours need.
    /// Then ends what they have left, as they do when they are killed too.
    ///
    /// `folder` is for what keepers need on disk, where they need anything.
    pub async fn succeed(self, path: &Path, folder: &Path) -> io::Result<Self> {
        let lock = File::options().append(true).create(true).mode(0o600).open(path)?;
        let trail = Trail { mark: Mark::of_home(path)?, records: folder.join("trees") };
        let small_keeper = programs::pin(folder, self.small_keeper);
        let count = trail.end_leftovers(&lock).await;
        if Keeping::here().is_tracking() {
            // On a full disk the daemon still has to start, and keepers do without records.
            let _ = files::create_folder(&trail.records);
        }
        // Shared, so that it can be had beside a keeper that is stuck.
        lock.try_lock_shared()?;
        if count > 0 {
            tracing::warn!("ended {count} processes that had outlived an earlier daemon and its keepers");
        }
        Ok(Self { lock: Some(lock.into()), trail: Some(trail.into()), small_keeper, ..self })
    }

    /// Starts a program under a new keeper, which shows `label` in process listings.
    pub fn spawn(&self, label: &str, command: Command) -> io::Result<(Process, Pipes)> {
        let (their_stdin, stdin) = io::pipe()?;
        let (stdout, their_stdout) = io::pipe()?;
        let (stderr, their_stderr) = io::pipe()?;
        let pipes = Pipes {
            stdin: pipe::Sender::from_owned_fd(stdin.into())?,
            stdout: pipe::Receiver::from_owned_fd(stdout.into())?,
            stderr: pipe::Receiver::from_owned_fd(stderr.into())?,
        };
        let process = self.keep(label, command, &[their_stdin.as_fd(), their_stdout.as_fd(), their_stderr.as_fd()])?;
        Ok((process, pipes))
    }

    pub fn spawn_on_terminal(&self, label: &str, command: Command, size: Size) -> io::Result<(Process, Terminal)> {
        let (terminal, theirs) = Terminal::open(size)?;
        Ok((self.keep(label, Command { terminal: true, ..command }, &[theirs.as_fd(); 3])?, terminal))
    }

    fn keep(&self, label: &str, command: Command, streams: &[BorrowedFd; 3]) -> io::Result<Process> {
        let unsent = control::line(&Command {
            open_files: self.open_files,
            is_tracked: Keeping::here().is_tracking(),
            trail: self.trail.as_deref().cloned(),
            ..command
        })?;
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        control::send_streams(&ours, streams)?;
        ours.set_nonblocking(true)?;
        let socket = UnixStream::from_std(ours)?;
        let lock = self.lock.as_deref().map(File::try_clone).transpose()?;

        // No `pre_exec` here: it would turn `posix_spawn` into a fork, whose cost grows with the daemon's memory.
        let program =
            self.small_keeper.as_deref().and_then(programs::path_to_run).unwrap_or_else(super::own_executable);
        let mut keeper = tokio::process::Command::new(program);
        keeper
            .arg0(keeper::NAME)
            .arg(label)
            .env_clear()
            .stdin(OwnedFd::from(theirs))
            .stdout(lock.map_or_else(Stdio::null, Stdio::from))
            .stderr(Stdio::null());
        Ok(Process::new(self.reaper.start(keeper, self.trail.clone())?, socket, unsent))
    }
}

/// The `mainstay-keeper` that is installed beside this program, if it has the same owner and source.
pub fn small_keeper() -> Option<File> {
    let file = link::open_beside(&programs::own_file().ok()?, "mainstay-keeper")?;
    let said = std::process::Command::new(programs::path_to_run(&file)?).stdin(Stdio::null()).output().ok()?;
    (said.stdout == keeper::BUILD.as_bytes()).then_some(file)
}

pub struct Pipes {
    pub stdin: pipe::Sender,
    pub stdout: pipe::Receiver,
    pub stderr: pipe::Receiver,
}
