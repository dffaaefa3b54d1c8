//! An agent's settings file, in JSON or TOML, changed one key at a time so that all else stays as it was.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde::Serialize;
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use crate::files;

pub const FILE_LIMIT: u64 = 64 << 20;

pub struct Document {
    /// `None` if there is no such file.
    pub original: Option<String>,
    tree: Tree,
}

enum Tree {
    Json(CstRootNode),
    Toml(DocumentMut),
}

impl Document {
    pub fn read(file: &Path) -> Result<Self> {
        let read = || {
            let original = files::optional(files::read_text(file, FILE_LIMIT))?;
            let text = original.as_deref().unwrap_or_default();
            let tree = if file.extension() == Some("toml".as_ref()) { Tree::toml(text)? } else { Tree::json(text)? };
            anyhow::Ok(Self { original, tree })
        };
        read().with_context(|| format!("{} has been left as it is", file.display()))
    }

    pub fn value(&self) -> Value {
        match &self.tree {
            Tree::Json(root) => root.to_serde_value().unwrap_or_default(),
            Tree::Toml(document) => toml::from_str(&document.to_string()).unwrap_or_default(),
        }
    }

    pub fn get(&self, keys: &[String]) -> Option<Value> {
        keys.iter().try_fold(self.value(), |mut value, key| value.get_mut(key).map(Value::take))
    }

    /// Sets one member of the table that `keys` lead to, or with `None` removes it.
    pub fn set(&mut self, keys: &[String], member: &str, value: Option<&Value>) -> Result<()> {
        let misfit = |key: &String| format!("its {key:?} is not a table");
        match &mut self.tree {
            Tree::Json(root) => {
                let descend = |object: jsonc_parser::cst::CstObject, key: &String| {
                    object.object_value_or_create(key).with_context(|| misfit(key))
                };
                let object = keys.iter().try_fold(root.object_value_or_set(), descend)?;
                match (object.get(member), value) {
                    (Some(old), Some(value)) => old.set_value(input(value)),
                    (None, Some(value)) => drop(object.append(member, input(value))),
                    (old, None) => old.into_iter().for_each(|old| old.remove()),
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
                        slot.as_value().into_iter().for_each(|old| *value.decor_mut() = old.decor().clone());
                        *slot = value.into();
                    }
                    None => drop(table.remove(member)),
                }
            }
        }
        Ok(())
    }

    pub fn text(&self) -> String {
        match &self.tree {
            Tree::Json(root) => root.to_string(),
            Tree::Toml(document) if self.original.as_ref().is_some_and(|text| text.contains("\r\n")) => {
                document.to_string().replace("\r\n", "\n").replace('\n', "\r\n")
            }
            Tree::Toml(document) => document.to_string(),
        }
    }
}

impl Tree {
    /// A complaint names the line and does not quote it, since it may hold a secret.
    fn toml(text: &str) -> Result<Self> {
        text.parse().map(Self::Toml).map_err(|error: toml_edit::TomlError| {
            let line = 1 + text[..error.span().map_or(0, |span| span.start)].matches('\n').count();
            anyhow!("it is not valid TOML: {} on line {line}", crate::text::one_line(error.message()))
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
        let root = CstRootNode::parse(text, &options).map_err(|error| anyhow!("it is not valid JSON: {error}"))?;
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
