//! Bounded reads and atomic writes.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::text;

pub const BOM: &str = "\u{feff}";

/// Reads an ordinary file of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    // Checked before opening, because opening a FIFO waits for a writer.
    let found = fs::metadata(path)?;
    if !found.is_file() {
        return Err(io::Error::other("it is not an ordinary file"));
    }
    let mut bytes = Vec::with_capacity(found.len().min(limit) as usize + 1);
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {}", text::size(limit))));
    }
    Ok(bytes)
}

/// Reads a UTF-8 file, without the byte order mark that some editors add.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    let text = String::from_utf8(read(path, limit)?)
        .map_err(|_| io::Error::other("it is not UTF-8 text; save it as UTF-8"))?;
    Ok(text.trim_start_matches(BOM).to_owned())
}

/// A path in which a leading `~` stands for the home directory.
pub fn expand_home(path: &str, home: &Path) -> PathBuf {
    Path::new(path).strip_prefix("~").map_or_else(|_| path.into(), |rest| home.join(rest))
}

/// Turns "no such file" into `None`.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Replaces a file so that a reader, or a crash, finds the old content or the new, whole.
/// The result is private to the user.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(content)?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}

/// [`replace`], with the folders on the way. A file that is right already is left alone, so that a start needs no free space.
pub fn write_private(path: &Path, content: &[u8]) -> anyhow::Result<()> {
    let is_private = path.symlink_metadata().is_ok_and(|found| found.mode() & 0o777 == 0o600);
    if is_private && fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    create_folder(path.parent().unwrap_or(path))
        .and_then(|()| replace(path, content))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// [`replace`] for a file of the user's: a symlink to it stays one, and it keeps its mode and byte order mark.
pub fn rewrite(path: &Path, content: &[u8]) -> io::Result<()> {
    let real = behind_links(path)?;
    let permissions = optional(fs::metadata(&real))?.map(|found| found.permissions());
    create_folder(real.parent().unwrap_or(&real))?;
    let mut mark = [0; BOM.len()];
    let has_mark = File::open(&real).and_then(|mut old| old.read_exact(&mut mark)).is_ok() && mark == BOM.as_bytes();
    replace(&real, &[if has_mark { &mark[..] } else { &[] }, content].concat())?;
    permissions.map_or(Ok(()), |permissions| fs::set_permissions(&real, permissions))
}

/// The file that a write to this path changes or makes.
pub fn behind_links(path: &Path) -> io::Result<PathBuf> {
    let not_yet_made =
        || fs::read_link(path).map_or_else(|_| path.to_owned(), |target| path.with_file_name("").join(target));
    Ok(optional(path.canonicalize())?.unwrap_or_else(not_yet_made))
}

/// Creates a folder and its parents; those that are new are private to the user.
pub fn create_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Creates a folder, and waits until no other process holds it.
pub fn lock_folder(path: &Path) -> io::Result<File> {
    let folder = create_folder(path).and_then(|()| File::open(path))?;
    folder.lock().map(|()| folder)
}

/// A folder's entries, sorted by name.
pub fn entries(folder: &Path) -> io::Result<Vec<fs::DirEntry>> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    Ok(entries)
}
