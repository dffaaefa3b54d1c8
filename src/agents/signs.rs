//! Reading what no hook reports of a session: its branch, its transcript, and its agent's own status.

use std::path::Path;

use super::kinds::Kind;
use super::native;
use crate::domain::sessions::Observed;
use crate::domain::sessions::observation::{Signs, TranscriptSigns};
use crate::util::files;

pub fn read(session: &Observed, kind: Option<&Kind>) -> Signs {
    let observation = &session.observation;
    let mut signs =
        Signs { branch: observation.cwd.as_deref().and_then(|cwd| branch(Path::new(cwd))), ..Signs::default() };
    let Some(kind) = kind.filter(|_| observation.parent.is_none()) else { return signs };
    let Some(adapter) = kind.adapter else { return signs };
    let seen = observation.transcript.as_deref().and_then(|path| native::inspect(adapter, Path::new(path)));
    signs.transcript = seen.map(|seen| TranscriptSigns {
        modified_at: seen.modified_at,
        interrupted_at: seen.interrupted_at,
        model: seen.model,
        context_tokens: seen.context_tokens,
        context_window: seen.context_window,
        windows: seen.windows,
    });
    if let Some(process) = observation.process.filter(|_| observation.state.is_running()) {
        signs.idle_since = adapter.idle_since(&kind.folder, process.pid, &session.key.id);
    }
    signs
}

/// The branch that is checked out at or above a directory, or the start of a detached commit's hash.
pub fn branch(cwd: &Path) -> Option<String> {
    let read = |path: &Path| files::read_text(path, 4096).ok();
    let top = cwd.ancestors().find(|folder| folder.is_absolute() && folder.join(".git").exists())?;
    // In a worktree, `.git` is a file that says where the real one is.
    let elsewhere = read(&top.join(".git")).and_then(|text| Some(top.join(text.strip_prefix("gitdir:")?.trim())));
    let head = read(&elsewhere.unwrap_or_else(|| top.join(".git")).join("HEAD"))?;
    Some(head.trim().strip_prefix("ref: refs/heads/").map_or_else(|| head.chars().take(7).collect(), str::to_owned))
}
