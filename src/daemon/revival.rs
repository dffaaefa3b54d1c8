//! What it takes to start a daemon that died as it was. A hook's own environment may name other places.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};

use anyhow::Result;

use crate::config::Places;
use crate::config::defaults::MODE_VARIABLE;
use crate::platform::SWITCHES;
use crate::util::files;

const FILE_LIMIT: u64 = 1 << 20;

pub type Variables = BTreeMap<String, String>;

/// Notes how this daemon was started. An orderly shutdown removes the note.
pub(super) fn record(places: &Places, port: Option<u16>) -> Result<()> {
    let names = Places::VARIABLES.into_iter().chain(["SHELL", MODE_VARIABLE]).chain(SWITCHES.iter().copied());
    let mut variables: Variables =
        names.filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?))).collect();
    if let Some(port) = port {
        variables.insert("MAINSTAY_PORT".into(), port.to_string());
    }
    files::write_private(&places.revival(), &serde_json::to_vec(&variables)?)
}

/// `None` if the last daemon was shut down on purpose, or there has been none.
pub fn variables(places: &Places) -> Option<Variables> {
    serde_json::from_slice(&files::read(&places.revival(), FILE_LIMIT).ok()?).ok()
}

/// The sole right to start the next daemon, for as long as the file is open. `None` if it is taken, or none is due.
pub fn claim(places: &Places) -> Option<File> {
    let note = File::open(places.revival()).ok()?;
    note.try_lock().ok()?;
    Some(note)
}

/// Whether someone is about to start the next daemon.
pub fn is_under_way(places: &Places) -> bool {
    File::open(places.revival()).is_ok_and(|note| matches!(note.try_lock(), Err(TryLockError::WouldBlock)))
}
