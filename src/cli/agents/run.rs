//! `agents run` and `agents resume`.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::actors::session::observed::detached::FirstStart;
use crate::agents::kinds::Kinds;
use crate::agents::spool;
use crate::cli::client::{Client, encode};
use crate::cli::{launch, output};
use crate::config::Places;
use crate::domain::sessions::launch::{Mode, Profile, Tag};
use crate::platform::Environment;
use crate::platform::identity::Identity;
use crate::wire::agents::{AgentAnswer, AgentStatus, Launched, NewLaunch};
use crate::wire::supervisor::ChildLogs;

/// How long a detached agent that has not reported its session is watched. Codex reports none before its first prompt.
const START_WATCH: Duration = Duration::from_secs(2);
/// How long a built-in agent may take to show anything, before that watch begins. Some need seconds to read their flags.
const FIRST_OUTPUT: Duration = Duration::from_secs(30);
const START_CHECK: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
pub struct Run {
    /// claude, codex, or the kind of a bundle
    kind: String,
    #[arg(allow_hyphen_values = true)]
    prompt: Option<String>,
    /// How much it may do without asking [default: the agent's own]
    #[arg(long, visible_alias = "permission-mode")]
    mode: Option<Mode>,
    #[arg(long)]
    model: Option<String>,
    #[arg(long)]
    effort: Option<String>,
    /// Replace its system prompt with this file
    #[arg(long, value_name = "FILE")]
    system_prompt_file: Option<PathBuf>,
    /// Pass it one more argument
    #[arg(long = "arg", value_name = "ARGUMENT", allow_hyphen_values = true)]
    args: Vec<String>,
    /// Run it under the daemon, on a terminal of its own, and bring it back if it dies
    #[arg(short, long)]
    detach: bool,
}

pub async fn start(places: &Places, run: Run, json: bool) -> Result<()> {
    let Run { kind, prompt, mode, model, effort, system_prompt_file, args, detach } = run;
    if let Some(flag) = prompt.as_deref().filter(|prompt| prompt.starts_with("--") && !prompt.contains(' ')) {
        let typo =
            crate::util::text::suggestion(flag, ["--detach", "--model", "--mode", "--effort", "--system-prompt-file"]);
        if !typo.is_empty() && !std::env::args_os().any(|word| word == "--") {
            let complaint = format!("{flag:?} is not an option{typo} To make it the prompt, put -- before it.\n");
            clap::Error::raw(clap::error::ErrorKind::UnknownArgument, complaint).exit();
        }
    }
    // Absolute, since a resume may be asked for from anywhere.
    let file = system_prompt_file.map(std::path::absolute).transpose()?.map(|file| file.to_string_lossy().into_owned());
    let profile = Profile { mode, model, effort, system_prompt_file: file, args };
    begin(places, &kind, profile, FirstStart::Fresh { prompt }, &std::env::current_dir()?, detach, json).await
}

pub async fn resume(places: &Places, id: &str, detach: bool, json: bool) -> Result<()> {
    let AgentAnswer { agent, profile } = launch::daemon(places)?.get(&format!("/agents/{}", encode(id))).await?;
    ensure!(
        agent.launch_id.as_ref() != Some(&agent.session_id),
        "that agent's hooks never named its session, so there is nothing to resume"
    );
    let is_running = !agent.ended && (agent.detached || agent.launch_id.is_some() && agent.pid.is_some());
    let advice = if agent.detached { ". `mainstay agents attach` joins it" } else { "" };
    ensure!(!is_running, "that session is still running{advice}");
    let cwd = match agent.first_cwd.map(PathBuf::from) {
        Some(cwd) if cwd.is_absolute() && cwd.is_dir() => cwd,
        _ => std::env::current_dir()?,
    };
    let first = FirstStart::Resume { session: agent.session_id };
    begin(places, &agent.kind, profile.unwrap_or_default(), first, &cwd, detach, json).await
}

async fn begin(
    places: &Places,
    kind: &str,
    profile: Profile,
    first: FirstStart,
    cwd: &Path,
    detach: bool,
    json: bool,
) -> Result<()> {
    let environment: Environment = std::env::vars_os().collect();
    let kinds = Kinds::load(places, &environment);
    let kind = kinds.require(kind)?;
    let tag = Tag::new(kind, profile, detach);
    let command = tag.command(kind, first.start(), environment.clone(), cwd)?;
    if let Some(file) = &tag.profile.system_prompt_file {
        ensure!(Path::new(file).is_file(), "the system prompt file {file} does not exist");
    }
    let (prompt, resume) = match first {
        FirstStart::Fresh { prompt } => (prompt, None),
        FirstStart::Resume { session } => (None, Some(session)),
    };

    if detach {
        let env = environment
            .into_iter()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .collect();
        let body =
            NewLaunch { kind: tag.kind, cwd: cwd.to_owned(), prompt, resume, profile: tag.profile, env: Some(env) };
        ensure!(cwd.to_str().is_some(), "the working directory's path is not UTF-8");
        let client = launch::daemon(places)?;
        let answer: Launched = client.submit("/agents", &body).await?;
        let id = &answer.id;
        if body.resume.is_none() {
            see_it_start(&client, id, kind.is_built_in()).await?;
        }
        return output::report(json, &answer, format!("Started {id}. Join it with `mainstay agents attach {id}`."));
    }
    // The agent matters more than the watching of it, and its events wait in the spool for a daemon.
    let entry = spool::launched(&tag, cwd, resume.as_deref(), Identity::of(std::process::id()));
    if let Err(error) = spool::append(&places.spool(), &entry).map_err(Into::into).and_then(|()| launch::daemon(places))
    {
        eprintln!("{}", crate::util::text::printable(&format!("This session will not be listed for now: {error:#}")));
    }
    let error = std::process::Command::new(&command.program)
        .args(&command.arguments)
        .envs(command.environment)
        .current_dir(cwd)
        .exec();
    Err(error).with_context(|| format!("cannot run {}", command.program.display()))
}

/// Fails if the agent dies before it has named its session, as it does over an argument that it does not know.
async fn see_it_start(client: &Client, launch: &str, will_draw: bool) -> Result<()> {
    let began = Instant::now();
    let mut shown_at = (!will_draw).then_some(began);
    while shown_at.map_or(began.elapsed() < FIRST_OUTPUT, |at| at.elapsed() < START_WATCH) {
        let AgentAnswer { agent, .. } = client.get(&format!("/agents/{}", encode(launch))).await?;
        if agent.session_id != launch {
            break;
        }
        ensure!(agent.status != AgentStatus::Failed, "the agent ended at once: {}", agent.error.unwrap_or_default());
        if shown_at.is_none() {
            let logs =
                client.get::<ChildLogs>(&format!("/supervisor/{}/logs", encode(&format!("session/{launch}")))).await;
            // An agent that has just finished has no log any more.
            let is_blank = logs.is_ok_and(|logs| logs.log.current.text.trim().is_empty());
            shown_at = (!is_blank).then(Instant::now);
        }
        tokio::time::sleep(START_CHECK).await;
    }
    Ok(())
}
