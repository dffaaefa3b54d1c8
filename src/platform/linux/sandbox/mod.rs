//! The plugin sandbox, made of three kernel features and no outside program.
//!
//! Landlock confines files, signals and sockets; seccomp closes the network; read-only mounts stop
//! changes to modes and times, which Landlock does not cover.

mod files;
mod mounts;
mod syscalls;

use std::ffi::OsStr;
use std::io;
use std::process::Command;

use rustix::thread::{CapabilitySet, CapabilitySets};
use serde::{Deserialize, Serialize};

use crate::platform::sandbox::{Confinement, Guarantee};

/// The Landlock ABI version in use; 0 when there is none.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Support(i32);

/// Lowers the version, to see how the sandbox behaves on an older kernel.
pub const CAP_VARIABLE: &str = "MAINSTAY_LANDLOCK_ABI";

impl Support {
    /// Why there is none.
    pub const LACK: &str = "this kernel has no Landlock";

    pub fn detect() -> Self {
        const VERSION: libc::c_uint = 1;
        // SAFETY: with this flag the call reads no memory and only returns a number.
        let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, VERSION) };
        let cap = std::env::var(CAP_VARIABLE).ok().and_then(|cap| cap.parse().ok());
        Self((version as i32).min(cap.unwrap_or(i32::MAX)).max(0))
    }

    pub fn is_available(self) -> bool {
        self.0 > 0
    }

    /// Tries or looks up each part. This starts a process, so it is not for use in the daemon.
    pub fn guarantees(self) -> Vec<Guarantee> {
        let part = |name, holds, kept: &str, broken: String| Guarantee {
            name,
            holds,
            detail: if holds { kept.to_owned() } else { broken },
        };
        let since = |name, version, linux: &str, kept: &str, broken: &str| {
            let broken =
                format!("{broken}: this needs Landlock ABI {version} (Linux {linux}), and this kernel has {}", self.0);
            part(name, self.0 >= version, kept, broken)
        };
        let mounts = mounts::are_available();
        vec![
            since(
                "files",
                1,
                "5.13",
                "plugins write only in their own folder and cannot read Mainstay's secrets or your keys",
                "files cannot be confined",
            ),
            since(
                "truncation",
                3,
                "6.2",
                "plugins cannot truncate other files",
                "Landlock cannot stop a plugin from truncating other files",
            ),
            part(
                "metadata",
                mounts,
                "plugins cannot change the modes, owners or times of other files",
                "a plugin can change the modes and times of your files, and Git in its commands cannot delete a ref: \
                 this user may not create a mount namespace"
                    .into(),
            ),
            part(
                "network",
                syscalls::are_available(),
                "plugins have no network unless you grant it",
                "this kernel has no seccomp filters, so plugins cannot start".into(),
            ),
            since(
                "signals",
                6,
                "6.12",
                "plugins cannot signal other processes or reach abstract sockets",
                "a plugin can signal your other processes and reach abstract sockets",
            ),
            since(
                "sockets",
                9,
                "7.1",
                "plugins cannot connect to other Unix sockets",
                "a plugin can connect to your Unix sockets, such as those of D-Bus and Docker",
            ),
        ]
    }
}

/// Has `spawn` start a program in a sandbox, and returns its pid.
pub fn start(confinement: &Confinement, spawn: impl Fn(Sandbox) -> io::Result<u32>) -> io::Result<u32> {
    // Whether this user may make a mount namespace shows only by trying. `doctor` reports the outcome.
    let attempt = |mounts| spawn(Sandbox::prepare(confinement, mounts)?);
    attempt(Mounts::ReadOnly).or_else(|_| attempt(Mounts::Unchanged))
}

#[derive(Clone, Copy, PartialEq)]
enum Mounts {
    ReadOnly,
    Unchanged,
}

/// A confinement with its rules built, so that errors in them are reported before the fork.
pub struct Sandbox {
    confinement: Confinement,
    mounts: Mounts,
    files: landlock::RulesetCreated,
    syscalls: seccompiler::BpfProgram,
}

impl Sandbox {
    fn prepare(confinement: &Confinement, mounts: Mounts) -> io::Result<Self> {
        let failed = |error| io::Error::other(format!("the sandbox could not be built: {error:#}"));
        Ok(Self {
            confinement: confinement.clone(),
            mounts,
            files: files::ruleset(confinement).map_err(failed)?,
            syscalls: syscalls::filter(confinement.network).map_err(failed)?,
        })
    }

    pub fn command(&self, program: &OsStr) -> Command {
        Command::new(program)
    }

    /// Confines the calling process, which must have one thread, for good.
    pub fn enter(mut self) -> io::Result<()> {
        if self.mounts == Mounts::ReadOnly {
            let Confinement { writable, sealed, facade, support, .. } = &self.confinement;
            mounts::freeze_all_but(writable, sealed, facade.as_ref())?;
            if let Some(facade) = facade {
                self.files = files::allow_lock_files(self.files, *support, &facade.folder).map_err(io::Error::other)?;
            }
        }
        // With no capabilities and no way to gain any, root is a user like the others.
        let none = CapabilitySet::empty();
        rustix::thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
        rustix::thread::set_no_new_privs(true)?;
        let status = self.files.restrict_self().map_err(io::Error::other)?;
        if status.ruleset == landlock::RulesetStatus::NotEnforced {
            return Err(io::ErrorKind::Unsupported.into());
        }
        seccompiler::apply_filter(&self.syscalls).map_err(io::Error::other)
    }
}
