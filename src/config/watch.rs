//! Noticing that a file was saved, without polling.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::platform::system;
use crate::util::files;

/// An editor saves in several steps, such as truncate and write. This much quiet means that it is done.
const SETTLE: Duration = Duration::from_millis(150);

/// Folders are watched rather than files, because saving often replaces the file.
pub struct Watcher {
    inner: RecommendedWatcher,
    interest: Arc<Mutex<Interest>>,
    folders: BTreeSet<PathBuf>,
}

enum Interest {
    Files(BTreeSet<PathBuf>),
    Names(fn(&OsStr) -> bool),
}

impl Interest {
    fn matters(&self, path: &Path) -> bool {
        match self {
            Self::Files(files) => files.iter().any(|file| file.starts_with(path)),
            Self::Names(counts) => path.file_name().is_some_and(counts),
        }
    }
}

#[derive(Clone, Default)]
pub struct Saves(Arc<Notify>);

impl Saves {
    /// Waits for any change at all.
    pub async fn touched(&self) {
        self.0.notified().await;
    }

    /// Waits for a save to be finished.
    pub async fn next(&self) {
        self.touched().await;
        self.settled().await;
    }

    /// Waits for the save that has begun to be finished.
    pub async fn settled(&self) {
        while tokio::time::timeout(SETTLE, self.0.notified()).await.is_ok() {}
    }
}

impl Watcher {
    /// It hears of every write.
    pub fn new(saves: Saves) -> notify::Result<Self> {
        Self::of_events(saves, EventKindMask::CORE)
    }

    /// It hears of writes only when their file is closed, where the system can tell, so a database in the same folder
    /// does not keep waking it.
    pub fn of_closed_files(saves: Saves) -> notify::Result<Self> {
        Self::of_events(saves, (EventKindMask::CORE - EventKindMask::MODIFY_DATA) | system::FINISHED_WRITES)
    }

    fn of_events(saves: Saves, events: EventKindMask) -> notify::Result<Self> {
        let interest = Arc::new(Mutex::new(Interest::Files(BTreeSet::new())));
        let watched = interest.clone();
        let handler = move |event: notify::Result<notify::Event>| {
            let matters = |path: &PathBuf| watched.lock().matters(path);
            if event.is_ok_and(|event| event.need_rescan() || event.paths.iter().any(matters)) {
                saves.0.notify_one();
            }
        };
        let inner = RecommendedWatcher::new(handler, notify::Config::default().with_event_kinds(events))?;
        Ok(Self { inner, interest, folders: BTreeSet::new() })
    }

    /// Watches these files and no others. Call it again after each change: a symlink may lead
    /// elsewhere now, or a folder may have been made anew.
    pub fn watch(&mut self, files: impl IntoIterator<Item = PathBuf>) -> notify::Result<()> {
        let files: BTreeSet<_> =
            files.into_iter().flat_map(|file| file.canonicalize().into_iter().chain([file])).collect();
        let nearest = |file: &PathBuf| file.ancestors().skip(1).find(|folder| folder.is_dir()).map(Path::to_owned);
        let folders: BTreeSet<_> = files.iter().filter_map(nearest).collect();
        self.turn_to(Interest::Files(files), folders)
    }

    /// Watches all below a folder whose name `counts`. Call it again after each change.
    pub fn watch_tree(&mut self, top: &Path, counts: fn(&OsStr) -> bool) -> notify::Result<()> {
        let mut folders = BTreeSet::new();
        let mut waiting = vec![top.to_owned()];
        while let Some(folder) = waiting.pop() {
            for entry in files::entries(&folder).map_err(notify::Error::io)? {
                if counts(&entry.file_name()) && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    waiting.push(entry.path());
                }
            }
            folders.insert(folder);
        }
        self.turn_to(Interest::Names(counts), folders)
    }

    fn turn_to(&mut self, interest: Interest, folders: BTreeSet<PathBuf>) -> notify::Result<()> {
        *self.interest.lock() = interest;
        for folder in self.folders.difference(&folders) {
            // A folder that has been deleted is no longer watched anyway.
            let _ = self.inner.unwatch(folder);
        }
        self.folders = folders;
        self.folders.iter().try_for_each(|folder| self.inner.watch(folder, RecursiveMode::NonRecursive))
    }
}
