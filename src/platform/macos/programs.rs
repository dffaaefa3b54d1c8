//! The files of Mainstay's own programs, which an upgrade may replace or remove while they run.
//!
//! macOS can run a file only by its path, so a daemon runs copies of its own. On APFS they take no room.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::processes;
use crate::platform::keeper;
use crate::util::files;

static OWN_FILE: OnceLock<PathBuf> = OnceLock::new();
static OWN_COPY: OnceLock<PathBuf> = OnceLock::new();

/// Where this program was started from, with links resolved. They are resolved once, since an upgrade may move them.
pub fn own_file() -> io::Result<PathBuf> {
    let started = std::env::current_exe()?;
    Ok(OWN_FILE.get_or_init(|| started.canonicalize().unwrap_or(started)).clone())
}

/// This program. In a daemon, that holds even after its file has been replaced or removed.
pub fn own_executable() -> String {
    let copy = OWN_COPY.get().filter(|copy| copy.exists()).cloned();
    copy.or_else(|| own_file().ok()).unwrap_or_default().to_string_lossy().into_owned()
}

/// A path by which this process can run an open file.
pub fn path_to_run(file: &File) -> Option<String> {
    rustix::fs::getpath(file).ok()?.into_string().ok().filter(|path| Path::new(path).exists())
}

/// Copies this program and the small keeper to `folder`, and returns the small keeper that is to be run.
pub fn pin(folder: &Path, small_keeper: Option<Arc<File>>) -> Option<Arc<File>> {
    let pin_both = || {
        let own = copy(&own_file()?, &folder.join("mainstay"))?;
        OWN_COPY.get_or_init(|| own);
        let Some(installed) = small_keeper.as_deref().and_then(path_to_run) else { return Ok(None) };
        // A process is called after its file.
        File::open(copy(installed.as_ref(), &folder.join(keeper::NAME))?).map(|file| Some(Arc::new(file)))
    };
    pin_both().unwrap_or_else(|error: io::Error| {
        tracing::warn!("an upgrade will need a restart, since {} cannot be written: {error}", folder.display());
        small_keeper
    })
}

fn copy(original: &Path, copy: &Path) -> io::Result<PathBuf> {
    files::create_folder(copy.parent().unwrap_or(copy))?;
    // The system kills a program whose file is written over, and an earlier daemon's keeper may still run this one.
    files::optional(fs::remove_file(copy))?;
    fs::copy(original, copy)?;
    Ok(copy.to_owned())
}

/// Whether a process runs the file that was where this program is now. `None` if there is no such process.
pub fn runs_replaced_file(pid: u64) -> Option<bool> {
    let pid = u32::try_from(pid).ok()?;
    let started = PathBuf::from(OsStr::from_bytes(&processes::started_file(pid)?));
    let is_replaced = || {
        let own = own_file().ok()?;
        Some(started.canonicalize().ok()? == own && processes::program_inode(pid)? != own.metadata().ok()?.ino())
    };
    Some(is_replaced().unwrap_or(false))
}
