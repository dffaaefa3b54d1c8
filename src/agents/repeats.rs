//! Telling whether a session's status line has something new to say. An agent may run it every second, and that must
//! neither fill the spool nor wake the daemon.
//!
//! The file is a table of fixed size, with a digest of each session's last report. Sessions that share a row cost each
//! other some repeats, and so does a table that is lost.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

const ROWS: u64 = 4096;
type Digest = [u8; 8];

pub struct Report {
    offset: u64,
    digest: Digest,
}

impl Report {
    pub fn new(session: &str, content: &str) -> Self {
        Self { offset: hash(session) % ROWS * size_of::<Digest>() as u64, digest: hash(content).to_le_bytes() }
    }

    pub fn is_repeat(&self, table: &Path) -> bool {
        let mut last = Digest::default();
        File::open(table).and_then(|table| table.read_exact_at(&mut last, self.offset)).is_ok() && last == self.digest
    }

    pub fn remember(&self, table: &Path) -> io::Result<()> {
        let table = File::options().write(true).create(true).truncate(false).mode(0o600).open(table)?;
        table.write_all_at(&self.digest, self.offset)
    }
}

fn hash(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}
