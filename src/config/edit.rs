//! Changing a configuration file and leaving the rest of it as the user wrote it.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use toml_edit::{DocumentMut, Item, Table};

use super::reader::{self, File, Problem};
use super::{Layer, ServerEntry, Settings, servers};
use crate::util::files;

const SERVERS: &str = "mcp_servers";

/// Grants or withdraws a plugin's network in `mainstay.toml`.
pub fn set_network(path: &Path, folder: &str, allowed: bool) -> Result<()> {
    edit_settings(path, |document| insert(document, "plugins", folder, Table::from_iter([("allow_network", allowed)])))
}

/// Withdraws all that a plugin was granted.
pub fn remove_plugin(path: &Path, folder: &str) -> Result<()> {
    // An invalid file is in the way only of the plugins that it may name.
    if !path.exists() || !reader::Unparsed::read(path).may_mention(folder) {
        return Ok(());
    }
    edit_settings(path, |document| {
        remove(document, "plugins", folder);
    })
}

/// Adds a server to a file of Rig's. `before_writing` runs once the result is known to be valid.
pub fn add_server(
    path: &Path,
    name: &str,
    entry: Table,
    replace: bool,
    before_writing: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let add = |document: &mut DocumentMut| {
        let existing =
            document.get_mut(SERVERS).and_then(Item::as_table_like_mut).and_then(|servers| servers.get_mut(name));
        ensure!(
            existing.is_none() || replace,
            "{} already has a server {name:?}. Add --force to replace it",
            path.display()
        );
        if let Some(old) = existing.and_then(Item::as_table_like_mut) {
            old.clear();
        }
        insert(document, SERVERS, name, entry.clone());
        Ok(())
    };
    let mut trial = File::read(path).map_err(|problem| anyhow!(problem))?.into_document().into_mut();
    add(&mut trial)?;
    File::parse(path, trial.to_string()).and_then(|file| check_servers(&file)).map_err(|problem| anyhow!(problem))?;
    before_writing()?;
    edit(path, check_servers, add)
}

/// Says whether the server was there. It can be removed from a file that is invalid because of it.
pub fn remove_server(path: &Path, name: &str) -> Result<bool> {
    edit(path, |_| Ok(()), |document| Ok(remove(document, SERVERS, name)))
}

pub fn disable_server(path: &Path, name: &str) -> Result<()> {
    merge_server(path, name, Table::from_iter([("enabled", false)]))
}

/// Sets some keys of a server in a file of Rig's, and leaves its others.
pub fn merge_server(path: &Path, name: &str, keys: Table) -> Result<()> {
    edit(path, check_servers, |document| {
        insert(document, SERVERS, name, keys);
        Ok(())
    })
}

/// A server is enabled unless its entry says otherwise, so the key goes.
pub fn enable_server(path: &Path, name: &str) -> Result<()> {
    edit(path, check_servers, |document| {
        let entry = document.get_mut(SERVERS).and_then(|servers| servers.get_mut(name));
        if let Some(entry) = entry.and_then(Item::as_table_like_mut) {
            entry.remove("enabled");
        }
        Ok(())
    })
}

/// Replaces `[servers.<name>]` in `mainstay.toml`; with no keys, removes it.
pub fn set_server_settings(path: &Path, name: &str, settings: Table) -> Result<()> {
    edit_settings(path, |document| {
        remove(document, "servers", name);
        if !settings.is_empty() {
            insert(document, "servers", name, settings);
        }
    })
}

/// Sets some keys of `[servers.<name>]`, and leaves its others.
pub fn merge_server_settings(path: &Path, name: &str, keys: Table) -> Result<()> {
    edit_settings(path, |document| {
        insert(document, "servers", name, keys);
    })
}

/// The server that this table would make, or what is wrong with it.
pub fn trial(name: &str, entry: Table) -> Result<ServerEntry> {
    let mut document = DocumentMut::new();
    insert(&mut document, SERVERS, name, entry);
    let read = File::parse(Path::new(""), document.to_string()).and_then(|file| servers::of(&file, Layer::Global));
    // The file and line would be those of this draft.
    let servers =
        read.map_err(|problem| anyhow!("{}", problem.split_once(": ").map_or(&*problem, |(_, what)| what)))?;
    servers.into_values().next().map(std::sync::Arc::unwrap_or_clone).context("it is empty")
}

fn edit_settings(path: &Path, change: impl FnOnce(&mut DocumentMut)) -> Result<()> {
    let check = |file: &File| Settings::of(file).map(drop);
    edit(path, check, |document| {
        change(document);
        Ok(())
    })
}

fn check_servers(file: &File) -> Result<(), Problem> {
    servers::of(file, Layer::Global).map(drop)
}

/// Applies a change under a lock, and writes the file only if it differs and passes `check`.
fn edit<T>(
    path: &Path,
    check: impl Fn(&File) -> Result<(), Problem>,
    change: impl FnOnce(&mut DocumentMut) -> Result<T>,
) -> Result<T> {
    let cannot_write = || format!("cannot write {}", path.display());
    let folder = path.parent().with_context(cannot_write)?;
    let _lock = files::lock_folder(folder).with_context(cannot_write)?;

    let original = File::read(path).map_err(|problem| anyhow!(problem))?.into_document();
    let raw = original.raw().to_owned();
    let mut document = original.into_mut();
    let before = document.to_string();
    let outcome = change(&mut document)?;
    let after = document.to_string();
    if after == before {
        return Ok(outcome);
    }
    let after = crate::util::text::with_line_ends_of(&raw, after);
    File::parse(path, after.clone()).and_then(|file| check(&file)).map_err(|problem| anyhow!(problem))?;
    files::rewrite(path, after.as_bytes()).with_context(cannot_write)?;
    Ok(outcome)
}

/// Sets `[group.name]`, or the keys that `entry` has in the table that is already there.
fn insert(document: &mut DocumentMut, group: &str, name: &str, mut entry: Table) {
    let existing = document.get_mut(group).and_then(Item::as_table_like_mut).and_then(|group| group.get_mut(name));
    if let Some(existing) = existing.and_then(Item::as_table_like_mut) {
        for (key, value) in entry {
            *existing.entry(&key).or_insert(Item::None) = value;
        }
        return;
    }
    // Comments at the end of the file would otherwise end up below the new table.
    let trailing = document.trailing().as_str().unwrap_or_default().to_owned();
    if !trailing.trim().is_empty() && document.get(group).is_none() {
        entry.decor_mut().set_prefix(format!("{}\n\n", trailing.trim_end()));
        document.set_trailing("");
    }
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    if let Some(group) = document.entry(group).or_insert(implicit.into()).as_table_like_mut() {
        group.insert(name, entry.into());
    }
}

/// Removes `[group.name]`, and says whether it was there. The comments above it stay in the file,
/// since they may be about more than this table.
fn remove(document: &mut DocumentMut, group: &str, name: &str) -> bool {
    let tables = document.get_mut(group).and_then(Item::as_table_like_mut);
    let Some(removed) = tables.and_then(|tables| tables.remove(name)) else { return false };
    let Some(table) = removed.as_table() else { return true };
    let comments = table.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default();
    if comments.contains('#') {
        match table_after(document.as_table_mut(), table.position()) {
            Some(next) => {
                let own = next.prefix().and_then(|prefix| prefix.as_str()).unwrap_or("\n");
                next.set_prefix(format!("{comments}{own}"));
            }
            None => document.set_trailing(format!("{comments}{}", document.trailing().as_str().unwrap_or_default())),
        }
    }
    true
}

/// The space around the first table header that comes after this position in the file.
fn table_after(root: &mut Table, position: Option<isize>) -> Option<&mut toml_edit::Decor> {
    fn paths(table: &Table, path: Vec<String>, found: &mut Vec<(Option<isize>, Vec<String>)>) {
        for (key, inner) in table.iter().filter_map(|(key, item)| Some((key, item.as_table()?))) {
            paths(inner, [path.clone(), vec![key.to_owned()]].concat(), found);
        }
        if !table.is_implicit() && !table.is_dotted() {
            found.push((table.position(), path));
        }
    }
    let mut found = Vec::new();
    paths(root, Vec::new(), &mut found);
    let (_, path) = found.into_iter().filter(|(at, path)| *at > position && !path.is_empty()).min()?;
    path.iter().try_fold(root, |table, key| table.get_mut(key)?.as_table_mut()).map(Table::decor_mut)
}
