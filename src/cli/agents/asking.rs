//! What runs in an agent's place, to find out how to make it ask, and then becomes the agent.

use std::ffi::{OsStr, OsString};
use std::io::Seek;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::agents::BuiltIn;
use crate::agents::kinds::ASK_VARIABLE;
use crate::platform::Environment;
use crate::util::{text, time};

const SETTINGS_TIMEOUT: Duration = Duration::from_secs(60);

pub async fn start(kind: &str, program: &OsStr, arguments: &[OsString]) -> Result<()> {
    let asking = BuiltIn::named(kind).and_then(|built_in| built_in.adapter?.asking());
    let asking = asking.with_context(|| format!("`{kind}` cannot be told what to ask about"))?;
    let mut environment: Environment = std::env::vars_os().collect();
    let tools = environment.remove(OsStr::new(ASK_VARIABLE)).unwrap_or_default();
    let settings = settings(program, asking.show_settings).await;
    let settings =
        settings.with_context(|| format!("cannot read your rules for {kind}, so it has not been started"))?;
    (asking.amend)(&settings, &Vec::from_iter(tools.to_string_lossy().split_whitespace()), &mut environment)?;
    let error = std::process::Command::new(program).args(arguments).env_clear().envs(environment).exec();
    Err(error).with_context(|| format!("cannot run {}", program.display()))
}

async fn settings(program: &OsStr, arguments: &[&str]) -> Result<Value> {
    // A file, which takes all that a program prints just before it exits. A pipe need not.
    let mut printed = tempfile::tempfile()?;
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(printed.try_clone()?).stderr(Stdio::piped());
    let outcome = tokio::time::timeout(SETTINGS_TIMEOUT, command.kill_on_drop(true).spawn()?.wait_with_output()).await;
    let outcome = outcome.with_context(|| format!("it took over {}", time::seconds(SETTINGS_TIMEOUT)))??;
    ensure!(outcome.status.success(), "{}", text::one_line(&String::from_utf8_lossy(&outcome.stderr)));
    printed.rewind()?;
    serde_json::from_reader(std::io::BufReader::new(printed)).context("its settings are not JSON")
}
