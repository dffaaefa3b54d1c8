//! Mainstay's edits to agents' settings, and the record from which they are undone.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::document::{Document, FILE_LIMIT, persistently};
use super::{Agent, Entry, PROJECT_VARIABLE, Spot, Standing, keys};
use crate::config::Places;
use crate::config::installation::Installation;
use crate::util::{files, ids, json};

/// The backups that are searched for an entry's comments.
const MOST_COPIES: usize = 64;

/// All that has been done to one file. This is stored: add fields, and never rename one.
#[derive(Clone, Serialize, Deserialize)]
struct Edited {
    agent: Agent,
    file: PathBuf,
    /// A copy of the file as it was before, unless there was no file.
    backup: Option<PathBuf>,
    /// The file's digest, for as long as it differs from that copy by our edits alone.
    digest: Option<String>,
    /// The keys that lead to each entry, and the entry as it was, unless there was none.
    entries: Vec<(Vec<String>, Option<Value>)>,
}

#[derive(Serialize)]
pub struct Change {
    pub file: PathBuf,
    pub name: String,
    pub action: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Added,
    Replaced,
    Restored,
    Removed,
    Kept,
    /// A server of another agent's, which this one was to get and does not.
    Withheld,
}

/// An entry that is to run Mainstay.
#[derive(Clone)]
pub struct Wanted {
    pub spot: Spot,
    /// What follows `mcp serve`.
    pub arguments: Vec<String>,
    /// The project's entry that it is to override. It gets that entry's timeout and the like.
    pub overrides: Option<Value>,
}

impl Change {
    pub fn at(spot: &Spot, action: Action, reason: Option<String>) -> Self {
        Self { file: spot.file.clone(), name: spot.name().to_owned(), action, reason }
    }
}

pub struct Connections<'a> {
    places: &'a Places,
    edited: Vec<Edited>,
    /// One command at a time may edit. A dry run has no lock, and writes nothing.
    lock: Option<fs::File>,
}

impl<'a> Connections<'a> {
    pub fn open(places: &'a Places, is_dry_run: bool) -> Result<Self> {
        let open = || {
            let lock = (!is_dry_run).then(|| files::lock_folder(&places.backups())).transpose()?;
            let stored = files::optional(files::read_text(&places.connections(), FILE_LIMIT))?;
            anyhow::Ok(Self { places, lock, edited: serde_json::from_str(stored.as_deref().unwrap_or("[]"))? })
        };
        open().with_context(|| format!("cannot use {}", places.connections().display()))
    }

    fn save(&self) -> Result<()> {
        files::write_private(&self.places.connections(), &serde_json::to_vec_pretty(&self.edited)?)
    }

    fn back_up(&self, agent: Agent, file: &Path) -> Result<PathBuf> {
        let bytes = files::read(file, FILE_LIMIT)?;
        let name = file.file_name().unwrap_or_default().display();
        let copy = self.places.backups().join(format!("{agent}-{:.12}-{name}", ids::digest(&bytes)));
        files::write_private(&copy, &bytes).map(|()| copy)
    }

    /// The backups that may be of this file, newest first.
    fn copies_of(&self, agent: Agent, file: &Path) -> impl Iterator<Item = Document> {
        let start = format!("{agent}-");
        let end = format!("-{}", file.file_name().unwrap_or_default().display());
        let mut copies = files::entries(&self.places.backups()).unwrap_or_default();
        copies.retain(|copy| {
            copy.file_name().to_str().is_some_and(|name| name.starts_with(&start) && name.ends_with(&end))
        });
        copies.sort_by_cached_key(|copy| std::cmp::Reverse(copy.metadata().and_then(|found| found.modified()).ok()));
        copies.into_iter().take(MOST_COPIES).filter_map(|copy| Document::read(&copy.path()).ok())
    }

    /// The entries that have been edited, wherever they are.
    pub fn entries(&self, agent: Agent) -> Vec<Entry> {
        let mut entries = Vec::new();
        for edited in self.edited.iter().filter(|edited| edited.agent == agent) {
            let Ok(document) = Document::read(&edited.file) else { continue };
            for (keys, _) in &edited.entries {
                if let Some(value) = document.get(keys) {
                    let spot = Spot { agent, file: edited.file.clone(), keys: keys.clone(), project: None };
                    entries.push(Entry { spot, value, standing: Standing::Approved });
                }
            }
        }
        entries
    }

    pub fn files(&self, agent: Agent) -> impl Iterator<Item = &Path> {
        self.edited.iter().filter(move |edited| edited.agent == agent).map(|edited| edited.file.as_path())
    }

    /// Whether there was no entry in this place until `connect` made one.
    pub fn has_added(&self, spot: &Spot) -> bool {
        let mut entries =
            self.edited.iter().filter(|edited| edited.file == spot.file).flat_map(|edited| &edited.entries);
        entries.any(|(keys, original)| *keys == spot.keys && original.is_none())
    }

    /// The entry that was in this place before `connect` replaced it.
    fn original(&self, spot: &Spot) -> Option<&Value> {
        let mut entries =
            self.edited.iter().filter(|edited| edited.file == spot.file).flat_map(|edited| &edited.entries);
        entries.find(|(keys, _)| *keys == spot.keys)?.1.as_ref()
    }

    /// Writes these entries, which are all in one file.
    pub fn connect(&mut self, wanted: &[Wanted]) -> Result<Vec<Change>> {
        persistently(|| self.try_to_connect(wanted))
    }

    fn try_to_connect(&mut self, wanted: &[Wanted]) -> Result<Vec<Change>> {
        let Some(Wanted { spot: Spot { agent, file, .. }, .. }) = wanted.first() else { return Ok(Vec::new()) };
        let installation = Installation::of(self.places);
        if self.lock.is_some() {
            installation.adopt()?;
        }
        let program = installation.lasting_program()?;
        let mut document = Document::read(file)?;
        let mut changes = Vec::new();
        let mut originals = Vec::new();
        for Wanted { spot, arguments, overrides } in wanted {
            let old = document.get(&spot.keys);
            let value = old.clone().or_else(|| overrides.clone()).unwrap_or_default();
            let entry = Entry { spot: spot.clone(), value, standing: Standing::Approved };
            let mut members = keys::replaced(*agent, &entry.value);
            let mut own = own_entry(&entry, &program, arguments)?;
            let passed_on = entry.value.get(keys::PASSED_ON).or_else(|| self.original(spot)?.get(keys::PASSED_ON));
            if let Some(names) = passed_on {
                own[keys::PASSED_ON] = names.clone();
            }
            let mut others = entry.value.as_object().cloned().unwrap_or_default();
            others.retain(|key, _| !members.contains(&key.as_str()));
            let new = json::merged(own, others.into());
            if old.is_none() {
                members = new.as_object().into_iter().flat_map(Map::keys).map(String::as_str).collect();
            }
            let is_changed = copy_members(&mut document, &spot.keys, &new, &members);
            if is_changed.with_context(|| format!("{} has been left as it is", file.display()))? {
                let action = if old.is_some() { Action::Replaced } else { Action::Added };
                let project = spot.project.as_ref().filter(|_| overrides.is_some());
                let reason =
                    project.map(|project| format!("it overrides the entry that Git tracks in {}", project.display()));
                changes.push(Change::at(spot, action, reason));
                originals.push((entry.own_arguments().is_some(), (spot.keys.clone(), old)));
            }
        }
        if changes.is_empty() || self.lock.is_none() {
            return Ok(changes);
        }
        let before = document.original.as_ref().map(ids::digest);
        let after = document.text();
        let backup = before.as_ref().map(|_| self.back_up(*agent, file)).transpose()?;
        let index = self.edited.iter().position(|edited| edited.file == *file).unwrap_or_else(|| {
            self.edited.push(Edited {
                agent: *agent,
                file: file.clone(),
                backup,
                digest: before.clone(),
                entries: Vec::new(),
            });
            self.edited.len() - 1
        });
        let edited = &mut self.edited[index];
        edited.digest =
            (edited.digest == before && (before.is_some() || edited.entries.is_empty())).then(|| ids::digest(&after));
        for (was_ours, original) in originals {
            // What is to come back is the user's latest, and never an earlier edit of ours.
            match edited.entries.iter_mut().find(|(keys, _)| *keys == original.0) {
                Some(known) if !was_ours => *known = original,
                Some(_) => {}
                None => edited.entries.push(original),
            }
        }
        // The record first, so that no crash can leave an edit that it does not know.
        self.save()?;
        document.write(file, &after).map(|()| changes)
    }

    pub fn disconnect(&mut self, agent: Agent) -> (Vec<Change>, Vec<anyhow::Error>) {
        self.undo(agent, |_, _| true)
    }

    /// Undoes the edits that `is_chosen` picks by their file and keys.
    /// A file that cannot be restored keeps its record, and costs no other file its turn.
    pub fn undo(
        &mut self,
        agent: Agent,
        is_chosen: impl Fn(&Path, &[String]) -> bool,
    ) -> (Vec<Change>, Vec<anyhow::Error>) {
        let mut changes = Vec::new();
        let mut errors = Vec::new();
        for index in (0..self.edited.len()).rev() {
            let mut chosen = self.edited[index].clone();
            let rest: Vec<_> = chosen.entries.extract_if(.., |(keys, _)| !is_chosen(&chosen.file, keys)).collect();
            if chosen.agent != agent || chosen.entries.is_empty() {
                continue;
            }
            // The backup would undo the rest too.
            if !rest.is_empty() {
                chosen.digest = None;
            }
            match persistently(|| self.restore(&chosen)) {
                Ok(more) => changes.extend(more),
                Err(error) => {
                    errors.push(error);
                    continue;
                }
            }
            if self.lock.is_some() {
                self.edited[index].entries = rest;
                self.edited.retain(|edited| !edited.entries.is_empty());
                if let Err(error) = self.save() {
                    errors.push(error);
                }
            }
        }
        (changes, errors)
    }

    fn restore(&self, Edited { agent, file, backup, digest, entries }: &Edited) -> Result<Vec<Change>> {
        let mut document = Document::read(file)?;
        let mut changes = Vec::new();
        let earlier = backup.as_ref().map(|backup| files::read_text(backup, FILE_LIMIT));
        for (keys, original) in entries {
            let spot = Spot { agent: *agent, file: file.clone(), keys: keys.clone(), project: None };
            let entry = Entry { value: document.get(keys).unwrap_or_default(), spot, standing: Standing::Approved };
            let (action, reason) = match original {
                _ if entry.own_arguments().is_none() => {
                    (Action::Kept, Some("it has been changed or removed since".into()))
                }
                Some(original) => {
                    let members = keys::replaced(*agent, original);
                    copy_members(&mut document, keys, original, &members)?;
                    // Without a copy that has the entry, only its comments are missing.
                    for copy in self.copies_of(*agent, file) {
                        if document.restore_layout(&copy, keys, &members).is_some() {
                            break;
                        }
                    }
                    (Action::Restored, None)
                }
                None => {
                    document.set(&keys[..keys.len() - 1], entry.spot.name(), None).map(|()| (Action::Removed, None))?
                }
            };
            // A table that was made for our entry goes with it.
            let had_table = matches!(&earlier, Some(Ok(text)) if text.contains(&keys[0]));
            if !had_table && document.get(&keys[..1]) == Some(Map::new().into()) {
                document.set(&[], &keys[0], None)?;
            }
            changes.push(Change::at(&entry.spot, action, reason));
        }
        let Some(now) = document.original.as_ref().filter(|now| self.lock.is_some() && **now != document.text()) else {
            return Ok(changes);
        };
        self.back_up(*agent, file)?;
        let written = match (Some(ids::digest(now)) == *digest, earlier) {
            (true, None) => file
                .canonicalize()
                .and_then(fs::remove_file)
                .with_context(|| format!("cannot remove {}", file.display())),
            (true, Some(Ok(earlier))) => document.write(file, &earlier),
            _ => document.write(file, &document.text()),
        };
        written.map(|()| changes)
    }
}

/// Gives an entry the `members` of another, and says whether that was a change.
fn copy_members(document: &mut Document, keys: &[String], like: &Value, members: &[&str]) -> Result<bool> {
    let old = document.get(keys).unwrap_or_default();
    let different: Vec<_> = members.iter().copied().filter(|key| old.get(key) != like.get(key)).collect();
    for key in &different {
        document.set(keys, key, like.get(key))?;
    }
    Ok(!different.is_empty())
}

/// An entry that runs Mainstay's bridge, in the common form.
#[derive(Serialize)]
struct BridgeEntry<'a> {
    command: &'a str,
    args: Vec<&'a str>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    env: Map<String, Value>,
}

/// A home that has been moved is named in the entry, since agents pass few variables on.
fn own_entry(old: &Entry, program: &str, arguments: &[String]) -> Result<Value> {
    let client = old.spot.agent.client;
    // The variables of a server's entry are that server's. Those of an entry of ours stay.
    let mut env = match old.in_common_form()["env"].as_object() {
        Some(env) if old.own_arguments().is_some() => env.clone(),
        _ => Map::new(),
    };
    env.extend(Places::moved().map(|(name, value)| (name.into(), value.into())));
    if let Some((name, value)) = client.bridge_variable() {
        env.entry(name).or_insert(value.into());
    }
    if let Some(reference) = client.folder_reference().filter(|reference| old.value.to_string().contains(reference)) {
        env.entry(PROJECT_VARIABLE).or_insert(reference.into());
    }
    let args = ["mcp", "serve"].into_iter().chain(arguments.iter().map(String::as_str)).collect();
    let entry = BridgeEntry { command: program, args, env };
    Ok(client.in_own_form(serde_json::to_value(entry)?))
}
