//! An open folder. What is done through it happens there, whatever its path comes to mean, and
//! follows no symlink.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, RawMode};
use rustix::io::Errno;

use super::os::folders;
use crate::util::files;

const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);

pub struct Folder(OwnedFd);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::open(path, FOLDER | folders::HANDLE_ONLY, Mode::empty())?))
    }

    fn subfolder(&self, name: &OsStr) -> io::Result<Self> {
        Ok(Self(rustix::fs::openat(&self.0, name, FOLDER | OFlags::NOFOLLOW, Mode::empty())?))
    }

    /// The folder at a path of plain names. With `create`, those that are missing are made.
    pub fn beneath(self, path: &Path, create: bool) -> io::Result<Self> {
        path.iter().try_fold(self, |folder, name| {
            if create {
                // It may exist already. Any other failure shows when it is opened.
                let _ = rustix::fs::mkdirat(&folder.0, name, Mode::from_raw_mode(0o777));
            }
            folder.subfolder(name)
        })
    }

    /// The subfolder of this name with mode 0700. A symlink or file in its place is removed.
    pub fn private_subfolder(&self, name: &str) -> io::Result<Self> {
        let folder = self.subfolder(name.as_ref()).or_else(|_| {
            // There may be nothing to remove. Whatever stays makes the next call fail.
            let _ = rustix::fs::unlinkat(&self.0, name, AtFlags::empty());
            rustix::fs::mkdirat(&self.0, name, Mode::RWXU)?;
            self.subfolder(name.as_ref())
        })?;
        rustix::fs::fchmod(&folder.0, Mode::RWXU)?;
        Ok(folder)
    }

    /// The name and the size of each ordinary file.
    pub fn files(&self) -> io::Result<Vec<(OsString, u64)>> {
        let sized = |entry: &fs::DirEntry| {
            Some((entry.file_name(), entry.metadata().ok().filter(fs::Metadata::is_file)?.len()))
        };
        self.within(|here| Ok(files::entries(here)?.iter().filter_map(sized).collect()))
    }

    /// Reads an ordinary file of at most `limit` bytes.
    pub fn read(&self, name: impl AsRef<OsStr>, limit: u64) -> io::Result<Vec<u8>> {
        // Without blocking, because opening a FIFO waits for a writer.
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::openat(&self.0, name.as_ref(), flags, Mode::empty())?);
        let mut bytes = Vec::new();
        require_ordinary(file.metadata()?.is_file())?;
        file.take(limit + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > limit { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
    }

    /// Replaces a file whole. It keeps its mode; a new one gets `mode`, less the umask.
    pub fn replace(&self, name: impl AsRef<OsStr>, content: &[u8], mode: u32) -> io::Result<()> {
        let name = name.as_ref();
        let old =
            files::optional(rustix::fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW).map_err(io::Error::from))?;
        let old_mode = old.map(|old| old.st_mode).filter(|&old| FileType::from_raw_mode(old) != FileType::Symlink);
        require_ordinary(old_mode.is_none_or(|old| FileType::from_raw_mode(old) == FileType::RegularFile))?;

        let draft = format!(".tmp{:016x}", fastrand::u64(..));
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file = File::from(rustix::fs::openat(&self.0, &draft, flags, Mode::from_raw_mode(mode as RawMode))?);
        let mut put_in_place = || {
            if let Some(old) = old_mode {
                rustix::fs::fchmod(&file, Mode::from_raw_mode(old))?;
            }
            file.write_all(content)?;
            file.sync_data()?;
            Ok(rustix::fs::renameat(&self.0, &draft, &self.0, name)?)
        };
        // A draft that cannot be removed either only takes room.
        put_in_place().inspect_err(|_| drop(self.remove(&draft)))
    }

    /// Removes whatever has this name.
    pub fn remove(&self, name: impl AsRef<OsStr>) -> io::Result<()> {
        match rustix::fs::unlinkat(&self.0, name.as_ref(), AtFlags::empty()) {
            Ok(()) | Err(Errno::NOENT) => Ok(()),
            Err(folders::IS_FOLDER) => self.within(|here| fs::remove_dir_all(here.join(name.as_ref()))),
            Err(error) => Err(error.into()),
        }
    }

    /// Gives `work` a short path that leads to this folder, on this thread and until it returns.
    pub(super) fn within<T>(&self, work: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
        folders::within(self.0.as_fd(), work)
    }
}

fn require_ordinary(is_ordinary: bool) -> io::Result<()> {
    if is_ordinary { Ok(()) } else { Err(io::Error::other("it is not an ordinary file")) }
}
