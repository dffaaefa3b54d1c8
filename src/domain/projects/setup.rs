//! The steps that make a workspace ready, and running one of the user's commands for that.

use std::ffi::OsStr;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::tail::Tail;
use crate::config::servers::secrets_in;
use crate::platform::{Command, Environment, Spawner, Termination};
use crate::util::{secrets, text};

const COMMAND_MINUTES: u64 = 30;

/// This is stored, and sent to clients.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[schemars(rename = "SetupStep")]
pub enum Step {
    /// Making the branch and the folder, with its submodules.
    Checkout,
    /// Copying ignored files in.
    Copy,
    /// Running the command with this number, from 1, of `count`.
    Command { number: usize, count: usize, command: String },
}

impl Step {
    pub fn describe(&self) -> String {
        match self {
            Self::Checkout => "Checking out".into(),
            Self::Copy => "Copying ignored files".into(),
            Self::Command { number, count, command } => format!("[{number}/{count}] {}", text::one_line(command)),
        }
    }
}

/// Runs a line with the user's shell. The environment is the login shell's already, and a second login would reset
/// its `PATH`. The error has the end of the output.
pub async fn run_command(
    spawner: &Spawner,
    environment: Environment,
    folder: &Path,
    line: &str,
    cancel: &CancellationToken,
) -> Result<()> {
    let shell = environment.get(OsStr::new("SHELL")).cloned().unwrap_or_else(|| "/bin/sh".into());
    // Through one pipe. With two, a backlog of progress could arrive after the error, and push that out of the tail.
    let merged = ["-c", r#"exec "$0" -c "$1" 2>&1"#];
    let command = Command::new("/bin/sh", environment, folder).arguments(merged).arguments([shell, line.into()]);
    let _masked: Vec<_> = secrets_in(&command.environment).map(|value| secrets::learn(&value)).collect();
    let mut output = Tail::default();
    let take = |_, piece: &[u8]| {
        output.add(piece);
        ControlFlow::Continue(())
    };
    let stop = async {
        cancel.run_until_cancelled(tokio::time::sleep(Duration::from_secs(COMMAND_MINUTES * 60))).await;
    };
    let how = match spawner.stream("workspace set-up", command, b"", stop, take).await {
        Some(Termination::Code(0)) => return Ok(()),
        Some(end) => end.to_string(),
        None if cancel.is_cancelled() => "was cancelled".to_owned(),
        None => format!("did not finish within {COMMAND_MINUTES} minutes"),
    };
    bail!("{}", format!("`{}` {how}.\n{}", text::shorten(&text::one_line(line), 200), output.text()).trim_end())
}
