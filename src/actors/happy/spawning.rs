//! Starting a session for the phone.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;

use super::generation::{Shared, Surroundings};
use crate::actors::blocking;
use crate::actors::session::creating::{self, Creator};
use crate::actors::session::modes;
use crate::config::mode::Mode;
use crate::domain::happy::metadata::RETRY_AFTER;
use crate::domain::happy::{pairing, reach};
use crate::protocol::acp::options::DEFAULT;
use crate::protocol::happy::crypto::{self, Cipher};
use crate::protocol::happy::messages::{CLIENT_ID, Picks, SPAWN_METHOD, Spawn, Spawned};
use crate::protocol::happy::socket::Call;
use crate::util::refusal::{Refusable, Refusal, require};
use crate::wire::sessions::NewSession;

/// For a new session to reach the relay, which gives up on a call after 30 s.
const PATIENCE: Duration = Duration::from_secs(15);

pub async fn answer(shared: &Shared, cipher: &Cipher, call: &Call) -> Spawned {
    let Some(request) = cipher.open(&call.sealed).filter(|_| call.method == SPAWN_METHOD) else {
        shared.surroundings.board.count_skipped();
        return Spawned::Error { error_message: "The request cannot be read.".into() };
    };
    let spawned = spawn(shared, request, crypto::fingerprint(&call.sealed)).await;
    spawned.unwrap_or_else(|refusal| Spawned::Error { error_message: refusal.to_string() })
}

async fn spawn(shared: &Shared, request: Spawn, fingerprint: String) -> Refusable<Spawned> {
    let Surroundings { services, sessions, board, .. } = &shared.surroundings;
    require!(request.agent == CLIENT_ID, Invalid, "This machine starts only the agents in its own list of models.");
    let id = pairing::spawned_id(&shared.pairing.machine_id, &request.client_request_id);
    match sessions.owner(&id).await {
        Ok(_) => {}
        Err(Refusal::Unknown(_)) => {
            require!(!shared.is_done(&fingerprint).await?, Impossible, "That session has been deleted.");
            let cwd = starting_folder(shared, request.directory.clone()).await?;
            let new = new_session(shared, &id, cwd.clone(), request.picks).await?;
            if !tokio::fs::try_exists(&cwd).await.unwrap_or(true) {
                if !request.approved_new_directory_creation {
                    return Ok(Spawned::RequestToApproveDirectoryCreation { directory: request.directory });
                }
                tokio::fs::create_dir_all(&cwd).await.with_context(|| format!("Cannot make {}", cwd.display()))?;
            }
            creating::create(sessions, new, Creator::User, None).await?;
            services.journal.settled().await?;
            shared.note_done(fingerprint).await?;
        }
        Err(refusal) => return Err(refusal),
    }
    Ok(match tokio::time::timeout(PATIENCE, board.connected(&id)).await {
        Ok(session_id) => Spawned::Success { session_id },
        Err(_) => Spawned::Pending { client_request_id: request.client_request_id, retry_after_ms: RETRY_AFTER },
    })
}

async fn starting_folder(shared: &Shared, named: String) -> Refusable<PathBuf> {
    let Surroundings { services, projects, .. } = &shared.surroundings;
    let (all_projects, workspaces) = projects.all();
    let mut known: Vec<_> =
        all_projects.into_iter().map(|project| (project.group.path.clone(), project.group.path)).collect();
    for workspace in workspaces.into_iter().filter(|workspace| workspace.group.archived_at.is_none()) {
        known.push((workspace.group.path, projects.project(&workspace.project_id)?.group.path));
    }
    let config = services.config();
    let places = services.places.clone();
    blocking(move || Ok(reach::starting_folder(&named, &places.home, &known, &config.settings.happy))).await?
}

async fn new_session(shared: &Shared, id: &str, cwd: PathBuf, picks: Picks) -> Refusable<NewSession> {
    let services = &shared.surroundings.services;
    let config = services.config();
    let settings = &config.settings.happy;
    let mode = match &picks.permission_mode {
        Some(name) => reach::chosen_mode(name, settings)?,
        None => modes::default_mode(services, vec![cwd.clone()], Mode::default()).await?.min(settings.max_mode),
    };
    Ok(NewSession {
        id: Some(id.to_owned()),
        cwd,
        provider_id: picks.model_provider_id,
        model_id: picks.model,
        effort: picks.effort.filter(|effort| effort != DEFAULT),
        permission_mode: Some(mode),
        track_unread: true,
        ..NewSession::default()
    })
}
