//! The record of calls on disk: a folder of *segments*, files that are only appended to and deleted whole.
//!
//! A segment is called `<shelf>-<id>`. Every call in the shelf's earlier segments has a lower id than that, and every call
//! with that id or a higher one is in it or in a later one.

pub mod encoding;
mod writer;

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use crate::domain::calls::{CallId, Entry, Outcome, format_id, parse_id};
use crate::util::files;
pub use writer::Writer;

/// An empty file, `<this>-<id>`. Some calls before that id have been deleted to make room.
const COMPLETE_FROM: &str = "complete";

/// Failures have room of their own, so that no flood of good calls pushes them out.
#[derive(Clone, Copy, PartialEq)]
pub enum Shelf {
    Good,
    Failed,
}

impl Shelf {
    pub const ALL: [Self; 2] = [Self::Good, Self::Failed];

    pub fn of(outcome: Outcome) -> Self {
        if outcome.is_failure() { Self::Failed } else { Self::Good }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Good => "ok",
            Self::Failed => "failed",
        }
    }

    fn share_of(self, bytes: u64) -> u64 {
        match self {
            Self::Good => bytes / 4 * 3,
            Self::Failed => bytes / 4,
        }
    }
}

#[derive(Clone)]
pub struct Folder(pub PathBuf);

impl Folder {
    /// Hands over a shelf's calls, from the newest segment to the oldest. `visit` answers with the lowest id that is still
    /// of interest, which spares reading the segments before it.
    pub fn scan(&self, shelf: Shelf, mut visit: impl FnMut(&Entry) -> CallId) -> io::Result<()> {
        let mut lowest_wanted = 0;
        for id in self.ids(shelf.name())?.into_iter().rev() {
            // It may have made room since it was listed.
            if let Some(file) = files::optional(File::open(self.file(shelf.name(), id)))? {
                encoding::read(BufReader::new(file), |call| lowest_wanted = visit(call))?;
            }
            if id <= lowest_wanted {
                break;
            }
        }
        Ok(())
    }

    /// No call with this id or a higher one has been deleted to make room.
    pub fn complete_from(&self) -> io::Result<CallId> {
        Ok(self.ids(COMPLETE_FROM)?.pop().unwrap_or(0))
    }

    fn file(&self, name: &str, id: CallId) -> PathBuf {
        self.0.join(format!("{name}-{}", format_id(id)))
    }

    /// Those of the files that have this name, in order.
    fn ids(&self, name: &str) -> io::Result<Vec<CallId>> {
        let id_of = |path: &Path| parse_id(path.to_str()?.strip_prefix(name)?.strip_prefix('-')?);
        let entries = files::optional(files::entries(&self.0))?.unwrap_or_default();
        let mut ids: Vec<_> = entries.iter().filter_map(|entry| id_of(entry.file_name().as_ref())).collect();
        ids.sort_unstable();
        Ok(ids)
    }
}
