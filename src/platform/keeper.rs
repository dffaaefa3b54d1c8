//! The keeper: the parent of one program. It is `mainstay-keeper`, or without that this binary run again.
//!
//! It keeps hold of whatever the program starts, `setsid` or not, in one of the ways of [`Keeping`]. It exits with
//! success only when all of that is gone.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::{self as kernel, Resource, Rlimit, Signal, WaitOptions};

use super::control::{self, Caps, Command, Report, Termination};
use super::decisions::keeper::{Action, Event, Phase};
use super::identity::Identity;
use super::keeping::Keeping;
use super::os::adoption::Adoption;
use super::os::sandbox::{self, Sandbox};
use super::signals::Signals;
use super::tracking::{self, Label, Record, Tracker};
use super::{os, system, tree};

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
    kernel::setsid()?;
    os::system::begin_keeper()?;
    let signals = Signals::catch()?;

    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let streams = control::receive_streams(&socket)?;
    let mut reader = BufReader::new(&socket);
    let mut line = Vec::new();
    reader.read_until(b'\n', &mut line)?;
    let is_kill_asked = !reader.buffer().is_empty();

    let command: Command = serde_json::from_slice(&line)?;
    let hold = Hold::take(&command)?;
    match start(&command, streams, hold, &socket) {
        Ok(pid) => {
            report(&socket, &Report::Started(pid));
            let mut keeper = Keeper {
                socket,
                signals,
                pid,
                tracker: hold.tracked_keeper().map(|keeper| Tracker::of_program(keeper, pid)),
                phase: Phase::Running,
                grace: command.grace,
                deadline: None,
                end: None,
                childless_since: None,
                is_listening: true,
            };
            if is_kill_asked {
                keeper.handle(Event::KillAsked);
            }
            keeper.watch()?;
        }
        Err(error) => report(&socket, &Report::Ended(Termination::NotStarted(error.to_string()))),
    }
    if let Some(record) = hold.record(&command) {
        record.remove();
    }
    Ok(())
}

/// How this keeper holds its tree.
#[derive(Clone, Copy)]
enum Hold {
    Adopted(Adoption),
    Tracked { keeper: Identity },
}

impl Hold {
    fn take(command: &Command) -> io::Result<Self> {
        match Keeping::new(command.is_tracked) {
            Keeping::Adopting(adoption) => adoption.take_orphans().map(|()| Self::Adopted(adoption)),
            Keeping::Tracking => {
                Ok(Self::Tracked { keeper: Identity::of(std::process::id()).ok_or(io::ErrorKind::NotFound)? })
            }
        }
    }

    fn tracked_keeper(self) -> Option<Identity> {
        match self {
            Self::Adopted(_) => None,
            Self::Tracked { keeper } => Some(keeper),
        }
    }

    fn record(self, command: &Command) -> Option<Record> {
        Some(Record::of(self.tracked_keeper()?, command.trail.as_ref()?))
    }
}

/// A daemon that is gone needs no reports, and the work goes on without it.
fn report(mut socket: &UnixStream, report: &Report) {
    let _ = control::line(report).and_then(|line| socket.write_all(&line));
}

fn start(command: &Command, streams: [OwnedFd; 3], hold: Hold, daemon: &UnixStream) -> io::Result<u32> {
    let mut limit = kernel::getrlimit(Resource::Nofile);
    limit.current = command.open_files.or(limit.current);
    kernel::setrlimit(Resource::Nofile, limit)?;
    match &command.confinement {
        Some(confinement) => {
            sandbox::start(confinement, |sandbox| spawn(command, &streams, hold, daemon, Some(sandbox)))
        }
        None => spawn(command, &streams, hold, daemon, None),
    }
}

fn spawn(
    command: &Command,
    streams: &[OwnedFd; 3],
    hold: Hold,
    daemon: &UnixStream,
    mut sandbox: Option<Sandbox>,
) -> io::Result<u32> {
    let keeper = kernel::getpid();
    let daemon = daemon.try_clone()?;
    let Command { terminal, caps, .. } = *command;
    let mark = command.trail.as_ref().map(|trail| trail.mark);
    let record = hold.record(command);
    let label = hold.tracked_keeper().map(|keeper| Label::new(keeper, command.trail.as_ref()));
    let mut program = match &sandbox {
        Some(sandbox) => sandbox.command(&command.program),
        None => std::process::Command::new(&command.program),
    };
    program
        .args(&command.arguments)
        .env_clear()
        .envs(command.environment.iter().cloned())
        .envs(label.map(|label| (tracking::VARIABLE, label.value())))
        .current_dir(&command.folder)
        .stdin(streams[0].try_clone()?)
        .stdout(streams[1].try_clone()?)
        .stderr(streams[2].try_clone()?);
    let before_exec = move || {
        // A session of its own, so that signalling its own group does not reach the keeper.
        kernel::setsid()?;
        if terminal {
            kernel::ioctl_tiocsctty(rustix::stdio::stdin())?;
        }
        os::system::close_inherited_on_exec();
        if let Some(record) = &record {
            record.write();
        }
        if let Some(Caps { cpu_seconds, data_bytes }) = caps {
            // At the hard limit on CPU time comes SIGKILL, which would look like someone else's.
            kernel::setrlimit(Resource::Cpu, Rlimit { current: Some(cpu_seconds), maximum: Some(cpu_seconds + 1) })?;
            kernel::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
            os::system::cap_data(data_bytes)?;
        }
        if let Some(sandbox) = sandbox.take() {
            sandbox.enter()?;
        }
        // Last, because the sandbox changes credentials.
        if let Hold::Adopted(adoption) = hold {
            adoption.bind(mark)?;
        }
        // From here this process can be found. If its keeper or its daemon has died, the search may be over already.
        if kernel::getppid() == Some(keeper) && system::has_reader(&daemon) { Ok(()) } else { Err(Errno::SRCH.into()) }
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
    signals: Signals,
    pid: u32,
    /// Where orphans are not handed to the keeper.
    tracker: Option<Tracker>,
    phase: Phase,
    grace: Duration,
    /// The end of the grace period, while that runs.
    deadline: Option<Instant>,
    /// How the program ended, until that is reported.
    end: Option<Termination>,
    /// Since when there have been only orphans that send no word of their end.
    childless_since: Option<Instant>,
    /// The daemon's side of the socket is still open.
    is_listening: bool,
}

impl Keeper {
    fn watch(mut self) -> io::Result<()> {
        loop {
            let event = if self.reap()? || self.has_orphans() { Event::SomeLeft } else { Event::NoneLeft };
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
                self.signal_tree(&[Signal::TERM, Signal::CONT]);
            }
            Action::Kill => self.signal_tree(&[Signal::KILL]),
            Action::ReportEnd => report(&self.socket, &Report::Ended(self.end.take()?)),
            Action::Exit => {}
        }
        action
    }

    /// Collects the dead, and says whether any child is left.
    fn reap(&mut self) -> io::Result<bool> {
        loop {
            match kernel::wait(WaitOptions::NOHANG) {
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

    fn has_orphans(&mut self) -> bool {
        self.childless_since.get_or_insert_with(Instant::now);
        self.tracker.as_mut().is_some_and(|tracker| !tracker.search().is_empty())
    }

    fn signal_tree(&mut self, signals: &[Signal]) {
        let pids = match &mut self.tracker {
            Some(tracker) => tracker.search().iter().map(|member| member.pid).collect(),
            None => tree::Family::now().descendants(std::process::id()),
        };
        for pid in pids {
            for &signal in signals {
                tree::signal(pid, signal);
            }
        }
    }

    fn wait(&mut self) -> io::Result<()> {
        let grace = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let pause = self.childless_since.map(|since| tracking::pause(since.elapsed()));
        let timeout = grace.into_iter().chain(pause).min().and_then(|left| Timespec::try_from(left).ok());
        let mut sources = [PollFd::new(&self.signals, PollFlags::IN), PollFd::new(&self.socket, PollFlags::IN)];
        let watched = &mut sources[..if self.is_listening { 2 } else { 1 }];
        rustix::io::retry_on_intr(|| rustix::event::poll(watched, timeout.as_ref()))?;
        let [signalled, spoken_to] = sources.map(|source| !source.revents().is_empty());

        if signalled && self.signals.take_stop()? {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_started_only_while_the_daemon_lives() {
        let command = Command::new("/bin/sh", Default::default(), "/").arguments(["-c", "true"]);
        let streams = [(); 3].map(|()| std::fs::File::open("/dev/null").unwrap().into());
        let hold = Hold::Tracked { keeper: Identity::of(std::process::id()).unwrap() };
        let (socket, daemon) = UnixStream::pair().unwrap();
        assert!(spawn(&command, &streams, hold, &socket, None).is_ok());

        // Unlike closing, this holds although another test's fork may have a copy.
        daemon.shutdown(std::net::Shutdown::Both).unwrap();

        assert!(spawn(&command, &streams, hold, &socket, None).is_err());
    }
}
