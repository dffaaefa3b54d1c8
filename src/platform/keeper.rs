//! The keeper: the parent of one program. It is `mainstay-keeper`, or without that this binary run again.
//!
//! It is a subreaper, so whatever the program starts stays below it, `setsid` or not. It exits with
//! success only when all of that is gone.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use nix::sys::signal::{SigSet, Signal as Watched};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::{self as os, Resource, Rlimit, Signal, WaitOptions};

use super::control::{self, Caps, Command, Report, Termination};
use super::decisions::keeper::{Action, Event, Phase};
use super::sandbox::{self, Sandbox};
use super::tree;

/// The keeper's `argv[0]` and process name. It leaves out "mainstay" so that `pkill -9 mainstay`
/// kills the daemon and spares the processes that clean up after it.
pub const NAME: &str = "keeper";

/// What a keeper prints when it is run by hand. A daemon uses only one that was built from its own source.
pub const BUILD: &str = concat!("mainstay-keeper ", env!("CARGO_PKG_VERSION"), " ", env!("KEEPER_SOURCE"));

pub fn run() -> ExitCode {
    if std::env::args_os().next().is_none_or(|name| name != NAME) {
        return io::stdout().write_all(BUILD.as_bytes()).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    if keep().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn keep() -> io::Result<()> {
    // A session of its own keeps the terminal's Ctrl-C for the daemon, which stops things in order.
    os::setsid()?;
    os::set_child_subreaper(Some(os::getpid()))?;
    rustix::thread::set_name(c"keeper")?;
    let watched = SigSet::from_iter([Watched::SIGCHLD, Watched::SIGTERM, Watched::SIGINT, Watched::SIGHUP]);
    watched.thread_block()?;
    let signals = SignalFd::with_flags(&watched, SfdFlags::SFD_CLOEXEC)?;

    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let streams = control::receive_streams(&socket)?;
    let mut reader = BufReader::new(&socket);
    let mut line = Vec::new();
    reader.read_until(b'\n', &mut line)?;
    let is_kill_asked = !reader.buffer().is_empty();

    let command: Command = serde_json::from_slice(&line)?;
    match start(&command, streams) {
        Ok(pid) => {
            report(&socket, &Report::Started(pid));
            let mut keeper = Keeper {
                socket,
                signals,
                pid,
                phase: Phase::Running,
                grace: command.grace,
                deadline: None,
                end: None,
                is_listening: true,
            };
            if is_kill_asked {
                keeper.handle(Event::KillAsked);
            }
            keeper.watch()
        }
        Err(error) => {
            report(&socket, &Report::Ended(Termination::NotStarted(error.to_string())));
            Ok(())
        }
    }
}

/// A daemon that is gone needs no reports, and the work goes on without it.
fn report(mut socket: &UnixStream, report: &Report) {
    let _ = control::line(report).and_then(|line| socket.write_all(&line));
}

fn start(command: &Command, streams: [OwnedFd; 3]) -> io::Result<u32> {
    let mut limit = os::getrlimit(Resource::Nofile);
    limit.current = command.open_files.or(limit.current);
    os::setrlimit(Resource::Nofile, limit)?;
    let Some(confinement) = &command.confinement else {
        return spawn(command, &streams, None);
    };
    // Whether this user may make a mount namespace shows only by trying. `doctor` reports the outcome.
    let attempt = |mounts| spawn(command, &streams, Some(Sandbox::prepare(confinement, mounts)?));
    attempt(sandbox::Mounts::ReadOnly).or_else(|_| attempt(sandbox::Mounts::Unchanged))
}

fn spawn(command: &Command, streams: &[OwnedFd; 3], mut sandbox: Option<Sandbox>) -> io::Result<u32> {
    let keeper = os::getpid();
    let Command { terminal, caps, mark, .. } = *command;
    let mut program = std::process::Command::new(&command.program);
    program
        .args(&command.arguments)
        .env_clear()
        .envs(command.environment.iter().cloned())
        .current_dir(&command.folder)
        .stdin(streams[0].try_clone()?)
        .stdout(streams[1].try_clone()?)
        .stderr(streams[2].try_clone()?);
    let before_exec = move || {
        SigSet::empty().thread_set_mask()?;
        // A session of its own, so that signalling its own group does not reach the keeper.
        os::setsid()?;
        if terminal {
            os::ioctl_tiocsctty(rustix::stdio::stdin())?;
        }
        super::system::close_inherited_on_exec();
        if let Some(Caps { cpu_seconds, data_bytes }) = caps {
            // At the hard limit on CPU time comes SIGKILL, which would look like someone else's.
            let caps = [(Resource::Cpu, cpu_seconds, 1), (Resource::Data, data_bytes, 0), (Resource::Core, 0, 0)];
            for (resource, most, spare) in caps {
                os::setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most + spare) })?;
            }
        }
        if let Some(mark) = mark {
            mark.apply();
        }
        if let Some(sandbox) = sandbox.take() {
            sandbox.enter()?;
        }
        // Last, because a change of credentials clears it.
        os::set_parent_process_death_signal(Some(Signal::KILL))?;
        if os::getppid() == Some(keeper) { Ok(()) } else { Err(Errno::SRCH.into()) }
    };
    // SAFETY: the keeper has one thread, so its forked copy holds no lock and may run any code.
    unsafe { program.pre_exec(before_exec) };
    Ok(program.spawn().map_err(|error| describe(error, command))?.id())
}

fn describe(error: io::Error, Command { program, folder, .. }: &Command) -> io::Error {
    // The kernel says of a missing interpreter what it says of a missing program.
    let lacks_interpreter =
        error.kind() == io::ErrorKind::NotFound && folder.is_dir() && folder.join(program).is_file();
    let hint = if lacks_interpreter { ". Its #! line may name a missing program, or end in CRLF" } else { "" };
    io::Error::other(format!("{} in {}: {error}{hint}", program.display(), folder.display()))
}

struct Keeper {
    socket: UnixStream,
    signals: SignalFd,
    pid: u32,
    phase: Phase,
    grace: Duration,
    /// The end of the grace period, while that runs.
    deadline: Option<Instant>,
    /// How the program ended, until that is reported.
    end: Option<Termination>,
    /// The daemon's side of the socket is still open.
    is_listening: bool,
}

impl Keeper {
    fn watch(mut self) -> io::Result<()> {
        loop {
            let event = if self.reap()? { Event::SomeLeft } else { Event::NoneLeft };
            if self.handle(event) == Some(Action::Exit) {
                return Ok(());
            }
            self.wait()?;
        }
    }

    fn handle(&mut self, event: Event) -> Option<Action> {
        let (phase, action) = self.phase.after(event);
        self.phase = phase;
        match action? {
            Action::Terminate => {
                self.deadline = Some(Instant::now() + self.grace);
                // A suspended process acts on SIGTERM only once it runs again.
                signal_tree(&[Signal::TERM, Signal::CONT]);
            }
            Action::Kill => signal_tree(&[Signal::KILL]),
            Action::ReportEnd => report(&self.socket, &Report::Ended(self.end.take()?)),
            Action::Exit => {}
        }
        action
    }

    /// Collects the dead, and says whether anything is left.
    fn reap(&mut self) -> io::Result<bool> {
        loop {
            match os::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid.as_raw_pid().cast_unsigned() == self.pid => {
                    self.end = Some(match status.terminating_signal() {
                        Some(signal) => Termination::Signal(signal),
                        None => Termination::Code(status.exit_status().unwrap_or_default()),
                    });
                    self.handle(Event::ProgramEnded);
                }
                Ok(Some(_)) => {}
                Ok(None) => return Ok(true),
                Err(Errno::CHILD) => return Ok(false),
                Err(error) => return Err(error.into()),
            }
        }
    }

    fn wait(&mut self) -> io::Result<()> {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let timeout = left.and_then(|left| Timespec::try_from(left).ok());
        let mut sources = [PollFd::new(&self.signals, PollFlags::IN), PollFd::new(&self.socket, PollFlags::IN)];
        let watched = &mut sources[..if self.is_listening { 2 } else { 1 }];
        rustix::io::retry_on_intr(|| rustix::event::poll(watched, timeout.as_ref()))?;
        let [signalled, spoken_to] = sources.map(|source| !source.revents().is_empty());

        if signalled && self.signals.read_signal()?.is_some_and(|info| info.ssi_signo != Watched::SIGCHLD as u32) {
            self.handle(Event::StopAsked);
        }
        if spoken_to {
            self.is_listening = matches!(self.socket.read(&mut [0]), Ok(1));
            self.handle(if self.is_listening { Event::KillAsked } else { Event::StopAsked });
        }
        if self.deadline.take_if(|deadline| *deadline <= Instant::now()).is_some() {
            self.handle(Event::GraceOver);
        }
        Ok(())
    }
}

fn signal_tree(signals: &[Signal]) {
    for pid in tree::Family::now().descendants(std::process::id()) {
        for &signal in signals {
            tree::signal(pid, signal);
        }
    }
}
