//! Noticing that a file was saved, without polling.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;
use tokio::sync::Notify;

/// An editor saves in several steps, such as truncate and write. This much quiet means that it is done.
const SETTLE: Duration = Duration::from_millis(150);

/// Folders are watched rather than files, because saving often replaces the file.
pub struct Watcher {
    inner: RecommendedWatcher,
    files: Arc<Mutex<BTreeSet<PathBuf>>>,
    folders: BTreeSet<PathBuf>,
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
        while tokio::time::timeout(SETTLE, self.0.notified()).await.is_ok() {}
    }
}

impl Watcher {
    pub fn new(saves: Saves) -> notify::Result<Self> {
        let files = Arc::<Mutex<BTreeSet<PathBuf>>>::default();
        let watched = files.clone();
        let handler = move |event: notify::Result<notify::Event>| {
            let matters = |path: &PathBuf| watched.lock().iter().any(|file| file.starts_with(path));
            if event.is_ok_and(|event| event.need_rescan() || event.paths.iter().any(matters)) {
                saves.0.notify_one();
            }
        };
        let inner = RecommendedWatcher::new(handler, notify::Config::default().with_event_kinds(EventKindMask::CORE))?;
        Ok(Self { inner, files, folders: BTreeSet::new() })
    }

    /// Watches these files and no others. Call it again after each change: a symlink may lead
    /// elsewhere now, or a folder may have been made anew.
    pub fn watch(&mut self, files: impl IntoIterator<Item = PathBuf>) -> notify::Result<()> {
        let files: BTreeSet<_> =
            files.into_iter().flat_map(|file| file.canonicalize().into_iter().chain([file])).collect();
        let nearest = |file: &PathBuf| file.ancestors().skip(1).find(|folder| folder.is_dir()).map(Path::to_owned);
        let folders: BTreeSet<_> = files.iter().filter_map(nearest).collect();
        *self.files.lock() = files;
        for folder in self.folders.difference(&folders) {
            let _ = self.inner.unwatch(folder);
        }
        self.folders = folders;
        self.folders.iter().try_for_each(|folder| self.inner.watch(folder, RecursiveMode::NonRecursive))
    }
}
