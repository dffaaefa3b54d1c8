//! What a plugin can do with the user's projects and sessions.

use std::path::PathBuf;
use std::time::Duration;

use actix_web::web::{Data, Path};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{BODY_LIMIT, MOST_COMMANDS, Site};
use crate::actors::blocking;
use crate::actors::plugin::generation::Host;
use crate::actors::plugin::owner::Describe;
use crate::actors::projects::Location;
use crate::actors::projects::setup::Maker;
use crate::actors::session::archiving;
use crate::actors::session::creating::{self, Creator};
use crate::actors::session::messages::{GetMode, GetRow};
use crate::config::mode::Mode;
use crate::domain::plugins::manifest::check_length;
use crate::domain::projects::files::{self, Expected};
use crate::domain::sessions::input::Submission;
use crate::http::input::{self, Query};
use crate::http::output::{ACCEPTED, Answer, CREATED, Json};
use crate::http::reply::ApiError;
use crate::http::usage;
use crate::store::Page;
use crate::util::refusal::{Refusal, require};
use crate::wire::plugin_socket::*;
use crate::wire::providers::ProviderUsageList;

const MOST_SESSIONS: u32 = 500;
const FILE_LIMIT: u64 = 1 << 20;
/// Room for a file of that size in Base64.
const WRITE_LIMIT: usize = 2 * BODY_LIMIT;
const USUAL_TIMEOUT_MS: u64 = 30_000;
const LONGEST_TIMEOUT_MS: u64 = 300_000;
/// Between SIGTERM and SIGKILL, for a command that has timed out.
const GRACE: Duration = Duration::from_millis(250);

type Body<T> = input::Body<T, BODY_LIMIT>;

impl Site {
    fn host(&self) -> &Host {
        &self.installation.host
    }

    /// Answers once the change to it is stored.
    async fn workspace<const STATUS: u16>(&self, id: &str) -> Answer<WorkspaceAnswer, STATUS> {
        let workspace = self.host().projects.workspace(None, id)?.into();
        self.host().services.journal.settled().await?;
        Ok(Json(WorkspaceAnswer { workspace }))
    }

    /// An agent with Full access runs any command that it is told to, which only the user can allow a plugin.
    fn may_run_anything(&self) -> bool {
        self.host().services.config().settings.plugin(&self.installation.folder).allow_unsandboxed_exec
    }
}

pub async fn projects(site: Data<Site>) -> Json<ProjectList> {
    let (projects, _) = site.host().projects.all();
    Json(ProjectList { projects: projects.into_iter().map(Project::from).collect() })
}

pub async fn workspaces(site: Data<Site>, query: Query<WorkspaceQuery>) -> Answer<WorkspaceList> {
    let (_, mut workspaces) = site.host().projects.all();
    if let Some(project) = query.read()?.project_id {
        workspaces.retain(|workspace| workspace.project_id == project);
    }
    Ok(Json(WorkspaceList { workspaces: workspaces.into_iter().map(Workspace::from).collect() }))
}

pub async fn create_workspace(
    site: Data<Site>,
    project: Path<String>,
    body: Body<NewWorkspace>,
) -> Answer<WorkspaceAnswer, ACCEPTED> {
    let NewWorkspace { name, base_ref } = body.read().await?;
    let maker = if site.may_run_anything() { Maker::Trusted } else { Maker::Sandboxed };
    let workspace = site.host().projects.create_workspace(&project, None, &name, base_ref, maker, None)?;
    site.workspace(&workspace.group.id).await
}

pub async fn rename_workspace(
    site: Data<Site>,
    path: Path<(String, String)>,
    body: Body<Rename>,
) -> Answer<WorkspaceAnswer> {
    let (project, id) = path.into_inner();
    let Rename { name, version } = body.read().await?;
    site.host().projects.rename(&Location { project, workspace: Some(id.clone()) }, &name, version, None)?;
    site.workspace(&id).await
}

pub async fn archive_workspace(
    site: Data<Site>,
    path: Path<(String, String)>,
    body: Body<Archive>,
) -> Answer<WorkspaceAnswer, ACCEPTED> {
    let (project, id) = path.into_inner();
    let Archive { version } = body.read().await?;
    archiving::archive_workspace(&site.host().sessions, &project, &id, Some(version), None)?;
    site.workspace(&id).await
}

pub async fn exec(site: Data<Site>, id: Path<String>, body: Body<Exec>) -> Answer<Executed> {
    let Exec { command, timeout_ms } = body.read().await?;
    let Host { services, projects, runtime, .. } = site.host();
    let timeout = timeout_ms.unwrap_or(USUAL_TIMEOUT_MS);
    check_length("command", &command, 65_536).map_err(ApiError::bad_request)?;
    require!(!command.contains('\0'), Invalid, "command must have no NUL.");
    require!((1..=LONGEST_TIMEOUT_MS).contains(&timeout), Invalid, "timeoutMs must be from 1 to {LONGEST_TIMEOUT_MS}.");
    let busy = |_| ApiError::bad_request(format!("A plugin may run at most {MOST_COMMANDS} commands at once."));
    let _hold = projects.occupy(&id);
    let _place = site.commands.try_acquire().map_err(busy)?;
    let folder = projects.ready(&id).await?;
    // Where the worktree has lost its repository, the command runs without Git.
    let git = projects.git_folders(&id).await.ok();
    let git = git.as_ref().map(|git| (git.own.as_path(), git.common.as_path()));
    let plugin = &site.installation.folder;
    let config = services.config();
    let mut command = runtime.prepare_exec(plugin, &command, &folder, git, &config).await.map_err(ApiError::refused)?;
    command.grace = GRACE;
    let label = format!("plugin/{plugin}/exec");
    let ran =
        services.spawner.capture(&label, command, Duration::from_millis(timeout)).await.map_err(ApiError::refused)?;
    Ok(Json(Executed {
        exit_code: ran.end.code(),
        timed_out: ran.has_timed_out,
        stdout_base64: STANDARD.encode(&ran.stdout.0),
        stdout_truncated: ran.stdout.1,
        stderr_base64: STANDARD.encode(&ran.stderr.0),
        stderr_truncated: ran.stderr.1,
    }))
}

/// All that is wrong with a path is 400 on this wire, except that nothing is there.
async fn in_workspace<T: Send + 'static>(
    site: &Site,
    id: &str,
    path: PathBuf,
    work: impl FnOnce(PathBuf, PathBuf) -> anyhow::Result<T> + Send + 'static,
) -> Answer<T> {
    require!(path.is_relative(), Invalid, "path must be relative to the workspace.");
    let root = site.host().projects.ready(id).await?;
    match blocking(|| work(root, path)).await.map_err(Refusal::from) {
        Ok(answer) => Ok(Json(answer)),
        Err(Refusal::Forbidden(why) | Refusal::TooLarge(why)) => Err(ApiError::bad_request(why)),
        Err(other) => Err(other.into()),
    }
}

pub async fn read_file(site: Data<Site>, id: Path<String>, body: Body<ReadFile>) -> Answer<FileRead> {
    let read = |root: PathBuf, path: PathBuf| {
        let bytes = files::read(&root, &path, FILE_LIMIT)?;
        Ok(FileRead { bytes: bytes.len(), content_base64: STANDARD.encode(bytes) })
    };
    in_workspace(&site, &id, body.read().await?.path, read).await
}

pub async fn write_file(
    site: Data<Site>,
    id: Path<String>,
    body: input::Body<WriteFile, WRITE_LIMIT>,
) -> Answer<FileWritten> {
    let WriteFile { path, content_base64 } = body.read().await?;
    let bytes =
        STANDARD.decode(content_base64).map_err(|_| ApiError::bad_request("contentBase64 must be padded base64."))?;
    let write = move |root: PathBuf, path: PathBuf| {
        files::write(&root, &path, &bytes, Expected::Anything, FILE_LIMIT)?;
        Ok(FileWritten { bytes_written: bytes.len() })
    };
    in_workspace(&site, &id, path, write).await
}

pub async fn sessions(site: Data<Site>) -> Answer<SessionList> {
    let newest = Page::WHOLE.or_newest(MOST_SESSIONS);
    let found = site
        .host()
        .services
        .journal
        .snapshot(move |database, _| database.top_sessions(true, false, newest, |listed| Session::from(listed.row)))
        .await?;
    Ok(Json(SessionList { sessions: found.items }))
}

pub async fn create_session(site: Data<Site>, body: Body<NewSession>) -> Answer<SessionAnswer, CREATED> {
    let new = body.read().await?;
    let ceiling = if site.may_run_anything() { Mode::FullAccess } else { Mode::Auto };
    let session = creating::create(&site.host().sessions, new.into(), Creator::Plugin(ceiling), None).await?;
    let row = session.ask(GetRow).await?;
    site.host().services.journal.settled().await?;
    Ok(Json(SessionAnswer { session: row.into() }))
}

pub async fn send_message(
    site: Data<Site>,
    agent: Path<String>,
    body: Body<NewMessage>,
) -> Answer<Delivered, ACCEPTED> {
    let NewMessage { message } = body.read().await?;
    require!(!message.trim().is_empty(), Invalid, "The message is empty.");
    let labelled = format!("Message from the plugin {:?}:\n{message}", site.installation.package.manifest.name);
    let session = site.host().sessions.open(&agent).await?;
    require!(
        site.may_run_anything() || session.ask(GetMode).await? != Mode::FullAccess,
        Forbidden,
        "That session has Full access, so only a plugin with allow_unsandboxed_exec may instruct it."
    );
    let sent = session.send(Submission::of(labelled), None).await?;
    Ok(Json(Delivered { delivered: true, run_id: sent.run_id, session_id: sent.session_id }))
}

pub async fn provider_usage(site: Data<Site>) -> Answer<ProviderUsageList> {
    let Host { services, intake, probes, .. } = site.host();
    usage::usage_list(services, intake, probes).await
}

pub async fn plugins(site: Data<Site>) -> Answer<PeerList> {
    let snapshot = site.installation.owner.send(Describe).await?;
    let peers = snapshot.catalog.plugins.into_iter().map(|plugin| Peer::new(plugin, &site.installation.folder));
    Ok(Json(PeerList { plugins: peers.collect() }))
}
