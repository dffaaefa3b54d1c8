//! A built-in kind's account probe. It reads the agent's own files, starts no program, and opens no file of credentials.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use crate::agents::kinds::Kind;
use crate::agents::transcripts;
use crate::domain::spend::provider::Findings;
use crate::platform::Environment;

/// How far back a search for the last reading goes.
const MOST_TRANSCRIPTS: usize = 64;

/// An error is a phrase whose subject is the probe.
pub type Reader = fn(&Sources) -> Result<Findings, String>;

/// What a [`Reader`] may look at.
pub struct Sources<'a> {
    pub kind: &'a Kind,
    pub home: &'a Path,
    pub environment: &'a Environment,
}

impl Sources<'_> {
    /// Those that were written last, newest first. A compressed one has long been finished, and is left out.
    pub fn newest_transcripts(&self) -> Vec<PathBuf> {
        let mut found: Vec<_> = transcripts::find(self.kind, self.home).into_iter().collect();
        found.retain(|(path, _)| path.ends_with(".jsonl"));
        found.sort_by_key(|(_, stamp)| Reverse(stamp.modified_nanos));
        found.into_iter().take(MOST_TRANSCRIPTS).map(|(path, _)| path.into()).collect()
    }
}
