//! An agent's settings file, in JSON, TOML or YAML, changed one key at a time so that all else stays as it was.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde::Serialize;
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::yaml;
use crate::util::{files, ids, text};

pub const FILE_LIMIT: u64 = 64 << 20;
/// While a file is edited, this replaces the `\u` of half a surrogate pair, which the parser would refuse.
const HALF: &str = r"\ufffd\u0000\u0075";

#[derive(Debug, thiserror::Error)]
#[error("another program changed it meanwhile")]
pub struct Overtaken;

pub struct Document {
    /// `None` if there is no such file.
    pub original: Option<String>,
    tree: Tree,
}

enum Tree {
    Json(CstRootNode),
    Toml(DocumentMut),
    /// Valid text, whose lines end with `\n`.
    Yaml(String),
}

impl Document {
    pub fn read(file: &Path) -> Result<Self> {
        Self::read_within(file, FILE_LIMIT)
    }

    pub fn read_within(file: &Path, limit: u64) -> Result<Self> {
        let read = || {
            let original = files::optional(files::read_text(file, limit))?;
            let text = original.as_deref().unwrap_or_default();
            let tree = match file.extension().and_then(|extension| extension.to_str()) {
                Some("toml") => Tree::toml(text)?,
                Some("yaml") => yaml::value(text).map(|_| Tree::Yaml(text.replace("\r\n", "\n")))?,
                _ => Tree::json(text)?,
            };
            anyhow::Ok(Self { original, tree })
        };
        read().with_context(|| format!("{} has been left as it is", file.display()))
    }

    pub fn value(&self) -> Value {
        match &self.tree {
            Tree::Json(root) => root.to_serde_value().unwrap_or_default(),
            Tree::Toml(document) => toml_edit::de::from_str(&document.to_string()).unwrap_or_default(),
            Tree::Yaml(text) => yaml::value(text).unwrap_or_default(),
        }
    }

    pub fn get(&self, keys: &[String]) -> Option<Value> {
        match &self.tree {
            Tree::Json(root) => member_at(root, keys)?.value()?.to_serde_value(),
            Tree::Toml(_) | Tree::Yaml(_) => {
                keys.iter().try_fold(self.value(), |mut value, key| value.get_mut(key).map(Value::take))
            }
        }
    }

    /// Makes a JSON file say this, and touches only the members that differ.
    pub fn conform(&mut self, wanted: &Map<String, Value>) {
        if let (Tree::Json(root), now) = (&self.tree, self.value()) {
            conform(&root.object_value_or_set(), now.as_object().unwrap_or(&Map::new()), wanted);
        }
    }

    /// Sets one member of the table that `keys` lead to, or with `None` removes it.
    pub fn set(&mut self, keys: &[String], member: &str, value: Option<&Value>) -> Result<()> {
        let misfit = |key: &String| format!("its {key:?} is not a table");
        match &mut self.tree {
            Tree::Yaml(text) => {
                let path: Vec<_> = keys.iter().map(String::as_str).chain([member]).collect();
                *text = yaml::with_member(text, &path, value)?;
            }
            Tree::Json(root) => {
                let descend = |object: CstObject, key: &String| {
                    let inner = last(&object, key)
                        .map_or_else(|| object.object_value_or_create(key), |member| member.object_value());
                    inner.with_context(|| misfit(key))
                };
                let object = keys.iter().try_fold(root.object_value_or_set(), descend)?;
                match (last(&object, member), value) {
                    (Some(old), Some(value)) => old.set_value(input(value)),
                    (None, Some(value)) => {
                        object.append(member, input(value));
                    }
                    (Some(old), None) => old.remove(),
                    (None, None) => {}
                }
            }
            Tree::Toml(document) => {
                let mut table: &mut dyn TableLike = document.as_table_mut();
                for key in keys {
                    let mut implicit = Table::new();
                    implicit.set_implicit(true);
                    if !table.contains_key(key) {
                        table.insert(key, implicit.into());
                    }
                    table = table.get_mut(key).and_then(Item::as_table_like_mut).with_context(|| misfit(key))?;
                }
                match value.map(|value| value.serialize(toml_edit::ser::ValueSerializer::new())).transpose()? {
                    Some(mut value) => {
                        let slot = table.entry(member).or_insert(Item::None);
                        if let Some(old) = slot.as_value() {
                            *value.decor_mut() = old.decor().clone();
                        }
                        *slot = value.into();
                    }
                    None => {
                        table.remove(member);
                    }
                }
            }
        }
        Ok(())
    }

    /// Gives an entry's `members` the comments and layout that they have in `earlier`. What the file says stays the same.
    pub fn restore_layout(&mut self, earlier: &Self, keys: &[String], members: &[&str]) -> Option<()> {
        let now = self.get(keys)?;
        let before = earlier.get(keys).filter(|before| members.iter().all(|key| before.get(key) == now.get(key)))?;
        match (&mut self.tree, &earlier.tree) {
            (Tree::Toml(document), Tree::Toml(old)) => {
                let old = keys.iter().try_fold(old.as_item(), |item, key| item.get(key))?.as_table()?;
                let table =
                    keys.iter().try_fold(document.as_item_mut(), |item, key| item.get_mut(key))?.as_table_mut()?;
                let position = table.position();
                for (key, item) in members.iter().filter_map(|member| old.get_key_value(member)) {
                    let mut item = item.clone();
                    // A table such as `[mcp_servers.name.env]` goes below its entry, wherever that is now.
                    if let Some(inner) = item.as_table_mut() {
                        inner.set_position(position);
                    }
                    table.insert_formatted(key, item);
                }
            }
            (Tree::Yaml(text), Tree::Yaml(old)) => {
                *text = yaml::with_layout_of(text, old, &keys.iter().map(String::as_str).collect::<Vec<_>>())?;
            }
            (Tree::Json(root), Tree::Json(old)) => {
                let entry = member_at(root, keys)?;
                let old = member_at(old, keys)?.value()?.to_string();
                // The whole entry is replaced, so not if the user has written a comment in it since.
                let is_new_comment = |line: &str| {
                    ["//", "/*"]
                        .iter()
                        .any(|mark| line.find(mark).is_some_and(|at| !old.contains(line[at..].trim_end())))
                };
                if entry.to_string().lines().any(|line| !line.contains("://") && is_new_comment(line)) {
                    return None;
                }
                // The tree takes no raw text, so the old text goes in for a mark and the file is read again.
                let mark = ids::fresh();
                let draft = CstRootNode::parse(&root.to_string(), &ParseOptions::default()).ok()?;
                member_at(&draft, keys)?.set_value(CstInputValue::String(mark.clone()));
                let text = draft.to_string().replace(&format!("\"{mark}\""), &old);
                let draft = CstRootNode::parse(&text, &ParseOptions::default()).ok()?;
                conform(&member_at(&draft, keys)?.object_value()?, before.as_object()?, now.as_object()?);
                *root = draft;
            }
            _ => return None,
        }
        Some(())
    }

    pub fn text(&self) -> String {
        match &self.tree {
            Tree::Json(root) => root.to_string().replace(HALF, r"\u"),
            Tree::Toml(document) => {
                text::with_line_ends_of(self.original.as_deref().unwrap_or_default(), document.to_string())
            }
            Tree::Yaml(text) => text::with_line_ends_of(self.original.as_deref().unwrap_or_default(), text.clone()),
        }
    }

    /// Replaces the file, unless it is no longer what was read: a running agent saves its own at any time.
    pub fn write(&self, file: &Path, content: &str) -> Result<()> {
        let write = || {
            ensure!(files::optional(files::read_text(file, FILE_LIMIT))? == self.original, Overtaken);
            Ok(files::rewrite(file, content.as_bytes())?)
        };
        write().with_context(|| format!("cannot write {}", file.display()))
    }
}

/// Does an edit again, from its reading on, when it was [`Overtaken`].
pub fn persistently<T>(mut edit: impl FnMut() -> Result<T>) -> Result<T> {
    const MORE_TRIES: usize = 8;
    for _ in 0..MORE_TRIES {
        match edit() {
            Err(error) if error.is::<Overtaken>() => {}
            outcome => return outcome,
        }
    }
    edit()
}

/// Of members with one name, agents take the last.
fn last(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|member| member.decoded_name().as_deref() == Some(name))
}

fn member_at(root: &CstRootNode, keys: &[String]) -> Option<CstObjectProp> {
    let (name, above) = keys.split_last()?;
    last(&above.iter().try_fold(root.object_value()?, |object, key| last(&object, key)?.object_value())?, name)
}

fn conform(object: &CstObject, now: &Map<String, Value>, wanted: &Map<String, Value>) {
    for key in now.keys().filter(|key| !wanted.contains_key(*key)) {
        if let Some(old) = last(object, key) {
            old.remove();
        }
    }
    for (key, value) in wanted.iter().filter(|(key, value)| now.get(*key) != Some(value)) {
        match (last(object, key), now.get(key), value) {
            (Some(member), Some(Value::Object(old)), Value::Object(new)) => {
                conform(&member.object_value_or_set(), old, new)
            }
            (Some(member), Some(Value::Array(old)), Value::Array(new)) => {
                conform_items(&member.array_value_or_set(), old, new)
            }
            (Some(member), ..) => member.set_value(input(value)),
            (None, ..) => {
                object.append(key, input(value));
            }
        }
    }
}

/// Keeps the items that stay in their order, and so the comments in and between them.
fn conform_items(array: &CstArray, now: &[Value], wanted: &[Value]) {
    let mut wanted = wanted.iter().peekable();
    for (node, old) in array.elements().into_iter().zip(now) {
        if wanted.next_if_eq(&old).is_none() {
            node.remove();
        }
    }
    for item in wanted {
        array.append(input(item));
    }
}

impl Tree {
    /// A complaint names the line and does not quote it, since it may hold a secret.
    fn toml(text: &str) -> Result<Self> {
        text.parse().map(Self::Toml).map_err(|error: toml_edit::TomlError| {
            let line = text::line_at(text, error.span().map_or(0, |span| span.start));
            anyhow!("it is not valid TOML: {} on line {line}", text::one_line(error.message()))
        })
    }

    /// Comments and trailing commas are all that agents allow beyond JSON.
    fn json(text: &str) -> Result<Self> {
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let text = text::replace_halves(text, |digits| format!("{HALF}{digits}"));
        let root = CstRootNode::parse(&text, &options).map_err(|error| anyhow!("it is not valid JSON: {error}"))?;
        ensure!(root.value().is_none() || root.object_value().is_some(), "it is not a JSON object");
        Ok(Self::Json(root))
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_that_is_overtaken_is_made_again_on_the_newer_file() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("settings.json");
        let mut saves = 1..3;
        std::fs::write(&file, "{}").unwrap();
        let edit = || {
            let mut document = Document::read(&file)?;
            document.set(&[], "ours", Some(&true.into()))?;
            if let Some(count) = saves.next() {
                std::fs::write(&file, format!("{{\"saves\": {count}}}")).unwrap();
            }
            document.write(&file, &document.text())
        };
        persistently(edit).unwrap();
        assert_eq!(Document::read(&file).unwrap().value(), serde_json::json!({"saves": 2, "ours": true}));
    }
}
