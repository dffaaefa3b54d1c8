//! The plugin sandbox: a Seatbelt profile, which `sandbox-exec` applies before it becomes the program.
//!
//! If it cannot apply the profile, it exits with the cause on stderr, and the program never runs.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::formats::profile::Profile;
use crate::platform::sandbox::{Confinement, Guarantee};

/// By its whole path, since `PATH` may be the user's to change.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Support(bool);

impl Support {
    /// Why there is none.
    pub const LACK: &str = "this system has no /usr/bin/sandbox-exec";

    pub fn detect() -> Self {
        Self(Path::new(SANDBOX_EXEC).exists())
    }

    pub fn is_available(self) -> bool {
        self.0
    }

    /// Seatbelt has no parts that can be looked up. What holds shows only in a trial.
    pub fn guarantees(self) -> Vec<Guarantee> {
        Vec::new()
    }
}

/// Has `spawn` start a program in a sandbox, and returns its pid.
pub fn start(confinement: &Confinement, spawn: impl Fn(Sandbox) -> io::Result<u32>) -> io::Result<u32> {
    spawn(Sandbox { arguments: Profile::of(confinement).arguments() })
}

pub struct Sandbox {
    arguments: Vec<OsString>,
}

impl Sandbox {
    pub fn command(&self, program: &OsStr) -> Command {
        let mut command = Command::new(SANDBOX_EXEC);
        command.args(&self.arguments).arg("--").arg(program);
        command
    }

    /// The command does that itself.
    pub fn enter(self) -> io::Result<()> {
        Ok(())
    }
}
