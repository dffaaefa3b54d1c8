//! Mainstay's place in an agent's status line, which is `statusLine.command` in the file that has its hooks.
//!
//! There is only one slot. A command of the user's becomes the last argument of ours, so the file alone says how to
//! undo the change.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::hooks::{Edited, FEED, Hooks};
use super::json_hooks::{edit, read};
use super::json_syntax::Syntax;
use crate::agents::feed;

pub const FLAG: &str = "--status-line";
const KEY: &str = "statusLine";

/// What is in the slot.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Slot {
    Empty,
    /// A command of the user's.
    User,
    /// The same, behind ours.
    Wrapped,
    /// Our own line.
    Own,
    /// Another command that runs ours, such as a second wrapper. It is not ours to change.
    Nested,
    /// Something that is no command.
    Foreign,
}

pub struct StatusLine<'a>(&'a Hooks);

impl<'a> StatusLine<'a> {
    /// `None` for a kind that has none.
    pub fn beside(hooks: &'a Hooks) -> Option<Self> {
        feed::status_reader(hooks.kind).map(|_| Self(hooks))
    }

    pub fn slot(&self) -> Result<Slot> {
        Ok(examine(read(&self.0.file, Syntax::Strict)?.value().get(KEY), self.0.kind).0)
    }

    /// Whether our command is as it would be installed now, or `None` if the file cannot be seen to have one.
    pub fn is_current(&self) -> Option<bool> {
        let settings = read(&self.0.file, Syntax::Strict).ok()?.value();
        let (slot, users) = examine(settings.get(KEY), self.0.kind);
        let is_current = self.command(users.as_deref()).is_ok_and(|command| settings[KEY]["command"] == command);
        matches!(slot, Slot::Wrapped | Slot::Own).then_some(is_current)
    }

    /// Wraps the user's command. An empty slot is filled only if that is asked for.
    pub fn install(&self, fills_empty: bool) -> Result<Edited> {
        edit(&self.0.file, Syntax::Strict, |settings| {
            match examine(settings.get(KEY), self.0.kind) {
                (Slot::Empty, _) if fills_empty => {
                    settings.insert(KEY.into(), json!({"type": "command", "command": self.command(None)?}));
                }
                (Slot::User | Slot::Wrapped | Slot::Own, users) => {
                    settings[KEY]["command"] = self.command(users.as_deref())?.into();
                }
                (Slot::Empty | Slot::Nested | Slot::Foreign, _) => {}
            }
            Ok(())
        })
    }

    pub fn uninstall(&self) -> Result<Edited> {
        edit(&self.0.file, Syntax::Strict, |settings| {
            match examine(settings.get(KEY), self.0.kind) {
                (Slot::Wrapped, users) => settings[KEY]["command"] = users.into(),
                (Slot::Own, _) => drop(settings.shift_remove(KEY)),
                _ => {}
            }
            Ok(())
        })
    }

    fn command(&self, users: Option<&str>) -> Result<String> {
        let ours = format!("{} {FLAG}", self.0.command);
        let Some(users) = users else { return Ok(ours) };
        Ok(format!("{ours} -- {}", shlex::try_quote(users)?))
    }
}

/// What the user can do to have a kind's limits known, or what they are waiting for.
pub fn advice(kind: &str, settings: &Path) -> String {
    let slot =
        read(settings, Syntax::Strict).map_or(Slot::Foreign, |document| examine(document.value().get(KEY), kind).0);
    let install = format!("Only its status line is told the limits. Run `mainstay hooks install {kind}");
    match slot {
        Slot::Empty => format!("{install} {FLAG}` to add one."),
        Slot::User | Slot::Foreign => format!("{install}` to have yours report them."),
        Slot::Wrapped | Slot::Own | Slot::Nested => {
            "Its status line reports its limits with each response, if the account has a subscription.".to_owned()
        }
    }
}

/// What a setting is, and the user's own command in it.
fn examine(setting: Option<&Value>, kind: &str) -> (Slot, Option<String>) {
    let Some(setting) = setting else { return (Slot::Empty, None) };
    let Some(command) = setting["command"].as_str().filter(|_| setting["type"] == "command") else {
        return (Slot::Foreign, None);
    };
    let Some((program, arguments)) = command.split_once(&format!("{FEED}{kind} {FLAG}")) else {
        return (Slot::User, Some(command.to_owned()));
    };
    match shlex::split(arguments).filter(|_| is_one_program(program)).as_deref() {
        Some([]) => (Slot::Own, None),
        Some([dashes, users]) if dashes == "--" => (Slot::Wrapped, Some(users.clone())),
        _ => (Slot::Nested, None),
    }
}

/// A path, after the variables that name a home.
fn is_one_program(text: &str) -> bool {
    let is_home = |word: &String| word.starts_with("MAINSTAY_HOME=") || word.starts_with("RIG_HOME=");
    let words = shlex::split(text).unwrap_or_default();
    matches!(&words[..], [variables @ .., _] if variables.iter().all(is_home))
}
