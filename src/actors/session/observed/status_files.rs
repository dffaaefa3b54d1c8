//! Noticing at once that an agent has changed its status file, as it does when the user answers a dialog.
//!
//! One watch serves all sessions, since a user may have only so many.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use tokio::sync::watch;

use super::intake::Intake;
use crate::agents::kinds::Kinds;
use crate::agents::signs;
use crate::config::watch::{Saves, Watcher};
use crate::domain::sessions::Observed;
use crate::domain::sessions::observation::{HOOK_IN_FLIGHT, Key};

/// For the file to be written whole, and the least time between two reviews.
const SETTLE: Duration = Duration::from_millis(100);

type Files = BTreeMap<Key, PathBuf>;

pub(super) struct StatusFiles(watch::Sender<Files>);

impl StatusFiles {
    pub fn watch(intake: Intake) -> Self {
        let (files, latest) = watch::channel(Files::new());
        actix::spawn(follow(intake, latest));
        Self(files)
    }

    pub fn track(&self, session: &Observed, kinds: &Kinds) {
        let kind = kinds.get(&session.key.kind).filter(|_| session.observation.is_live());
        match kind.and_then(|kind| signs::status_file(session, kind)) {
            Some(file) => {
                self.0.send_if_modified(|files| files.insert(session.key.clone(), file.clone()) != Some(file));
            }
            None => self.forget(&session.key),
        }
    }

    pub fn forget(&self, key: &Key) {
        self.0.send_if_modified(|files| files.remove(key).is_some());
    }
}

/// Whatever fails here only delays the news, until the session's generation next looks.
async fn follow(intake: Intake, mut latest: watch::Receiver<Files>) {
    let saves = Saves::default();
    let mut watcher = None;
    let mut has_second_look = false;
    loop {
        let files = latest.borrow_and_update().clone();
        if watcher.is_none() && !files.is_empty() {
            watcher = Watcher::new(saves.clone()).ok();
        }
        let _ = watcher.as_mut().map(|watcher| watcher.watch(files.values().cloned()));
        has_second_look = tokio::select! {
            changed = latest.changed() => if changed.is_ok() { continue } else { return },
            () = saves.touched() => true,
            // Some changes count only once no hook has come to explain them.
            () = tokio::time::sleep(Duration::from_millis(HOOK_IN_FLIGHT)), if has_second_look => false,
        };
        tokio::time::sleep(SETTLE).await;
        let busy = intake.review(move |database| {
            let sessions = files.keys().filter_map(|key| database.observed(key).ok().flatten());
            Ok(sessions.filter(|session| session.observation.is_busy()).collect())
        });
        let _ = busy.await;
    }
}
