//! The file in which each process of Claude's says what it is doing.
//!
//! It shows what no hook does: an answer to a dialog, a dialog that has no hook, and Esc before the first token.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::domain::bundles::envelope::{Ask, kept};
use crate::domain::sessions::signs::{Doing, Stance};
use crate::util::files;
use crate::util::time::Millis;

const FILE_LIMIT: u64 = 64 << 10;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProcessStatus {
    session_id: String,
    status: String,
    waiting_for: Option<String>,
    status_updated_at: Millis,
}

pub fn file(folder: &Path, pid: u32) -> PathBuf {
    folder.join(format!("sessions/{pid}.json"))
}

pub fn read(file: &Path, session: &str) -> Option<Stance> {
    let process: ProcessStatus = serde_json::from_slice(&files::read(file, FILE_LIMIT).ok()?).ok()?;
    let doing = match (process.status.as_str(), process.waiting_for.as_deref()) {
        ("idle", _) => Doing::Nothing,
        ("busy", _) => Doing::Work,
        // A menu that the user has opened, such as that of `/model`. It holds up no work.
        ("waiting", Some("dialog open")) => return None,
        ("waiting", Some("permission prompt")) => Doing::Wait(Ask::Permission, None),
        ("waiting", Some("input needed")) => Doing::Wait(Ask::Question, None),
        ("waiting", what @ Some("sandbox request" | "worker request")) => Doing::Wait(Ask::Permission, what.map(kept)),
        ("waiting", what) => Doing::Wait(Ask::Question, what.map(kept)),
        _ => return None,
    };
    (process.session_id == session).then_some(Stance { doing, since: process.status_updated_at })
}
