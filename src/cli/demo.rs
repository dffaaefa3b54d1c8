//! `demo`: the real daemon and the example plugins, in a home that is thrown away afterwards.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use include_dir::{Dir, include_dir};
use serde::de::IgnoredAny;
use tokio::io::AsyncReadExt;

use super::agents::list;
use super::client::Client;
use super::events::{self, Follower};
use super::output::{self, BOLD, DIM, styled};
use super::{lifecycle, signals, status};
use crate::agents::scaffold;
use crate::config::Places;
use crate::domain::plugins::runtime;
use crate::domain::sessions::launch::Profile;
use crate::platform::{Command, Environment, Process, SWITCHES, Spawner, system};
use crate::util::text;
use crate::wire::agents::{Agent, AgentList, AgentStatus, Launched, NewLaunch};
use crate::wire::daemon::Overview;

static EXAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/examples/plugins");
static SCRIPTBOT: Dir = include_dir!("$CARGO_MANIFEST_DIR/examples/scriptbot");
/// The second makes ScriptBot wait for an answer.
const PROMPTS: [&str; 2] = ["Fix the parser", "Ask before you deploy"];
/// The plugin whose tools the suggested calls use.
const VICTIM: &str = "plugin/notes";
const START_TIMEOUT: Duration = Duration::from_secs(60);
const START_CHECK: Duration = Duration::from_millis(20);

pub async fn run() -> Result<()> {
    let interrupted = signals::told_to_end()?;
    let home =
        tempfile::Builder::new().prefix("mainstay-demo-").tempdir().context("cannot create a temporary folder")?;
    let root = std::path::absolute(home.path())?;
    let places = Places::under(&root);
    crate::util::files::create_folder(&places.plugins)?;
    EXAMPLES.extract(&places.plugins)?;
    scaffold::write(&SCRIPTBOT, &places.agents.join("scriptbot"), "scriptbot")?;

    // Under a keeper, so that the daemon goes even if this process is killed.
    let spawner = Spawner::install()?;
    let serve = Command::new(std::env::current_exe()?, environment(&spawner, &root).await?, "/")
        .arguments(["serve", "--port=0"]);
    let (mut daemon, mut pipes) = spawner.spawn("demo", serve)?;
    daemon.started().await.map_err(|end| anyhow!("the daemon {end}"))?;
    let outcome = tokio::select! {
        outcome = show(&places, &mut daemon) => outcome,
        () = interrupted => Ok(()),
    };

    if let Ok(Some(client)) = Client::find(&places) {
        // A daemon that does not stop when asked is stopped below.
        let _ = lifecycle::shut_down(&client, false).await;
    }
    daemon.stop().await;
    let mut log = String::new();
    // The log only adds to an error.
    let _ = pipes.stderr.read_to_string(&mut log).await;
    outcome.map_err(|error| match log.lines().rfind(|line| line.starts_with(super::launch::ERROR_PREFIX)) {
        Some(complaint) => error.context(complaint.trim_start_matches(super::launch::ERROR_PREFIX).to_owned()),
        None => error,
    })?;
    home.close()?;
    output::say("\nThe demo has stopped, and its home is gone.")
}

/// Nothing of the user's but the way to Node.
async fn environment(spawner: &Spawner, root: &Path) -> Result<Environment> {
    let own: Environment = std::env::vars_os().collect();
    // A version manager's `node` is a shim that needs the real home, so it is asked where the program is.
    let ask = Command::new(runtime::find_node(None, &own)?, own, std::env::current_dir()?)
        .arguments(["-p", "process.execPath"]);
    let node = spawner.ask("node", ask, b"", START_TIMEOUT).await.map_err(|why| anyhow!("Node {why}"))?;
    let folder = PathBuf::from(String::from_utf8_lossy(&node).trim()).with_file_name("");
    let set = [
        ("PATH", std::env::join_paths([folder, "/usr/bin".into(), "/bin".into()])?.into()),
        ("HOME", root.to_owned()),
        ("MAINSTAY_HOME", root.to_owned()),
    ]
    .map(|(name, path)| (name, OsString::from(path)));
    let switches = SWITCHES.iter().filter_map(|name| Some((*name, std::env::var_os(name)?)));
    Ok(set.into_iter().chain(switches).map(|(name, value)| (name.into(), value)).collect())
}

/// Waits until the daemon is up and the examples have got as far as they go by themselves.
async fn start(places: &Places) -> Result<(Client, Overview, Vec<Agent>)> {
    let client = loop {
        match Client::find(places)? {
            Some(client) => break client,
            None => tokio::time::sleep(START_CHECK).await,
        }
    };
    for prompt in PROMPTS {
        let launch = NewLaunch {
            kind: "scriptbot".into(),
            cwd: places.home.clone(),
            prompt: Some(prompt.into()),
            resume: None,
            profile: Profile::default(),
            env: None,
        };
        client.submit::<Launched>("/agents", &launch).await?;
    }
    loop {
        let AgentList { agents, .. } = client.get("/agents").await?;
        if agents.iter().all(|agent| !matches!(agent.status, AgentStatus::Idle | AgentStatus::Running)) {
            // The probes first ran before there was anything to read.
            for route in ["/spend?refresh=true", "/providers?refresh=true"] {
                client.get::<IgnoredAny>(route).await?;
            }
            let overview: Overview = client.get("/supervisor").await?;
            if overview.children.iter().all(|child| child.state.is_settled()) {
                return Ok((client, overview, agents));
            }
        }
        tokio::time::sleep(START_CHECK).await;
    }
}

async fn show(places: &Places, daemon: &mut Process) -> Result<()> {
    let (client, overview, agents) = tokio::select! {
        started = tokio::time::timeout(START_TIMEOUT, start(places)) => started.context("the demo did not start in time")??,
        end = daemon.ended() => bail!("the daemon {end}"),
    };
    let mut follower = Follower::open(&client).await?;
    let children = status::render(&overview, &places.home);
    let sessions = list::render(&agents, &places.home);
    output::print(format!("{children}\n{sessions}\n{}", suggestions(places, &overview)?))?;
    while let Some(event) = follower.next().await {
        output::print(events::line(&event))?;
        if !system::has_reader(std::io::stdout()) {
            return Ok(());
        }
    }
    events::stream_ended(places)
}

fn suggestions(places: &Places, overview: &Overview) -> Result<String> {
    let quote = |path: &Path| anyhow::Ok(shlex::try_quote(&text::printable(&path.to_string_lossy()))?.into_owned());
    // RIG_HOME outranks MAINSTAY_HOME, and the other terminal probably has what this one has.
    let rig_home = std::env::var_os("RIG_HOME")
        .map(|_| quote(&places.state))
        .transpose()?
        .map(|state| format!("RIG_HOME={state} "));
    let mainstay = format!(
        "{}MAINSTAY_HOME={} {}",
        rig_home.unwrap_or_default(),
        quote(&places.home)?,
        quote(&std::env::current_exe()?)?
    );
    let authorization = format!("\"Authorization: Bearer $(cat {})\"", quote(&places.published_token)?);
    let victim = overview.children.iter().find(|child| child.id.as_str() == VICTIM).and_then(|child| child.pid);

    let mut steps = vec![
        ("See what is running".to_owned(), format!("{mainstay} status")),
        (
            "Call a tool".to_owned(),
            format!(r#"{mainstay} tools call mcp__Notes___Notebook__add_note '{{"text": "Hello"}}'"#),
        ),
    ];
    if let Some(pid) = victim {
        steps.push((format!("Kill {VICTIM}, and watch it come back below"), format!("kill -9 {pid}")));
    }
    steps.extend([
        (
            "The next call is answered as if nothing had happened".to_owned(),
            format!("{mainstay} tools call mcp__Notes___Notebook__list_notes"),
        ),
        ("See which agent is waiting for you".to_owned(), format!("{mainstay} agents list")),
        (
            "Have a scripted agent take a turn".to_owned(),
            format!("{mainstay} exec --provider scriptbot 'What is here?'"),
        ),
        ("Get a link to the web page".to_owned(), format!("{mainstay} open --print")),
        ("See what agents have spent".to_owned(), format!("{mainstay} spend")),
        ("See what is left of their limits".to_owned(), format!("{mainstay} providers")),
        (
            "Follow the raw event stream".to_owned(),
            format!("curl -N -H {authorization} {}/events/live", overview.daemon.endpoint),
        ),
    ]);
    let steps: String =
        steps.iter().map(|(what, command)| format!("{}\n  {command}\n", styled(DIM, format!("{what}:")))).collect();
    Ok(format!(
        "{}\n\n{steps}\n{}\n",
        styled(BOLD, "Try these in another terminal"),
        styled(BOLD, "Events (Ctrl-C ends the demo)")
    ))
}
