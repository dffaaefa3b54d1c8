//! Hooks in a JSON file, as several agents keep them: `hooks.<event>` is a list of groups, each with a list of `hooks`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::hooks::{Edited, FEED, Format, Hooks};
use super::json_syntax::{Syntax, comments};
use crate::agents::clients::document::{Document, persistently};
use crate::platform::link;
use crate::util::files;
use crate::util::json::{Lenient, present};

/// The events that [`Payload::common`](super::payload::Payload::common) needs.
pub const COMMON_EVENTS: [&str; 11] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "Stop",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "PostCompact",
    "SessionEnd",
];
const BACKUP: &str = "mainstay-backup";
const FILE_LIMIT: u64 = 16 << 20;

pub struct JsonHooks {
    /// The events that get a hook, in lists so that kinds can share some.
    pub events: &'static [&'static [&'static str]],
    /// How long a hook may take, in the agent's own unit.
    pub timeout: u32,
    /// What the agent calls a hook of ours, if it shows names.
    pub name: Option<&'static str>,
    pub syntax: Syntax,
    /// Why the agent would not run these hooks of the file, if it would not. A sentence with the next step.
    pub obstacle: fn(&Path, &[Placed]) -> Result<Option<String>>,
}

/// A hook of ours, and where it stands in its file.
pub struct Placed {
    pub event: String,
    pub group: usize,
    pub position: usize,
    pub matcher: Value,
    pub hook: Value,
}

impl JsonHooks {
    fn events(&self) -> impl Iterator<Item = &'static str> {
        self.events.iter().copied().flatten().copied()
    }

    /// Ours even if the binary has moved since. RimZ's own hooks have the same arguments, and so have a bundle's.
    fn is_ours(&self, hook: &Value, hooks: &Hooks) -> bool {
        let command = hook["command"].text();
        let program = command.strip_suffix(&format!("{FEED}{}", hooks.kind)).unwrap_or_default();
        let program = program.trim_end_matches(['\'', '"']);
        let runs_mainstay = program.ends_with("mainstay") || program.ends_with(link::NAME);
        (command == hooks.command || runs_mainstay) && self.name.is_none_or(|name| hook["name"] == name)
    }

    fn take_out(&self, settings: &mut Map<String, Value>, hooks: &Hooks) {
        let events = settings.get_mut("hooks").and_then(Value::as_object_mut);
        let Some(events) = events.filter(|events| !events.is_empty()) else { return };
        events.retain(|_, groups| {
            prune(groups.as_array_mut(), |group| {
                prune(group.get_mut("hooks").and_then(Value::as_array_mut), |hook| !self.is_ours(hook, hooks))
            })
        });
        if events.is_empty() {
            settings.shift_remove("hooks");
        }
    }

    fn find(&self, hooks: &Hooks) -> Result<Vec<Placed>> {
        let settings = read(&hooks.file, self.syntax)?.value();
        let mut placed = Vec::new();
        for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
            for (group, entry) in groups.items().iter().enumerate() {
                for (position, hook) in entry["hooks"].items().iter().enumerate() {
                    if self.is_ours(hook, hooks) {
                        let matcher = entry["matcher"].clone();
                        placed.push(Placed { event: event.clone(), group, position, matcher, hook: hook.clone() });
                    }
                }
            }
        }
        Ok(placed)
    }
}

impl Format for JsonHooks {
    fn are_current(&self, hooks: &Hooks) -> Result<Option<bool>> {
        // A broken file is no concern of ours unless it seems to have them.
        if !files::read_text(&hooks.file, FILE_LIMIT).is_ok_and(|text| text.contains(FEED)) {
            return Ok(None);
        }
        let placed = self.find(hooks)?;
        let are_current = placed.iter().all(|placed| placed.hook["command"] == *hooks.command);
        Ok((!placed.is_empty()).then_some(are_current))
    }

    fn obstacle(&self, hooks: &Hooks) -> Result<Option<String>> {
        let placed = self.find(hooks)?;
        match self.events().find(|event| placed.iter().all(|hook| hook.event != *event)) {
            Some(event) => {
                Ok(Some(format!("the one for {event} is missing. Run `mainstay hooks install {}`", hooks.kind)))
            }
            None => (self.obstacle)(&hooks.file, &placed),
        }
    }

    fn install(&self, hooks: &Hooks) -> Result<Edited> {
        let hook = json!({"name": self.name, "type": "command", "command": hooks.command, "timeout": self.timeout});
        let new_group = json!({"hooks": [present(hook)]});
        edit(&hooks.file, self.syntax, |settings| {
            let events = settings.entry("hooks").or_insert_with(|| Map::new().into()).as_object_mut();
            let events = events.context("its \"hooks\" is not an object")?;
            for event in self.events() {
                let groups = events.entry(event).or_insert_with(|| Value::Array(Vec::new())).as_array_mut();
                let groups = groups.with_context(|| format!("its \"hooks.{event}\" is not an array"))?;
                // Changed in place and added last, because an agent may tie its trust in a hook to the position.
                let mut existing =
                    groups.iter_mut().filter_map(|group| group.get_mut("hooks")?.as_array_mut()).flatten();
                match existing.find(|hook| self.is_ours(hook, hooks)) {
                    Some(hook) => hook["command"] = hooks.command.as_str().into(),
                    None => groups.push(new_group.clone()),
                }
            }
            Ok(())
        })
    }

    fn uninstall(&self, hooks: &Hooks) -> Result<Edited> {
        edit(&hooks.file, self.syntax, |settings| {
            self.take_out(settings, hooks);
            Ok(())
        })
    }

    fn is_last_change(&self, hooks: &Hooks) -> bool {
        let settings = |file: &Path| read(file, self.syntax).ok()?.value().as_object().cloned();
        settings(&hooks.file).is_some_and(|mut now| {
            self.take_out(&mut now, hooks);
            Some(now) == settings(&hooks.file.with_added_extension(BACKUP))
        })
    }

    /// Removes a backup that the file equals, or a file that was made for the hooks alone.
    fn leave_no_trace(&self, file: &Path) {
        let backup = file.with_added_extension(BACKUP);
        let needless = match (fs::read(&backup), fs::read(file)) {
            (Ok(first), Ok(now)) if first == now => backup.as_path(),
            (Err(_), Ok(now)) if now == b"{}\n" && !file.is_symlink() => file,
            _ => return,
        };
        // If it stays, it changes nothing that the agent does.
        let _ = fs::remove_file(needless);
    }
}

/// Takes items out of a list, and says whether its holder is to stay. It goes only if this is what emptied the list.
fn prune(items: Option<&mut Vec<Value>>, keep: impl FnMut(&mut Value) -> bool) -> bool {
    let Some(items) = items.filter(|items| !items.is_empty()) else { return true };
    items.retain_mut(keep);
    !items.is_empty()
}

/// Hooks in a file that its agent cannot parse would never be loaded.
pub(super) fn read(file: &Path, syntax: Syntax) -> Result<Document> {
    let document = Document::read_within(file, FILE_LIMIT)?;
    if let Some(text) = document.original.as_ref().filter(|text| !text.trim().is_empty()) {
        let invalid = || format!("{} has been left as it is: it is not valid JSON", file.display());
        syntax.check(text).with_context(invalid)?;
    }
    Ok(document)
}

pub(super) fn edit(
    file: &Path,
    syntax: Syntax,
    change: impl Fn(&mut Map<String, Value>) -> Result<()>,
) -> Result<Edited> {
    persistently(|| {
        let mut document = read(file, syntax)?;
        let before = document.value().as_object().cloned().unwrap_or_default();
        let mut after = before.clone();
        change(&mut after).with_context(|| format!("{} has been left as it is", file.display()))?;
        if after == before {
            return Ok(Edited { changed: false, backup: None });
        }
        // The backup is the file as the user first had it, never one with our hooks in it.
        let is_untouched =
            document.original.as_ref().is_some_and(|text| !text.contains(FEED) || !text.contains("mainstay"));
        let backup = file.with_added_extension(BACKUP);
        if is_untouched && !backup.exists() {
            fs::copy(file, &backup).with_context(|| format!("cannot write {}", backup.display()))?;
        }
        document.conform(&after);
        // Settings and comments that are as they first were get their first layout back too.
        let first = read(&backup, syntax).ok().filter(|first| first.value().as_object() == Some(&after));
        let comments_now = comments(document.original.as_deref().unwrap_or_default());
        let first = first.and_then(|first| first.original).filter(|first| comments(first) == comments_now);
        document.write(file, &first.unwrap_or_else(|| document.text()))?;
        Ok(Edited { changed: true, backup: is_untouched.then_some(backup) })
    })
}
