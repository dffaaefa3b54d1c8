//! Reading what no hook reports of a session: its branch, its transcript, and its agent's own status.

use std::path::{Path, PathBuf};

use super::kinds::Kind;
use super::native::{self, command};
use crate::domain::sessions::Observed;
use crate::domain::sessions::observation::{Signs, TranscriptSigns};
use crate::domain::sessions::signs::{Doing, Stance};
use crate::util::branch;

pub fn read(session: &Observed, kind: Option<&Kind>) -> Signs {
    let observation = &session.observation;
    let mut signs =
        Signs { branch: observation.cwd.as_deref().and_then(|cwd| branch::of(Path::new(cwd))), ..Signs::default() };
    let Some(kind) = kind.filter(|_| observation.parent.is_none()) else { return signs };
    let Some(adapter) = kind.adapter else { return signs };
    let seen = observation.transcript.as_deref().and_then(|path| native::inspect(adapter, Path::new(path)));
    signs.transcript = seen.map(|seen| TranscriptSigns {
        modified_at: seen.modified_at,
        interrupted_at: seen.interrupted_at,
        failure: seen.failed_turn,
        model: seen.model,
        context_tokens: seen.context_tokens,
        context_window: seen.context_window,
        windows: seen.windows,
    });
    if observation.is_busy() {
        let stated = status_file(session, kind).and_then(|file| adapter.read_stance(&file, &session.key.id));
        signs.stance = stated.or_else(|| {
            let (agent, command) = (observation.process?, awaited_command(session, kind)?);
            Some(Stance { doing: Doing::Work, since: command::started_at(agent, command, observation.updated_at)? })
        });
    }
    signs
}

pub fn status_file(session: &Observed, kind: &Kind) -> Option<PathBuf> {
    kind.adapter?.status_file(&kind.folder, session.observation.process?.pid)
}

/// The command that the session waits to be allowed, if only its process will show that it has been.
pub fn awaited_command<'a>(Observed { observation, .. }: &'a Observed, kind: &Kind) -> Option<&'a str> {
    let tool = kind.adapter?.silent_shell_tool()?;
    observation
        .asked_call
        .as_deref()
        .filter(|_| observation.is_waiting() && observation.asked_about.as_deref() == Some(tool))
}
