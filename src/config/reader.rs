//! Reading TOML so that each complaint names the file, the line and the key, and never a value,
//! which could be a secret.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use toml_edit::{Document, Item, TableLike};

use crate::util::{files, text};

const FILE_LIMIT: u64 = 4 << 20;
/// About a year; timers cannot hold every number.
const LONGEST_SECONDS: f64 = 3e7;

/// A sentence for the user.
pub type Problem = String;

pub struct File<'a> {
    path: &'a Path,
    document: Document<String>,
}

impl<'a> File<'a> {
    /// A missing file reads as an empty one.
    pub fn read(path: &'a Path) -> Result<Self, Problem> {
        let read = files::optional(files::read_text(path, FILE_LIMIT));
        Self::parse(path, read.map_err(|error| format!("{}: {error}", path.display()))?.unwrap_or_default())
    }

    pub fn parse(path: &'a Path, text: String) -> Result<Self, Problem> {
        let document = Document::parse(text.clone()).map_err(|error| {
            let line = crate::util::text::line_at(&text, error.span().map_or(0, |span| span.start));
            let is_key = |key: &&str| key.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
            let key = text.lines().nth(line - 1).and_then(|line| line.split_once('=')).map(|(key, _)| key.trim());
            let key = key.filter(is_key).map_or_else(String::new, |key| format!(" {key}:"));
            format!("{}:{line}:{key} invalid TOML: {}", path.display(), text::one_line(error.message()))
        })?;
        Ok(Self { path, document })
    }

    pub fn root(&self) -> Table<'_> {
        Table {
            field: Field { file: self, name: String::new(), offset: 0, item: self.document.as_item() },
            table: self.document.as_table(),
        }
    }

    pub fn text(&self) -> &str {
        self.document.raw()
    }

    pub fn into_document(self) -> Document<String> {
        self.document
    }
}

/// A file that cannot be parsed, as far as its words tell.
#[derive(Clone, PartialEq)]
pub struct Unparsed(Option<String>);

impl Unparsed {
    pub fn read(path: &Path) -> Self {
        Self(files::read_text(path, FILE_LIMIT).ok())
    }

    /// One that cannot even be read may have any word.
    pub fn may_mention(&self, word: &str) -> bool {
        self.0.as_ref().is_none_or(|text| has_word(text, word))
    }
}

fn has_word(text: &str, word: &str) -> bool {
    let joins = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    text.match_indices(word).any(|(at, _)| !text[..at].ends_with(joins) && !text[at + word.len()..].starts_with(joins))
}

/// A key and its value.
pub struct Field<'a> {
    file: &'a File<'a>,
    /// The dotted path from the top of the file.
    name: String,
    offset: usize,
    item: &'a Item,
}

impl<'a> Field<'a> {
    pub fn problem(&self, what: &str) -> Problem {
        let line = crate::util::text::line_at(self.file.document.raw(), self.offset);
        format!("{}:{line}: {} {what}", self.file.path.display(), self.name)
    }

    pub fn table(self) -> Result<Table<'a>, Problem> {
        let table = self.item.as_table_like().ok_or_else(|| self.problem("must be a table"))?;
        Ok(Table { field: self, table })
    }

    pub fn boolean(self) -> Result<bool, Problem> {
        self.item.as_bool().ok_or_else(|| self.problem("must be true or false"))
    }

    /// A string that could be passed to a program, so one without NUL.
    pub fn string(&self) -> Result<String, Problem> {
        let string = self.item.as_str().filter(|string| !string.contains('\0'));
        string.map(str::to_owned).ok_or_else(|| self.problem("must be a string"))
    }

    pub fn text(self) -> Result<String, Problem> {
        Some(self.string()?).filter(|text| !text.trim().is_empty()).ok_or_else(|| self.problem("must not be empty"))
    }

    pub fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Result<T, Problem> {
        let chosen = choices.iter().find(|(name, _)| Some(*name) == self.item.as_str());
        chosen.map(|(_, value)| *value).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| format!("{name:?}")).collect();
            self.problem(&format!("must be {}", names.join(" or ")))
        })
    }

    pub fn strings(self) -> Result<Vec<String>, Problem> {
        let strings = self.item.as_array().and_then(|array| {
            array
                .iter()
                .map(|value| value.as_str().filter(|string| !string.contains('\0')).map(str::to_owned))
                .collect()
        });
        strings.ok_or_else(|| self.problem("must be an array of strings"))
    }

    pub fn paths(self) -> Result<Vec<String>, Problem> {
        let relative = self.problem("must be paths that begin with / or ~/");
        let paths = self.strings()?;
        let is_whole = |path: &String| path.starts_with('/') || Path::new(path).starts_with("~");
        if paths.iter().all(is_whole) { Ok(paths) } else { Err(relative) }
    }

    /// A program with its arguments, or a string for the shell.
    pub fn command(self) -> Result<Vec<String>, Problem> {
        let problem = self.problem("must be a string for the shell, or an array of a program and its arguments");
        self.string()
            .map(|script| vec!["/bin/sh".into(), "-c".into(), script])
            .or_else(|_| self.strings())
            .map_err(|_| problem)
    }

    /// A table of strings in which `check` finds no fault with a name or value.
    pub fn string_map(
        self,
        check: fn(&str, &str) -> Result<(), &'static str>,
    ) -> Result<BTreeMap<String, String>, Problem> {
        let entry = |(name, field): (&str, Field)| {
            let value = field.string()?;
            check(name, &value).map_err(|fault| field.problem(fault))?;
            Ok((name.to_owned(), value))
        };
        self.table()?.fields().map(entry).collect()
    }

    pub fn whole(self, range: std::ops::RangeInclusive<u64>) -> Result<u64, Problem> {
        let number =
            self.item.as_integer().and_then(|number| number.try_into().ok()).filter(|number| range.contains(number));
        number.ok_or_else(|| self.problem(&format!("must be a whole number from {} to {}", range.start(), range.end())))
    }

    fn number(&self) -> Option<f64> {
        self.item.as_float().or(self.item.as_integer().map(|whole| whole as f64))
    }

    pub fn dollars(self) -> Result<f64, Problem> {
        let dollars = self.number().filter(|dollars| dollars.is_finite() && *dollars >= 0.0);
        dollars.ok_or_else(|| self.problem("must be a number of dollars, 0 or more"))
    }

    pub fn seconds(self) -> Result<Duration, Problem> {
        let seconds = self.number().filter(|seconds| *seconds > 0.0).map(|seconds| seconds.min(LONGEST_SECONDS));
        seconds.map(Duration::from_secs_f64).ok_or_else(|| self.problem("must be a positive number of seconds"))
    }
}

pub struct Table<'a> {
    field: Field<'a>,
    table: &'a dyn TableLike,
}

impl<'a> Table<'a> {
    pub fn problem(&self, what: &str) -> Problem {
        self.field.problem(what)
    }

    pub fn field(&self, name: &str) -> Option<Field<'a>> {
        let (key, item) = self.table.get_key_value(name)?;
        let shown = text::one_line(&key.display_repr());
        Some(Field {
            file: self.field.file,
            name: if self.field.name.is_empty() { shown } else { format!("{}.{shown}", self.field.name) },
            offset: key.span().or(item.span()).map_or(self.field.offset, |span| span.start),
            item,
        })
    }

    pub fn fields(&self) -> impl Iterator<Item = (&'a str, Field<'a>)> {
        self.table.iter().filter_map(|(name, _)| Some((name, self.field(name)?)))
    }

    pub fn get<T>(&self, name: &str, read: impl FnOnce(Field<'a>) -> Result<T, Problem>) -> Result<Option<T>, Problem> {
        self.field(name).map(read).transpose()
    }

    /// Reads each `[name.<key>]` table.
    pub fn each<T>(
        &self,
        name: &str,
        read: impl Fn(&str, Table<'a>) -> Result<T, Problem>,
    ) -> Result<BTreeMap<String, T>, Problem> {
        let Some(tables) = self.get(name, Field::table)? else { return Ok(BTreeMap::new()) };
        tables.fields().map(|(key, field)| Ok((key.to_owned(), read(key, field.table()?)?))).collect()
    }

    pub fn only(&self, known: &[&str]) -> Result<(), Problem> {
        let Some((name, field)) = self.fields().find(|(name, _)| !known.contains(name)) else { return Ok(()) };
        let hint = Some(text::suggestion(name, known.iter().copied())).filter(|hint| !hint.is_empty());
        let hint = hint.unwrap_or_else(|| format!("; the keys here are {}", known.join(", ")));
        Err(field.problem(&format!("is an unknown key{hint}")))
    }
}
