//! What the daemon and a keeper say to each other over their socket.
//!
//! The daemon sends one byte that carries the program's three standard streams, then a [`Command`]
//! as a line of JSON. After that, any byte means "kill the tree now", and the end of the stream
//! means "stop it". A daemon that dies therefore stops its children without doing anything.

use std::ffi::OsString;
use std::fmt;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::time::Duration;

use rustix::io::FdFlags;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize};

use super::Environment;
use super::leftovers::Trail;
use super::sandbox::Confinement;

/// How long a tree has between SIGTERM and SIGKILL.
pub const GRACE: Duration = Duration::from_secs(2);

/// A program to run. It gets exactly this environment.
#[derive(Clone, Serialize, Deserialize)]
pub struct Command {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub environment: Vec<(OsString, OsString)>,
    pub folder: PathBuf,
    pub confinement: Option<Confinement>,
    /// How long it has between SIGTERM and SIGKILL. No more than [`GRACE`].
    pub grace: Duration,
    pub caps: Option<Caps>,
    /// Its standard streams are a terminal, which is to be its controlling one.
    pub(super) terminal: bool,
    /// The daemon raises its own limit on open files; programs get the one that it was given.
    pub(super) open_files: Option<u64>,
    /// The daemon keeps trees by tracking, and so must the keeper.
    pub(super) is_tracked: bool,
    pub(super) trail: Option<Trail>,
}

/// The most that each process of a tree may use.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Caps {
    pub cpu_seconds: u64,
    pub data_bytes: u64,
}

impl Command {
    pub fn new(program: impl Into<OsString>, environment: Environment, folder: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            arguments: Vec::new(),
            environment: environment.into_iter().collect(),
            folder: folder.into(),
            confinement: None,
            grace: GRACE,
            caps: None,
            terminal: false,
            open_files: None,
            is_tracked: false,
            trail: None,
        }
    }

    pub fn arguments(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }
}

/// A line of JSON from the keeper.
#[derive(Serialize, Deserialize)]
pub enum Report {
    Started(u32),
    Ended(Termination),
}

/// How a program ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Termination {
    Code(i32),
    Signal(i32),
    NotStarted(String),
    KeeperLost,
}

impl Termination {
    pub fn code(&self) -> Option<i32> {
        if let Self::Code(code) = self { Some(*code) } else { None }
    }

    /// Someone else ended it, and not a fault of its own.
    pub fn is_from_outside(&self) -> bool {
        matches!(self, Self::Signal(libc::SIGKILL | libc::SIGTERM | libc::SIGINT | libc::SIGHUP) | Self::KeeperLost)
    }

    /// It exited or aborted.
    pub fn is_own_doing(&self) -> bool {
        matches!(self, Self::Code(_) | Self::Signal(libc::SIGABRT))
    }

    pub fn is_out_of_cpu_time(&self) -> bool {
        matches!(self, Self::Signal(libc::SIGXCPU))
    }

    pub fn signal(&self) -> Option<String> {
        let Self::Signal(number) = *self else { return None };
        let name = nix::sys::signal::Signal::try_from(number);
        Some(name.map_or_else(|_| format!("signal {number}"), |signal| signal.to_string()))
    }
}

impl fmt::Display for Termination {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with code {code}"),
            Self::Signal(_) => write!(f, "was killed by {}", self.signal().unwrap_or_default()),
            Self::NotStarted(why) => write!(f, "could not start: {why}"),
            Self::KeeperLost => f.write_str("was killed because its keeper died"),
        }
    }
}

pub fn line(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

pub fn send_streams(socket: impl AsFd, streams: &[BorrowedFd; 3]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut rights = SendAncillaryBuffer::new(&mut space);
    rights.push(SendAncillaryMessage::ScmRights(streams));
    rustix::net::sendmsg(socket, &[IoSlice::new(b"\n")], &mut rights, SendFlags::empty())?;
    Ok(())
}

pub fn receive_streams(socket: impl AsFd) -> io::Result<[OwnedFd; 3]> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut rights = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut rights, RecvFlags::empty())?;
    let streams: Vec<_> = match rights.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(streams)) => streams.collect(),
        _ => Vec::new(),
    };
    for stream in &streams {
        rustix::io::fcntl_setfd(stream, FdFlags::CLOEXEC)?;
    }
    streams.try_into().map_err(|_| io::Error::other("no standard streams were sent"))
}
