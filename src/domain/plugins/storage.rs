//! The values that a plugin's applications keep, one file each in the plugin's own folder.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

use super::apps::is_id;
use crate::platform::folder::Folder;
use crate::protocol::mcp::jsonrpc::Raw;
use crate::util::refusal::{Refusal, require};
use crate::util::{files, text};

const LONGEST_KEY: usize = 128;
const VALUE_LIMIT: u64 = 64 << 10;
const MOST_KEYS: usize = 1024;
const TOTAL_LIMIT: u64 = 5 << 20;

/// Counting and writing are one step.
static WRITING: Mutex<()> = Mutex::new(());

/// With the plugin's writable folder, in which nothing is reached by path.
pub struct Storage(pub PathBuf);

#[derive(Debug, thiserror::Error)]
#[error("A plugin may store {MOST_KEYS} keys, and {} in all.", text::size(TOTAL_LIMIT))]
pub struct StorageFull;

fn file_name(key: &str) -> Result<String> {
    require!(
        is_id(key, LONGEST_KEY),
        Invalid,
        "A key must be 1 to {LONGEST_KEY} characters of a-z 0-9 . _ -, with a letter or digit at each end."
    );
    Ok(format!("{key}.json"))
}

impl Storage {
    fn folder(&self) -> io::Result<Folder> {
        Folder::open(&self.0)?.private_subfolder("storage")
    }

    /// Each key with the size of its file, sorted.
    fn sizes(folder: &Folder) -> io::Result<Vec<(String, u64)>> {
        let keyed = |(name, size): (OsString, u64)| {
            Some((name.to_str()?.strip_suffix(".json").filter(|key| is_id(key, LONGEST_KEY))?.to_owned(), size))
        };
        let mut sizes: Vec<_> = folder.files()?.into_iter().filter_map(keyed).collect();
        sizes.sort();
        Ok(sizes)
    }

    pub fn keys(&self) -> Result<Vec<String>> {
        Ok(Self::sizes(&self.folder()?)?.into_iter().map(|(key, _)| key).collect())
    }

    pub fn get(&self, key: &str) -> Result<Option<Raw>> {
        let name = file_name(key)?;
        let read = || {
            let Some(bytes) = files::optional(self.folder()?.read(&name, VALUE_LIMIT))? else { return Ok(None) };
            anyhow::Ok(Some(serde_json::from_str(str::from_utf8(&bytes)?.trim_start_matches('\u{feff}'))?))
        };
        read().map_err(|error| Refusal::Invalid(format!("The stored value of {key} cannot be read: {error}.")).into())
    }

    pub fn set(&self, key: &str, value: Option<Raw>) -> Result<()> {
        let name = file_name(key)?;
        let value = value.ok_or_else(|| Refusal::invalid("The request needs a value."))?;
        let value: serde_json::Value =
            serde_json::from_str(&text::whole_characters(value.get())).map_err(Refusal::invalid)?;
        let content = format!("{value}\n");
        require!(content.len() as u64 <= VALUE_LIMIT, Invalid, "A value may be at most {}.", text::size(VALUE_LIMIT));
        let _turn = WRITING.lock();
        let folder = self.folder()?;
        let mut others = Self::sizes(&folder)?;
        others.retain(|(other, _)| other != key);
        let total = others.iter().map(|(_, size)| size).sum::<u64>() + content.len() as u64;
        ensure!(others.len() < MOST_KEYS && total <= TOTAL_LIMIT, StorageFull);
        folder.replace(name, content.as_bytes(), 0o600).context("cannot store the value")
    }

    pub fn delete(&self, key: &str) -> Result<()> {
        let name = file_name(key)?;
        Ok(self.folder()?.remove(name)?)
    }
}
