//! The command line that starts or resumes an agent.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};

use super::kinds::Kind;
use crate::domain::bundles::manifest::{ByMode, Launch, SESSION_PLACEHOLDER};
use crate::domain::sessions::launch::{Mode, Profile, Tag};
use crate::platform::{self, Command, Environment};

/// Carries a [`Tag`] from the launch, through the agent, to `hooks feed`.
pub const TAG_VARIABLE: &str = "MAINSTAY_LAUNCH";

#[derive(Clone, Copy)]
pub enum Setting {
    Model,
    Effort,
    SystemPromptFile,
}

pub enum Start<'a> {
    Fresh { prompt: Option<&'a str> },
    Resume { session: &'a str },
}

impl Tag {
    pub fn new(kind: &Kind, profile: Profile, detached: bool) -> Self {
        Self { id: format!("run-{:010x}", fastrand::u64(..1 << 40)), kind: kind.name().to_owned(), detached, profile }
    }

    /// Fails, before anything has started, if the manifest cannot express a setting or the program is missing.
    pub fn command(&self, kind: &Kind, start: Start, mut environment: Environment, cwd: &Path) -> Result<Command> {
        let launch = kind.manifest.launch.as_ref();
        let launch = launch
            .with_context(|| format!("the manifest of `{}` has no [launch], so it cannot be started", kind.name()))?;
        let argv = argv(kind, launch, &self.profile, start)?;
        environment.extend(variables(launch, &self.profile).map(|(name, value)| (name.into(), value.into())));
        let program = platform::find_program(&kind.program(&argv[0]).to_string_lossy(), &environment, cwd);
        let program = program.map_err(|why| anyhow!("cannot start {}: {why}", kind.manifest.display_name))?;
        kind.add_commands(&mut environment);
        environment.insert(TAG_VARIABLE.into(), serde_json::to_string(self)?.into());
        environment.insert("MAINSTAY_BIN".into(), OsString::from(kind.mainstay()?));
        Ok(kind.command(program, environment, cwd)?.arguments(&argv[1..]))
    }
}

pub fn can_resume(kind: &Kind) -> bool {
    kind.manifest.launch.as_ref().is_some_and(|launch| launch.resume.is_some())
}

fn argv(kind: &Kind, launch: &Launch, profile: &Profile, start: Start) -> Result<Vec<String>> {
    let name = kind.name();
    let (mut argv, prompt) = match start {
        Start::Fresh { prompt } => {
            ([std::slice::from_ref(&launch.bin), &launch.args].concat(), prompt.filter(|prompt| !prompt.is_empty()))
        }
        // An agent's hook chose the id, and it has no `--` to stand behind.
        Start::Resume { session } if session.starts_with('-') => {
            bail!("the session id {session:?} would be read as an option")
        }
        Start::Resume { session } => {
            let resume = launch
                .resume
                .as_ref()
                .with_context(|| format!("the manifest of `{name}` has no launch.resume, so it cannot resume"))?;
            (resume.iter().map(|word| word.replace(SESSION_PLACEHOLDER, session)).collect(), None)
        }
    };
    argv.extend(settings(kind, launch, profile)?);
    match (prompt, &launch.prompt_flag) {
        // One word, so that a prompt which begins with `-` is not read as an option.
        (Some(prompt), Some(flag)) => argv.push(format!("{flag}={prompt}")),
        (Some(prompt), None) => argv.extend(["--".to_owned(), prompt.to_owned()]),
        (None, _) => {}
    }
    Ok(argv)
}

fn of_mode<T>(choices: &ByMode<T>, mode: Option<Mode>) -> Option<&T> {
    Some(match mode? {
        Mode::Ask => &choices.ask,
        Mode::Auto => &choices.auto,
        Mode::Yolo => &choices.yolo,
        Mode::Plan => &choices.plan,
    })
}

/// The settings that the agent takes from its environment.
fn variables<'a>(launch: &'a Launch, profile: &'a Profile) -> impl Iterator<Item = (&'a String, &'a String)> {
    let file = profile.system_prompt_file.as_ref().filter(|file| !file.is_empty());
    of_mode(&launch.permission_env, profile.mode)
        .into_iter()
        .flatten()
        .chain(launch.system_prompt_file_env.as_ref().zip(file))
}

fn settings(kind: &Kind, launch: &Launch, profile: &Profile) -> Result<Vec<String>> {
    let mut words = of_mode(&launch.permission_args, profile.mode).cloned().unwrap_or_default();
    let file = if launch.system_prompt_file_env.is_some() { &None } else { &profile.system_prompt_file };
    for (setting, key, flag, value) in [
        (Setting::Model, "model", &launch.model_flag, &profile.model),
        (Setting::Effort, "effort", &launch.effort_flag, &profile.effort),
        (Setting::SystemPromptFile, "system-prompt-file", &launch.system_prompt_file_flag, file),
    ] {
        let Some(value) = value.as_ref().filter(|value| !value.is_empty()) else { continue };
        let declared = flag.clone().map(|flag| [flag, value.clone()]).or_else(|| kind.adapter?.setting(setting, value));
        words.extend(declared.with_context(|| {
            format!("`{}` cannot take --{key}: its manifest has no launch.{key}-flag", kind.name())
        })?);
    }
    Ok([words, profile.args.clone()].concat())
}
