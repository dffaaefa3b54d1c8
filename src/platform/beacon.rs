//! A named pipe that the daemon holds open, so that others can sleep until there is a daemon.
//!
//! Opening a pipe to read waits for a writer, and reading it waits for the last writer to go. Unlike a file watch, that
//! takes nothing of which a user has only a few.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use nix::NixPath;
use nix::errno::Errno;

/// For the daemon, which keeps the result until it exits.
pub fn light(path: &Path) -> io::Result<File> {
    // Not through rustix, whose `mkfifoat` macOS has only from version 13.
    // SAFETY: the path is a C string that outlives the call.
    let made = path.with_nix_path(|path| Errno::result(unsafe { libc::mkfifo(path.as_ptr(), 0o600) }))?;
    match made {
        Ok(_) | Err(Errno::EEXIST) => File::options().read(true).write(true).open(path),
        Err(error) => Err(error.into()),
    }
}

/// A beacon that a daemon has been seen to hold.
pub struct Lit(File);

pub fn await_lit(path: &Path) -> io::Result<Lit> {
    let file = File::open(path)?;
    // Any other file would always be lit, and always be out.
    if file.metadata()?.file_type().is_fifo() { Ok(Lit(file)) } else { Err(io::ErrorKind::InvalidInput.into()) }
}

impl Lit {
    pub fn await_out(mut self) -> io::Result<()> {
        io::copy(&mut self.0, &mut io::sink()).map(drop)
    }
}
